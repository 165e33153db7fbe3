"""Walks and triangles around pairs and nodes, each at a cost that does not grow with the graph."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from linkprob.adjacency import Adjacency, Rows, find_arc
from linkprob.arithmetic import ratio
from linkprob.breadth_first import explore, new_frontier
from linkprob.compiled import Array, inner, kernel
from linkprob.parallel import parallel_map

WALK_LENGTHS = range(2, 8)  # each is an input of its own
LONGEST_WALK, DAMPING = 12, 0.8  # of the sum over all lengths
# A walk goes on only from nodes that hold a share of it for each of their arcs, so a step reads at most this many.
FEWEST_ARCS, MOST_ARCS, ARCS_TIMES_NODES = 2_000, 50_000, 100_000_000
SAMPLED_NEIGHBOURS = 24  # among which links are looked for
LARGEST_BALL = 20_000  # steps; beyond this a ball's size is taken to be that
PAIRS_PER_BLOCK, MOST_BLOCKS = 2_000, 8
OUTGOING, INCOMING = 1, 2


def walks(adjacency: Adjacency, weights: Array, source: Array, target: Array) -> Array:
    """For each length, and for their damped sum: how much likelier than by chance a random walk joins the pair."""
    first, second = adjacency.volume[source], adjacency.volume[target]
    swap = (first > second) | (
        (first == second) & (source > target)
    )  # from the quieter end, a walk reaches further
    source, target = np.where(swap, target, source), np.where(swap, source, target)
    strength = adjacency.by_node(weights)
    least_share = 1 / np.clip(ARCS_TIMES_NODES / len(strength), FEWEST_ARCS, MOST_ARCS)
    order = np.argsort(source, kind="stable")
    blocks = np.array_split(order, int(np.clip(len(order) // PAIRS_PER_BLOCK, 1, MOST_BLOCKS)))
    tasks = [
        (
            source[b].astype(np.int64),
            target[b].astype(np.int64),
            adjacency.rows,
            weights,
            strength,
            least_share,
        )
        for b in blocks
    ]
    chances = np.empty((len(source), LONGEST_WALK))
    chances[order] = np.vstack(parallel_map(_walk, tasks, where="here"))
    lifts = chances * ratio(strength.sum(), strength)[target, None]
    damped = lifts[:, 1:] @ DAMPING ** np.arange(LONGEST_WALK - 1)
    return np.column_stack([lifts[:, WALK_LENGTHS.start - 1 : WALK_LENGTHS.stop - 1], damped])


@kernel
def _walk(
    source: Array, target: Array, rows: Rows, weights: Array, strength: Array, least_share: float
) -> Array:
    """(pairs, lengths from 1): all steps but the last are pushed out from the source, and that is pulled in."""
    (starts, neighbours), nodes = rows, len(strength)
    chances, shares = np.zeros((len(source), LONGEST_WALK)), np.zeros((nodes, LONGEST_WALK), np.float32)
    mass, queue = np.zeros(nodes), np.empty(LONGEST_WALK * nodes + 1, np.uint32)
    end = 0
    for pair in range(len(source)):
        if not pair or source[pair] != source[pair - 1]:
            for place in range(end):
                for step in range(LONGEST_WALK):
                    shares[queue[place], step] = 0
            queue[0], start, end = source[pair], 0, int(strength[source[pair]] > 0)
            mass[source[pair]] = end
            for step in range(LONGEST_WALK):
                level_end = end
                for place in range(start, level_end):
                    z = queue[place]
                    shares[z, step], mass[z] = mass[z] / strength[z], 0
                for place in range(start, level_end if step + 1 < LONGEST_WALK else start):
                    z = queue[place]
                    share, first, last = (
                        np.float64(shares[z, step]),
                        np.uint64(starts[z]),
                        np.uint64(starts[z + 1]),
                    )
                    if share * strength[z] >= least_share * (last - first):
                        for arc in range(first, last):
                            y = neighbours[arc]
                            queue[np.uint64(end)] = y
                            end += mass[y] == 0
                            mass[y] += share * weights[arc]
                start = level_end
        for arc in range(starts[target[pair]], starts[target[pair] + 1]):
            for step in range(LONGEST_WALK):
                chances[pair, step] += weights[arc] * shares[neighbours[arc], step]
    return chances


@inner
def _density(rows: Rows, nodes: Array) -> float:
    """The share of their pairs that are linked."""
    links = 0
    for a in range(len(nodes)):
        for b in range(a):
            links += find_arc(rows, nodes[a], nodes[b]) >= 0
    return links / max(len(nodes) * (len(nodes) - 1) / 2, 1)


@kernel
def shared_neighbours(source: Array, target: Array, rows: Rows, clustering: Array, ways: Array) -> Array:
    """(pairs, 6): their summed clustering, the density of links among them, and the two-step paths by direction.

    `ways` says for each arc whether it is `OUTGOING`, `INCOMING` or both.
    """
    (starts, neighbours), result = rows, np.zeros((len(source), 6))
    shared = np.empty(SAMPLED_NEIGHBOURS, np.uint32)
    for pair in range(len(source)):
        u, v, count = source[pair], target[pair], 0
        is_lighter = starts[u + 1] - starts[u] < starts[v + 1] - starts[v]
        light, heavy = (u, v) if is_lighter else (v, u)
        for own in range(starts[light], starts[light + 1]):
            other = find_arc(rows, heavy, neighbours[own])
            if other < 0:
                continue
            result[pair, 0] += clustering[neighbours[own]]
            if count < len(shared):
                shared[count], count = neighbours[own], count + 1
            from_source, from_target = (ways[own], ways[other]) if is_lighter else (ways[other], ways[own])
            for path in range(4):
                result[pair, 2 + path] += from_source >> (path >> 1) & from_target >> (path & 1) & 1
        result[pair, 1] = _density(rows, shared[:count])
    return result


@kernel
def _surroundings(rows: Rows, volume: Array) -> tuple[Array, Array]:
    clustering, ball = np.empty(len(volume)), np.full(len(volume), LARGEST_BALL)
    frontier, sample = new_frontier(len(volume)), np.empty(SAMPLED_NEIGHBOURS, np.uint32)
    for i in range(len(volume)):
        degree = rows.starts[i + 1] - rows.starts[i]
        count = min(degree, len(sample))
        for place in range(count):
            sample[place] = rows.neighbours[rows.starts[i] + place * degree // count]
        clustering[i] = _density(rows, sample[:count])
        if volume[i] < LARGEST_BALL:
            ball[i] = explore(rows, frontier, i, 2)[1]
    return clustering, ball


def surroundings(adjacency: Adjacency) -> tuple[Array, Array, Array]:
    """For each node: its clustering, the number of nodes within two steps, and its component."""
    starts, neighbours = adjacency.rows
    matrix = sparse.csr_array((np.ones(len(neighbours), np.int8), neighbours, starts), (len(starts) - 1,) * 2)
    return *_surroundings(adjacency.rows, adjacency.volume), csgraph.connected_components(matrix)[1]
