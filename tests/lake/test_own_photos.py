import shutil
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest

from tagmill import open_lake
from tagmill.features.dataset.spec import DATASET
from tagmill.features.fetch.store import PhotoStore
from tagmill.features.images.spec import IMAGES
from tagmill.features.training.spec import PREDICTIONS
from tagmill.lake.publications import publish
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tests.corpora import query

KEY = "0123456789abcdef"
ELSEWHERE = {
    "2": f"https://example.org/_archives/a-{KEY}/b.jpg",
    "3": f"/other/_archives/a-{KEY}/b.jpg",
    "4": None,
}


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_lake_reads_its_own_photos(tagmill, config, spark, tmp_path, move):
    with zipfile.ZipFile(archive := tmp_path / "export.zip", "w") as zipped:
        zipped.writestr("posts.csv", "post_id,tags,image\n1,dog,a.jpg\n")
        zipped.writestr("a.jpg", "unpacked")
    before = Lake(tmp_path / "before", config.spark)
    tagmill("ingest", archive, "--lake", before.root)
    archive.unlink()
    others = [{"post_id": post, "image": image} for post, image in ELSEWHERE.items()]
    before.append(POSTS, pa.Table.from_pylist(others, POSTS.arrow))
    fetched = str(before.root / PhotoStore(before.root).put(b"fetched", "jpg"))
    for table in IMAGES, DATASET, PREDICTIONS:
        before.append(table, pa.Table.from_pylist([{"post_id": "1", "image": fetched}], table.arrow))
    publish(before, [POSTS, IMAGES, DATASET, PREDICTIONS])
    move(before.root, root := tmp_path / "it's $1")
    lake = Lake(root, config.spark)

    for table, content, rest in (
        (POSTS, "unpacked", ELSEWHERE),
        (IMAGES, "fetched", {}),
        (DATASET, "fetched", {}),
        (PREDICTIONS, "fetched", {}),
    ):
        found = dict(query(lake, f"SELECT post_id, image FROM {table.name}"))
        assert found == rest | {"1": found["1"]}
        assert (Path(found["1"]).is_relative_to(root), Path(found["1"]).read_text()) == (True, content)
        for rows in lake.load(table), pa.concat_tables(lake.scan(table, ["post_id", "image"]).collect()):
            assert {row["post_id"]: row["image"] for row in rows.to_pylist()} == found
        assert dict(open_lake(root).spark(table.name, spark).select("post_id", "image").collect()) == found
