"""A prior on Z in the form that the kernels read."""

from typing import NamedTuple

import numpy as np

from linkprob.compiled import Array, called, inner

# The share of flips not tried: without it, an entry that nothing favours would only alternate.
LAZINESS = 0.05


class FeatureLaw(NamedTuple):
    """log p(Z) is the sum over columns of `by_count[chosen, tables[k], count]`, plus `log_odds` at Z's ones.

    The first axis holds candidates, such as several values of alpha, among which the kernels may move.
    """

    by_count: Array  # (candidates, tables, N + 1)
    tables: Array  # (K,)
    log_odds: Array  # (1 or N, K)
    log_weights: Array  # (candidates,)
    chosen: Array  # (1,)

    @classmethod
    def independent(cls, log_odds: Array, nodes: int) -> "FeatureLaw":
        tables = np.zeros(log_odds.shape[1], np.int64)
        return cls(np.zeros((1, 1, nodes + 1)), tables, log_odds, np.zeros(1), np.zeros(1, np.int64))

    @classmethod
    def of_counts(cls, by_count: Array, tables: Array, log_weights: Array, chosen: int) -> "FeatureLaw":
        return cls(by_count, tables, np.zeros((1, len(tables))), log_weights, np.array([chosen], np.int64))


@inner
def count_gain(law: FeatureLaw, k: int, before: int, after: int) -> float:
    weights = law.by_count[np.uint64(law.chosen[0]), np.uint64(law.tables[k])]
    return weights[np.uint64(after)] - weights[np.uint64(before)]


@inner
def entry_log_odds(law: FeatureLaw, i: int, k: int, others: int) -> float:
    """That node i has feature k, which this many other nodes have."""
    return count_gain(law, k, others, others + 1) + law.log_odds[min(i, len(law.log_odds) - 1), k]


@called
def choose_candidate(law: FeatureLaw, counts: Array, rng: np.random.Generator) -> None:
    """A Gibbs step: the largest log weight with Gumbel noise is an exact draw."""
    best = -np.inf
    for candidate in range(len(law.log_weights)):
        value = law.log_weights[candidate] - np.log(rng.standard_exponential())
        for k in range(len(counts)):
            value += law.by_count[candidate, law.tables[k], counts[k]]
        if value > best:
            best, law.chosen[0] = value, candidate
