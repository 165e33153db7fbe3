"""The distribution of a whole graph, as the Pyro program's site `links`."""

from typing import Any, ClassVar

import pyro.distributions as dist
import torch


class Adjacency(dist.TorchDistribution):
    """Stacks of (N, N) matrices whose `counted` cells follow `cells`. The others are 0, or mirror images."""

    arg_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(self, cells: dist.TorchDistribution, counted: torch.Tensor, mirrored: bool) -> None:
        super().__init__(cells.batch_shape[: -counted.dim()], counted.shape, validate_args=False)
        self.cells, self.counted, self.mirrored = cells, counted, mirrored

    @property
    def support(self) -> Any:
        return dist.constraints.independent(self.cells.support, self.event_dim)

    def expand(self, batch_shape: Any, _instance: Any = None) -> "Adjacency":
        return Adjacency(self.cells.expand((*batch_shape, *self.event_shape)), self.counted, self.mirrored)

    def sample(self, sample_shape: Any = ()) -> torch.Tensor:
        links = torch.where(self.counted, self.cells.sample(torch.Size(sample_shape)), 0)
        return links + links.mT if self.mirrored else links

    def log_prob(self, value: torch.Tensor) -> torch.Tensor:
        return torch.where(self.counted, self.cells.log_prob(value), 0).flatten(-self.event_dim).sum(-1)
