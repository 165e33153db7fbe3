"""Mean-field variational inference through Pyro's SVI, on the same model, for a quick look."""

from typing import Any

import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import torch
from pyro.infer import SVI, Trace_ELBO
from pyro.infer.autoguide import AutoNormal, init_to_value
from pyro.poutine.messenger import Messenger

from lfm.fitted import Fit
from lfm.inference.agreement import checked_target
from lfm.inference.driver import as_samples
from lfm.inference.start import start_chain
from lfm.inference.target import Target
from lfm.model import LatentFeatureModel, as_model
from lfm.sites import Sites
from lfm.tracing import as_tensors, seeded
from linkprob.errors import InputError, require_count
from linkprob.graph import Graph
from linkprob.progress import progress_bar


class _StraightThrough(dist.Bernoulli):
    """Draws are exactly 0 or 1, and gradients pass to the probabilities as if they were the draws."""

    has_rsample = True

    def rsample(self, sample_shape: Any = ()) -> torch.Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())


class _FreeWeights(Messenger):
    """Integrates out the entries of W that touch nothing: under a mean-field guide they would bias the scales."""

    def __init__(self, free: torch.Tensor) -> None:
        super().__init__()
        self.free = free

    def _pyro_sample(self, site: Any) -> None:
        if site["name"] == "W" and not site["is_observed"]:
            site["fn"] = site["fn"].base_dist.mask(self.free).to_event(3)


class _Guide:
    """Bernoullis for Z, and a Gaussian in unconstrained space for every other site."""

    def __init__(self, model: LatentFeatureModel, target: Target, start: Sites, graph: Graph) -> None:
        self.start, self.free = as_tensors(start), torch.as_tensor(target.free)
        self.held = target.program.held
        self.has_rest = bool(start.keys() - self.held - {"Z", "W"})
        self.rest = AutoNormal(
            pyro.poutine.block(model, hide=["Z", "W"]),
            init_loc_fn=init_to_value(values=self.start),
            init_scale=0.05,
        )
        prior = (
            pyro.poutine.trace(pyro.poutine.condition(model, self.start)).get_trace(graph).nodes["W"]["fn"]
        )
        self.to_support = None if "W" in self.held else torch.distributions.biject_to(prior.base_dist.support)

    def __call__(self, graph: Graph) -> None:
        if self.has_rest:
            self.rest(graph)
        if "Z" not in self.held:
            logits = pyro.param("Z_logits", lambda: 8 * self.start["Z"] - 5)
            pyro.sample("Z", _StraightThrough(logits=logits).to_event(2))
        if self.to_support is not None:
            self._sample_weights(self.to_support)

    def _sample_weights(self, to_support: Any) -> None:
        loc = pyro.param("W_loc", lambda: to_support.inv(self.start["W"]).nan_to_num(0, 0, 0).clamp(-50, 50))
        scale = pyro.param("W_scale", lambda: torch.full_like(loc, 0.1), constraint=dist.constraints.positive)
        weights = dist.TransformedDistribution(dist.Normal(loc, scale), [to_support])
        pyro.sample("W", weights.mask(self.free).to_event(3))


def _generator_of(device: str) -> torch.Generator:
    try:
        place = torch.zeros(1, dtype=torch.float64, device=device).device
    except (RuntimeError, AssertionError, TypeError) as error:
        raise InputError(f"cannot use the device {device!r}: {error}") from None
    if place.type == "cpu":
        return torch.default_generator
    return torch.get_device_module(place).default_generators[place.index]


def fit_variational(
    graph: Any,
    model: Any = None,
    directed: bool | None = None,
    *,
    steps: int = 500,
    draws: int = 200,
    learning_rate: float = 0.05,
    device: str = "cpu",
    seed: int = 0,
    node_data: pd.DataFrame | None = None,
    progress: bool = True,
) -> Fit:
    """Fit a mean-field approximation from the sampler's start, and return draws from it as one chain.

    The gradient for Z is the straight-through estimate, which is biased. `device` is a torch device.
    """
    model = as_model(model)
    graph = model.read(graph, directed, node_data)
    require_count("steps", steps)
    require_count("draws", draws)
    generator = _generator_of(device)
    target, rng = checked_target(model, graph), np.random.default_rng(seed)
    if not target.features.independent_rows:
        raise InputError("a prior with dependent rows has no gradient; use lfm.fit")
    if target.context.timeline is not None:
        raise InputError(
            "the model with time has no mean-field form; use MCMC, or ignore time with --no-periods "
            "(periods=False in Python)"
        )
    start = start_chain(target, rng, may_widen=not model.truncation).sites
    with (
        seeded(rng, generator),
        torch.device(device),
        pyro.get_param_store().scope(),
        progress_bar("Optimising", steps, progress) as show,
    ):
        guide = _Guide(target.program.model, target, start, graph)
        optimiser, losses = pyro.optim.ClippedAdam({"lr": learning_rate}), []
        svi = SVI(_FreeWeights(guide.free)(target.program.model), guide, optimiser, Trace_ELBO())
        for step in range(steps):
            losses.append(svi.step(graph))
            show(step + 1)
        with torch.no_grad():
            traces = [pyro.poutine.trace(guide).get_trace(graph).nodes for _ in range(draws)]
    latent = start.keys() - target.program.held
    drawn = [{name: trace[name]["value"].cpu().numpy() for name in latent} for trace in traces]
    drawn = [target.program.as_state(start | values) for values in drawn]
    for sites in drawn:
        for prior in target.coupled:
            sites |= prior.values(sites)
    sites = {name: np.array([[draw[name] for draw in drawn]]) for name in start}
    stats = {"log_lik": np.array([[target.log_likelihood(draw) for draw in drawn]])}
    settings = {
        "method": "svi",
        "seed": seed,
        "steps": steps,
        "elbo": [-loss for loss in losses],
    }
    return Fit.of(as_samples(model, target.program, sites, stats, settings))
