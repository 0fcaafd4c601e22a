"""Which photos without a label are learned from."""

import pyarrow as pa

from tagmill.features.training.teacher import choose_teacher_photos
from tagmill.spec.registry import TABLES

IN_THE_SET = {
    "trained on": {"user_id": "ann", "split": "train"},
    "tested on": {"user_id": "bob", "split": "test"},
    "validated on": {"user_id": "cy", "split": "validation"},
    "ownerless": {"split": "test"},
}


def choose(lake, unlabelled, most=10, **tables):
    """`unlabelled` maps a post's id to its columns. By default it has a low score from its pixels."""
    usual = {"reason": "no class", "label": "dog", "score": 0.2}
    rows = [{"post_id": post, "duplicate_group": post} | given for post, given in IN_THE_SET.items()]
    rows += [{"post_id": post, "duplicate_group": post} | usual | given for post, given in unlabelled.items()]
    tables = dict.fromkeys(["posts", "images", "dataset", "labels", "pixel_evidence"], rows) | tables
    for name, content in tables.items():
        lake.replace(TABLES[name], pa.Table.from_pylist(content, TABLES[name].arrow))
    return choose_teacher_photos(lake.connect(), ["dog", "cat"], most)


def test_nothing_that_resembles_a_held_out_photo_is_learned_from(lake):
    allowed = {"of a training owner": {"user_id": "ann"}, "of a new owner": {"user_id": "di"}, "of none": {}}
    barred = {
        "of a test owner": {"user_id": "bob"},
        "of a validation owner": {"user_id": "cy"},
        "once tested on": {"user_id": "ed"},
        "of its owner": {"user_id": "ed"},
        "copied": {},
        "a copy, once tested on": {"duplicate_group": "copied"},
        "audited": {},
    }
    splits = [{"post_id": post, "split": "test"} for post in ("once tested on", "a copy, once tested on")]
    chosen = choose(lake, allowed | barred, splits=splits, audit_sample=[{"post_id": "audited"}])
    assert chosen == sorted(allowed)


def test_the_best_scored_photos_that_passed_the_checks_are_taken_once_each(lake):
    photos = {
        "weak": {"score": 0.1},
        "refuted": {"score": 0.3, "reason": "label dropped"},
        "doubtful": {"score": 0.4},
        "its copy": {"score": 0.4, "duplicate_group": "doubtful"},
        "not licensed": {"score": 0.9, "reason": "licence"},
        "of another label": {"score": 0.9, "label": "cake"},
    }
    assert choose(lake, photos, most=2) == ["doubtful", "refuted"]


def test_there_is_no_teacher_where_labels_do_not_use_the_photos(lake):
    assert choose(lake, {"embedded": {"model": "siglip"}}, pixel_evidence=[]) == []
