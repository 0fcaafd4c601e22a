import shutil

import pytest

from tagmill.features.labels.commands import store_classes
from tests.corpora import query, run, store_posts
from tests.scenes import labelled_scenes, scene_posts

ALL_ROWS = "FROM labels ORDER BY ALL"


@pytest.fixture
def scenes(spark, lake):
    shutil.copytree(labelled_scenes().root, lake.root)
    return lake


def reasons(lake, post):
    """Each label's reason, less the suggestions that were not sure enough."""
    wanted = f"post_id = '{post}' AND reason <> 'not sure enough'"
    return dict(query(lake, f"SELECT label, reason FROM labels WHERE {wanted}"))


def test_every_tag_has_a_row_and_the_table_stays_small(scenes):
    uses = query(scenes, "SELECT post_id, unnest(tags) FROM posts ORDER BY ALL")
    assert query(scenes, "SELECT post_id, tag FROM labels WHERE origin = 'owner' ORDER BY ALL") == uses
    assert query(scenes, "SELECT count(*) FROM labels")[0][0] < 7 * len(uses)
    assert not query(
        scenes, "FROM labels WHERE NOT score BETWEEN 0 AND 1 OR (tag IS NULL) <> (origin = 'inferred')"
    )
    assert not query(scenes, "SELECT post_id, label FROM labels GROUP BY ALL HAVING count(*) > 1")


def test_surf_and_waves_suggest_the_sea(scenes):
    assert reasons(scenes, 0).items() >= {"sea": "suggested", "instagood": "bait"}.items()
    assert not reasons(scenes, 0).keys() & {"dog", "cake", "car"}


def test_a_beagle_is_a_dog_and_an_animal(scenes):
    assert reasons(scenes, 1) == {
        "beagle": "describes the photo",
        "dog": "implied",
        "animal": "implied",
        "paris": "place",
        "nikon": "camera or app",
    }


def test_an_oven_among_dogs_is_doubted(scenes):
    assert reasons(scenes, 2).items() >= {"oven": "off topic", "leash": "describes the photo"}.items()


def test_the_topic_filter_keeps_a_posts_best_topic_and_infers_nothing(scenes):
    run(scenes, "labels", topics__count=4, labels__method="topics")
    assert reasons(scenes, 1)["beagle"] == "off topic"  # too rare for any topic
    assert reasons(scenes, 5)["sea"] == "describes the photo"
    assert query(scenes, "SELECT DISTINCT origin FROM labels") == [("owner",)]


def test_classes_rename_narrow_and_exclude_until_they_are_cleared(scenes, tmp_path):
    before = query(scenes, ALL_ROWS)
    (tmp_path / "classes").write_text("Ocean\nPet: dog\nCat: -tiger\nParis\nYak")
    store_classes(scenes, tmp_path / "classes")
    assert run(scenes, "labels", topics__count=4)["labels"]["unmatched_classes"] == ["Yak"]
    assert query(scenes, "SELECT DISTINCT label FROM labels WHERE kept ORDER BY 1") == [
        ("Ocean",),
        ("Paris",),
        ("Pet",),
    ]
    assert reasons(scenes, 0)["Ocean"] == "suggested"
    assert reasons(scenes, 1).items() >= {"beagle": "not a class", "Pet": "implied"}.items()
    assert reasons(scenes, 3)["Cat"] == "excluded"

    store_classes(scenes, tmp_path / "classes")
    assert run(scenes, "labels", topics__count=4)["labels"] is None
    (tmp_path / "classes").write_text("")
    store_classes(scenes, tmp_path / "classes")
    run(scenes, "labels", topics__count=4)
    assert query(scenes, ALL_ROWS) == before


def test_a_stopped_label_is_not_inferred_either(scenes, tmp_path):
    (tmp_path / "stop").write_text("dog")
    run(scenes, "labels", topics__count=4, words__stop=str(tmp_path / "stop"))
    assert query(scenes, "SELECT DISTINCT reason FROM labels WHERE label = 'dog'") == [("stop list",)]


def test_the_table_is_the_same_however_the_posts_are_cut(lake, many_tasks):
    store_posts(lake, scene_posts(), files=3)
    run(lake, "labels", topics__count=4)
    assert query(lake, ALL_ROWS) == query(labelled_scenes(), ALL_ROWS)


@pytest.mark.parametrize("method", ["evidence", "topics"])
@pytest.mark.parametrize("posts", [[], [("ann", [])]], ids=["no posts", "no tags"])
def test_nothing_to_label(lake, spark, posts, method):
    store_posts(lake, posts)
    run(lake, "labels", labels__method=method)
    assert query(lake, ALL_ROWS) == []


@pytest.mark.parametrize("copies", [1, 300], ids=["one post", "one owner's library"])
def test_one_owner_gets_labels(lake, spark, copies):
    store_posts(lake, [("ann", ["beagles", "koira", "instagood"])] * copies)
    run(lake, "labels")
    kept = query(lake, "SELECT label FROM labels WHERE kept AND post_id = '0' ORDER BY 1")
    assert {"beagle", "koira"} <= {label for (label,) in kept} <= {"beagle", "koira", "dog", "animal"}
