"""A model for each fold of the owners, so that none scores an owner it has seen; and calibration."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array
from scipy.special import logit

from tagmill.features.popularity.features import is_new
from tagmill.features.popularity.targets import Examples, SiteTarget

INNER_FOLDS = 3
MIN_SLOPE = 1e-3  # uninformative scores map to about the base rate, but keep their order


class Model(Protocol):
    @property
    def threshold(self) -> float:
        """The probability above which a post is predicted to be popular."""

    def probabilities(self, posts: pa.Table) -> np.ndarray: ...


class FoldModels(NamedTuple):
    models: Sequence[Model]  # each has learned from all the folds but its own
    seed: int

    def predict(self, posts: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """Each post's probability, and whether it is predicted to be popular."""
        folds, probabilities = fold_of(posts, len(self.models), self.seed), np.zeros(len(posts))
        for fold in np.unique(folds):
            probabilities[folds == fold] = self.models[fold].probabilities(posts.filter(folds == fold))
        return probabilities, probabilities > np.array([model.threshold for model in self.models])[folds]


class TargetModels(NamedTuple):
    """Of one site and target. Only new posts may use earlier posts' counts: for others they would leak."""

    counted: FoldModels
    new: FoldModels


class Validation(NamedTuple):
    fold_models: FoldModels
    probabilities: np.ndarray
    predictions: np.ndarray
    seconds: float  # of CPU time, to fit every fold and score it


def fold_of(posts: pa.Table, folds: int, seed: int) -> np.ndarray:
    return (hash_array(posts["owner_key"].to_numpy() ^ seed) % folds).astype(np.intp)


def cross_validate(examples: Examples, fit: Callable[[Examples], Model], folds: int, seed: int) -> Validation:
    start, own = time.process_time(), fold_of(examples.posts, folds, seed)
    fold_models = FoldModels([fit(examples.keep(own != fold)) for fold in range(folds)], seed)
    return Validation(fold_models, *fold_models.predict(examples.posts), time.process_time() - start)


def score_posts(featurised: pa.Table, models: Mapping[SiteTarget, TargetModels]) -> pa.Table:
    """Each post's `probability` for each `target` of its site."""
    scored, new = [], is_new(featurised)
    for site_target, (for_counted, for_new) in models.items():
        on_site = pc.equal(featurised["site"], site_target.site).to_numpy()
        for fold_models, are_new in ((for_counted, False), (for_new, True)):
            posts = featurised.filter(on_site & (new == are_new))
            target, with_record = pa.repeat(site_target.target, len(posts)), pa.repeat(are_new, len(posts))
            columns = [posts["post_id"], target, fold_models.predict(posts)[0], with_record]
            scored.append(pa.table(columns, ["post_id", "target", "probability", "is_new"]))
    return pa.concat_tables(scored)


def fit_sigmoid(scores: np.ndarray, is_popular: np.ndarray) -> tuple[float, float]:
    """Platt's slope and intercept of the log-odds. The scores must be of owners that the model never saw."""
    from sklearn.linear_model import LogisticRegression

    if is_popular.any() and not is_popular.all() and np.ptp(scores) > 1e-6:
        fitted = LogisticRegression(solver="newton-cholesky").fit(scores[:, None], is_popular)
        if fitted.coef_.item() > MIN_SLOPE:
            return fitted.coef_.item(), fitted.intercept_.item()
    return MIN_SLOPE, logit((is_popular.sum() + 1) / (len(is_popular) + 2)) - MIN_SLOPE * scores.mean()
