"""Which of a model's classes lie above which, and what that makes of its best class."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array


class Hierarchy:
    """Its methods take matrices of photos by classes."""

    def __init__(self, names: Sequence[str], parents: Sequence[Sequence[str]] = ()) -> None:
        """`parents` has, for each class, all that are above it."""
        places = {name: place for place, name in enumerate(names)}
        pairs = [(low, places[name]) for low, above in enumerate(parents) for name in above if name in places]
        lower, upper = np.array(pairs, int).reshape(-1, 2).T
        self._above = csr_array((np.ones(len(pairs), np.float32), (lower, upper)), (len(names),) * 2)
        self.is_leaf = ~np.isin(np.arange(len(names)), upper)

    def summed_upwards(self, values: np.ndarray) -> np.ndarray:
        """Each class's value plus those of all below it."""
        return values + values @ self._above

    def with_parents(self, has: np.ndarray) -> np.ndarray:
        return self.summed_upwards(has) > 0

    def most_specific(self, has: np.ndarray) -> np.ndarray:
        return has & (has @ self._above == 0)

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Each photo's best leaf. A parent scores as high as its children, and says less."""
        return np.where(self.is_leaf, scores, -np.inf).argmax(1)

    def is_best_right(self, scores: np.ndarray, has: np.ndarray) -> np.ndarray:
        """Whether the best leaf is one of the photo's most specific labels, or lies below one."""
        given = self.with_parents(np.arange(scores.shape[1]) == self.best(scores)[:, None])
        return (given & self.most_specific(has)).any(1)
