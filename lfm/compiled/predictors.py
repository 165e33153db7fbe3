"""The predictors of chosen cells under stored draws."""

import numpy as np

from lfm.compiled.numerics import feature_lists
from linkprob.compiled import Array, kernel


@kernel
def cell_predictors(
    Z: Array,
    levels: Array,
    W: Array,
    own: Array,
    intercept: Array,
    relation: Array,
    source: Array,
    target: Array,
    multiply: bool,
) -> Array:
    """An entry z of Z stands for `levels[draw, z]`.

    `own` is (draws, R, 2, N): each node's sender and receiver effects, or its activity to `multiply` by.
    """
    result, row = np.empty((len(Z), len(source))), np.empty(Z.shape[2])
    for draw in range(len(Z)):
        starts, features = feature_lists(Z[draw])
        amounts = np.empty(len(features))
        for i in range(Z.shape[1]):
            for place in range(starts[i], starts[i + 1]):
                amounts[place] = levels[draw, Z[draw, i, features[place]]]
        for cell in range(len(source)):
            r, i, j = relation[cell], source[cell], target[cell]
            if not cell or i != source[cell - 1] or r != relation[cell - 1]:
                row[:] = 0
                for place in range(starts[i], starts[i + 1]):
                    amount, weights = amounts[place], W[draw, r, features[place]]
                    for m in range(len(row)):
                        row[m] += amount * weights[m]
            total = intercept[draw, r]
            for place in range(starts[j], starts[j + 1]):
                total += amounts[place] * row[features[place]]
            sender, receiver = own[draw, r, 0, i], own[draw, r, 1, j]
            result[draw, cell] = total * sender * receiver if multiply else total + sender + receiver
    return result
