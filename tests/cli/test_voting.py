import csv
import io
import json
from xml.etree import ElementTree

import pyarrow as pa
import pytest

from tagmill.features.crowd.commands import _map_image_urls
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.spec.registry import TABLES

SCORES = {
    "=torn": {"dog": 0.5, "@sea": 0.45, "love": 0.02, "sun": 0.7},
    "leaning": {"cat": 0.7, "sofa": 0.9},
    "plain": {"car": 0.99, "road": 0.95, "tree": 0.9, "sky": 0.9, "lamp": 0.9},
}
QUICK = ("--set", 'crowd.methods=["majority"]')


@pytest.fixture(autouse=True)
def labelled(lake):
    topic = {"dog": 0.5, "doglover": 0.2, "bone": 0.2, "<b>": 0.1}
    tables = {
        "posts": [
            {"post_id": post, "tags": list(tags), "image": f"/photos/{post}.jpg"}
            for post, tags in SCORES.items()
        ],
        "labels": [
            {"post_id": post, "tag": tag, "label": tag, "score": score, "kept": score >= 0.5}
            for post, tags in SCORES.items()
            for tag, score in tags.items()
        ],
        "cooccurrence": [
            {"tag": "dog", "other": other, "weight": 1.0}
            for other in ("cat", "sofa", "car", "road", "tree", "sky")
        ],
        "topics": [{"subject": "dog", "topic_id": 0, "word": w, "weight": p} for w, p in topic.items()],
    }
    with lease(lake):
        for name, rows in tables.items():
            lake.replace(TABLES[name], pa.Table.from_pylist(rows, TABLES[name].arrow))
        publish(lake, [TABLES[name] for name in tables])


@pytest.fixture
def answered(tagmill, tmp_path):
    """Write a Label Studio job, have three people answer it alike, and export it."""

    def export(answer, *arguments):
        assert tagmill("tasks", *arguments, "--label-studio", tmp_path / "job").status == 0
        tasks = json.loads((tmp_path / "job/tasks.json").read_text())
        elements = list(ElementTree.parse(tmp_path / "job/interface.xml").iter())
        used = {element.get("value")[1:] for element in elements if element.get("value", "").startswith("$")}
        for task in tasks:
            result = [{"from_name": name, "value": value} for name, value in answer(task["data"]).items()]
            assert used <= task["data"].keys()
            assert {part["from_name"] for part in result} <= {element.get("name") for element in elements}
            task["annotations"] = [{"completed_by": voter, "result": result} for voter in range(3)]
        (tmp_path / "export.json").write_text(json.dumps(tasks))
        return tmp_path / "export.json"

    return export


def test_the_most_doubtful_photo_is_asked_with_an_unrelated_decoy_and_a_check(tagmill):
    arguments = (
        "tasks",
        "-n",
        1,
        "--choices",
        4,
        "--image-url",
        "/photos=https://img.example",
        "--format",
        "json",
    )
    tasks = {task["post_id"]: task for task in tagmill(*arguments).rows}
    assert sorted(tasks["=torn"]["offered"]) == ["@sea", "dog", "lamp", "sun"]
    assert (tasks["=torn"]["expected"], tasks["plain"]["expected"]) == (None, ["car", "road"])
    assert len(set(tasks["plain"]["offered"]) - SCORES["plain"].keys()) == 2
    assert tasks["plain"]["image"] == "https://img.example/plain.jpg"
    assert tagmill(*arguments).rows == list(tasks.values())


@pytest.mark.parametrize("folder", ["/photos", "/photos/"])
@pytest.mark.parametrize("url", ["https://img.example", "https://img.example/"])
def test_an_address_is_escaped_and_a_photo_outside_the_folder_is_reported(capsys, folder, url):
    tasks = [{"image": "/photos/may/my #dog.jpg"}, {"image": "/photos2/cat.jpg"}]
    _map_image_urls(tasks, (folder, url))
    assert [task["image"] for task in tasks] == [
        "https://img.example/may/my%20%23dog.jpg",
        "/photos2/cat.jpg",
    ]
    assert "1 images are local files" in capsys.readouterr().err


def test_a_csv_job_is_safe_in_a_spreadsheet_and_comes_back_as_it_was(tagmill, tmp_path):
    (row,) = csv.DictReader(io.StringIO(tagmill("tasks", "-n", 1, "--checks", 0, "--format", "csv").out))
    assert (row["post_id"], "'@sea" in row.values()) == ("'=torn", True)
    with (tmp_path / "filled.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[*row, "voter_id", "tags"], [*row.values(), "a", "'@sea|dog"]])
    votes = ("--lake", tmp_path / "votes")
    assert tagmill("votes", tmp_path / "filled.csv", *votes, *QUICK).status == 0
    ballots = tagmill(
        "sql", "SELECT post_id, ticked, len(offered) AS n FROM ballots", *votes, "--format", "json"
    )
    assert ballots.rows == [{"post_id": "=torn", "ticked": ["@sea", "dog"], "n": 8}]


def test_a_label_studio_job_comes_back_as_votes_with_its_checks(tagmill, answered, tmp_path):
    export = answered(lambda data: {"tags": {"choices": data["expected"] or ["dog", "sun"]}}, "-n", 1)
    votes = ("--lake", tmp_path / "votes")
    assert tagmill("votes", export, *votes, *QUICK).status == 0
    voters = tagmill(
        "sql", "SELECT DISTINCT ballots, checks, checks_passed FROM voters", *votes, "--format", "json"
    )
    assert voters.rows == [{"ballots": 2, "checks": 1, "checks_passed": 1}]
    (tmp_path / "gold.csv").write_text("post_id,tag\n=torn,Dog\n=torn,love\nunvoted,cat\n")
    rows = tagmill("evaluate", "votes", "--gold", tmp_path / "gold.csv", *votes, "--format", "json").rows
    assert [row["value"] for row in rows if row["measure"] in ("precision", "recall")] == [0.5] * 4


def test_words_typed_in_the_form_are_cleaned_and_fail_no_check(tagmill, answered, tmp_path):
    def answer(data):
        return {"tags": {"choices": data["expected"] or ["dog", "sun"]}, "own_words": {"text": ["Kites"]}}

    votes = ("--lake", tmp_path / "votes")
    assert tagmill("votes", answered(answer, "-n", 1), *votes, *QUICK).status == 0
    kept = "SELECT tag FROM vote_scores WHERE method = 'default' AND kept AND post_id = '=torn' ORDER BY tag"
    assert [row["tag"] for row in tagmill("sql", kept, *votes, "--format", "json").rows] == [
        "dog",
        "kite",
        "sun",
    ]
    passed = tagmill("sql", "SELECT DISTINCT checks_passed FROM voters", *votes, "--format", "json")
    assert passed.rows == [{"checks_passed": 1}]


@pytest.mark.parametrize(
    ("kind", "given", "tasks"),
    [("ratings", {"sharpness": 0, "interest": 4}, 3), ("likeness", {"likeness": 2}, 2)],
)
def test_key_photos_are_rated_once_however_many_methods_chose_them(
    tagmill, answered, tmp_path, kind, given, tasks
):
    rows = ["a,plain", "a,leaning", "b,leaning", "b,plain", "c,plain", "c,=torn"]
    (ranking := tmp_path / "top.csv").write_text("\n".join(["method,post_id", *rows]))
    choices = {name: {"choices": [str(rating)]} for name, rating in given.items()}
    export = answered(lambda data: choices, kind, "--ranking", ranking, "--image-url", "/photos=/served")
    assert (len(json.loads(export.read_text())), "/photos" in export.read_text()) == (tasks, False)
    found = tagmill("evaluate", "ratings", "--answers", export, "--ranking", ranking, "--format", "json").rows
    assert {row["measure"]: row["value"] for row in found} == given
    (bad := tmp_path / "bad.csv").write_text("post_id,voter_id,interest\nplain,a,7\n")
    refused = tagmill("evaluate", "ratings", "--answers", bad, "--ranking", ranking)
    assert "row 2: interest '7' is not between 0 and 5" in refused.err


def test_a_cloud_hides_its_subject_and_its_guesses_are_scored(tagmill, answered):
    (task,) = tagmill("tasks", "clouds", "--format", "json").rows
    assert (task["words"], "&lt;b&gt;" in task["cloud"]) == (["bone", "<b>"], True)
    export = answered(lambda data: {"guess": {"choices": [data["options"][0]["value"]]}}, "clouds")
    assert tagmill("evaluate", "clouds", "--answers", export, "--format", "json").rows[0]["guessed"] == 1


def test_groups_of_tags_come_back_as_aspects(tagmill, answered):
    groups = {"group1": {"choices": ["car", "road"]}, "group4": {"choices": ["tree", "sky"]}}
    export = answered(lambda data: groups, "aspects")
    rows = tagmill("evaluate", "aspects", "--answers", export, "--format", "json").rows
    assert [row["tags"] for row in rows] == [["car", "road"], ["lamp"], ["sky", "tree"]]


def test_a_searchs_results_can_be_judged(tagmill, answered, tmp_path):
    (ranking := tmp_path / "cars.csv").write_text("post_id,score\nleaning,0.9\nplain,0.8\n")

    def judge(data):
        assert (data["group"], "rank" in data) == ("cars", False)
        return {"relevant": {"choices": ["relevant" if data["post_id"] == "plain" else "not relevant"]}}

    export = answered(judge, "relevance", "--ranking", ranking)
    same = "SELECT 'cars' AS \"group\", post_id FROM posts WHERE post_id > 'a' ORDER BY post_id"
    for source in (("--ranking", ranking), ("--query", same)):
        rows = tagmill("evaluate", "relevance", "--answers", export, *source, "--format", "json").rows
        assert {row["measure"]: row["value"] for row in rows}["MRR"] == 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tasks", "relevance"], "--ranking FILE or --query SQL"),
        (["tasks", "relevance", "--query", "SELECT 1"], "each have a post_id"),
        (["tasks", "cloud-pairs"], "No subject has 5 tagged posts"),
        (["evaluate", "votes"], "needs --gold"),
        (["evaluate", "clouds"], "--answers FILE"),
        (["evaluate", "descriptiveness"], "No post in the lake has votes"),
        (["crowd"], "There are no votes"),
    ],
)
def test_what_is_missing_is_named(tagmill, arguments, message):
    printed = tagmill(*arguments)
    assert (printed.status, message in printed.err) == (2, True)
