"""Measures that spread mass from one end of a pair through the whole graph."""

from functools import cached_property

import numpy as np

from linkprob.adjacency import Rows
from linkprob.compiled import Array, inner, kernel, vectorised
from linkprob.errors import InputError, require_count, require_fraction
from tcop.bounds import Bounds
from tcop.history import History
from tcop.measures.local import FarReaching

_ROOTS = 32  # walks solved side by side, so that the inner loop vectorises
MAX_USEFUL_REACH = 3  # steps; further than this lie nearly all pairs
PAGERANK_TOLERANCE = 1e-14  # relative to the root's own share


class RootedPageRank(FarReaching):
    """The share of its time that a walk restarting at u spends at v, plus the reverse."""

    pairs_per_block = 2_000

    def __init__(self, history: History, *, restart: float = 0.15) -> None:
        super().__init__(history)
        require_fraction(restart=restart)
        self.restart = float(restart)

    def score_positions(self, source: Array, target: Array) -> Array:
        # The walk is reversible: PageRank(u -> v) / degree(v) is symmetric, so one solve serves both directions.
        symmetric = self.in_blocks(_pagerank, *self.orient(source, target), self.history.rows, self.restart)
        return symmetric * (self.history.degree[source] + self.history.degree[target])


@kernel
def _pagerank(source: Array, target: Array, rows: Rows, restart: float) -> Array:
    """Solve (D - (1 - restart) A) x = restart e_u by Chebyshev iteration."""
    damping, scores, end = 1 - restart, np.empty(len(source)), 0
    rounds = int(np.log(PAGERANK_TOLERANCE) / np.log(damping / (1 + np.sqrt(1 - damping**2)))) + 1
    roots, total = np.empty(_ROOTS, np.int64), np.empty(_ROOTS)
    while end < len(source):
        start, count = end, 0
        while end < len(source) and (count < _ROOTS or source[end] == roots[count - 1]):
            if not count or source[end] != roots[count - 1]:
                roots[count], count = source[end], count + 1
            end += 1
        current, previous, weight = (
            np.zeros((len(rows.starts), _ROOTS)),
            np.zeros((len(rows.starts), _ROOTS)),
            1.0,
        )
        for step in range(rounds):
            _relax(rows, current, previous, total, damping, weight)
            for lane, root in enumerate(roots[:count]):
                previous[root, lane] += weight * restart / max(rows.starts[root + 1] - rows.starts[root], 1)
            current, previous = previous, current
            weight = 1 / (1 - damping**2 * (weight / 4 if step else 1 / 2))
        lane = 0
        for pair in range(start, end):
            lane += source[pair] != roots[lane]
            scores[pair] = max(current[target[pair], lane], 0.0)
    return scores


@vectorised
def _relax(rows: Rows, current: Array, previous: Array, total: Array, damping: float, weight: float) -> None:
    for i in range(len(rows.starts) - 1):
        around = rows.neighbours[rows.starts[i] : rows.starts[i + 1]]
        total[:] = 0
        for j in around:
            values = current[j]
            for lane in range(len(total)):
                total[lane] += values[lane]
        factor, values = weight * damping / max(len(around), 1), previous[i]
        for lane in range(len(total)):
            values[lane] = factor * total[lane] + (1 - weight) * values[lane]


class TFlow(FarReaching):
    """PropFlow with each step scaled by (1 - alpha)^(time gap to the previous edge), starting from now.

    After Munasinghe and Ichise (2013); the details are unconfirmed.
    """

    pairs_per_block = 2_000
    uses_time = True
    sideways = 0.0  # the share that is passed on of what a node gets from its own level

    def __init__(self, history: History, *, alpha: float = 0.1, depth: int = 3) -> None:
        super().__init__(history)
        require_count("depth", depth)
        if not 0 <= alpha < 1:
            raise InputError(f"alpha must be at least 0 and below 1, not {alpha!r}")
        self.alpha, self.depth = float(alpha), int(depth)
        self.require_three_steps(depth=self.depth)

    @cached_property
    def _arcs(self) -> tuple[Rows, Array, Array, Array, Array]:
        """Rows in order of age; per arc its share of the node's weight, its reverse, and its fading."""
        history, neighbours = self.history, self.history.rows.neighbours
        node = np.repeat(np.arange(len(self.nodes)), history.degree)
        shares = history.counts / history.by_node(history.counts)[node]
        if not self.alpha:
            return history.rows, shares, np.empty(0, np.int64), np.empty(0), np.empty(0)
        order = np.lexsort((history.ages, node))
        reverse = np.argsort(order)[np.argsort(neighbours, kind="stable")[order]]
        ages = history.ages[order]
        from_now, from_previous = (
            (1 - self.alpha) ** gap for gap in (ages, np.abs(np.diff(ages, prepend=0)))
        )
        return Rows(history.rows.starts, neighbours[order]), shares[order], reverse, from_now, from_previous

    def score_positions(self, source: Array, target: Array) -> Array:
        flows = self.in_blocks(
            _flow,
            np.append(source, target),
            np.append(target, source),
            *self._arcs,
            self.depth,
            self.sideways,
        )
        return (flows[: len(source)] + flows[len(source) :]) / 2

    def bounds(self) -> Bounds:
        return Bounds(self.depth if self.depth <= MAX_USEFUL_REACH else None)


class PropFlow(TFlow):
    """The flow that reaches v when one unit spreads from u, averaged with the reverse (Lichtenwalter et al., 2010).

    Level by level, each node passes what it has got to all its neighbours, in proportion to the counts of
    joint papers. In the authors' algorithm that includes flow from the nodes of its own level that came before
    it. Here half of each one's flow is included, as either of two nodes is equally likely to come first. So the
    order of the nodes has no effect.
    """

    uses_time = False
    sideways = 0.5

    def __init__(self, history: History, *, depth: int = 5) -> None:
        super().__init__(history, alpha=0.0, depth=depth)


@kernel
def _flow(
    source: Array,
    target: Array,
    rows: Rows,
    shares: Array,
    reverse: Array,
    from_now: Array,
    from_previous: Array,
    depth: int,
    sideways: float,
) -> Array:
    (starts, neighbours), nodes, timed = rows, len(rows.starts), len(reverse) > 0
    level, queue, scores = np.zeros(nodes, np.int32), np.empty(nodes, np.int64), np.empty(len(source))
    received, to_pass, from_level, outflow = np.zeros((4, nodes))
    inflow = np.zeros(len(reverse))
    end = 0
    for pair in range(len(source)):
        u = source[pair]
        if not pair or u != source[pair - 1]:
            for z in queue[:end]:
                level[z], received[z] = 0, 0
            queue[0], level[u], to_pass[u], end, head = u, 1, 1.0, 1, 0
            while head < end and level[queue[head]] <= depth:
                if not timed and head and level[queue[head]] > level[queue[head - 1]]:
                    _gather_level(rows, shares, queue[head:end], received, to_pass, from_level, sideways)
                z, head = queue[head], head + 1
                first, last, following = starts[z], starts[z + 1], level[z] + 1
                if timed and z != u:
                    _blur(inflow[first:last], from_previous[first:last], outflow)
                for arc in range(np.uint64(first), np.uint64(last)):
                    y = neighbours[arc]
                    flow = shares[arc] * (
                        (from_now[arc] if z == u else outflow[arc - np.uint64(first)])
                        if timed
                        else to_pass[z]
                    )
                    received[y] += flow
                    if not level[y]:
                        level[y], queue[end], end = following, y, end + 1
                    if timed and following <= depth and level[y] == following:
                        inflow[reverse[arc]] = flow
        scores[pair] = received[target[pair]]
    return scores


@inner
def _gather_level(
    rows: Rows, shares: Array, nodes: Array, received: Array, to_pass: Array, spare: Array, sideways: float
) -> None:
    """What each node of a level passes on: its flow from the level before, and a share of that from its own."""
    for z in nodes:
        spare[z] = 0
    for z in nodes:
        flow = sideways * received[z]
        for arc in range(np.uint64(rows.starts[z]), np.uint64(rows.starts[z + 1])):
            spare[rows.neighbours[arc]] += shares[arc] * flow  # other levels' entries are never read
    for z in nodes:
        to_pass[z] = received[z] + spare[z]


@inner
def _blur(inflow: Array, from_previous: Array, outflow: Array) -> None:
    """For each edge of a node, the inflows faded by their time gap to it; two passes, as edges are in time order."""
    carried = 0.0
    for arc in range(len(inflow)):
        carried = outflow[arc] = carried * from_previous[arc] + inflow[arc]
    carried = 0.0
    for arc in range(len(inflow) - 1, -1, -1):
        outflow[arc] += carried
        carried, inflow[arc] = (carried + inflow[arc]) * from_previous[arc], 0
