"""Sites that are held at given values, as by `poutine.condition`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from pyro.poutine.condition_messenger import ConditionMessenger
from pyro.poutine.messenger import Messenger

from lfm.context import Context, name_of
from lfm.tracing import is_latent, traced, values_of
from linkprob.errors import InputError


class Fixing(Messenger):
    """As `poutine.condition`, and a value is broadcast to its site's shape."""

    def __init__(self, values: Mapping[str, Any] | None) -> None:
        super().__init__()
        self.values = values or {}

    def _pyro_sample(self, site: Any) -> None:
        name = site["name"]
        if name not in self.values:
            return
        value, shape = torch.as_tensor(self.values[name], dtype=torch.float64).detach(), site["fn"].shape()
        try:
            site["value"], site["is_observed"] = value.expand(shape), True
        except RuntimeError:
            raise InputError(
                f"the site {name!r} has shape {tuple(shape)}, and is conditioned on a value of shape "
                f"{tuple(value.shape)}"
            ) from None


@dataclass(frozen=True, eq=False)
class Conditioned:
    """A prior with some of its sites held. It brings none of the original's exact updates."""

    prior: Callable[[Context], Any]
    values: Mapping[str, Any]

    @property
    def __name__(self) -> str:
        return name_of(self.prior)

    def __call__(self, context: Context) -> Any:
        with Fixing(self.values):
            return self.prior(context)


def conditioned(prior: Any, values: Mapping[str, Any] | None, context: Context) -> Any:
    """The prior itself, if none of its sites has a value."""
    if not values:
        return prior
    sites = values_of(traced(lambda: prior(context), np.random.default_rng(0)), is_latent)
    return Conditioned(prior, values) if sites.keys() & values.keys() else prior


def without_handlers(program: Any) -> tuple[Any, dict[str, Any]]:
    """What `poutine.condition` was called on, and the values. Of nested calls the outermost wins, as in Pyro."""
    values: dict[str, Any] = {}
    while isinstance(program, partial) and isinstance(program.func, partial):
        handler, program = program.func.args
        if not isinstance(handler, ConditionMessenger) or not isinstance(handler.data, Mapping):
            raise InputError(
                f"a model wrapped in {type(handler).__name__} cannot be sampled exactly; of Pyro's handlers, "
                "only poutine.condition with a dict of values is followed"
            )
        values = dict(handler.data) | values
    return program, values
