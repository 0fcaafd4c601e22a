"""What a command says of a training set and a model that it leaves out of date."""

import shutil

import pyarrow as pa
import pytest

from tagmill.features.dataset.spec import DATASET
from tagmill.features.training.spec import MODEL_PHOTOS
from tagmill.lake.cache import write_cache
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.pipeline.fingerprints import job_fingerprint
from tagmill.spec.registry import JOBS
from tests.scenes import labelled_scenes


@pytest.fixture
def outdated(lake, spark, config, tagmill, tmp_path):
    """Gives the jobs that `run` names, in a lake where `dataset` and `train` count as run on post 1."""
    shutil.copytree(labelled_scenes().root, lake.root)
    with lease(lake):
        for name, table in (("dataset", DATASET), ("train", MODEL_PHOTOS)):
            row = {"post_id": "1", "split": "train", "version": 1}
            lake.replace(table, pa.Table.from_pylist([row], table.arrow))
            write_cache(lake, f"job-{name}", job_fingerprint(lake, config, JOBS[name]))
            publish(lake, [table])

    def run(rows, *options):
        (tmp_path / "day.csv").write_text(f"post_id,user_id,tags,is_private\n{rows}")
        printed = tagmill("run", tmp_path / "day.csv", "--same-site", *options)
        assert printed.status == 0, printed.err
        return {name for name in JOBS if f"  `tagmill {name}` to" in printed.out}

    return run


def test_the_set_and_the_model_are_out_of_date_once_a_post_comes(outdated, tagmill):
    assert "Out of date" not in tagmill("run", "--no-refit").out
    assert outdated("new,zed,#dog,false\n", "--no-refit") == {"dataset", "train"}


def test_they_are_so_too_when_one_of_their_photos_has_left_them(outdated):
    assert outdated("new,zed,#dog,false\n1,bob,#beagle,true\n", "--set", "topics.count=4") == {
        "dataset",
        "train",
    }
