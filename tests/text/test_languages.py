"""Tags in other languages, read with no lake."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pytest

from tagmill.algorithms.bags import Bags
from tagmill.text.corpus_words import CorpusWords
from tagmill.text.false_friends import settle
from tagmill.text.hashtags import normalise
from tagmill.text.languages import LANGUAGES, NO_LANGUAGE, from_codes
from tagmill.text.reading import TagReader

DOGS = "perro cachorros chien hund cani собака köpek anjing كلب कुत्ता 犬 개 狗 🐶"


def test_every_language_gives_the_row_of_the_english_tag(read):
    for tag in DOGS.split():
        assert (tag, read(tag)["labels"], read(tag)["visibility"]) == (
            tag,
            ["dog"],
            read("dog")["visibility"],
        )


@pytest.mark.parametrize(
    ("tag", "words", "labels"),
    [
        ("atardecerenlaplaya", "atardecer en la playa", {"sunset", "beach"}),
        ("강아지스타그램", "강아지 스타그램", {"dog"}),
        ("東京カフェ", "東京 カフェ", {"cafe"}),
        ("협재카페", "협재 카페", {"cafe"}),
        ("weddingbalikpapan", "wedding balikpapan", {"wedding"}),
        ("gatonegro", "gato negro", {"cat", "black"}),
        ("закатнаморе", "закат на море", {"sunset", "sea"}),
    ],
)
def test_a_compound_is_split_in_its_own_language(read, tag, words, labels):
    assert (read(tag)["words"], set(read(tag)["labels"])) == (words.split(), labels)


@pytest.mark.parametrize(
    ("tag", "label"),
    [
        ("playa", "beach"),  # no misspelling of play
        ("fromage", "cheese"),  # not from age
        ("montanas", "mountain"),  # a plural, without its accent
        ("КОШКИ", "cat"),
        ("貓", "cat"),  # a traditional character
        ("가을", "autumn"),  # not the two particles that it spells
        ("🐶🐶", "dog"),
        ("☀️", "sun"),
    ],
)
def test_a_word_is_found_as_people_type_it(read, tag, label):
    assert read(normalise(tag))["labels"] == [label]


@pytest.mark.parametrize(
    ("tag", "kind"),
    [
        ("맞팔", "bait"),
        ("siguemeytesigo", "bait"),
        ("viernes", "date"),
        ("서울", "place"),
        ("турция", "place"),
        ("🇹🇷", "place"),
        ("homosexualidad", "sensitive"),
        ("🏳️‍🌈", "sensitive"),
        ("🤰🏽", "sensitive"),
    ],
)
def test_kinds_follow(read, tag, kind):
    assert read(tag)["kind"] == kind


def test_every_listed_sensitive_word_is_sensitive_in_a_corpus_of_its_language(reader):
    lines = (
        (files("tagmill.text") / "translations" / "everyday_sensitive.txt").read_text("utf-8").splitlines()
    )
    rows = [line.split("|") for line in lines if not line.startswith("#")]
    missed = []
    for language in range(1, len(LANGUAGES)):
        tags = [normalise(word).replace(" ", "") for row in rows for word in row[language].split(",") if word]
        found = replace(reader, learnt=CorpusWords(language=language)).are_sensitive(pa.array(tags))
        missed += [(LANGUAGES[language], tag) for tag in np.array(tags)[~found]]
    assert not missed


def test_a_sensitive_word_is_not_cut_out_of_a_longer_tag_nor_found_by_chance(reader, read):
    assert read("mujerembarazada")["labels"] == ["woman"]
    assert not reader.are_sensitive(pa.array(["イエロー", "ピエロ", "게이트", "ракета", "gitarre"])).any()


def test_a_translation_is_never_an_english_slur(read):
    assert [(read(tag)["labels"], read(tag)["kind"]) for tag in ("ニグロ", "bougnoule")] == [
        (["slur"], "sensitive")
    ] * 2


def test_a_place_takes_its_english_name_unless_the_tag_says_more(read):
    assert read("東京")["labels"] == ["tokyo"]
    assert read("parismonamour")["labels"] == ["parismonamour"]


def test_a_place_beside_a_thing_is_left_out_of_the_gloss(read):
    assert read("서울공항")["english"] == "airport"


def test_a_word_inside_an_unknown_one_gives_no_label(read):
    assert read("フォンデュ")["labels"] == ["フォンデュ"]  # fondue, which starts with phone


def test_a_negated_word_gives_no_label(read):
    assert "meat" in read("carne")["labels"]
    assert "meat" not in read("sincarne")["labels"]


def test_names_and_english_words_are_not_translated(reader):
    tags = pa.array(["hublot", "bondi", "unesco", "pain", "chat", "kind", "pie", "👩‍🚒", "👩🏽‍🚒", "🐕‍🦺"])
    assert reader.read(tags)["english"].null_count == len(tags)


def test_the_users_synonym_beats_a_translation(fit, read):
    assert read("perro", fit(synonyms={"perro": "mascot"}))["labels"] == ["mascot"]


def test_class_names_and_queries_are_translated(reader):
    assert list(map(reader.label_of, ["Perros", "gafas de sol", "猫"])) == ["dog", "sunglasses", "cat"]
    assert reader.read_text("perro en la playa") == reader.read_text("🐶 🏖") == ["dog", "beach"]


def test_a_reader_that_does_not_translate_leaves_them_alone(reader, read):
    assert read("кошка", TagReader(reader.lexicon, translates=False))["labels"] == ["кошка"]


def test_a_false_friend_alone_is_read_in_the_corpus_usual_language(fit, read):
    french = fit(dict.fromkeys(["boulangerie", "fromage", "chien", "plage"], 5))
    assert (read("pain")["labels"], read("pain", french)["labels"]) == (["pain"], ["bread"])


def test_a_post_settles_its_false_friend(reader):
    posts = [["pain", "fromage"], ["pain", "injury"], ["pain"], ["kind", "spielplatz", "summer"]]
    tags = pa.array(sorted({tag for post in posts for tag in post}))
    spoken = from_codes(reader.read(tags)["languages"])
    candidates = reader.lexicon.false_friends.languages_of(tags)
    _, found = settle(Bags.from_text(pa.array(posts), tags), spoken, candidates)
    fr, en, de = map(LANGUAGES.index, ("fr", "en", "de"))
    np.testing.assert_array_equal(found, [fr, en, NO_LANGUAGE, de])


def test_the_turkish_capital_i_has_no_dot_left_over():
    assert set(map(normalise, ["#İstanbul", "İSTANBUL", "i\u0307stanbul"])) == {"istanbul"}
