"""Any discrete likelihood, given as a Pyro function of the predictor and the context."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro.poutine.messenger import Messenger
from pyro.poutine.util import site_is_subsample

from lfm.context import Context, batch_shape, name_of
from lfm.likelihoods.base import Setting
from lfm.likelihoods.curves import KNOTS
from lfm.likelihoods.dense import DenseLikelihood
from lfm.likelihoods.links import Link, OwnLink
from lfm.likelihoods.tables import OfFunction, Tabulation
from lfm.sites import Sites
from lfm.tracing import as_tensors, is_latent, isolated, seeded, traced, values_of
from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.graph import Graph

LikelihoodFunction = Callable[[torch.Tensor, Context], dist.TorchDistribution]
CELL_AXES = 3


class OwnLikelihood(DenseLikelihood):
    def __init__(self, function: LikelihoodFunction) -> None:
        self.function = function
        self.name = f"{name_of(function)} likelihood"

    def distribution(self, predictor: torch.Tensor, context: Context) -> dist.TorchDistribution:
        with _InLineWithCells(len(batch_shape())):
            return self.function(predictor, context)

    def link(self, context: Context) -> Link:
        code = Evaluator(self.function, context)
        return OwnLink("binary" if code.support is dist.constraints.boolean else "discrete", code)

    def extras(self, draws: Sites, context: Context) -> Sites:
        code = Evaluator(self.function, context)
        distinct = len(draws["Z"]) if code.example else 1
        return {"curves": np.array([code.curves(code.draw(draws, index)) for index in range(distinct)])}

    def tabulation(self, graph: Graph, setting: Setting) -> Tabulation:
        code, link = Evaluator(self.function, setting.context), self.link(setting.context)
        cells = graph.to_array(weighted=link.kind != "binary")
        values = np.unique(cells[~np.isnan(cells)])
        for value in values[~code.support.check(torch.from_numpy(values)).numpy()]:
            raise InputError(
                f"a pair has the weight {value:g}, which the {self.name} cannot give; "
                'for weights that are not counts, use likelihood="gaussian"'
            )
        example = {name: setting.example[name] for name in code.example}
        return OfFunction(cells, code.log_probabilities, example, name_of(self.function))


class _InLineWithCells(Messenger):
    """Under a batch, as in `Predictive(parallel=True)`, lets a site of one number broadcast against the cells."""

    def __init__(self, batch_axes: int) -> None:
        super().__init__()
        self.batch_axes = batch_axes

    def _pyro_post_sample(self, site: Any) -> None:
        if self.batch_axes and not site_is_subsample(site) and site["value"].dim() == self.batch_axes:
            site["value"] = site["value"].reshape(*site["value"].shape, *[1] * CELL_AXES)


class Evaluator:
    """Runs the function on arrays, with its sites given."""

    def __init__(self, function: LikelihoodFunction, context: Context) -> None:
        self.function, self.context = function, context
        name, shape = name_of(function), (len(context.relations), 1, len(KNOTS))
        try:
            trace = traced(lambda: function(torch.zeros(shape), context), np.random.default_rng(0))
        except Exception as error:
            cause = error.__cause__ or error  # Pyro adds a table of shapes to the message
            raise InputError(
                f"the likelihood {name} raised {type(cause).__name__} on predictors of shape {shape}: {cause}; "
                "it must treat every cell of a relation alike"
            ) from error
        self.example, cells = values_of(trace, is_latent), trace.nodes["_RETURN"]["value"]
        if not isinstance(cells, dist.Distribution) or cells.event_shape or cells.batch_shape != shape:
            raise InputError(
                f"the likelihood {name} must return one of Pyro's distributions, with an entry for each predictor "
                "(no to_event)"
            )
        self.support = cells.support
        if not self.support.is_discrete:
            raise InputError(
                f"the likelihood {name} is continuous, so it cannot be tabulated by the values that occur; "
                'use likelihood="gaussian", or round the weights'
            )

    def draw(self, sites: Sites, index: int) -> Sites:
        return {name: sites[name][index] for name in self.example}

    def _at(self, sites: Sites, x: Array) -> Any:
        """Of shape (R, 1, len(x))."""
        predictor = torch.from_numpy(x).expand(len(self.context.relations), 1, -1)
        with pyro.poutine.condition(data=as_tensors({name: sites[name] for name in self.example})):
            return self.function(predictor, self.context)

    def log_probabilities(self, sites: Sites, values: Array, x: Array) -> Array:
        with isolated(), torch.no_grad():
            return self._at(sites, x).log_prob(torch.from_numpy(values)[..., None]).numpy()

    def curves(self, sites: Sites) -> Array:
        with isolated(), torch.no_grad():
            cells = self._at(sites, KNOTS)
            nonzero = -torch.expm1(cells.log_prob(torch.zeros(())))
            return torch.stack([nonzero.nan_to_num(1.0).clamp(0, 1), _mean(cells)])[:, :, 0].numpy()

    def log_density(self, predictor: Array, sites: Sites, relation: Array, values: Array) -> Array:
        with isolated(), torch.no_grad():
            given = torch.tensor(values, dtype=torch.float64)
            return self._by_draw(lambda cells: cells.log_prob(given), predictor, sites, relation)

    def sample(self, predictor: Array, sites: Sites, relation: Array, rng: np.random.Generator) -> Array:
        with seeded(rng):
            drawn = self._by_draw(lambda cells: cells.sample(), predictor, sites, relation)
        return drawn.astype(np.int64)

    def _by_draw(self, read: Callable[[Any], Any], predictor: Array, sites: Sites, relation: Array) -> Array:
        own = relation, 0, np.arange(len(relation))
        return np.array(
            [read(self._at(self.draw(sites, index), row)).numpy()[own] for index, row in enumerate(predictor)]
        )


def _mean(cells: Any) -> torch.Tensor:
    """NaN if there is none."""
    with suppress(NotImplementedError):
        if not cells.mean.isnan().all():  # as it is for a Categorical
            return cells.mean.nan_to_num(0.0)
    if not cells.has_enumerate_support:
        return torch.full(cells.batch_shape, torch.nan)
    values = cells.enumerate_support()
    return (values * cells.log_prob(values).exp()).sum(0)
