"""Who is linked to whom, built from events without listing every pair of every paper."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from linkprob.compiled import Array, inner, kernel
from linkprob.graph import AnyGraph, Graph, contains, distinct
from linkprob.limits import MAX_PAIRS, require_room
from linkprob.pairs import as_cells

MAX_PAIR_VISITS = 2_000_000_000
QUICKLY_LISTED_PAIRS = 5_000_000
_WAY_OUT = "leave out the largest papers with --max-authors (max_authors= in experiments.load)"


class Rows(NamedTuple):
    """Node i's neighbours, ascending, are `neighbours[starts[i]:starts[i + 1]]`. Each position is an arc."""

    starts: Array
    neighbours: Array


class _Incidence(NamedTuple):
    """Node i's events are `entries[starts[i]:starts[i + 1]]`: the event, and the other member of a pair or -1.

    Keeping a pair's other member here spares two cache misses a link on large graphs.
    """

    starts: Array
    entries: Array
    offsets: Array
    members: Array


class Adjacency:
    """The undirected, simple graph of some events."""

    def __init__(self, graph: Graph) -> None:
        arcs = graph.sizes * (graph.sizes - 1.0)
        require_room(arcs.max(initial=0), f"a paper of {graph.sizes.max(initial=0):,} authors", _WAY_OUT)
        require_room(arcs.sum(), "linking the authors of every paper", _WAY_OUT, MAX_PAIR_VISITS)
        self.space = graph.space.merged
        self._incidence = _incidence(graph.members, graph.offsets, graph.num_nodes)
        self.degree, neighbours = _neighbours(self._incidence, int(min(arcs.sum(), MAX_PAIRS)))
        require_room(self.degree.sum(), "holding every link in both directions", _WAY_OUT, MAX_PAIRS)
        starts = np.append(0, np.cumsum(self.degree))
        self.rows = Rows(starts, _sorted_rows(starts, neighbours))

    def total(self, per_event: Array) -> Array:
        """For each arc, the sum over the events that link its ends."""
        return _reduce(
            self._incidence, self.rows, per_event.astype(float)[self._incidence.entries[:, 0]], False
        )

    def least(self, per_event: Array) -> Array:
        return _reduce(
            self._incidence, self.rows, per_event.astype(float)[self._incidence.entries[:, 0]], True
        )

    def by_node(self, per_arc: Array) -> Array:
        return _row_sums(self.rows.starts, per_arc)

    def largest_by_node(self, per_arc: Array) -> Array:
        """0 for a node without links."""
        return np.maximum.reduceat(np.append(per_arc, 0), self.rows.starts[:-1]) * (self.degree > 0)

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


def linked_cells(graph: Graph) -> Array:
    """As `graph.links`, also where large papers repeat the same pairs too often to list them."""
    if (graph.sizes == 2).all() or (graph.sizes * (graph.sizes - 1.0)).sum() / 2 <= QUICKLY_LISTED_PAIRS:
        return graph.links
    layers = []
    for relation in range(len(graph.relations)):
        source, target = Adjacency(graph.select(graph.relation == relation)).links()
        layers.append(as_cells(source, target, relation))
    return np.vstack(layers)


def one_way_reversed(graph: Graph) -> Array:
    """The cells that are no links, though their reverse is."""
    reverse = graph.links[:, [0, 2, 1]]
    return reverse[~contains(graph.space.keys(*graph.links.T), graph.space.keys(*reverse.T))]


def merge_relations(graph: AnyGraph) -> AnyGraph:
    """The same events in one relation. A pair is unknown if it is so in any."""
    if len(graph.relations) == 1:
        return graph
    unknown = graph.space.cells_of(distinct(graph.space.keys(*(graph.unknown * [0, 1, 1]).T)))
    return replace(
        graph, relation=np.zeros_like(graph.relation), relations=graph.relations[:1], unknown=unknown
    )


def _sorted_rows(starts: Array, neighbours: Array) -> Array:
    """In one sort of packed integers, which is vectorised and reads memory in order."""
    keys = np.repeat(np.arange(len(starts) - 1) << 32, np.diff(starts))
    keys |= neighbours
    keys.sort()
    return keys.astype(np.uint32)


@inner
def find_arc(rows: Rows, i: int, j: int) -> int:
    """The arc from i to j, or -1."""
    low: Any = np.int64(rows.starts[i])
    size = rows.starts[i + 1] - low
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
def _incidence(members: Array, offsets: Array, nodes: int) -> _Incidence:
    starts = np.zeros(nodes + 1, np.int64)
    for member in members:
        starts[member + 1] += 1
    for i in range(nodes):
        starts[i + 1] += starts[i]
    entries, filled = np.empty((len(members), 2), np.int32), starts.copy()
    for event in range(len(offsets) - 1):
        first, last = offsets[event], offsets[event + 1] - 1
        for place in range(first, last + 1):
            entry = filled[members[place]]
            entries[entry, 0], entries[entry, 1] = (
                event,
                members[first + last - place] if last == first + 1 else -1,
            )
            filled[members[place]] += 1
    return _Incidence(starts, entries, offsets, members)


@inner
def _size(incidence: _Incidence, entry: int) -> int:
    event = incidence.entries[entry, 0]
    return 1 if incidence.entries[entry, 1] >= 0 else incidence.offsets[event + 1] - incidence.offsets[event]


@inner
def _other(incidence: _Incidence, entry: int, place: int) -> int:
    partner = incidence.entries[entry, 1]
    return (
        partner if partner >= 0 else incidence.members[incidence.offsets[incidence.entries[entry, 0]] + place]
    )


@kernel
def _neighbours(incidence: _Incidence, capacity: int) -> tuple[Array, Array]:
    """Each node's degree, and as many of the rows as fit in `capacity`."""
    degree, seen = (
        np.zeros(len(incidence.starts) - 1, np.int64),
        np.zeros(len(incidence.starts) - 1, np.int32),
    )
    neighbours, count = np.empty(capacity + 1, np.uint32), 0
    for i in range(len(degree)):
        seen[i], first = i + 1, count
        for entry in range(incidence.starts[i], incidence.starts[i + 1]):
            for place in range(_size(incidence, entry)):
                j = _other(incidence, entry, place)
                neighbours[min(count, capacity)] = j
                count, seen[j] = count + (seen[j] != i + 1), i + 1
        degree[i] = count - first
    return degree, neighbours[:count]


@kernel
def _reduce(incidence: _Incidence, rows: Rows, values: Array, least: bool) -> Array:
    """`values` has one number for each entry."""
    result, arc_to = (
        np.full(len(rows.neighbours), np.inf if least else 0.0),
        np.empty(len(rows.starts), np.int32),
    )
    for i in range(len(rows.starts) - 1):
        for arc in range(rows.starts[i], rows.starts[i + 1]):
            arc_to[rows.neighbours[arc]] = arc
        for entry in range(incidence.starts[i], incidence.starts[i + 1]):
            for place in range(_size(incidence, entry)):
                j = _other(incidence, entry, place)
                if j != i:
                    arc = arc_to[j]
                    if least:
                        result[arc] = min(result[arc], values[entry])
                    else:
                        result[arc] += values[entry]
    return result
