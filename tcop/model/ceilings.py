"""How high TCOP can score an unlinked pair (u, v): before its neighbourhood is known, and before that is fitted.

Where no path of nodes that are on joins u to v, they are all but independent. That part of the score is at
most the product of the activities over P(all off). The two ceilings bound the rest.
"""

import numpy as np

from linkprob.adjacency import Rows
from linkprob.compiled import Array, inner, kernel
from tcop.bounds import Bounds
from tcop.history import History
from tcop.model.local import Local, trailing_zeros

# Both cover proportional fitting that stops early. Its errors multiply in the second ceiling.
MARGIN = 1.1
MARGIN_OF_PRODUCTS = 2.0
# Below this, a few nodes hold so much of the weight that the activity is the better bound.
LEAST_ALL_OFF = 0.1


def joint_bounds(history: History, weights: Array, size: int, max_length: int) -> Bounds:
    """From the edges around each end alone. `weights` are per arc, as shares of the whole graph's.

    Given its neighbours in the network, u is independent of v. Let y_z be the probability that u, its
    neighbour z and another neighbour are on. Two or more are then on with probability at most sum(y_z) / 2.
    With probability w_uz - y_z only z is, and a path must go on from z. If z's other edges in the network
    weigh o, one does with probability at most o / (s_z - y_z). So z adds at most the maximum over y of
    y / 2 + (w - y) o / (s - y): often half its edge.
    """
    activity = history.by_node(weights)
    all_off = 1 - np.sort(activity)[1 - size :].sum()
    if all_off < LEAST_ALL_OFF:
        return Bounds(max_length, activity, MARGIN * activity)
    ceiling = _node_ceilings(history.rows, weights, activity, all_off, size - 2)
    return Bounds(max_length, activity, MARGIN * ceiling, near=MARGIN / all_off)


@kernel
def _node_ceilings(rows: Rows, weights: Array, activity: Array, all_off: float, count: int) -> Array:
    """(N, count): column j is for a node with j + 1 neighbours in the network."""
    heaviest = np.zeros((len(activity), count))
    for u in range(len(activity)):
        for weight in weights[rows.starts[u] : rows.starts[u + 1]]:
            _keep_largest(heaviest[u], weight)
    most_onward = heaviest.sum(axis=1)
    ceiling, largest = np.empty((len(activity), count)), np.empty(count)
    for u in range(len(activity)):
        for column in range(count):
            most_shared = heaviest[u, 1 : column + 1].sum()  # y_z takes another of u's edges
            largest[:] = 0
            for arc in range(rows.starts[u], rows.starts[u + 1]):
                z = rows.neighbours[arc]
                rest = max(activity[z] - weights[arc], 0.0)
                onward = min(most_onward[z], rest) / all_off
                _keep_largest(largest, _most_added(weights[arc], rest, onward, most_shared))
            ceiling[u, column] = largest[: column + 1].sum()
    return ceiling


@inner
def _most_added(weight: float, rest: float, onward: float, most_shared: float) -> float:
    """The maximum of y / 2 + (w - y) o / (s - y), where `rest` is s - w."""
    alone = min(max(np.sqrt(2 * onward * rest) - rest, weight - most_shared, 0.0), weight)  # w - y
    passed_on = alone * onward / (alone + rest) if alone else 0.0
    return min((weight - alone) / 2 + passed_on, weight)


@inner
def _keep_largest(largest: Array, value: float) -> None:
    for place in range(len(largest)):
        largest[place], value = max(largest[place], value), min(largest[place], value)


@inner
def unfitted_ceiling(local: Local, members: Array, activity: Array) -> float:
    """From a loaded neighbourhood.

    The network has a factor for each node and each edge that is on. So a connected set of nodes is on, and
    its neighbours off, with probability at most prod(w / P(all off)) over its edges, divided by
    outside^(degree - 1) for each node, where `outside` is the node's weight to the rest of the graph.
    """
    all_off = 1.0
    for node in members:
        all_off -= activity[node]
    if all_off < LEAST_ALL_OFF:
        return np.inf
    joined = 0.0
    for state in range(3, 1 << len(members), 4):
        joined += _joined_ceiling(local, state, all_off)
    return MARGIN * activity[members[0]] * activity[members[1]] / all_off + MARGIN_OF_PRODUCTS * joined


@inner
def _joined_ceiling(local: Local, state: int, all_off: float) -> float:
    """0 for a state that has a lone node or a triangle: the first is not connected, the second impossible."""
    above, below, rest = 1.0, 1.0, state
    while rest:
        i, rest = trailing_zeros(rest), rest & (rest - 1)
        around = local.adjacent[i] & state & ~(1 << i)
        if not around:
            return 0.0
        while around:
            j, around = trailing_zeros(around), around & (around - 1)
            if local.adjacent[j] & around:
                return 0.0
            if j > i:
                above *= local.weights[i, j]
                below *= all_off
            if around:
                below *= local.outside[i]
    return above / below if above else np.inf  # `above` is 0 only if it has underflowed
