import pyarrow as pa

from tagmill.features.crowd.cleaning import VoteWords, distinct_votes
from tagmill.readers.ballots import LISTS
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader
from tests.crowd.test_methods import ballots


def words_of(table):
    return VoteWords.of(distinct_votes(table, *LISTS), TagReader(load_lexicon()))


def ticks(table, column="ticked"):
    return {f"{row['post_id']} {row['voter_id']}": " ".join(row[column]) for row in table.to_pylist()}


def test_votes_are_split_and_lemmatised_lose_short_words_and_count_once():
    typed = {"own_words": ["airoplanes", "the", "a dog"]}
    table = ballots(("p a dogs blackcat cats ox picoftheday", typed), "p b paris", "q a of")
    words = words_of(table)
    assert ticks(words.every_vote(table, True)) == {
        "p a": "airplane black cat dog",
        "p b": "paris",
        "q a": "",
    }
    assert ticks(words.every_vote(table, False))["p a"] == "airplane blackcat cats dogs ox picoftheday"


def test_an_own_word_needs_a_second_voter_unless_it_was_on_offer_and_a_check_takes_none():
    def typed(*words, **more):
        return {"offered": ["dogs", "sunnybeach"], "own_words": list(words), **more}

    table = ballots(
        ("p a", typed("dog", "balls", "kite")),
        ("p b dogs", typed("ball", "beach")),
        ("p c", typed()),
        ("q a", typed("kite", "kites")),
        *((f"r {voter} dogs", typed("ball", expected=["dogs"])) for voter in "ab"),
    )
    agreed = words_of(table).agreed_votes(table)
    expected = {"p a": "ball dogs", "p b": "ball dogs", "p c": "", "q a": "", "r a": "dogs", "r b": "dogs"}
    assert ticks(agreed) == expected
    offered = ticks(agreed, "offered")
    assert (offered["p a"], offered["p c"]) == ("ball dogs sunnybeach", "dogs sunnybeach")


def test_class_codes_are_not_taken_for_words():
    words = words_of(ballots("p a 0 1 b dog cats"))
    assert not words.are_mostly_words(pa.array(["0", "1", "b", "dog"]))
    assert words.are_mostly_words(pa.array(["0", "dog", "cats"]))
