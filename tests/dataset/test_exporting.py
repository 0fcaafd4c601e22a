import json
import os
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmill.errors import InputError
from tagmill.features.dataset.export import DRAFTS, _Writer, export_dataset, most_specific
from tagmill.features.dataset.layouts import WRITERS, Sample, file_stem, folder_names
from tagmill.lake.store import Lake
from tests.dataset.test_stripping import PLACE, located
from tests.photo_lakes import make_dataset, store_photos

CLASSES = ["train", "../a/b", "steam test", ".Hot dog?", "猫"]
LAYOUTS = ["folder", "parquet", "webdataset"]
LOAD = """
import json, sys, datasets
def rows(loaded):
    return sorted(describe(split, row) for split in loaded for row in loaded[split])
def describe(split, row):
    record, image = row.get("json", row), row.get("jpg") or row["image"]
    return [record["post_id"], split, record["labels"], record["owner"], image.size]
loaded = [datasets.load_dataset(folder) for folder in sys.argv[1:]]
print(json.dumps([*map(rows, loaded), rows(datasets.load_dataset("imagefolder", data_dir=sys.argv[1]))]))
"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory, spark, config):
    folder = tmp_path_factory.mktemp("exports")
    (folder / "photo.jpg").write_bytes(located())
    photos = {
        f"{['', '../IMG.', 'test_'][n % 3]}{n}": {
            "labels": {CLASSES[n % 5]: 0.9} | ({"猫": 0.6} if n == 0 else {}),
            "image": str(folder / "photo.jpg"),
            "latitude": 51.0512,
        }
        | ({"user_id": "ann", "licence": "CC BY 4.0", "source": "flickr"} if n == 0 else {})
        for n in range(40)
    }
    lake = Lake(folder / "lake", config.spark)
    store_photos(lake, photos, CLASSES)
    rows = make_dataset(lake, validation=0.25, test=0.25)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tagmill.features.dataset.export.PHOTOS_A_SHARD", 16)
        for layout in LAYOUTS:
            assert export_dataset(lake, folder / layout, layout) == 40
    return lake, folder, rows


def test_hugging_face_loads_each_layout(exported, tmp_path):
    python = Path(__file__).parents[2] / ".venvs/current/bin/python"
    if not python.exists():
        pytest.skip("`datasets` needs a newer Arrow, and there is no .venvs/current that has it")
    _, folder, rows = exported
    environment = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = [python, "-c", LOAD, *(folder / layout for layout in LAYOUTS)]
    loaded = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert loaded.returncode == 0, loaded.stderr
    wanted = [
        [post, row["split"], row["labels"], "ann" * (post == "0"), [64, 48]] for post, row in rows.items()
    ]
    assert json.loads(loaded.stdout) == [sorted(wanted)] * 4


def test_an_export_credits_its_photos_and_gives_no_place_or_path_away(exported):
    _, folder, rows = exported
    for layout in LAYOUTS:
        written = b"".join(file.read_bytes() for file in (folder / layout).rglob("*") if file.is_file())
        assert not [secret for secret in (PLACE, b"51.05", b"latitude", bytes(folder)) if secret in written]
    split = folder / "folder" / rows["0"]["split"]
    records = {
        row["post_id"]: row for row in map(json.loads, (split / "metadata.jsonl").read_text().splitlines())
    }
    assert records["0"]["attribution"] == "Photo 0 by ann, flickr, CC BY 4.0"
    assert records["0"]["file_name"] == "(train)/0.jpg"
    assert len(list(folder.glob("folder/*/*/*.jpg"))) == 40


def test_every_split_has_the_same_class_folders_even_without_their_photos(exported):
    splits = [split for split in (exported[1] / "folder").iterdir() if split.is_dir()]
    assert [len(list(split.glob("*/"))) for split in splits] == [len(CLASSES)] * 3
    assert not all(any(folder.iterdir()) for split in splits for folder in split.glob("*/"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_attempt_that_is_killed_spoils_nothing_of_the_one_that_ended(layout, exported, tmp_path):
    def written():
        return {file: file.read_bytes() for file in (tmp_path / "train").rglob("*") if file.is_file()}

    @contextmanager
    def create_and_die(name):
        with writer.create("train", name) as file:
            file.write(b"a part")
            raise SystemExit
            yield

    assert not (exported[1] / layout / DRAFTS).exists()
    (tmp_path / DRAFTS).mkdir()
    writer, photos = (
        _Writer(tmp_path, layout, {}, {}, None),
        [(Sample("dog", "1", {"post_id": "1"}), b"jpeg")],
    )
    WRITERS[layout](partial(writer.create, "train"), "shard", photos)
    whole = written()
    with pytest.raises(SystemExit):
        WRITERS[layout](create_and_die, "shard", photos)
    assert len(whole) == 1 and written() == whole


def test_a_users_files_are_never_overwritten(exported, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        export_dataset(exported[0], tmp_path, "folder")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_an_export_that_fails_names_the_photo_and_leaves_nothing(lake, spark, tmp_path):
    store_photos(lake, {"1": {"labels": {"dog": 1}, "image": str(tmp_path / "gone.jpg")}})
    make_dataset(lake)
    with pytest.raises(Exception, match=r"gone\.jpg cannot be exported"):
        export_dataset(lake, tmp_path / "out", "parquet")
    assert not list((tmp_path / "out").iterdir())


@given(st.lists(st.text(min_size=1) | st.sampled_from(["..", "CON", "Dog", "dog", "é" * 300]), unique=True))
def test_any_text_gives_a_harmless_name_of_its_own(texts):
    for names in list(folder_names(texts).values()), list(map(file_stem, texts)):
        assert len({name.casefold() for name in names}) == len(texts)
        for name in names:
            assert 0 < len(name.encode()) < 200
            assert not set(name) & set('./\\:*?"<>|[]\0\n') and name != "CON"


def test_a_photo_is_filed_under_its_most_specific_class():
    parents = {"Beagle": ["Dog", "Animal"], "Dog": ["Animal"]}
    assert most_specific(["Animal", "Dog", "Beagle", "Beach"], parents) == "Beagle"
    assert most_specific(["Animal", "Beach"], parents) == "Animal"
