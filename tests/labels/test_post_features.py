import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from benchmarks.refit_score import L2_PENALTY, Examples, fit_weights
from tagmill.algorithms.bags import Bags
from tagmill.algorithms.topic_model import TopicModel
from tagmill.features.labels import weights as w
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.evidence import Lists, gather_evidence
from tagmill.features.labels.fit import fit_method
from tagmill.features.labels.model import LEARNED, TERMS
from tagmill.features.labels.post_features import batch_sizes
from tagmill.settings import load_settings

NO_TOPICS = TopicModel(pa.array([], pa.string()), np.zeros((0, 1), np.float32))


@pytest.fixture
def judged(spark, vocabulary, naming, reader):
    """By post and tag: whether it is kept, and its features. A post is its owner and its tags."""

    def make(posts):
        names = sorted({tag for _, tags in posts for tag in tags})
        owners = {name: [owner for owner, tags in posts if name in tags] for name in names}
        tags = vocabulary(**{name: (len(each), len(set(each))) for name, each in owners.items()})
        table = pa.table(
            {
                "tag_ids": Bags.from_text(pa.array([each for _, each in posts]), pa.array(names)).to_arrow(),
                "owner_uses": [[owners[tag].count(owner) for tag in each] for owner, each in posts],
                "owner_posts": [sum(owner == other for other, _ in posts) for owner, _ in posts],
            }
        )
        catalogue = Catalogue.of(tags, naming())
        evidence = gather_evidence(catalogue, tags, np.ones(len(catalogue.shown)), reader.lexicon, Lists())
        sample, settings = spark.sparkContext.parallelize([table], 1), load_settings().labels
        method = fit_method(sample, catalogue, evidence, tags, len(posts), NO_TOPICS, settings)
        (rows, features), *_ = method.rows_with_features(table, catalogue)
        rows = rows.take(np.flatnonzero(np.isfinite(rows.odds[:, 0])))
        return {
            (post, names[tag]): {"kept": kept} | {name: values[row] for name, values in features.items()}
            for row, (post, tag, kept) in enumerate(
                zip(rows.post, rows.tag, w.is_kept(rows.reason), strict=True)
            )
        }

    return make


def test_every_learned_weight_is_in_one_term_that_explain_shows():
    assert sorted(["intercept", *(name for names in TERMS.values() for name in names)]) == sorted(
        LEARNED.owner
    )


def test_a_small_lake_keeps_its_plain_tags_and_finds_their_support(judged):
    things = ["table", "chair", "lamp", "window", "door", "plate", "cup", "bottle", "clock", "book"]
    found = judged(
        [(0, ["dog", "beagle"]), (1, ["cat", "cats"]), (2, ["horse"]), (3, things), (4, ["paris"])]
    )

    def having(feature):
        return {tag for (_, tag), features in found.items() if features[feature]}

    assert having("kept") == {"dog", "beagle", "cat", "cats", "horse", *things}
    assert (having("narrower"), having("repeated"), having("inflected")) == (
        {"dog"},
        {"cat", "cats"},
        {"cats"},
    )
    assert having("first") == {"dog", "cat", "horse", "table"}


def test_a_teams_batch_of_tigers_is_dropped_and_a_lone_tiger_is_kept(judged):
    zoo = [(owner, ["tiger", "zoo"]) for owner in range(100)]
    others = [(owner, ["beach", "sand"]) for owner in range(100, 200)]
    found = judged([(-1, ["tiger"]), *[(-2, ["hockey", "ice", "tiger"])] * 20, *zoo, *others])
    assert [found[post, "tiger"]["kept"] for post in (0, 1, 21)] == [True, False, True]
    assert found[1, "tiger"]["batch"] - found[21, "tiger"]["batch"] == pytest.approx(np.log(20))
    assert found[1, "tiger"]["companions"] < found[21, "tiger"]["companions"]


def test_an_owner_who_tags_every_photo_dog_and_no_more_is_believed(judged):
    others = [(owner, ["dog", "leash"]) for owner in range(200)]
    assert judged([(-1, ["dog", "instagood"])] * 30 + others)[0, "dog"]["kept"]


def test_one_persons_library_has_no_batches(judged):
    found = judged([(0, ["dog"])] * 150 + [(0, ["beach", "sand"])] * 60 + [(0, ["dog", "cake"])])
    assert not any(features["batch"] for features in found.values())
    assert all(found[post, "dog"]["kept"] for post in range(150))


def test_a_batch_goes_by_the_owners_least_used_tag_and_not_by_an_added_one():
    uses = [[9, 4], [], [500], [7, 1], [1]]
    is_added = [[False, False], [], [False], [False, True], [True]]
    posts = pa.table({"owner_uses": uses, "is_added": is_added})
    assert batch_sizes(posts, Bags.from_lists(uses)).tolist() == [4, 1, 20, 7, 1]


def test_the_refit_agrees_with_scikit_learn_and_stores_the_mean_intercept():
    rng, ones = np.random.default_rng(0), np.ones(2_000)
    values = rng.normal(size=(2, 2_000))
    is_right = rng.random(values.shape) < expit(1.5 * values + [[-1], [2]])
    sets = [Examples({"x": x}, y, ones, 0 * ones, ones) for x, y in zip(values, is_right, strict=True)]
    weights, levels = fit_weights(sets)
    columns = np.column_stack([values.ravel(), np.repeat(np.eye(2), 2_000, axis=0)])
    peer = LogisticRegression(C=1 / L2_PENALTY, fit_intercept=False).fit(columns, is_right.ravel()).coef_[0]
    assert [weights["x"], *(weights["intercept"] + levels)] == pytest.approx(peer, abs=0.015)
    assert levels.sum() == pytest.approx(0)
