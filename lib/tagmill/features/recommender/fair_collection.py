"""A fair test collection for tag suggestion (McParlane 2016), as JSON lines and TREC's judgements."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes
from tagmill.features.recommender.evaluation import HeldOutQuery
from tagmill.features.recommender.posts import in_order
from tagmill.features.recommender.samples import latest
from tagmill.spark.batches import Batches, map_with
from tagmill.text.fair_classes import fair_labels, merge_visual_synonyms
from tagmill.text.licences import allow

MOST_TAGS, POSTS_AN_OWNER = 500, 20
SHARED_COLUMNS = ["post_id", "user_id", "licence", "tags"]


def make_fair(posts: Batches, vocabulary: pa.Table, licences: str) -> Batches:
    """At most 20 posts of each owner, whose licence allows this use, with classes in place of their tags."""
    return map_with(posts, _make_fair, (*classes_of_tags(vocabulary), licences))


def classes_of_tags(vocabulary: pa.Table) -> tuple[pa.Array, Bags, pa.Array]:
    """The tags that give a class, the ids of each one's classes, and the classes' names."""
    classes = pa.array(fair_labels(vocabulary, MOST_TAGS), pa.string())
    plain = vocabulary.filter(vocabulary["kind"].is_null())
    labels = merge_visual_synonyms(pc.list_flatten(plain["labels"]))
    given = Bags.of_sizes(list_sizes(plain["labels"]), pc.index_in(labels, classes).fill_null(-1).to_numpy())
    given = given.keep(given.ids >= 0)
    giving = (given.sizes > 0).nonzero()[0]
    return plain["tag"].take(giving), given.take(giving), classes


def _make_fair(posts: pa.Table, model: tuple[pa.Array, Bags, pa.Array, str]) -> pa.Table:
    tags, given, classes, licences = model
    bags = Bags.from_text(posts["tags"], tags)
    bags = bags.keep(bags.ids >= 0).translate(given)
    posts = posts.drop_columns("tags").append_column("tags", bags.to_arrow(classes.take(bags.ids)))
    posts = posts.filter((bags.sizes > 0) & allow(posts["licence"], licences))
    return latest(in_order(posts), POSTS_AN_OWNER).drop_columns("owner_photos")


def write_collection(folder: Path, training: Batches, queries: Sequence[HeldOutQuery]) -> None:
    """A query's id is its line in queries.jsonl. In the judgements, a tag is escaped as in a URL."""
    folder.mkdir(parents=True, exist_ok=True)
    uses = Counter[str]()
    with (folder / "train.jsonl").open("w", encoding="utf-8") as file:
        for posts in training.map(lambda posts: posts.select(SHARED_COLUMNS)).toLocalIterator():
            uses.update(pc.list_flatten(posts["tags"]).to_pylist())
            for batch in posts.to_batches(10_000):
                file.writelines(map(_as_line, batch.to_pylist()))
    ranked = sorted(uses, key=lambda tag: (-uses[tag], tag))
    middle = set(ranked[len(ranked) // 3 : 2 * len(ranked) // 3])
    numbered = list(enumerate(queries, 1))
    judged = [
        (number, min(its), tag) for number, query in numbered for tag, its in sorted(query.hidden.items())
    ]
    rows = (
        {"query_id": number} | {name: query.post[name] for name in SHARED_COLUMNS} | {"tags": query.given}
        for number, query in numbered
    )
    files: dict[str, Iterable[str]] = {
        "classes.jsonl": (
            _as_line({"class": tag, "posts": uses[tag], "middle": tag in middle}) for tag in ranked
        ),
        "queries.jsonl": map(_as_line, rows),
        "qrels-all.txt": (_judgement(number, 0, tag) for number, _, tag in judged),
        "qrels-middle.txt": (_judgement(number, 0, tag) for number, _, tag in judged if tag in middle),
        "qrels-aspects.txt": (_judgement(*row) for row in judged),
    }
    for name, lines in files.items():
        (folder / name).write_text("".join(lines), "utf-8")


def _as_line(row: dict[str, Any]) -> str:
    return json.dumps(row) + "\n"


def _judgement(query: int, aspect: int, tag: str) -> str:
    return f"{query} {aspect} {quote(tag, safe='')} 1\n"
