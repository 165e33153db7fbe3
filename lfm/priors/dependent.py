"""Priors under which the rows of Z depend on each other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyro.distributions as dist
import torch

from lfm.context import Context, name_of
from lfm.priors.base import Generator
from lfm.priors.conditionals import FeatureConditional
from lfm.sites import Chain, Sites
from linkprob.compiled import Array
from linkprob.errors import InputError

PRIOR_SWEEPS = 30
ENTRY_WORK = 25_000


@dataclass(frozen=True)
class DependentFeatures:
    """A prior given by its conditionals.

    `log_odds(Z, node, feature, context)` returns the prior log-odds that Z[node, feature] is 1, given
    the rest of Z. That entry is 0 in the array that the function receives. It is called from Python
    for each entry, so a sweep is slower than with independent rows.
    """

    log_odds: Callable[[Array, int, int, Context], float]

    @property
    def __name__(self) -> str:
        return name_of(self.log_odds)

    def __call__(self, context: Context) -> dist.TorchDistribution:
        return _Joint(self, context)

    def conditional(self, context: Context) -> FeatureConditional:
        self.check(context)
        return _Entrywise(self, context)

    def entry_log_odds(self, Z: Array, node: int, feature: int, context: Context) -> float:
        current, Z[node, feature] = Z[node, feature], 0
        log_odds = float(self.log_odds(Z, node, feature, context))
        Z[node, feature] = current
        return log_odds

    def log_density(self, Z: Array, context: Context, backwards: bool = False) -> float:
        """Up to a constant: the log-odds summed while switching on the ones of Z in turn (Brook's lemma)."""
        partial, total = np.zeros(Z.shape, np.int8), 0.0
        for node, feature in np.argwhere(Z)[:: -1 if backwards else 1]:
            total += self.entry_log_odds(partial, node, feature, context)
            partial[node, feature] = 1
        return total

    def check(self, context: Context) -> None:
        """Refuse conditionals that belong to no joint distribution: Gibbs sampling would hide that."""
        rng = np.random.default_rng(0)
        for density in (0.2, 0.5, 0.8):
            Z = rng.random((len(context.nodes), context.num_features)) < density
            forwards, backwards = self.log_density(Z, context), self.log_density(Z, context, backwards=True)
            if not (np.isfinite(forwards) and np.isclose(forwards, backwards)):
                raise InputError(
                    f"the prior {name_of(self)} does not give the finite conditionals of one joint distribution"
                )


class _Entrywise(FeatureConditional):
    runs_python = True
    independent_rows = False

    def __init__(self, prior: DependentFeatures, context: Context) -> None:
        super().__init__(prior, context)
        self.work = ENTRY_WORK * len(context.nodes) * context.num_features

    def log_density(self, sites: Sites) -> float:
        return self.prior.log_density(sites["Z"], self.context)

    def entry_log_odds(self, sites: Sites, i: int, k: int) -> float:
        return self.prior.entry_log_odds(sites["Z"], i, k, self.context)

    def update(self, chain: Chain, rng: Generator, may_reorder: bool) -> tuple[Sites, Array | None]:
        return {}, None

    def possible(self, sites: Sites) -> Array:
        return sites["Z"]


class _Joint(dist.TorchDistribution):
    """Z's distribution for the Pyro model: unnormalised, and drawn by Gibbs sweeps over the prior alone."""

    arg_constraints: ClassVar[dict[str, Any]] = {}
    support = dist.constraints.independent(dist.constraints.boolean, 2)

    def __init__(self, prior: DependentFeatures, context: Context, batch_shape: Any = ()) -> None:
        super().__init__(torch.Size(batch_shape), torch.Size(context.feature_shape), validate_args=False)
        self.prior, self.context = prior, context

    def expand(self, batch_shape: Any, _instance: Any = None) -> "_Joint":
        return _Joint(self.prior, self.context, batch_shape)

    def sample(self, sample_shape: Any = ()) -> torch.Tensor:
        draws = np.zeros(self.shape(torch.Size(sample_shape)), np.int8)
        for Z in draws.reshape(-1, *self.event_shape):
            for _ in range(PRIOR_SWEEPS):
                thresholds = torch.rand(self.event_shape).logit().numpy()
                for (node, feature), threshold in np.ndenumerate(thresholds):
                    Z[node, feature] = self.prior.entry_log_odds(Z, node, feature, self.context) > threshold
        return torch.tensor(draws, dtype=torch.get_default_dtype())

    def log_prob(self, value: torch.Tensor) -> torch.Tensor:
        draws = value.detach().numpy().reshape(-1, *self.event_shape)
        return torch.tensor([self.prior.log_density(Z, self.context) for Z in draws]).reshape(
            value.shape[:-2]
        )
