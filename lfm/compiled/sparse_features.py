"""Updates of Z, a row at a time, under the sparse link."""

import numpy as np

from lfm.compiled.feature_law import LAZINESS, FeatureLaw, entry_log_odds
from lfm.compiled.numerics import as_int
from lfm.compiled.sparse_rows import degree_of, flip, gain, load_node, most_gain
from lfm.compiled.sparse_state import Data, State, Work, record_node
from linkprob.compiled import Array, called, inner, kernel


@inner
def _try_flip(data: Data, state: State, work: Work, i: int, k: int, needed: float) -> bool:
    """Flip the entry if the log-likelihood gains more than this."""
    on, off = as_int(-1 if state.Z[i, k] else k), as_int(k if state.Z[i, k] else -1)
    if most_gain(data, work, i, on, off) <= needed or not gain(data, work, i, on, off) > needed:
        return False
    flip(data, state, work, i, k)
    return True


@called
def update_rows(
    data: Data, state: State, work: Work, law: FeatureLaw, nodes: Array, rng: np.random.Generator
) -> tuple[int, int]:
    """Try to flip every entry of these nodes, and offer each a trade. Return the flips and the trades."""
    flips, trades = 0, 0
    for i in nodes:
        load_node(data, state, work, i)
        before = flips
        for k in range(state.Z.shape[1]):
            slack, held = rng.standard_exponential() - LAZINESS, state.Z[i, k]
            if slack > 0:
                log_odds = entry_log_odds(law, i, k, state.counts[k] - held)
                flips += _try_flip(data, state, work, i, k, (2 * held - 1) * log_odds - slack)
        if flips > before:
            record_node(data, state, work, i)
        if degree_of(data, i) and work.num_held[i]:
            trades += _trade(data, state, work, law, i, rng)
    return flips, trades


@inner
def _trade(data: Data, state: State, work: Work, law: FeatureLaw, i: int, rng: np.random.Generator) -> bool:
    """Offer node i a neighbour's feature in place of one of its own."""
    j = data.links.others[data.links.starts[i] + int(rng.random() * degree_of(data, i))]
    if not work.num_held[j]:
        return False
    on = np.int64(work.held[j, int(rng.random() * work.num_held[j])])
    off = np.int64(work.held[i, int(rng.random() * work.num_held[i])])
    if state.Z[i, on]:
        return False
    prior = entry_log_odds(law, i, on, state.counts[on]) - entry_log_odds(law, i, off, state.counts[off] - 1)
    back = np.log(_offered(data, state, work, i, off) / _offered(data, state, work, i, on))
    if not gain(data, work, i, on, off) + prior + back > -rng.standard_exponential():
        return False
    state.Z[i, on], state.Z[i, off] = 1, 0
    state.counts[on] += 1
    state.counts[off] -= 1
    record_node(data, state, work, i)
    return True


@inner
def _offered(data: Data, state: State, work: Work, i: int, k: int) -> float:
    """In proportion to the chance that a random feature of a random neighbour is k."""
    chance = 0.0
    for j in data.links.others[data.links.starts[i] : data.links.starts[i + 1]]:
        if state.Z[j, k]:
            chance += 1 / work.num_held[j]
    return chance


@kernel
def update_entry(data: Data, state: State, work: Work, i: int, k: int, margin: float) -> None:
    """A Gibbs update, given the entry's prior log-odds plus logistic noise."""
    load_node(data, state, work, i)
    if _try_flip(data, state, work, i, k, (2 * state.Z[i, k] - 1) * margin):
        record_node(data, state, work, i)
