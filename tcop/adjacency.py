"""Who is linked to whom, built from events without listing every pair of every paper."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from linkprob.compiled import Array, inner, kernel
from linkprob.graph import MAX_PAIRS, Graph, require_room

MAX_PAIR_VISITS = 2_000_000_000
_WAY_OUT = "leave out the largest papers with --max-authors (max_authors= in experiments.load)"


class Rows(NamedTuple):
    """Node i's neighbours, ascending, are `neighbours[starts[i]:starts[i + 1]]`. Each position is an arc."""

    starts: Array
    neighbours: Array


class Adjacency:
    """The undirected, simple graph of some events."""

    def __init__(self, graph: Graph) -> None:
        arcs = graph.sizes * (graph.sizes - 1.0)
        require_room(arcs.max(initial=0), f"a paper of {graph.sizes.max(initial=0):,} authors", _WAY_OUT)
        require_room(arcs.sum(), "linking the authors of every paper", _WAY_OUT, MAX_PAIR_VISITS)
        self._events = (
            *_events_by_node(graph.members, graph.offsets, graph.num_nodes),
            graph.offsets,
            graph.members,
        )
        self.degree = _degrees(*self._events)
        require_room(self.degree.sum(), "holding every link in both directions", _WAY_OUT, MAX_PAIRS)
        starts = np.append(0, np.cumsum(self.degree))
        self.rows = Rows(starts, _neighbours(*self._events, starts))

    def total(self, per_event: Array) -> Array:
        """For each arc, the sum over the events that link its ends."""
        return _reduce(*self._events, self.rows, per_event.astype(float), False)

    def least(self, per_event: Array) -> Array:
        return _reduce(*self._events, self.rows, per_event.astype(float), True)

    def by_node(self, per_arc: Array) -> Array:
        return _row_sums(self.rows.starts, per_arc)

    @cached_property
    def volume(self) -> Array:
        """The number of two-step walks from each node: the cost of searching around it."""
        return self.by_node(self.degree[self.rows.neighbours])

    def links(self) -> tuple[Array, Array]:
        """Each link once, its lower end first."""
        source = np.repeat(np.arange(len(self.degree), dtype=np.int32), self.degree)
        ascending = source < self.rows.neighbours
        return source[ascending], self.rows.neighbours[ascending]

    def are_linked(self, source: Array, target: Array) -> Array:
        return _are_linked(self.rows, source.astype(np.int32), target.astype(np.int32))


@inner
def find_arc(rows: Rows, i: int, j: int) -> int:
    """The arc from i to j, or -1."""
    low, size = rows.starts[i], rows.starts[i + 1] - rows.starts[i]
    if not size:
        return -1
    while size > 1:
        half = size >> 1
        low += half * (rows.neighbours[np.uint64(low + half)] <= j)
        size -= half
    return low if rows.neighbours[np.uint64(low)] == j else -1


@kernel
def _are_linked(rows: Rows, source: Array, target: Array) -> Array:
    linked = np.empty(len(source), np.bool_)
    for pair in range(len(source)):
        linked[pair] = find_arc(rows, source[pair], target[pair]) >= 0
    return linked


@kernel
def _row_sums(starts: Array, per_arc: Array) -> Array:
    sums = np.zeros(len(starts) - 1)
    for i in range(len(sums)):
        for arc in range(starts[i], starts[i + 1]):
            sums[i] += per_arc[arc]
    return sums


@kernel
def _events_by_node(members: Array, offsets: Array, nodes: int) -> tuple[Array, Array]:
    starts = np.zeros(nodes + 1, np.int64)
    for member in members:
        starts[member + 1] += 1
    for i in range(nodes):
        starts[i + 1] += starts[i]
    events, filled = np.empty(len(members), np.int32), starts.copy()
    for event in range(len(offsets) - 1):
        for member in members[offsets[event] : offsets[event + 1]]:
            events[filled[member]] = event
            filled[member] += 1
    return starts, events


@kernel
def _degrees(event_starts: Array, events: Array, offsets: Array, members: Array) -> Array:
    degree, seen = np.zeros(len(event_starts) - 1, np.int64), np.zeros(len(event_starts) - 1, np.int32)
    for i in range(len(degree)):
        seen[i] = i + 1
        for event in events[event_starts[i] : event_starts[i + 1]]:
            for place in range(offsets[event], offsets[event + 1]):
                degree[i] += seen[members[place]] != i + 1
                seen[members[place]] = i + 1
    return degree


@kernel
def _neighbours(event_starts: Array, events: Array, offsets: Array, members: Array, starts: Array) -> Array:
    """Each node in turn appends itself to its neighbours' rows, which leaves every row sorted."""
    neighbours, filled = np.empty(starts[-1], np.uint32), starts.copy()
    for i in range(len(starts) - 1):
        for event in events[event_starts[i] : event_starts[i + 1]]:
            for place in range(offsets[event], offsets[event + 1]):
                j = members[place]
                if j != i and (filled[j] == starts[j] or neighbours[filled[j] - 1] != i):
                    neighbours[filled[j]] = i
                    filled[j] += 1
    return neighbours


@kernel
def _reduce(
    event_starts: Array, events: Array, offsets: Array, members: Array, rows: Rows, values: Array, least: bool
) -> Array:
    result, arc_to = (
        np.full(len(rows.neighbours), np.inf if least else 0.0),
        np.empty(len(rows.starts), np.int32),
    )
    for i in range(len(rows.starts) - 1):
        for arc in range(rows.starts[i], rows.starts[i + 1]):
            arc_to[rows.neighbours[arc]] = arc
        for event in events[event_starts[i] : event_starts[i + 1]]:
            for place in range(offsets[event], offsets[event + 1]):
                if members[place] != i:
                    arc = arc_to[members[place]]
                    result[arc] = min(result[arc], values[event]) if least else result[arc] + values[event]
    return result
