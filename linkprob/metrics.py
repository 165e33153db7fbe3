"""Ranking metrics with weighted negatives, cheap to evaluate again on bootstrap resamples of the positives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linkprob.compiled import Array


def resampled_counts(positives: int, resamples: int) -> Array:
    """(resamples, positives). Always the same, so that differences between models are paired."""
    return np.random.default_rng(0).multinomial(positives, np.full(positives, 1 / positives), resamples)


class Ranking:
    """Where each positive stands among the negatives. Ties count half.

    Each metric takes `counts`, of shape (..., positives): how often each positive is in the resample.
    """

    def __init__(self, positives: Array, negatives: Array, weights: Array | None = None) -> None:
        weights = np.ones(len(negatives)) if weights is None else weights
        self._order = np.argsort(-positives, kind="stable")
        levels, self._starts = np.unique(-positives[self._order], return_index=True)
        by_score = np.argsort(-negatives)
        self._negatives, self._weights = negatives[by_score], weights[by_score]
        ahead = np.append(0, np.cumsum(self._weights))
        self._levels = -levels
        self._above = ahead[np.searchsorted(-self._negatives, levels, "left")]
        self._through = ahead[np.searchsorted(-self._negatives, levels, "right")]
        self._total = ahead[-1]

    def _per_level(self, counts: Array | None) -> Array:
        counts = np.ones(len(self._order)) if counts is None else counts[..., self._order]
        return np.add.reduceat(counts.astype(float), self._starts, axis=-1)

    def auroc(self, counts: Array | None = None) -> Array:
        hits = self._per_level(counts)
        return 1 - hits @ (self._above + self._through) / (2 * self._total * hits.sum(axis=-1))

    def average_precision(self, counts: Array | None = None) -> Array:
        hits = self._per_level(counts)
        found = hits.cumsum(axis=-1)
        return (hits * found / np.maximum(found + self._through, 1)).sum(axis=-1) / hits.sum(axis=-1)

    def precision_at(self, k: int, counts: Array | None = None) -> Array:
        """The expected share of positives among the best k pairs, ties in random order."""
        hits = self._per_level(counts)
        size = hits + self._through - self._above
        places_left = k - (hits.cumsum(axis=-1) - hits + self._above)
        inside = np.clip(places_left / np.maximum(size, 1), 0, 1)
        return (hits * inside).sum(axis=-1) / np.minimum(k, hits.sum(axis=-1) + self._total)


class Metric(NamedTuple):
    label: str  # in figures
    heading: str  # in the terminal
    compute: Callable[[Ranking, int, Array | None], Array]  # from a ranking, k and a resample's counts
    per_relation: bool = True  # whether its mean over the relations is reported too


METRICS = {
    "auroc": Metric("AUROC", "AUROC", lambda ranking, _, counts: ranking.auroc(counts)),
    "average_precision": Metric(
        "average precision", "AP", lambda ranking, _, counts: ranking.average_precision(counts)
    ),
    "precision_at_k": Metric("precision at k", "P@k", Ranking.precision_at, per_relation=False),
}
DEFAULT_K = 100


def ranks(answers: Array, rivals: Array, counts: Array) -> Array:
    """Each answer's place among its next `counts` rivals, from their scores. Ties count half."""
    query = np.repeat(np.arange(len(answers)), counts)
    return 1 + np.bincount(query, (rivals > answers[query]) + (rivals == answers[query]) / 2, len(answers))


class RankMetric(NamedTuple):
    label: str
    heading: str
    of_rank: Callable[[Array], Array]  # its mean over the queries is the metric


RANK_METRICS = {
    "mrr": RankMetric("mean reciprocal rank", "MRR", lambda rank: 1 / rank),
    "hits_at_1": RankMetric("Hits@1", "H@1", lambda rank: 1.0 * (rank <= 1)),
    "hits_at_10": RankMetric("Hits@10", "H@10", lambda rank: 1.0 * (rank <= 10)),
}
EVERY_METRIC: dict[str, Metric | RankMetric] = {**METRICS, **RANK_METRICS}
