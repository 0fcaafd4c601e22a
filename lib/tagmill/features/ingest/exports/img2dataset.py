"""img2dataset's output. Every mode writes a Parquet file for each shard, with a row for each download."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import Struct

from tagmill.features.ingest.exports.documents import shaped
from tagmill.features.ingest.exports.fields import Id, id_text, photo_within
from tagmill.features.ingest.exports.listing import Listing, sample
from tagmill.features.ingest.exports.part import DAMAGE, Reading, Row, rejected
from tagmill.locations import as_source
from tagmill.readers.columns import match_columns, numbered_fields
from tagmill.readers.records import RawPost
from tagmill.readers.tag_cells import split_cell

OWN_COLUMNS = {"key", "url", "status", "error_message"}
SHARD_BYTES = 4 << 20  # what reading one is counted as: its photos are not read
ENCODINGS = ("jpg", "png", "webp")  # what its --encode_format can be


class Download(Struct):
    key: str
    status: str
    url: str | None = None
    text: str | None = None
    # Present only if they were saved as additional columns.
    post_id: Id | None = None
    user_id: Id | None = None
    tags: list[str] | str | None = None


def claim(listing: Listing) -> Iterator[Reading]:
    by_folder: dict[Path, list[Path]] = {}
    for file in listing.find(r"\d+\.parquet"):
        by_folder.setdefault(file.parent, []).append(file)
    for folder, shards in by_folder.items():
        if any(map(_has_own_columns, sample(shards, 4))):
            listing.take_under([folder], r"\d+_stats\.json|\d+\.(?:tar|tfrecord|json|txt|jpg|png|webp)")
            rows = partial(read, run=listing.place(folder))
            yield from (
                Reading(listing.local_site("img2dataset"), shard, rows, SHARD_BYTES)
                for shard in listing.take(shards)
            )


def is_shard(archive: Path) -> bool:
    return archive.suffix == ".tar" and archive.stem.isdigit() and archive.with_suffix(".parquet").exists()


def read(file: Path, run: PurePosixPath) -> Iterator[Row]:
    for row, values in enumerate(_rows(file), 1):
        try:
            download = shaped(values, Download)
            if download.status == "success":
                yield _post(download, file, run, row)
        except ValueError as error:
            yield rejected(str(error), str(values), row)


def _has_own_columns(file: Path) -> bool:
    try:
        return set(pq.read_schema(as_source(file)).names) >= OWN_COLUMNS
    except (*DAMAGE, pa.ArrowException):
        return file.with_name(f"{file.stem}_stats.json").exists()


def _rows(file: Path) -> Iterator[dict[str, Any]]:
    try:
        with pq.ParquetFile(as_source(file)) as shard:
            # Never the photos' bytes, which are nearly all of the file.
            names = shard.schema_arrow.names
            columns = {field: names[at] for field, at in match_columns(names, {}).items()}
            columns |= {name: name for name in OWN_COLUMNS}
            numbered = numbered_fields(columns)
            for batch in shard.iter_batches(columns=list(columns.values()), use_threads=False):
                for values in batch.to_pylist():
                    row = {field: values.get(name) for field, name in columns.items()}
                    tags = [str(row[field]) for field in numbered if row[field] not in (None, "")]
                    yield row | {"tags": row.get("tags") or tags} if tags else row
    except pa.ArrowException as error:
        raise ValueError(f"it is not a whole Parquet file ({error})") from None


def _post(download: Download, file: Path, run: PurePosixPath, row: int) -> RawPost:
    tags = download.tags
    folder = file.with_suffix("")  # the mode "files" keeps a shard's photos in one
    photos = (photo_within([folder], f"{download.key}.{ending}") for ending in ENCODINGS)
    return RawPost(
        row=row,
        # Keys restart in every run, so the run's folder is part of the id.
        post_id=id_text(download.post_id) or str(run / download.key),
        user_id=id_text(download.user_id),
        text=download.text,
        tags=_split(tags) if isinstance(tags, str) else tags,
        image=next(filter(None, photos), download.url),
    )


def _split(cell: str) -> list[str]:
    return list(filter(None, split_cell(cell.strip(), None))) if cell.strip() else []
