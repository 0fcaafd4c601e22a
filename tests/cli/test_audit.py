import re
import shutil

import numpy as np
import pytest
from scipy.special import expit

from tagmill.features.labels.spec import AUDIT_SAMPLE, OVERRIDES
from tagmill.jobs import labels as job
from tagmill.report.page import render_report
from tests.corpora import query, run
from tests.scenes import labelled_scenes

CLASSES = "Dog\nCake\nCar\nSea\nYak\n"
SCORED = """
    SELECT max(score), bool_or(kept) FROM labels SEMI JOIN classes USING (label)
    WHERE reason <> 'corrected' GROUP BY post_id, label
"""


@pytest.fixture
def answer(lake, spark, tagmill, tmp_path):
    shutil.copytree(labelled_scenes().root, lake.root)

    def give(rows):
        lines = [",".join(map(str, row)) for row in [("post_id", "label", "kept"), *rows]]
        (tmp_path / "verdicts.csv").write_text("\n".join(lines))
        return tagmill("audit", tmp_path / "verdicts.csv", "--format", "json")

    return give


def summary(lake):
    return job.describe(lake, {"unmatched_classes": []})[-1]


def test_an_audit_measures_each_class_and_recalibrates_every_later_run(answer, tagmill, lake, tmp_path):
    (tmp_path / "classes.txt").write_text(CLASSES)
    assert "Precision: unmeasured" in tagmill("labels", "--classes", tmp_path / "classes.txt").out
    drawn = tagmill("audit", "--size", 120, "--format", "json").rows
    assert (len(drawn), list(drawn[0])) == (120, ["post_id", "label", "image"])
    assert "unmeasured" in summary(lake) and 'id="precision"' not in render_report(lake.connect())

    # Every cake is wrong, and the last ten rows are not answered.
    verdicts = [(row["post_id"], row["label"], row["label"] != "Cake") for row in drawn[:110]]
    printed = answer([*verdicts, *((row["post_id"], row["label"], "") for row in drawn[110:])]).rows
    found = {row["label"]: row["precision"] for row in printed}
    assert found.pop("(all)") == pytest.approx(0.75, abs=0.06)
    assert found == {"Cake": 0, "Car": 1, "Dog": 1, "Sea": 1, "Yak": None}
    assert lake.rows(OVERRIDES) == 110
    assert f"Precision: {printed[0]['precision']:.2f}" in summary(lake)
    assert f"{printed[1]['low']:.2f}–{printed[1]['high']:.2f}" in render_report(lake.connect())

    unjudged = "SELECT label, avg(score), avg(kept::INT) FROM labels WHERE reason <> 'corrected' AND tag = "
    raw_scores = []
    for settings in ({"labels__precision": 0.9}, {"labels__method": "topics"}):
        run(lake, "labels", topics__count=4, **settings)
        (cake,), (dog,) = (query(lake, f"{unjudged}'{tag}' GROUP BY label") for tag in ("cake", "dog"))
        assert cake[1] < 0.3 < 0.85 < dog[1] and dog[2] == 1
        if "labels__precision" in settings:  # the surest cakes make up the tenth that may be wrong
            scores, is_kept = map(np.array, zip(*query(lake, SCORED), strict=True))
            assert scores[scores >= scores[~is_kept].max()].mean() < 0.9 <= scores[is_kept].mean()
        else:
            assert cake[2] == 0
            assert tagmill("audit", "--format", "json").rows[0]["precision"] == 1
        (post,) = query(lake, "SELECT min(post_id) FROM labels WHERE tag = 'cake' AND reason <> 'corrected'")[
            0
        ]
        (row,) = (
            row for row in tagmill("explain", "--post", post, "--format", "json").rows if row["tag"] == "cake"
        )
        odds = sum(map(float, re.findall(r"[+-]\d+\.\d\d", row["evidence"])))
        assert "audit -" in row["evidence"] and expit(odds) == pytest.approx(row["score"], abs=0.002)
        raw_scores.append(query(lake, "SELECT min(raw_score) FROM audit_scores WHERE label = 'Cake'"))
    assert raw_scores[0] != raw_scores[1]


def test_only_the_random_sample_counts(answer, tagmill, lake):
    printed = answer([("1", "dog", "no")])
    assert (printed.rows, query(lake, "FROM overrides")) == ([], [("1", "dog", False)])
    assert "in no estimate: 1" in printed.err and "unmeasured" in summary(lake)

    drawn = tagmill("audit", "--size", 20, "--format", "json").rows
    version = lake.version(AUDIT_SAMPLE)
    assert tagmill("audit", "--size", 20, "--format", "json").rows == drawn
    assert lake.version(AUDIT_SAMPLE) == version
    verdicts = [(row["post_id"], row["label"], "yes") for row in drawn]
    first = answer([*verdicts, ("3", "yak", "no")]).rows[0]
    assert (first["precision"], first["verdicts"]) == (
        1,
        *query(lake, "SELECT count_if(was_kept) FROM audit_sample")[0],
    )

    assert not any(row in drawn for row in tagmill("audit", "--size", 20, "--format", "json").rows)
    assert query(lake, "SELECT count(*), count(kept) FROM audit_sample") == [(40, 20)]


@pytest.mark.parametrize(
    ("row", "message"),
    [(("1", "dog", ""), "no row has a verdict"), (("9999", "dog", "no"), "post 9999 is not in the lake")],
)
def test_a_bad_file_stores_nothing(answer, lake, row, message):
    printed = answer([row])
    assert (printed.status, message in printed.err, lake.rows(OVERRIDES)) == (2, True, 0)
