"""Many tags, each cut into pieces: runs of letters, words or terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.text.strings import CAPITALS, DIGITS, SMALL_LETTERS, Strings, offsets_of
from tagmill.text.trie import UNKNOWN

WORD_BYTES = DIGITS | CAPITALS | SMALL_LETTERS | (np.arange(256) > 127)
# All but letters, their marks, digits and the non-joiner inside Persian words; and the marks of emoji.
SIGN = r"[^\pL\pM\pN\x{200C}]|[\x{FE0F}\x{20E3}]"


def as_written(tags: pa.StringArray, typed: pa.StringArray | None = None) -> Strings:
    """The tags with the capitals they were typed with, and with a space for each emoji or other sign."""
    if typed is not None and typed.null_count < len(typed):
        tags = pc.coalesce(pc.if_else(pc.equal(pc.ascii_lower(typed), tags), typed, tags), tags)
    wide = pc.invert(pc.string_is_ascii(tags))
    spaced = pc.replace_substring_regex(tags.filter(wide), SIGN, " ")
    return Strings.from_arrow(pc.replace_with_mask(tags, wide, spaced))


@dataclass(frozen=True)
class Pieces:
    """Tag i has the strings, and their entries, from `offsets[i]` up to `offsets[i + 1]`."""

    strings: Strings
    entries: np.ndarray
    offsets: np.ndarray

    @staticmethod
    def runs_of(written: Strings) -> "Pieces":
        """The tags cut only where they have a space or a sign, which is left out."""
        in_word = WORD_BYTES[written.text]
        tags = written.keep(in_word)
        starts = np.flatnonzero((written.first_bytes() | ~np.roll(in_word, 1))[in_word])
        runs = Strings(tags.text, np.append(starts, len(tags.text)))
        return Pieces(runs, np.full(len(starts), UNKNOWN), np.searchsorted(starts, tags.offsets))

    @cached_property
    def tags(self) -> Strings:
        """Each tag's pieces, run together."""
        return Strings(self.strings.text, self.strings.offsets[self.offsets])

    @cached_property
    def tag_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def is_alone(self) -> np.ndarray:
        """By piece, whether it is the whole of its tag."""
        return (np.diff(self.offsets) == 1)[self.tag_of]

    def total(self, values: np.ndarray) -> np.ndarray:
        """By tag, the sum of its pieces' values."""
        return np.bincount(self.tag_of, values, len(self.offsets) - 1)

    def any(self, mask: np.ndarray) -> np.ndarray:
        """By tag, whether the mask holds any of its pieces."""
        found = np.zeros(len(self.offsets) - 1, bool)
        found[self.tag_of[mask]] = True
        return found

    def of_previous(self, mask: np.ndarray) -> np.ndarray:
        """By piece, whether the mask holds the piece before it in its tag."""
        return np.roll(mask, 1) & (np.diff(self.tag_of, prepend=-1) == 0)

    def of_next(self, mask: np.ndarray) -> np.ndarray:
        """By piece, whether the mask holds the piece after it in its tag."""
        return np.roll(mask, -1) & (np.diff(self.tag_of, append=-1) == 0)

    def recut(self, strings: Strings, entries: np.ndarray) -> "Pieces":
        """The same tags in other pieces."""
        return Pieces(strings, entries, np.searchsorted(strings.offsets, self.tags.offsets))

    def made_whole(self, tags: np.ndarray, entries: np.ndarray) -> "Pieces":
        """These pieces, but with each of `tags` in one piece that has the given entry."""
        counts, changed = np.diff(self.offsets), self.entries.copy()
        counts[tags], changed[self.offsets[tags]] = 1, entries
        stays = np.arange(len(changed)) < (self.offsets[:-1] + counts)[self.tag_of]
        strings = Strings(self.strings.text, self.strings.offsets[np.append(stays, True)])
        return Pieces(strings, changed[stays], offsets_of(counts))

    def replaced(self, tags: np.ndarray, others: "Pieces") -> "Pieces":
        """These pieces, but with those of `others` for `tags`."""
        order = np.arange(len(self.offsets) - 1)
        order[tags] = len(order) + np.arange(len(tags))
        offsets = np.append(self.offsets, self.offsets[-1] + others.offsets[1:])
        entries = np.append(self.entries, others.entries)
        places = pa.LargeListArray.from_arrays(offsets, np.arange(len(entries))).take(order)
        strings = pa.concat_arrays([self.strings.to_arrow(), others.strings.to_arrow()]).take(places.values)
        return Pieces(
            Strings.from_arrow(strings), entries[places.values.to_numpy()], places.offsets.to_numpy()
        )

    def to_arrow(self) -> pa.ListArray:
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), self.strings.to_arrow())
