from math import log2

import numpy as np
import pyarrow as pa
import pytest

from tagmill.features.events.titles import find_title, sentence_weights
from tests.messages import read


def title(texts, spam=()):
    messages, _ = read(texts)
    return find_title(messages, np.array([1 + (text in spam) for text in messages.texts.to_pylist()]))


def test_hybrid_tfidf_by_hand():
    long = "levee " + "of the " * 6
    sentences = ["The levee broke", "levee - broke!", "sandbags", long]
    words = 3 + 2 + 1 + 13
    levee, broke, sandbags = 3 / words * log2(4 / 3), 2 / words * log2(4 / 2), 1 / words * log2(4)
    expected = [(levee + broke) / 11, (levee + broke) / 11, sandbags / 11, levee / 13]
    assert sentence_weights(pa.array(sentences)) == pytest.approx(expected)


def test_the_title_is_one_sentence_without_handles_or_addresses():
    texts = [
        "RT @ann: Oh no. The St. Louis levee broke! So sad https://a.example/1",
        "levee broke",
        "Louis is safe",
    ]
    assert title([*texts, "Wet feet", "Stay home"]) == "The St. Louis levee broke!"


def test_spam_and_bare_hashtags_are_no_title():
    spam = "Cheap watches, cheap pills, cheap loans"
    assert title([spam, "The levee broke", "Wet"], [spam]) == "The levee broke"
    assert title(["Wet. #levee #flood #rain #storm", "#levee"]) == "Wet."
    assert title(["#levee #flood"]) is None
