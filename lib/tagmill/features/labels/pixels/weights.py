"""The weights of the image evidence, in log-odds. One set serves every lake, and no tag can change it."""

from typing import NamedTuple


class Weights(NamedTuple):
    """The defaults were set on NUS-WIDE. `python -m benchmarks.pixel_quality --refit` fits them anew."""

    share: float = 0.54  # the logit of the target's share when all texts compete
    margin: float = 0.17  # its text's logit above the mean subject's
    rival: float = 0.33  # its text's logit below its best rival's
    vote: float = 0.58  # of the nearest photos
    regression: float = 0.29  # on all known photos
    start: float = 0.83  # the prior of a target whose level is 0
    levelling: float = 0.71  # how much of a target's level is taken off
    stated: float = 1.49  # a tag states the target
    implying: float = 0.5  # a tag implies it
    suggested: float = 0.91  # the score with which the tags only suggest it
    untagged: float = -0.66  # the post has tags, and none states it


FITTED = Weights()
