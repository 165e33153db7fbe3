"""Running Pyro code from the sampler: in double precision, seeded from the chain, one thread at a time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import pyro
import torch
from pyro.poutine.util import site_is_subsample
from torch.overrides import TorchFunctionMode

from lfm.sites import Sites

# Pyro's handler stack and torch's generator are global.
_LOCK = threading.RLock()
_FROM_NUMBERS = (torch.tensor, torch.as_tensor, torch.full, torch.arange, torch.linspace)


class _DoublePrecision(TorchFunctionMode):
    """Widens every single-precision result. Unlike torch's default type, a mode belongs to one thread."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        if type(result) is not torch.Tensor or result.dtype is not torch.float32:
            return result
        if function in _FROM_NUMBERS:  # made again, so that 0.1 is not rounded first
            return function(*args, **(kwargs or {}) | {"dtype": torch.float64})
        return result.double()


@contextmanager
def isolated(widen: bool = True) -> Iterator[None]:
    widen = widen and torch.get_default_dtype() is not torch.float64
    with _LOCK, pyro.validation_enabled(False), _DoublePrecision() if widen else nullcontext():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # sums must not depend on how many cores a worker has
        try:
            yield
        finally:
            torch.set_num_threads(threads)


@contextmanager
def seeded(rng: np.random.Generator, generator: torch.Generator = torch.default_generator) -> Iterator[None]:
    """Draw a device's randomness from `rng`, and leave the user's own stream where it was."""
    with isolated():
        previous = generator.get_state()
        generator.manual_seed(int(rng.integers(2**63)))
        try:
            yield
        finally:
            generator.set_state(previous)


def is_latent(site: Any) -> bool:
    return site["type"] == "sample" and not site["is_observed"] and not site_is_subsample(site)


def is_deterministic(site: Any) -> bool:
    return site["type"] == "sample" and site["infer"].get("_deterministic", False)


def as_tensors(sites: Sites) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(np.asarray(value), dtype=torch.float64) for name, value in sites.items()}


def traced(program: Callable[[], Any], rng: np.random.Generator, given: Sites | None = None) -> Any:
    """Run a Pyro program forwards, with some sites' values given."""
    with seeded(rng):
        return pyro.poutine.trace(pyro.poutine.condition(program, as_tensors(given or {}))).get_trace()


def returned(program: Callable[[], Any]) -> Any:
    """What one run gives, to see what kind of thing that is."""
    with seeded(np.random.default_rng(0)), pyro.poutine.block():
        return program()


def values_of(trace: Any, wanted: Callable[[Any], bool]) -> Sites:
    sites = {name: site["value"] for name, site in trace.nodes.items() if wanted(site)}
    return {name: value.detach().numpy().astype(float, "C") for name, value in sites.items()}


def log_densities(trace: Any) -> dict[str, float]:
    """Of each sample site and factor."""
    with isolated():
        trace.compute_log_prob()
    return {name: site["log_prob_sum"].item() for name, site in trace.nodes.items() if "log_prob_sum" in site}
