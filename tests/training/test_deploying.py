"""A model outside training: exported, in Python and served. Its manifest is as release b061c35 wrote them."""

import base64
import json
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

import tagmill as api
from tagmill.features.training.architecture import count_features
from tagmill.features.training.photos import read_square
from tagmill.features.training.spec import MODEL_VERSIONS
from tagmill.features.training.weights import pack_arrays, read_arrays
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tests.pictures import saved, scene
from tests.serving.conftest import serve  # noqa: F401

onnxruntime = pytest.importorskip("onnxruntime")

THRESHOLDS = {"dog": 0.02, 'Old Town, "Kraków"': 0.98, "sea": 0.03}
SIDE = 64


@pytest.fixture
def folder(lake, resnet18):
    """Model 1 of `lake`, with a random classifier."""
    rng, width = np.random.default_rng(0), count_features(18)
    head = {
        "mean": np.full(width, 0.5),
        "scale": np.ones(width),
        "weight": rng.normal(0, 0.05, (3, width)),
        "bias": np.zeros(3),
    }
    summary = {"version": 1, "network": "ResNet-18", "dataset_version": 0, "task": "multiple", "classes": 3}
    summary |= {"tuned_blocks": 0, "ranks": 1, "training_photos": 9, "scored_on": "test", "scored_photos": 4}
    summary |= {"accuracy": 1.0, "mean_ap": 1.0, "stale": False, "trained_at": datetime.now(UTC)}
    measures = {"training_photos": 3, "photos": 1, "precision": None, "recall": 0.0, "average_precision": 1.0}
    classes = [{"label": label, "threshold": at} | measures for label, at in THRESHOLDS.items()]
    manifest = {"format_version": 1, "summary": summary, "classes": classes, "side": SIDE}
    with lease(lake):
        lake.replace(MODEL_VERSIONS, pa.Table.from_pylist([summary], MODEL_VERSIONS.arrow))
        publish(lake, [MODEL_VERSIONS])
    (folder := lake.root / "models/v1").mkdir(parents=True)
    (folder / "model.json").write_text(json.dumps(manifest | {"settings": {}, "features": ""}, default=str))
    weights = resnet18 | {f"head.{name}": np.float32(array) for name, array in head.items()}
    (folder / "model.safetensors").write_bytes(pack_arrays(weights))
    return folder


@pytest.fixture
def exported(folder, tagmill, tmp_path):
    printed = tagmill("train", "--export", tmp_path / "exported", "--version", 1)
    assert printed.status == 0, printed.err
    return tmp_path / "exported"


def mark_stale(folder):
    manifest = json.loads((folder / "model.json").read_text())
    manifest["summary"]["stale"] = True
    (folder / "model.json").write_text(json.dumps(manifest))


def test_the_cards_example_equals_annotate_with_only_onnxruntime_and_pillow(exported, tagmill):
    photo, exif = scene(0).resize((2400, 1600)), Image.Exif()
    exif[0x0112] = 6  # taken upright
    photo.save(exported / "photo.jpg", exif=exif)
    (example,) = re.findall(r"```python\n(.*?)```", (exported / "README.md").read_text("utf-8"), re.DOTALL)
    others = (
        "import sys; sys.modules.update(dict.fromkeys(['tagmill', 'onnx', 'tensorflow', 'torch', 'cv2']))"
    )
    script = f"{others}\n{example}\nprint(json.dumps([dict(zip(classes, scores.tolist())), labels]))"
    scores, labels = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=exported))
    rows = tagmill("annotate", exported / "photo.jpg", "--model", exported, "--format", "json").rows
    assert list(scores) == list(THRESHOLDS)
    assert 0.05 < np.median(list(scores.values())) < 0.95
    assert scores == pytest.approx({row["label"]: row["score"] for row in rows}, abs=0.01)
    assert set(labels) == {row["label"] for row in rows if row["kept"]}


def test_the_graph_takes_any_number_of_photos_and_scores_as_the_network_that_was_trained(exported):
    import onnx

    from tagmill.features.training.resnet import Network

    onnx.checker.check_model(exported / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(exported / "model.onnx")
    pixels = np.stack([read_square(scene(seed), SIDE) for seed in range(3)])
    logits = Network(read_arrays(exported / "model.safetensors"), "float32").logits(pixels).numpy()
    for count in (0, 1, 3):
        (scores,) = session.run(["scores"], {"pixels": pixels[:count]})
        np.testing.assert_allclose(scores, 1 / (1 + np.exp(-logits[:count])), atol=1e-4)


def test_the_manuals_examples_run(exported, lake, monkeypatch):
    pytest.importorskip("torchvision")
    monkeypatch.chdir(exported.parent)
    scene(0).save("photo.jpg")
    text, names = (Path(__file__).parents[2] / "docs/deploying.md").read_text("utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example.replace("resnet50", "resnet18").replace('"lake"', repr(str(lake.root))), names)
    assert (names["missing"], names["unexpected"]) == (["fc.weight", "fc.bias"], [])
    scores = names["scores"]
    assert scores.shape == (3, 3)
    np.testing.assert_allclose(scores, scores[[0, 0, 0]], atol=0.01)
    assert names["labels"][0]["score"] in scores[0]


def test_an_export_replaces_only_an_export(exported, tagmill, lake, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for where, refusal in ((exported, ""), (tmp_path, "is not empty"), (lake.root / "x", "inside the lake")):
        printed = tagmill("train", "--export", where, "--version", 1)
        assert (bool(printed.status), refusal in printed.err) == (bool(refusal), True)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_another_tools_model_is_not_taken_for_an_earlier_export(folder, tagmill, tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    files = {"model.onnx": "weights", "model.json": '{"format": "layers-model"}', "classes.txt": "mine"}
    for name, text in files.items():
        (theirs / name).write_text(text)
    assert "is not empty" in tagmill("train", "--export", theirs, "--version", 1).err
    assert {file.name: file.read_text() for file in theirs.iterdir()} == files


def test_a_model_that_learned_from_a_forgotten_photo_leaves_only_if_the_user_insists(
    folder, tagmill, tmp_path
):
    mark_stale(folder)
    export = ["train", "--export", tmp_path / "out", "--version", 1]
    assert "give --allow-stale" in tagmill(*export).err
    assert not (tmp_path / "out").exists()
    assert tagmill(*export, "--allow-stale").status == 0
    assert "**Stale:**" in (tmp_path / "out/README.md").read_text("utf-8")
    assert tagmill(*export).status == 2  # the lake did not remember that
    with pytest.raises(api.InputError, match="allow_stale=True"):
        api.load_predictor(tmp_path / "out")
    assert api.load_predictor(folder, allow_stale=True).classes == list(THRESHOLDS)


def test_the_server_tags_a_photo_until_the_model_is_stale(folder, serve):  # noqa: F811
    site, data = serve(), saved(scene(1), "PNG")
    photo = base64.b64encode(data).decode()
    answer = site.post("annotate", photo=photo, top=3)
    assert answer == {"version": 1, "stale": False, "labels": api.load_predictor(folder).annotate(data)}
    assert "cannot be read as a photo" in site.post("annotate", 400, photo="dGV4dA==")["error"]
    mark_stale(folder)
    assert "--allow-stale" in site.post("annotate", 409, photo=photo)["error"]
