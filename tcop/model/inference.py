"""Step 4 of TCOP in compiled code: P(x_u = 1, x_v = 1), by summing the potentials' product."""

import numpy as np

from linkprob.adjacency import find_arc
from linkprob.compiled import Array, inner, kernel, prefetch
from tcop.model.ceilings import unfitted_ceiling
from tcop.model.local import PAIR, Local, load_neighbourhood, new_local
from tcop.model.neighbourhood import Ranked, central_neighbourhood, new_search, set_source
from tcop.model.potentials import fit_factors

PUSH_ADVANTAGE = 8  # finding all gates from the source costs this much less a step than finding each alone


@kernel
def score_pairs(
    source: Array, target: Array, graph: Ranked, size: int, max_length: int, floor: float
) -> Array:
    """For ranked nodes, sorted by source. A pair that is sure to score below `floor` may get 0."""
    scores = np.empty(len(source))
    search, local = new_search(graph, size), new_local(size)
    end = 0
    while end < len(source):
        start, u, searching = end, np.int64(source[end]), 0.0
        while end < len(source) and source[end] == u:
            searching, end = searching + graph.volume[target[end]], end + 1
        all_gates = graph.volume[u] < PUSH_ADVANTAGE * searching
        set_source(graph, search, u, all_gates)
        for pair in range(start, end):
            v = np.int64(target[pair])
            _prefetch_ahead(graph, target, pair)
            if search.next_to_u[v]:
                scores[pair] = graph.weights[find_arc(graph.rows, v, u)]
                continue
            count = central_neighbourhood(graph, search, u, v, max_length, all_gates)
            if count == 2:
                scores[pair] = graph.activity[u] * graph.activity[v]
                continue
            members = search.members[:count]
            load_neighbourhood(graph, local, members)
            if floor > 0 and unfitted_ceiling(local, members, graph.activity) < floor:
                scores[pair] = 0
            else:
                scores[pair] = _both_on(local, fit_factors(local, count, PAIR))
    return scores


@inner
def _prefetch_ahead(graph: Ranked, target: Array, pair: int) -> None:
    """Each load needs the one before it, so each pair gets one step closer to being in the cache."""
    (starts, neighbours), last = graph.rows, len(target) - 1
    prefetch(starts, target[min(pair + 3, last)])
    prefetch(graph.volume, target[min(pair + 8, last)])
    prefetch(neighbours, starts[target[min(pair + 2, last)]])
    prefetch(neighbours, starts[target[min(pair + 2, last)] + 1] - 1)


@inner
def _both_on(local: Local, factors: int) -> float:
    others = 0
    for f in range(factors):
        others |= local.scopes[f] & ~PAIR
    total, state = 0.0, others
    while True:
        product = 1.0
        for f in range(factors):
            product *= local.factors[f, np.uint64((state | PAIR) & local.scopes[f])]
        total += product
        if not state:
            return total
        state = (state - 1) & others


@kernel
def describe_pair(u: int, v: int, graph: Ranked, size: int, max_length: int) -> tuple[Array, Local, int]:
    """The members, the filled scratch space and the number of factors, by the same steps as `score_pairs`."""
    search, local = new_search(graph, size), new_local(size)
    set_source(graph, search, u, np.bool_(False))
    count = central_neighbourhood(graph, search, u, v, max_length, np.bool_(False))
    load_neighbourhood(graph, local, search.members[:count])
    return search.members[:count], local, fit_factors(local, count, 0)
