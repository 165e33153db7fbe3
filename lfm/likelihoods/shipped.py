"""The likelihoods that `likelihood=` knows by name, and one to copy."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pyro
import pyro.distributions as dist
import torch

from lfm.context import Context, per_relation
from lfm.likelihoods.base import Setting
from lfm.likelihoods.dense import DenseLikelihood
from lfm.likelihoods.links import LINKS, Link
from lfm.likelihoods.outcomes import LEAST_DISPERSION
from lfm.likelihoods.own import LikelihoodFunction, OwnLikelihood
from lfm.likelihoods.tables import OfGaussian, Tabulation
from lfm.sites import Sites
from linkprob.errors import InputError
from linkprob.graph import Graph

UNITS_IN_LARGEST_COUNT = 10
# As a share of the cells' spread. A prior with mass at 0 would let chains stick at an exact fit.
USUAL_NOISE = 0.5


@dataclass(frozen=True)
class PartlyRecorded:
    """A link is recorded only with probability `rate`. Left out, that is inferred under a Beta(2, 2) prior.

    Predictions are chances of a recorded link; divide them by the rate for those of a true one.
    """

    rate: float | None = None

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate <= 1:
            raise InputError(f"rate must be above 0 and at most 1, not {self.rate!r}")

    def __call__(self, predictor: torch.Tensor, context: Context) -> dist.TorchDistribution:
        rate = self.rate or pyro.sample("recording_rate", dist.Beta(2.0, 2.0))
        return dist.Bernoulli(rate * predictor.sigmoid())


def _mean_count(predictor: torch.Tensor, context: Context) -> torch.Tensor:
    """exp(predictor) well below the unit, and linear above it.

    Were it exponential throughout, a few draws would give an unknown cell a mean far beyond any count in the graph.
    """
    unit = context.cell_scale[1]
    mean = unit * torch.logaddexp(predictor - math.log(unit), torch.zeros(()))
    return mean.clamp(min=torch.finfo(mean.dtype).tiny)


def poisson(predictor: torch.Tensor, context: Context) -> dist.TorchDistribution:
    return dist.Poisson(_mean_count(predictor, context))


def negative_binomial(predictor: torch.Tensor, context: Context) -> dist.TorchDistribution:
    """Of variance mean + dispersion mean^2."""
    dispersion = (
        per_relation("dispersion", dist.Exponential(1.0), context)[..., None, None] + LEAST_DISPERSION
    )
    return dist.NegativeBinomial(
        1 / dispersion, logits=_mean_count(predictor, context).log() + dispersion.log()
    )


class Counts(OwnLikelihood):
    """Sampled as a user's function is, with closed forms for predictions, so that a saved fit lacks nothing."""

    def __init__(self, function: LikelihoodFunction, link: str) -> None:
        super().__init__(function)
        self.name, self._link = f"{link} likelihood", LINKS[link]

    def link(self, context: Context) -> Link:
        return self._link

    def complete(self, context: Context, graph: Graph, period: float | str | bool | None) -> Context:
        unit = max(float(graph.link_weights.max(initial=0)) / UNITS_IN_LARGEST_COUNT, 1.0)
        return replace(context, cell_scale=(0.0, unit))

    def extras(self, draws: Sites, context: Context) -> Sites:
        return {"cell_scale": np.array([context.cell_scale])}


class Gaussian(DenseLikelihood):
    """The predictor counts in the cells' own spread and from their mean, so that the priors suit any unit."""

    name = "gaussian likelihood"

    def complete(self, context: Context, graph: Graph, period: float | str | bool | None) -> Context:
        cells, weights = max(graph.space.size - len(graph.unknown), 1), graph.link_weights
        mean = weights.sum() / cells
        variance = (np.square(weights - mean).sum() + (cells - len(weights)) * mean**2) / cells
        return replace(context, cell_scale=(float(mean), float(np.sqrt(variance)) or 1.0))

    def distribution(self, predictor: torch.Tensor, context: Context) -> dist.TorchDistribution:
        centre, unit = context.cell_scale
        noise = per_relation("noise", dist.LogNormal(math.log(USUAL_NOISE * unit), 1.0), context)
        return dist.Normal(centre + unit * predictor, noise[..., None, None])

    def link(self, context: Context) -> Link:
        return LINKS["gaussian"]

    def extras(self, draws: Sites, context: Context) -> Sites:
        return {"cell_scale": np.array([context.cell_scale])}

    def tabulation(self, graph: Graph, setting: Setting) -> Tabulation:
        return OfGaussian(graph.to_array(weighted=True), graph.space.mask(), *setting.context.cell_scale)


LIKELIHOODS: dict[str, DenseLikelihood] = {
    "poisson": Counts(poisson, "poisson"),
    "negative-binomial": Counts(negative_binomial, "negative-binomial"),
    "gaussian": Gaussian(),
}
