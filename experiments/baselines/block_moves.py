"""Collapsed Gibbs sweeps for the two block models. `counts[r, k, l, y]` tallies the cells of outcome y in a block."""

import numpy as np

from linkprob.compiled import Array, inner, kernel


@inner
def _tally(counts: Array, r: int, k: int, m: int, outcome: int, amount: int, directed: bool) -> None:
    counts[r, k, m, outcome] += amount
    if not directed and k != m:
        counts[r, m, k, outcome] += amount


@kernel
def block_counts(
    cells: Array, outcomes: Array, roles: Array, relations: int, classes: int, directed: bool
) -> Array:
    """`roles` holds the class of each cell's source and target."""
    counts = np.zeros((relations, classes, classes, 2), np.int32)
    for cell in range(len(cells)):
        _tally(counts, cells[cell, 0], roles[cell, 0], roles[cell, 1], outcomes[cell], 1, directed)
    return counts


@inner
def _move(counts: Array, own: Array, occupied: Array, k: int, amount: int, directed: bool) -> None:
    for r in range(own.shape[0]):
        for m in occupied:
            for outcome in range(2):
                _tally(counts, r, k, m, outcome, amount * own[r, 0, m, outcome], directed)
                if directed:
                    counts[r, m, k, outcome] += amount * own[r, 1, m, outcome]


@inner
def _gain(log_gamma: Array, block: Array, absent: int, present: int) -> float:
    """The log predictive probability of further cells in a Beta-Bernoulli block."""
    old_absent, old_present = np.uint32(block[0]), np.uint32(block[1])  # unsigned indices need no check
    return (
        log_gamma[0, old_absent + absent] - log_gamma[0, old_absent]
        + log_gamma[1, old_present + present] - log_gamma[1, old_present]
        - log_gamma[2, old_absent + old_present + absent + present] + log_gamma[2, old_absent + old_present]
    )  # fmt: skip


@kernel
def irm_sweep(
    matrix: Array,
    labels: Array,
    counts: Array,
    log_gamma: Array,
    alpha: float,
    directed: bool,
    rng: np.random.Generator,
) -> None:
    """`matrix` is (R, N, N) with -1 for unknown cells. `log_gamma[., n]` is lgamma of n + b, n + a and n + a + b,
    each up to a constant.
    """
    relations, room = counts.shape[:2]
    sizes, own = np.bincount(labels, minlength=room), np.empty((relations, 2, room, 2), np.uint32)
    for i in rng.permutation(len(labels)):
        own[:] = 0
        for r in range(relations):
            for j in range(len(labels)):
                if matrix[r, i, j] >= 0:
                    own[r, 0, labels[j], matrix[r, i, j]] += 1
                if directed and matrix[r, j, i] >= 0:
                    own[r, 1, labels[j], matrix[r, j, i]] += 1
        sizes[labels[i]] -= 1
        occupied, best, spare = np.flatnonzero(sizes).astype(np.uint32), -np.inf, np.argmin(sizes)
        _move(counts, own, occupied, labels[i], -1, directed)
        for k in range(room):
            if sizes[k] or k == spare:
                value = np.log(sizes[k] if sizes[k] else alpha) - np.log(rng.standard_exponential())
                for r in range(relations):
                    for m in occupied:
                        out, into = own[r, 0, m], own[r, 1, m]
                        if m == k:
                            value += _gain(log_gamma, counts[r, k, k], out[0] + into[0], out[1] + into[1])
                        else:
                            value += _gain(log_gamma, counts[r, k, m], out[0], out[1])
                            if directed:
                                value += _gain(log_gamma, counts[r, m, k], into[0], into[1])
                if value > best:
                    best, labels[i] = value, k
        _move(counts, own, occupied, labels[i], 1, directed)
        sizes[labels[i]] += 1


@kernel
def mmsb_sweep(
    cells: Array, outcomes: Array, roles: Array, counts: Array, held: Array, prior: Array, alpha: float,
    directed: bool, rng: np.random.Generator,
) -> None:  # fmt: skip
    """Redraw the class that each end of each cell acts in. `held[i, k]` counts node i's ends in class k."""
    cumulative = np.empty(held.shape[1])
    for cell in range(len(cells)):
        r, outcome = cells[cell, 0], outcomes[cell]
        _tally(counts, r, roles[cell, 0], roles[cell, 1], outcome, -1, directed)
        for end in range(2):
            node, other, total = cells[cell, 1 + end], roles[cell, 1 - end], 0.0
            held[node, roles[cell, end]] -= 1
            for k in range(len(cumulative)):
                first, second = (other, k) if end else (k, other)
                seen = counts[r, first, second, 0] + counts[r, first, second, 1] + prior[0] + prior[1]
                total += (held[node, k] + alpha) * (counts[r, first, second, outcome] + prior[outcome]) / seen
                cumulative[k] = total
            drawn, role = total * rng.random(), 0
            for k in range(len(cumulative)):  # with few classes, counting beats a search
                role += cumulative[k] < drawn
            roles[cell, end] = role
            held[node, roles[cell, end]] += 1
        _tally(counts, r, roles[cell, 0], roles[cell, 1], outcome, 1, directed)
