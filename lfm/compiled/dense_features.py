"""Updates of Z, a row at a time, for a likelihood that is read at every cell."""

import numpy as np

from lfm.compiled.dense_cells import Cells
from lfm.compiled.dense_rows import (
    Rows,
    Work,
    flip,
    is_safe,
    load_row,
    prepare,
    prepare_feature,
    record_node,
    row_log_likelihood,
)
from lfm.compiled.dense_state import Gaussian, State, redraw_feature
from lfm.compiled.feature_law import LAZINESS, FeatureLaw, entry_log_odds
from lfm.compiled.numerics import as_int
from linkprob.compiled import Array, inner, kernel

BIRTH_EFFORT = 2.0  # an empty feature is offered to a node at this many times its prior odds


@inner
def _fill_birth_hazards(law: FeatureLaw, hazards: Array) -> None:
    for k in range(len(hazards)):
        hazards[k] = 0
        for i in range(len(law.log_odds)):
            hazards[k] += BIRTH_EFFORT * np.exp(min(entry_log_odds(law, i, k, 0), 5.0)) / len(law.log_odds)


# Not `shared`: compiled with its options, this is slower on small graphs.
@inner
def update_rows(
    cells: Cells,
    rows: Rows,
    state: State,
    work: Work,
    prior: Gaussian,
    law: FeatureLaw,
    nodes: Array,
    trade_share: float,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Try to flip every entry of these nodes, and a trade for a share of them. Return the flips and the trades.

    Most columns are empty, so those are tried only now and then, and the ratio allows for that.
    """
    prepare(cells, rows, state, work)
    Z, hazards, flips, trades = state.Z, work.birth_hazards, 0, 0
    _fill_birth_hazards(law, hazards)
    until_birth = rng.standard_exponential()
    for i in nodes:
        by_odds = load_row(cells, rows, state, work, i)
        current = row_log_likelihood(cells, rows, work, i, 0, 0, by_odds, -np.inf)
        changes = flips + trades
        for k in range(1, Z.shape[1]):
            largest = 0.0
            if not state.counts[k]:
                until_birth -= hazards[k - 1]
                if until_birth >= 0:
                    continue
                until_birth = rng.standard_exponential()
                redraw_feature(state, prior, k, rng)
                largest = prepare_feature(cells, rows, state, work, k)
                by_odds = by_odds and is_safe(work, largest)
            slack = rng.standard_exponential() - LAZINESS
            change, others = 1 - 2 * Z[i, k], state.counts[k] - Z[i, k]
            log_odds = entry_log_odds(law, i, k - 1, others)
            if not others:
                log_odds -= np.log(-np.expm1(-hazards[k - 1]))
            needed = current - change * log_odds - slack
            if slack > 0 and needed < 0:  # no log-likelihood is above 0
                flipped = row_log_likelihood(cells, rows, work, i, k, change, by_odds, needed)
                if flipped > needed:
                    flip(rows, state, work, i, k, by_odds)
                    work.extent[0] += largest
                    current, flips = flipped, flips + 1
        if rng.random() < trade_share:
            trades += _trade(cells, rows, state, work, law, i, by_odds, rng)
        if flips + trades > changes:
            record_node(cells, rows, state, work, i)
    return flips, trades


@inner
def _trade(
    cells: Cells,
    rows: Rows,
    state: State,
    work: Work,
    law: FeatureLaw,
    i: int,
    by_odds: bool,
    rng: np.random.Generator,
) -> bool:
    """Take a shared feature from node i, and give it one of those it then lacks, drawn from the conditional.

    Single flips cannot move a node from one community to another without passing through an unlikely state.
    """
    Z, held = state.Z, 0
    for k in range(1, Z.shape[1]):
        work.active[held] = k
        held += Z[i, k] and state.counts[k] > 1
    if not held:
        return False
    old = as_int(work.active[int(rng.random() * held)])
    if entry_log_odds(law, i, old - 1, state.counts[old] - 1) == np.inf:
        return False
    flip(rows, state, work, i, old, by_odds)
    new, best = old, -np.inf
    for k in range(1, Z.shape[1]):
        if state.counts[k] and not Z[i, k]:
            # The largest value with Gumbel noise is an exact draw.
            value = entry_log_odds(law, i, k - 1, state.counts[k]) - np.log(rng.standard_exponential())
            if value > best:
                value += row_log_likelihood(cells, rows, work, i, k, 1, by_odds, best - value)
                if value > best:
                    new, best = k, value
    Z[i, new] = 1
    state.counts[new] += 1
    return new != old


@kernel
def prepare_entries(cells: Cells, rows: Rows, state: State, work: Work) -> None:
    prepare(cells, rows, state, work)


@kernel
def update_entry(cells: Cells, rows: Rows, state: State, work: Work, i: int, k: int, margin: float) -> int:
    """A Gibbs update, given the entry's prior log-odds plus logistic noise. Return its new value."""
    largest = 0.0 if state.counts[k] else prepare_feature(cells, rows, state, work, k)
    by_odds = load_row(cells, rows, state, work, i) and is_safe(work, largest)
    change = 1 - 2 * state.Z[i, k]
    current = row_log_likelihood(cells, rows, work, i, k, change * 0, by_odds, -np.inf)
    needed = current - change * margin
    if row_log_likelihood(cells, rows, work, i, k, change, by_odds, needed) > needed:
        flip(rows, state, work, i, k, by_odds)
        work.extent[0] += largest
        record_node(cells, rows, state, work, i)
    return state.Z[i, k]
