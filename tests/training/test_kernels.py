"""The parts of training that need neither TensorFlow nor Spark."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.stats import binomtest
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score, confusion_matrix, f1_score, precision_score, recall_score
from sklearn.neighbors import NearestNeighbors

from tagmill.features.training import targets
from tagmill.features.training.activations import augment_activations, pack_activations, unpack_activations
from tagmill.features.training.baselines import annotate_by_neighbours, transfer_tags
from tagmill.features.training.batches import DataLoader
from tagmill.features.training.card import describe_scores
from tagmill.features.training.devices import Machine
from tagmill.features.training.evaluation import (
    FROZEN,
    GAIN,
    RAW,
    TAGMILL,
    TUNING_GAIN,
    ZERO_SHOT,
    ZERO_SHOT_GAIN,
    conclusions,
    evaluate_annotation,
)
from tagmill.features.training.hierarchy import Hierarchy
from tagmill.features.training.metrics import ScoreCounts
from tagmill.features.training.model import Model
from tagmill.features.training.petastorm_reader import (
    assign_shards,
    count_rows,
    count_steps,
    split_into_steps,
)
from tagmill.features.training.plan import tuning_budget
from tagmill.features.training.predictions import reusable
from tagmill.features.training.predictor import label_rows
from tagmill.features.training.ridge import (
    Moments,
    TargetSums,
    choose_floor,
    fit_classifiers,
    scaled_log_odds,
)
from tagmill.features.training.snapshot import EarlierFeatures, Shard, write_shard
from tagmill.features.training.targets import UNKNOWN, Classes, encode_targets


@pytest.fixture
def scored():
    """Scores that have something to do with the truth, photos by classes."""
    rng = np.random.default_rng(0)
    truth = rng.random((400, 6)) < [0.5, 0.3, 0.2, 0.1, 0.05, 0.015]
    return 1 / (1 + np.exp(-rng.normal(3 * truth - 2, 1.5))), truth


def counts_of(scores, truth, hierarchy=None):
    counts, hierarchy = ScoreCounts.empty(truth.shape[1]), hierarchy or Hierarchy("abcdef")
    counts.count([f"{post:04}" for post in range(len(truth))], scores, np.where(truth, 1, UNKNOWN), hierarchy)
    return counts


def make_model(thresholds, task="multiple"):
    classes = [{"label": label, "threshold": at} for label, at in zip("abc", thresholds, strict=True)]
    return Model(1, {"version": 2, "task": task}, classes, 32, {}, "")


@given(st.lists(st.integers(1, 90), min_size=1, max_size=9), st.integers(1, 12), st.integers(1, 40))
def test_every_rank_takes_the_same_steps_and_every_row_is_in_one(sizes, ranks, batch):
    shards = [Shard("train", number, 16, rows, 0) for number, rows in enumerate(sizes)]
    shares = assign_shards(shards, "train", ranks)
    steps, most = count_steps(shares, batch)
    seen = []
    for share in shares:
        parts = ({"key": 100 * shard.number + np.arange(shard.rows)} for shard in share)
        batches = list(split_into_steps(parts, sum(shard.rows for shard in share), steps))
        assert len(batches) == steps
        assert max(map(count_rows, batches)) <= most <= batch
        seen += [key for rows in batches for key in rows.get("key", [])]
    assert sorted(seen) == [100 * number + row for number, rows in enumerate(sizes) for row in range(rows)]


@pytest.mark.parametrize(("rows", "checksum"), [(9, 55), (11, 55), (10, 54)])
def test_a_pass_that_lost_repeated_or_swapped_a_row_is_refused(config, rows, checksum):
    loader = DataLoader("snapshot/photos", [Shard("train", 0, 8, 10, 55)], "photo", (), 2, config.train)
    loader.check("train", 10, 55)
    with pytest.raises(RuntimeError, match="not the snapshot's 10"):
        loader.check("train", rows, checksum)


def test_a_class_is_unknown_unless_there_is_evidence_for_or_against_it():
    dataset = pa.table(
        {"post_id": ["1", "2"], "labels": [["dog", "rare"], ["sea"]], "scores": [[0.75, 1], [0.5]]}
    )
    labels = pa.table(
        {
            "post_id": ["1", "1", "1", "2", "9", "2"],
            "label": ["dog", "cat", "cat", "dog", "cat", "cat"],
            "origin": ["inferred", "owner", "owner", "inferred", "owner", "inferred"],
            "score": [0.75, 0.125, 0.0, 0.25, 1.0, 0.9],
            "kept": [True, False, False, False, True, True],
        }
    )
    found = encode_targets(dataset, labels, Classes(("cat", "dog", "sea"), is_single=False))
    assert found[targets.TARGETS].tolist() == [[0.125, 0.75, UNKNOWN], [UNKNOWN, 0.25, 0.5]]
    assert found[targets.SHOWN].tolist() == [[UNKNOWN, 0.75, UNKNOWN], [UNKNOWN, UNKNOWN, 0.5]]
    assert found[targets.RAW].tolist() == [[1, UNKNOWN, UNKNOWN], [UNKNOWN] * 3]


@pytest.mark.parametrize(("count", "numbers"), [(4, {1, 5}), (8, {5}), (32, {5})])
def test_cached_features_are_found_however_the_snapshot_was_cut(tmp_path, count, numbers):
    files = [tmp_path / Shard("test", number, 8, 1, 0).name for number in range(8)]
    for number, file in enumerate(files):
        write_shard(file, pa.table({"content": [str(number)], "features": [b""]}))
    known = EarlierFeatures(map(str, files), ["features"]).near(Shard("train", 21 % count, count, 1, 0))
    assert set(map(int, known)) == numbers


def test_the_first_classifier_is_scikit_learns_ridge_on_a_scale_of_logits(scored):
    features = np.hstack([scored[0], np.random.default_rng(3).random((400, 30))]).astype(np.float32)
    truth, guess = scored[1].astype(np.float32), features[0]
    rows = features[:300] - guess
    moments = Moments(300, guess, rows.sum(0), rows.T @ rows)
    target = TargetSums(truth[:300].sum(0), rows.T @ truth[:300], truth[300:], floor=0.1)
    (head,) = fit_classifiers(moments, [target], features[300:], is_single=False, may_choose=False)
    standard = (features - head["head.mean"]) * head["head.scale"]
    ridge = Ridge(np.square(standard[:300]).sum(1).mean()).fit(standard[:300], truth[:300])
    logits = standard[300:] @ head["head.weight"].T + head["head.bias"]
    assert np.corrcoef(logits.ravel(), ridge.predict(standard[300:]).ravel())[0, 1] > 0.99999
    assert np.mean(1 / (1 + np.exp(-logits))) == pytest.approx(truth[300:].mean(), abs=0.005)


def test_the_ridge_learns_log_odds_down_to_the_weakest_scores_that_were_given():
    scores = np.array([0, 0.001, 1 / 101, 1 / 11, 0.5, 100 / 101, 1])
    assert scaled_log_odds(scores, floor=1 / 101) == pytest.approx([0, 0, 0, 0.25, 0.5, 1, 1], abs=1e-6)
    assert choose_floor(np.repeat([0, 0.004, 0.9], [500, 20, 80])) == pytest.approx(0.004)
    assert choose_floor(np.eye(3)) == choose_floor(np.zeros(3)) == 0.1


def test_the_measures_of_each_class_are_scikit_learns(scored):
    scores, truth = scored
    counts = counts_of(scores[:150], truth[:150]).add(counts_of(scores[150:], truth[150:]))
    thresholds = counts.thresholds()
    for label, row in enumerate(counts.by_class(thresholds, is_single=False)):
        has, score = truth[:, label], scores[:, label]
        assert row["precision"] == pytest.approx(precision_score(has, score >= thresholds[label]))
        assert row["recall"] == pytest.approx(recall_score(has, score >= thresholds[label]))
        assert row["average_precision"] == pytest.approx(average_precision_score(has, score), abs=0.01)
    best = max(f1_score(truth[:, 2], scores[:, 2] >= threshold) for threshold in scores[truth[:, 2], 2])
    assert f1_score(truth[:, 2], scores[:, 2] >= thresholds[2]) == pytest.approx(best, abs=0.01)


def test_the_confusion_matrix_is_scikit_learns(scored):
    scores, labels = scored[0], np.arange(400) % 6
    counts = counts_of(scores, np.eye(6, dtype=bool)[labels])
    matrix = [[counts.cells[label, best] for best in range(6)] for label in range(6)]
    assert matrix == confusion_matrix(labels, scores.argmax(1)).tolist()
    assert counts.examples[1, 0] == [
        f"{n:04}" for n in np.flatnonzero((labels == 1) & (scores.argmax(1) == 0))[:3]
    ]
    recalls = [row["recall"] for row in counts.by_class(np.zeros(6), is_single=True)]
    assert recalls == pytest.approx(recall_score(labels, scores.argmax(1), average=None))


def test_the_nearest_photos_tags_come_first_and_then_those_that_go_with_them():
    #                    0  1  2  3  4  5  6
    labels = np.array([[[1, 1, 0, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1, 0], [1, 0, 1, 0, 0, 0, 0]]], bool)
    together = np.diag([5.0, 9, 50, 50, 50, 50, 50])
    together[0, 2:] = [1, 3, 0, 1, 40]  # merits: 2 x 1, 1 x 3, 0, 1 x 1; and no neighbour has the last
    assert transfer_tags(labels, together)[0] == pytest.approx([0.8, 1, 0.4, 0.6, 0, 0.2, 0])


def test_neighbours_found_a_part_at_a_time_are_scikit_learns(scored):
    rng, has = np.random.default_rng(1), scored[1]
    features, queries = rng.normal(size=(400, 8)), rng.normal(size=(30, 8))
    nearest = NearestNeighbors(n_neighbors=10, metric="cosine").fit(features).kneighbors(queries)[1]
    parts = zip(np.split(features, [3, 7, 200]), np.split(has, [3, 7, 200]), strict=True)
    expected = transfer_tags(has[nearest], has.T.astype(float) @ has)
    assert annotate_by_neighbours(queries, parts).tolist() == expected.tolist()


def test_annotators_are_scored_on_all_classes_and_the_middle_third(scored):
    scores, truth = scored
    worse = (scores + np.random.default_rng(2).random(scores.shape) * 2) / 3
    photos = dict(zip("abcdef", [1, 60, 50, 40, 30, 20], strict=True))
    classes = [{"label": name, "threshold": 0.4, "training_photos": count} for name, count in photos.items()]
    model = Model(1, {"task": "multiple"}, classes, 32, {}, "")
    rows = evaluate_annotation({TAGMILL: scores, RAW: worse}, truth, model, by_class=True)
    values = {(row["classes"], row["method"], row["measure"]): row["value"] for row in rows}
    ours, theirs = (average_precision_score(truth, matrix, average=None) for matrix in (scores, worse))
    assert values["all", TAGMILL, "mean AP"] == pytest.approx(ours.mean())
    assert values["middle third", RAW, "mean AP"] == pytest.approx(theirs[[3, 4]].mean())
    assert values["all", GAIN, "mean AP"] == pytest.approx(ours.mean() - theirs.mean())
    best_five = scores >= np.sort(scores)[:, [-5]]
    assert values["all", TAGMILL, "mean recall"] == pytest.approx(
        recall_score(truth, best_five, average="macro")
    )
    assert values["c", RAW, "mean AP"] == pytest.approx(theirs[2])
    assert values["all", TAGMILL, "precision at thresholds"] == pytest.approx(
        precision_score(truth, scores >= 0.4, average="macro")
    )
    assert values["e", TAGMILL, "recall at thresholds"] == pytest.approx(
        recall_score(truth[:, 4], scores[:, 4] >= 0.4)
    )
    assert "is better than" in conclusions(rows)[0]

    rows = evaluate_annotation({TAGMILL: worse, FROZEN: scores, RAW: scores, ZERO_SHOT: worse}, truth, model)
    gains = {
        row["method"]: row["value"] for row in rows if (row["classes"], row["measure"]) == ("all", "mean AP")
    }
    assert [gains[TUNING_GAIN], gains[ZERO_SHOT_GAIN], gains[GAIN]] == pytest.approx(
        [theirs.mean() - ours.mean(), 0, 0]
    )
    assert ["is worse than" in line for line in conclusions(rows)] == [True, False, False]
    assert "not shown to differ" in conclusions(rows)[1]


def test_a_parent_class_neither_wins_nor_loses_a_photo():
    parents = {"animal": [], "dog": ["animal"], "cat": ["animal"], "car": ["vehicle"]}
    classes = [
        {"label": name, "threshold": 0.5, "training_photos": 1, "parents": above}
        for name, above in parents.items()
    ]
    model = Model(1, {"task": "multiple"}, classes, 32, {}, "")
    scores = np.array([[0.9, 0.8, 0.1, 0.01]] * 3 + [[0.2, 0.1, 0.1, 0.7]])
    gold = np.eye(4, dtype=bool)[[1, 2, 0, 3]]  # a dog; a cat taken for one; some animal; a car
    rows = evaluate_annotation({TAGMILL: scores}, gold, model, by_class=True)
    values = {(row["classes"], row["measure"]): row["value"] for row in rows}
    assert (values["all", "accuracy"], values["animal", "precision at thresholds"]) == (0.75, 1)
    assert counts_of(scores, model.hierarchy.with_parents(gold), model.hierarchy).cells == {
        (1, 1): 2,
        (2, 1): 1,
        (3, 3): 1,
    }


def test_a_perfect_score_on_few_photos_comes_with_its_count_its_interval_and_whose_labels():
    facts = {"scored_photos": 32, "scored_on": "test", "accuracy": 1.0, "mean_ap": 1.0}
    (own,) = describe_scores(facts)
    assert "tagmill's own labels on 32 test photos" in own
    assert f"{binomtest(32, 32).proportion_ci(method='wilson').low:.3f} to 1.000" in own
    audited, _ = describe_scores(facts | {"audited_labels": 20, "audited_agreement": 0.75})
    assert "20 audit verdicts" in audited
    assert (
        "0.750 (95% interval {:.3f} to {:.3f})".format(*binomtest(15, 20).proportion_ci(method="wilson"))
        in audited
    )


def test_cached_activations_keep_each_channels_precision_and_are_cropped_and_dropped_out():
    maps = np.maximum(np.random.default_rng(0).normal(size=(1, 14, 14, 3)), 0).astype(
        np.float32
    ) * np.float32([0, 1e-3, 50])
    (cell,) = pack_activations(maps)
    whole = unpack_activations(cell, (14, 14, 3))
    assert (np.abs(whole - maps[0]) <= maps.max((0, 1, 2)) / 500).all()
    crops = np.array([augment_activations(whole, (12, 12, 3), [seed])[..., 2] for seed in range(500)])
    kept = crops[crops.any((1, 2))]
    assert len(kept) == pytest.approx(400, abs=30)
    windows = np.array([whole[top : top + 12, left : left + 12, 2] for top in range(3) for left in range(3)])
    matches = np.isclose(0.8 * kept[:, None], windows).all((2, 3))
    assert matches.any(0).all() and matches.any(1).all()


@pytest.mark.parametrize(
    ("changes", "on_gpus", "expected"),
    [
        ({}, False, (3, 300)),
        ({}, True, (16, np.inf)),
        ({"blocks": "all"}, False, (16, np.inf)),
        ({"blocks": 0}, False, (0, np.inf)),
        ({"blocks": 99, "minutes": 0.5}, True, (16, 30)),
        ({"minutes": 0}, False, (3, np.inf)),
    ],
)
def test_by_default_a_cpu_tunes_the_last_stage_for_five_minutes(config, changes, on_gpus, expected):
    assert tuning_budget(replace(config.train, **changes), 50, on_gpus) == expected


def test_a_photo_gets_its_kept_labels_and_then_runners_up():
    scores = np.array([[0.6, 0.3, 0.1], [0.9, 0.8, 0.95], [0.1, 0.15, 0.0]])
    photos = pa.table({"post_id": ["1", "2", "3"]})
    rows = label_rows(photos, make_model([0.7, 0.2, 0.5]), scores, top=2).to_pydict()
    assert ("".join(rows["post_id"]), "".join(rows["label"])) == ("1122233", "bacabba")
    assert rows["kept"] == [True, False, True, True, True, False, False]
    rows = label_rows(photos, make_model([0, 0, 0], "single"), scores, top=1).to_pydict()
    assert (rows["label"], rows["kept"]) == (["a", "c", "b"], [True] * 3)


def test_predictions_are_reused_only_for_the_same_photo_model_and_rows():
    model = make_model([0.5] * 3)
    before = pa.table({"post_id": ["1", "2"], "image": ["old", "old"], "content": ["x", "y"]})
    earlier = label_rows(before, model, np.array([[0.9, 0.2, 0.1]] * 2), top=2)
    now = pa.table({"post_id": ["1", "2"], "image": ["moved", "old"], "content": ["x", "edited"]})
    assert reusable(now, earlier, model, 1).select(["image", "label"]).to_pylist() == [
        {"image": "moved", "label": "a"}
    ]
    assert not reusable(now, earlier, model, 3)
    assert not reusable(now, earlier.drop_columns("version").append_column("version", [[1] * 4]), model, 1)


def test_a_rank_takes_the_gpu_that_spark_gave_it_and_never_one_that_it_did_not(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5")
    assert Machine(1, is_local=False).gpu_for(["3"], place=1) == "3"
    assert Machine(1, is_local=False).gpu_for([], place=1) == ""
    assert [Machine(1, is_local=True).gpu_for([], place) for place in range(3)] == ["4", "5", "4"]
