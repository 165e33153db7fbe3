"""The sampler's view of the two priors, whether they bring their own update or not."""

from typing import Any

import numpy as np
import pyro.distributions as dist
import torch

from lfm.priors.base import Context, has_exact_update
from lfm.priors.dependent import DependentFeatures
from lfm.priors.elementwise import Elementwise, from_torch, log_density
from lfm.sampler.generic import GenericPrior
from lfm.terms import Sites
from lfm.tracing import isolated
from linkprob.compiled import Array, kernel
from linkprob.errors import InputError

Generator = np.random.Generator


class FeatureBlock:
    def __init__(self, prior: Any, context: Context) -> None:
        self.prior, self.generic = prior, None
        self.shape = (len(context.nodes), context.num_features)
        if isinstance(prior, DependentFeatures):
            prior.check(context)
        elif not has_exact_update(prior):
            self.generic = GenericPrior(prior, context, "features")
            self._check(self.generic)

    def _check(self, generic: GenericPrior) -> None:
        rng, certain = np.random.default_rng(0), []
        for _ in range(50):
            position = rng.uniform(-3, 3, generic.size)
            pi, again = (_as_array(generic.output_at(position)) for _ in range(2))
            if not _broadcasts(pi.shape, self.shape) or not ((pi >= 0) & (pi <= 1)).all():
                raise InputError(
                    f"the prior {generic.name} must return probabilities of shape (K,) or (N, K)"
                )
            if not np.array_equal(pi, again):
                raise InputError(f"the prior {generic.name} draws random numbers outside pyro.sample")
            certain.append((pi == 1).astype(int) - (pi == 0))
        if (np.array(certain) != certain[0]).any():
            raise InputError(
                f"the prior {generic.name} gives probabilities of exactly 0 or 1 that depend on its sites, "
                "which traps a Gibbs sampler; keep them strictly between 0 and 1"
            )

    def log_odds(self, sites: Sites) -> Array:
        """(1, K), or (N, K) where nodes differ."""
        if self.generic is None:
            log_odds = self.prior.log_odds(sites)
        else:
            pi = _as_array(self.generic.output(sites))
            with np.errstate(divide="ignore"):
                log_odds = np.log(pi) - np.log1p(-pi)
        return np.atleast_2d(log_odds) * np.ones(self.shape[1])

    def update(
        self, sites: Sites, tuning: Sites, rng: Generator, adapt: bool, may_reorder: bool
    ) -> tuple[Sites, Array | None]:
        if isinstance(self.prior, DependentFeatures):
            return {}, None
        if self.generic is None:
            return self.prior.update(sites, rng, may_reorder)
        Z = torch.from_numpy(sites["Z"].astype(float))
        share = Z.mean(dim=0)

        def likelihood(pi: torch.Tensor) -> torch.Tensor:
            pi = torch.as_tensor(pi, dtype=torch.float64).clamp(1e-300, 1 - 1e-16)
            on, rows = (Z, 1) if pi.ndim == 2 and len(pi) > 1 else (share, len(Z))
            return rows * torch.lerp(torch.log1p(-pi), pi.log(), on).sum()

        return self.generic.update(sites, likelihood, tuning, rng, adapt), None


class WeightBlock:
    def __init__(self, prior: Any, context: Context) -> None:
        self.prior, self.generic = prior, None
        if not has_exact_update(prior):
            self.generic = generic = GenericPrior(prior, context, "weights")
            example = generic.output_at(np.zeros(generic.size))
            shape = (len(context.relations), context.num_features, context.num_features)
            if (
                not isinstance(example, dist.TorchDistribution | torch.distributions.Distribution)
                or example.event_shape
                or example.support.is_discrete
                or not _broadcasts(tuple(example.batch_shape), shape)
            ):
                raise InputError(
                    f"the prior {generic.name} must return a continuous distribution of single weights "
                    "(no to_event) that broadcasts to (R, K, K)"
                )

    def extra(self, name: str, default: Any = None) -> Any:
        """An optional part of an exact update."""
        return getattr(self.prior, name, default) if self.generic is None else default

    def elementwise(self, sites: Sites) -> Elementwise:
        if self.generic is None:
            return self.prior.elementwise(sites)
        with isolated():
            return from_torch(self.generic.output(sites), sites["W"])

    def update(self, sites: Sites, used: Array, tuning: Sites, rng: Generator, adapt: bool) -> Sites:
        if self.generic is None:
            return self.prior.update(sites, used, rng)
        W, counted = torch.from_numpy(sites["W"]), torch.from_numpy(used)

        def likelihood(distribution: dist.TorchDistribution) -> torch.Tensor:
            # Entries that are not counted get a value inside the support, or their gradient could be NaN.
            safe = W
            if distribution.support is not dist.constraints.real:
                inside = torch.distributions.biject_to(distribution.support)(torch.zeros(()))
                safe = torch.where(counted, W, inside.detach())
            return torch.where(counted, log_density(distribution, safe), 0).sum()

        return self.generic.update(sites, likelihood, tuning, rng, adapt)


def _as_array(values: Any) -> Array:
    return torch.as_tensor(values, dtype=torch.float64).detach().numpy()


def _broadcasts(shape: tuple[int, ...], to: tuple[int, ...]) -> bool:
    return len(shape) <= len(to) and all(size in (1, full) for size, full in zip(shape[::-1], to[::-1]))


@kernel
def swap_columns(Z: Array, log_odds: Array, rng: Generator) -> Array:
    """A new order for the columns of Z under fixed feature probabilities, by Metropolis swaps."""
    nodes, K = Z.shape
    order = np.arange(K)
    for attempt in range(2 * K):
        a = rng.integers(0, K)
        b = (a + 1) % K if attempt % 2 else rng.integers(0, K)
        log_ratio = 0.0
        for i in range(nodes):
            if Z[i, order[a]] != Z[i, order[b]]:
                row = log_odds[min(i, len(log_odds) - 1)]
                log_ratio += (row[b] - row[a]) * (Z[i, order[a]] - Z[i, order[b]])
        if log_ratio > -rng.exponential():
            order[a], order[b] = order[b], order[a]
    return order
