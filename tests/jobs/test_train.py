"""`train`, `annotate` and `evaluate annotation` on generated pictures, with hand-made tables before them."""

import base64
import json
import shutil
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from itertools import cycle

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from tagmill.errors import InputError
from tagmill.features.training.generated_photos import SCENES, save_scene, write_scenes
from tagmill.features.training.plan import make_plan
from tagmill.features.training.snapshot import read_shard
from tagmill.jobs import annotate, train
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.lake.store import Lake
from tagmill.pipeline.removal.withdrawal import withdraw
from tagmill.report.page import render_report
from tagmill.settings import load_settings
from tagmill.spec.registry import TABLES

pytest.importorskip("horovod")

NAMES = dict(zip(SCENES, ["Beach", "forest", "<b>mountain</b>", "=sunset"], strict=True))
SPLITS = ["train"] * 53 + ["validation"] * 12 + ["test"] * 12 + [None] * 3
CONFIG = load_settings(
    changes={f"train.{name}": value for name, value in {"depth": 18, "side": 64, "ranks": 2}.items()}
    | {"train.head_epochs": 3, "train.blocks": 1, "train.epochs": 2, "train.rate": 1e-3}
)


def fill(lake, **tables):
    for name, rows in tables.items():
        lake.replace(TABLES[name], pa.Table.from_pylist(rows, TABLES[name].arrow))
    publish(lake, TABLES.values())


def ask(lake, query):
    return lake.connect().sql(query).fetchall()


def copy_of(lake, root):
    return Lake(shutil.copytree(lake.root, root), CONFIG.spark)


@pytest.fixture(scope="module")
def posts(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("photos"), np.random.default_rng(0), []
    for post, split in enumerate(SPLITS):
        scene = list(SCENES)[post % 4]
        save_scene(image := folder / scene / f"post{post}.jpg", scene, rng, 96, 72)
        row = {
            "post_id": image.stem,
            "image": str(image),
            "content": image.stem,
            "thumbnail": image.read_bytes(),
        }
        # The owners' tags name the wrong class.
        tag = {"label": list(NAMES.values())[(post + 1) % 4], "origin": "owner", "score": 0.1, "kept": False}
        rows.append(
            row | tag | {"split": split, "labels": [NAMES[scene]], "scores": [0.9], "reason": "off topic"}
        )
    # Of the three photos that the set leaves out, one is audited, and one has only the teacher's score.
    rows[-1] |= {"reason": "no class", "labels": [], "scores": []}
    return rows


@pytest.fixture(scope="module")
def untrained(tmp_path_factory, posts, spark):
    if spark.sparkContext.defaultParallelism < 2:
        pytest.skip("two ranks need two cores")
    lake = Lake(tmp_path_factory.mktemp("untrained") / "lake", CONFIG.spark)
    audited = [
        {"post_id": "post0", "label": "Beach", "kept": False}
    ]  # a training photo, which does not count
    audited += [{"post_id": "post77", "label": label, "kept": True} for label in ("forest", "Beach")]
    with lease(lake):
        fill(lake, posts=posts, images=posts, dataset=posts, labels=posts, audit_sample=audited)
        fill(lake, pixel_evidence=posts[-1:])
    return lake


@pytest.fixture(scope="module")
def trained(tmp_path_factory, untrained):
    """With model 1 and its predictions. Tests that change it take a copy."""
    lake = copy_of(untrained, tmp_path_factory.mktemp("trained") / "lake #1?")
    train.run(lake, CONFIG)
    annotate.run(lake, CONFIG)
    publish(lake, TABLES.values())
    return lake


def test_every_epoch_sees_every_training_photo_and_the_model_learns(trained):
    epochs = ask(
        trained, "SELECT stage, count(*), list(DISTINCT photos) FROM model_epochs GROUP BY 1 ORDER BY 1"
    )
    assert epochs == [("classifier", 3, [54]), ("fine-tuning", 2, [54]), ("raw tags", 3, [54])]
    counts = "training_photos, teacher_photos, audited_labels, audited_agreement"
    assert ask(trained, f"SELECT {counts} FROM model_versions") == [(53, 1, 2, 0.5)]
    facts = "task, ranks, dataset_version, scored_on, scored_photos, accuracy > 0.8"
    version = trained.version(TABLES["dataset"])
    assert ask(trained, f"SELECT {facts} FROM model_versions") == [("single", 2, version, "test", 12, True)]
    assert ask(trained, "SELECT sum(photos) FROM model_confusion") == [(12,)]
    card = (trained.root / "models/v1/README.md").read_text()
    assert "53 photos" in card
    assert "<b>" not in card
    assert not list(trained.root.rglob("checkpoints-*"))


def test_a_killed_run_resumes_and_ends_with_the_same_weights(untrained, trained, tmp_path):
    lake, ended = copy_of(untrained, tmp_path / "lake"), threading.Event()

    def kill_ranks():
        while not any(lake.root.glob("_tagmill/training/snapshots/*/*/classifier.safetensors")):
            if ended.wait(0.02):
                return
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "horovod.spark.task.gloo_exec_fn" in process.cmdline():
                    process.kill()

    threading.Thread(target=kill_ranks).start()
    try:
        with pytest.raises(RuntimeError, match=r"want of memory\. Run the command again to resume"):
            train.run(lake, CONFIG)
    finally:
        ended.set()
    details = train.run(lake, CONFIG)
    assert details["version"] == 1
    assert 0 < details["resumed_epochs"] < details["epochs"]
    assert details["new_features"] == 0
    ours, theirs = (hash((one.root / "models/v1/model.safetensors").read_bytes()) for one in (lake, trained))
    assert ours == theirs
    losses = "SELECT stage, epoch, training_loss, validation_loss FROM model_epochs ORDER BY ALL"
    assert ask(lake, losses) == ask(trained, losses)


def test_a_run_with_another_number_of_ranks_finds_the_checkpoints(trained, tmp_path):
    lake = copy_of(trained, tmp_path / "lake")
    changes = ({}, {"ranks": 1}, {"seed": 1})
    usual, fewer, other = (make_plan(lake, replace(CONFIG.train, **each), 2).checkpoints for each in changes)
    assert usual == fewer != other


def test_files_get_the_lakes_predictions_with_no_spark_or_tensorflow_and_a_broken_one_is_named(
    trained, posts, tmp_path
):
    (tmp_path / "broken.jpg").write_text("not a photo")
    model = shutil.copytree(trained.root / "models/v1", tmp_path / "model")
    script = "import sys; from tagmill.cli import main; sys.modules.update(pyspark=None, tensorflow=None); "
    script += "sys.exit(main())"
    files = [posts[77]["image"], "broken.jpg", posts[78]["image"]]
    command = [sys.executable, "-c", script, "annotate", *files, "--model", model, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("broken.jpg: cannot be read as a photo")
    printed = {
        (row["image"], row["label"]): row["score"] for row in map(json.loads, done.stdout.splitlines())
    }
    stored = ask(trained, "SELECT image, label, score FROM predictions WHERE post_id IN ('post77', 'post78')")
    assert printed == pytest.approx({(image, label): score for image, label, score in stored}, abs=0.01)
    assert len(printed) == 8
    assert not (tmp_path / "lake").exists()


def test_photos_that_were_tagged_before_are_not_read_again(trained, posts, tmp_path):
    lake = copy_of(trained, tmp_path / "lake")
    fill(lake, images=[post | {"image": "/moved"} for post in posts[1:]] + [posts[0] | {"error": "damaged"}])
    details = annotate.run(lake, CONFIG)
    assert (details["photos"], details["labels"], details["unreadable"]) == (79, 79, 1)
    rows = "SELECT post_id, label, score FROM predictions WHERE post_id <> 'post0' ORDER BY ALL"
    assert ask(lake, rows) == ask(trained, rows)


def test_evaluation_shows_that_the_labels_beat_the_raw_tags_on_unseen_photos(
    trained, posts, tagmill, tmp_path
):
    gold = tmp_path / "gold.csv"
    gold.write_text(
        "post_id,label\n"
        + "".join(f"{post['post_id']},{name}\n" for post, name in zip(posts, cycle(NAMES.values())))
    )
    options = ["--gold", gold, "--set", "images.model=", "--format", "json", "--lake", trained.root]
    printed = tagmill("evaluate", "annotation", *options)
    rows = [row for row in printed.rows if (row["classes"], row["measure"]) == ("all", "accuracy")]
    accuracy = {row["method"]: row["value"] for row in rows}
    assert min(accuracy["tagmill"], accuracy["nearest neighbours"]) > 0.8 > 0.2 > accuracy["raw tags"]
    assert {row["photos"] for row in rows} == {14}
    assert "Left out 66 photos" in printed.err
    assert "is better than" in printed.err


def test_forgetting_a_training_photo_leaves_no_trace_and_marks_the_model(trained, posts, tagmill, tmp_path):
    lake = copy_of(trained, tmp_path / "forgetting")
    ((example,),) = ask(lake, "SELECT min(examples[1]) FROM model_confusion")
    (snapshot,) = lake.root.glob("_tagmill/training/snapshots/*")
    (snapshot / "checkpoints-1").mkdir()
    withdraw(lake, [example])
    assert not ask(lake, "FROM model_versions WHERE stale")  # it was only a test photo
    withdraw(lake, ["post0"])
    assert ask(lake, "SELECT version FROM model_versions WHERE stale") == [(1,)]

    held = {
        post for file in snapshot.rglob("*.parquet") for post in read_shard(file, ["post_id"])[0].to_pylist()
    }
    assert held
    assert not held & {example, "post0"}
    assert sorted(path.name[:6] for path in snapshot.iterdir()) == ["featur", "photos"]
    left = "SELECT post_id FROM predictions UNION SELECT post_id FROM model_photos"
    left = {post for (post,) in ask(lake, f"{left} UNION SELECT unnest(examples) FROM model_confusion")}
    assert left == {post["post_id"] for post in posts} - {example, "post0"}
    assert "Stale" in (lake.root / "models/v1/README.md").read_text()
    assert "have since been removed" in render_report(lake.connect())
    assert "Model 1 is stale" in tagmill("annotate", posts[1]["image"], "--lake", lake.root).err


def test_a_photo_that_turns_private_leaves_training_too(trained, tagmill, tmp_path):
    lake = copy_of(trained, tmp_path / "withdrawing")
    (tmp_path / "private.csv").write_text("post_id,tags,private,updated_at\npost0,dog,true,2026-01-01\n")
    assert "now private: 1" in tagmill("ingest", tmp_path / "private.csv", "--lake", lake.root).out
    assert ask(lake, "SELECT stale FROM model_versions WHERE version = 1") == [(True,)]
    assert not ask(lake, "FROM model_photos WHERE post_id = 'post0'")


@pytest.mark.stress
def test_both_ranks_stop_fine_tuning_when_its_time_is_up(trained, tmp_path):
    lake = copy_of(trained, tmp_path / "lake")
    details = train.run(lake, replace(CONFIG, train=replace(CONFIG.train, minutes=1e-9, head_epochs=1)))
    assert ask(lake, "SELECT epoch, steps FROM model_epochs WHERE version = 2 AND stage = 'fine-tuning'") == [
        (1, 1)
    ]
    assert "ran out of time in epoch 1" in "".join(train.describe(lake, details))


@pytest.mark.stress
def test_blocks_before_the_last_stage_are_tuned_on_photos(trained, tmp_path):
    lake = copy_of(trained, tmp_path / "lake")
    details = train.run(
        lake, replace(CONFIG, train=replace(CONFIG.train, blocks="all", head_epochs=1, ranks=1))
    )
    assert (details["tuning_epochs"], details["accuracy"] > 0.8) == (2, True)
    shard = next(lake.root.glob("_tagmill/training/snapshots/*/features-*/*.parquet"))
    assert "activations" not in pq.read_schema(shard.open("rb")).names


def test_a_run_says_when_fine_tuning_was_not_kept(trained):
    ((details,),) = ask(trained, "SELECT to_json(model_versions) FROM model_versions LIMIT 1")
    details = defaultdict(int, json.loads(details))
    said = [train.describe(trained, details | {"tuning_epochs": 2, "tuned_blocks": kept}) for kept in (0, 1)]
    assert ["not kept" in "".join(lines) for lines in said] == [True, False]


def test_a_model_of_a_newer_format_is_refused(trained, posts, tagmill, tmp_path):
    manifest = json.loads((trained.root / "models/v1/model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(manifest | {"format_version": 99}))
    printed = tagmill("annotate", posts[0]["image"], "--model", tmp_path)
    assert printed.status == 2
    assert "Upgrade tagmill" in printed.err


def test_one_class_is_too_few(lake, posts):
    with lease(lake):
        fill(lake, dataset=posts[::4])
    with pytest.raises(InputError, match="two classes or more"):
        train.run(lake, CONFIG)


@pytest.mark.stress
def test_the_demo_goes_from_generated_photos_to_predictions(tagmill, lake):
    printed = tagmill("demo-photos")
    assert printed.status == 0, printed.err
    rows = [line.split() for line in printed.out.splitlines()[-8:]]
    assert all(image.split("/")[-2] == label for image, label, *_ in rows)
    assert ask(lake, "SELECT count(DISTINCT post_id) FROM predictions") == [(240,)]


@pytest.mark.stress
def test_the_forget_command_takes_an_owner_out_of_the_set_and_all_that_training_keeps(
    tagmill, lake, tmp_path
):
    def run(*words):
        printed = tagmill(*words)
        assert printed.status == 0, printed.err
        return printed

    def files_with(traces):
        files = [file for file in lake.root.rglob("*") if file.is_file()]
        return [file for file in files if any(trace in file.read_bytes() for trace in traces)]

    table, classes, _ = write_scenes(tmp_path / "scenes", 60)
    small = ["--depth", 18, "--set", "train.side=64", "--set", "train.epochs=1"]
    run("run", table, "--id-prefix", "scene-", "--classes", classes, "--set", "images.model=")
    run("train", *small)
    run("annotate")
    ((owner,),) = ask(
        lake, "SELECT min(user_id) FROM posts JOIN dataset USING (post_id) WHERE split = 'train'"
    )
    gone = dict(ask(lake, f"SELECT post_id, image FROM posts WHERE user_id = '{owner}'"))
    shards = (
        read_shard(file, ["post_id", "photo"]) for file in lake.root.glob("_tagmill/**/photos/*.parquet")
    )
    packed = [row["photo"] for shard in shards for row in shard.to_pylist() if row["post_id"] in gone]
    thumbnails = [row[0] for row in ask(lake, f"SELECT thumbnail FROM images WHERE post_id IN {[*gone]}")]
    traces = [jpeg[-100:] for jpeg in packed + thumbnails] + [base64.b64encode(jpeg) for jpeg in thumbnails]
    assert packed and len(files_with(traces)) >= 2

    assert "marked stale: 1" in run("forget", "--user", owner).out
    assert not files_with(traces)
    for file in lake.root.rglob("*.parquet"):  # with earlier versions' files, and the shards
        if "post_id" in pq.read_schema(file).names:
            assert not gone.keys() & set(read_shard(file, ["post_id"])[0].to_pylist()), file
    assert ask(lake, "SELECT count(DISTINCT post_id) FROM predictions") == [(60 - len(gone),)]
    assert "have since been removed" in (lake.root / "report.html").read_text()

    run("train", *small)
    assert ask(lake, "SELECT version, stale FROM model_versions ORDER BY 1") == [(1, True), (2, False)]
    assert "have since been removed" not in (lake.root / "report.html").read_text()
