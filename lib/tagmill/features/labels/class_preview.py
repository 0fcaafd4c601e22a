"""`tagmill classes FILE`: how each class is read, and the tags and posts that give it. Nothing is stored."""

import sys
from argparse import Namespace
from typing import Any

import pyarrow as pa

from tagmill.algorithms.bags import Bags
from tagmill.cli.context import open_lake, open_reader
from tagmill.cli.output import print_records
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.classes import Naming
from tagmill.lake.publications import published
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.readers.classes import read_classes
from tagmill.settings import Settings
from tagmill.text.user_lists import WantedClass, read_word_lists
from tagmill.text.vocabulary import fit_reader

TAGS_SHOWN = 4

_TAGS = """
    SELECT tag, count(*) AS posts, count(DISTINCT coalesce(user_id, post_id)) AS owners
    FROM (SELECT post_id, user_id, unnest(tags) AS tag FROM posts) GROUP BY tag ORDER BY posts DESC, tag
"""
_COUNTS = f"""
    WITH uses AS (SELECT post_id, unnest(tags) AS tag FROM posts),
    given AS (
        FROM uses JOIN gives USING (tag)
        ANTI JOIN (FROM uses JOIN excludes USING (tag)) USING (post_id, label)
    ), tags AS (SELECT label, tag, count(*) AS posts FROM given GROUP BY ALL)
    FROM (SELECT label, count(DISTINCT post_id) FROM given GROUP BY label)
    JOIN (SELECT label, min_by(tag, (-posts, tag), {TAGS_SHOWN}) FROM tags GROUP BY label) USING (label)
"""


def preview(arguments: Namespace) -> None:
    classes = tuple(read_classes(arguments.file))
    if not classes:
        print(f"{arguments.file} names no class. With it, --classes keeps every label.", file=sys.stderr)
        return
    lake, config = open_lake(arguments, reread=True)
    if lake.exists(POSTS):
        naming, counts = _count_posts(published(lake), config, classes)
    else:
        print(f"There are no posts in {lake.root} to count. `tagmill ingest` adds them.", file=sys.stderr)
        naming, counts = Naming(open_reader(arguments), classes), {}
    records = [_describe(wanted, naming) | counts.get(wanted.label, {}) for wanted in _as_tree(classes)]
    print_records(_for_a_person(records) if arguments.format == "table" else records, arguments.format)


def _count_posts(
    lake: Lake, config: Settings, classes: tuple[WantedClass, ...]
) -> tuple[Naming, dict[str, dict[str, Any]]]:
    """By the words alone, as no job may have run: the posts with a tag that gives or implies a class."""
    db = lake.connect()
    tags = db.sql(_TAGS).to_arrow_table()
    naming = Naming(fit_reader(tags, read_word_lists(config)), classes)
    read = naming.reader.read(tags["tag"])
    catalogue = Catalogue.of(pa.table([*tags, *read], tags.column_names + read.column_names), naming)
    db.register("gives", _pairs(catalogue.classes_of_tags(), catalogue, first=0))
    db.register("excludes", _pairs(catalogue.excludes, catalogue, catalogue.first_class))
    counts = {wanted.label: {"posts": 0, "commonest tags": []} for wanted in classes}
    found = db.sql(_COUNTS).fetchall()
    return naming, counts | {label: {"posts": posts, "commonest tags": top} for label, posts, top in found}


def _pairs(by_tag: Bags, catalogue: Catalogue, first: int) -> pa.Table:
    labels = catalogue.names[catalogue.first_class :].take(by_tag.ids - first)
    return pa.table({"tag": catalogue.tags.take(by_tag.rows), "label": labels})


def _as_tree(classes: tuple[WantedClass, ...]) -> list[WantedClass]:
    """In the file's order, but each after its parent."""
    place = {wanted.label: number for number, wanted in enumerate(classes)}
    return sorted(classes, key=lambda each: [place[name] for name in (*each.parents[::-1], each.label)])


def _describe(wanted: WantedClass, naming: Naming) -> dict[str, Any]:
    return {
        "class": wanted.label,
        "parents": list(wanted.parents),
        "read as": list(dict.fromkeys(map(naming.meaning, [wanted.label, *wanted.aliases]))),
        "unless": list(dict.fromkeys(map(naming.meaning, naming.exclusions(wanted)))),
        "description": wanted.description,
    }


def _for_a_person(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With indents for the parents, and without the columns that no class uses."""
    names = [name for name in records[0] if name == "posts" or any(record[name] for record in records)]
    return [
        {name: record[name] for name in names if name != "parents"}
        | {"class": "  " * len(record["parents"]) + record["class"]}
        for record in records
    ]
