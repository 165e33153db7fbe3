"""Updates of the means and scales that groups of weights share."""

from typing import NamedTuple

import numpy as np

from lfm.compiled.dense_cells import Cells, log_likelihood, new_scratch
from lfm.compiled.dense_state import Gaussian, State, in_use
from linkprob.compiled import Array, called, inner

REGIONS = MAIN_EFFECTS, DIAGONAL, CROSS = range(3)
_INTERCEPT = -1
_STRETCH_SHARE = 0.5  # of the sweeps, for each group: a try costs a log-likelihood


class Groups(NamedTuple):
    """By region of W: its weights are N(mean, scale^2), with scale ~ Uniform(floor, limit) and mean ~ N(0, spread^2).

    A limit of 0 leaves the region alone, and a spread of 0 holds its mean. The diagonal and the cross weights may
    instead share one precision.
    """

    floors: Array
    limits: Array
    spreads: Array
    means: Array  # (R, regions)
    scales: Array
    precision_prior: Array  # the Gamma's shape and rate; zeros if no precision is shared


@inner
def _region(k: int, m: int) -> int:
    if k == 0 or m == 0:
        return _INTERCEPT if k == m else MAIN_EFFECTS
    return DIAGONAL if k == m else CROSS


@inner
def _is_grouped(groups: Groups, region: int) -> bool:
    return groups.limits[region] > 0 or (region != MAIN_EFFECTS and groups.precision_prior[0] > 0)


@called
def slice_scale(
    scale: float, squares: float, count: int, floor: float, limit: float, rng: np.random.Generator
) -> float:
    """Update a Gaussian's scale under a uniform prior on (floor, limit), given its residuals' sum of squares."""
    level = -count * np.log(scale) - squares / (2 * scale**2) - rng.standard_exponential()
    low, high = floor, limit
    while high - low > 1e-12:
        trial = low + (high - low) * rng.random()
        if -count * np.log(trial) - squares / (2 * trial**2) > level:
            return trial
        low, high = (trial, high) if trial < scale else (low, trial)
    return scale


@called
def update_groups(state: State, prior: Gaussian, groups: Groups, rng: np.random.Generator) -> None:
    """Each mean and scale given the weights that touch a cell. The others are integrated out."""
    active = np.flatnonzero(state.counts)
    sums = np.empty((len(groups.limits), 3))
    for r in range(len(state.W)):
        sums[:] = 0
        for k in active:
            for m in active:
                is_own_image = prior.symmetric and m < k
                if (k != m or (k and state.counts[k] > 1)) and not is_own_image and prior.scale[r, k, m] > 0:
                    region, weight = _region(k, m), state.W[r, k, m]
                    sums[region, 0] += 1
                    sums[region, 1] += weight
                    sums[region, 2] += weight * weight
        for region in range(len(groups.limits)):
            if groups.limits[region]:
                count, total, squares = sums[region, 0], sums[region, 1], sums[region, 2]
                mean, scale = groups.means[r, region], groups.scales[r, region]
                if groups.spreads[region]:
                    precision = 1 / groups.spreads[region] ** 2 + count / scale**2
                    mean = total / scale**2 / precision + rng.standard_normal() / np.sqrt(precision)
                squares = max(squares - 2 * mean * total + count * mean**2, 0.0)
                groups.means[r, region] = mean
                groups.scales[r, region] = slice_scale(
                    scale, squares, count, groups.floors[region], groups.limits[region], rng
                )
        if groups.precision_prior[0]:
            shape = groups.precision_prior[0] + (sums[DIAGONAL, 0] + sums[CROSS, 0]) / 2
            rate = groups.precision_prior[1] + (sums[DIAGONAL, 2] + sums[CROSS, 2]) / 2
            groups.scales[r, DIAGONAL] = groups.scales[r, CROSS] = np.sqrt(rate / rng.standard_gamma(shape))
        _spread_out(prior, groups, r)
        for k in active:
            if state.counts[k] == 1 and k and _is_grouped(groups, DIAGONAL):  # no pair shares this feature
                state.W[r, k, k] = prior.loc[r, k, k] + prior.scale[r, k, k] * rng.standard_normal()


@inner
def _spread_out(prior: Gaussian, groups: Groups, r: int) -> None:
    """Write the groups' means and scales into the prior of each weight."""
    loc, scale = prior.loc[r], prior.scale[r]
    for k in range(1, len(loc)):
        diagonal, row, cross = scale[k, k], scale[k, 1:], groups.scales[r, CROSS]
        if _is_grouped(groups, CROSS):
            for m in range(len(row)):
                row[m] = cross if row[m] > 0 else 0.0
        scale[k, k] = diagonal
        if _is_grouped(groups, DIAGONAL):
            loc[k, k], scale[k, k] = groups.means[r, DIAGONAL], groups.scales[r, DIAGONAL]
        if groups.limits[MAIN_EFFECTS]:
            scale[k, 0] = scale[0, k] = groups.scales[r, MAIN_EFFECTS]


@called
def stretch(
    cells: Cells,
    state: State,
    prior: Gaussian,
    groups: Groups,
    likelihoods: Array,
    rng: np.random.Generator,
) -> float:
    """Stretch each group's weights about their mean, together with their scale. Return the share accepted.

    Many weights are hardly seen in the data, so they and their scale would otherwise hold each other in place.
    `likelihoods` are the relations' present log-likelihoods.
    """
    if not groups.limits.any():
        return 0.0
    active, Z, W = in_use(state)
    scratch, tried, accepted = new_scratch(cells, Z, np.float64), 0, 0
    for r in range(len(W)):
        for region in range(len(groups.limits)):
            if not groups.limits[region] or rng.random() > _STRETCH_SHARE:
                continue
            tried += 1
            # On a random scale, around that of the weights' posterior; the diagonal has few weights.
            step = rng.standard_normal() * np.exp(rng.random() * 2) / np.sqrt(len(Z) * len(active))
            step *= 2 if region == DIAGONAL else 1
            mean, factor = groups.means[r, region], np.exp(step)
            if not groups.floors[region] < groups.scales[r, region] * factor < groups.limits[region]:
                continue
            for a in range(len(active)):
                for b in range(len(active)):
                    W[r, a, b] = state.W[r, active[a], active[b]]
                    if _region(a, b) == region:
                        W[r, a, b] = mean + factor * (W[r, a, b] - mean)
            proposed = log_likelihood(cells, scratch, r, W[r], state.coefficients[r])
            if proposed - likelihoods[r] + step > -rng.standard_exponential():
                for a in range(len(active)):
                    for b in range(len(active)):
                        state.W[r, active[a], active[b]] = W[r, a, b]
                groups.scales[r, region] *= factor
                likelihoods[r], accepted = proposed, accepted + 1
        _spread_out(prior, groups, r)
    return accepted / max(tried, 1)
