from math import log

import numpy as np
import pytest

from tagmill.features.events.nlp.nouns import NO_NOUN
from tagmill.features.events.nlp.suggestions import AnnotatedTexts, index_rows, suggest
from tagmill.recommend import EVENT_METHODS
from tagmill.recommend.events import EventSuggester, merge
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader
from tests.messages import read

LEMMAS = {"watch": NO_NOUN, "red": NO_NOUN, "floods": "flood"}
MESSAGES = [
    "watch floods floods #sandy",
    "watch subway #sandy",
    "watch Red Cross",
    "watch Red Cross",
    "flood #followme",
]


def suggested(messages, article=(), owners=None, min_owners=1):
    pair = (
        AnnotatedTexts(*read(texts, ["Red Cross"], own), LEMMAS)
        for texts, own in ((messages, owners), (article, None))
    )
    return suggest("sandy", *pair, TagReader(load_lexicon()), min_owners)


def suggester(messages, article=(), owners=None, min_owners=1):
    lists = suggested(messages, article, owners, min_owners)
    tags = [
        {"method": method, "tag": tag, "rank": rank, "score": score}
        for method, ranking in lists.items()
        for rank, (tag, score) in enumerate(ranking)
    ]
    annotated = AnnotatedTexts(*read(messages, ["Red Cross"], owners), LEMMAS)
    return EventSuggester("sandy", tags, index_rows(annotated, lists, min_owners))


def test_tfidf_of_typed_tags_and_its_intersection_with_the_article_by_hand():
    messages = ["subway tunnel #sandy", "subway tunnel #sandy", "subway Red Cross", "tunnel levee", "tunnel"]
    event = suggester(messages, ["tunnel tunnel tunnel subway subway levee"])
    tfidf = [("redcross", 1 / 3 * log(5)), ("tunnel", 2 / 3 * log(5 / 4))]
    assert event.suggest(["#Subway"], "tfidf") == [(tag, pytest.approx(score)) for tag, score in tfidf]
    assert dict(event.suggest(["Red Cross", "levee"], "tfidf")) == pytest.approx(
        {"subway": log(5 / 3), "tunnel": log(5 / 4)}
    )
    assert event.suggest(["subway"], "tfidf-and-article") == [("tunnel", 1 / 2 + 1)]
    assert event.suggest(["subway"], "tfidf-or-article") == [("tunnel", 1.5), ("redcross", 1), ("levee", 0.5)]
    assert event.suggest(["unheard"], "tfidf")[:2] == [("tunnel", 4), ("subway", 3)]
    assert event.suggest(["tunnel"], "frequency")[0] == ("subway", 3)


def test_tfidf_of_typed_tags_equals_the_matrix_product():
    random = np.random.default_rng(0)
    has, words = random.random((60, 12)) < 0.3, [f"word{letter}" for letter in "abcdefghijkl"]
    has = has[random.integers(60, size=90)]  # with reposts
    event = suggester([" ".join(np.compress(row, words)) for row in has])
    together, typed = has.T @ has.astype(float), np.arange(12) < 3
    scores = (together / together.max(0)) @ typed * np.log(90 / has.sum(0))
    assert dict(event.suggest(words[:3], "tfidf")) == pytest.approx(
        dict(zip(words[3:], scores[3:], strict=True))
    )


def test_the_default_follows_the_typed_tags_without_bait_or_private_ones():
    messages = [f"levee sandbag {n}" for n in range(5)] + [f"subway tunnel #followme {n}" for n in range(3)]
    event = suggester([*messages, "subway #annsflat"], min_owners=2)
    assert event.suggest([])[0][0] == "levee"
    assert [tag for tag, _ in event.suggest(["subway"])] == ["tunnel", "levee", "sandbag"]
    assert "annsflat" not in dict(event.suggest(["subway"], "tfidf"))
    assert event.suggest(["annsflat"]) == event.suggest([])


def test_the_baseline_methods_by_hand():
    lists = suggested(MESSAGES, ["subway subway tunnel watch", "Red Cross"])
    assert set(lists) == set(EVENT_METHODS)
    assert lists["frequency"][:3] == [("watch", 4), ("floods", 2), ("redcross", 2)]
    assert [tag for tag, _ in lists["nouns"]] == ["floods", "redcross", "flood", "followme", "subway"]
    assert lists["tfidf"][:3] == [("watch", 4), ("redcross", 2), ("flood", 1)]  # POP, as no tag is typed
    assert (lists["hashtags"], lists["article-names"]) == ([("followme", 1)], [("redcross", 1)])
    assert lists["article"] == [("subway", 2), ("redcross", 1), ("tunnel", 1)]
    assert lists["tfidf-and-article"] == [("subway", 1 / 6 + 1), ("redcross", 1 / 2 + 1 / 2)]
    assert dict(lists["tfidf-or-article"])["tunnel"] == 1 / 3


def test_lists_merge_by_summed_reciprocal_rank():
    assert merge([["a", "b"], ["c", "b"]]) == [("a", 1), ("b", 1), ("c", 1)]
    assert merge([["a", "b"], ["b", "c"]], in_all=True) == [("b", 1.5)]


def test_the_default_drops_bait_and_verbs_and_merges_plurals():
    assert {tag for tag, _ in suggested(MESSAGES)["default"]} == {"flood", "redcross", "subway"}


def test_the_default_counts_people_and_not_messages():
    lists = suggested([f"casino {n}" for n in range(9)] + ["levee 1", "levee 2"], owners=[0] * 9 + [1, 2])
    assert (lists["frequency"][0][0], lists["default"][0][0]) == ("casino", "levee")


def test_an_article_alone_is_enough():
    lists = suggested([], ["levee levee tunnel"])
    assert [tag for tag, _ in lists["default"]] == ["levee", "tunnel"]
    assert not lists["tfidf"] and "tfidf-and-article" not in lists


def test_one_owners_tag_is_private_however_often_they_use_it():
    texts = [f"#annsflat #levee {n}" for n in range(5)] + ["the levee broke"]
    lists = suggested(texts, ["levee"], owners=[0] * 5 + [1], min_owners=2)
    assert {tag for ranking in lists.values() for tag, _ in ranking} == {"levee", "broke"}
