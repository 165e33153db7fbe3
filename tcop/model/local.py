"""A neighbourhood in compiled code: its links and weights, and scratch space for its potentials.

Sets of nodes and their states are bit masks, and a table on a clique is indexed by `state & clique`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from linkprob.adjacency import find_arc
from linkprob.compiled import Array, inner, kernel, popcount
from tcop.model.neighbourhood import Ranked

PAIR = 0b11  # the mask of u and v
HALVINGS = 4  # of a search at the start of a row
EARLY = np.uint64(1 << HALVINGS)  # the neighbours that it covers
CANCELLATION = 1e-3  # a difference below this share of its terms has lost digits
trailing_zeros: Any = numbers.trailing_zeros  # the lowest node in a mask


class Local(NamedTuple):
    """Scratch space for one neighbourhood."""

    weights: Array  # (size, size)
    adjacent: Array  # each node's neighbours and itself, as a mask
    outside: Array  # each node's weight to the rest of the graph
    scopes: Array  # the factors' cliques
    factors: Array  # (factors, states)
    targets: Array  # (factors, states): the marginals that proportional fitting aims at
    joint: Array
    spare: Array
    terms: Array  # for Newton's method: the empty set, the nodes and the edges
    goals: Array  # each term's probability of being all on
    system: Array  # (terms, terms + 1): a matrix beside its right-hand side
    moved: Array  # the product of each term's steps


@kernel
def new_local(size: int) -> Local:
    most, states = size + int(3 ** (size / 3)) + 1, 1 << size  # Moon and Moser's bound on maximal cliques
    terms = 1 + size * (size + 1) // 2
    return Local(
        np.zeros((size, size)),
        np.zeros(size, np.int64),
        np.zeros(size),
        np.zeros(most, np.int64),
        np.zeros((most, states)),
        np.zeros((most, states)),
        np.zeros(states),
        np.zeros(states),
        np.zeros(terms, np.int64),
        np.zeros(terms),
        np.zeros((terms, terms + 1)),
        np.zeros(terms),
    )


@inner
def load_neighbourhood(graph: Ranked, local: Local, members: Array) -> None:
    """Fill `weights`, `adjacent` and `outside`."""
    for i, node in enumerate(members):
        adjacent, outside = 1 << i, graph.activity[node]
        for j in range(i):
            linked, weight = _link(graph, max(node, members[j]), min(node, members[j]))
            local.weights[i, j] = local.weights[j, i] = weight
            adjacent, outside = adjacent | linked << j, outside - weight
            local.adjacent[j] |= linked << i
            local.outside[j] -= weight
        local.adjacent[i], local.outside[i] = adjacent, outside
    for i, node in enumerate(members):
        leads_out = graph.rows.starts[node + 1] - graph.rows.starts[node] > popcount(local.adjacent[i]) - 1
        local.outside[i] = local.outside[i] if leads_out else 0.0
        if leads_out & (local.outside[i] < CANCELLATION * graph.activity[node]):
            local.outside[i] = _weight_outside(graph, node, members)


@inner
def _link(graph: Ranked, node: int, other: int) -> tuple[bool, float]:
    """Whether they are linked, and by what weight. `other` is the more active, so it comes early in the row.

    There, a search of fixed length has no branch to mispredict, and the searches of all pairs overlap.
    """
    starts, neighbours = graph.rows
    if starts[node] == starts[node + 1]:
        return False, 0.0
    arc, last = np.uint64(starts[node]), np.uint64(starts[node + 1] - 1)
    if (arc + EARLY <= last) & (neighbours[min(arc + EARLY, last)] <= other):
        arc = np.uint64(max(find_arc(graph.rows, node, other), np.int64(arc)))
    else:
        for halving in range(1, HALVINGS + 1):
            probe = min(arc + (EARLY >> np.uint64(halving)), last)
            arc = probe if neighbours[probe] <= other else arc
    linked = neighbours[arc] == other
    return linked, graph.weights[arc] * linked


@inner
def _weight_outside(graph: Ranked, node: int, members: Array) -> float:
    """Summed, where a subtraction from the activity would lose digits."""
    total = 0.0
    for arc in range(graph.rows.starts[node], graph.rows.starts[node + 1]):
        is_outside = True
        for member in members:
            is_outside &= member != graph.rows.neighbours[arc]
        total += graph.weights[arc] * is_outside
    return total


@inner
def common_neighbours(local: Local, nodes: int) -> int:
    """The nodes adjacent or equal to all of `nodes`."""
    common = -1
    while nodes:
        common, nodes = common & local.adjacent[trailing_zeros(nodes)], nodes & (nodes - 1)
    return common


@inner
def fill_table(table: Array, nodes: int, value: float) -> None:
    state = nodes
    while state:
        table[np.uint64(state)], state = value, (state - 1) & nodes
    table[0] = value
