"""The features of a tag and its label that are the same on every post, as log-odds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.labels import weights as w
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.spec import (
    BAIT,
    OFF_TOPIC,
    OWN,
    RARE,
    REASONS,
    SENSITIVE,
    STOP_LIST,
    UNREAD,
    UNSEEN,
)
from tagmill.text.lexicon import Lexicon
from tagmill.text.slogans import find_run_together
from tagmill.text.user_lists import is_listed


@dataclass(frozen=True)
class Lists:
    stop: frozenset[str] = frozenset()
    keep: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Evidence:
    """By reading: each feature's log-odds, and the reason that it would give for a drop."""

    odds: dict[str, np.ndarray]
    reasons: dict[str, np.ndarray]
    visibility: np.ndarray  # by label; NaN where no dictionary knows it
    is_barred: np.ndarray  # by label: never to be inferred, as it is sensitive or on the stop list
    is_sensitive: np.ndarray  # by reading

    def total(self, *names: str) -> np.ndarray:
        return np.sum([self.odds[name] for name in names or self.odds], axis=0)

    def lowest(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        """The lowest log-odds of any feature, and its reason."""
        odds = np.stack([self.odds[name] for name in names or self.odds])
        reasons = np.stack([self.reasons[name] for name in names or self.odds])
        return odds.min(axis=0), np.take_along_axis(reasons, odds.argmin(axis=0)[None], axis=0)[0]

    def tabulate(self, catalogue: Catalogue) -> pa.Table:
        """The rows of `tag_labels`."""
        tags, labels = catalogue.tags.take(catalogue.of_tag.rows), catalogue.names.take(catalogue.shown)
        return pa.table({"tag": tags, "label": labels} | self.odds)


def join_by_tag(tags: pa.Table, other: pa.Table) -> pa.Table:
    """`tags` with the columns of `other`, which has a row for each of them."""
    if not other["tag"].equals(tags["tag"]):  # a table that the driver wrote is in order already
        other = other.take(pc.index_in(tags["tag"], other["tag"]))
    for name in other.column_names[1:]:
        tags = tags.append_column(name, other[name])
    return tags


def gather_evidence(
    catalogue: Catalogue,
    tags: pa.Table,
    support: np.ndarray,
    lexicon: Lexicon,
    lists: Lists,
    most_owners: int = 0,
) -> Evidence:
    """`tags` is the vocabulary in id order, with each tag's `score`, `is_stop` and `authority`.

    If they are not the whole corpus's, `most_owners` are those of its most shared tag.
    """
    tag, lemma = catalogue.of_tag.rows, catalogue.of_tag.ids

    def of_tag(column: str) -> np.ndarray:
        return tags[column].to_numpy()[tag]

    visibility = _visibility(catalogue, tags, lexicon)
    is_wanted = catalogue.shown >= catalogue.first_class  # the user has said that it is worth a label
    is_unknown = np.isnan(visibility[lemma]) & ~is_wanted
    kind = pc.index_in(tags["kind"], pa.array(REASONS)).fill_null(-1).to_numpy()[tag]
    is_ruled_out, is_stop = (kind >= 0) & ~is_wanted, of_tag("is_stop") & ~is_wanted
    # A class excuses a whole tag, but never a piece that may mean a person.
    means_person = catalogue.means_person & (catalogue.is_piece | ~is_wanted)
    kind, is_ruled_out = np.where(means_person, w.CODES[SENSITIVE], kind), is_ruled_out | means_person
    seen = np.where(is_unknown, w.UNKNOWN_WORDS, w.VISIBILITY(np.where(is_wanted, 1, visibility[lemma])))
    bait = np.where(is_stop, w.RULED_OUT, w.STOPHASHTAG_SCORE(of_tag("score")) * ~is_wanted)

    owners, authority = of_tag("owners"), of_tag("authority")
    scale = w.OWNERS_WEIGHT(owners.max(initial=most_owners))
    is_made_up = (is_unknown | catalogue.is_piece) & ~is_ruled_out
    is_signature = is_made_up & (owners == 1) & (of_tag("posts") >= w.SIGNATURE_POSTS)
    few = np.where(is_signature, w.SIGNATURE, w.FEW_OWNERS(owners) * (is_unknown & ~is_ruled_out))

    words_reason = np.where(is_unknown, _run_together_reasons(tags, lexicon)[tag], w.CODES[UNSEEN])
    seen += scale * w.SLOGAN * (words_reason != w.CODES[UNSEEN])

    stopped, kept = (_are_listed(catalogue, entries) for entries in (lists.stop, lists.keep))
    features: dict[str, tuple[np.ndarray, Any]] = {
        "lists": (np.select([kept, stopped], [w.LISTED, -w.LISTED]), w.CODES[STOP_LIST]),
        "kind": (w.RULED_OUT * is_ruled_out, kind),
        "words": (seen * ~is_ruled_out, words_reason),
        "bait": (bait * ~is_ruled_out, w.CODES[BAIT]),
        "echo": (w.SENSE_SUPPORT(support), w.CODES[OFF_TOPIC]),
        "owners": (scale * few, np.where(is_signature, w.CODES[OWN], w.CODES[RARE])),
        "authority": (scale * w.AUTHORITY(authority / (authority.max(initial=0) or 1)), w.CODES[BAIT]),
    }
    return Evidence(
        {name: odds.astype(np.float32).round(2) + 0 for name, (odds, _) in features.items()},  # no -0
        {name: np.broadcast_to(reason, len(tag)).astype(np.int8) for name, (_, reason) in features.items()},
        visibility,
        _names_listed(catalogue, lists.stop - lists.keep) | catalogue.is_sensitive,
        is_ruled_out & (kind == w.CODES[SENSITIVE]),
    )


def _visibility(catalogue: Catalogue, tags: pa.Table, lexicon: Lexicon) -> np.ndarray:
    known = lexicon.labels_of(catalogue.names, "visibility")
    visibility = np.array(known.to_numpy(zero_copy_only=False), np.float32)
    # The vocabulary's value wins, as it reflects the user's compounds and synonyms too.
    alone = np.flatnonzero((catalogue.of_tag.sizes == 1) & tags["visibility"].is_valid().to_numpy())
    visibility[catalogue.of_tag.ids[catalogue.of_tag.offsets[alone]]] = tags["visibility"].to_numpy()[alone]
    visibility[catalogue.first_class :] = 1
    return visibility


def _run_together_reasons(tags: pa.Table, lexicon: Lexicon) -> np.ndarray:
    """By tag: BAIT for a slogan, UNREAD for several words that are mostly not English, and else UNSEEN."""
    is_run, is_slogan = find_run_together(tags, lexicon)
    return np.select([is_slogan, is_run], [w.CODES[BAIT], w.CODES[UNREAD]], w.CODES[UNSEEN])


def _are_listed(catalogue: Catalogue, entries: frozenset[str]) -> np.ndarray:
    labels = _names_listed(catalogue, entries)
    by_tag = is_listed(catalogue.tags, entries)[catalogue.of_tag.rows]
    return by_tag | labels[catalogue.of_tag.ids] | labels[catalogue.shown]


def _names_listed(catalogue: Catalogue, entries: frozenset[str]) -> np.ndarray:
    return is_listed(pc.utf8_lower(catalogue.names) if entries else catalogue.names, entries)
