import re
import shutil

import pytest
from scipy.special import expit

from tests.corpora import run
from tests.scenes import labelled_scenes


@pytest.fixture
def explain(tagmill, spark):
    return lambda *about: tagmill("explain", *about, "--lake", labelled_scenes().root, "--format", "json")


def test_a_tag_is_followed_through_every_job(explain):
    steps = explain("#Love").rows
    assert list(dict.fromkeys(step["step"] for step in steps))[:4] == [
        "vocabulary",
        "cooccurrence",
        "stophashtags",
        "hits",
    ]
    assert steps[0]["finding"].startswith("on 200 posts")
    assert (steps[-1]["step"], steps[-1]["finding"]) == ("dropped", "bait: 200 posts, mean score 0.00")


def test_a_label_that_is_no_tag_is_explained_too(explain):
    assert explain("animal").rows[0]["finding"].startswith("implied (inferred)")


def test_a_posts_evidence_adds_up_to_its_scores(explain):
    rows = [row for post in "012" for row in explain("--post", post).rows]
    for row in (row for row in rows if row["tag"]):
        odds = sum(map(float, re.findall(r"[+-]\d+\.\d\d", row["evidence"])))
        assert expit(odds) == pytest.approx(row["score"], abs=0.002)
    assert ("dog", "follows from beagle") in {(row["label"], row["evidence"]) for row in rows}


def test_a_post_shows_its_unlikely_inferred_labels_only_when_asked(explain):
    every, printed = explain("--post", "0", "--all").rows, explain("--post", "0")
    hidden = [row for row in every if row not in printed.rows]
    assert hidden
    assert {(row["tag"], row["reason"]) for row in hidden} == {(None, "not sure enough")}
    assert printed.err.startswith(f"{len(hidden)} less likely")


def test_a_tag_shows_where_its_label_was_inferred(explain):
    findings = [step["finding"] for step in explain("dog").rows if step["step"] == "kept"]
    assert findings[0].startswith("describes the photo: 151 posts")
    assert findings[1].startswith("implied (inferred): 1 post")


def test_the_topic_filters_evidence_adds_up_too(tagmill, lake, spark):
    shutil.copytree(labelled_scenes().root, lake.root)
    run(lake, "labels", topics__count=4, labels__method="topics")
    for row in tagmill("explain", "--post", "1", "--format", "json").rows:
        odds = sum(map(float, re.findall(r"[+-]\d+\.\d\d", row["evidence"])))
        assert expit(odds) == pytest.approx(row["score"], abs=0.002)


def test_what_is_not_there_is_said_plainly(explain):
    assert explain("--post", "4").rows == []
    for printed in explain("--post", "nobody"), explain("nothing"):
        assert printed.status == 2
        assert printed.err.count("\n") == 1
