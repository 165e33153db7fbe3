"""How activities and memberships pass from one period to the next, as Pyro sites."""

from collections.abc import Callable
from typing import Any, ClassVar

import pyro.distributions as dist
import torch

from lfm.compiled.sparse_weights import ACTIVITY_SHAPE
from lfm.context import Context, per_relation, sample_site
from linkprob.timeline import Timeline

# The chances of being engaged after "off", after "on", and at first.
ENGAGING = ("joining", "staying", "entering")
# Under a lower floor, the activity of an idle node would underflow.
UNIFORM_PRIORS = {
    **dict.fromkeys(ENGAGING, (0.0, 1.0)),
    "activity_persistence": (0.0, 1.0),
    "activity_floor": (0.02, 2.0),
    "activity_rate": (0.1, 10.0),
    "propensity_shape": (0.1, 10.0),
    "burst_shape": (0.05, 10.0),
    "first_burst_shape": (0.5, 20.0),
    "first_burst_mean": (0.1, 10.0),
}
DIMS = {
    **dict.fromkeys(("activity", "burst"), ("period", "relation", "node")),
    "propensity": ("relation", "node"),
    "membership": ("period", "node", "feature"),
}


class Path(dist.TorchDistribution):
    """A Markov chain of matrices, (T, ., .). `step` takes a period and the matrix before it."""

    arg_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(
        self, step: Callable[[int, torch.Tensor], Any], event_shape: Any, entries: Any, batch_shape: Any = ()
    ) -> None:
        super().__init__(torch.Size(batch_shape), torch.Size(event_shape), validate_args=False)
        self.step, self.entries = step, entries

    @property
    def support(self) -> Any:
        return dist.constraints.independent(self.entries, self.event_dim)

    def expand(self, batch_shape: Any, _instance: Any = None) -> "Path":
        return Path(self.step, self.event_shape, self.entries, batch_shape)

    def sample(self, sample_shape: Any = ()) -> torch.Tensor:
        path = [torch.ones(*sample_shape, *self.batch_shape, *self.event_shape[1:])]
        for period in range(self.event_shape[0]):
            path.append(self.step(period, path[-1]).sample())
        return torch.stack(path[1:], dim=-3)

    def log_prob(self, value: torch.Tensor) -> torch.Tensor:
        path = [torch.ones_like(value[..., 0, :, :]), *value.unbind(-3)]
        steps = [self.step(period, path[period]).log_prob(now) for period, now in enumerate(path[1:])]
        return sum(step.sum((-2, -1)) for step in steps)


def _gamma(where: torch.Tensor, there: tuple[Any, Any], elsewhere: tuple[Any, Any]) -> dist.TorchDistribution:
    return dist.Gamma(*(torch.where(where, *pair) for pair in zip(there, elsewhere)))


def sample_paths(timeline: Timeline, context: Context, Z: torch.Tensor) -> dict[str, torch.Tensor]:
    """Which of its features each node is engaged in, and how active it is, in each period.

    The latter is the product of three sites. The propensity lasts, the activity fades, and a burst is for one
    period: links come in bursts, such as a paper's, and without these the activity would follow each one and
    forget the past. Before a node enters, its activity and its burst touch no cell.
    """
    rates = {
        name: sample_site(name, dist.Uniform(*limits))[..., None, None]
        for name, limits in UNIFORM_PRIORS.items()
    }
    entry = torch.as_tensor(timeline.entry)

    def activity(period: int, before: torch.Tensor) -> dist.TorchDistribution:
        shape = rates["activity_rate"] * rates["activity_persistence"] * before + rates["activity_floor"]
        first = torch.as_tensor(ACTIVITY_SHAPE)
        return _gamma(entry < period, (shape, rates["activity_rate"]), (first, first))

    def burst(period: int, before: torch.Tensor) -> dist.TorchDistribution:
        # A node's first period has a link by definition, so it says less about the node than the others do.
        first = rates["first_burst_shape"], rates["first_burst_shape"] / rates["first_burst_mean"]
        later, unseen = rates["burst_shape"], torch.as_tensor(ACTIVITY_SHAPE)
        otherwise = torch.where(entry < period, later, unseen)
        return _gamma(entry == period, first, (otherwise, otherwise)).expand(before.shape)

    def membership(period: int, before: torch.Tensor) -> dist.TorchDistribution:
        chance = torch.where(before > 0, rates["staying"], rates["joining"])
        chance = torch.where(entry[:, None] < period, chance, rates["entering"])
        return dist.Bernoulli(Z * (entry[:, None] <= period) * chance)

    per_node = len(timeline), len(context.relations), len(entry)
    paths = {
        "activity": Path(activity, per_node, dist.constraints.positive),
        "burst": Path(burst, per_node, dist.constraints.positive),
        "membership": Path(membership, (len(timeline), *context.feature_shape), dist.constraints.boolean),
    }
    value = {name: sample_site(name, path, *path.event_shape) for name, path in paths.items()}
    shape = rates["propensity_shape"]
    propensity = per_relation("propensity", dist.Gamma(shape, shape), context, len(entry)).unsqueeze(-3)
    is_later = (torch.arange(len(timeline))[:, None] > entry).unsqueeze(-2)
    whole = value["activity"] * value["burst"] * torch.where(is_later, propensity, 1.0)
    return {"membership": value["membership"], "activity": whole}
