"""One relation's log-likelihood and its gradient, for a likelihood that is read at every cell.

Z is sparse, so a row of predictors is a sum of a few rows of W Z'. That is several times faster than
the dense matrix products. An undirected graph holds only the cells below the diagonal.
"""

from typing import NamedTuple

import numpy as np

from lfm.compiled.dense_state import State, in_use
from lfm.compiled.likelihood_table import Table, log_probability, slope
from lfm.compiled.numerics import LANES, aligned_zeros, as_int, exp, feature_lists, sum_rows, sum_stretches
from linkprob.compiled import Array, called, kernel, shared, vectorised

_BLOCK = 512  # cells multiplied before a logarithm is taken: each factor is at most 2


class Cells(NamedTuple):
    signs: Array  # (R, cells): above 0 for a link, below for none, 0 if unknown or padding
    row_starts: Array  # source i's cells are row_starts[i]:row_starts[i + 1]
    first_target: int  # the node of each row's first cell
    pair_covariates: Array  # (Q, cells)
    design_rows: Array  # the node terms' design matrix, as coordinates
    design_columns: Array
    design_values: Array
    table: Table
    logit: bool  # then the signs are +1 and -1, and there are faster ways than the table
    symmetric: bool


class Scratch(NamedTuple):
    starts: Array  # of each node's features
    features: Array
    source_starts: Array  # of each feature's sources
    source_cells: Array  # the first cell of each of those
    target_starts: Array  # likewise of its targets
    targets: Array  # counted from the first target
    W: Array  # (K, padded K), transposed
    by_feature: Array  # (K, padded targets)
    by_target: Array  # (targets, padded K)
    senders: Array
    cells: Array


@called
def new_scratch(cells: Cells, Z: Array, dtype: type) -> Scratch:
    nodes, K = Z.shape
    targets = nodes - cells.first_target
    starts, features = feature_lists(Z)
    first_source = as_int(cells.symmetric)  # below the diagonal, node 0 has no cells
    source_starts, source_cells = feature_lists(Z[first_source : len(cells.row_starts) - 1].T)
    for place in range(len(source_cells)):
        source_cells[place] = cells.row_starts[first_source + source_cells[place]]
    target_starts, holding_targets = feature_lists(Z[cells.first_target :].T)
    padded_K, padded_targets = -(-K // LANES) * LANES, -(-targets // LANES) * LANES
    return Scratch(
        starts=starts,
        features=features,
        source_starts=source_starts,
        source_cells=source_cells,
        target_starts=target_starts,
        targets=holding_targets,
        W=aligned_zeros(K * padded_K, dtype).reshape(K, padded_K),
        by_feature=aligned_zeros(K * padded_targets, dtype).reshape(K, padded_targets),
        by_target=aligned_zeros(targets * padded_K, dtype).reshape(targets, padded_K),
        senders=np.zeros(nodes, dtype),
        cells=aligned_zeros(cells.row_starts[-1], dtype),
    )


@shared
def fill_predictors(cells: Cells, scratch: Scratch, W: Array, coefficients: Array) -> None:
    nodes, K, starts = len(scratch.senders), len(W), scratch.starts
    for k in range(K):
        for m in range(K):
            scratch.W[m, k] = W[k, m]
    for j in range(len(scratch.by_target)):
        node = cells.first_target + j
        sum_rows(scratch.by_target[j], scratch.W, scratch.features[starts[node] : starts[node + 1]])
    for k in range(K):
        for j in range(len(scratch.by_target)):
            scratch.by_feature[k, j] = scratch.by_target[j, k]
    scratch.senders[:] = 0
    for row, column, value in zip(cells.design_rows, cells.design_columns, cells.design_values):
        if row < nodes:
            scratch.senders[row] += value * coefficients[column]
        else:  # a receiver's effect goes with the feature that every sender has
            scratch.by_feature[0, row - nodes - cells.first_target] += value * coefficients[column]
    for i in range(len(cells.row_starts) - 1):
        row = scratch.cells[cells.row_starts[i] : cells.row_starts[i + 1]]
        sum_rows(row, scratch.by_feature, scratch.features[starts[i] : starts[i + 1]])
        if len(cells.design_rows):
            for j in range(len(row)):
                row[j] += scratch.senders[i]
    for q in range(len(cells.pair_covariates)):
        values, coefficient = cells.pair_covariates[q], coefficients[q - len(cells.pair_covariates)]
        for cell in range(len(values)):
            scratch.cells[cell] += coefficient * values[cell]


@vectorised
def _logit_log_likelihood(signs: Array, predictors: Array) -> float:
    linear, product = 0.0, 1.0
    for cell in range(len(signs)):
        linear += min(signs[cell] * predictors[cell], 0.0)
        product *= 1 + abs(signs[cell]) * exp(-min(abs(predictors[cell]), 700.0))
    return linear - np.log(product)


@shared
def log_likelihood(cells: Cells, scratch: Scratch, relation: int, W: Array, coefficients: Array) -> float:
    fill_predictors(cells, scratch, W, coefficients)
    signs, total = cells.signs[relation], 0.0
    if cells.logit:
        for start in range(0, len(signs), _BLOCK):
            total += _logit_log_likelihood(
                signs[start : start + _BLOCK], scratch.cells[start : start + _BLOCK]
            )
        return total
    for cell in range(len(signs)):
        total += log_probability(cells.table, signs[cell], scratch.cells[cell])
    return total


@kernel
def log_likelihoods(cells: Cells, state: State) -> Array:
    _, Z, W = in_use(state)
    scratch, totals = new_scratch(cells, Z, np.float64), np.empty(len(W))
    for relation in range(len(W)):
        totals[relation] = log_likelihood(cells, scratch, relation, W[relation], state.coefficients[relation])
    return totals


@vectorised
def _logit_residuals(signs: Array, predictors: Array) -> None:
    """In place, to about five digits."""
    one, half, sixth, limit = np.float32(1), np.float32(1 / 2), np.float32(1 / 6), np.float32(20)
    for cell in range(len(signs)):
        sign = np.float32(signs[cell])
        x = min(max(sign * predictors[cell], -limit), limit) * np.float32(1 / 64)
        odds = one + x * (one + x * (half + x * sixth))
        for _ in range(6):
            odds *= odds
        predictors[cell] = sign / (one + odds)


@shared
def gradient(
    cells: Cells, scratch: Scratch, relation: int, W: Array, coefficients: Array, by_coefficient: Array
) -> None:
    """Approximately, in single precision: it only steers proposals, which are then judged exactly."""
    fill_predictors(cells, scratch, W, coefficients)
    signs = cells.signs[relation]
    if cells.logit:
        _logit_residuals(signs, scratch.cells)
    else:
        for cell in range(len(signs)):
            scratch.cells[cell] = slope(cells.table, signs[cell], np.float64(scratch.cells[cell]))
    pull_back(cells, scratch, False, by_coefficient)


@kernel
def gradients(cells: Cells, state: State) -> tuple[Array, Array]:
    """As `gradient`, by each entry of W taken alone, and by the coefficients."""
    active, Z, W = in_use(state)
    scratch = new_scratch(cells, Z, np.float32)
    by_weight, by_coefficient = np.zeros(state.W.shape), np.empty(state.coefficients.shape)
    for r in range(len(W)):
        gradient(cells, scratch, r, W[r], state.coefficients[r], by_coefficient[r])
        for k in range(len(active)):
            for m in range(len(active)):
                by_weight[r, active[k], active[m]] = scratch.W[m, k]
    return by_weight, by_coefficient


@shared
def pull_back(cells: Cells, scratch: Scratch, squared: bool, by_coefficient: Array) -> None:
    """Sum `scratch.cells` over the cells that each parameter touches, times its covariate or the square of that.

    The sums for the weights are left in `scratch.W`, transposed.
    """
    nodes, K = len(scratch.senders), len(scratch.W)
    by_coefficient[:] = 0
    for k in range(K):
        first, last = scratch.source_starts[k], scratch.source_starts[k + 1]
        for start in range(0, scratch.by_feature.shape[1], LANES):
            if cells.symmetric:  # the rows of the nodes up to this target end before it
                while first < last and scratch.source_cells[first] < cells.row_starts[start + 1]:
                    first += 1
            sum_stretches(scratch.by_feature[k], start, scratch.cells, scratch.source_cells[first:last])
        for j in range(len(scratch.by_target)):
            scratch.by_target[j, k] = scratch.by_feature[k, j]
    for k in range(K):
        holders = scratch.targets[scratch.target_starts[k] : scratch.target_starts[k + 1]]
        sum_rows(scratch.W[k], scratch.by_target, holders)
    for i in range(len(cells.row_starts) - 1 if len(cells.design_rows) else 0):
        row, total = scratch.cells[cells.row_starts[i] : cells.row_starts[i + 1]], np.float32(0)
        for j in range(len(row)):
            total += row[j]
        scratch.senders[i] = total
    for row, column, value in zip(cells.design_rows, cells.design_columns, cells.design_values):
        total = (
            scratch.senders[row] if row < nodes else scratch.by_feature[0, row - nodes - cells.first_target]
        )
        by_coefficient[column] += (value * value if squared else value) * total
    for q in range(len(cells.pair_covariates)):
        values, total = cells.pair_covariates[q], np.float32(0)
        for cell in range(len(values)):
            value = np.float32(values[cell])
            total += scratch.cells[cell] * (value * value if squared else value)
        by_coefficient[q - len(cells.pair_covariates)] = total
