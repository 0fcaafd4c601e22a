"""The examples in the docs, run as they stand."""

import re
from collections import Counter
from pathlib import Path

import pytest

import tagmill as api
from notebooks.generated import EDITED, FIRST_NIGHT, POSTS

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "analysts.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^### ([^\n]+)\n[^#]*?```sql\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))


@pytest.fixture
def recipe(tagmill, nights):
    def run(title):
        since = ["--since", "previous"] * ("before." in RECIPES[title])
        return tagmill("sql", RECIPES[title], "--lake", nights, "--format", "json", *since).rows

    return run


def test_every_recipe_is_found():
    assert len(RECIPES) == PAGE.count("```sql") > 10


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_gives_rows(recipe, title):
    assert recipe(title)


def test_recipes_agree_with_counting_by_hand(recipe, nights):
    lake = api.open_lake(nights)
    kept = lake.pandas("labels").query("kept").drop_duplicates(["post_id", "label"])
    assert all(row["posts"] == (kept.label == row["label"]).sum() for row in recipe("Commonest labels"))
    assert max(Counter(row["user_id"] for row in recipe("Surest photos of a label")).values()) == 2
    months = recipe("A label month by month")
    assert sum(row["posts"] * row["share"] for row in months) == pytest.approx((kept.label == "dog").sum())

    new = Counter(lake.pandas("posts").sort_values("post_id").tags[FIRST_NIGHT:].explode())
    assert all(row["gained"] == new[row["tag"]] for row in recipe("Rising tags"))
    ingests = [
        (Path(row["input"]).stem, row["added"], row["updated"]) for row in recipe("What each ingest brought")
    ]
    assert ingests == [("day-1", FIRST_NIGHT, 0), ("day-2", POSTS - FIRST_NIGHT, EDITED)]


def test_the_python_examples(nights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lake").symlink_to(nights)
    made = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL):
        exec(example, made)
    assert made["found"].post_id.tolist() == ["1"]
    verdicts = dict(made["why"].dropna(subset="tag")[["tag", "kept"]].to_numpy())
    assert verdicts == {"dogs": True, "beach": True, "instagood": False}
    assert made["labels"].where("label = 'dog'").select("post_id").distinct().count() == len(made["dogs"]) > 0
    assert (len(made["earlier"]), len(made["new_posts"])) == (FIRST_NIGHT, POSTS - FIRST_NIGHT)
    assert sorted(made["pairs"][["tag", "other", "posts"]].to_numpy().tolist()) == [
        ["beach", "dogs", 2],
        ["dogs", "beach", 2],
    ]
