"""A path in each store does what a path on the disk does."""

import os
import time

import pytest

from tagmill.errors import InputError
from tagmill.locations import list_names, list_objects, list_sizes, locate, remove_tree, upload_tree

NAMES = ["a.txt", "ab/c.txt", "a/#dog/1?.jpg", "a/#dog/[2] é*.jpg", "a/50%25 +x.jpg", "a/empty"]


@pytest.fixture
def both(store, tmp_path):
    for name in NAMES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("" if name == "a/empty" else f"{name}\nline two\n")
    upload_tree(tmp_path, store)
    return tmp_path, store


def test_listings_are_those_of_the_disk(both):
    def seen(top):
        def names(paths):
            return sorted(str(path.relative_to(top)) for path in paths)

        asked = [top / name for name in [*NAMES, "a", "a/#dog", "a.tx", "no/such"]]
        return [
            [(path.exists(), path.is_file(), path.is_dir()) for path in asked],
            [(list_names(path), list_sizes(path)) for path in asked if not path.is_file()],
            [(top / name).read_text() for name in NAMES],
            *map(names, [top.glob("*/*.jpg"), top.glob("no/*"), top.rglob("*"), (top / "a").iterdir()]),
        ]

    disk, store = both
    assert seen(store) == seen(disk)
    assert list(list_objects(store / "a.txt")) == [f"{store}/a.txt"]
    assert all(locate(str(store / name)) == store / name for name in NAMES)


def test_deleting_takes_only_what_is_named(both):
    _, store = both
    (store / "a/#dog/[2] é*.jpg").unlink()
    (store / "gone").unlink(missing_ok=True)
    assert len(list_sizes(store)) == len(NAMES) - 1
    remove_tree(store / "a/#dog")
    remove_tree(store / "gone")
    assert set(list_sizes(store)) == {name for name in NAMES if "#dog" not in name}
    remove_tree(store / "a")
    assert set(list_sizes(store)) == {"a.txt", "ab/c.txt"}
    with pytest.raises(FileNotFoundError):
        (store / "a/empty").read_bytes()


def test_a_large_file_appears_whole_and_can_be_read_anywhere(store):
    content, file = os.urandom(18 << 20), store / "large"
    file.write_bytes(b"old")
    before = file.stat()
    with file.open("wb") as written:
        written.write(content[: 9 << 20])
        assert file.read_bytes() == b"old"
        written.write(content[9 << 20 :])
    with file.open("rb") as read:
        read.seek(-10, os.SEEK_END)
        assert read.read(100) == content[-10:]
        assert read.read(1) == b""
        read.seek(0)
        assert read.read() == content
    after = file.stat()
    assert (after.st_size, after.version != before.version) == (len(content), True)
    assert after.st_mtime == pytest.approx(time.time(), abs=120)
    assert list_sizes(store) == {"large": len(content)}


@pytest.mark.parametrize("store", ["gcs", "azure", "s3"], indirect=True)
def test_a_missing_bucket_is_named(store):
    with pytest.raises(InputError, match="no such bucket"):
        list_names(locate(str(store).replace("photos", "mistyped")))


@pytest.mark.parametrize("store", ["hdfs"], indirect=True)
def test_hdfs_without_a_name_node_is_the_clusters_own(store):
    (store / "a").write_text("here")
    assert locate(f"hdfs:/{store.key}/a").read_text() == "here"
