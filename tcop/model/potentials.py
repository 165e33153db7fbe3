"""Step 3 of TCOP: the potentials on a neighbourhood. This construction is ours, not the paper's.

Draw one edge of the whole graph by weight, and let x_i = 1 if node i is one of its ends. The network is
the maximum-entropy distribution with that experiment's marginal on every clique. Sets of nodes and
their states are bit masks, and a table on a clique is indexed by `state & clique`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from linkprob.adjacency import find_arc
from linkprob.compiled import Array, inner, kernel, prefetch
from tcop.model.neighbourhood import Ranked

PAIR = 0b11  # the mask of u and v
TOLERANCE = 1e-9
MAX_ROUNDS = 200
SHORT_ROW = 40  # neighbours
CANCELLATION = 1e-3  # a difference below this share of its terms has lost digits
ROUNDING = 1e-14
_ONE = np.uint64(1)
trailing_zeros: Any = numbers.trailing_zeros  # the lowest node in a mask


class Local(NamedTuple):
    """Scratch space for one neighbourhood."""

    places: Array  # for each node of the graph: size minus its place in the neighbourhood, or 0
    weights: Array  # (size, size + 1); valid only where `adjacent` has a link
    adjacent: Array  # each node's neighbours and itself, as a mask
    outside: Array  # each node's weight to the rest of the graph
    scopes: Array  # the factors' cliques
    factors: Array  # (factors, states)
    targets: Array  # (factors, states): the marginals that proportional fitting aims at
    joint: Array
    spare: Array


@kernel
def new_local(nodes: int, size: int) -> Local:
    most, states = size + int(3 ** (size / 3)) + 1, 1 << size  # Moon and Moser's bound on maximal cliques
    return Local(
        np.zeros(nodes, np.int8),
        np.zeros((size, size + 1)),
        np.zeros(size, np.int64),
        np.zeros(size),
        np.zeros(most, np.int64),
        np.zeros((most, states)),
        np.zeros((most, states)),
        np.zeros(states),
        np.zeros(states),
    )


@inner
def load_neighbourhood(graph: Ranked, local: Local, members: Array) -> None:
    """Short rows are read whole, which costs less than searching them; only pairs of busy nodes are searched.

    The longest row is never read, as the others tell its links.
    """
    starts, spare, busy, longest, most = graph.rows.starts, len(local.outside), 0, 0, 0
    for i in range(len(members)):
        local.places[members[i]] = spare - i
        prefetch(graph.rows.neighbours, starts[members[i]])
        prefetch(graph.weights, starts[members[i]])
        prefetch(graph.weights, starts[members[i] + 1] - 1)
        length = starts[members[i] + 1] - starts[members[i]]
        busy |= (length > SHORT_ROW) << i
        longest, most = i if length > most else longest, max(length, most)
    busy |= 1 << longest
    for i in range(len(members)):
        if not busy >> i & 1:
            _read_row(graph, local, members[i], i)
    while busy:
        i, busy = trailing_zeros(busy), busy & (busy - 1)
        local.adjacent[i], local.outside[i] = 1 << i, graph.activity[members[i]]
        for j in range(len(members)):
            if j == i:
                continue
            if busy >> j & 1:
                arc = find_arc(graph.rows, max(members[i], members[j]), min(members[i], members[j]))
                linked, local.weights[i, j] = arc >= 0, graph.weights[arc]
            else:
                linked, local.weights[i, j] = local.adjacent[j] >> i & 1 > 0, local.weights[j, i]
            local.adjacent[i] |= linked << j
            local.outside[i] -= local.weights[i, j] * linked
        if local.outside[i] < CANCELLATION * graph.activity[members[i]]:
            _read_row(graph, local, members[i], i)
    for node in members:
        local.places[node] = 0


@inner
def _read_row(graph: Ranked, local: Local, node: int, i: int) -> None:
    """Without a branch: weights to nodes outside the neighbourhood land in a spare column."""
    spare, adjacent, outside = len(local.outside), 1 << i, 0.0
    for arc in range(np.uint64(graph.rows.starts[node]), np.uint64(graph.rows.starts[node + 1])):
        j = spare - local.places[graph.rows.neighbours[arc]]
        local.weights[i, np.uint64(j)] = graph.weights[arc]
        adjacent, outside = adjacent | 1 << j, outside + graph.weights[arc] * (j == spare)
    local.adjacent[i], local.outside[i] = adjacent & ~(1 << spare), outside


@kernel
def write_marginal(local: Local, clique: int, table: Array) -> None:
    fill_marginal(local, clique, table)


@inner
def fill_marginal(local: Local, clique: int, table: Array) -> None:
    """Both ends of an edge, one node alone, or nobody; never three nodes."""
    _fill(table, clique, 0.0)
    touched, rest = 0.0, clique
    while rest:
        i, rest = trailing_zeros(rest), rest & (rest - 1)
        alone, others = local.outside[i], local.adjacent[i] & ~clique
        while others:
            alone, others = alone + local.weights[i, trailing_zeros(others)], others & (others - 1)
        table[1 << i], others = alone, rest
        touched += alone
        while others:
            j, others = trailing_zeros(others), others & (others - 1)
            table[1 << i | 1 << j] = local.weights[i, j]
            touched += local.weights[i, j]
    table[0] = 1 - touched if touched < 1 - ROUNDING else 0


@inner
def _common(local: Local, nodes: int) -> int:
    """The nodes adjacent or equal to all of `nodes`."""
    common = -1
    while nodes:
        common, nodes = common & local.adjacent[trailing_zeros(nodes)], nodes & (nodes - 1)
    return common


@inner
def _fill_conditional(local: Local, clique: int, separator: int, table: Array) -> None:
    fill_marginal(local, clique, table)
    fill_marginal(local, separator, local.spare)
    state = clique
    while True:
        given = local.spare[np.uint64(state & separator)]
        table[np.uint64(state)] = table[np.uint64(state)] / given if given else 0
        if not state:
            return
        state = (state - 1) & clique


@inner
def fit_factors(local: Local, count: int, wanted: int) -> int:
    """Fill `scopes` and `factors`, whose product is the normalised joint; return how many there are.

    Nodes that lie in one clique only are peeled off in closed form, as their conditional given the
    rest of that clique. A chordal graph peels completely. Any core that is left is fitted iteratively.
    Until a `wanted` node is peeled, the conditionals sum to 1 in its marginal, and are left out.
    """
    left, factors, i = (1 << count) - 1, 0, count - 1
    while i >= 0:
        clique = local.adjacent[i] & left
        if not left >> i & 1 or clique & ~_common(local, clique):
            i -= 1
            continue
        separator, rest = 0, clique
        while rest:
            j, rest = trailing_zeros(rest), rest & (rest - 1)
            separator |= (local.adjacent[j] & left != clique) << j
        if factors or clique & ~separator & wanted:
            _fill_conditional(local, clique, separator, local.factors[factors])
            local.scopes[factors], factors = clique, factors + 1
        left, i = left & ~clique | separator, count - 1
    return _fit_core(local, left, factors) if left else factors


@inner
def _fit_core(local: Local, core: int, first: int) -> int:
    """Iterative proportional fitting on the core's maximal cliques, which become the factors from `first` on."""
    last = _list_cliques(local, core, first)
    for f in range(first, last):
        fill_marginal(local, local.scopes[f], local.targets[f])
        _fill(local.factors[f], local.scopes[f], 1.0)
    _fill(local.joint, core, 1.0)
    for _ in range(MAX_ROUNDS):
        error = 0.0
        for f in range(first, last):
            is_edge = not _without_lowest(_without_lowest(local.scopes[f]))
            error = max(error, _match_edge(local, f, core) if is_edge else _match_marginal(local, f, core))
        if error < TOLERANCE:
            break
    return last


@inner
def _fill(table: Array, nodes: int, value: float) -> None:
    state = nodes
    while state:
        table[np.uint64(state)], state = value, (state - 1) & nodes
    table[0] = value


@inner
def _list_cliques(local: Local, core: int, first: int) -> int:
    """The maximal ones, into `scopes` from `first` on. Return where they end."""
    last, rest = first, core
    while rest:
        i, rest = trailing_zeros(rest), rest & (rest - 1)
        later = local.adjacent[i] & rest
        others = later
        while others:
            if _common(local, others) & local.adjacent[i] & core == others | 1 << i:
                local.scopes[last], last = others | 1 << i, last + 1
            others = (others - 1) & later
    for f in range(first, last):  # the clique fitted last is exact: let it be the one that holds u and v
        if local.scopes[f] & PAIR == PAIR:
            local.scopes[f], local.scopes[last - 1] = local.scopes[last - 1], local.scopes[f]
    return last


@inner
def _without_lowest(nodes: int) -> int:
    return nodes & (nodes - 1)


@inner
def _rescale(local: Local, f: int, cell: int, total: float) -> float:
    """Bring a factor's cell from this marginal to its target, and return the ratio."""
    ratio = local.targets[f, cell] / total if total else 1.0
    local.factors[f, cell] *= ratio
    return ratio


@inner
def _match_edge(local: Local, f: int, core: int) -> float:
    """As `_match_marginal`, with the four cells side by side, which halves the time of most fits."""
    both, joint = np.uint64(local.scopes[f]), local.joint
    second = both & (both - _ONE)
    first, rest = both - second, np.uint64(core) - both
    off, first_on, second_on, both_on, state = 0.0, 0.0, 0.0, 0.0, rest
    while True:
        off += joint[state]
        first_on += joint[state + first]
        second_on += joint[state + second]
        both_on += joint[state + both]
        if not state:
            break
        state = (state - _ONE) & rest
    off, first_on = _rescale(local, f, state, off), _rescale(local, f, first, first_on)
    second_on, both_on = _rescale(local, f, second, second_on), _rescale(local, f, both, both_on)
    state = rest
    while True:
        joint[state] *= off
        joint[state + first] *= first_on
        joint[state + second] *= second_on
        joint[state + both] *= both_on
        if not state:
            return max(abs(off - 1), abs(first_on - 1), abs(second_on - 1), abs(both_on - 1))
        state = (state - _ONE) & rest


@inner
def _match_marginal(local: Local, f: int, core: int) -> float:
    clique, joint = np.uint64(local.scopes[f]), local.joint
    rest, cell, error = np.uint64(core) & ~clique, clique, 0.0
    while True:
        total, state = joint[cell], rest
        while state:
            total, state = total + joint[cell | state], (state - _ONE) & rest
        ratio = _rescale(local, f, cell, total)
        error, state = max(error, abs(ratio - 1)), rest
        joint[cell] *= ratio
        while state:
            joint[cell | state] *= ratio
            state = (state - _ONE) & rest
        if not cell:
            return error
        cell = (cell - _ONE) & clique
