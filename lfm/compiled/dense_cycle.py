"""The compiled moves of a likelihood that is read at every cell, in turn and several times over.

On a small graph one sweep takes less time than a call from Python, so the loop is in here.
"""

from typing import NamedTuple

import numpy as np

from lfm.compiled.dense_cells import Cells
from lfm.compiled.dense_columns import complement_columns
from lfm.compiled.dense_features import update_rows
from lfm.compiled.dense_rows import Rows, Work
from lfm.compiled.dense_scales import Groups, stretch, update_groups
from lfm.compiled.dense_state import Gaussian, State, redraw_feature
from lfm.compiled.dense_weights import hamiltonian
from lfm.compiled.feature_law import FeatureLaw, choose_candidate
from linkprob.compiled import Array, kernel


class Plan(NamedTuple):
    sweeps: int
    nodes: Array  # whose features move
    trade_share: float  # of the rows
    leaps: int  # of Hamiltonian Monte Carlo; 0 holds W and the terms


class Outcome(NamedTuple):
    """Sums over the sweeps."""

    flips: int
    trades: int
    complements: int
    stretches: float
    acceptance: Array  # of Hamiltonian Monte Carlo, by relation


@kernel
def cycle(
    cells: Cells,
    rows: Rows,
    state: State,
    work: Work,
    prior: Gaussian,
    groups: Groups,
    law: FeatureLaw,
    plan: Plan,
    steps: Array,
    rng: np.random.Generator,
) -> Outcome:
    stretches = 0.0
    flips, trades, complements, acceptance = 0, 0, 0, np.zeros(len(state.W))
    for _ in range(plan.sweeps):
        if len(plan.nodes):
            flipped, traded = update_rows(
                cells, rows, state, work, prior, law, plan.nodes, plan.trade_share, rng
            )
            flips, trades = flips + flipped, trades + traded
        if len(plan.nodes) == len(state.Z):
            complements += complement_columns(state, prior, law, rng)
            choose_candidate(law, state.counts[1:], rng)
        if plan.leaps:
            update_groups(state, prior, groups, rng)
            likelihoods = hamiltonian(cells, state, prior, steps, plan.leaps, acceptance, rng)
            stretches += stretch(cells, state, prior, groups, likelihoods, rng)
    # Empty features get their weights back, as if they were born one after another.
    drawn = State(state.Z, state.counts.copy(), state.W, state.coefficients)
    for k in range(len(state.counts)):
        if not drawn.counts[k]:
            redraw_feature(drawn, prior, k, rng)
            drawn.counts[k] = 1
    return Outcome(flips, trades, complements, stretches, acceptance)
