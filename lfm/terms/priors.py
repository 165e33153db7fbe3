"""Priors on the terms. Each is a Pyro function of a `Context` that returns a distribution, or the values.

One prior serves all terms of its kind: "intercept", "offsets", "coefficients" or "main_effects". A prior
with `normal` and `update` samples its own sites exactly. With `first_values`, it says where they start.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pyro.distributions as dist

from lfm.compiled.dense_scales import MAIN_EFFECTS
from lfm.context import Context, per_relation, run_prior
from lfm.priors.base import Generator, ScaleGroup, WeightPrior
from lfm.priors.weights import draw_precision
from lfm.sites import Sites
from lfm.terms.design import Terms
from linkprob.compiled import Array
from linkprob.errors import InputError

TermPrior = WeightPrior
TermOption: TypeAlias = bool | dist.TorchDistribution | TermPrior
INTERCEPT_SCALE = 5.0
COEFFICIENT_SCALE = 1.0
OFFSET_PRECISION = (2.0, 1.0)  # shape and rate of its Gamma prior
FIRST_OFFSET_PRECISION = 4.0
MIN_MAIN_EFFECT_SCALE, MAX_MAIN_EFFECT_SCALE = 1.0, 4.0  # with one relation
JUST_ABOVE = 1.01


@dataclass(frozen=True)
class GaussianTerm:
    scale: float

    def __call__(self, context: Context) -> dist.TorchDistribution:
        return dist.Normal(0.0, self.scale)

    def normal(self, sites: Sites) -> tuple[Any, Any]:
        """The location and scale that the prior returns at these sites."""
        return 0.0, self.scale

    def update(self, sites: Sites, values: Array, rng: Generator) -> Sites:
        """New values of the prior's sites, given the (R, columns) values of its terms."""
        return {}


@dataclass(frozen=True)
class GaussianOffsets:
    """With a learned precision in each relation."""

    def __call__(self, context: Context) -> dist.TorchDistribution:
        precision = per_relation("offset_precision", dist.Gamma(*OFFSET_PRECISION), context)
        return dist.Normal(0.0, precision[..., None] ** -0.5)

    def normal(self, sites: Sites) -> tuple[Any, Any]:
        return 0.0, sites["offset_precision"][:, None] ** -0.5

    def update(self, sites: Sites, values: Array, rng: Generator) -> Sites:
        return {"offset_precision": draw_precision(values, OFFSET_PRECISION, rng)}

    def first_values(self, context: Context) -> dict[str, float]:
        return {"offset_precision": FIRST_OFFSET_PRECISION}


@dataclass(frozen=True)
class GaussianMainEffects:
    """With a scale in each relation that is uniform between two bounds."""

    def bounds(self, context: Context) -> tuple[float, float]:
        """The relations share one variance. A wide effect in each of many would make a feature too dear to keep."""
        root = len(context.relations) ** 0.5
        return MIN_MAIN_EFFECT_SCALE / root, MAX_MAIN_EFFECT_SCALE / root

    def __call__(self, context: Context) -> dist.TorchDistribution:
        scale = per_relation("main_effect_scale", dist.Uniform(*self.bounds(context)), context)
        return dist.Normal(0.0, scale[..., None])

    def normal(self, sites: Sites) -> tuple[Any, Any]:
        return 0.0, sites["main_effect_scale"][:, None]

    def groups(self, context: Context) -> list[ScaleGroup]:
        floor, limit = self.bounds(context)
        return [ScaleGroup(MAIN_EFFECTS, "main_effect_scale", limit, floor=floor)]

    def update(self, sites: Sites, values: Array, rng: Generator) -> Sites:
        return {}  # its site is in a group

    def first_values(self, context: Context) -> dict[str, float]:
        floor, _ = self.bounds(context)
        return {"main_effect_scale": JUST_ABOVE * floor}


@dataclass(frozen=True)
class Given:
    output: dist.TorchDistribution | float

    def __call__(self, context: Context) -> Any:
        return self.output


DEFAULT_PRIORS: dict[str, TermPrior] = {
    "intercept": GaussianTerm(INTERCEPT_SCALE),
    "offsets": GaussianOffsets(),
    "coefficients": GaussianTerm(COEFFICIENT_SCALE),
    "main_effects": GaussianMainEffects(),
}


def as_prior(kind: str, option: TermOption | float) -> TermPrior | None:
    """The prior that the model's option of this name stands for; None if the term is off."""
    if isinstance(option, bool | np.bool_):
        return DEFAULT_PRIORS[kind] if option else None
    if isinstance(option, dist.Distribution):
        return Given(option)
    if kind == "intercept" and isinstance(option, Real) and np.isfinite(float(option)):
        return Given(float(option))
    if not callable(option) or isinstance(option, type):
        number = "a number, " * (kind == "intercept")
        raise InputError(
            f"{kind}= takes True, False, {number}one of Pyro's distributions, or a Pyro function of the context "
            f"that returns one, not {option!r}"
        )
    return option


def sample_terms(priors: dict[str, TermPrior], context: Context, terms: Terms) -> dict[str, Any]:
    """The Pyro sites of the terms of these kinds."""
    every = [term for term in terms.sites(context.num_features) if term.kind in priors]
    axes = {term.kind: 1 + len(term.shape) for term in every}
    distributions = {kind: run_prior(priors[kind], context, count) for kind, count in axes.items()}
    return {
        term.name: per_relation(term.name, distributions[term.kind], context, *term.shape) for term in every
    }
