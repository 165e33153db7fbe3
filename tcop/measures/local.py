"""Measures that sum over the common neighbours z of a pair (u, v).

Across two modes a pair has none, and the sums run over the walks u - a - b - v instead.
"""

from abc import abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linkprob.adjacency import Rows
from linkprob.arithmetic import ratio
from linkprob.compiled import Array, inner, kernel
from linkprob.errors import require_fraction
from tcop.bounds import Bounds
from tcop.history import History
from tcop.scorer import Scorer
from tcop.tuning import START
from tcop.weighted import WeightedScorer

_UNWEIGHTED = np.empty(0)


@inner
def _leg(per_arc: Array, arc: int) -> float:
    return per_arc[arc] if len(per_arc) else 1.0


@kernel
def _sum_over_common(source: Array, target: Array, rows: Rows, per_node: Array, per_arc: Array) -> Array:
    """The sum of per_node[z], times per_arc on both legs unless that is empty."""
    (starts, neighbours), scores, marked = rows, np.empty(len(source)), np.zeros(len(per_node))
    for pair in range(len(source)):
        u, v, total = source[pair], target[pair], 0.0
        if not pair or u != source[pair - 1]:
            for arc in range(starts[source[pair - 1]], starts[source[pair - 1] + 1] if pair else 0):
                marked[neighbours[arc]] = 0
            for arc in range(starts[u], starts[u + 1]):
                marked[neighbours[arc]] = per_node[neighbours[arc]] * _leg(per_arc, arc)
        for arc in range(starts[v], starts[v + 1]):
            total += marked[neighbours[arc]] * _leg(per_arc, arc)
        scores[pair] = total
    return scores


@kernel
def _sum_over_three_steps(source: Array, target: Array, rows: Rows, per_node: Array, per_arc: Array) -> Array:
    """The sum of per_node[a] per_node[b], times per_arc on all three legs unless that is empty."""
    starts, neighbours = rows
    scores = np.zeros(len(source))
    reaching, stamps = np.zeros(len(per_node)), np.zeros(len(per_node), np.int64)
    for pair in range(len(source)):
        u, v = source[pair], target[pair]
        if not pair or u != source[pair - 1]:
            for first in range(starts[u], starts[u + 1]):
                a = neighbours[first]
                through_a = per_node[a] * _leg(per_arc, first)
                for second in range(starts[a], starts[a + 1]):
                    b = neighbours[second]
                    if stamps[b] != u + 1:
                        stamps[b], reaching[b] = u + 1, 0
                    reaching[b] += through_a * _leg(per_arc, second) * per_node[b]
        for third in range(starts[v], starts[v + 1]):
            if stamps[neighbours[third]] == u + 1:
                scores[pair] += reaching[neighbours[third]] * _leg(per_arc, third)
    return scores


class _Walks(NamedTuple):
    """A sum over the shortest walks that can join an unlinked pair, with factors for their inner nodes and arcs."""

    scorer: Scorer
    per_node: Array
    per_arc: Array = _UNWEIGHTED

    @property
    def steps(self) -> int:
        return self.scorer.history.space.least_distance

    def sums(self, source: Array, target: Array) -> Array:
        summing = _sum_over_common if self.steps == 2 else _sum_over_three_steps
        ends = self.scorer.orient(source, target)
        return self.scorer.in_blocks(summing, *ends, self.scorer.history.rows, self.per_node, self.per_arc)

    def ceiling(self) -> Array:
        """A walk to a given node is fixed by all its steps but the last, which is at most the heaviest."""
        history = self.scorer.history
        legs = self.per_arc if len(self.per_arc) else np.ones(len(history.rows.neighbours))
        onward = history.largest_by_node(legs)
        for _ in range(self.steps - 1):
            onward = history.by_node(legs * (self.per_node * onward)[history.rows.neighbours])
        return onward


class _Counting(Scorer):
    pairs_per_block = 500_000
    max_ranked_pairs = np.inf

    @abstractmethod
    def credit(self, degree: Array) -> Array:
        """What a common neighbour of each degree is worth."""

    @cached_property
    def _walks(self) -> _Walks:
        credits = self.credit(np.maximum(self.history.degree, 2.0))  # an inner node has at least two
        # A walk with two inner nodes is worth their geometric mean.
        return _Walks(self, np.sqrt(credits) if self.history.graph.bipartite else credits)

    def score_positions(self, source: Array, target: Array) -> Array:
        return self._walks.sums(source, target)

    def bounds(self) -> Bounds:
        return Bounds(self._walks.steps, ceiling=self._walks.ceiling())


class CommonNeighbours(_Counting):
    """The number of common neighbours."""

    def credit(self, degree: Array) -> Array:
        return np.ones(len(degree))


class AdamicAdar(_Counting):
    """The sum of 1 / log(degree of z)."""

    def credit(self, degree: Array) -> Array:
        return 1 / np.log(degree)


class ResourceAllocation(_Counting):
    """The sum of 1 / (degree of z)."""

    def credit(self, degree: Array) -> Array:
        return 1 / degree


class Jaccard(CommonNeighbours):
    """Common neighbours as a share of all the pair's neighbours; 0 if it has none."""

    has_two_mode_form = False

    def score_positions(self, source: Array, target: Array) -> Array:
        common = super().score_positions(source, target)
        return common / np.maximum(self.history.degree[source] + self.history.degree[target] - common, 1)

    def bounds(self) -> Bounds:
        return Bounds(2, ceiling=np.ones(len(self.nodes)))


class PreferentialAttachment(Scorer):
    """The product of the degrees."""

    max_ranked_pairs = np.inf

    def score_positions(self, source: Array, target: Array) -> Array:
        return (self.history.degree[source] * self.history.degree[target]).astype(float)

    def bounds(self) -> Bounds:
        return Bounds(1, self.history.degree.astype(float), np.zeros(len(self.nodes)))


class DecayedAllocation(WeightedScorer):
    """The sum of w_uz w_vz / s_z, plus s_u s_v / W, on TCOP's weights: s sums a node's, and W all."""

    pairs_per_block = 500_000
    max_ranked_pairs = np.inf

    def _use_weights(self, weights: Array) -> None:
        strength = self.history.by_node(weights)
        inverse = ratio(1, strength)
        self._walks = _Walks(self, inverse, weights)
        self._mass = strength / np.sqrt(weights.sum() / 2 or 1)

    def score_positions(self, source: Array, target: Array) -> Array:
        return self._walks.sums(source, target) + self._mass[source] * self._mass[target]

    def bounds(self) -> Bounds:
        return Bounds(self._walks.steps, self._mass, self._walks.ceiling())


class FarReaching(Scorer):
    """A measure that walks all paths around a pair, and so is slow to search."""

    walks_all_paths = True

    def stand_in(self) -> Scorer:
        return DecayedAllocation(self.history, **START._asdict())


class TimeScore(Scorer):
    """The sum of H(w_uz, w_vz) beta^(age of the newer link) / (gap between the two links + 1).

    H is the harmonic mean of the counts of joint papers (Munasinghe and Ichise, 2012).
    """

    max_ranked_pairs = np.inf
    has_two_mode_form = False
    uses_time = True

    def __init__(self, history: History, *, beta: float = 0.5) -> None:
        super().__init__(history)
        require_fraction(beta=beta)
        self.beta = float(beta)

    def score_positions(self, source: Array, target: Array) -> Array:
        history = self.history
        return self.in_blocks(
            _time_score, *self.orient(source, target), history.rows, history.counts, history.ages, self.beta
        )

    def bounds(self) -> Bounds:
        history = self.history
        most_papers = history.largest_by_node(history.counts)[history.rows.neighbours]
        return Bounds(2, ceiling=history.by_node(2 / (1 / history.counts + 1 / most_papers)))


@kernel
def _time_score(source: Array, target: Array, rows: Rows, counts: Array, ages: Array, beta: float) -> Array:
    (starts, neighbours), scores, arc_to = rows, np.zeros(len(source)), np.full(len(rows.starts), -1)
    for pair in range(len(source)):
        u, v = source[pair], target[pair]
        if not pair or u != source[pair - 1]:
            for arc in range(starts[u], starts[u + 1]):
                arc_to[neighbours[arc]] = arc
        for second in range(starts[v], starts[v + 1]):
            first = arc_to[neighbours[second]]
            if starts[u] <= first < starts[u + 1]:
                harmonic = 2 / (1 / counts[first] + 1 / counts[second])
                scores[pair] += (
                    harmonic * beta ** min(ages[first], ages[second]) / (abs(ages[first] - ages[second]) + 1)
                )
    return scores
