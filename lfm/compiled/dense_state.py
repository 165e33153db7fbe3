"""What the kernels are given under every likelihood but the sparse link.

Column 0 of Z is a feature that every node has. So W[0, 0] is the intercept, and W[k, 0] and W[0, k] are
the main effects of feature k as a sender's and as a receiver's.
"""

from typing import NamedTuple

import numpy as np

from linkprob.compiled import Array, called, shared


class State(NamedTuple):
    Z: Array  # (N, 1 + K)
    counts: Array  # (1 + K,): the sums of Z's columns
    W: Array  # (R, 1 + K, 1 + K)
    coefficients: Array  # (R, C): of the offsets and covariates


class Gaussian(NamedTuple):
    """The prior of W and the coefficients. An entry of scale 0 is held where it is.

    The other weights of a feature that nobody has are integrated out, and drawn again when it is needed.
    """

    loc: Array
    scale: Array
    coefficient_loc: Array
    coefficient_scale: Array
    symmetric: bool


@shared
def redraw_feature(state: State, prior: Gaussian, k: int, rng: np.random.Generator) -> None:
    """Draw the weights of an empty feature with itself and with those in use."""
    for r in range(len(state.W)):
        W, loc, scale = state.W[r], prior.loc[r], prior.scale[r]
        for m in range(len(W)):
            if state.counts[m] or m == k:
                if scale[k, m] > 0:
                    W[k, m] = loc[k, m] + scale[k, m] * rng.standard_normal()
                if prior.symmetric:
                    W[m, k] = W[k, m]
                elif m != k and scale[m, k] > 0:
                    W[m, k] = loc[m, k] + scale[m, k] * rng.standard_normal()


@called
def in_use(state: State) -> tuple[Array, Array, Array]:
    """The features that some node has, and copies of Z and W with only those."""
    active = np.empty(len(state.counts), np.int64)
    size = 0
    for k in range(len(state.counts)):
        active[size] = k
        size += state.counts[k] > 0
    Z = np.empty((len(state.Z), size), np.int8)
    W = np.empty((len(state.W), size, size))
    for a in range(size):
        for i in range(len(Z)):
            Z[i, a] = state.Z[i, active[a]]
        for r in range(len(W)):
            for b in range(size):
                W[r, a, b] = state.W[r, active[a], active[b]]
    return active[:size], Z, W
