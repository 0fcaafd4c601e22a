"""Photos and their lake, both in the store. It starts its own Spark, whose workers have the credentials."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tagmill.lake.store import Lake
from tagmill.locations import upload_tree
from tests.corpora import query

pytest.importorskip("cv2")


@pytest.mark.stress
def test_photos_are_read_by_uri(store, config, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(90, 120, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.jpg")
    (tmp_path / "posts.csv").write_text("id,tags,image\n1,dog,a.jpg\n2,cat,gone.jpg\n")
    upload_tree(tmp_path, store / "in")
    for command in (["ingest", str(store / "in/posts.csv")], ["images", "--no-model"]):
        subprocess.run([sys.executable, "-m", "tagmill", *command, "--lake", str(store / "lake")], check=True)
    found = "SELECT image, width, error IS NULL FROM images ORDER BY post_id"
    assert query(Lake(store / "lake", config.spark), found) == [
        (f"{store}/in/a.jpg", 120, True),
        (f"{store}/in/gone.jpg", None, False),
    ]
