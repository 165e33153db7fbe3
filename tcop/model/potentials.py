"""Step 3 of TCOP: the potentials on a neighbourhood. This construction is ours, not the paper's.

Draw one edge of the whole graph by weight, and let x_i = 1 if node i is one of its ends. The network is
the maximum-entropy distribution with that experiment's marginal on every clique.
"""

import numpy as np

from linkprob.compiled import Array, inner, kernel
from tcop.model.local import PAIR, Local, common_neighbours, fill_table, trailing_zeros
from tcop.model.proportional_fitting import fit_to_targets

ROUNDING = 1e-14


@kernel
def write_marginal(local: Local, clique: int, table: Array) -> None:
    fill_marginal(local, clique, table)


@inner
def fill_marginal(local: Local, clique: int, table: Array) -> None:
    """Both ends of an edge, one node alone, or nobody; never three nodes."""
    fill_table(table, clique, 0.0)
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
def _fill_conditional(local: Local, clique: int, separator: int, on: int, table: Array) -> None:
    fill_marginal(local, clique, table)
    fill_marginal(local, separator, local.spare)
    state = free = clique & ~on
    while True:
        cell = np.uint64(state | clique & on)
        given = local.spare[cell & np.uint64(separator)]
        table[cell] = table[cell] / given if given else 0
        if not state:
            return
        state = (state - 1) & free


@inner
def fit_factors(local: Local, count: int, on: int) -> int:
    """Fill `scopes` and `factors`, whose product is the normalised joint; return how many there are.

    Nodes that lie in one clique only are peeled off in closed form, as their conditional given the
    rest of that clique. A chordal graph peels completely. Any core that is left is fitted iteratively.

    If `on` holds nodes, the factors serve only to sum the states in which those are on. Other cells
    are not filled, and the conditionals before one of those nodes, which sum to 1, are left out.
    """
    left, factors, i = (1 << count) - 1, 0, count - 1
    while i >= 0:
        clique = local.adjacent[i] & left
        if not left >> i & 1 or clique & ~common_neighbours(local, clique):
            i -= 1
            continue
        separator, rest = 0, clique
        while rest:
            j, rest = trailing_zeros(rest), rest & (rest - 1)
            separator |= (local.adjacent[j] & left != clique) << j
        if not on or factors or clique & ~separator & on:
            _fill_conditional(local, clique, separator, on, local.factors[factors])
            local.scopes[factors], factors = clique, factors + 1
        left, i = left & ~clique | separator, count - 1
    return _fit_core(local, left, factors) if left else factors


@inner
def _fit_core(local: Local, core: int, first: int) -> int:
    """The core's maximal cliques become the factors from `first` on."""
    last = _list_cliques(local, core, first)
    for f in range(first, last):
        fill_marginal(local, local.scopes[f], local.targets[f])
    fit_to_targets(local, core, first, last)
    return last


@inner
def _list_cliques(local: Local, core: int, first: int) -> int:
    """The maximal ones, into `scopes` from `first` on. Return where they end."""
    last, rest = first, core
    while rest:
        i, rest = trailing_zeros(rest), rest & (rest - 1)
        later = local.adjacent[i] & rest
        others = later
        while others:
            if common_neighbours(local, others) & local.adjacent[i] & core == others | 1 << i:
                local.scopes[last], last = others | 1 << i, last + 1
            others = (others - 1) & later
    for f in range(first, last):  # the clique fitted last is exact: let it be the one that holds u and v
        if local.scopes[f] & PAIR == PAIR:
            local.scopes[f], local.scopes[last - 1] = local.scopes[last - 1], local.scopes[f]
    return last
