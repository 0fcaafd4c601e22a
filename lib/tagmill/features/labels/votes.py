"""A crowd's verdicts, by its default method, applied to `labels`.

Voters saw the photo, which no other evidence did, so only the user's lists and corrections override them.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.crowd.spec import VOTE_SCORES, VOTED
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.evidence import Lists
from tagmill.features.labels.labeller import Labeller, label_posts
from tagmill.features.labels.spec import CORRECTED, KEEP_LIST, LABELS, RULE, STOP_LIST
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.spark.batches import Batches, cogroup, count_tasks, map_with
from tagmill.spark.joins import by_post
from tagmill.text.user_lists import is_listed

ABOVE_VOTES = (CORRECTED, RULE, KEEP_LIST, STOP_LIST)
_KEY = ["post_id", "label"]
_TREE = pa.schema({"child": pa.string(), "parent": pa.string()})


def default_scores(vote_scores: pa.Table) -> pa.Table:
    return vote_scores.filter(pc.equal(vote_scores["method"], "default")).drop_columns("method")


def meanings(tags: set[str], tag_labels: pa.Table, label_for: Callable[[str], str]) -> pa.Table:
    """The labels of each voted tag: those that it gives as an owner's tag, or else the one that it names.

    `alone` marks a tag's only label. A vote against #blackcat is no vote against cat.
    """
    known = tag_labels.select(["tag", "label"]).filter(is_listed(tag_labels["tag"], tags))
    others = [{"tag": tag, "label": label_for(tag)} for tag in tags - set(known["tag"].to_pylist())]
    labels = pa.concat_tables([known, pa.Table.from_pylist(others, known.schema)])
    return labels.append_column("alone", [~labels["tag"].to_pandas().duplicated(keep=False).to_numpy()])


def within_lists(
    labels: pa.Table, stop: frozenset[str], keep: frozenset[str], classes: list[str]
) -> pa.Table:
    """The meanings that the user's lists leave to the crowd, with `can_drop` for those it may vote out."""

    def listed(entries: frozenset[str]) -> np.ndarray:
        return is_listed(labels["tag"], entries) | is_listed(pc.utf8_lower(labels["label"]), entries)

    wanted = ~listed(stop) & (np.asarray(pc.is_in(labels["label"], pa.array(classes))) if classes else True)
    return labels.append_column("can_drop", [np.asarray(labels["alone"]) & ~listed(keep)]).filter(wanted)


def with_relatives(labels: pa.Table, parents: Mapping[str, Sequence[str]]) -> pa.Table:
    """A vote for a class is also one for its parents, and a vote against it is one against its children."""
    pairs = [{"child": child, "parent": parent} for child, above in parents.items() for parent in above]
    tree = pa.Table.from_pylist(pairs, _TREE)
    upwards = labels.join(tree, "label", "child", join_type="inner")
    downwards = labels.filter(labels["can_drop"]).join(tree, "label", "parent", join_type="inner")

    def meaning(rows: pa.Table, label: str, can_keep: bool, can_drop: np.ndarray | bool) -> pa.Table:
        rights = {"can_keep": can_keep, "can_drop": can_drop}
        columns = {name: np.broadcast_to(value, len(rows)) for name, value in rights.items()}
        return pa.table({"tag": rows["tag"], "label": rows[label]} | columns)

    own = meaning(labels, "label", True, np.asarray(labels["can_drop"]))
    return pa.concat_tables(
        [own, meaning(upwards, "parent", True, False), meaning(downwards, "child", False, True)]
    )


def as_labels(scores: pa.Table, posts: pa.Table | None, labels: pa.Table, schema: pa.Schema) -> pa.Table:
    """A row of `labels` for each of the lake's `posts` and label that was voted on."""
    if posts is None:
        return schema.empty_table()
    scores = scores.filter(pc.is_in(scores["post_id"], posts["post_id"]))
    counts = pc.if_else(pc.field("kept"), pc.field("can_keep"), pc.field("can_drop"))
    voted = scores.join(labels, "tag", join_type="inner").filter(counts)
    best = voted.group_by(_KEY).aggregate([("score", "max"), ("kept", "any")])
    columns = {field.name: pa.nulls(len(best), field.type) for field in schema}
    columns |= {name: best[name] for name in _KEY}
    columns |= {"score": pc.round(best["score_max"], 4), "kept": best["kept_any"]}
    columns |= {"origin": pa.repeat("crowd", len(best)), "reason": pa.repeat(VOTED, len(best))}
    return pa.table(columns, schema)


def overrule(
    batches: Iterable[pa.Table], verdicts: pa.Table | None, final: Collection[str]
) -> Iterator[pa.Table]:
    """The rows, less the inferred ones that `verdicts` replace, and with the owner's tags scored as voted.

    A row whose reason is `final` stays as it is.
    """
    for rows in batches:
        if verdicts is None:
            yield rows
            continue
        open_rows = rows.select(_KEY).append_column("row", [np.arange(len(rows))])
        open_rows = open_rows.filter(pc.invert(pc.is_in(rows["reason"], pa.array(final))))
        found = open_rows.join(verdicts.select([*_KEY, "score", "kept", "reason"]), _KEY, join_type="inner")
        is_voted = np.zeros(len(rows), bool)
        is_voted[found["row"].to_numpy()] = True
        found = found.sort_by("row")
        for name in ("score", "kept", "reason"):
            column = pc.replace_with_mask(rows[name].combine_chunks(), is_voted, found[name].combine_chunks())
            rows = rows.set_column(rows.column_names.index(name), name, column)
        yield rows.filter(~is_voted | rows["tag"].is_valid().to_numpy())


def label_with_votes(
    lake: Lake, posts: Batches, labeller: Labeller, tag_labels: pa.Table, naming: Naming, lists: Lists
) -> Batches:
    """The votes meet the posts before these become labels, which are many times larger to shuffle."""
    parts = count_tasks(lake.rows(POSTS), lake.spark.sparkContext.defaultParallelism)
    parts = max(parts, posts.getNumPartitions())  # posts with embeddings come in smaller parts
    scores = lake.scan(VOTE_SCORES).map(default_scores)
    tags = set(scores.flatMap(lambda rows: rows["tag"].unique().to_pylist()).collect())
    classes = [wanted.label for wanted in naming.classes]
    labels = within_lists(meanings(tags, tag_labels, naming.label_for), lists.stop, lists.keep, classes)
    labels = with_relatives(labels, {wanted.label: wanted.parents for wanted in naming.classes})

    in_lake = cogroup(scores, lake.scan(POSTS, ["post_id"]), by_post, parts)
    voted = in_lake.map(lambda pair: as_labels(*pair, labels, LABELS.arrow))
    verdicts = voted.map(labeller.corrections.apply)
    return map_with(cogroup(posts, verdicts, by_post, parts), _label, labeller).flatMap(iter).union(verdicts)


def _label(pair: tuple[pa.Table, pa.Table | None], labeller: Labeller) -> Iterator[pa.Table]:
    posts, verdicts = pair
    return overrule(label_posts(posts, labeller), verdicts, ABOVE_VOTES)
