"""The default classifier, and its training on sampled non-links."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import ThreadpoolController

from linkprob.compiled import Array
from linkprob.parallel import parallel_map

MIN_EXAMPLES = 10  # of each class, for a stratum to get a classifier of its own
LEAST_PROBABILITY = 1e-9
MAX_SHIFT = 80  # of the log-odds
SHRINKAGE = 0.05  # the linear model's inverse penalty
ROWS_PER_BLOCK = 50_000


def default_classifier(seed: int) -> Any:
    """A linear model, which needs few examples, averaged with shallow boosted trees."""
    shrunk = FunctionTransformer(partial(np.multiply, np.float32(np.sqrt(SHRINKAGE))))
    linear = make_pipeline(StandardScaler(), shrunk, LogisticRegression(max_iter=500))
    trees = HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=150, max_depth=4, min_samples_leaf=100, l2_regularization=10, max_features=0.4,
        early_stopping=False, random_state=seed,
    )  # fmt: skip
    return VotingClassifier([("linear", linear), ("trees", trees)], voting="soft")


def forecast_classifier(seed: int) -> Any:
    """A graph drifts from one period to the next, and simpler rules carry over better."""
    return default_classifier(seed).set_params(weights=[3, 2], trees__max_depth=3, trees__max_features=0.2)


def stream_classifier(seed: int) -> Any:
    """A stream has many examples, and thresholds in time that deeper trees can find."""
    return HistGradientBoostingClassifier(
        learning_rate=0.07, max_iter=150, max_leaf_nodes=24, min_samples_leaf=20, l2_regularization=5, max_features=0.3,
        max_bins=127, early_stopping=False, random_state=seed,
    )  # fmt: skip


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _on_one_thread(work: Callable[..., Any], *arguments: Any) -> Any:
    """OpenMP's threads wait for each other by spinning, which triples the time on a busy machine."""
    with _thread_pools().select(user_api="openmp").limit(limits=1):
        return work(*arguments)


def trained(classifier: Any, columns: Array, labels: Array) -> Any:
    return _on_one_thread(clone(classifier).fit, columns, labels)


def log_odds(model: Any, columns: Array) -> Array:
    blocks = [
        (model.predict_proba, block) for block in np.array_split(columns, len(columns) // ROWS_PER_BLOCK + 1)
    ]
    chances = np.concatenate([part[:, 1] for part in parallel_map(_on_one_thread, blocks, where="here")])
    return logit(np.clip(chances, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY, dtype=float))


def shift_to(expected: float, odds: Array, weights: Array) -> float:
    """The shift of these log-odds under which the pairs that they stand for hold this many links."""
    expected = float(
        np.clip(expected, min(0.5, weights.sum() / 2), max(weights.sum() - 0.5, weights.sum() / 2))
    )
    return brentq(lambda shift: weights @ expit(odds + shift) - expected, -MAX_SHIFT, MAX_SHIFT)


@dataclass(frozen=True)
class Stratum:
    """What is known of one kind of pair."""

    model: Any
    shift: float  # of its log-odds, which undoes the sampling of non-links
    usual: Array  # the inputs of some non-links


@dataclass(frozen=True)
class Examples:
    columns: Array
    labels: Array
    weights: Array  # how many non-links each stands for
    kinds: Array
    lessons: Array  # the number of each one's lesson

    def __getitem__(self, rows: Array) -> "Examples":
        return Examples(*(part[rows] for part in vars(self).values()))

    def teach(self, classifier: Any, kinds: list[int], calibrating: Array) -> dict[int, Stratum]:
        """A classifier for each kind of pair, which expects as many links as the `calibrating` rows hold."""

        def stratum(kind: int) -> Stratum:
            own = self.kinds == kind
            is_enough = min((self.labels & own).sum(), (~self.labels & own).sum()) >= MIN_EXAMPLES
            taught = self[own] if is_enough else self
            model = trained(classifier, taught.columns, taught.labels)
            latest = self[own & calibrating if (own & calibrating).any() else calibrating]
            shift = shift_to(latest.labels.sum(), log_odds(model, latest.columns), latest.weights)
            return Stratum(model, shift, usual_rows(taught.columns, taught.labels))

        return dict(zip(kinds, parallel_map(stratum, zip(kinds), where="here")))


def usual_rows(columns: Array, labels: Array, count: int = 64) -> Array:
    others = np.flatnonzero(~labels)
    return columns[np.random.default_rng(0).choice(others, min(count, len(others)), replace=False)]


def stratified_log_odds(strata: dict[int, Stratum], columns: Array, kinds: Array) -> Array:
    odds = np.empty(len(kinds))
    for kind, stratum in strata.items():
        if (rows := kinds == kind).any():
            odds[rows] = log_odds(stratum.model, columns[rows]) + stratum.shift
    return odds
