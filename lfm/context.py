"""What a prior is given, and how it declares a site."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyro
import pyro.distributions as dist
import torch
from pyro.infer.inspect import TrackProvenance
from pyro.poutine.indep_messenger import CondIndepStackFrame
from pyro.poutine.messenger import Messenger
from pyro.poutine.runtime import _PYRO_STACK, get_plates

from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Context:
    """Rows of Z follow `nodes`, and the first axis of W follows `relations`."""

    nodes: pd.Index
    node_data: pd.DataFrame | None
    relations: pd.Index
    num_features: int
    directed: bool  # whether W is a full matrix, as it also is for a two-mode graph
    timeline: Timeline | None = None  # in the model with time
    cell_scale: tuple[float, float] = (0.0, 1.0)  # a centre and a unit for the cells' values
    fitted: Array | None = None  # while nodes are folded in: a mask of those that the fit saw

    @property
    def feature_shape(self) -> tuple[int, int]:
        return len(self.nodes), self.num_features

    @property
    def weight_shape(self) -> tuple[int, int, int]:
        return len(self.relations), self.num_features, self.num_features


def name_of(prior: Any) -> str:
    return str(getattr(prior, "__name__", type(prior).__name__))


def batch_shape() -> tuple[int, ...]:
    """The leading axes that plates around the model add, as under `Predictive(parallel=True)`."""
    sizes = {-plate.dim: plate.size for plate in get_plates()}
    return tuple(sizes.get(axis, 1) for axis in range(max(sizes, default=0), 0, -1))


def broadcasts(shape: tuple[int, ...], to: tuple[int, ...]) -> bool:
    return len(shape) <= len(to) and all(size in (1, full) for size, full in zip(shape[::-1], to[::-1]))


class Plates(Messenger):
    """Puts sites in plates while `render_model` looks on.

    A `pyro.plate` would take batch axes, which a user's priors and the output of `Predictive` would have to allow for.
    """

    def __init__(self, **sizes: int) -> None:
        super().__init__()
        self.frames = tuple(CondIndepStackFrame(name, None, size, 0) for name, size in sizes.items())

    def _pyro_sample(self, site: Any) -> None:
        if any(isinstance(handler, TrackProvenance) for handler in _PYRO_STACK):
            site["cond_indep_stack"] = self.frames + site["cond_indep_stack"]


def sample_site(name: str, prior: dist.TorchDistribution | torch.Tensor, *shape: int) -> torch.Tensor:
    """A site of shape (*batch, *shape). Given a tensor and not a distribution, it is deterministic."""
    whole = torch.Size((*batch_shape(), *shape))
    if not broadcasts(own := _shape(prior), whole):
        raise InputError(f"the prior of {name!r} has shape {own}, which does not broadcast to {shape}")
    if isinstance(prior, torch.Tensor):
        value = pyro.deterministic(name, prior.expand(whole), event_dim=len(shape))
    else:
        joint = len(prior.event_shape)
        value = pyro.sample(name, prior.expand(whole[: len(whole) - joint]).to_event(len(shape) - joint))
    # Predictive pads the values that it is given as if they had no event axes.
    return value.reshape(whole) if value.numel() == whole.numel() else value


def per_relation(
    name: str, prior: dist.TorchDistribution | torch.Tensor, context: Context, *shape: int
) -> torch.Tensor:
    """A site of shape (*batch, R, *shape)."""
    with Plates(relation=len(context.relations)):
        return sample_site(name, prior, len(context.relations), *shape)


def output_of(prior: Any, context: Context) -> Any:
    """A distribution or a tensor. A number and a `Delta` stand for a tensor."""
    output = inner = prior(context)
    while isinstance(inner, dist.Independent):
        inner = inner.base_dist
    if isinstance(inner, dist.Delta):
        return inner.v
    if isinstance(output, dist.Distribution):
        return output
    try:
        return torch.as_tensor(output) * 1.0
    except (TypeError, RuntimeError):
        raise InputError(
            f"the prior {name_of(prior)} must return a tensor or one of Pyro's distributions, "
            f"not a {type(output).__name__}"
        ) from None


def run_prior(prior: Any, context: Context, axes: int) -> Any:
    """The prior's tensor or distribution, with any batch standing before `axes` axes of its own."""
    output, batch = output_of(prior, context), batch_shape()
    if not batch:
        return output
    with pyro.poutine.block():
        alone = _shape(output_of(prior, context))
    wanted = (*batch, *[1] * (axes - len(alone)), *alone)
    if _shape(output) in (alone, wanted):
        return output
    if isinstance(output, torch.Tensor):
        return output.reshape(wanted)
    return type(output)(**{name: getattr(output, name).reshape(wanted) for name in output.arg_constraints})


def _shape(output: Any) -> tuple[int, ...]:
    return tuple(output.shape if isinstance(output, torch.Tensor) else output.shape())
