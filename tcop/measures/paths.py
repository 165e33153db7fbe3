"""Measures that count the short walks or paths between a pair."""

from functools import cached_property

import numpy as np

from linkprob.adjacency import Rows
from linkprob.arithmetic import ratio
from linkprob.compiled import Array, inner, kernel
from linkprob.errors import InputError, require_fraction
from tcop.bounds import Bounds
from tcop.history import History
from tcop.measures.local import FarReaching

MAX_LENGTH = 4


def _checked_length(max_length: int) -> int:
    if max_length not in range(2, MAX_LENGTH + 1):
        raise InputError(f"max_length must be 2, 3 or 4, not {max_length!r}")
    return int(max_length)


class Katz(FarReaching):
    """The sum of beta^l times the number of walks of length l, for l up to `max_length`."""

    def __init__(self, history: History, *, beta: float = 0.005, max_length: int = 4) -> None:
        super().__init__(history)
        require_fraction(beta=beta)
        self.beta, self.max_length = float(beta), _checked_length(max_length)
        self.require_three_steps(max_length=self.max_length)

    def score_positions(self, source: Array, target: Array) -> Array:
        return self.in_blocks(
            _katz, *self.orient(source, target), self.history.rows, self.beta, self.max_length
        )

    def bounds(self) -> Bounds:
        if self.history.graph.bipartite:  # a walk of three steps to v is fixed by its first two
            return Bounds(3, ceiling=self.beta**3 * self.history.volume)
        # The walks of 2 to 4 steps are an inner product, so by Cauchy and Schwarz the closed ones bound them.
        nodes = np.arange(len(self.nodes))
        closed = self.in_blocks(_katz, nodes, nodes, self.history.rows, self.beta, MAX_LENGTH)
        return Bounds(self.max_length, np.sqrt(closed), np.zeros(len(nodes)), far=0.0)


@kernel
def _katz(source: Array, target: Array, rows: Rows, beta: float, max_length: int) -> Array:
    """Walks of two steps are pushed out from u; those of three and four are pulled in from v."""
    (starts, neighbours), nodes, scores = rows, len(rows.starts), np.empty(len(source))
    two, three = np.zeros(nodes, np.int32), np.zeros(nodes, np.int64)
    next_to, three_known = np.zeros(nodes, np.uint32), np.zeros(nodes, np.uint32)
    for pair in range(len(source)):
        u, v = source[pair], target[pair]
        if not pair or u != source[pair - 1]:
            if pair:
                _push(rows, source[pair - 1], two, -1)
            _push(rows, u, two, 1)
            for a in neighbours[starts[u] : starts[u + 1]]:
                next_to[a] = u + 1
        threes, fours = 0, 0
        for arc in range(starts[v], starts[v + 1] if max_length > 2 else 0):
            b = neighbours[arc]
            threes += two[b]
            if max_length > 3:
                if three_known[b] != u + 1:
                    three_known[b], three[b] = u + 1, _pull(rows, b, two)
                fours += three[b]
        scores[pair] = beta * ((next_to[v] == u + 1) + beta * (two[v] + beta * (threes + beta * fours)))
    return scores


@inner
def _push(rows: Rows, u: int, walks: Array, amount: int) -> None:
    for a in rows.neighbours[rows.starts[u] : rows.starts[u + 1]]:
        for c in rows.neighbours[rows.starts[a] : rows.starts[a + 1]]:
            walks[c] += amount


@inner
def _pull(rows: Rows, b: int, walks: Array) -> int:
    total = 0
    for c in rows.neighbours[rows.starts[b] : rows.starts[b + 1]]:
        total += walks[c]
    return total


class LinkScore(FarReaching):
    """Over path lengths l from 2 to `max_length`, the mean weight of the simple paths divided by l - 1.

    A path weighs H(its counts) beta^(mean age of its nodes' latest links) / (age of its newest link + 1)
    (Choudhary et al., 2013; how the lengths are combined is unconfirmed).
    """

    pairs_per_block = 2_000
    uses_time = True

    def __init__(self, history: History, *, beta: float = 0.5, max_length: int = 3) -> None:
        super().__init__(history)
        require_fraction(beta=beta)
        self.beta, self.max_length = float(beta), _checked_length(max_length)
        self.require_three_steps(max_length=self.max_length)

    @cached_property
    def _tables(self) -> tuple[Array, Array, Array]:
        history, graph = self.history, self.history.graph
        idle = np.full(len(self.nodes), np.inf)
        np.minimum.at(idle, graph.members, np.repeat(history.event_ages, graph.sizes))
        fading = self.beta ** (idle / np.arange(1, self.max_length + 2)[:, None])
        return 1 / history.counts, history.ages, fading

    def score_positions(self, source: Array, target: Array) -> Array:
        return self.in_blocks(_link_score, *self.orient(source, target), self.history.rows, *self._tables)

    def bounds(self) -> Bounds:
        """No mean exceeds the best path, and none has a higher harmonic mean than the best walk."""
        history = self.history
        inverse_counts, _, fading = self._tables
        inverse_sum, ceiling = np.zeros(len(self.nodes)), np.zeros(len(self.nodes))
        for length in range(1, self.max_length + 1):
            best = history.largest_by_node(1 / (inverse_counts + inverse_sum[history.rows.neighbours]))
            inverse_sum = ratio(1, best)
            if length > 1 and (length % 2 or not history.graph.bipartite):
                ceiling += length * best * fading[length] / (length - 1)
        return Bounds(self.max_length, ceiling=ceiling)


@kernel
def _link_score(
    source: Array, target: Array, rows: Rows, inverse_counts: Array, ages: Array, fading: Array
) -> Array:
    """`fading[l, i]` is node i's factor on a path of l edges."""
    (starts, neighbours), scores, max_length = rows, np.zeros(len(source)), len(fading) - 1
    arc_to = np.full(len(starts), -1, np.int32)
    path, arcs, sums, found = np.empty(4, np.int64), np.empty(4, np.int64), np.empty(5), np.empty(5)
    for pair in range(len(source)):
        u, depth = source[pair], 0
        if not pair or u != source[pair - 1]:
            for arc in range(starts[u], starts[u + 1]):
                arc_to[neighbours[arc]] = arc
        path[0], arcs[0], sums[:], found[:] = target[pair], starts[target[pair]] - 1, 0, 0
        _close_paths(rows, inverse_counts, ages, fading, u, arc_to, path, arcs, 0, sums, found)
        while depth >= 0 and max_length > 2:
            arcs[depth] += 1
            if arcs[depth] == starts[path[depth] + 1]:
                depth -= 1
            elif neighbours[arcs[depth]] != u and neighbours[arcs[depth]] != path[0]:
                path[depth + 1] = neighbours[arcs[depth]]
                _close_paths(
                    rows, inverse_counts, ages, fading, u, arc_to, path, arcs, depth + 1, sums, found
                )
                if depth + 3 < max_length:
                    depth += 1
                    arcs[depth] = starts[path[depth]] - 1
        for length in range(2, max_length + 1):
            scores[pair] += sums[length] / max(found[length], 1) / (length - 1)
    return scores


@inner
def _close_paths(
    rows: Rows, inverse_counts: Array, ages: Array, fading: Array, u: int, arc_to: Array,
    path: Array, arcs: Array, depth: int, sums: Array, found: Array,
) -> None:  # fmt: skip
    """Add the paths that continue `path[:depth + 1]` through one more node to u."""
    length, inverse, newest, total, count = depth + 2, 0.0, np.inf, 0.0, 0
    factor = length * fading[length, u] * fading[length, path[0]]
    for step in range(depth):
        inverse, newest = inverse + inverse_counts[arcs[step]], min(newest, ages[arcs[step]])
        factor *= fading[length, path[step + 1]]
    first, last = rows.starts[u], rows.starts[u + 1]
    for arc in range(rows.starts[path[depth]], rows.starts[path[depth] + 1]):
        z = rows.neighbours[arc]
        closing = arc_to[z]
        if first <= closing < last and z != path[0] and z != path[min(depth, 1)]:
            age = min(newest, ages[arc], ages[closing])
            total += fading[length, z] / (
                (inverse + inverse_counts[arc] + inverse_counts[closing]) * (age + 1)
            )
            count += 1
    sums[length] += factor * total
    found[length] += count
