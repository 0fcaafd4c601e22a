"""The rules, as log-odds: what gold cannot teach, since people judged only words for visible things.

A dropped tag's reason is that of the rule or feature with the lowest log-odds. `model.py` has the rest.
"""

from typing import NamedTuple

import numpy as np

from tagmill.features.labels.model import LEARNED
from tagmill.features.labels.spec import KEPT_REASONS, REASONS

CODES = {reason: np.int8(code) for code, reason in enumerate(REASONS)}
_IS_KEPT = np.isin(REASONS, KEPT_REASONS)

TOPIC_FILTER_FEATURES = ("lists", "kind", "bait")  # the only ones that the baseline uses

RULED_OUT = -8.0  # more than all other features can make up for
CHOSEN = 4.5  # someone looked at the photo and added the tag; a place or a camera is still no label
LISTED = 100.0  # a user's list makes the score 0 or 1


class Curve(NamedTuple):
    """Log-odds as a function of a measure: straight between the points, and level beyond them."""

    measure: tuple[float, ...]
    odds: tuple[float, ...]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.measure, self.odds).astype(np.float32)


# A word for something to be seen starts from the model's intercept, and a vaguer or unknown one from a share.
VISIBLE_WORDS = LEARNED.owner["intercept"]
VISIBILITY = Curve((0, 0.25, 0.5, 0.75, 1), (-5, -2.5, 0, 0.8 * VISIBLE_WORDS, VISIBLE_WORDS))
UNKNOWN_WORDS = 0.7 * VISIBLE_WORDS  # a name or another language
SETTLED = -1.0  # a tag that the rules put this low is dropped on every post, whatever its features
STOPHASHTAG_SCORE = Curve((0, 0.5), (0, -1))
AUTHORITY = Curve((0.25, 1), (0, -0.4))  # as a share of the highest; it means generic, not right
SLOGAN = -3.0  # an unknown tag that is a run of words names a campaign or a group, not a thing
SENSE_SUPPORT = Curve((0.1, 0.35, 0.7), (-5, -2.5, 0))  # by a piece's support as a share of the usual
FEW_OWNERS = Curve((1, 2, 4), (-3, -2, 0))  # of a word that no dictionary knows
SIGNATURE, SIGNATURE_POSTS = -3.5, 3  # a made-up tag that one owner repeats and nobody else uses
# Against a suggestion, by the share of its post's tags that are bait: pasted words predict tags, not photos.
BAIT_SHARE = Curve((0.2, 0.5), (0, -1))
# How much a count of owners can mean, by the owners of the most shared tag: nothing in one person's library.
OWNERS_WEIGHT = Curve((2, 20), (0, 1))


def is_kept(reasons: np.ndarray) -> np.ndarray:
    return _IS_KEPT[reasons]
