"""The compiled moves of the model with time. Each draws one node's whole path through the periods at once.

The sparse link's kernels see a node in one period as a node of their own, here called a row.
"""

from typing import NamedTuple

import numpy as np

from lfm.compiled.feature_law import LAZINESS, FeatureLaw, choose_candidate, entry_log_odds
from lfm.compiled.numerics import as_int
from lfm.compiled.sparse_rows import flip, gain, load_node
from lfm.compiled.sparse_state import Data, State, Work, prepare, record_node
from lfm.compiled.sparse_weights import (
    ACTIVITY_SHAPE,
    LEAST_ACTIVITY,
    Events,
    GammaPrior,
    activity_exposures,
    draw_events,
    set_activity,
    update_weights,
)
from linkprob.compiled import Array, called, inner, kernel

Generator = np.random.Generator
OFF, ON, ENTERING = range(3)  # what came before a period
_LARGEST_GAIN = 300.0  # beyond this a gain is certain anyway, and its exponential would overflow


class Lives(NamedTuple):
    starts: Array  # node i's rows, from its first period on, are starts[i]:starts[i + 1]
    Z: Array  # (N, K): the features that each node can be engaged in
    counts: Array  # (K,): the sums of its columns
    # The product of these three is what the sparse link's kernels call the activity.
    level: Array  # (R, rows)
    burst: Array
    propensity: Array  # (R, N); it does not count in a node's first period


class Dynamics(NamedTuple):
    """A level is Gamma(carried * the one before + floor, rate). A burst is Gamma, of mean 1 but in the first period."""

    engaging: Array  # the chance to be engaged in a feature, by what came before
    carried: float
    floor: float
    rate: float
    propensity_shape: float
    burst_shape: float
    first_burst_shape: float
    first_burst_rate: float


@kernel
def cycle(
    data: Data,
    state: State,
    work: Work,
    prior: GammaPrior,
    law: FeatureLaw,
    lives: Lives,
    dynamics: Dynamics,
    rng: Generator,
) -> tuple[int, Array]:
    """One sweep. Return the entries of Z flipped, and the paths' steps counted by what came before and after."""
    prepare(data, state, work)
    flips, steps = _update_memberships(data, state, work, law, lives, dynamics.engaging, rng)
    choose_candidate(law, lives.counts, rng)
    events = draw_events(data, state, work, rng)
    _update_activities(data, state, work, events, lives, dynamics, rng)
    update_weights(data, state, work, prior, events, rng)
    return flips, steps


@called
def _update_memberships(
    data: Data, state: State, work: Work, law: FeatureLaw, lives: Lives, engaging: Array, rng: Generator
) -> tuple[int, Array]:
    """Try to flip each entry of Z with its path summed out, and then draw the path."""
    flips, steps = 0, np.zeros((3, 2))
    filtered, ceiling = np.empty(len(work.totals)), np.empty(lives.Z.shape[1])
    for i in range(len(lives.Z)):
        first, end = lives.starts[i], lives.starts[i + 1]
        for row in range(first, end):
            load_node(data, state, work, row)
        _set_ceilings(data, work, first, end, ceiling)
        for k in range(len(ceiling)):
            held, slack = lives.Z[i, k], rng.standard_exponential() - LAZINESS
            log_odds = entry_log_odds(law, i, k, lives.counts[k] - held)
            if not held and (slack <= 0 or log_odds + ceiling[k] <= -slack):
                continue
            log_odds += _filter(data, state, work, engaging, first, end, k, filtered)
            if slack > 0 and (1 - 2 * held) * log_odds > -slack:
                lives.Z[i, k], lives.counts[k], flips = 1 - held, lives.counts[k] + 1 - 2 * held, flips + 1
            if _draw_path(data, state, work, engaging, first, end, k, lives.Z[i, k], filtered, steps, rng):
                _set_ceilings(data, work, first, end, ceiling)
    return flips, steps


@inner
def _set_ceilings(data: Data, work: Work, first: int, end: int, ceiling: Array) -> None:
    """The most that a feature which the node lacks could add to its log-likelihood."""
    for k in range(len(ceiling)):
        ceiling[k] = 0
    for row in range(first, end):
        tangent = work.tangent[data.period[row]]
        for k in range(len(ceiling)):
            ceiling[k] += max(tangent[k], 0.0)


@inner
def _filter(
    data: Data, state: State, work: Work, engaging: Array, first: int, end: int, k: int, filtered: Array
) -> float:
    """The log-likelihood ratio of having feature k. `filtered` gets the chance to be engaged, given the past."""
    total, chance, none = 0.0, engaging[ENTERING], as_int(-1)
    for row in range(first, end):
        worth = -gain(data, work, row, none, k) if state.Z[row, k] else gain(data, work, row, k, none)
        on = chance * np.exp(min(worth, _LARGEST_GAIN))
        total += np.log(on + 1 - chance)
        filtered[row - first] = engaged = on / (on + 1 - chance)
        chance = engaged * engaging[ON] + (1 - engaged) * engaging[OFF]
    return total


@inner
def _draw_path(
    data: Data,
    state: State,
    work: Work,
    engaging: Array,
    first: int,
    end: int,
    k: int,
    held: int,
    filtered: Array,
    steps: Array,
    rng: Generator,
) -> bool:
    """Backwards from the last period. Return whether it has changed."""
    changed, later = False, -1
    for row in range(end - 1, first - 1, -1):
        on, off = filtered[row - first] * held, 1 - filtered[row - first] * held
        if later >= 0:
            on *= engaging[ON] if later else 1 - engaging[ON]
            off *= engaging[OFF] if later else 1 - engaging[OFF]
        engaged = as_int(rng.random() * (on + off) < on)
        if later >= 0:
            steps[engaged, later] += held
        if engaged != state.Z[row, k]:
            flip(data, state, work, row, k)
            record_node(data, state, work, row)
            changed = True
        later = engaged
    steps[ENTERING, later] += held
    return changed


@called
def _update_activities(
    data: Data, state: State, work: Work, events: Events, lives: Lives, dynamics: Dynamics, rng: Generator
) -> None:
    """Each node's propensity, its bursts, and then its levels."""
    exposure = np.empty((len(work.totals), len(state.W)))
    for i in range(len(lives.Z)):
        first, end = lives.starts[i], lives.starts[i + 1]
        for row in range(first, end):
            activity_exposures(data, state, work, row, exposure[row - first])
        for r in range(len(state.W)):
            counts, level, burst = (
                events.by_node[r, first:end],
                lives.level[r, first:end],
                lives.burst[r, first:end],
            )
            shape = rate = dynamics.propensity_shape
            for age in range(1, len(level)):
                shape, rate = shape + counts[age], rate + level[age] * burst[age] * exposure[age, r]
            lives.propensity[r, i] = propensity = max(rng.standard_gamma(shape) / rate, LEAST_ACTIVITY)
            for age in range(1, len(level)):
                exposure[age, r] *= propensity
            shape, rate = dynamics.first_burst_shape, dynamics.first_burst_rate
            for age in range(len(level)):
                drawn = rng.standard_gamma(shape + counts[age]) / (rate + level[age] * exposure[age, r])
                burst[age] = max(drawn, LEAST_ACTIVITY)
                exposure[age, r] *= burst[age]
                shape = rate = dynamics.burst_shape
            _draw_levels(level, counts, exposure[:, r], dynamics, rng)
            for age in range(len(level)):
                set_activity(
                    data, state, work, r, first + age, level[age] * burst[age] * (propensity if age else 1)
                )


@inner
def _draw_levels(level: Array, counts: Array, exposure: Array, dynamics: Dynamics, rng: Generator) -> None:
    """Events are passed back through Chinese restaurant tables, which uses up `counts` and `exposure`.

    Then the levels are drawn forwards. After Acharya, Ghosh and Zhou (2015).
    """
    for age in range(len(level) - 1, 0, -1):
        inherited = dynamics.carried * level[age - 1]
        for seated in range(int(counts[age])):
            counts[age - 1] += rng.random() * (inherited + dynamics.floor + seated) < inherited
        exposure[age - 1] += dynamics.carried * np.log1p(exposure[age] / dynamics.rate)
    shape = rate = ACTIVITY_SHAPE
    for age in range(len(level)):
        level[age] = max(rng.standard_gamma(shape + counts[age]) / (rate + exposure[age]), LEAST_ACTIVITY)
        shape, rate = dynamics.carried * level[age] + dynamics.floor, dynamics.rate
