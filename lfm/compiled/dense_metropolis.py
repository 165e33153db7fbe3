"""Metropolis steps on single weights, for priors that are no mixtures of Gaussians.

`entries` lists the (k, m) of the weights to update, counted among the features in use.
"""

import numpy as np

from lfm.compiled.dense_cells import Cells, fill_predictors, new_scratch
from lfm.compiled.dense_state import State, in_use
from lfm.compiled.dense_weights import information
from lfm.compiled.likelihood_table import log_probability
from lfm.compiled.numerics import feature_lists
from linkprob.compiled import Array, inner, kernel


@kernel
def weight_information(cells: Cells, state: State, entries: Array) -> Array:
    scratch = new_scratch(cells, in_use(state)[1], np.float32)
    result = np.empty((len(state.W), len(entries)))
    for relation in range(len(result)):
        every = information(cells, scratch, relation, entries, state.coefficients.shape[1])
        for index in range(len(entries)):
            result[relation, index] = every[index]
    return result


@kernel
def metropolis(cells: Cells, state: State, entries: Array, proposals: Array, margins: Array) -> Array:
    """Whether each weight in turn moves to its proposal: if the log-likelihood gains more than minus its margin."""
    _, Z, W = in_use(state)
    scratch = new_scratch(cells, Z, np.float64)
    starts, holders = feature_lists(np.ascontiguousarray(Z.T))
    size = len(scratch.cells) + 1
    current, proposed = np.empty(size), np.empty(size)
    touched, repeats = np.empty(size, np.uint32), np.empty(size, np.uint32)
    accepted = np.zeros(proposals.shape, np.bool_)
    for r in range(len(W)):
        fill_predictors(cells, scratch, W[r], state.coefficients[r])
        signs, predictors = cells.signs[r], scratch.cells
        for cell in range(len(signs)):
            current[cell] = log_probability(cells.table, signs[cell], predictors[cell])
        for index in range(len(entries)):
            k, m = entries[index, 0], entries[index, 1]
            if not margins[r, index] > -np.inf:
                continue
            first, second = holders[starts[k] : starts[k + 1]], holders[starts[m] : starts[m + 1]]
            count = _cells_between(cells, Z, first, second, k, m, touched, repeats)
            change, gain = proposals[r, index] - W[r, k, m], 0.0
            for place in range(count):
                cell = touched[place]
                proposed[place] = log_probability(
                    cells.table, signs[cell], predictors[cell] + change * repeats[place]
                )
                gain += proposed[place] - current[cell]  # 0 for an unknown cell, whose sign is 0
            if gain > -margins[r, index]:
                accepted[r, index] = True
                for place in range(count):
                    current[touched[place]] = proposed[place]
                    predictors[touched[place]] += change * repeats[place]
    return accepted


@inner
def _cells_between(
    cells: Cells, Z: Array, first: Array, second: Array, k: int, m: int, touched: Array, repeats: Array
) -> int:
    """List the cells that hold the weight (k, m), from its features' holders, and how often each holds it."""
    count, mirrored = 0, cells.symmetric and k != m
    for i in first:
        if i >= len(cells.row_starts) - 1:
            break
        for j in second:
            if j >= i and cells.symmetric:
                break
            touched[count] = cells.row_starts[i] + j - cells.first_target
            repeats[count] = 1 + (mirrored and Z[i, m] & Z[j, k])
            count += j >= cells.first_target
    for i in second[: len(second) * mirrored]:
        for j in first:
            if j >= i:
                break
            touched[count], repeats[count] = cells.row_starts[i] + j, 1
            count += 1 - (Z[i, k] & Z[j, m])  # listed above
    return count
