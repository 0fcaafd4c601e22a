"""Invented files with the structure of published ones. Each is ingested with no options."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from tagmill.lake.tables import POSTS
from tests.corpora import query, run

WILD = Path(__file__).parent / "wild"
# Their expected rows are those of other tables than `posts`.
OTHER_COMMANDS = {"crowd_toloka", "gpx_spaced_times", "searched_tag_not_english"}
CASES = [case.name for case in sorted(WILD.iterdir()) if case.is_dir() and case.name not in OTHER_COMMANDS]


def as_written(value, folder):
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat()
    return value.removeprefix(f"{folder}/") if isinstance(value, str) else value


@pytest.mark.parametrize("case", CASES)
def test_a_case_gives_its_posts_with_no_options(case, tagmill, lake):
    folder = (WILD / case / "input").resolve()
    expected = json.loads((WILD / case / "expected.json").read_text(encoding="utf-8"))
    printed = tagmill("ingest", folder)
    assert printed.status == 0, printed.err
    fields = sorted({field for post in expected for field in post})
    found = [
        {name: as_written(post[name], folder) for name in fields} for post in lake.load(POSTS).to_pylist()
    ]
    assert len(found) == len(expected), found
    for post in expected:
        assert post in [{name: other[name] for name in post} for other in found]


def test_a_searched_tag_in_korean_is_kept_and_its_bait_is_dropped(tagmill, lake, spark):
    case = WILD / "searched_tag_not_english"
    assert tagmill("ingest", case / "input").status == 0
    run(lake, "labels")
    kept = dict(query(lake, "SELECT tag, avg(kept::INT) > 0.5 FROM labels GROUP BY tag"))
    expected = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    assert [{"tag": row["tag"], "kept": kept[row["tag"]]} for row in expected] == expected
    assert all(kept[tag] for tag in ("텐트", "김밥", "삼각김밥", "돗자리"))
