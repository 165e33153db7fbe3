"""Updates given Z under the sparse link. Given the Poisson events behind the links, all of them are conjugate."""

from typing import NamedTuple

import numpy as np

from lfm.compiled.sparse_state import (
    Data,
    State,
    Work,
    add_activity,
    cell_rate,
    link_rate,
    prepare,
)
from linkprob.compiled import Array, called, inner, kernel, shared

Generator = np.random.Generator
ACTIVITY_SHAPE = 8.0  # of the Gamma prior on node activities, whose mean is 1
BACKGROUND_SHAPE, BACKGROUND_RATE = 1.0, 1.0
RATE_REGIONS = DIAGONAL_RATE, CROSS_RATE = range(2)
_STRETCHES = 3
LEAST_ACTIVITY = 1e-300
_TINY = 1e-100


class GammaPrior(NamedTuple):
    """Of W. The rate of a region is learned if its `hyper_shape` is above 0."""

    shape: Array  # (R, K, K)
    rate: Array
    free: Array  # (K, K)
    region_rates: Array  # (R, regions)
    hyper_shape: Array  # (regions,)
    hyper_rate: Array
    frees_background: bool


class Events(NamedTuple):
    """Counts of the events behind the links."""

    by_node: Array  # (R, N)
    by_weight: Array  # (R, K, K)
    by_background: Array  # (R,)


@called
def draw_events(data: Data, state: State, work: Work, rng: Generator) -> Events:
    by_node, by_weight = np.zeros(state.activity.shape), np.zeros(state.W.shape)
    by_background = np.zeros(len(state.W))
    for cell in range(len(data.link_cells)):
        r, i, j = data.link_cells[cell, 0], data.link_cells[cell, 1], data.link_cells[cell, 2]
        rate = link_rate(state, work, r, i, j)
        # At least one event: the first comes at a truncated exponential time, the rest are Poisson after it.
        events = 1 + rng.poisson(max(rate + np.log1p(rng.random() * np.expm1(-rate)), 0.0))
        by_node[r, i] += events
        by_node[r, j] += events
        left = rate / (state.activity[r, i] * state.activity[r, j])
        for k in work.held[i, : work.num_held[i]]:
            for m in work.held[j, : work.num_held[j]]:
                if events:
                    share = min(state.W[r, k, m] / left, 1.0) if left > 0 else 1.0
                    taken = int(rng.random() < share) if events == 1 else rng.binomial(events, share)
                    upper = data.directions == 2 or k <= m
                    by_weight[r, k if upper else m, m if upper else k] += taken
                    events, left = events - taken, left - state.W[r, k, m]
        by_background[r] += events
    return Events(by_node, by_weight, by_background)


@shared
def activity_exposures(data: Data, state: State, work: Work, i: int, exposure: Array) -> None:
    """By relation: the sum of node i's rates, were its activity 1."""
    period = data.period[i]
    for r in range(len(exposure)):
        exposure[r] = 0
    for side in range(len(work.W)):
        r = side // data.directions
        if data.roles[i, side % data.directions]:
            exposure[r] += state.background[r] * work.partners[period, side]
            for k in work.held[i, : work.num_held[i]]:
                exposure[r] += work.totals[period, side, k]
    for cell in range(data.skipped.starts[i], data.skipped.starts[i + 1]):
        side, r = data.skipped.sides[cell], data.skipped.sides[cell] // data.directions
        exposure[r] -= cell_rate(data, state, work, side, i, data.skipped.others[cell]) / state.activity[r, i]
    for r in range(len(exposure)):
        exposure[r] = max(exposure[r], 0.0)


@shared
def set_activity(data: Data, state: State, work: Work, r: int, i: int, new: float) -> None:
    new = max(new, LEAST_ACTIVITY)
    for side in range(r * data.directions, (r + 1) * data.directions):
        add_activity(data, work, i, side, new - state.activity[r, i])
    state.activity[r, i] = new


@called
def update_activities(
    data: Data, state: State, work: Work, events: Events, nodes: Array, rng: Generator
) -> None:
    exposure = np.empty(len(state.W))
    for i in nodes:
        activity_exposures(data, state, work, i, exposure)
        for r in range(len(exposure)):
            new = rng.standard_gamma(ACTIVITY_SHAPE + events.by_node[r, i]) / (ACTIVITY_SHAPE + exposure[r])
            set_activity(data, state, work, r, i, new)


@called
def _exposures(data: Data, state: State, work: Work) -> Array:
    """(R, K + 1, K + 1): the sum of d_i d_j z_ik z_jm over the observed ordered pairs.

    The last feature is one that every node has: it stands for the background.
    """
    (nodes, K), activity = state.Z.shape, state.activity
    exposure = np.zeros((len(activity), K + 1, K + 1))
    sums = np.zeros((len(activity), data.directions, K + 1, len(work.totals)))
    for i in range(nodes):
        for place in range(work.num_held[i] + 1):
            k = work.held[i, place] if place < work.num_held[i] else K
            for r in range(len(activity)):
                for role in range(data.directions):
                    sums[r, role, k, data.period[i]] += activity[r, i] * data.roles[i, role]
            for cell in range(data.skipped.starts[i], data.skipped.starts[i + 1]):
                r, incoming = divmod(data.skipped.sides[cell], data.directions)
                j = data.skipped.others[cell]
                if not incoming:
                    exposure[r, k, K] -= activity[r, i] * activity[r, j]
                    for m in work.held[j, : work.num_held[j]]:
                        exposure[r, k, m] -= activity[r, i] * activity[r, j]
    for r in range(len(activity)):
        for k in range(K + 1):
            for m in range(K + 1):
                for period in range(len(work.totals)):
                    exposure[r, k, m] += sums[r, 0, k, period] * sums[r, -1, m, period]
                exposure[r, k, m] = max(exposure[r, k, m], 0.0)
    return exposure


@kernel
def log_likelihoods(data: Data, state: State, work: Work) -> Array:
    prepare(data, state, work)
    exposure, totals, K = _exposures(data, state, work), np.zeros(len(state.W)), state.Z.shape[1]
    for r in range(len(totals)):
        totals[r] -= exposure[r, K, K] * state.background[r] * data.directions / 2
        for k in range(K):
            for m in range(K):
                totals[r] -= exposure[r, k, m] * state.W[r, k, m] * data.directions / 2
    for cell in range(len(data.link_cells)):
        r, i, j = data.link_cells[cell, 0], data.link_cells[cell, 1], data.link_cells[cell, 2]
        rate = link_rate(state, work, r, i, j)
        totals[r] += rate + np.log(-np.expm1(-rate))
    return totals


@kernel
def weight_gradients(data: Data, state: State, work: Work) -> Array:
    """Of the log-likelihood, by each entry of W taken alone."""
    prepare(data, state, work)
    gradients = _exposures(data, state, work)[:, :-1, :-1] * (-data.directions / 2)
    for cell in range(len(data.link_cells)):
        r, i, j = data.link_cells[cell, 0], data.link_cells[cell, 1], data.link_cells[cell, 2]
        slope = state.activity[r, i] * state.activity[r, j] / -np.expm1(-link_rate(state, work, r, i, j))
        for k in work.held[i, : work.num_held[i]]:
            for m in work.held[j, : work.num_held[j]]:
                gradients[r, k, m] += slope
    return gradients


@called
def update_weights(
    data: Data, state: State, work: Work, prior: GammaPrior, events: Events, rng: Generator
) -> None:
    """W with its rates, and the background. `work` is then out of date."""
    exposure, K, symmetric = _exposures(data, state, work), state.Z.shape[1], data.directions == 1
    for r in range(len(state.W)):
        if symmetric:  # the ordered pairs count each cell twice, once for (k, m) and once for (m, k)
            for k in range(K + 1):
                exposure[r, k, k] /= 2
        for region in range(len(prior.hyper_shape)):
            _update_region(state, prior, events.by_weight[r], exposure[r], r, region, rng)
        for k in range(K * symmetric):
            for m in range(k):
                state.W[r, k, m] = state.W[r, m, k]
        if prior.frees_background:
            drawn = rng.standard_gamma(BACKGROUND_SHAPE + events.by_background[r])
            state.background[r] = max(drawn / (BACKGROUND_RATE + exposure[r, K, K]), _TINY)


@inner
def _update_region(
    state: State, prior: GammaPrior, events: Array, exposure: Array, r: int, region: int, rng: Generator
) -> None:
    """Its weights; then its rate given those in use; then both stretched together.

    Most cross weights have no event, so they and their rate would otherwise hold each other in place.
    """
    W, rate, is_learned = state.W[r], prior.region_rates[r, region], prior.hyper_shape[region] > 0
    shapes, weights, count, expected = 0.0, 0.0, 0.0, 0.0
    for k in range(len(W)):
        for m in range(k if region == DIAGONAL_RATE else 0, k + 1 if region == DIAGONAL_RATE else len(W)):
            if prior.free[k, m] and (region == DIAGONAL_RATE) == (k == m):
                # Drawn at a rate of 1 if no pair has it, so that it is integrated out until the rate is known.
                W[k, m] = rng.standard_gamma(prior.shape[r, k, m] + events[k, m])
                if state.counts[k] and state.counts[m]:
                    W[k, m] /= (rate if is_learned else prior.rate[r, k, m]) + exposure[k, m]
                    shapes, weights = shapes + prior.shape[r, k, m], weights + W[k, m]
                    count, expected = count + events[k, m], expected + W[k, m] * exposure[k, m]
    factor = 1.0
    if is_learned:
        hyper_shape, hyper_rate = prior.hyper_shape[region], prior.hyper_rate[region]
        rate = rng.standard_gamma(hyper_shape + shapes) / (hyper_rate + weights)
        for _ in range(_STRETCHES):
            step = 2 * rng.standard_normal() / np.sqrt(count + 1)
            gain = (
                (count - hyper_shape) * step
                - np.expm1(step) * expected * factor
                - hyper_rate * rate * np.expm1(-step)
            )
            if gain > -rng.standard_exponential():
                factor, rate = factor * np.exp(step), rate * np.exp(-step)
        prior.region_rates[r, region] = rate
    for k in range(len(W)):
        for m in range(k if region == DIAGONAL_RATE else 0, k + 1 if region == DIAGONAL_RATE else len(W)):
            if prior.free[k, m] and (region == DIAGONAL_RATE) == (k == m):
                in_use = state.counts[k] and state.counts[m]
                W[k, m] = max(
                    W[k, m] * (factor if in_use else 1 / (rate if is_learned else prior.rate[r, k, m])),
                    1e-300,
                )
