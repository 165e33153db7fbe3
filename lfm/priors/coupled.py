"""Priors whose sites are updated against the links themselves, by the likelihood's compiled gradient.

That serves whatever the kernels cannot sample alone: weights or terms that are a function of other
sites or are held fixed, and terms of any continuous distribution.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from lfm.context import Context, per_relation, run_prior
from lfm.priors.base import Generator, WeightPrior
from lfm.priors.conditionals import GeneralConditional, WeightConditional
from lfm.priors.elementwise import Fixed
from lfm.sites import Chain, Sites
from linkprob.compiled import Array

# From the sites to the log-likelihood, and to its gradients by W and by the terms.
Links = Callable[[Sites], tuple[float, Sites]]


def sample_weights(prior: WeightPrior, context: Context, free: Array) -> torch.Tensor:
    """W, (R, K, K). Entries that are masked or mirrored over keep their prior, and touch nothing."""
    W = per_relation("W", run_prior(prior, context, axes=3), context, *free.shape) * torch.as_tensor(free)
    return W if context.directed else W + W.triu(1).mT


class Coupled(GeneralConditional):
    """Of a Pyro function that returns the values that it decides, by their sites' names."""

    def values(self, sites: Sites) -> Sites:
        return _as_arrays(self.general.output(sites))

    def move(self, chain: Chain, links: Links, rng: Generator) -> bool:
        new = self.general.update(chain, _differentiable(links, chain.sites), rng)
        if new:
            chain.sites |= new
            chain.sites |= self.values(chain.sites)
        return bool(new)

    def settle(self, sites: Sites, links: Links) -> None:
        """Climb from a draw of the prior to where the posterior is, which a trajectory would take long to do."""
        sites |= self.general.climb(sites, _differentiable(links, sites))
        sites |= self.values(sites)


class CoupledWeights(Coupled, WeightConditional):
    tuning_key = "weights"
    per_weight_sites = ()

    def elementwise(self, sites: Sites) -> Fixed:
        return Fixed(sites["W"])

    def update(self, chain: Chain, used: Array, rng: Generator) -> Sites:
        return {}


def _as_arrays(values: dict[str, torch.Tensor]) -> Sites:
    return {name: value.detach().numpy().astype(float, "C") for name, value in values.items()}


def _differentiable(links: Links, sites: Sites) -> Callable[[Any], torch.Tensor]:
    def log_likelihood(values: dict[str, torch.Tensor]) -> torch.Tensor:
        total, gradients = links(sites | _as_arrays(values))
        zeros = [
            (value - value.detach()) * torch.from_numpy(gradients[name]) for name, value in values.items()
        ]
        return sum((part.sum() for part in zeros), torch.from_numpy(np.array(total)))

    return log_likelihood
