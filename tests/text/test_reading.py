import pickle

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

LABELS = {
    "dog": "dog dogs Dogs dogsofinstagram instadog doglover ilovemydog dogsofig doggo dogdog dog🐶",
    "hot dog": "hotdog hotdogs hot_dog",
    "golden retriever": "goldenretrieversofinstagram",
    "cat,black": "blackcat",
    "sky,blue": "bluesky",
    "car": "automobiles fastcar",
    "food": "parisfood vscofood foodporn",
    "person": "people",
    "goose": "geese",
    "wedding": "wedding weddingday",
    "sunglasses": "sunglasses",
    "glasses": "glasses",
    "color": "colours",
    "black and white": "blackandwhite bnw",
    "airplane": "airoplanes",
    "restaurant": "resturant",
    "beautiful": "beautifull",
    "love": "love",
    "gray": "grey gray",
    "theater": "theatre",
    "jewelry": "jewellery",
    "eiffel tower": "eiffeltower",
    "leg": "longlegs",
    "beach": "gaybeach",
    "girl": "blackgirl whitegirls",
    "cake": "sugarfreecake",
    "nomeat": "nomeat",
}
KINDS = {
    "bait": "instagood like4like photooftheday followme followtrain goldstaraward explored tbt bestever",
    "camera or app": "nikond90 50mm vscocam iphoneography canon400d d80",
    "place": "paris nyc visitnorway newyork igersitalia münchen china",
    "date": "2019 monday march2020 20190704 mothersday",
    "sensitive": "gay instagay lgbt porn muslim judaism bible condom hispanic autism breastcancer kike "
    "schizophrenia dementia downsyndrome dalit blackman",
    None: "church mosque hijab pansy taco japanese crazy flooding fujian "
    "turkey nice bath reading sun summer sunset instadog life sharpeioftheday",
}
UNHARMED = "taylorswift tomcruise adidas marianna lincoln hofkirche moschino gigihadid σκύλος _"

pieces = st.sampled_from(
    ["dog", "s", "hot", "insta", "of", "paris", "9", "zq", "é", " ", "🐶", "airoplane", "Cat"]
)
any_tags = st.lists(st.lists(pieces, max_size=5).map("".join) | st.text(max_size=8), max_size=12)


def cases(table):
    return [(tag, expected) for expected, tags in table.items() for tag in tags.split()]


@pytest.mark.parametrize(("tag", "labels"), cases(LABELS))
def test_a_tag_gives_its_lemmas(read, tag, labels):
    assert read(tag)["labels"] == labels.split(",")


@pytest.mark.parametrize(("tag", "kind"), cases(KINDS))
def test_the_words_rule_a_tag_out(read, tag, kind):
    assert read(tag)["kind"] == kind


@pytest.mark.parametrize("tag", UNHARMED.split())
def test_names_and_unknown_languages_pass_unharmed(read, tag):
    assert [read(tag)[column] for column in ("labels", "kind", "visibility")] == [[tag], None, None]


def test_things_are_visible_and_ideas_are_not(read):
    assert all(
        read(tag)["visibility"] > 0.8 for tag in ["dog", "sunset", "red", "nature", "portrait", "night"]
    )
    assert all(read(tag)["visibility"] < 0.2 for tag in ["love", "motivation", "life", "the"])


def test_a_label_s_name_does_not_depend_on_the_corpus(fit, read):
    for owners in {"sofa": 1, "couch": 9}, {"sofa": 9, "couch": 1}:
        assert read("sofa", fit(owners))["labels"] == read("couch", fit(owners))["labels"] == ["couch"]
    assert fit({"automobile": 5, "beastmode": 5}).implied("taxi") == ["car", "vehicle"]
    assert fit({"automobile": 5, "beastmode": 5}).implied("beagle") == ["dog", "animal"]


def test_a_sensitive_word_is_found_beside_a_harmless_label(reader):
    tags = ["gaybeach", "blackgirl", "diabetes", "foodporn", "blackcat", "sussex", "church"]
    assert reader.are_sensitive(pa.array(tags)).tolist() == [True] * 3 + [False] * 4


def test_the_user_s_compounds_stay_whole(fit, read):
    reader = fit(compounds=frozenset({"black cat"}))
    for tag in "blackcat", "black cat", "blackcatsofinstagram":
        assert read(tag, reader)["labels"] == ["black cat"]


def test_the_user_s_synonyms_beat_every_rule(fit, read):
    reader = fit(synonyms={"puppy": "dog", "paris": "city", "🐶": "dog", "sea": "seaside", "dog": "dog"})
    expected = {"puppies": "dog", "instapup": "dog", "🐶": "dog", "ocean": "seaside", "hotdog": "hot dog"}
    assert {tag: read(tag, reader)["labels"][0] for tag in expected} == expected
    assert (read("visitparis", reader)["labels"], read("visitparis", reader)["kind"]) == (["city"], None)


def test_a_class_name_maps_to_the_label_that_tags_give(reader):
    names = ["clouds", "Dogs", "people", "Hot  Dogs", "black cat", "Zaxorin"]
    assert list(map(reader.label_of, names)) == ["cloud", "dog", "person", "hot dog", "black cat", "zaxorin"]


def test_running_text_gives_labels_in_order(reader):
    text = "Meet me at the dog's beach, Zaxorin: two hot dogs. It's hot. Dogs! #blackcat"
    expected = ["meet", "dog", "beach", "zaxorin", "hot dog", "hot", "dog", "cat", "black"]
    assert reader.read_text(text) == expected
    assert reader.read_text("") == reader.read_text("of the") == []


@given(any_tags, st.integers(0, 12))
def test_a_tag_reads_the_same_in_any_slice(reader, tags, cut):
    tags = pa.array(tags, pa.string())
    whole = reader.read(tags).to_pylist()
    assert reader.read(tags[:cut]).to_pylist() + reader.read(tags[cut:]).to_pylist() == whole
    assert all(1 <= len(row["labels"]) == len(set(row["labels"])) <= 3 for row in whole)


def test_many_tags_read_as_each_does_alone(reader, read):
    """Few tags are interpreted, and many compiled."""
    tags = [tag for tag, _ in cases(LABELS) + cases(KINDS)]
    assert reader.read(pa.array(tags * 10)).to_pylist() == list(map(read, tags)) * 10


def test_the_order_of_the_vocabulary_does_not_matter(fit):
    owners = {"sofa": 3, "couch": 3, "zaxorin": 9, "dogs": 4, "doglover": 7}
    assert fit(owners).learnt == fit(dict(reversed(owners.items()))).learnt


def test_a_pickled_reader_needs_no_cache(fit, read, tmp_path, monkeypatch):
    reader = fit({"sofa": 9}, compounds=frozenset({"black cat"}))
    before = read("blackcatwithcouch", reader)
    monkeypatch.setenv("TAGMILL_CACHE", str(tmp_path))
    pickled = pickle.dumps(reader)
    assert read("blackcatwithcouch", pickle.loads(pickled)) == before
    assert before["labels"] == ["couch", "black cat"]
    assert len(pickled) < 15e6
    assert not list(tmp_path.iterdir())
