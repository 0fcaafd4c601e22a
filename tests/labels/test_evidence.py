import numpy as np
import pyarrow as pa
import pytest

from tagmill.algorithms.bags import Bags
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.evidence import Lists, gather_evidence
from tagmill.features.labels.senses import drop_other_senses, measure_support
from tagmill.features.labels.spec import DESCRIBES, REASONS
from tagmill.features.labels.verdicts import Prior, Uses, judge


@pytest.fixture
def verdicts(vocabulary, naming, reader):
    """The reason given to each tag of one post that has them all."""

    def make(counts, lists=None, **of_post):
        tags = vocabulary(**counts)
        catalogue = Catalogue.of(tags, naming())
        ones = np.ones(len(catalogue.shown), np.float32)
        evidence = gather_evidence(catalogue, tags, ones, reader.lexicon, lists or Lists())
        uses = Uses.of(pa.table({"tag_ids": [list(range(len(tags)))]}), catalogue.of_tag)
        prior = Prior(evidence.total(), *evidence.lowest())
        rows = judge(uses, catalogue.shown, prior, {name: odds * ones for name, odds in of_post.items()}, 0.5)
        return {list(counts)[tag]: REASONS[reason] for tag, reason in zip(rows.tag, rows.reason, strict=True)}

    return make


def test_each_drop_has_the_reason_a_person_would_give(verdicts):
    expected = {
        "dog": "describes the photo",
        "instagood": "bait",
        "nikon": "camera or app",
        "paris": "place",
        "2019": "date",
        "motivation": "not visible",
    }
    counts = dict.fromkeys(expected, (100, 50)) | {"zqxwv": (1, 1), "vwxqz": (9, 1), "okapi": (9, 1)}
    assert verdicts(counts) == expected | {"zqxwv": "rare", "vwxqz": "one owner's own", "okapi": DESCRIBES}


def test_a_foreign_name_is_no_slogan_and_a_landmark_or_a_dish_is_not_rare(verdicts):
    expected = {
        "piazzadeimiracoli": "place",
        "verdaderosamantesdel": "not understood",
        "keepcalmandtrustjohn": "bait",
    }
    counts = dict.fromkeys(expected, (100, 50)) | dict.fromkeys(["eiffeltower", "tajmahal", "pho"], (1, 1))
    assert verdicts(counts) == dict.fromkeys(counts, DESCRIBES) | expected


def test_in_one_persons_library_nothing_is_rare_or_their_own(verdicts):
    counts = {"dog": (500, 1), "zqxwv": (1, 1), "犬": (40, 1)}
    assert set(verdicts(counts).values()) == {DESCRIBES}


def test_the_feature_with_the_lowest_log_odds_gives_the_reason(verdicts):
    assert verdicts({"dog": (9, 9)}, agreement=-6, batch=-5) == {"dog": "off topic"}
    assert verdicts({"dog": (9, 9)}, agreement=-5, batch=-6) == {"dog": "owner's habit"}


def test_the_users_lists_beat_every_rule_and_match_tags_or_labels(verdicts):
    counts = dict.fromkeys(["dogs", "instadog", "instagood"], (9, 9))
    lists = Lists(stop=frozenset({"dog"}), keep=frozenset({"instagood", "instadog"}))
    assert verdicts(counts, lists) == {"dogs": "stop list", "instadog": "keep list", "instagood": "keep list"}


@pytest.fixture
def reasons_in(spark, vocabulary, naming, reader):
    """The reason given to each tag and label, once sense support is measured on these posts."""

    def make(posts):
        names = sorted({tag for post in posts for tag in post})
        tags = vocabulary(**dict.fromkeys(names, (50, 50)))
        catalogue = Catalogue.of(tags, naming())
        table = pa.table({"tag_ids": Bags.from_text(pa.array(posts), pa.array(names)).to_arrow()})
        support = measure_support(spark.sparkContext.parallelize([table], 1), catalogue)
        evidence = gather_evidence(catalogue, tags, support, reader.lexicon, Lists())
        uses = Uses.of(table, catalogue.of_tag)
        rows = judge(uses, catalogue.shown, Prior(evidence.total(), *evidence.lowest()), {}, 0.5)
        return {
            (names[tag], catalogue.names[label].as_py()): REASONS[reason]
            for tag, label, reason in zip(rows.tag, rows.label, rows.reason, strict=True)
        }

    return make


def test_a_piece_of_a_tag_is_dropped_unless_a_plain_tag_gives_the_same_label(reasons_in):
    dogs = [["instadog", "beagle"]] * 30 + [["instadog"]] * 30
    reasons = reasons_in(dogs + [["wolfgram"]] * 60)
    assert (reasons["instadog", "dog"], reasons["wolfgram", "wolf"]) == (DESCRIBES, "off topic")
    assert reasons_in(dogs + [["wolfgram", "wolf"]] * 60)["wolfgram", "wolf"] == DESCRIBES


def test_a_colour_is_kept_or_dropped_with_the_noun_beside_it(reasons_in):
    reasons = reasons_in([["blackcat", "cat"]] * 60 + [["redbarrel"]] * 60)
    assert reasons["blackcat", "black"] == reasons["blackcat", "cat"] == DESCRIBES
    assert reasons["redbarrel", "red"] == reasons["redbarrel", "barrel"] == "off topic"


def test_a_word_that_never_goes_with_its_kind_implies_nothing(spark, vocabulary, naming):
    catalogue = Catalogue.of(vocabulary(owl=(40, 40), parrot=(40, 40), eagle=(40, 40)), naming())
    posts = Bags.from_lists([[0, 1]] * 40 + [[2]] * 40)
    sample = spark.sparkContext.parallelize([pa.table({"tag_ids": posts.to_arrow()})], 1)
    assert catalogue.implies.sizes[:3].all()
    assert (drop_other_senses(sample, catalogue).implies.sizes[:3] > 0).tolist() == [True, True, False]
