"""Newton's method for the potentials, where proportional fitting is slow.

That is so when the state with a whole cycle on holds much of its edges' probability, as each match then
undoes the last. No clique has three nodes on, so the joint is a product of terms: a constant, and one for
each node and each edge that is on. A step multiplies these terms. The joint thus keeps its form, and
proportional fitting can go on from any step; it alone decides when the fit is done.
"""

from typing import Any

import numpy as np

from linkprob.compiled import Array, inner, shared, vectorised
from tcop.model.local import Local, trailing_zeros

MAX_STEPS = 50
LONGEST_STEP = 1.0  # in the logarithm of any term
LAST_STEP = 1e-4  # the error after a step is about its square
ONE: Any = np.uint64(1)  # unsigned indices spare numba its check for negative ones


@shared
def newton_steps(local: Local, core: int, first: int, last: int) -> None:
    """Bring `joint` and `factors[first:last]` closer to the targets."""
    count = np.uint64(_list_terms(local, core))
    for _ in range(MAX_STEPS):
        _write_system(local, core, count)
        if not _solve(local.system, count):
            break
        longest, total = 0.0, 0.0
        for t in range(count):
            longest, total = max(longest, abs(local.system[t, count])), total + local.system[t, count]
        if not np.isfinite(total):
            break
        damping = LONGEST_STEP / max(longest, LONGEST_STEP)
        for t in range(count):
            step = damping * local.system[t, count]
            ratio = (2 + step) / (2 - step)  # close to exp(step), and cheaper
            local.moved[t] *= ratio
            _multiply(local.joint, core, local.terms[t], ratio)
        if longest < LAST_STEP:
            break
    for t in range(count):
        home = first
        while local.terms[t] & ~local.scopes[home]:
            home += 1
        _multiply(local.factors[home], local.scopes[home], local.terms[t], local.moved[t])


@inner
def _list_terms(local: Local, core: int) -> int:
    """Fill `terms` and `goals`, and return how many there are."""
    local.terms[0], local.goals[0], count, rest = 0, 1.0, 1, core
    while rest:
        i, rest = trailing_zeros(rest), rest & (rest - 1)
        activity, others = local.outside[i], local.adjacent[i] & ~(1 << i)
        while others:
            j, others = trailing_zeros(others), others & (others - 1)
            activity += local.weights[i, j]
            if rest >> j & 1:
                local.terms[count], local.goals[count] = 1 << i | 1 << j, local.weights[i, j]
                count += 1
        local.terms[count], local.goals[count] = 1 << i, activity
        count += 1
    for t in range(count):
        local.moved[t] = 1.0
    return count


@inner
def _write_system(local: Local, core: int, count: int) -> None:
    """How each term's probability changes with each term's logarithm, and how far it is from its goal."""
    all_on, state = local.spare, core
    while state:
        all_on[np.uint64(state)], state = local.joint[np.uint64(state)], (state - 1) & core
    all_on[0], nodes = local.joint[0], core
    while nodes:  # sum over the supersets of each state, a node at a time
        node, nodes = nodes & -nodes, nodes & (nodes - 1)
        state = rest = core - node
        while state:
            all_on[np.uint64(state)] += all_on[np.uint64(state + node)]
            state = (state - 1) & rest
        all_on[0] += all_on[np.uint64(node)]
    for t in range(count):
        for other in range(t, count):
            local.system[t, other] = all_on[np.uint64(local.terms[t] | local.terms[other])]
        local.system[t, count] = local.goals[t] - local.system[t, t]


@vectorised
def _solve(system: Array, count: Any) -> bool:
    """Gaussian elimination on the upper triangle. The solution replaces column `count`."""
    for t in range(count):
        if not system[t, t] > 0:
            return False
        system[t, t] = inverse = 1 / system[t, t]
        for row in range(t + ONE, count):
            share = system[t, row] * inverse
            for column in range(row, count + ONE):
                system[row, column] -= share * system[t, column]
    for done in range(count):
        t = count - ONE - done
        system[t, count] = solved = system[t, count] * system[t, t]
        for row in range(t):
            system[row, count] -= system[row, t] * solved
    return True


@inner
def _multiply(table: Array, nodes: int, term: int, ratio: float) -> None:
    """The cells in which all of `term` is on."""
    state = rest = nodes - term
    while state:
        table[np.uint64(state + term)] *= ratio
        state = (state - 1) & rest
    table[np.uint64(term)] *= ratio
