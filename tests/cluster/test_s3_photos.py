"""Photos, and drafts of their results, on a real S3 server."""

import pyarrow as pa

from tagmill.jobs.photo_shelves import write_draft
from tagmill.lake.parquet import list_row_groups
from tagmill.vision.files import FILES, identify_files, look_at, read_again


def test_an_object_is_read_and_its_change_is_noticed(store):
    photo = store / "a [1].jpg"
    photo.write_bytes(b"one")
    rows = [{"post_id": name, "image": str(store / name)} for name in (photo.name, "gone.jpg")]
    found, gone = identify_files(pa.Table.from_pylist(rows, FILES), None).to_pylist()
    assert (read_again(found["image"], found["content"]), gone["error"]) == (b"one", "the file is missing")
    assert look_at(str(photo)).stamp == found["stamp"]
    photo.write_bytes(b"two")  # of the same size, and within the same second
    assert look_at(str(photo)).stamp != found["stamp"]


def test_a_draft_can_be_found_again(store):
    write_draft(store / "drafts", pa.table({"content": ["a"]}))
    assert len(list_row_groups(map(str, (store / "drafts").glob("*.parquet")))) == 1
