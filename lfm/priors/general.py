"""The update of any prior's own sites: a short Hamiltonian trajectory through its Pyro code.

These sites depend on Z or W but not on the links, so each evaluation is small. Pyro's NUTS spends
most of a step on bookkeeping at this size, which is why the integrator is written out here.
"""

import math
from collections.abc import Callable
from threading import get_ident
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro.distributions.util import scale_and_mask
from pyro.poutine.messenger import Messenger
from pyro.poutine.util import site_is_subsample
from scipy import optimize

from lfm.context import Context, name_of
from lfm.sites import Chain, Sites
from lfm.tracing import is_latent, isolated, log_densities, traced, values_of
from linkprob.compiled import Array
from linkprob.errors import InputError

TARGET_ACCEPTANCE = 0.7
SITES_PER_LEAP, MOST_LEAPS = 8, 4
WALK_ACCEPTANCE, MOST_WALKS = 0.4, 4
CLIMBING_STEPS = 20
Likelihood = Callable[[Any], torch.Tensor]


class _Evaluation(Messenger):
    """Feeds a prior its site values, unconstrained or not, and sums their log density."""

    def __init__(self, values: Sites, unconstrained: bool) -> None:
        super().__init__()
        self.given, self.unconstrained = values, unconstrained
        self.positions: dict[str, torch.Tensor] = {}
        self.values: dict[str, torch.Tensor] = {}
        self.distributions: dict[str, Any] = {}
        self.terms: list[tuple[str, torch.Tensor]] = []  # of the log density, each with its site
        self.output: Any = None

    def _pyro_sample(self, site: Any) -> None:
        if site_is_subsample(site):
            return
        name = site["name"]
        if not site["is_observed"]:
            transform = torch.distributions.biject_to(site["fn"].support)
            given = torch.from_numpy(np.array(self.given[name], dtype=float))
            position = given if self.unconstrained else transform.inv(given).detach()
            self.distributions[name] = site["fn"]
            self.positions[name] = position.requires_grad_()
            site["value"] = self.values[name] = transform(position)
            self.terms.append((name, transform.log_abs_det_jacobian(position, site["value"]).sum()))
        density = scale_and_mask(site["fn"].log_prob(site["value"]), site["scale"], site["mask"])
        self.terms.append((name, density.sum()))

    @property
    def position(self) -> Array:
        return np.concatenate([part.detach().numpy().ravel() for part in self.positions.values()])

    @property
    def sites(self) -> Sites:
        return {name: value.detach().numpy().copy() for name, value in self.values.items()}

    def log_prior(self, without: str | None) -> float:
        """In unconstrained space."""
        return sum(term.item() for name, term in self.terms if name != without)

    def density(self, likelihood: Likelihood) -> tuple[float, Array]:
        """The log density in unconstrained space, and its gradient."""
        total = sum((term for _, term in self.terms), likelihood(self.output))
        gradients = torch.autograd.grad(
            total, list(self.positions.values()), retain_graph=True, materialize_grads=True
        )
        gradient = np.concatenate([part.numpy().ravel() for part in gradients])
        return total.item(), np.where(np.isfinite(gradient), gradient, 0)


class GeneralUpdate:
    def __init__(self, prior: Callable[[Context], Any], context: Context, key: str) -> None:
        """`key` names this prior's entries in a chain's tuning."""
        self.prior, self.context, self.key = prior, context, key
        self.name = name_of(prior)
        self._latest: dict[int, tuple[bytes, _Evaluation]] = {}  # by thread, as chains share this object
        example = self.draw(np.random.default_rng(0))
        with isolated(), _Evaluation(example, unconstrained=False) as evaluation:
            prior(context)
        self.shapes = {name: tuple(position.shape) for name, position in evaluation.positions.items()}
        self.size = sum(int(np.prod(shape)) for shape in self.shapes.values())
        self.widen = not self._keeps_precision(example)

    def _keeps_precision(self, sites: Sites) -> bool:
        """Whether double-precision sites are enough. Widening every result costs half as much again."""
        try:
            with isolated(widen=False), torch.enable_grad(), _Evaluation(sites, unconstrained=False):
                output = self.prior(self.context)
        except RuntimeError:  # as when a site is multiplied by a matrix of single precision
            return False
        parts = [output] if isinstance(output, torch.Tensor) else getattr(output, "__dict__", {}).values()
        return all(part.dtype == torch.float64 for part in parts if getattr(part, "requires_grad", False))

    def draw(self, rng: np.random.Generator) -> Sites:
        return values_of(traced(self._checked, rng), is_latent)

    def _checked(self) -> Any:
        with _RefuseUnsupported(self.name):
            return self.prior(self.context)

    def forget(self) -> None:
        """Drop the remembered evaluation, which differs from a fresh one by rounding."""
        self._latest.pop(get_ident(), None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": {}}  # it is part of an autograd graph

    def _fingerprint(self, sites: Sites) -> bytes:
        return b"".join(sites[name].tobytes() for name in self.shapes)

    def _at(self, sites: Sites) -> _Evaluation:
        """The prior evaluated at a chain's sites. Mostly, the last update has left that behind."""
        fingerprint, thread = self._fingerprint(sites), get_ident()
        if thread not in self._latest or self._latest[thread][0] != fingerprint:
            self._latest[thread] = fingerprint, self._run(sites, unconstrained=False)
        return self._latest[thread][1]

    def _run(self, values: Sites, unconstrained: bool) -> _Evaluation:
        with isolated(self.widen), torch.enable_grad(), _Evaluation(values, unconstrained) as evaluation:
            evaluation.output = self.prior(self.context)
        if evaluation.positions.keys() != self.shapes.keys():
            raise InputError(f"the prior {self.name} must sample the same sites every time it runs")
        return evaluation

    def output(self, sites: Sites) -> Any:
        return self._at(sites).output

    def output_at(self, position: Array) -> Any:
        """As `output`, for a point of unconstrained space."""
        return self._run(self.split(position), unconstrained=True).output

    def output_given(self, sites: Sites) -> Array:
        """As `output`, without gradients, so that a site may be given several values along a leading axis."""
        given = {name: torch.from_numpy(np.asarray(sites[name])) for name in self.shapes}
        with isolated(self.widen), torch.no_grad():
            return torch.as_tensor(pyro.poutine.condition(self.prior, given)(self.context)).numpy()

    def distribution(self, sites: Sites, name: str) -> Any:
        """Of one site's single entries."""
        distribution = self._at(sites).distributions[name]
        while isinstance(distribution, torch.distributions.Independent):
            distribution = distribution.base_dist
        return distribution

    def log_densities(self, sites: Sites) -> dict[str, float]:
        return log_densities(traced(self._checked, np.random.default_rng(0), sites))

    def split(self, position: Array) -> Sites:
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes.values()])
        return {
            name: part.reshape(shape)
            for (name, shape), part in zip(self.shapes.items(), np.split(position, ends[:-1].astype(int)))
        }

    def entries_beside(self, site: str | None) -> Array:
        """A mask over the position."""
        return np.repeat(
            [name != site for name in self.shapes], [math.prod(shape) for shape in self.shapes.values()]
        )

    def update(
        self, chain: Chain, likelihood: Likelihood, rng: np.random.Generator, held: str | None = None
    ) -> Sites:
        """One transition that leaves prior(sites) x likelihood(prior's output) invariant. `held` does not move."""
        moves = self.entries_beside(held)
        if not moves.any():
            return {}
        step = chain.tuning.setdefault(f"{self.key}_step", np.array(0.5 * moves.sum() ** -0.25))
        curvature = chain.tuning.setdefault(f"{self.key}_curvature", np.ones(self.size))
        stride = moves * step * np.exp(rng.uniform(-1, 0.5)) / np.sqrt(curvature)
        momentum = rng.standard_normal(self.size)
        with isolated(self.widen), torch.enable_grad():
            evaluation = self._at(chain.sites)
            density, first_gradient = evaluation.density(likelihood)
            position = evaluation.position
            before, gradient = density - momentum @ momentum / 2, first_gradient
            leaps = min(1 + moves.sum() // SITES_PER_LEAP, MOST_LEAPS)  # one is enough for a few sites
            for _ in range(leaps):
                momentum = momentum + stride * gradient / 2
                position = position + stride * momentum
                if not np.isfinite(position).all():
                    density = -np.inf
                    break
                evaluation = self._run(self.split(position), unconstrained=True)
                density, gradient = evaluation.density(likelihood)
                momentum = momentum + stride * gradient / 2
        with np.errstate(over="ignore", invalid="ignore"):
            change = density - momentum @ momentum / 2 - before
        acceptance = (
            float(np.exp(np.minimum(change, 0))) if np.isfinite(density) and not np.isnan(change) else 0.0
        )
        if chain.adapting:
            # The mean squared gradient is the curvature of the conditional, which is what a Gibbs step sees.
            curvature += 0.02 * (np.clip(first_gradient**2, 1e-3, 100 * curvature) - curvature)
            step *= np.exp(0.1 * (acceptance - TARGET_ACCEPTANCE))
        return self._accept(evaluation) if rng.random() < acceptance else {}

    def _accept(self, evaluation: _Evaluation) -> Sites:
        sites = evaluation.sites
        self._latest[get_ident()] = self._fingerprint(sites), evaluation
        return sites

    def walk(
        self,
        chain: Chain,
        log_likelihood: Callable[[Sites], float],
        rng: np.random.Generator,
        summed: str | None = None,
    ) -> Sites:
        """As `update`, by random-walk steps on single entries, for a likelihood of the sites that has no gradient.

        The likelihood may have one site `summed` out, with its prior. That site does not move.
        """
        steps = chain.tuning.setdefault(f"{self.key}_steps", np.ones(self.size))
        evaluation, new = self._at(chain.sites), Sites()
        current = evaluation.log_prior(summed) + log_likelihood(chain.sites)
        for entry in rng.permutation(np.flatnonzero(self.entries_beside(summed)))[:MOST_WALKS]:
            position = evaluation.position
            position[entry] += steps[entry] * np.exp(rng.uniform(-1, 1)) * rng.standard_normal()
            trial = self._run(self.split(position), unconstrained=True)
            density = trial.log_prior(summed) + log_likelihood(chain.sites | trial.sites)
            accepted = density > current - rng.standard_exponential()
            if accepted:
                evaluation, current, new = trial, density, self._accept(trial)
            if chain.adapting:
                steps[entry] *= np.exp(0.3 * (accepted - WALK_ACCEPTANCE))
        return new

    def climb(self, sites: Sites, likelihood: Likelihood) -> Sites:
        """Some way towards the mode."""

        def energy(position: Array) -> tuple[float, Array]:
            density, gradient = self._run(self.split(position), unconstrained=True).density(likelihood)
            return (
                (-density, -gradient)
                if np.isfinite(density)
                else (float(np.finfo(np.float32).max), 0 * gradient)
            )

        if not self.size:
            return {}
        with isolated(self.widen), torch.enable_grad():
            first = self._at(sites).position
            best = optimize.minimize(
                energy, first, jac=True, method="L-BFGS-B", options={"maxiter": CLIMBING_STEPS}
            )
            return self._accept(self._run(self.split(best.x), unconstrained=True))


class _RefuseUnsupported(Messenger):
    def __init__(self, prior: str) -> None:
        super().__init__()
        self.prior = prior

    def _pyro_sample(self, site: Any) -> None:
        if site["is_observed"] or site_is_subsample(site):
            return
        try:
            torch.distributions.biject_to(site["fn"].support)
            continuous = not isinstance(site["fn"], dist.Delta)
        except NotImplementedError:
            continuous = False
        if not continuous:
            raise InputError(
                f"the prior {self.prior} has the discrete site {site['name']!r}, which cannot be sampled exactly; "
                "sum it out, or give the prior's conditionals to lfm.DependentFeatures"
            )
