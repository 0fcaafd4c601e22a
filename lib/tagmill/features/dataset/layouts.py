"""How a shard of an export is written in each layout, and safe file names made from users' text."""

import hashlib
import io
import json
import re
import tarfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

PHOTOS_A_GROUP = 50  # a reader holds a whole row group
MOST_BYTES = 120
# Hugging Face takes any folder with such a word for a split: test/train/ would be trained on.
_SPLIT_WORDS = re.compile(
    r"(?<![^-._ 0-9])(train(ing)?|valid(ation)?|dev|val|test(ing)?|eval(uation)?)(?![^-._ 0-9])"
)
_DEVICES = re.compile(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)$")  # Windows's
_TEXT = {"dtype": "string", "_type": "Value"}
_TEXTS = ("post_id", "label", "owner", "licence", "source", "url", "attribution")
# What tells Hugging Face that the column holds pictures.
_FEATURES = {"image": {"_type": "Image"}} | dict.fromkeys(_TEXTS, _TEXT)
_PARQUET = pa.schema(
    {"image": pa.struct({"bytes": pa.binary(), "path": pa.string()})}
    | dict.fromkeys(_TEXTS, pa.string())
    | {"labels": pa.list_(pa.string()), "scores": pa.list_(pa.float64())},
    {"huggingface": json.dumps({"info": {"features": _FEATURES}})},
)


class Sample(NamedTuple):
    folder: str  # of its class
    stem: str
    record: dict[str, Any]

    @property
    def file_name(self) -> str:
        return f"{self.folder}/{self.stem}.jpg"


Photos = Iterable[tuple[Sample, bytes]]
Create = Callable[[str], AbstractContextManager[IO[bytes]]]  # opens a new file, by its name in the split


def write_folder(create: Create, shard: str, photos: Photos) -> None:
    for sample, jpeg in photos:
        with create(sample.file_name) as file:
            file.write(jpeg)


def write_parquet(create: Create, shard: str, photos: Photos) -> None:
    rows: Iterator[dict[str, Any]] = (
        sample.record | {"image": {"bytes": jpeg, "path": f"{sample.stem}.jpg"}} for sample, jpeg in photos
    )
    with create(f"{shard}.parquet") as file, pq.ParquetWriter(file, _PARQUET) as writer:
        while group := list(islice(rows, PHOTOS_A_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, _PARQUET))


def write_webdataset(create: Create, shard: str, photos: Photos) -> None:
    with create(f"{shard}.tar") as file, tarfile.open(fileobj=file, mode="w|") as archive:
        for sample, jpeg in photos:
            for suffix, content in (("jpg", jpeg), ("json", json.dumps(sample.record).encode())):
                member = tarfile.TarInfo(f"{sample.stem}.{suffix}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


WRITERS = {"folder": write_folder, "parquet": write_parquet, "webdataset": write_webdataset}


def folder_names(classes: Sequence[str]) -> dict[str, str]:
    """A folder for each class. No two are the same, even where case does not count."""
    names: dict[str, str] = {}
    taken = set()
    for label in classes:
        name = "".join(_escaped(sign, at in (0, len(label) - 1)) for at, sign in enumerate(label))
        name = _DEVICES.sub(r"(\g<0>)", _SPLIT_WORDS.sub(r"(\g<0>)", name))
        if len(name.encode()) > MOST_BYTES or _folded(name) in taken:
            name = f"{name.encode()[:MOST_BYTES].decode(errors='ignore')}~{_digest(label)}"
        names[label] = name
        taken.add(_folded(name))
    return names


def file_stem(post_id: str) -> str:
    """The id itself where it is plain; else what is plain of it, and a digest. It never holds a dot."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", post_id) and not _DEVICES.match(post_id):
        return post_id
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', post_id)[-48:].strip('-') or 'photo'}+{_digest(post_id)}"


def _escaped(sign: str, at_an_end: bool) -> str:
    is_plain = unicodedata.category(sign)[0] in "LMN" or (sign in " -_,'&" and not at_an_end)
    return sign if is_plain else "".join(f"%{byte:02X}" for byte in sign.encode())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
