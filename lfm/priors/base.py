"""What a prior is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import pyro
import pyro.distributions as dist
import torch


@dataclass(frozen=True, eq=False)
class Context:
    """Rows of Z follow `nodes`, and the first axis of W follows `relations`."""

    nodes: pd.Index
    node_data: pd.DataFrame | None
    relations: pd.Index
    num_features: int
    directed: bool


FeaturePrior = Callable[[Context], torch.Tensor]
WeightPrior = Callable[[Context], dist.TorchDistribution]


def per_relation(name: str, prior: dist.TorchDistribution, context: Context, *shape: int) -> torch.Tensor:
    """A site of shape (R, *shape)."""
    return pyro.sample(name, prior.expand([len(context.relations), *shape]).to_event(1 + len(shape)))


def has_exact_update(prior: object) -> bool:
    """Whether `prior.update` was written for this very `__call__`, not inherited past a changed one."""
    for cls in type(prior).__mro__:
        if "update" in vars(cls):
            return True
        if "__call__" in vars(cls):
            return False
    return False
