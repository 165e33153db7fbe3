"""Finding and sampling unlinked pairs without listing all of them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from linkprob.adjacency import Adjacency, Rows, find_arc
from linkprob.breadth_first import explore, new_frontier
from linkprob.compiled import Array, inner, kernel
from linkprob.graph import distinct

# A row is held as bits once that is quicker to merge: a step of a walk costs as much as this many nodes' bits.
CROWDED_DEGREE = 64
NODES_PER_STEP = 256
MAX_TRIES_PER_PAIR = 20
MAX_STEPS_ACROSS_MODES = 5e9


class Sample(NamedTuple):
    source: Array
    target: Array
    population: int  # of which this is a uniform sample


def near_pairs(adjacency: Adjacency, limit: int, rng: np.random.Generator, effort: float = np.inf) -> Sample:
    """The nearest unlinked pairs, two steps apart or three across two modes: all, or `limit` at random.

    Where counting them would take more than `effort` steps, only a random share of the nodes is searched,
    and their number is an estimate.
    """
    space, degree = adjacency.space, adjacency.degree
    if space.symmetric:
        threshold = CROWDED_DEGREE + space.num_nodes // NODES_PER_STEP
        steps = (degree * np.minimum(degree, threshold)).sum()
        visit = partial(_visit, adjacency.rows, *_bitsets(adjacency.rows, np.flatnonzero(degree > threshold)))
    else:
        return pairs_three_steps_apart(adjacency, limit, rng, min(effort, MAX_STEPS_ACROSS_MODES))
    return _sample(adjacency, visit, steps, limit, rng, effort)


def pairs_three_steps_apart(
    adjacency: Adjacency, limit: int, rng: np.random.Generator, effort: float
) -> Sample:
    """As `near_pairs`."""
    walks = adjacency.by_node(adjacency.volume[adjacency.rows.neighbours])
    steps = np.minimum(walks[: adjacency.space.num_left], len(adjacency.rows.neighbours)).sum()
    return _sample(adjacency, partial(_visit_three_steps, adjacency.rows), steps, limit, rng, effort)


def _sample(
    adjacency: Adjacency,
    visit: Callable[..., Any],
    steps: float,
    limit: int,
    rng: np.random.Generator,
    effort: float,
) -> Sample:
    space = adjacency.space
    sources = np.flatnonzero(rng.random(len(space.sources)) < effort / max(float(steps), 1))
    ends = visit(sources, np.empty(0, np.int64), np.empty(0, np.int64))[0].cumsum()
    counted = int(ends[-1]) if len(ends) else 0
    picks = np.arange(counted) if counted <= limit else np.sort(rng.choice(counted, limit, replace=False))
    owner = np.searchsorted(ends, picks, side="right")
    wanted = distinct(owner)
    ordinals = picks - np.append(0, ends)[owner]
    _, target = visit(sources[wanted], np.searchsorted(owner, wanted, side="right"), ordinals)
    population = counted * len(space.sources) // max(len(sources), 1)
    return Sample(sources[owner].astype(np.int32), target, population)


def far_pairs(adjacency: Adjacency, near: int, limit: int, rng: np.random.Generator) -> Sample:
    """The unlinked pairs that are not near, given the number that are: all, or about `limit` at random."""
    every = adjacency.space.size
    population = every - len(adjacency.rows.neighbours) // 2 - near
    tries = min(every, int(limit * min(every / max(population, 1), MAX_TRIES_PER_PAIR)))
    _, source, target = adjacency.space.numbered(np.sort(rng.choice(every, tries, replace=False))).T
    far = ~adjacency.are_linked(source, target)
    far[far] = ~are_near(adjacency, source[far], target[far])
    return Sample(source[far], target[far], max(population, int(far.sum())))


def are_near(adjacency: Adjacency, source: Array, target: Array) -> Array:
    """Whether a walk of two steps joins each pair, or one of three across two modes."""
    if not adjacency.space.symmetric:
        return are_within_three_steps(adjacency, source, target)
    lighter = adjacency.degree[source] < adjacency.degree[target]
    ends = (
        np.where(lighter, source, target).astype(np.int32),
        np.where(lighter, target, source).astype(np.int32),
    )
    return _share(adjacency.rows, *ends)


def are_within_three_steps(adjacency: Adjacency, source: Array, target: Array) -> Array:
    return _three_steps_apart(adjacency.rows, source.astype(np.int32), target.astype(np.int32))


@kernel
def _share(rows: Rows, light: Array, heavy: Array) -> Array:
    shared = np.zeros(len(light), np.bool_)
    for pair in range(len(light)):
        for z in rows.neighbours[rows.starts[light[pair]] : rows.starts[light[pair] + 1]]:
            if find_arc(rows, heavy[pair], z) >= 0:
                shared[pair] = True
                break
    return shared


@kernel
def _three_steps_apart(rows: Rows, source: Array, target: Array) -> Array:
    frontier, near, last = new_frontier(len(rows.starts)), np.zeros(len(source), np.bool_), -1
    for pair in np.argsort(source):
        u, v = source[pair], target[pair]
        if u != last:
            explore(rows, frontier, u, 2)
            last = u
        for z in rows.neighbours[rows.starts[v] : rows.starts[v + 1]]:
            near[pair] |= frontier.seen[z] == u + 1
    return near


@kernel
def _bitsets(rows: Rows, crowded: Array) -> tuple[Array, Array]:
    """The rows of nodes with many neighbours as bits: a paper of k authors then costs k^3 / 64, not k^3."""
    nodes = len(rows.starts) - 1
    slot, bits = np.full(nodes, -1, np.int32), np.zeros((len(crowded), nodes // 64 + 1), np.int64)
    for index, z in enumerate(crowded):
        slot[z] = index
        for v in rows.neighbours[rows.starts[z] : rows.starts[z + 1]]:
            bits[index, v >> 6] |= 1 << (v & 63)
    return slot, bits


@kernel
def _visit(
    rows: Rows, slot: Array, bits: Array, sources: Array, ends: Array, ordinals: Array
) -> tuple[Array, Array]:
    """Count each source's later nodes at distance 2, and return those at the given ordinals."""
    seen, found, union = (
        np.zeros(len(slot), np.int32),
        np.empty(len(slot), np.int32),
        np.zeros(bits.shape[1], np.int64),
    )
    counts, picked = np.empty(len(sources), np.int64), np.empty(len(ordinals), np.int32)
    for index, u in enumerate(sources):
        counts[index] = _two_steps(rows, slot, bits, u, seen, found, union)
        _pick(found, index, ends, ordinals, picked)
    return counts, picked


@kernel
def _visit_three_steps(rows: Rows, sources: Array, ends: Array, ordinals: Array) -> tuple[Array, Array]:
    """As `_visit`, for the later nodes at distance 3."""
    frontier = new_frontier(len(rows.starts))
    counts, picked = np.empty(len(sources), np.int64), np.empty(len(ordinals), np.int32)
    for index, u in enumerate(sources):
        start, end = explore(rows, frontier, u, 3)
        later = start
        for place in range(start, end):
            frontier.queue[later] = frontier.queue[place]
            later += frontier.queue[later] > u
        counts[index] = later - start
        _pick(frontier.queue[start:later], index, ends, ordinals, picked)
    return counts, picked


@inner
def _pick(found: Array, index: int, ends: Array, ordinals: Array, picked: Array) -> None:
    if len(ends):
        for pick in range(ends[index - 1] if index else 0, ends[index]):
            picked[pick] = found[ordinals[pick]]


@inner
def _two_steps(rows: Rows, slot: Array, bits: Array, u: int, seen: Array, found: Array, union: Array) -> int:
    around, count, crowded = rows.neighbours[rows.starts[u] : rows.starts[u + 1]], 0, False
    for z in around:
        seen[z] = u + 1
    for z in around:
        if slot[z] >= 0:
            crowded, row = True, bits[slot[z]]
            for word in range(len(union)):
                union[word] |= row[word]
            continue
        for v in rows.neighbours[rows.starts[z] : rows.starts[z + 1]]:
            if v > u and seen[v] != u + 1:
                seen[v], found[count] = u + 1, v
                count += 1
    if crowded:
        for word in range(u >> 6, len(union)):
            if union[word]:
                for v in range(max(64 * word, u + 1), 64 * word + 64):
                    if union[word] >> (v & 63) & 1 and seen[v] != u + 1:
                        found[count] = v
                        count += 1
        union[:] = 0
    return count
