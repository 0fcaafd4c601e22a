from collections import Counter, defaultdict

import numpy as np
import pytest

from tagmill.jobs import dataset
from tagmill.lake.store import Lake
from tagmill.settings import load_settings
from tests.corpora import query
from tests.photo_lakes import make_dataset, store_photos

DOG = {"labels": {"dog": 0.9}}
pytestmark = pytest.mark.usefixtures("spark")


def crowd_of_photos(count, seed=0):
    """Owners of all sizes, a tenth of copies, and a sky on many photos."""
    rng = np.random.default_rng(seed)
    return {
        f"p{number}": {
            "user_id": f"owner{int(400 ** rng.random())}" if rng.random() < 0.8 else None,
            "duplicate_group": f"p{rng.integers(number + 1) // 10 * 10 if rng.random() < 0.1 else number}",
            "sharpness": rng.random(),
            "labels": {
                label: round(rng.uniform(0.5, 1), 2)
                for label, share in {"dog": 0.4, "cat": 0.3, "sky": 0.5, "yak": 0.01}.items()
                if rng.random() < share
            },
        }
        for number in range(count)
    }


def test_every_photo_left_out_has_its_reason(lake):
    refuted = {"labels": {"dog": {"reason": "not in the photo"}}}
    cases = {
        "not fetched": {"image": "https://example.com/a.jpg", "width": None},
        "unreadable": {"error": "the file is empty"},
        "screenshot": {"kind": "screenshot"},
        "too small": {"height": 63},
        "blurred": {"blur": 0.95},
        "licence": {"licence": "CC BY-NC 2.0"},
        "label dropped": refuted,
        "no class": {"labels": {"yak": 1}},
        "copy": {"duplicate_group": "kept", "user_id": "ann"},
        "owner's cap": {"user_id": "ann", "labels": {"dog": 0.8}},
        "class is full": {"labels": {"dog": 0.6}},
        "kept": {"user_id": "ann"},
        "no photo": {"image": None},
    }
    store_photos(lake, {name: DOG | {"licence": "CC BY 4.0"} | case for name, case in cases.items()})
    rows = make_dataset(
        lake, per_owner=1, per_class=1, licences="commercial", max_blur=0.9, validation=0, test=0
    )
    assert {post: row["reason"] or "kept" for post, row in rows.items()} == {
        name: name for name in list(cases)[:-1]
    }
    assert [post for post, row in rows.items() if row["split"]] == ["kept"]
    assert (rows["copy"]["copy_of"], rows["label dropped"]["dropped_labels"]) == ("kept", ["dog"])
    assert query(lake, "SELECT label, photos, shortfall, left_out FROM dataset_classes") == [
        ("cat", 0, 1, 0),
        ("dog", 1, 0, 10),
    ]


def test_copies_merge_their_labels(lake):
    refuted, corrected = {"reason": "not in the photo"}, {"reason": "corrected", "origin": "override"}
    groups = {
        "union": ([{"dog": 0.6}, {"cat": 0.9}, {}], ["cat", "dog"]),
        "majority": ([{"dog": refuted}, {"dog": 0.6}, {"dog": 0.7}], ["dog"]),
        "tie": ([{"dog": 0.9}, {"dog": refuted}], []),
        "a faulty tag is no vote": ([{"dog": {"reason": "bait"}}, {"dog": 0.6}], ["dog"]),
        "a correction wins": ([{"dog": 0.9}, {"dog": 0.9}, {"dog": corrected}], []),
    }
    store_photos(
        lake,
        {
            f"{name}{copy}": {"duplicate_group": f"{name}0", "labels": labels}
            for name, (copies, _) in groups.items()
            for copy, labels in enumerate(copies)
        },
    )
    rows = make_dataset(lake)
    for name, (_, settled) in groups.items():
        assert (rows[f"{name}0"]["labels"], bool(rows[f"{name}0"]["split"])) == (settled, bool(settled))
        assert (rows[f"{name}1"]["labels"], rows[f"{name}1"]["split"]) == (settled, None)


def test_classes_get_what_was_asked_for_however_the_posts_are_cut(lake, tmp_path, config, request):
    photos, classes = crowd_of_photos(2_000), ["dog", "cat", "sky", "yak"]
    store_photos(lake, photos, classes)
    rows = make_dataset(lake, per_class=50)
    chosen = {post: row for post, row in rows.items() if row["split"]}
    counts = Counter(label for row in chosen.values() for label in row["labels"])
    yaks = sum("yak" in row["labels"] and row["reason"] in (None, "class is full") for row in rows.values())
    assert counts["yak"] == yaks and min(counts["dog"], counts["cat"], counts["sky"]) >= 50
    assert len(chosen) <= 150 + yaks
    assert query(lake, "SELECT label, shortfall FROM dataset_classes WHERE shortfall > 0") == [
        ("yak", 50 - yaks)
    ]
    assert (
        query(lake, "SELECT min(least(validation, test)) FROM dataset_classes WHERE label <> 'yak'")[0][0]
        >= 3
    )

    request.getfixturevalue("many_tasks")
    other = Lake(tmp_path / "other", config.spark)
    store_photos(other, photos, classes, files=3)
    assert make_dataset(other, per_class=50) == rows


def test_a_class_gets_its_own_surest_photos_whatever_the_others_show_and_the_run_says_so(lake):
    shows = {
        "yak": {"yak": 0.9, "sky": 0.7},
        "lone yak": {"yak": 0.8},
        "sky": {"sky": 0.99},
        "hazy sky": {"sky": 0.8},
    }
    store_photos(
        lake, {f"{name}{n}": {"labels": shows[name]} for name in shows for n in range(2)}, ["sky", "yak"]
    )
    settings = {"dataset.per_class": 2, "dataset.validation": 0, "dataset.test": 0}
    details = dataset.run(lake, load_settings(changes=settings))
    chosen = {post[:-1] for (post,) in query(lake, "SELECT post_id FROM dataset WHERE split NOT NULL")}
    assert chosen == {"yak", "sky"}
    assert details["overfull_classes"] == 1


def test_a_head_class_is_cut(lake):
    sizes = {"cat": 4, "dog": 5, "sky": 60}
    photos = {f"{label}{n}": {"labels": {label: 0.9}} for label, size in sizes.items() for n in range(size)}
    store_photos(lake, photos, sizes)
    make_dataset(lake, balance=2)
    assert query(lake, "SELECT photos, is_middle FROM dataset_classes") == [
        (4, False),
        (5, True),
        (10, False),
    ]


def test_nothing_crosses_a_split_as_the_lake_grows_and_the_settings_change(lake):
    photos, splits_of = crowd_of_photos(1_200), defaultdict(set)
    for size, settings in ((400, {}), (800, {"per_class": 20}), (1_200, {"test": 0.5})):
        store_photos(lake, dict(list(photos.items())[:size]))
        chosen = {post: row["split"] for post, row in make_dataset(lake, **settings).items() if row["split"]}
        assert max(Counter(photos[post]["user_id"] or post for post in chosen).values()) <= 20
        assert len({photos[post]["duplicate_group"] for post in chosen}) == len(chosen)
        for post, split in chosen.items():
            for thing in (
                ("post", post),
                ("owner", photos[post]["user_id"] or post),
                ("group", photos[post]["duplicate_group"]),
            ):
                splits_of[thing].add(split)
    assert {len(splits) for splits in splits_of.values()} == {1}
    assert set(chosen.values()) == {"train", "validation", "test"}


def test_a_sharper_copy_from_another_split_is_left_out_and_a_removed_post_leaves_no_trace(lake):
    photos = {f"p{n}": DOG | {"user_id": f"owner{n}"} for n in range(40)}
    store_photos(lake, photos)
    first = {row["split"]: post for post, row in make_dataset(lake).items()}
    trained, tested = first["train"], first["test"]
    photos["new"] = photos[tested] | {"sharpness": 9}
    photos[trained] = photos[trained] | {"duplicate_group": "new"}
    del photos[first["validation"]]
    store_photos(lake, photos)
    rows = make_dataset(lake)
    assert (rows[trained]["split"], rows[tested]["split"]) == ("train", "test")
    assert rows["new"]["reason"] == "would link two splits"
    assert not query(lake, "FROM splits ANTI JOIN posts USING (post_id)")


@pytest.mark.parametrize("owners", [["ann"], [None], ["ann", "bob", "cy", None]], ids=["one", "none", "few"])
def test_a_library_gets_a_full_set_with_no_options(lake, owners):
    photos = {f"p{n}": DOG | {"user_id": owners[n % len(owners)]} for n in range(300)}
    store_photos(lake, photos)
    rows = make_dataset(lake)
    sizes = Counter(row["split"] for row in rows.values())
    assert sizes == pytest.approx({"train": 240, "validation": 30, "test": 30}, abs=15)
    assert make_dataset(lake) == rows


def test_a_cap_that_is_asked_for_holds_in_a_library(lake):
    store_photos(lake, {f"p{n}": DOG | {"user_id": "ann"} for n in range(30)})
    rows = make_dataset(lake, per_owner="20", owners_together="true")  # as --set gives them
    assert sorted(Counter(row["split"] for row in rows.values()).values()) == [10, 20]


def test_five_owners_fill_all_three_splits_and_none_is_in_two(lake, many_tasks):
    store_photos(lake, {f"{owner}{n}": DOG | {"user_id": owner} for owner in "abcde" for n in range(25)})
    rows = make_dataset(lake)
    splits_of = Counter((post[0], row["split"]) for post, row in rows.items() if row["split"])
    assert list(splits_of.values()) == [20] * 5
    assert {split for _, split in splits_of} == {"train", "validation", "test"}
    assert make_dataset(lake) == rows
