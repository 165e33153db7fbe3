"""One node's log-likelihood as a function of its features, under the sparse link."""

import numpy as np

from lfm.compiled.sparse_state import Data, State, Work, add_effects, own_activity
from linkprob.compiled import inner, shared


@inner
def degree_of(data: Data, i: int) -> int:
    return data.links.starts[i + 1] - data.links.starts[i]


@shared
def load_node(data: Data, state: State, work: Work, i: int) -> None:
    period = data.period[i]
    exposure = work.exposure[period]
    for k in range(len(exposure)):
        exposure[k] = 0
    for side in range(len(work.W)):
        activity, totals = own_activity(data, state, i, side), work.totals[period, side]
        for k in range(len(exposure)):
            exposure[k] += activity * totals[k]
    for cell in range(data.skipped.starts[i], data.skipped.starts[i + 1]):
        side, j = data.skipped.sides[cell], data.skipped.others[cell]
        activities = state.activity[side // data.directions]
        add_effects(work, exposure, side, j, -activities[i] * activities[j])
    first = data.links.starts[i]
    for link in range(degree_of(data, i)):
        side, j = data.links.sides[first + link], data.links.others[first + link]
        relation, effects = side // data.directions, work.effects[period, link]
        scale = state.activity[relation, i] * state.activity[relation, j]
        for k in range(len(effects)):
            effects[k] = 0
        add_effects(work, effects, side, j, scale)
        work.floors[period, link] = scale * state.background[relation]
    _set_rates(data, state, work, i)


@shared
def _set_rates(data: Data, state: State, work: Work, i: int) -> None:
    features, period = state.Z[i], data.period[i]
    tangent, exposure = work.tangent[period], work.exposure[period]
    for k in range(len(features)):
        tangent[k] = -exposure[k]
    for link in range(degree_of(data, i)):
        effects, rate = work.effects[period, link], work.floors[period, link]
        for k in range(len(features)):
            rate += effects[k] * features[k]
        work.rates[period, link], work.chances[period, link] = rate, _chance(rate)
        slope = 1 / work.chances[period, link]
        for k in range(len(features)):
            tangent[k] += slope * effects[k]


@inner
def most_gain(data: Data, work: Work, i: int, on: int, off: int) -> float:
    """At least `gain`, as the log-likelihood is concave in the features."""
    tangent = work.tangent[data.period[i]]
    return (tangent[on] if on >= 0 else 0) - (tangent[off] if off >= 0 else 0)


@shared
def gain(data: Data, work: Work, i: int, on: int, off: int) -> float:
    """The change in a loaded node's log-likelihood from switching one feature on and one off; -1 is none."""
    period = data.period[i]
    exposure, effects = work.exposure[period], work.effects[period]
    total, product = (exposure[off] if off >= 0 else 0) - (exposure[on] if on >= 0 else 0), 1.0
    for link in range(degree_of(data, i)):
        before = work.rates[period, link]
        after = max(before - effects[link, off], work.floors[period, link]) if off >= 0 else before
        after += effects[link, on] if on >= 0 else 0
        if after != before:
            total += after - before
            product *= _chance(after) / work.chances[period, link]
            if not 1e-100 < product < 1e100:
                total, product = total + np.log(product), 1.0
    return total + np.log(product)


@inner
def _chance(rate: float) -> float:
    """1 - exp(-rate). Most rates are small, and then a series is as exact and much faster."""
    if rate > 0.125:
        return -np.expm1(-rate)
    series = 0.0
    for factorial in (3628800, 362880, 40320, 5040, 720, 120, 24, 6, 2, 1):
        series = 1 / factorial - rate * series
    return rate * series


@inner
def flip(data: Data, state: State, work: Work, i: int, k: int) -> None:
    """In Z and in the loaded node."""
    state.counts[k] += 1 - 2 * state.Z[i, k]
    state.Z[i, k] = 1 - state.Z[i, k]
    _set_rates(data, state, work, i)
