"""Hamiltonian Monte Carlo on W and the coefficients given Z, for a likelihood that is read at every cell.

It sees only the features in use. `entries` lists the (k, m) of the weights to update.
"""

import numpy as np

from lfm.compiled.dense_cells import Cells, Scratch, gradient, log_likelihood, new_scratch, pull_back
from lfm.compiled.dense_state import Gaussian, State, in_use
from linkprob.compiled import Array, called, inner


@inner
def _gather(cells: Cells, scratch: Scratch, entries: Array, into: Array) -> None:
    for index in range(len(entries)):
        k, m = entries[index, 0], entries[index, 1]
        into[index] = scratch.W[m, k] + (scratch.W[k, m] if cells.symmetric and k != m else 0)


@inner
def scatter(cells: Cells, entries: Array, position: Array, W: Array) -> None:
    for index in range(len(entries)):
        k, m = entries[index, 0], entries[index, 1]
        W[k, m] = position[index]
        if cells.symmetric:
            W[m, k] = position[index]


@called
def information(cells: Cells, scratch: Scratch, relation: int, entries: Array, columns: int) -> Array:
    """A guess at the data's precision for each parameter, from the outcomes alone.

    It must not depend on the parameters themselves, or the moves that it scales would not be exact.
    """
    # Sums over the non-links, over the links, and of the curvature that a count or a measurement adds.
    sums, signs, table = np.zeros((3, len(entries) + columns)), cells.signs[relation], cells.table
    for kind in range(2 if cells.logit else 3):
        if kind == 2:
            for cell in range(len(signs)):
                scratch.cells[cell] = table.curvature[np.uint64(table.unknown + signs[cell])]
        else:
            side = np.int32(2 * kind - 1)
            for cell in range(len(signs)):
                scratch.cells[cell] = np.int32(signs[cell] * side) > 0
        pull_back(cells, scratch, np.bool_(True), sums[kind, len(entries) :])
        _gather(cells, scratch, entries, sums[kind])
    precision = np.empty(sums.shape[1])
    for index in range(len(precision)):
        absent, present = sums[0, index] + 0.1, sums[1, index] + 0.1
        precision[index] = (
            absent * present / (absent + present) * (1 if cells.logit else 2.5) + sums[2, index]
        )
    return precision


@called
def _movable(prior: Gaussian, active: Array) -> Array:
    entries, count = np.empty((len(active) ** 2, 2), np.uint32), 0
    for k in range(len(active)):
        for m in range(k if prior.symmetric else 0, len(active)):
            entries[count, 0], entries[count, 1] = k, m
            count += prior.scale[0, active[k], active[m]] > 0
    return entries[:count]


@called
def hamiltonian(
    cells: Cells,
    state: State,
    prior: Gaussian,
    steps: Array,
    leaps: int,
    acceptance: Array,
    rng: np.random.Generator,
) -> Array:
    """One transition per relation, in place; return the log-likelihoods. `acceptance` gains each one's chance."""
    active, Z, W = in_use(state)
    entries = _movable(prior, active)
    exact, rough = new_scratch(cells, Z, np.float64), new_scratch(cells, Z, np.float32)
    weights, size = len(entries), len(entries) + state.coefficients.shape[1]
    position, momentum, stride, force = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    loc, precision = np.empty(size), np.empty(size)
    likelihoods = np.empty(len(W))
    for r in range(len(W)):
        for p in range(size):
            if p < weights:
                k, m = active[entries[p, 0]], active[entries[p, 1]]
                position[p], loc[p], scale = state.W[r, k, m], prior.loc[r, k, m], prior.scale[r, k, m]
            else:
                position[p] = state.coefficients[r, p - weights]
                loc[p], scale = prior.coefficient_loc[r, p - weights], prior.coefficient_scale[r, p - weights]
            precision[p] = 1 / (scale * scale) if scale > 0 else 0.0
        likelihoods[r] = log_likelihood(cells, exact, r, W[r], state.coefficients[r])
        energy = -likelihoods[r]
        from_data = information(cells, rough, r, entries, size - weights)
        step = steps[r] * (0.6 + 0.8 * rng.random())
        for p in range(size):
            momentum[p] = rng.standard_normal()
            stride[p] = step / np.sqrt(from_data[p] + precision[p]) if precision[p] else 0.0
            energy += (momentum[p] ** 2 + (position[p] - loc[p]) ** 2 * precision[p]) / 2
        for leap in range(leaps):  # drift, kick, drift: no gradient is needed at either end
            for p in range(size):
                position[p] += stride[p] * momentum[p] * (1.0 if leap else 0.5)
            scatter(cells, entries, position, W[r])
            gradient(cells, rough, r, W[r], position[weights:], force[weights:])
            _gather(cells, rough, entries, force)
            for p in range(size):
                momentum[p] += stride[p] * (force[p] - (position[p] - loc[p]) * precision[p])
        for p in range(size):
            position[p] += stride[p] * momentum[p] / 2
            energy -= (momentum[p] ** 2 + (position[p] - loc[p]) ** 2 * precision[p]) / 2
        if not np.isfinite(energy):
            continue
        scatter(cells, entries, position, W[r])
        proposed = log_likelihood(cells, exact, r, W[r], position[weights:])
        chance = np.exp(min(energy + proposed, 0))
        acceptance[r] += chance
        if rng.random() < chance:
            for k in range(len(active)):
                for m in range(len(active)):
                    state.W[r, active[k], active[m]] = W[r, k, m]
            for p in range(weights, size):
                state.coefficients[r, p - weights] = position[p]
            likelihoods[r] = proposed
    return likelihoods
