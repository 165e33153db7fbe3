"""One node's log-likelihood as a function of its features, for a likelihood that is read at every cell.

Node i's cells form one row: for each side (a relation, outgoing or incoming) and each partner j.
Giving i the feature k adds (W z_j)_k to each cell's predictor. Under the logit link the row is kept
as odds, so that trying a flip is a product of (1 + odds x factor) with no exp or log in the loop.
"""

from typing import NamedTuple

import numpy as np

from lfm.compiled.dense_cells import Cells
from lfm.compiled.dense_state import State
from lfm.compiled.likelihood_table import Table, log_probability
from lfm.compiled.numerics import LANES, add_to, aligned_zeros, as_int, exp, sum_stretches
from linkprob.compiled import Array, inner, shared, vectorised

_BLOCK = 512  # cells multiplied before a logarithm is taken
_SAFE = 300.0  # predictors within this cannot overflow or underflow as odds
RELATION, INCOMING, FIRST_PARTNER, PARTNERS, FIRST_PLACE = range(5)  # the columns of `Rows.sides`


class Rows(NamedTuple):
    """The data, as each node sees it. The sides lie along one axis of places, and a node sees a span of it."""

    sides: Array
    seen_sides: Array  # (N, 2): each node's first side, and the one after its last
    spans: Array  # (N, 2): likewise its places
    signs: Array  # node i's are signs[sign_starts[i]:sign_starts[i + 1]]
    sign_starts: Array
    link_starts: Array
    link_places: Array  # where the positive signs are, node by node
    pair_covariates: Array  # (Q, N, N)


class Work(NamedTuple):
    W: Array  # (sides, K, K): [side, partner's feature, own feature]
    node_effects: Array  # (R, 2, N): as sender and as receiver
    effects: Array  # (K, places), for the features in use
    factors: Array  # (2, K, places): exp(effects), exp(-effects)
    extent: Array  # (1,): a bound on the effects' share of any predictor
    held: Array  # (N, K): node i's features are held[i, :num_held[i]]
    num_held: Array
    predictor: Array  # of the row that is loaded
    odds: Array
    ones: Array
    column: Array
    active: Array
    values: Array
    firsts: Array  # where the loaded row starts in `effects`, for each feature that its node has
    birth_hazards: Array  # (K - 1,)


def new_work(rows: Rows, state: State) -> Work:
    (nodes, K), places = state.Z.shape, rows.spans[-1, 1]
    by_place = aligned_zeros.py_func((3 * K + 3) * places, float).reshape(-1, places)
    by_place[-1] = 1
    return Work(
        W=np.empty((len(rows.sides), K, K)),
        node_effects=np.zeros((len(state.W), 2, nodes)),
        effects=by_place[:K],
        factors=by_place[K : 3 * K].reshape(2, K, places),
        extent=np.zeros(1),
        held=np.empty((nodes, K), np.uint16),
        num_held=np.zeros(nodes, np.int64),
        predictor=by_place[-3],
        odds=by_place[-2],
        ones=by_place[-1],
        column=np.empty(K),
        active=np.empty(K, np.uint16),
        values=np.empty(K),
        firsts=np.empty(K, np.int64),
        birth_hazards=np.empty(K - 1),
    )


@shared
def prepare(cells: Cells, rows: Rows, state: State, work: Work) -> None:
    """Bring `work` up to date with the whole state."""
    nodes = len(state.Z)
    work.node_effects[:] = 0
    for r in range(len(state.W)):
        for row, column, value in zip(cells.design_rows, cells.design_columns, cells.design_values):
            work.node_effects[r, row // nodes, row % nodes] += value * state.coefficients[r, column]
    work.extent[0] = 0
    active = work.active[: _list_active(state, work)]
    for k in active:
        _copy_weights(rows, state, work, k)
    for j in range(nodes):
        _set_effects(rows, state, work, j, active, False)
    for k in active[: len(active) * cells.logit]:
        _set_factors(work, k)


@shared
def prepare_feature(cells: Cells, rows: Rows, state: State, work: Work, k: int) -> float:
    """Make an empty feature ready to be tried; return its largest effect."""
    largest = 0.0
    _copy_weights(rows, state, work, k)
    for side in range(len(rows.sides)):
        W, effects = work.W[side, :, k], work.effects[k, rows.sides[side, FIRST_PLACE] :]
        for partner in range(rows.sides[side, PARTNERS]):
            j, total = np.uint64(rows.sides[side, FIRST_PARTNER] + partner), 0.0
            for place in range(work.num_held[j]):
                total += W[work.held[j, place]]
            effects[partner] = total
            largest = max(largest, abs(total))
    if cells.logit:
        _set_factors(work, k)
    return largest


@shared
def record_node(cells: Cells, rows: Rows, state: State, work: Work, j: int) -> None:
    """After a change to node j's features."""
    _set_effects(rows, state, work, j, work.active[: _list_active(state, work)], cells.logit)


@inner
def _list_active(state: State, work: Work) -> int:
    size = 0
    for k in range(len(state.counts)):
        work.active[size] = k
        size += state.counts[k] > 0
    return size


@inner
def _copy_weights(rows: Rows, state: State, work: Work, k: int) -> None:
    for side in range(len(rows.sides)):
        W, incoming = state.W[rows.sides[side, RELATION]], rows.sides[side, INCOMING]
        for m in range(len(W)):
            work.W[side, k, m] = W[k, m] if incoming else W[m, k]
            work.W[side, m, k] = W[m, k] if incoming else W[k, m]


@inner
def _set_factors(work: Work, k: int) -> None:
    effects, up, down = work.effects[k], work.factors[0, k], work.factors[1, k]
    for place in range(len(effects)):
        up[place] = exp(effects[place])
        down[place] = 1 / up[place]


@inner
def _set_effects(rows: Rows, state: State, work: Work, j: int, active: Array, with_factors: bool) -> None:
    """Record what node j's features contribute to its partners' rows."""
    count = 0
    for k in active:
        work.held[j, count] = k
        count += state.Z[j, k]
    work.num_held[j], extent, top = count, 0.0, active[-1] + 1
    for side in range(len(rows.sides)):
        partner = j - rows.sides[side, FIRST_PARTNER]
        if not 0 <= partner < rows.sides[side, PARTNERS]:
            continue
        work.column[:top] = 0
        for m in work.held[j, :count]:
            add_to(work.column, work.W[side, m], top)
        place, total = np.uint64(rows.sides[side, FIRST_PLACE] + partner), 0.0
        for a in range(len(active)):
            work.effects[active[a], place] = work.values[a] = work.column[active[a]]
            total += abs(work.values[a])
        extent = max(extent, total)
        if with_factors:
            for a in range(len(active)):
                work.values[a] = exp(work.values[a])
            for a in range(len(active)):
                work.factors[0, active[a], place] = work.values[a]
                work.factors[1, active[a], place] = 1 / work.values[a]
    work.extent[0] = max(work.extent[0], extent)


@shared
def load_row(cells: Cells, rows: Rows, state: State, work: Work, i: int) -> bool:
    """Fill node i's predictors and odds; return whether the odds may be used."""
    first, last = rows.spans[i, 0], rows.spans[i, 1]
    predictor, unsafe = work.predictor[first:last], 0
    firsts = work.firsts[: work.num_held[i]]
    for place in range(len(firsts)):
        firsts[place] = work.held[i, place] * work.effects.shape[1] + first
    for start in range(0, len(predictor), LANES):
        sum_stretches(predictor, start, work.effects, firsts)
    if state.coefficients.shape[1]:
        _add_terms(rows, state, work, i)
        for place in range(len(predictor)):
            unsafe += abs(predictor[place]) > _SAFE
    if unsafe or not cells.logit or not is_safe(work, 0.0):
        return False
    odds, signs = work.odds[first:last], rows.signs[rows.sign_starts[i] :]
    for place in range(len(predictor)):
        odds[place] = exp(predictor[place]) * abs(signs[place])
    return True


@inner
def is_safe(work: Work, extra: float) -> bool:
    """Whether odds may be used, were every effect larger by this much."""
    return work.extent[0] + extra <= _SAFE


@inner
def _add_terms(rows: Rows, state: State, work: Work, i: int) -> None:
    for side in range(rows.seen_sides[i, 0], rows.seen_sides[i, 1]):
        r, incoming, first = (
            rows.sides[side, RELATION],
            rows.sides[side, INCOMING],
            rows.sides[side, FIRST_PARTNER],
        )
        part = work.predictor[rows.sides[side, FIRST_PLACE] :][: rows.sides[side, PARTNERS]]
        own, others = work.node_effects[r, incoming, i], work.node_effects[r, 1 - incoming, first:]
        for j in range(len(part)):
            part[j] += own + others[j]
        for q in range(len(rows.pair_covariates)):
            values, coefficient = (
                rows.pair_covariates[q],
                state.coefficients[r, q - len(rows.pair_covariates)],
            )
            for j in range(len(part)):
                part[j] += coefficient * (values[first + j, i] if incoming else values[i, first + j])


@vectorised
def _product(odds: Array, factors: Array) -> float:
    product = 1.0
    for place in range(len(odds)):
        product *= 1 + odds[place] * factors[place]
    return product


@shared
def _tabled(table: Table, rows: Rows, work: Work, i: int, k: int, change: int, floor: float) -> float:
    """No term is above 0, so the sum stops once it is below `floor`. Links come first, as they weigh most."""
    signs, first, total = rows.signs[rows.sign_starts[i] :], rows.spans[i, 0], 0.0
    predictor, effects = work.predictor[first : rows.spans[i, 1]], work.effects[k, first:]
    for link in rows.link_places[rows.link_starts[i] : rows.link_starts[i + 1]]:
        place = np.uint64(link - first)
        total += log_probability(table, signs[place], predictor[place] + change * effects[place])
    for start in range(0, len(predictor), LANES):
        if total < floor:
            break
        for lane in range(LANES):
            place = np.uint64(start + lane)
            total += log_probability(table, min(signs[place], 0), predictor[place] + change * effects[place])
    return total


@inner
def row_log_likelihood(
    cells: Cells, rows: Rows, work: Work, i: int, k: int, change: int, by_odds: bool, floor: float
) -> float:
    """Of node i's loaded row, were feature k switched on (change = 1), off (-1) or left (0).

    If it is below `floor`, some other value below that may be returned.
    """
    effects, first, last = work.effects[k], rows.spans[i, 0], rows.spans[i, 1]
    if by_odds:
        factors, total = work.factors[(1 - change) // 2, k] if change else work.ones, 0.0
        for start in range(first, last, _BLOCK):
            end = min(start + _BLOCK, last)
            total -= np.log(_product(work.odds[start:end], factors[start:end]))
        if total > -np.inf:
            for link in range(rows.link_starts[i], rows.link_starts[i + 1]):
                place = rows.link_places[np.uint64(link)]
                total += work.predictor[place] + change * effects[place]
            return total
    return _tabled(cells.table, rows, work, i, as_int(k), as_int(change), floor)


@inner
def flip(rows: Rows, state: State, work: Work, i: int, k: int, by_odds: bool) -> None:
    """In Z and in node i's loaded row."""
    first, last, change = rows.spans[i, 0], rows.spans[i, 1], 1 - 2 * state.Z[i, k]
    effects, predictor = work.effects[k, first:last], work.predictor[first:last]
    for place in range(len(effects)):
        predictor[place] += change * effects[place]
    if by_odds:
        factors, odds = work.factors[state.Z[i, k], k, first:last], work.odds[first:last]
        for place in range(len(odds)):
            odds[place] *= factors[place]
    state.Z[i, k] += change
    state.counts[k] += change
