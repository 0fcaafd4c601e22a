"""The stored labeller, against the table that its job wrote."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from msgspec.structs import astuple

import tagmill as api
from tagmill.algorithms.string_index import StringIndex
from tagmill.errors import InputError
from tagmill.features.labels.stored.labeller import FRAME_COLUMNS
from tagmill.features.labels.stored.posts import Post
from tagmill.lake.array_files import write_arrays
from tagmill.lake.record_files import read_record
from tests.scenes import labelled_scenes

COLUMNS = ["post_id", *FRAME_COLUMNS]


@pytest.fixture(scope="module")
def scenes(spark):
    return api.open_lake(labelled_scenes().root)


@pytest.fixture
def labeller(scenes):
    return scenes.labeller()


def as_set(rows):
    return {tuple(row.values()) for row in rows.select(COLUMNS).to_pylist()}


def kept(labels):
    return {row.label for row in labels if row.kept}


def test_the_lakes_posts_get_the_tables_rows(scenes, labeller):
    rows = labeller.label_frame(scenes.arrow("posts"), with_unsure=True)
    assert as_set(rows) == as_set(scenes.arrow("labels"))
    assert len(rows) == len(scenes.arrow("labels"))


def test_one_post_has_a_verdict_on_each_tag_and_only_the_kept_inferences(scenes, labeller):
    query = (
        "SELECT tag, label, score, kept, reason FROM labels WHERE post_id = '1' AND (kept OR tag NOT NULL)"
    )
    expected = set(scenes.sql(query).fetchall())
    assert set(map(astuple, labeller.label(["beagle", "paris", "nikon"], user_id="bob"))) == expected
    for tags in (
        "#Beagle #PARIS #nikon",
        "beagle, paris, nikon",
        ["#beagle #paris", "ｎｉｋｏｎ", "Beagle", "…"],
    ):
        assert set(map(astuple, labeller.label(tags))) == expected
    assert set(map(astuple, labeller.label(text="Rex! #beagle in #Paris, #nikon http://a.io/#b"))) == expected
    assert labeller.label([], text="#dog") == labeller.label(text="no tags") == []


def test_an_unseen_tag_is_read_like_any_other(labeller):
    labels = labeller.label(["Poodles", "followme", "london", "zzqxv"])
    assert {(row.tag, row.label, row.reason) for row in labels} >= {
        ("poodles", "poodle", "describes the photo"),
        (None, "dog", "implied"),
        ("followme", "followme", "bait"),
        ("london", "london", "place"),
        ("zzqxv", "zzqxv", "rare"),
    }
    # Its label has the vector that other tags gave it.
    [among_cakes], [among_cars] = (
        [row.score for row in labeller.label(["ovens", *others]) if row.tag == "ovens"]
        for others in (["cake", "sugar", "cream"], ["car", "wheel", "tire"])
    )
    assert among_cakes > among_cars + 0.2


def test_a_post_is_labelled_alike_alone_and_among_others(scenes, monkeypatch):
    posts = [
        Post([word, f"red{word}", "dog", f"{word.title()}Park"]) for word in ("owl", "poodle", "owls", "bus")
    ]
    alone = [sorted(scenes.labeller().label_each([post])[0], key=str) for post in posts]
    monkeypatch.setattr("tagmill.features.labels.stored.encoder.MOST_UNSEEN", 4)
    shared = scenes.labeller()
    assert [sorted(shared.label_each([post])[0], key=str) for post in posts[::-1]] == alone[::-1]
    assert [sorted(labels, key=str) for labels in shared.label_each(posts)] == alone


def test_pandas_keeps_its_index_and_takes_gaps(labeller):
    posts = pd.DataFrame(
        {"tags": ["#cake", np.nan, None], "text": [None, "#car", None], "user_id": [7, np.nan, 8]},
        index=[*"abc"],
    )
    rows = labeller.label_frame(posts)
    assert list(rows.columns) == list(FRAME_COLUMNS)
    assert rows.tag.dropna().to_dict() == {"a": "cake", "b": "car"}
    assert len(labeller.label_frame(posts[:0])) == 0


@pytest.mark.parametrize(
    ("posts", "words"),
    [
        (pa.table({"post_id": ["1"], "kw": ["dog"]}), "found: post_id, kw"),
        (pa.table({"tags": ["dog"]}), "no column post_id"),
        (pa.table({"post_id": ["1"], "tags": [[f"t{number}" for number in range(1001)]]}), "1,000 tags"),
        (pa.table({"post_id": ["1"], "tags": [["a" * 1001]]}), "1,000 characters"),
        (pd.DataFrame({"tags": [["dog"], "cat"]}), "several types"),
        ([["dog"]], "not list"),
    ],
)
def test_a_frame_that_cannot_be_read_is_refused_with_the_cause(labeller, posts, words):
    with pytest.raises(InputError, match=words):
        labeller.label_frame(posts)


def test_a_polars_frame_and_a_record_batch_get_the_rows_of_a_table(labeller):
    posts = pa.table({"post_id": [1, 2], "tags": [["cake", "instagood"], None], "text": [None, "#car"]})
    expected = labeller.label_frame(posts).to_pylist()
    assert {row["tag"] for row in expected} >= {"cake", "instagood", "car"}
    assert labeller.label_frame(pl.from_arrow(posts)).to_dicts() == expected
    assert labeller.label_frame(posts.to_batches()[0]).to_pylist() == expected


def test_a_spark_frame_gets_the_same_rows(scenes, labeller, spark):
    rows = labeller.label_frame(scenes.spark("posts", spark), with_unsure=True).collect()
    assert set(map(tuple, rows)) == as_set(scenes.arrow("labels"))


def test_the_manuals_streaming_example(scenes, spark, tmp_path, monkeypatch, request):
    page = (request.config.rootpath / "docs/labeller.md").read_text()
    [example] = [block for block in page.split("```python\n") if "readStream" in block.partition("```")[0]]
    monkeypatch.chdir(tmp_path)
    shutil.copytree(labelled_scenes().root, "lake")
    (tmp_path / "uploads").mkdir()
    code = example.partition("```")[0]
    for folder in ("uploads", "new-labels", "checkpoint"):  # the JVM's working folder is another
        code = code.replace(f'"{folder}"', repr(str(tmp_path / folder)))
    exec(code, names := {"spark": spark})
    try:
        for post, tags in enumerate((["poodle", "instagood"], ["cake"])):
            (tmp_path / "draft").write_text(json.dumps({"post_id": str(post), "tags": tags}))
            (tmp_path / "draft").rename(tmp_path / f"uploads/{post}.json")
            names["stream"].processAllAvailable()
    finally:
        names["stream"].stop()
    found = {(row.post_id, row.label) for row in spark.read.parquet(str(tmp_path / "new-labels")).collect()}
    assert found >= {("0", "poodle"), ("0", "dog"), ("1", "cake")}
    assert ("0", "instagood") not in found


def test_the_command_answers_each_line_before_the_next_comes_and_needs_no_java(tmp_path, scenes):
    shutil.copytree(labelled_scenes().root / "labeller", tmp_path / "labeller")
    command = [sys.executable, "-m", "tagmill", "label", "--queries", "-", "--lake", tmp_path]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_HOME", str(tmp_path))
        with subprocess.Popen(command, text=True, **pipes) as process:
            for line, label in (
                ('{"tags": ["cake"], "user_id": 7}', "cake"),
                ('\n{"text": "a #Car"}', "car"),
            ):
                print(line, file=process.stdin, flush=True)
                first = json.loads(process.stdout.readline())["labels"][0]
                assert (list(first), first["label"]) == (["tag", "label", "score", "kept", "reason"], label)
            out, err = process.communicate('{"tags": []}\n{"tag": "dog"}\n{"tags": []}')
    assert (out, process.returncode) == ('{"labels":[]}\n', 2)
    assert "Standard input, line 5: It has neither tags nor text" in err


def test_a_new_rule_reaches_an_open_labeller(tagmill, lake, scenes, tmp_path, monkeypatch):
    monkeypatch.setattr("tagmill.features.labels.stored.labeller.REFRESH_SECONDS", 0)
    shutil.copytree(labelled_scenes().root, lake.root)
    labeller = api.open_lake(lake.root).labeller()
    assert kept(labeller.label(["beagle", "rex2000"])) >= {"beagle", "dog"}
    (tmp_path / "rules.csv").write_text("tag,label,kept\nbeagle,beagle,false\nrex2000,toy,true\n")
    assert tagmill("override", tmp_path / "rules.csv").status == 0
    assert kept(labeller.label(["beagle", "rex2000"])) == {"toy"}
    assert tagmill("label", "#beagle", "--format", "json").rows[0]["reason"] == "your rule"


@pytest.mark.parametrize("damaged", ["current.json", "build-*/labeller.arrays", "build-*/owneruses-0.arrays"])
def test_a_damaged_labeller_says_what_to_run(tagmill, lake, scenes, damaged):
    shutil.copytree(labelled_scenes().root / "labeller", lake.root / "labeller")
    [file] = (lake.root / "labeller").glob(damaged)
    file.write_bytes(file.read_bytes()[:100])
    printed = tagmill("label", "dog")
    assert printed.status == 2
    assert "damaged" in printed.err and "`tagmill run`" in printed.err


def test_a_file_can_make_nothing_but_tagmills_records(tmp_path):
    shape = json.dumps(["record", "subprocess", "CompletedProcess", {"args": 1, "returncode": 2}])
    write_arrays(tmp_path / "model", {"shape": np.frombuffer(shape.encode(), np.uint8)})
    with pytest.raises(TypeError, match="no record"):
        read_record(tmp_path / "model")


def test_the_index_finds_what_a_dict_does():
    strings = [f"{'é' * (number % 3)}{number}" for number in range(3_000)]
    asked = ["", "é", *strings[::7], *(f"{string}0" for string in strings[::5])]
    places = {string: place for place, string in enumerate(strings[:2_000])}
    found = StringIndex.of(pa.array(strings), 2_000).find(pa.array(["first", *asked])[1:])
    assert found.tolist() == [places.get(string, -1) for string in asked]
