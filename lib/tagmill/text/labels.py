"""From each tag's terms to its labels, or to the kind that rules it out, such as bait or a place."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.text.entries import NO_LABEL, VISIBLE, Role, Trait
from tagmill.text.pieces import Pieces
from tagmill.text.strings import DIGITS

MOST_LABELS = 3
# Beside a label that can be seen, one below this is only a modifier: the fast of fastcar.
HARDLY_VISIBLE = 0.3
# The share of a tag's letters that must be understood before a word in it is believed.
UNDERSTOOD = 0.65
# Pieces up to this long turn up by chance in any word that was split because it is unknown.
CHANCE_SIZE = 4
# Where several apply, the first wins: igersparis is a place, and vscogood an app.
KINDS = {
    Role.CAMERA: "camera or app",
    Role.PLACE: "place",
    Role.BAIT: "bait",
    Role.PLATFORM: "bait",
    Role.DATE: "date",
}
SENSITIVE = "sensitive"  # the kind that comes before all of those
# What no list can hold.
PATTERNS = {
    Role.CAMERA: [
        r"(ef|efs|afs|fe|xf)?\d{2,6}mm(f?\d+[a-z]*)?|iso\d{2,5}|f\d\d",  # lenses and exposures
        r"d\d{2,4}[xs]?|k?\d{1,3}0d|[5-7]d(m.*)?",  # model numbers
    ],
    Role.BAIT: [r"top[fv]\d+|\d+(views|v\d+f)"],  # groups for photos with so many views or favourites
    Role.DATE: [r"(19|20)\d\d[01]\d[0-3]\d|[0-3]\d[0-3]\d(19|20)\d\d"],
}


class Reading(NamedTuple):
    """Tag `tag_of[i]` gives label `labels[i]`, its best first. A tag that gives none stands for itself."""

    tag_of: np.ndarray
    labels: np.ndarray
    kind: np.ndarray  # by tag: one of KINDS, SENSITIVE or UNKNOWN
    has_sensitive: np.ndarray  # by tag

    def kind_names(self) -> pa.StringArray:
        names = KINDS | {Role.SENSITIVE: SENSITIVE}
        return pa.array([names.get(role) for role in Role], pa.string()).take(self.kind)


def choose_labels(
    terms: Pieces, role: np.ndarray, label: np.ndarray, visibility: np.ndarray, trait: np.ndarray
) -> Reading:
    """`role`, `label` and `trait` are by term, and `visibility` by label."""
    tag_of, sizes = terms.tag_of, terms.strings.sizes
    is_known = (role >= Role.WORD) | DIGITS[terms.strings.text[terms.strings.offsets[:-1]]]
    understood = terms.total(sizes * is_known) / np.maximum(terms.tags.sizes, 1)
    is_clear, is_long = understood >= UNDERSTOOD, sizes > CHANCE_SIZE

    is_english = is_clear & ~terms.any((role == Role.NAME) | ((role == Role.FOREIGN) & is_long))
    is_believed = is_english[tag_of] & ((understood == 1)[tag_of] | is_long)
    is_chosen = role == Role.CHOSEN
    is_content = (((role == Role.WORD) | is_chosen) & is_believed) | (is_chosen & (is_long | terms.is_alone))
    seen = np.where(is_chosen, 1, visibility[label])

    is_meant, is_colour = is_long | is_clear[tag_of], trait == Trait.SKIN_COLOUR
    # Padding is harmless beside another word (foodporn), and a colour is not beside a person (blackgirl).
    is_foreign = terms.any((role == Role.FOREIGN) | ((role < Role.WORD) & is_long))[tag_of] & ~terms.is_alone
    is_content &= ~(is_foreign & (trait == Trait.SENSITIVE_IN_ENGLISH))
    is_sensitive = (trait == Trait.SENSITIVE) | ((trait == Trait.SENSITIVE_IN_ENGLISH) & ~is_foreign)
    is_sensitive &= terms.is_alone | ((role == Role.WORD) & is_meant)
    is_sensitive |= is_colour & terms.of_next(trait == Trait.PERSON)
    is_negated = terms.of_previous(trait == Trait.NEGATES_NEXT) | terms.of_next(
        trait == Trait.NEGATES_PREVIOUS
    )
    is_content &= ~is_sensitive & ~is_negated
    # With no thing for it to be the colour of, it may be a person's: blackisbeautiful.
    is_thing = is_content & (seen >= VISIBLE) & ~is_colour & (trait != Trait.PERSON)
    is_content &= ~is_colour | terms.is_alone | terms.any(is_thing)[tag_of]

    kind = _kinds(terms, role, is_meant, has_unknown=terms.any(~is_known & is_long))
    # A tag that names something visible has no kind (instadog, parisfood), unless it is only an award's name.
    shows = terms.any(is_content & (seen >= VISIBLE))
    kind[(shows & (kind != Role.BAIT)) | terms.any(is_content & is_chosen)] = Role.UNKNOWN
    has_sensitive = terms.any(is_sensitive)
    kind[has_sensitive & ~(shows & (kind == Role.UNKNOWN))] = Role.SENSITIVE

    is_minor = shows[tag_of] & (seen < HARDLY_VISIBLE)
    gives = (is_content & ~is_minor) | (terms.is_alone & (label != NO_LABEL))
    # A sensitive word that is a whole tag keeps its lemma, for the user's classes and keep list to name.
    given = np.flatnonzero(gives & ((kind == Role.UNKNOWN)[tag_of] | (is_sensitive & terms.is_alone)))
    return Reading(*_best_few(tag_of[given], label[given], seen[given]), kind, has_sensitive)


def _kinds(terms: Pieces, role: np.ndarray, is_meant: np.ndarray, has_unknown: np.ndarray) -> np.ndarray:
    marked = {marker: terms.any((role == marker) & is_meant) for marker in KINDS}
    # What we do not know may well be seen: sharpeioftheday.
    marked[Role.PLATFORM] &= ~has_unknown
    # Padding around nothing: bestever.
    is_padding = (role == Role.FILLER) | (role == Role.STOP)
    marked[Role.PLATFORM] |= terms.any((role == Role.FILLER) & ~terms.is_alone) & ~terms.any(~is_padding)

    with_digits = np.flatnonzero(terms.tags.tally(DIGITS[terms.strings.text]))
    spelled = terms.tags.to_arrow().take(with_digits)
    for marker, patterns in PATTERNS.items():
        matches = pc.match_substring_regex(spelled, f"^({'|'.join(patterns)})$")
        marked[marker][with_digits] |= matches.to_numpy(zero_copy_only=False)
    return np.select(list(marked.values()), list(marked), Role.UNKNOWN)


def _best_few(tag_of: np.ndarray, label: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What can be seen comes first, and within that the last word, since English puts the head noun last."""
    order = np.argsort((tag_of * 2 + (seen < VISIBLE))[::-1], kind="stable")
    tag_of, label = tag_of[::-1][order], label[::-1][order]
    first = np.sort(np.unique(tag_of << 32 | label, return_index=True)[1])
    tag_of, label = tag_of[first], label[first]
    few = np.arange(len(tag_of)) - np.searchsorted(tag_of, tag_of) < MOST_LABELS
    return tag_of[few], label[few]
