"""`dataset --per-class` on URLs, without an image model: what is asked for, and what the commands say."""

import csv

import pytest

from tagmill.features.dataset.waves import MOST_CANDIDATES, wave_size
from tagmill.vision.siglip import has_vision
from tests.corpora import query
from tests.fetching.sites import sites as sites
from tests.pictures import saved, scene

SETTINGS = """
fetch.allow = ["127.0.0.0/24"]
images = {model = "", most_unasked = 50}
copies.neighbours = 0
topics.count = 3
dataset = {min_side = 32, max_blur = 1}
"""
TAGS = ["dog leash", "cat whiskers", "cake sugar"]


def test_a_wave_follows_the_yield_so_far_and_ends_at_the_limit():
    assert wave_size(100, shortfall=100, asked=0) == 200
    assert wave_size(100, shortfall=20, asked=200) == 75  # 80 of 200 so far: 50 more, and half as many again
    assert wave_size(100, shortfall=100, asked=200) == 400
    assert wave_size(100, shortfall=100, asked=MOST_CANDIDATES * 100) == 0


@pytest.mark.skipif(not has_vision(), reason="needs the [vision] extra")
def test_only_what_fills_the_classes_is_fetched_and_looked_at(tagmill, lake, sites, tmp_path):
    site = sites()
    (tmp_path / "settings.toml").write_text(SETTINGS)
    (tmp_path / "classes.txt").write_text("Pet\n  Dog\n  Cat\n")
    with (tmp_path / "posts.csv").open("w") as file:
        rows = csv.writer(file)
        rows.writerow(["post_id", "user_id", "tags", "licence", "image"])
        for post in range(240):
            # The dogs are five pictures over and over, so the first wave cannot be sure to fill their class.
            picture = saved(scene(post % 15 if post % 3 == 0 else post, (64, 48)))
            licence = "CC0" if post % 3 else ""
            rows.writerow([post, f"owner{post}", TAGS[post % 3], licence, site.serve(f"/{post}", picture)])
    options = ["--config", tmp_path / "settings.toml", "--classes", tmp_path / "classes.txt"]

    printed = tagmill("run", tmp_path / "posts.csv", *options)
    assert "Not looked at: 240 photos" in printed.out and "after 240 downloads" in printed.out, printed
    assert not site.asked

    printed = tagmill("dataset", "--per-class", 5, "--fetch", "--export", tmp_path / "set", *options)
    assert "Wave 2" in printed.err, printed
    assert len(site.asked) == len(set(site.asked)) < 100
    assert not [path for path in site.asked if int(path[1:]) % 3 == 2]  # no cake
    [(cats,)] = query(lake, "SELECT photos FROM dataset_classes WHERE label = 'Cat'")
    assert cats >= 5 and f"{cats} CC0" in printed.out and "5 unknown" in printed.out
    groups = "SELECT count(*), count(DISTINCT duplicate_group) FROM dataset JOIN images USING (post_id)"
    assert query(lake, f"{groups} WHERE split NOT NULL") == [(cats + 5, cats + 5)]
    filed = sorted(file.parent.name for file in tmp_path.glob("set/*/*/*.jpg"))
    assert filed == ["Cat"] * cats + ["Dog"] * 5

    [(post,)] = query(lake, "SELECT min(post_id) FROM dataset WHERE split NOT NULL AND 'Cat' IN labels")
    (tmp_path / "overrides.csv").write_text(f"post_id,label,kept\n{post},Pet,false\n")
    tagmill("override", tmp_path / "overrides.csv")
    asked, printed = len(site.asked), tagmill("run")
    assert "Out of date" in printed.out and "`tagmill dataset`" in printed.out
    printed = tagmill("dataset")
    assert "Out of date" not in printed.out and len(site.asked) == asked
    changes = tagmill("changes", "dataset", "--since", "previous", "--format", "json").rows
    assert [(row["post_id"], row["reason_now"]) for row in changes if row["change"] == "removed"] == [
        (post, "label dropped")
    ]
