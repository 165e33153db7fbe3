"""Iterative proportional fitting: potentials whose product has given marginals on the cliques."""

import numpy as np

from linkprob.compiled import inner
from tcop.model.local import Local, fill_table
from tcop.model.newton import newton_steps

TOLERANCE = 1e-9
MAX_ROUNDS = 200
# Most fits end within five rounds. One whose error is this large after three would take dozens.
JUDGED_ROUND, SLOW_ERROR = 3, 0.05
PATIENCE = 25  # rounds, after which any fit counts as slow
_ONE = np.uint64(1)


@inner
def fit_to_targets(local: Local, core: int, first: int, last: int) -> None:
    """Fill `factors[first:last]`, whose `scopes` are the maximal cliques of `core`."""
    for f in range(first, last):
        fill_table(local.factors[f], local.scopes[f], 1.0)
    fill_table(local.joint, core, 1.0)
    for rounds in range(1, MAX_ROUNDS + 1):
        error = 0.0
        for f in range(first, last):
            all_but_one = local.scopes[f] & (local.scopes[f] - 1)
            is_edge = not all_but_one & (all_but_one - 1)
            error = max(error, _match_edge(local, f, core) if is_edge else _match_marginal(local, f, core))
        if error < TOLERANCE:
            return
        if (rounds == JUDGED_ROUND and error > SLOW_ERROR) or rounds % PATIENCE == 0:
            newton_steps(local, core, first, last)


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
