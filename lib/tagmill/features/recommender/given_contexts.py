"""Read a user's table of contexts, and store its classes in place of those of the same posts and contexts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.contexts.classes import count_values, thirds_of_counts
from tagmill.contexts.names import CONTEXTS, THIRDS, as_class
from tagmill.errors import InputError
from tagmill.features.recommender.spec import GIVEN_CONTEXTS
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.readers import cells, values
from tagmill.readers.column_names import USUAL_NAMES
from tagmill.readers.layouts import match_names
from tagmill.readers.sheets import Page, Sheet, open_sheet
from tagmill.spark.batches import cached, cogroup, count_tasks, hash_text, repartition
from tagmill.spark.joins import by_post, owner_keys

CONTACTS = "owner_contacts"
# Columns called time, views or device seldom hold classes, so those are read only where --column says so.
_USUAL = dict.fromkeys(CONTEXTS, "") | {
    "post_id": USUAL_NAMES["post_id"],
    "user_id": USUAL_NAMES["user_id"],
    "context": "context",
    "class": "class",
    "gender": "gender owner_gender user_gender sex",
    "account": "account account_type is_pro pro is_paid",
    CONTACTS: "owner_contacts contacts contact_count contacts_count followers follower_count followers_count",
    "country": "country country_code",
}
_SYNONYMS = {"gender": {"f": "female", "m": "male"}, "account": {"pro": "paid", "premium": "paid"}}
SCHEMA = pa.schema({"key": pa.string(), "context": pa.string(), "class": pa.string(), "row": pa.int64()})


@dataclass(frozen=True)
class ContextFile:
    """A table with a column for each context, or with the columns context and class."""

    sheet: Sheet
    named: Mapping[str, str]
    key: str  # post_id, or user_id where it has a row an owner

    @staticmethod
    def open(path: Path, named: Mapping[str, str]) -> ContextFile:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give --contexts one table.")
        sheet = open_sheet(path, _USUAL, named)
        if (page := next(sheet.pages(), None)) is None:
            raise InputError(f"{path}: has no rows to read.")
        found = match_names(list(page.columns), _USUAL, named)
        listing = f"(found: {', '.join(name[:40] for name in list(page.columns)[:30])})"
        for field in (field for field, name in named.items() if name and field not in found):
            raise InputError(f"{path}: no column is called {named[field]}, as --column says {listing}.")
        if not found.keys() & {"post_id", "user_id"}:
            raise InputError(
                f"{path}: no column holds post_id or user_id {listing}. Use --column post_id=NAME."
            )
        if not found.keys() & CONTEXTS.keys() and not found.keys() >= {"context", "class"}:
            raise InputError(
                f"{path}: no column holds a context {listing}. Name one, as --column gender=NAME."
            )
        return ContextFile(sheet, named, "post_id" if "post_id" in found else "user_id")

    def split(self) -> list[ContextFile]:
        return [ContextFile(share, self.named, self.key) for share in self.sheet.split()]

    def read(self) -> Iterator[pa.Table]:
        """Tables of SCHEMA, in which a number of contacts is still a number."""
        for page in self.sheet.pages():
            found = match_names(list(page.columns), _USUAL, self.named)
            if self.key not in found:
                continue
            keys, numbers = cells.ids(page, found[self.key]), np.asarray(page.numbers, np.int64)
            columns = [(context, page, found[context]) for context in CONTEXTS if context in found]
            if found.keys() >= {"context", "class"}:
                contexts = cells.parsed(page, found["context"], _as_context, pa.string())
                for context in contexts.drop_null().unique().to_pylist():
                    own = pc.if_else(pc.equal(contexts, context), page.columns[found["class"]], None)
                    columns.append(
                        (context, Page(page.path, {found["class"]: own}, page.numbers), found["class"])
                    )
            for context, cells_of, name in columns:
                classes = cells.parsed(cells_of, name, partial(_as_class, context), pa.string())
                yield pa.table(
                    [keys, pa.repeat(context, len(keys)), classes, numbers], schema=SCHEMA
                ).drop_null()


def store_contexts(lake: Lake, path: Path, named: dict[str, str]) -> dict[str, int]:
    """Returns how many posts got a class in each context. The caller holds the table's lock."""
    file, spark = ContextFile.open(path.absolute(), named), lake.spark.sparkContext
    parts, shares = count_tasks(lake.rows(POSTS), spark.defaultParallelism), file.split()
    rows = spark.parallelize(shares, len(shares)).flatMap(ContextFile.read)

    def keyed(posts: pa.Table) -> pa.Table:
        return posts.append_column("key", posts[file.key]).filter(posts[file.key].is_valid())

    posts = lake.scan(POSTS, ["post_id", "user_id"]).map(keyed)
    pairs = cogroup(rows, posts, lambda rows: hash_text(rows["key"]), parts)
    matched = pairs.filter(lambda pair: pair[1] is not None).map(lambda pair: _match_posts(*pair))
    with cached(repartition(matched, owner_keys, parts)) as given:
        stored = given.map(lambda rows: Counter(rows["context"].to_pylist())).fold(Counter(), Counter.__add__)
        if not stored:
            raise InputError(f"{path}: no row has both a class and a {file.key} that the lake has.")
        contacts = given.map(_count_contacts).fold(Counter(), Counter.__add__)
        new = given.map(lambda rows: _put_in_thirds(rows, contacts))
        old = lake.scan(GIVEN_CONTEXTS).map(lambda rows: rows.append_column("row", pa.repeat(-1, len(rows))))
        lake.replace(GIVEN_CONTEXTS, repartition(new.union(old), by_post, parts).map(_keep_latest))
    return dict(sorted(stored.items()))


def _as_context(cell: str) -> str:
    if (context := "_".join(cell.lower().split())) not in CONTEXTS:
        raise ValueError(f"is none of {', '.join(CONTEXTS)}")
    return context


def _as_class(context: str, cell: str) -> str | None:
    word = _SYNONYMS.get(context, {}).get(cell.lower(), cell.lower())
    is_namibia = (context, cell) == ("country", "NA")
    if word not in CONTEXTS[context] and values.plain(cell) is None and not is_namibia:
        return None
    if context == CONTACTS and word not in THIRDS:
        (count,), faults = values.counts(pa.array([cell]))
        if faults:
            raise ValueError("is not a count")
        return str(count) if count.is_valid else None
    try:
        return as_class(context, word)
    except InputError:
        if context == "account":
            with suppress(ValueError):
                return "paid" if cells.truth(word) else "free"
        classes = ", ".join(CONTEXTS[context])
        raise ValueError(f"is none of {classes}; pass over it with --column {context}=") from None


def _match_posts(rows: pa.Table, posts: pa.Table) -> pa.Table:
    """The rows, once for each post that has their key."""
    return rows.join(posts, "key", join_type="inner", use_threads=False).drop_columns("key")


def _count_contacts(rows: pa.Table) -> Counter[float]:
    """How many owners have each number of contacts. The rows are of whole owners."""
    counted = pa.table({"owner": owner_keys(rows), "n": rows["class"]}).filter(_is_a_count(rows))
    counted = counted.cast(pa.schema({"owner": pa.int64(), "n": pa.float64()}))
    return Counter(
        count_values(counted.group_by("owner", use_threads=False).aggregate([("n", "max")]), "n_max")
    )


def _put_in_thirds(rows: pa.Table, contacts: Mapping[float, int]) -> pa.Table:
    """The rows with each number of contacts as its third of the owners."""
    is_count = _is_a_count(rows)
    numbers = rows["class"].filter(is_count).cast(pa.float64()).to_numpy()
    thirds = pa.array(THIRDS).take(np.searchsorted(thirds_of_counts({"": contacts}).get("", []), numbers))
    classes = pc.replace_with_mask(rows["class"].combine_chunks(), is_count.combine_chunks(), thirds)
    return rows.select(["post_id", "context", "row"]).add_column(2, "class", classes)


def _keep_latest(rows: pa.Table) -> pa.Table:
    """Of the rows about one post and context, that with the highest `row`."""
    rows = rows.sort_by([("row", "ascending"), ("class", "ascending")])
    last = rows.group_by(["post_id", "context"], use_threads=False).aggregate([("class", "last")])
    return last.append_column("class", last["class_last"])


def _is_a_count(rows: pa.Table) -> pa.ChunkedArray:
    return pc.and_(pc.equal(rows["context"], CONTACTS), pc.utf8_is_decimal(rows["class"]))
