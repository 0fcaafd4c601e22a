from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import logit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.svm import SVC

from tagmill.features.popularity import svm
from tagmill.features.popularity.cross_validation import TargetModels, cross_validate, fold_of
from tagmill.features.popularity.evaluation import (
    DEFAULT,
    WITH_RECORD,
    balanced_accuracy,
    calibration_error,
    method_experiment,
)
from tagmill.features.popularity.features import FEATURES, UNKNOWN
from tagmill.features.popularity.models import digest_examples, read_models, store_models
from tagmill.features.popularity.svm import fit_svm, fit_text_svm
from tagmill.features.popularity.svm_features import SVM_FEATURES, Contexts, TagScores
from tagmill.features.popularity.tag_rates import learn_tag_rates
from tagmill.features.popularity.targets import Examples
from tagmill.features.popularity.trees import fit_trees
from tests.popularity.posts import examples_of, features_of, make_posts, on_day

FITS = {
    "trees": partial(fit_trees, features=FEATURES),
    "svm": partial(fit_svm, features=[*SVM_FEATURES, "tags"], size=400),
}


def with_likes(examples, likes):
    place = examples.posts.column_names.index("likes")
    return Examples(examples.site_target, examples.posts.set_column(place, "likes", [likes]))


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_probabilities_come_true_on_other_owners(fit):
    examples = examples_of(make_posts(400))
    others = Examples(examples.site_target, features_of(make_posts(400, seed=1)))
    probabilities = fit(examples).probabilities(others.posts)
    assert roc_auc_score(others.is_popular, probabilities) > 0.85
    assert calibration_error(others.is_popular, probabilities) < 0.045


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_the_counts_in_a_fold_move_the_other_folds_scores_and_never_its_own(fit):
    examples = examples_of(make_posts(60))
    own, likes = fold_of(examples.posts, 3, 0) == 0, examples.posts["likes"].to_numpy().copy()
    likes[own] = likes[own][::-1]
    before, after = (
        cross_validate(one, fit, 3, 0).probabilities for one in (examples, with_likes(examples, likes))
    )
    assert (before[own] == after[own]).all()
    assert (before[~own] != after[~own]).mean() > 0.9


def test_fame_alone_cannot_be_guessed_except_from_the_record():
    examples = examples_of(make_posts(300, tag=0, fame=3))
    blind, knowing = (
        cross_validate(examples, method_experiment(name, examples, 0).fit, 5, 0)
        for name in (DEFAULT, WITH_RECORD)
    )
    assert balanced_accuracy_score(examples.is_popular, blind.predictions) == pytest.approx(0.5, abs=0.06)
    assert blind.probabilities.std() < 0.05
    assert balanced_accuracy_score(examples.is_popular, knowing.predictions) > 0.85


def test_the_rates_that_a_post_is_learned_with_hold_nothing_of_its_owners_counts():
    examples = examples_of(make_posts(40))
    own = examples.owners == 7
    famous = with_likes(examples, np.where(own, 10**9, examples.posts["likes"]))
    (rates, before), (_, after) = learn_tag_rates(examples), learn_tag_rates(famous)
    assert after[:, own] == pytest.approx(before[:, own], abs=1e-6)
    assert np.abs(after - before)[:, ~own].max() > 1e-3
    assert len(rates.keys) == 6 + 1  # and no signature


def test_posts_without_any_feature_get_the_share_of_popular_posts():
    examples = examples_of([{"post_id": str(n), "likes": n} for n in range(200)])
    assert FITS["trees"](examples).probabilities(examples.posts) == pytest.approx(0.2)
    assert FITS["svm"](examples).probabilities(examples.posts) == pytest.approx(0.2, abs=0.01)
    assert fit_text_svm(examples, 3, 400).probabilities(examples.posts) == pytest.approx(0.2, abs=0.01)


def test_the_text_system_finds_a_planted_tag_the_more_often_the_more_tags_it_reads():
    examples = examples_of(make_posts(200))
    others = Examples(examples.site_target, features_of(make_posts(200, seed=1)))
    one, three = (
        roc_auc_score(others.is_popular, fit_text_svm(examples, tags, 400).probabilities(others.posts))
        for tags in (1, 3)
    )
    assert 0.5 < one < three - 0.05


def in_order(rows):
    examples = examples_of([{"post_id": f"{n:03}", "likes": n} | row for n, row in enumerate(rows)])
    return Examples(examples.site_target, examples.posts.sort_by("post_id"))


def test_the_text_system_averages_the_tf_idf_vectors_of_a_few_random_tags():
    examples = in_order([{"tags": tags} for tags in (["dog", "sea"], ["dog"], ["dog"], []) * 25])
    # Of 100 posts, 75 have dog, and 25 of those have sea.
    idf = np.log([100 / 75, 100 / 25])
    dog, sea = [1, 25 / 75] * idf, [1, 1] * idf
    one, three = (TagScores.fit(examples, count)._replace(scale=1) for count in (1, 3))
    assert three.encode(examples.posts[:4]) == pytest.approx(np.array([(dog + sea) / 2, dog, dog, [0, 0]]))
    drawn = one.encode(examples.posts)[::4]
    assert np.unique(drawn, axis=0) == pytest.approx(np.array([dog, sea]))
    unseen = features_of([{"post_id": "new", "tags": ["dog", "yak"]}])
    assert three.encode(unseen)[0] == pytest.approx(dog / 2)


def test_size_is_in_thirds_of_the_photos_and_an_owners_photos_in_thirds_of_the_owners():
    owners = {"a": 2, "b": 10, "c": 88}
    rows = [
        {"user_id": owner, "uploaded_at": on_day(n)} for owner, count in owners.items() for n in range(count)
    ]
    examples = in_order(rows)
    sizes = pa.FixedSizeListArray.from_arrays(np.append(np.arange(99.0) ** 2, UNKNOWN), 1)
    examples = Examples(
        examples.site_target, examples.posts.drop_columns("pixels").append_column("pixels", sizes)
    )
    classes = Contexts.fit(examples, ["pixels", "owner_photos"]).encode(examples.posts).toarray() > 0
    assert classes.sum(axis=0).tolist() == [33, 33, 33, 2 + 2 + 2, 8 + 8, 78]
    assert not {"views", "comments", "country", "tags"} & set(SVM_FEATURES)


def test_merging_equal_posts_gives_scikit_learns_own_svm(monkeypatch):
    monkeypatch.setattr(svm, "GAMMAS", [0.5])
    monkeypatch.setattr(svm, "COSTS", [1])
    examples = examples_of([row | {"tags": row["tags"][:2]} for row in make_posts(50)])
    examples = svm._balanced(examples, 120)
    fitted = fit_svm(examples, ["tags"], 120)
    encoded = fitted.encoder.encode(examples.posts)
    expected = SVC(C=1, gamma=0.5).fit(encoded, examples.is_popular).decision_function(encoded)
    # Platt scaling is linear in the log-odds.
    assert np.corrcoef(logit(fitted.probabilities(examples.posts)), expected)[0, 1] > 0.9999
    assert fitted.vectors.shape[0] <= 2 * 15


def test_the_measures_agree_with_scikit_learn_and_with_values_worked_by_hand():
    examples = examples_of(make_posts(40))
    predictions = np.random.default_rng(0).random(len(examples.posts)) < 0.2 + 0.5 * examples.is_popular
    value, low, high = balanced_accuracy(examples, predictions == examples.is_popular)
    assert low < value == pytest.approx(balanced_accuracy_score(examples.is_popular, predictions))
    assert value < high
    assert calibration_error(np.repeat([False, True], 10), np.repeat([0.1, 0.7], 10)) == pytest.approx(0.2)


def test_stored_trees_score_alike_and_are_refused_when_stale_or_damaged(tmp_path):
    examples = examples_of(make_posts(60))
    result, digest = cross_validate(examples, FITS["trees"], 3, 0), digest_examples([examples], 0)
    store_models(
        tmp_path, digest, {examples.site_target: TargetModels(result.fold_models, result.fold_models)}, []
    )
    read = partial(read_models, tmp_path, site_targets=[examples.site_target], folds=3, seed=0)
    assert (
        read(digest)[0][examples.site_target].new.predict(examples.posts)[0] == result.probabilities
    ).all()
    assert read(digest_examples([examples.first(479)], 0)) is None
    next(tmp_path.rglob("ranker-0.arrays")).write_bytes(b"")
    assert read(digest) is None


def test_trees_learn_where_few_posts_have_any_count():
    rows = [row | {"likes": int(n % 25 == 0)} for n, row in enumerate(make_posts(300))]
    examples = examples_of([row | {"tags": ["rare"] * row["likes"]} for row in rows])
    assert FITS["trees"](examples).probabilities(examples.posts)[examples.is_popular].min() > 0.9


def test_trees_can_split_a_features_highest_value_from_the_rest():
    examples = examples_of(
        [{"post_id": str(n), "likes": n % 5, "tags": list("abcde"[: n % 5])} for n in range(500)]
    )
    probabilities = fit_trees(examples, ["tag_count"]).probabilities(examples.posts)
    assert roc_auc_score(examples.is_popular, probabilities) == 1
