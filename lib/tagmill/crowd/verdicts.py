"""The default method's verdicts, laid over `labels`.

Voters saw the photo, which no other evidence did, so only the user's own word stands against them.
"""

from collections.abc import Callable, Collection, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.crowd import VOTED
from tagmill.tags.stophashtags import is_listed

_KEY = ["post_id", "label"]


def default_scores(vote_scores: pa.Table) -> pa.Table:
    return vote_scores.filter(pc.equal(vote_scores["method"], "default")).drop_columns("method")


def meanings(tags: set[str], tag_labels: pa.Table, label_for: Callable[[str], str]) -> pa.Table:
    """The labels of each voted tag: those that it gives as an owner's tag, or else the one that it names.

    `alone` marks a tag's only label. A vote against #blackcat is no vote against cat.
    """
    known = tag_labels.select(["tag", "label"]).filter(
        pc.is_in(tag_labels["tag"], pa.array(tags, pa.string()))
    )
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


def as_labels(scores: pa.Table, posts: pa.Table | None, labels: pa.Table, schema: pa.Schema) -> pa.Table:
    """A row of `labels` for each of the lake's `posts` and label that was voted on."""
    if posts is None:
        return schema.empty_table()
    voted = scores.filter(pc.is_in(scores["post_id"], posts["post_id"])).join(
        labels, "tag", join_type="inner"
    )
    voted = voted.filter(pc.field("kept") | pc.field("can_drop"))
    best = voted.group_by(_KEY).aggregate([("score", "max"), ("kept", "any")])
    columns = {field.name: pa.nulls(len(best), field.type) for field in schema}
    columns |= {name: best[name] for name in _KEY}
    columns |= {"score": pc.round(best["score_max"], 4), "kept": best["kept_any"]}
    columns |= {"origin": pa.repeat("crowd", len(best)), "reason": pa.repeat(VOTED, len(best))}
    return pa.table(columns, schema)


def overrule(
    batches: Iterable[pa.Table], verdicts: pa.Table | None, final: Collection[str]
) -> Iterator[pa.Table]:
    """The rows, less the inferred ones that `verdicts` replace, and with the owner's tags brought into line.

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
