import csv
import gzip

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmill.text.entries import key_of


def split(reader, tag, typed=None):
    return " ".join(reader.split(pa.array([tag]), pa.array([typed], pa.string()))[0].as_py())


@pytest.mark.parametrize(
    "words",
    [
        "pic of the day",
        "dogs of instagram",
        "insta good",
        "like 4 like",
        "nikon d 90",
        "march 2020",
        "new york",
        "golden retriever",
        "sunflower",
        "together",
        "a330",
        "münchen",
        "東京 タワー",
    ],
)
def test_a_tag_is_cut_into_its_words(reader, words):
    assert split(reader, words.replace(" ", "")) == words


def test_signs_and_emoji_part_words(reader):
    assert split(reader, "car_pet") == "car pet"
    assert split(reader, "sun☀️flower") == "sun flower"


def test_capitals_settle_a_close_call(reader):
    assert split(reader, "carshow", "CarsHow") == "cars how"
    assert split(reader, "carshow", "CarShow") == split(reader, "CarShow") == "car show"


def test_capitals_do_not_break_a_known_word(reader):
    assert split(reader, "youtube", "YouTube") == "youtube"


def test_a_spelling_of_another_tag_is_ignored(reader):
    assert split(reader, "blackcat", "WhiteDog") == "black cat"


def test_a_corpus_s_own_words_are_learnt(reader, fit):
    assert split(reader, "mycarzk") != "my carzk"
    assert split(fit({"carzk": 50}), "mycarzk") == "my carzk"
    assert split(fit({"carzk": 1}), "mycarzk") != "my carzk"


def test_a_popular_tag_is_still_split(fit):
    assert split(fit({"dogsofinstagram": 100_000}), "dogsofinstagram") == "dogs of instagram"


@given(st.text(st.sampled_from("abeinost04 _-éß東कि🐶\ufe0f\u200c"), max_size=20))
def test_the_words_spell_the_tag(reader, tag):
    assert split(reader, tag).replace(" ", "") == key_of(tag)


def test_most_of_stan_dev_is_split_as_people_split_it(reader, real_data):
    with gzip.open(real_data / "seg-stan" / "gold.csv.gz", "rt", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "dev"]
    accepted = [f"{row['words']}|{row['alternatives']}".lower().split("|") for row in rows]
    right = [split(reader, row["hashtag"].lower()) in gold for row, gold in zip(rows, accepted, strict=True)]
    assert sum(right) / len(right) >= 0.85
