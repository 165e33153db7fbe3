"""Priors on the weights W.

A prior with `elementwise` and `update` samples its own sites exactly; the others use the general
update. `update` sees only the weights marked `used`: the rest touch no cell, are integrated out, and
are drawn again afterwards.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyro.distributions as dist
import torch

from lfm.compiled.dense_scales import CROSS, DIAGONAL
from lfm.compiled.sparse_weights import CROSS_RATE, DIAGONAL_RATE
from lfm.context import Context, per_relation, sample_site
from lfm.priors.base import PrecisionGroup, RateGroup, ScaleGroup
from lfm.priors.elementwise import Gamma, Normal
from lfm.sites import Sites
from linkprob.compiled import Array
from linkprob.errors import require_positive

Generator = np.random.Generator


def _per_matrix(name: str, prior: dist.TorchDistribution, context: Context) -> torch.Tensor:
    """A value for each relation that broadcasts against W."""
    return per_relation(name, prior, context)[..., None, None]


def _by_diagonal(on: Array, off: Array, K: int) -> Array:
    """(R, K, K) from a value for each relation's diagonal and one for the rest."""
    values = np.empty((len(on), K * K))
    values[:] = off[:, None]
    values[:, :: K + 1] = on[:, None]
    return values.reshape(-1, K, K)


def _split(W: Array, used: Array) -> tuple[Array, Array]:
    """The used diagonal entries and the other used entries, each (R, count)."""
    off = used.copy()
    np.fill_diagonal(off, False)
    return W.diagonal(axis1=1, axis2=2)[:, used.diagonal()], W[:, off]


def draw_precision(residuals: Array, prior: tuple[float, float], rng: Generator) -> Array:
    """The conjugate draw of each row's Gaussian precision under a Gamma(shape, rate) prior."""
    rate = prior[1] + np.square(residuals).sum(axis=-1) / 2
    return rng.standard_gamma(prior[0] + residuals.shape[-1] / 2, rate.shape) / rate


@dataclass(frozen=True)
class GaussianWeights:
    """Independent N(0, scale^2), as in the paper. Left out, each relation's scale is inferred."""

    scale: float | None = None
    precision_prior: ClassVar = (1.0, 1.0)

    def __post_init__(self) -> None:
        require_positive(scale=self.scale)

    def __call__(self, context: Context) -> dist.TorchDistribution:
        if self.scale is not None:
            return dist.Normal(0.0, float(self.scale))
        return dist.Normal(
            0.0, _per_matrix("weight_precision", dist.Gamma(*self.precision_prior), context) ** -0.5
        )

    def elementwise(self, sites: Sites) -> Normal:
        scale = sites["weight_precision"][:, None, None] ** -0.5 if self.scale is None else self.scale
        return Normal(np.zeros(sites["W"].shape), np.ones(sites["W"].shape) * scale, exchangeable=True)

    def groups(self, context: Context) -> list[PrecisionGroup]:
        return [PrecisionGroup("weight_precision", *self.precision_prior)] if self.scale is None else []

    def update(self, sites: Sites, used: Array, rng: Generator) -> Sites:
        if self.scale is not None:
            return {}
        return {"weight_precision": draw_precision(sites["W"][:, used], self.precision_prior, rng)}


@dataclass(frozen=True)
class HierarchicalWeights:
    """In each relation, W's diagonal has a learned mean and scale, and the rest mean 0 and a learned scale.

    The data thus decide how far sharing a feature matters, and how far different features interact. The
    scales are uniform up to a limit. Without one, a sparse graph drifts to weights so large that links
    become certain, and then chains mix and predict worse.
    """

    mean_scale: float = 4.0
    max_diagonal_scale: float = 6.0
    max_cross_scale: float = 2.0

    def __post_init__(self) -> None:
        require_positive(**vars(self))

    def __call__(self, context: Context) -> dist.TorchDistribution:
        mean = _per_matrix("diagonal_mean", dist.Normal(0.0, self.mean_scale), context)
        diagonal = _per_matrix("diagonal_scale", dist.Uniform(0.0, self.max_diagonal_scale), context)
        cross = _per_matrix("cross_scale", dist.Uniform(0.0, self.max_cross_scale), context)
        on_diagonal = torch.eye(context.num_features, dtype=torch.bool)
        return dist.Normal(mean * on_diagonal, torch.where(on_diagonal, diagonal, cross))

    def elementwise(self, sites: Sites) -> Normal:
        mean, K = sites["diagonal_mean"], sites["W"].shape[-1]
        scale = _by_diagonal(sites["diagonal_scale"], sites["cross_scale"], K)
        return Normal(_by_diagonal(mean, np.zeros(len(mean)), K), scale, exchangeable=True)

    def groups(self, context: Context) -> list[ScaleGroup]:
        return [
            ScaleGroup(DIAGONAL, "diagonal_scale", self.max_diagonal_scale, "diagonal_mean", self.mean_scale),
            ScaleGroup(CROSS, "cross_scale", self.max_cross_scale),
        ]

    def update(self, sites: Sites, used: Array, rng: Generator) -> Sites:
        return {}  # all its sites are in groups


@dataclass(frozen=True)
class LaplaceWeights:
    """Independent Laplace(0, scale). Left out, each relation's scale is inferred."""

    scale: float | None = None

    def __post_init__(self) -> None:
        require_positive(scale=self.scale)

    def __call__(self, context: Context) -> dist.TorchDistribution:
        scale = self.scale or _per_matrix("weight_scale", dist.HalfNormal(2.0), context)
        return dist.Laplace(0.0, 1.0 * scale)


@dataclass(frozen=True)
class HorseshoeWeights:
    """N(0, (global * local)^2) with half-Cauchy scales: most weights near 0, and a few large."""

    scale: float = 0.5
    per_weight_sites: ClassVar = ("local_scale",)  # they move with W when columns are reordered

    def __post_init__(self) -> None:
        require_positive(scale=self.scale)

    def __call__(self, context: Context) -> dist.TorchDistribution:
        local = sample_site("local_scale", dist.HalfCauchy(1.0), *context.weight_shape)
        return dist.Normal(0.0, local * _per_matrix("global_scale", dist.HalfCauchy(self.scale), context))

    def elementwise(self, sites: Sites) -> Normal:
        scale = sites["local_scale"] * sites["global_scale"][:, None, None]
        return Normal(np.zeros(scale.shape), scale, exchangeable=True)

    def update(self, sites: Sites, used: Array, rng: Generator) -> Sites:
        weights, overall = sites["W"][:, used], sites["global_scale"]
        local = np.abs(rng.standard_cauchy(sites["W"].shape))
        local[:, used] = _half_cauchy(
            sites["local_scale"][:, used], 1.0, (weights / overall[:, None]) ** 2, 1, rng
        )
        squares = np.square(weights / local[:, used]).sum(axis=1)
        return {
            "local_scale": local,
            "global_scale": _half_cauchy(overall, self.scale, squares, weights.shape[1], rng),
        }


def _half_cauchy(scale: Array, width: float, squares: Array, count: int, rng: Generator) -> Array:
    """A Gibbs step for a Gaussian scale, writing its half-Cauchy prior as two nested inverse Gammas."""
    rate = rng.exponential(size=scale.shape) / (width**-2 + scale**-2)
    return np.sqrt((rate + squares / 2) / rng.standard_gamma((count + 1) / 2, scale.shape))


@dataclass(frozen=True)
class GammaWeights:
    """Non-negative weights for the sparse link, with learned rates on and off the diagonal."""

    diagonal_shape: float = 5.0
    cross_shape: float = 8.0
    rate_prior: tuple[float, float] = (1.0, 0.001)

    def __call__(self, context: Context) -> dist.TorchDistribution:
        diagonal = _per_matrix("diagonal_rate", dist.Gamma(*self.rate_prior), context)
        cross = _per_matrix("cross_rate", dist.Gamma(*self.rate_prior), context)
        on_diagonal = torch.eye(context.num_features, dtype=torch.bool)
        shape = torch.where(on_diagonal, float(self.diagonal_shape), float(self.cross_shape))
        return dist.Gamma(shape, torch.where(on_diagonal, diagonal, cross))

    def elementwise(self, sites: Sites) -> Gamma:
        K, ones = sites["W"].shape[-1], np.ones(len(sites["W"]))
        shape = _by_diagonal(ones * self.diagonal_shape, ones * self.cross_shape, K)
        return Gamma(shape, _by_diagonal(sites["diagonal_rate"], sites["cross_rate"], K), exchangeable=True)

    def groups(self, context: Context) -> list[RateGroup]:
        return [
            RateGroup(DIAGONAL_RATE, "diagonal_rate", *self.rate_prior),
            RateGroup(CROSS_RATE, "cross_rate", *self.rate_prior),
        ]

    def update(self, sites: Sites, used: Array, rng: Generator) -> Sites:
        shapes = {"diagonal_rate": self.diagonal_shape, "cross_rate": self.cross_shape}
        return {
            name: rng.standard_gamma(self.rate_prior[0] + shape * weights.shape[1], len(weights))
            / (self.rate_prior[1] + weights.sum(axis=1))
            for (name, shape), weights in zip(shapes.items(), _split(sites["W"], used))
        }
