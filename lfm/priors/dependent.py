"""Priors under which the rows of Z depend on each other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyro.distributions as dist
import torch

from lfm.priors.base import Context
from linkprob.compiled import Array
from linkprob.errors import InputError

PRIOR_SWEEPS = 30


@dataclass(frozen=True)
class DependentFeatures:
    """A prior given by its conditionals.

    `log_odds(Z, node, feature, context)` returns the prior log-odds that Z[node, feature] is 1, given
    the rest of Z. That entry is 0 in the array that the function receives. It is called from Python
    for each entry, so a sweep is slower than with independent rows.
    """

    log_odds: Callable[[Array, int, int, Context], float]

    def conditional(self, Z: Array, node: int, feature: int, context: Context) -> float:
        current, Z[node, feature] = Z[node, feature], 0
        log_odds = float(self.log_odds(Z, node, feature, context))
        Z[node, feature] = current
        return log_odds

    def log_density(self, Z: Array, context: Context, backwards: bool = False) -> float:
        """Up to a constant: the log-odds summed while switching on the ones of Z in turn (Brook's lemma)."""
        partial, total = np.zeros(Z.shape, np.int8), 0.0
        for node, feature in np.argwhere(Z)[:: -1 if backwards else 1]:
            total += self.conditional(partial, node, feature, context)
            partial[node, feature] = 1
        return total

    def check(self, context: Context) -> None:
        """Refuse conditionals that belong to no joint distribution: Gibbs sampling would hide that."""
        rng = np.random.default_rng(0)
        for density in (0.2, 0.5, 0.8):
            Z = rng.random((len(context.nodes), context.num_features)) < density
            forwards, backwards = self.log_density(Z, context), self.log_density(Z, context, backwards=True)
            if not (np.isfinite(forwards) and np.isclose(forwards, backwards)):
                name = getattr(self.log_odds, "__name__", "log_odds")
                raise InputError(
                    f"the prior {name} does not give the finite conditionals of one joint distribution"
                )

    def distribution(self, context: Context) -> dist.TorchDistribution:
        return _Joint(self, context)


class _Joint(dist.TorchDistribution):
    """Z's distribution for the Pyro model: unnormalised, and drawn by Gibbs sweeps over the prior alone."""

    arg_constraints: ClassVar[dict[str, Any]] = {}
    support = dist.constraints.independent(dist.constraints.boolean, 2)

    def __init__(self, prior: DependentFeatures, context: Context) -> None:
        super().__init__(
            event_shape=torch.Size([len(context.nodes), context.num_features]), validate_args=False
        )
        self.prior, self.context = prior, context

    def sample(self, sample_shape: Any = ()) -> torch.Tensor:
        Z = np.zeros(self.event_shape, np.int8)
        for _ in range(PRIOR_SWEEPS):
            for (node, feature), threshold in np.ndenumerate(torch.rand(self.event_shape).logit().numpy()):
                Z[node, feature] = self.prior.conditional(Z, node, feature, self.context) > threshold
        return torch.tensor(Z, dtype=torch.get_default_dtype())

    def log_prob(self, value: torch.Tensor) -> torch.Tensor:
        return torch.tensor(self.prior.log_density(value.detach().numpy(), self.context))
