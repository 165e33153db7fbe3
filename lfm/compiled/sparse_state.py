"""What the kernels of the sparse link, P = 1 - exp(-rate) with rate = d_i d_j (c + z_i' W z_j), are given.

After Zhou (2015). A non-link contributes -rate to the log-likelihood, and the sum of all rates factorises.
So every cell is first counted as a non-link through running totals, and only links and unknown cells are visited.

In the model with time, what is called a node here is a node in one period, and only those of one period can link.
"""

from typing import NamedTuple

import numpy as np

from linkprob.compiled import Array, inner, kernel, shared, vectorised


class Neighbours(NamedTuple):
    """Node i's cells are starts[i]:starts[i + 1]. A side is a relation, outgoing or incoming."""

    starts: Array
    sides: Array
    others: Array


class Data(NamedTuple):
    links: Neighbours
    skipped: Neighbours  # unknown cells, and a node with itself
    link_cells: Array  # (links, 3): relation, source, target
    roles: Array  # (N, directions): whether the node can be a source, and whether a target
    directions: int  # 1 if the ends of a pair are interchangeable, else 2
    period: Array  # (N,); all 0 without time


class State(NamedTuple):
    Z: Array
    counts: Array  # (K,): the sums of Z's columns
    W: Array
    activity: Array  # (R, N)
    background: Array  # (R,)


class Work(NamedTuple):
    W: Array  # (sides, K, K): [side, other node's feature, own feature]
    held: Array  # (N, K): node i's features are held[i, :num_held[i]]
    num_held: Array
    totals: Array  # (periods, sides, K): the sum over all partners j of d_j (W z_j)
    partners: Array  # (periods, sides): the sum of their d_j
    # The rest is about the nodes that are loaded, one in each period.
    effects: Array  # (periods, links of one node, K): what each feature adds to each link's rate
    rates: Array
    chances: Array  # 1 - exp(-rates)
    floors: Array  # the rates without any feature
    exposure: Array  # (periods, K): what each feature adds to the sum of all the node's rates
    tangent: Array  # (periods, K): the log-likelihood's slope along each feature


def new_work(data: Data, state: State) -> Work:
    (nodes, K), sides = state.Z.shape, len(state.W) * data.directions
    periods, most = data.period.max() + 1, np.diff(data.links.starts).max()
    return Work(
        W=np.empty((sides, K, K)),
        held=np.empty((nodes, K), np.uint16),
        num_held=np.zeros(nodes, np.int32),
        totals=np.zeros((periods, sides, K)),
        partners=np.zeros((periods, sides)),
        effects=np.empty((periods, most, K)),
        rates=np.empty((periods, most)),
        chances=np.empty((periods, most)),
        floors=np.empty((periods, most)),
        exposure=np.empty((periods, K)),
        tangent=np.empty((periods, K)),
    )


@kernel
def prepare(data: Data, state: State, work: Work) -> None:
    """Bring `work` up to date with the whole state."""
    K = state.Z.shape[1]
    work.totals[:], work.partners[:] = 0, 0
    for side in range(len(work.W)):
        relation, incoming = divmod(side, data.directions)
        for m in range(K):
            for k in range(K):
                work.W[side, m, k] = state.W[relation, m, k] if incoming else state.W[relation, k, m]
    for i in range(len(state.Z)):
        list_held(state, work, i)
        _add_to_totals(data, state, work, i, 1.0)


@inner
def own_activity(data: Data, state: State, i: int, side: int) -> float:
    """Node i's activity, or 0 if it has no cells on this side."""
    return state.activity[side // data.directions, i] * data.roles[i, side % data.directions]


@inner
def is_partner(data: Data, j: int, side: int) -> bool:
    return data.roles[j, data.directions - 1 - side % data.directions]


@vectorised
def add_effects(work: Work, total: Array, side: int, j: int, factor: float) -> None:
    for m in work.held[j, : work.num_held[j]]:
        weights = work.W[side, m]
        for k in range(len(total)):
            total[k] += factor * weights[k]


@inner
def add_activity(data: Data, work: Work, i: int, side: int, amount: float) -> None:
    """To node i's share of the totals."""
    if is_partner(data, i, side):
        work.partners[data.period[i], side] += amount
        add_effects(work, work.totals[data.period[i], side], side, i, amount)


@inner
def _add_to_totals(data: Data, state: State, work: Work, i: int, sign: float) -> None:
    for side in range(len(work.W)):
        add_activity(data, work, i, side, sign * state.activity[side // data.directions, i])


@shared
def record_node(data: Data, state: State, work: Work, i: int) -> None:
    """Bring node i's list of features, and its share of the totals, up to date."""
    _add_to_totals(data, state, work, i, -1.0)
    list_held(state, work, i)
    _add_to_totals(data, state, work, i, 1.0)


@inner
def list_held(state: State, work: Work, i: int) -> None:
    count = 0
    for k in range(state.Z.shape[1]):
        if state.Z[i, k]:
            work.held[i, count] = k
            count += 1
    work.num_held[i] = count


@inner
def link_rate(state: State, work: Work, r: int, source: int, target: int) -> float:
    total = state.background[r]
    for k in work.held[source, : work.num_held[source]]:
        for m in work.held[target, : work.num_held[target]]:
            total += state.W[r, k, m]
    return total * state.activity[r, source] * state.activity[r, target]


@inner
def cell_rate(data: Data, state: State, work: Work, side: int, i: int, j: int) -> float:
    """Of node i's cell with j on this side."""
    r, incoming = divmod(side, data.directions)
    return link_rate(state, work, r, j if incoming else i, i if incoming else j)
