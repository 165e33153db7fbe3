"""What a prior returns, and the hooks by which it may bring an exact update.

Every prior is a Pyro function of a `Context`. Without hooks, its own sites get the general update.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyro.distributions as dist
import torch

from lfm.compiled.feature_law import FeatureLaw
from lfm.context import Context
from lfm.priors.elementwise import Elementwise
from lfm.sites import Sites
from linkprob.compiled import Array

Generator = np.random.Generator
FeaturePrior = Callable[[Context], torch.Tensor]  # feature probabilities, (K,) or (N, K)
# The distribution of single weights, or W itself. Either broadcasts to (R, K, K).
WeightPrior = Callable[[Context], dist.TorchDistribution | torch.Tensor]


class ExactFeaturePrior(Protocol):
    def log_odds(self, sites: Sites) -> Array:
        """Of the probabilities that the prior returns at these sites."""

    def update(self, sites: Sites, rng: Generator, may_reorder: bool) -> tuple[Sites, Array | None]:
        """New values of the prior's sites given Z, and the order in which the columns now stand, or None."""


class ExactWeightPrior(Protocol):
    def elementwise(self, sites: Sites) -> Elementwise:
        """The distribution that the prior returns at these sites."""

    def update(self, sites: Sites, used: Array, rng: Generator) -> Sites:
        """New values of the prior's sites, given only the (K, K) marked weights."""


class Collapsed(NamedTuple):
    """A prior on Z with the feature probabilities integrated out, given its other sites."""

    law: FeatureLaw
    # From the columns' counts and the law's chosen candidate to new values of the sites, and to the
    # order in which the columns now stand, or None.
    restore: Callable[[Array, int], tuple[Sites, Array | None]]


class ScaleGroup(NamedTuple):
    """A region of W whose weights are N(mean, scale^2), with scale ~ Uniform(floor, limit) and mean ~ N(0, spread^2).

    A prior that returns these from `groups(context)` has the named sites updated inside the compiled sweep.
    """

    region: int
    scale_site: str
    limit: float
    mean_site: str | None = None
    spread: float = 0.0
    floor: float = 0.0


class PrecisionGroup(NamedTuple):
    """Likewise for all of W as N(0, 1 / precision), with precision ~ Gamma(shape, rate)."""

    site: str
    shape: float
    rate: float


DenseGroup = ScaleGroup | PrecisionGroup


class RateGroup(NamedTuple):
    """Likewise for the sparse link: a region of W whose Gamma weights share a rate, which is Gamma(shape, rate)."""

    region: int
    site: str
    shape: float
    rate: float


class Collapsible(Protocol):
    def collapse(self, sites: Sites, rng: Generator) -> Collapsed: ...


def brings(prior: object, hook: str) -> bool:
    """Whether the prior has this method, written for its very `__call__` and not inherited past a changed one."""
    for cls in type(prior).__mro__:
        if hook in vars(cls):
            return True
        if "__call__" in vars(cls):
            return False
    return False


class Named:
    """A Pyro function of ours around a user's, which goes by the user's name in messages."""

    def __init__(self, name: str, function: Callable[[Context], Any]) -> None:
        self.__name__, self.function = name, function

    def __call__(self, context: Context) -> Any:
        return self.function(context)
