"""The rows of `labels` for a lake that has votes. The labels job calls this; it is no job of its own."""

from collections.abc import Iterator

import pyarrow as pa

from tagmill.batches import Batches, count_tasks, map_with, pair_up
from tagmill.crowd.verdicts import as_labels, default_scores, meanings, overrule, within_lists
from tagmill.joins import by_post
from tagmill.labels.classes import Naming
from tagmill.labels.evidence import Lists
from tagmill.labels.labeller import Labeller, label_posts
from tagmill.labels.witnesses import CORRECTED, KEEP_LIST, STOP_LIST
from tagmill.lake.crowd import VOTE_SCORES
from tagmill.lake.inputs import POSTS
from tagmill.lake.results import LABELS
from tagmill.lake.store import Lake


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

    in_lake = pair_up(scores, lake.scan(POSTS, ["post_id"]), by_post, parts)
    verdicts = in_lake.map(lambda pair: as_labels(*pair, labels, LABELS.arrow)).map(
        labeller.corrections.apply
    )
    return map_with(pair_up(posts, verdicts, by_post, parts), _label, labeller).flatMap(iter).union(verdicts)


def _label(pair: tuple[pa.Table, pa.Table | None], labeller: Labeller) -> Iterator[pa.Table]:
    posts, verdicts = pair
    return overrule(label_posts(posts, labeller), verdicts, final=(CORRECTED, KEEP_LIST, STOP_LIST))
