"""Words that mean one thing in one language and another in another: pain, chat, Kind."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags
from tagmill.text.languages import ENGLISH, LANGUAGES, NO_LANGUAGE, members

# People everywhere add English tags, so one of those says less of a post's language than one in another.
ENGLISH_WEIGHT = 0.3
_WEIGHTS = np.where(np.arange(len(LANGUAGES)) == ENGLISH, ENGLISH_WEIGHT, 1)


class FalseFriends:
    """From a row for each `word` in each `language`, with its `english`: the word itself if it has none."""

    def __init__(self, rows: pa.RecordBatch) -> None:
        words = rows["word"].dictionary_encode()
        self.words, self.english = words.dictionary, rows["english"]
        # By word and language, its row or -1. The last word is any other.
        self.rows = np.full((len(self.words) + 1, len(LANGUAGES)), -1)
        self.rows[words.indices.to_numpy(), rows["language"].to_numpy()] = np.arange(len(rows))
        self._languages = (self.rows >= 0) @ (1 << np.arange(len(LANGUAGES), dtype=np.int32))

    def languages_of(self, tags: pa.Array) -> np.ndarray:
        """By tag, the set of languages that have it; 0 unless it is a false friend."""
        return self._languages[self._find(tags)]

    def translate(
        self, tags: pa.Array, languages: np.ndarray, english: pa.Array
    ) -> tuple[np.ndarray, pa.Array]:
        """The places of the false friends, and `english` with each of them read in its one of `languages`.

        Where that language lacks the word, English has it if it can, and else `english` stands.
        """
        word = self._find(tags)
        friends = np.flatnonzero(word >= 0)
        own, default = self.rows[word[friends], languages[friends]], self.rows[word[friends], ENGLISH]
        rows = np.where(own >= 0, own, default)
        if not (rows >= 0).any():
            return friends, english
        is_settled = np.zeros(len(tags), bool)
        is_settled[friends[rows >= 0]] = True
        meant = self.english.take(rows[rows >= 0])
        meant = pc.if_else(pc.equal(meant, tags.take(friends[rows >= 0])), None, meant)
        return friends, pc.replace_with_mask(english, pa.array(is_settled), meant)

    def _find(self, tags: pa.Array) -> np.ndarray:
        return pc.index_in(tags, self.words).fill_null(-1).to_numpy()


def settle(tag_ids: Bags, spoken: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the false friends in `tag_ids.ids`, and for each the language of its post.

    That is the one of its `candidates` that most of the post's tags are `spoken` in; both are sets, by tag.
    """
    places = np.flatnonzero(candidates[tag_ids.ids])
    if not len(places):
        return places, places
    post = np.searchsorted(tag_ids.offsets, places, "right") - 1
    posts, post = np.unique(post, return_inverse=True)
    row, others = tag_ids.spread_out(posts)
    voter, language = np.nonzero(members(spoken[tag_ids.ids[others]]))
    votes = np.bincount(row[voter] * len(LANGUAGES) + language, minlength=len(posts) * len(LANGUAGES))
    votes = (votes.reshape(-1, len(LANGUAGES)) * _WEIGHTS)[post] * members(candidates[tag_ids.ids[places]])
    return places, np.where(votes.any(axis=1), votes.argmax(axis=1), NO_LANGUAGE)
