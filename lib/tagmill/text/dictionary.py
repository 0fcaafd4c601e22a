"""The lexicon, the corpus's words and the user's lists as one set of arrays to look things up in."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from tagmill.text.corpus_words import CorpusWords
from tagmill.text.entries import NO_LABEL, Entries, Role, key_of
from tagmill.text.lexicon import Lexicon
from tagmill.text.misspellings import SHORTEST_DOUBLING, corrections
from tagmill.text.pieces import Pieces
from tagmill.text.splitter import UNKNOWN_PIECE, join_terms, split_words, term_costs, word_costs
from tagmill.text.strings import DIGITS, Strings
from tagmill.text.translator import NUMBER
from tagmill.text.trie import Trie, entry_order, lay_out

# A tag must be this much less likely than a word, in powers of ten, to be taken for its misspelling.
TYPO_COST = 2.0
# How frequent the user's words and the corpus's own are taken to be.
ADDED_ZIPF = 4.0
# No other language takes a word from English that costs less than this.
EVERYDAY_COST = 5.4
# A short run of everyday words may be one common word of another language, which costs less: from age.
ONE_WORD_COST, LONGEST_CHANCE_COMPOUND = 6.0, 9


class Dictionary:
    """Arrays by entry and by label end with a row for the unknown, which the index -1 finds."""

    def __init__(self, lexicon: Lexicon, chosen: dict[str, str], learnt: CorpusWords) -> None:
        self.lexicon, self.chosen = lexicon, chosen
        self.own_ids = {
            label: row for row, label in enumerate(sorted({*chosen.values()}), len(lexicon.labels))
        }

        added = dict.fromkeys(learnt.new_words, (ADDED_ZIPF, Role.UNKNOWN, NO_LABEL, False))
        # Plurals of the lexicon's lemmas reach the user's label through `merged`; others need a key.
        new = [phrase for phrase in chosen if len(key_of(phrase)) > 3 and phrase not in lexicon.label_ids]
        plurals = {f"{phrase}s": chosen[phrase] for phrase in new}
        for phrase, label in (plurals | chosen).items():
            if key_of(phrase):
                added[key_of(phrase)] = ADDED_ZIPF * phrase.isalnum(), Role.CHOSEN, self.own_ids[label], True
        keys = sorted(added, key=entry_order)
        entries = _extended(lexicon.entries, [(min(len(key), 255), *added[key]) for key in keys])
        self.trie = Trie.of(lexicon.nodes, lay_out(keys))
        self.roles, self.labels = entries.role, entries.label
        self.word_costs, self.term_costs = word_costs(entries), term_costs(entries)

    @cached_property
    def names(self) -> pa.StringArray:
        return pa.concat_arrays([self.lexicon.labels["name"], pa.array(list(self.own_ids), pa.string())])

    @cached_property
    def visibility(self) -> np.ndarray:
        own = [self.lexicon.visibility(label) for label in self.own_ids]
        return np.append(self.lexicon.labels["visibility"].to_numpy(), np.array([*own, None], np.float32))

    @cached_property
    def traits(self) -> np.ndarray:
        return np.pad(self.lexicon.labels["trait"].to_numpy(), (0, len(self.own_ids) + 1))

    @cached_property
    def merged(self) -> np.ndarray:
        """By label, the label that stands for it: the user's choice, or else the commonest synonym."""
        groups = self.lexicon.labels["synonyms"].to_numpy()
        own = np.arange(len(self.names))
        for phrase, label in self.chosen.items():
            if phrase in self.lexicon.label_ids:
                own[self.lexicon.label_ids[phrase]] = self.own_ids[label]
        # The user's choice for a label beats its group's, and one for a leader applies to its whole group.
        merged = np.append(own, NO_LABEL)
        free = np.flatnonzero(own < len(groups))
        merged[free] = own[groups[free]]
        return merged

    def name_for(self, lemma: str) -> str:
        return self.names[self.merged[self.lexicon.label_ids[lemma]]].as_py()

    def split(self, written: Strings) -> Pieces:
        return split_words(written, self.trie, self.word_costs, self.lexicon.letter_costs)

    def join(self, words: Pieces) -> Pieces:
        return join_terms(words, self.trie, self.term_costs)

    def english_costs(self, words: Pieces) -> np.ndarray:
        """By tag, what another language must beat; 0 for everyday English, and for a word of the user's."""
        roles, costs, sizes = self.roles[words.entries], self.word_costs[words.entries], words.strings.sizes
        is_listed = (words.entries >= 0) & (words.entries < len(self.lexicon.entries.role))
        is_number = DIGITS[words.strings.text[words.strings.offsets[:-1]]]
        costs = np.where(is_listed, costs, np.where(is_number, NUMBER, UNKNOWN_PIECE + sizes))
        is_plain = is_number | ((roles >= Role.WORD) & (costs <= EVERYDAY_COST) & (sizes > 2))
        is_plain |= (roles == Role.STOP) & words.of_previous(is_plain) & words.of_next(is_plain)
        totals = np.where(words.tags.tally(words.strings.text > 127) > 0, np.inf, words.total(costs))
        is_users = words.any(roles == Role.CHOSEN)
        if self.chosen:
            terms = self.join(words)
            is_users |= terms.any(self.roles[terms.entries] == Role.CHOSEN)
        may_be_word = (np.diff(words.offsets) > 1) & (words.tags.sizes <= LONGEST_CHANCE_COMPOUND)
        costs = np.where(words.any(~is_plain), totals, np.minimum(totals, ONE_WORD_COST) * may_be_word)
        return np.where(is_users, 0, costs)

    def correct(self, terms: Pieces, words: Pieces) -> Pieces:
        """The terms, with each tag that is likelier a misspelt word replaced by that word."""
        tags, roles = terms.tags, self.roles[terms.entries]
        is_odd = (roles < Role.WORD) | (terms.strings.sizes <= 2)
        is_recognised = (terms.is_alone & (roles != Role.UNKNOWN)) | (roles == Role.CHOSEN)
        suspects = np.flatnonzero(
            terms.any(is_odd) & ~terms.any(is_recognised) & (tags.sizes >= SHORTEST_DOUBLING)
        )
        found, meant = corrections(tags.to_arrow().take(suspects), self.lexicon.spellings)
        spent = words.total(self.word_costs[words.entries])[suspects[found]]
        is_likelier = self.word_costs[meant] + TYPO_COST < spent
        return terms.made_whole(suspects[found[is_likelier]], meant[is_likelier])


def _extended(entries: Entries, rows: list[tuple[int, float, Role, int, bool]]) -> Entries:
    """A copy of the entries with more rows, and a last one for the unknown."""
    columns = zip(entries, zip(*rows, (1, 0, Role.UNKNOWN, NO_LABEL, False), strict=True), strict=True)
    return Entries(*(np.append(column, np.array(more, column.dtype)) for column, more in columns))
