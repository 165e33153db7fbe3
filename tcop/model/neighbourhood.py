"""Step 2 of TCOP: the central neighbourhood of a pair.

It holds u, v and whole simple paths between them: shorter first, then by the summed activity of
their inner nodes, skipping any that do not fit. Nodes are numbered from the most active down, ties by
name, so that every row of neighbours is in that order and a search can stop at the first hopeless one.
Of equal paths, the first found from v wins.
"""

from typing import NamedTuple

import numpy as np

from linkprob.adjacency import Rows
from linkprob.arithmetic import rounded
from linkprob.compiled import Array, inner, kernel, prefetch
from tcop.history import History

ACTIVITY_BITS = 24
_NONE = -1
LONG_ROW = 64  # neighbours; a shorter row is read as quickly as it is cut
KEPT_GATES = 4  # of each node. Finding a further one means reading the node's row, which may be long.


class Ranked(NamedTuple):
    """The weighted graph, its nodes renumbered by activity."""

    rows: Rows
    weights: Array  # per arc, as shares of the whole graph's weight
    activity: Array
    key: Array  # activity, rounded so that equal values compare equal whatever the order of summing
    volume: Array


def rank_nodes(history: History, weights: Array) -> tuple[Ranked, Array]:
    """Also return each ranked node's position in the history."""
    activity = history.by_node(weights)
    key = rounded(activity, ACTIVITY_BITS)
    order = np.argsort(-key, kind="stable")
    starts = np.append(0, np.cumsum(history.degree[order])).astype(np.uint32)
    # numpy, unlike numba, puts large arrays on huge pages, where scattered reads are faster.
    rows, moved = Rows(starts, np.empty(len(weights), np.uint32)), np.empty(len(weights))
    _renumber(history.rows, weights, order, rows, moved)
    return Ranked(rows, moved, activity[order], key[order], history.volume[order]), order


@kernel
def _renumber(rows: Rows, weights: Array, order: Array, renumbered: Rows, moved: Array) -> None:
    (starts, neighbours), filled = renumbered, np.empty(len(order), np.int64)
    for rank, node in enumerate(order):
        filled[node] = starts[rank]
    for rank, node in enumerate(order):
        for arc in range(rows.starts[node], rows.starts[node + 1]):
            other = rows.neighbours[arc]
            neighbours[filled[other]], moved[filled[other]] = rank, weights[arc]
            filled[other] += 1


class Search(NamedTuple):
    """Scratch space. A gate of node c is a common neighbour of c and u."""

    # (N,): the source's stamp plus the node's count of kept gates. Sources ascend, so nothing is cleared between them.
    known: Array
    gates: Array  # (N, KEPT_GATES): the most active ones
    bridged: Array  # the long rows of u's neighbours, cut down to the nodes that have another gate too
    spans: Array  # (N, 2): where each of those rows starts and ends
    next_to_u: Array  # (N,)
    chosen: Array  # (N,): whether the node is in `members`
    members: Array  # the neighbourhood: u, v, then the rest
    path: Array  # v, then the inner nodes so far
    cursors: Array
    best: Array  # the inner nodes of the best path so far


@kernel
def new_search(graph: Ranked, size: int) -> Search:
    nodes = len(graph.activity)
    members, path, cursors, best = np.zeros((4, size), np.uint32)
    known, gates = np.zeros(nodes, np.uint32), np.zeros((nodes, KEPT_GATES), np.uint32)
    bridged, spans = np.empty(len(graph.weights) + 1, np.uint32), np.empty((nodes, 2), np.uint32)
    next_to_u, chosen = np.zeros((2, nodes), np.int8)
    return Search(known, gates, bridged, spans, next_to_u, chosen, members, path, cursors, best)


@inner
def _stamp(u: int) -> int:
    return (KEPT_GATES + 1) * (u + 1)


@inner
def set_source(graph: Ranked, search: Search, u: int, all_gates: bool) -> None:
    """With `all_gates`, find every node's gates now; otherwise each is found when needed."""
    (starts, neighbours), known, previous, stamp = graph.rows, search.known, search.members[0], _stamp(u)
    for a in neighbours[starts[previous] : starts[previous + 1]]:
        search.next_to_u[a] = 0
    search.members[0] = u
    for a in neighbours[starts[u] : starts[u + 1]]:
        search.next_to_u[a] = 1
        prefetch(neighbours, starts[a])
    if all_gates:
        for a in neighbours[starts[u] : starts[u + 1]]:
            for c in neighbours[starts[a] : starts[a + 1]]:
                count = max(known[c] - stamp, 0)
                if count < KEPT_GATES:
                    search.gates[c, count], known[c] = a, stamp + count + 1
        _cut_rows(graph.rows, search, u)


@inner
def _cut_rows(rows: Rows, search: Search, u: int) -> None:
    """A hub between u and v has a long row, of which little leads back to u by another way."""
    (starts, neighbours), one_gate, end = rows, _stamp(u) + 1, 0
    for a in neighbours[starts[u] : starts[u + 1]]:
        if starts[a + 1] - starts[a] < LONG_ROW:
            continue
        search.spans[a, 0] = end
        for c in neighbours[starts[a] : starts[a + 1]]:
            search.bridged[np.uint64(end)] = c
            end += (search.known[c] > one_gate) & (c != u)
        search.spans[a, 1] = end


@inner
def central_neighbourhood(
    graph: Ranked, search: Search, u: int, v: int, max_length: int, all_gates: bool
) -> int:
    """Fill `search.members`, and return how many there are. `set_source` must have been called for u."""
    (starts, neighbours), members, count = graph.rows, search.members, 2
    members[1], search.path[0] = v, v
    for z in neighbours[starts[v] : starts[v + 1]]:
        members[np.uint64(count)] = z  # overwritten unless it is a common neighbour, which saves a branch
        count += search.next_to_u[z]
        if count == len(members):
            return count
    if starts[u] == starts[u + 1]:
        return count
    for z in members[:count]:
        _choose(graph, search, z)
    for inner_nodes in range(2, min(max_length, len(members) - 1)):
        while count < len(members) and _find_best_path(
            graph, search, inner_nodes, len(members) - count, all_gates
        ):
            for z in search.best[:inner_nodes]:
                if not search.chosen[z]:
                    _choose(graph, search, z)
                    members[count] = z
                    count += 1
    for z in members[:count]:
        search.chosen[z] = 0
    return count


@inner
def _choose(graph: Ranked, search: Search, node: int) -> None:
    """What the potentials need of it can load while the search goes on."""
    search.chosen[node] = 1
    prefetch(graph.activity, node)
    prefetch(graph.rows.neighbours, graph.rows.starts[node])
    prefetch(graph.weights, graph.rows.starts[node])


@inner
def _find_best_path(graph: Ranked, search: Search, inner_nodes: int, room: int, all_gates: bool) -> bool:
    """Depth first from v, over all but the last two inner nodes, for the best path that adds a node and fits."""
    (starts, neighbours), path, cursors, u = graph.rows, search.path, search.cursors, search.members[0]
    if inner_nodes == 2:
        return _finish(graph, search, 0, 0.0, 0, room, all_gates, 0.0) > 0
    best, depth, top_gate = 0.0, 0, graph.key[neighbours[starts[u]]]
    cursors[0] = starts[path[0]]
    for b in neighbours[starts[path[0]] : starts[path[0] + 1]]:
        prefetch(neighbours, starts[b])
        prefetch(neighbours, starts[b + 1] - 1)
        prefetch(graph.key, b)
    while depth >= 0:
        if cursors[depth] == starts[path[depth] + 1]:
            depth -= 1
            continue
        b = neighbours[cursors[depth]]
        cursors[depth] += 1
        total, added, repeats = graph.key[b], 1 - search.chosen[b], b == u or b == path[0]
        for z in path[1 : depth + 1]:
            total, added, repeats = total + graph.key[z], added + 1 - search.chosen[z], repeats or z == b
        if total + (inner_nodes - depth - 2) * graph.key[0] + top_gate <= best:
            depth -= 1
        elif not repeats and added <= room:
            path[depth + 1] = b
            if depth + 3 == inner_nodes:
                best = _finish(graph, search, depth + 1, total, added, room, all_gates, best)
            else:
                depth += 1
                cursors[depth] = starts[b]
    return best > 0


@inner
def _finish(
    graph: Ranked,
    search: Search,
    depth: int,
    total: float,
    added: int,
    room: int,
    all_gates: bool,
    best: float,
) -> float:
    """Try to end `path[:depth + 1]` with a node c and a gate a; return the best summed activity so far."""
    (starts, neighbours), key = graph.rows, graph.key
    known, path, u = search.known, search.path, search.members[0]
    top = np.int64(starts[u])
    while top < starts[u + 1] and _on_path(path, depth, neighbours[top]):
        top += 1
    if top == starts[u + 1]:
        return best
    top_gate, stamp = key[neighbours[top]], _stamp(u)
    b = path[depth]
    enough = stamp + 1 + search.next_to_u[b]  # b cannot be the gate of c too
    if starts[b + 1] - starts[b] >= LONG_ROW and all_gates and search.next_to_u[b]:
        row = search.bridged[search.spans[b, 0] : search.spans[b, 1]]
    else:
        row = neighbours[starts[b] : starts[b + 1]]
    if len(row) == 0 or total + key[row[0]] + top_gate <= best:
        return best
    for c in row:
        if all_gates and known[c] < enough:  # most end here, before their key is loaded
            continue
        if total + key[c] + top_gate <= best:
            break
        if known[c] < stamp:
            _find_gates(graph.rows, search, u, c)
        if known[c] < enough:
            continue
        with_c = added + 1 - search.chosen[c]
        if c == u or with_c > room or _on_path(path, depth, c):
            continue
        a, arc, tried = np.int64(search.gates[c, 0]), np.int64(starts[c]), 0
        while a != _NONE and total + key[c] + key[a] > best:
            if 0 < with_c + 1 - search.chosen[a] <= room and not _on_path(path, depth, a):
                best = total + key[c] + key[a]
                for step in range(depth):
                    search.best[step] = path[step + 1]
                search.best[depth], search.best[depth + 1] = c, a
                break
            tried += 1
            if tried < KEPT_GATES:
                a = np.int64(search.gates[c, tried]) if tried < known[c] - stamp else np.int64(_NONE)
                continue
            while arc < starts[c + 1] and (neighbours[arc] <= a or not search.next_to_u[neighbours[arc]]):
                arc += 1
            a = np.int64(neighbours[arc] if arc < starts[c + 1] else _NONE)
    return best


@inner
def _on_path(path: Array, depth: int, node: int) -> bool:
    step = 0
    while step <= depth and path[step] != node:
        step += 1
    return step <= depth


@inner
def _find_gates(rows: Rows, search: Search, u: int, c: int) -> None:
    count = 0
    for a in rows.neighbours[rows.starts[c] : rows.starts[c + 1]]:
        if search.next_to_u[a]:
            search.gates[c, count], count = a, count + 1
            if count == KEPT_GATES:
                break
    search.known[c] = _stamp(u) + count
