from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.sense_quality import mistakes, read_cases
from tagmill.algorithms.bags import Bags
from tagmill.features.labels.catalogue import AnimalWord, Catalogue
from tagmill.features.labels.disambiguation import DOUBTFUL, Senses, Usage, count_usage, disambiguate
from tests.corpora import query, run, store_posts

CASES = Path(__file__).parents[2] / "benchmarks" / "sense_posts"


@pytest.fixture
def senses(vocabulary, naming):
    """For the first tag of the first post, each label's log-odds and whether it implies broader ones."""

    def find(*texts, **classes):
        posts = [text.split() for text in texts]
        tags = sorted({tag for post in posts for tag in post})
        catalogue = Catalogue.of(vocabulary(**dict.fromkeys(tags, (1, 1))), naming(**classes))
        tag_ids = Bags.from_text(pa.array(posts), pa.array(tags))
        usage = Usage.of(count_usage(pa.table({"tag_ids": tag_ids.to_arrow()}), catalogue.cues))
        found, (readings, places) = disambiguate(tag_ids, catalogue.cues, usage), catalogue.readings(tag_ids)
        labels = catalogue.names.take(catalogue.shown[readings[places == 0]]).to_pylist()
        return dict(zip(labels, zip(found.odds, found.implies, strict=True), strict=False))

    return find


@pytest.mark.parametrize(
    ("label", "other", "usual"),
    [
        ("turkey", "turkey ankara", "turkey poultry"),
        ("boulder", "boulder denver", "boulder seattle"),
        ("otter", "otters softball", "otters river"),
        ("sun", "suns basketball", "sun basketball"),
        ("jaguar", "jaguar supercar", "jaguar jungle wildlife"),
        ("cloud", "cloud devops linux", "cloud iphone"),
        ("train", "trainsmart gym", "trainride railway"),
        ("ship", "shipit friday", "ship friday"),
        ("lady", "horselady stable pony", "horselady portrait smile"),
    ],
)
def test_the_other_tags_of_a_post_choose_the_sense(senses, label, other, usual):
    assert senses(other)[label][0] < DOUBTFUL
    assert senses(usual)[label] == (0, True)


@pytest.mark.parametrize(
    ("label", "other", "usual"), [("male", "heron", "selfie"), ("crab", "dinner", "reef")]
)
def test_a_label_can_be_right_in_a_sense_that_implies_nothing(senses, label, other, usual):
    assert senses(f"{label} {other}")[label] == (0, False)
    assert senses(f"{label} {usual}")[label] == (0, True)


def test_the_corpus_decides_only_where_the_post_does_not(senses):
    landmarks = ["bologna italy tower"] * 10
    assert senses("bologna")["bologna"][0] == 0
    assert senses("bologna", *landmarks)["bologna"][0] < DOUBTFUL
    assert senses("bologna lunch", *landmarks)["bologna"][0] == 0


def test_a_scene_is_meant_beside_a_place_or_another_scene(senses):
    assert senses("weddingbalikpapan")["wedding"][0] == senses("sunrisenairobi")["sunrise"][0] == 0
    assert senses("atardecerenlaplaya")["sunset"][0] == senses("rainintheforest")["rain"][0] == 0
    assert senses("beachyoga")["beach"][0] < 0


def test_a_colour_is_as_doubtful_as_its_noun(senses):
    found = senses("purpleshark crypto bitcoin")
    assert found["purple"][0] == found["shark"][0] < DOUBTFUL


def test_a_class_among_places_is_the_place(senses):
    plain = ([], [])
    assert senses("turkey istanbul", Turkey=plain, France=plain)["Turkey"][0] == 0
    assert senses("turkey istanbul", Turkey=plain, Goose=plain)["Turkey"][0] < DOUBTFUL


def test_a_word_in_another_sense_leaves_only_its_own_post():
    found = Senses(np.array([-5, 0, 0, -5]), np.ones(4, bool))
    words = found.without_other_senses(
        Bags.from_lists([[0, 1], [0]]), np.array([0, 0, 1, 1]), np.array([0, 1, 0, -1])
    )
    assert words.to_arrow().to_pylist() == [[1], [0]]


def test_what_a_word_implies_in_another_sense_is_refuted_on_its_post():
    found, implies = Senses(np.zeros(3), np.array([True, False, True])), Bags.from_lists([[2], [3, 4]])
    refuted = found.refuted(np.array([0, 0, 1]), np.array([0, 1, 1]), implies, 2)
    assert refuted.to_arrow().to_pylist() == [[3, 4], []]


def test_names_idioms_and_views_give_no_label_from_their_parts(reader):
    labels = reader.read(pa.array(["nightowl", "francisbacon", "cloudscape"]))["labels"].to_pylist()
    assert labels == [["nightowl"], ["francisbacon"], ["cloud"]]


def test_only_what_is_said_of_people_is_sensitive(reader, vocabulary, naming):
    tags = ["fitchick", "gymfox", "negro", "blancoynegro", "gatonegro", "bluewolf", "sleepingfox"]
    assert reader.are_sensitive(pa.array(tags)).tolist() == [True] * 3 + [False] * 4
    catalogue = Catalogue.of(vocabulary(bluewolf=(1, 1), blackwolf=(1, 1)), naming())
    assert catalogue.animal_words.tolist() == [AnimalWord.ALONE, AnimalWord.WITH_OTHERS]


def test_few_posts_of_a_small_lake_keep_a_wrong_sense_or_lose_a_right_label(spark, lake):
    cases = read_cases(CASES / "examples.jsonl") + read_cases(CASES / "development.jsonl")
    store_posts(lake, [(None, case["text"].replace("#", "").split()) for case in cases])
    run(lake, "labels")
    kept = dict(query(lake, "SELECT post_id, list(label) FROM labels WHERE kept GROUP BY ALL"))
    rows = mistakes(cases, [set(kept.get(str(post), ())) for post in range(len(cases))])
    assert sum(bool(row["wrong"]) for row in rows) <= len(cases) / 10
    assert sum(len(row["lost"]) for row in rows) <= sum(len(case["keep"]) for case in cases) / 10
    assert query(lake, "SELECT DISTINCT reason FROM labels WHERE tag = 'suns'") == [("another sense",)]
