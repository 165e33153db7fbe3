"""The sampler's view of the priors on Z and W, the same whether or not they bring an exact update."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pyro.distributions as dist
import torch
from scipy.special import log_expit

from lfm.compiled.feature_law import FeatureLaw
from lfm.context import Context, broadcasts
from lfm.priors.base import Collapsed, Generator, brings
from lfm.priors.elementwise import Elementwise, from_torch, log_density
from lfm.priors.general import MOST_WALKS, GeneralUpdate
from lfm.priors.structure import Conjugate, Structure, find_structure
from lfm.sites import Chain, Sites
from lfm.tracing import is_latent, isolated, log_densities, traced, values_of
from linkprob.compiled import Array
from linkprob.errors import InputError

GENERAL_WORK = 4e6
TRIAL_POINTS = 50  # at which a prior on Z is run before it is trusted
TRIAL_REACH = 3.0  # in unconstrained space


class Conditional:
    """A prior at one truncation."""

    runs_python = False  # whether an update is mostly Python, so that threads would queue for the interpreter

    work = 1e5  # of one update, as `Updates.work` counts it

    def __init__(self, prior: Any, context: Context) -> None:
        self.prior, self.context = prior, context
        self.groups: list[Any] = prior.groups(context) if brings(prior, "groups") else []

    @cached_property
    def has_sites(self) -> bool:
        return bool(values_of(traced(lambda: self.prior(self.context), np.random.default_rng(0)), is_latent))

    def forget(self) -> None:
        """Make the next updates depend on the chain alone, to the last bit."""


class GeneralConditional(Conditional):
    """Of a prior that is only Pyro code."""

    runs_python = True
    tuning_key: str

    def __init__(self, prior: Any, context: Context) -> None:
        super().__init__(prior, context)
        self.general = GeneralUpdate(prior, context, self.tuning_key)
        self.check()
        if self.general.size:
            self.work = GENERAL_WORK

    def check(self) -> None:
        """Refuse an output that cannot be sampled exactly."""

    def forget(self) -> None:
        self.general.forget()

    def update_given(self, chain: Chain, values: list[Array], counted: Array, rng: Generator) -> Sites:
        """For a prior that returns the distribution of `values`, of which only the marked ones are seen."""
        mask = torch.from_numpy(counted)

        def density(distribution: dist.TorchDistribution, given: torch.Tensor) -> torch.Tensor:
            # Entries that are not counted get a value inside the support, or their gradient could be NaN.
            safe = given
            if distribution.support is not dist.constraints.real:
                inside = torch.distributions.biject_to(distribution.support)(torch.zeros(()))
                safe = torch.where(mask, given, inside.detach())
            return torch.where(mask, log_density(distribution, safe), 0).sum()

        tensors = [torch.from_numpy(part) for part in values]
        return self.general.update(chain, lambda output: sum(density(output, part) for part in tensors), rng)


class FeatureConditional(Conditional):
    """Of an `ExactFeaturePrior`. A prior of another kind returns a subclass from its `conditional(context)`."""

    independent_rows = True
    orders_columns = True  # whether `update` lets columns change places by itself

    def log_odds(self, sites: Sites) -> Array:
        """(1, K), or (N, K) where nodes differ."""
        return np.atleast_2d(self._log_odds(sites)) * np.ones(self.context.num_features)

    def _log_odds(self, sites: Sites) -> Array:
        return self.prior.log_odds(sites)

    def log_density(self, sites: Sites) -> float:
        """Of Z given the prior's own sites."""
        return float(log_expit(np.where(sites["Z"], 1, -1) * self.log_odds(sites)).sum())

    def law(self, sites: Sites) -> FeatureLaw:
        return FeatureLaw.independent(self.log_odds(sites), len(self.context.nodes))

    def collapse(self, sites: Sites, rng: Generator, may_reorder: bool) -> Collapsed | None:
        return self.prior.collapse(sites, rng) if may_reorder and brings(self.prior, "collapse") else None

    def entry_log_odds(self, sites: Sites, i: int, k: int) -> float:
        """Of one entry of Z given the others. Needed only where the rows are not independent."""
        raise NotImplementedError

    def update(self, chain: Chain, rng: Generator, may_reorder: bool) -> tuple[Sites, Array | None]:
        return self.prior.update(chain.sites, rng, may_reorder)

    def possible(self, sites: Sites) -> Array:
        """Z, with the entries that the prior makes certain set so."""
        log_odds = self.log_odds(sites)
        return np.where(np.isinf(log_odds), log_odds > 0, sites["Z"]).astype(np.int8)


class GeneralFeatures(GeneralConditional, FeatureConditional):
    tuning_key = "features"

    def __init__(self, prior: Any, context: Context) -> None:
        super().__init__(prior, context)
        self.structure = find_structure(self.general)
        self.orders_columns = self.structure is not None and self.structure.reorders

    def _usable_structure(self, may_reorder: bool) -> Structure | None:
        return self.structure if may_reorder or not self.orders_columns else None

    def collapse(self, sites: Sites, rng: Generator, may_reorder: bool) -> Collapsed | None:
        structure = self._usable_structure(may_reorder)
        return None if structure is None else structure.collapse(sites, rng)

    def check(self) -> None:
        rng, certain, name = np.random.default_rng(0), [], self.general.name
        for _ in range(TRIAL_POINTS):
            position = rng.uniform(-TRIAL_REACH, TRIAL_REACH, self.general.size)
            pi, again = (_as_array(self.general.output_at(position)) for _ in range(2))
            if not broadcasts(pi.shape, self.context.feature_shape) or not ((pi >= 0) & (pi <= 1)).all():
                raise InputError(f"the prior {name} must return probabilities of shape (K,) or (N, K)")
            if not np.array_equal(pi, again):
                raise InputError(f"the prior {name} draws random numbers outside pyro.sample")
            certain.append((pi == 1).astype(int) - (pi == 0))
        if (np.array(certain) != certain[0]).any():
            raise InputError(
                f"the prior {name} gives probabilities of exactly 0 or 1 that depend on its sites, "
                "which traps a Gibbs sampler; keep them strictly between 0 and 1"
            )

    def _log_odds(self, sites: Sites) -> Array:
        pi = _as_array(self.general.output(sites))
        with np.errstate(divide="ignore"):
            return np.log(pi) - np.log1p(-pi)

    def update(self, chain: Chain, rng: Generator, may_reorder: bool) -> tuple[Sites, Array | None]:
        Z = torch.from_numpy(chain.sites["Z"].astype(float))
        share = Z.mean(dim=0)

        def likelihood(pi: torch.Tensor) -> torch.Tensor:
            pi = torch.as_tensor(pi, dtype=torch.float64).clamp(1e-300, 1 - 1e-16)
            on, rows = (Z, 1) if pi.ndim == 2 and len(pi) > 1 else (share, len(Z))
            return rows * torch.lerp(torch.log1p(-pi), pi.log(), on).sum()

        structure = self._usable_structure(may_reorder)
        if (
            isinstance(structure, Conjugate)
            and self.general.entries_beside(structure.site).sum() <= MOST_WALKS
        ):
            return structure.walk_others(chain, rng), None
        held = None if structure is None else structure.site
        return self.general.update(chain, likelihood, rng, held), None


class WeightConditional(Conditional):
    """Of an `ExactWeightPrior`."""

    @property
    def per_weight_sites(self) -> tuple[str, ...]:
        """Sites shaped like W, which move with it when columns are reordered."""
        return getattr(self.prior, "per_weight_sites", ())

    def elementwise(self, sites: Sites) -> Elementwise:
        return self.prior.elementwise(sites)

    def update(self, chain: Chain, used: Array, rng: Generator) -> Sites:
        return self.prior.update(chain.sites, used, rng)


class GeneralWeights(GeneralConditional, WeightConditional):
    tuning_key = "weights"
    per_weight_sites = ()

    def check(self) -> None:
        example = self.general.output_at(np.zeros(self.general.size))
        if (
            not isinstance(example, torch.distributions.Distribution)
            or example.event_shape
            or example.support.is_discrete
            or not broadcasts(tuple(example.batch_shape), self.context.weight_shape)
        ):
            raise InputError(
                f"the prior {self.general.name} must return a continuous distribution of single weights "
                "(no to_event) that broadcasts to (R, K, K), or W itself as a function of its sites"
            )

    def elementwise(self, sites: Sites) -> Elementwise:
        with isolated(widen=False):
            return from_torch(self.general.output(sites), sites["W"].shape, sites["W"])

    def update(self, chain: Chain, used: Array, rng: Generator) -> Sites:
        return self.update_given(chain, [chain.sites["W"]], used, rng)


class LikelihoodSites(GeneralConditional):
    """Of the sites that a likelihood samples for itself."""

    tuning_key = "likelihood"

    @cached_property
    def is_needed(self) -> bool:
        """Whether there is any site, be it conditioned on."""
        return bool(log_densities(traced(lambda: self.prior(self.context), np.random.default_rng(0))))

    def update(self, chain: Chain, log_likelihood: Callable[[Sites], float], rng: Generator) -> bool:
        new = self.general.walk(chain, log_likelihood, rng) if self.general.size else {}
        chain.sites |= new
        return bool(new)


def feature_conditional(prior: Any, context: Context) -> FeatureConditional:
    if hasattr(prior, "conditional"):
        return prior.conditional(context)
    return (FeatureConditional if brings(prior, "update") else GeneralFeatures)(prior, context)


def weight_conditional(prior: Any, context: Context) -> WeightConditional:
    return (WeightConditional if brings(prior, "update") else GeneralWeights)(prior, context)


def _as_array(values: Any) -> Array:
    """NaN for what is no tensor at all."""
    try:
        return torch.as_tensor(values, dtype=torch.float64).detach().numpy()
    except (TypeError, RuntimeError):
        return np.array(np.nan)
