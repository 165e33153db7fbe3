"""Priors on the feature probabilities.

A prior with `log_odds` and `update` samples its own sites exactly; the others use the general update.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyro.distributions as dist
import torch
from scipy import special

from lfm.compiled import collapsed_sticks
from lfm.compiled.feature_law import FeatureLaw
from lfm.compiled.sticks import update_sticks
from lfm.context import Context, Plates, sample_site
from lfm.covariates import node_design
from lfm.priors.base import Collapsed
from lfm.sites import Sites
from linkprob.compiled import Array
from linkprob.errors import InputError, require_positive

ALPHA_PRIOR = (2.0, 0.5)  # shape and rate of a Gamma
CONCENTRATION_PRIOR = (2.0, 1.0)
MAX_DISCOUNT = 0.9  # of an inferred one; nearer to 1, nearly all fractions underflow
CANDIDATES, CANDIDATE_SPACING = 16, 0.25
_TINY = 1e-300


def _given_or_sampled(name: str, given: float | None, prior: dist.TorchDistribution) -> torch.Tensor:
    return sample_site(name, prior)[..., None] if given is None else torch.tensor(float(given))


def _alpha(given: float | None) -> torch.Tensor:
    return _given_or_sampled("alpha", given, dist.Gamma(*ALPHA_PRIOR))


def _per_feature(name: str, prior: dist.TorchDistribution, context: Context) -> torch.Tensor:
    with Plates(feature=context.num_features):
        return sample_site(name, prior, context.num_features)


def _inside(probabilities: Array) -> Array:
    return np.minimum(np.maximum(probabilities, _TINY), 1 - 1e-16)


def _candidates(value: Array, rng: np.random.Generator) -> tuple[Array, int]:
    """A grid on the log scale that has `value` at a random place, so that a Gibbs step along it is exact."""
    current = int(rng.integers(CANDIDATES))
    return value * np.exp(
        CANDIDATE_SPACING * rng.uniform(0.5, 1) * (np.arange(CANDIDATES) - current)
    ), current


def _sticks(log_pi: Array) -> Sites:
    steps = log_pi.copy()
    steps[1:] -= log_pi[:-1]
    return {"sticks": _inside(np.exp(steps))}


@dataclass(frozen=True)
class StickBreakingIBP:
    """nu_k ~ Beta(alpha, 1) and pi_k = nu_1 ... nu_k (Teh, Görür and Ghahramani, 2007).

    A node has `alpha` features on average. Left out, it is inferred.
    """

    alpha: float | None = None

    def __post_init__(self) -> None:
        require_positive(alpha=self.alpha)

    def __call__(self, context: Context) -> torch.Tensor:
        return _per_feature("sticks", dist.Beta(_alpha(self.alpha), 1.0), context).cumprod(-1)

    def log_odds(self, sites: Sites) -> Array:
        log_pi = np.log(sites["sticks"]).cumsum()
        return log_pi - np.log(-np.expm1(log_pi))

    def update(self, sites: Sites, rng: np.random.Generator, may_reorder: bool) -> tuple[Sites, Array | None]:
        """New sites given Z, and the order in which the columns now stand."""
        Z, inferred = sites["Z"], self.alpha is None
        alpha = float(sites["alpha"]) if self.alpha is None else float(self.alpha)
        log_pi, alpha, order = update_sticks(
            np.log(sites["sticks"]).cumsum(),
            Z.sum(axis=0),
            len(Z),
            alpha,
            inferred,
            ALPHA_PRIOR,
            may_reorder,
            rng,
        )
        return _sticks(log_pi) | ({"alpha": np.array(alpha)} if inferred else {}), order

    def collapse(self, sites: Sites, rng: np.random.Generator) -> Collapsed:
        nodes, K = sites["Z"].shape
        shape, rate = ALPHA_PRIOR
        depths, current = _candidates(-np.log(sites["sticks"]).sum(), rng)  # minus the log of the smallest pi
        log_density = -(shape + K) * np.log(rate + depths) if self.alpha is None else -self.alpha * depths

        def restore(counts: Array, chosen: int) -> tuple[Sites, Array]:
            log_pi = collapsed_sticks.draw_given_counts(-depths[chosen], counts, nodes, rng)
            order = np.argsort(-log_pi, kind="stable")
            new = _sticks(log_pi[order])
            if self.alpha is None:
                new["alpha"] = np.array(rng.standard_gamma(shape + K) / (rate + depths[chosen]))
            return new, order

        by_count = collapsed_sticks.count_weights(-depths, nodes)
        is_last = (np.arange(K) == K - 1).astype(np.int64)
        return Collapsed(
            FeatureLaw.of_counts(by_count, is_last, log_density + np.log(depths), current), restore
        )


@dataclass(frozen=True)
class BetaBernoulli:
    """pi_k ~ Beta(alpha / K, 1): exchangeable columns, and the IBP as K grows."""

    alpha: float | None = None

    def __post_init__(self) -> None:
        require_positive(alpha=self.alpha)

    def __call__(self, context: Context) -> torch.Tensor:
        return _per_feature("pi", dist.Beta(_alpha(self.alpha) / context.num_features, 1.0), context)

    def log_odds(self, sites: Sites) -> Array:
        return np.log(sites["pi"]) - np.log1p(-sites["pi"])

    def update(self, sites: Sites, rng: np.random.Generator, may_reorder: bool) -> tuple[Sites, Array | None]:
        (nodes, K), counts = sites["Z"].shape, sites["Z"].sum(axis=0)
        new, alpha = {}, self.alpha
        if alpha is None:
            # pi is drawn and used on the log scale: with a small alpha / K it underflows.
            shape = sites["alpha"] / K + counts
            log_on = np.log(rng.gamma(shape + 1)) - rng.exponential(size=K) / shape
            log_pi = log_on - np.logaddexp(log_on, np.log(rng.gamma(nodes - counts + 1)))
            alpha = rng.gamma(ALPHA_PRIOR[0] + K) / (ALPHA_PRIOR[1] - log_pi.mean())
            new["alpha"] = np.array(alpha)
        return new | {"pi": _inside(rng.beta(alpha / K + counts, nodes - counts + 1))}, None

    def collapse(self, sites: Sites, rng: np.random.Generator) -> Collapsed:
        nodes, K = sites["Z"].shape
        alphas, current = (
            _candidates(sites["alpha"], rng) if self.alpha is None else (np.array([self.alpha]), 0)
        )
        shapes, counts = alphas[:, None, None] / K, np.arange(nodes + 1)
        by_count = np.log(shapes) + special.betaln(shapes + counts, nodes - counts + 1)
        log_weights = ALPHA_PRIOR[0] * np.log(alphas) - ALPHA_PRIOR[1] * alphas

        def restore(counts: Array, chosen: int) -> tuple[Sites, None]:
            new = {"alpha": np.array(alphas[chosen])} if self.alpha is None else {}
            return new | {"pi": _inside(rng.beta(alphas[chosen] / K + counts, nodes - counts + 1))}, None

        return Collapsed(FeatureLaw.of_counts(by_count, np.zeros(K, np.int64), log_weights, current), restore)


@dataclass(frozen=True)
class PowerLawIBP:
    """The three-parameter IBP (Teh and Görür, 2009): the number of features grows as N ** discount.

    Its Lévy measure, proportional to pi^(-1-d) (1-pi)^(c+d-1), is that of the product of a
    Beta(1 - d, c + d) fraction and a ceiling. The ceilings are 1 for the arrivals of a unit Poisson
    process before time alpha, and fall as a power law after it. A parameter that is None is inferred.
    """

    alpha: float | None = None
    discount: float | None = 0.25
    concentration: float | None = 1.0

    def __post_init__(self) -> None:
        require_positive(alpha=self.alpha)
        least_discount = self.discount or 0
        if not (
            0 <= least_discount < 1 and (self.concentration is None or self.concentration > -least_discount)
        ):
            raise InputError(
                "the power-law IBP needs 0 <= discount < 1, and a concentration above -discount, "
                "or above 0 if the discount is inferred"
            )

    def __call__(self, context: Context) -> torch.Tensor:
        alpha = _alpha(self.alpha)
        d = _given_or_sampled("discount", self.discount, dist.Uniform(0.0, MAX_DISCOUNT))
        c = _given_or_sampled("concentration", self.concentration, dist.Gamma(*CONCENTRATION_PRIOR))
        arrivals = _per_feature("gaps", dist.Exponential(1.0), context).cumsum(-1)
        late = (arrivals / alpha - 1).clamp(min=0) / (c + d)
        ceilings = torch.exp(-late if self.discount == 0 else -torch.log1p(d * late) / d)
        return ceilings * _per_feature("fractions", dist.Beta(1 - d, c + d), context)


@dataclass(frozen=True)
class CovariateFeatures:
    """logit pi_ik = base_k + x_i' slope_k, for the node attributes x in `columns` (left out: all)."""

    columns: Sequence[Hashable] | None = None
    scale: float = 1.0

    def __call__(self, context: Context) -> torch.Tensor:
        covariates = torch.tensor(_covariates(context, tuple(self.columns or ())))
        base = _per_feature("feature_base", dist.Normal(-np.log(context.num_features), 2.0), context)
        slopes = sample_site(
            "feature_slopes", dist.Normal(0.0, self.scale), covariates.shape[1], context.num_features
        )
        return torch.sigmoid(base[..., None, :] + covariates.to(slopes.dtype) @ slopes)


@lru_cache(maxsize=4)  # the prior runs several times a sweep, and pandas is slower than the rest of it
def _covariates(context: Context, columns: tuple[Hashable, ...]) -> Array:
    table = context.node_data
    if table is None:
        raise InputError("this prior needs node attributes: pass --nodes FILE (node_data= in Python)")
    return node_design(table, columns or list(table.columns), context.nodes, True, context.fitted).to_numpy()
