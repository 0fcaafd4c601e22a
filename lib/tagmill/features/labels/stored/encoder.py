"""Turns posts into the rows of `post_tag_ids` that a stored labeller takes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import Bags, first_alike
from tagmill.algorithms.jit import compile_from_now_on
from tagmill.errors import InputError
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.corrections import Corrections
from tagmill.features.labels.labeller import Labeller
from tagmill.features.labels.spec import OVERRIDES, RULES
from tagmill.features.labels.stored.build import read_build
from tagmill.features.labels.stored.owners import count_uses, owner_tag_keys
from tagmill.features.labels.stored.unseen import NewTags, extend
from tagmill.readers.limits import TAG_CHARACTERS, TAGS_A_POST
from tagmill.readers.tag_cells import NO_TAG
from tagmill.text.hashtags import normalise

MOST_UNSEEN = 50_000  # tags that are remembered from one batch to the next
_NO_TAG = re.compile(NO_TAG)


class Encoder:
    """One build. Its `labeller` grows with unseen tags, so it serves one thread at a time."""

    labeller: Labeller

    def __init__(self, lake_root: Path, pointer: str) -> None:
        self.manifest, self._build, self._owner_uses = read_build(lake_root, pointer)
        self._fitted: Labeller = self._build.labeller
        self.fitted_tags = len(self._fitted.catalogue.tags)  # a higher id is an unseen tag's
        self.rules = pa.Table.from_pylist(msgspec.to_builtins(self.manifest.rules), RULES.arrow)
        if len(self.rules):
            rules = Corrections.of(
                OVERRIDES.arrow.empty_table(), self.rules, self.naming, self._fitted.catalogue
            )
            self._fitted = replace(self._fitted, corrections=rules)
        self._forget_unseen()

    @cached_property
    def naming(self) -> Naming:
        """It loads the lexicon, so it waits for the first unseen tag."""
        return self._build.load_naming()

    @property
    def unseen_count(self) -> int:
        return len(self._unseen)

    def encode(self, posts: Bags, spellings: Sequence[str], user_ids: pa.Array) -> dict[str, pa.Array]:
        """`posts` holds places in `spellings`, which are tags as typed. Call it before taking `labeller`."""
        if self.unseen_count > MOST_UNSEEN:
            self._forget_unseen()
        pieces, typed = _typed_tags(spellings)
        tags = [each.lower() if each.isascii() and each.isalnum() else normalise(each) for each in typed]
        use, places = pieces.spread_out(posts.ids)
        post, numbers = posts.rows[use], dict(zip(tags, count()))
        if np.bincount(post).max(initial=0) > TAGS_A_POST:
            raise InputError(f"A post may have {TAGS_A_POST:,} tags at most.")
        alike = np.fromiter(map(numbers.__getitem__, tags), int)  # one for all the spellings of a tag
        is_first = first_alike(post, alike[places]) == np.arange(len(post))
        sizes = np.bincount(post[is_first], minlength=len(posts))
        tag_ids = Bags.of_sizes(sizes, self.find(tags, typed)[places[is_first]])
        uses = count_uses(self._owner_uses, owner_tag_keys(user_ids, tag_ids))
        return {"tag_ids": tag_ids.to_arrow(), "owner_uses": tag_ids.to_arrow(uses)}

    def tabulate_unseen(self) -> pa.Table:
        """The rows of `tag_labels` for the unseen tags of the last posts."""
        new = self._read(list(self._unseen))
        return new.evidence.tabulate(new.catalogue)

    def find(self, tags: Sequence[str], typed: Sequence[str]) -> np.ndarray:
        """Capitals inside an unseen tag help to split it, so each such spelling has an id of its own."""
        ids = self._build.tag_index.find(pa.array(tags, pa.string()))
        if missing := (ids < 0).nonzero()[0].tolist():
            spellings = [
                each if each[1:] != each[1:].lower() else each.lower()
                for each in map(typed.__getitem__, missing)
            ]
            if new := [each for each in dict.fromkeys(spellings) if each not in self._unseen]:
                self._add(new)
            ids[missing] = [self._unseen[each] for each in spellings]
        return ids

    def _read(self, spellings: list[str]) -> NewTags:
        if max(map(len, spellings), default=0) > TAG_CHARACTERS:
            raise InputError(f"A tag may have {TAG_CHARACTERS:,} characters at most.")
        tags, typed = pa.array(list(map(normalise, spellings)), pa.string()), pa.array(spellings, pa.string())
        return NewTags.read(tags, typed, self.naming, self._build.lists, self._build.most_owners)

    def _add(self, spellings: list[str]) -> None:
        if self._unseen:  # so this is no one-off command
            compile_from_now_on()
        new, known = self._read(spellings), self.labeller.catalogue
        lemmas = new.catalogue.names[: new.catalogue.first_class]
        ids, added = self._build.lemma_index.find(lemmas), dict[str, int]()
        missing = np.flatnonzero(ids < 0)
        for place, name in zip(missing, lemmas.take(missing).to_pylist(), strict=True):
            if name not in self._new_labels:
                added[name] = len(known.names) + len(added)
            ids[place] = added[name] if name in added else self._new_labels[name]
        classes = known.first_class + np.arange(len(known.classes), dtype=np.int32)
        self.labeller = extend(self.labeller, new, np.append(ids, classes))
        self._new_labels |= added
        self._unseen |= {each: tag_id for tag_id, each in enumerate(spellings, len(known.tags))}

    def _forget_unseen(self) -> None:
        self.labeller = self._fitted
        self._unseen: dict[str, int] = {}  # the id of each spelling
        self._new_labels: dict[str, int] = {}


def _typed_tags(spellings: Sequence[str]) -> tuple[Bags, list[str]]:
    """Each one's places among the tags. As in ingest, `#dog #park` is two, and a machine tag is none."""
    sizes, typed = np.ones(len(spellings), int), list[str]()
    for place, spelling in enumerate(spellings):
        if spelling.isalnum():
            typed.append(spelling)
            continue
        pieces = spelling.split("#") if spelling.startswith("#") else [spelling]
        pieces = [piece.lstrip("#＃ ").strip() for piece in pieces]
        pieces = [piece for piece in pieces if normalise(piece) and not _NO_TAG.search(piece)]
        sizes[place] = len(pieces)
        typed += pieces
    return Bags.of_sizes(sizes, np.arange(len(typed))), typed
