"""What a likelihood brings: its part of the Pyro program, and its updates for the sampler."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import UnionType
from typing import Any, NamedTuple

import numpy as np
import pyro.distributions as dist
import torch

from lfm.compiled.feature_law import FeatureLaw
from lfm.context import Context
from lfm.likelihoods.links import Link
from lfm.priors.base import Generator, WeightPrior
from lfm.priors.elementwise import Elementwise
from lfm.sites import Chain, Dims, Sites, Stats
from lfm.terms.conditionals import TermConditional
from lfm.terms.design import Terms
from lfm.terms.priors import TermPrior
from linkprob.compiled import Array
from linkprob.graph import Graph

Tensors = dict[str, torch.Tensor]
MOST_COLUMNS = 128


class Effort(NamedTuple):
    chains: int
    sweeps: int
    draws: int


class Setting(NamedTuple):
    """What a likelihood's updates are told of the rest of the model."""

    context: Context
    terms: Terms
    term_priors: Sequence[TermConditional]
    free: Array  # (K, K): the weights that touch the predictor
    held: frozenset[str]  # the sites that are conditioned on, or deterministic
    example: Sites  # a draw from the prior


class Updates(ABC):
    """A likelihood bound to one graph's links. Updates change the sites in place."""

    accuracy = 1e-6  # of `log_likelihoods`, relative
    pilot_sweeps: int  # that a random start spends under `pilot_prior`
    typical_work: float  # of a sweep, as `work` counts it
    call_work = 0.0  # of a call of `update` beside its sweeps, where that is much
    group_type: type | UnionType  # of the groups of weights whose sites `update` can sample

    @abstractmethod
    def log_likelihoods(self, sites: Sites) -> Array:
        """One per relation."""

    @abstractmethod
    def gradients(self, sites: Sites) -> Sites:
        """Of the log-likelihood, by each entry of W taken alone and by the terms. They need not be exact."""

    @abstractmethod
    def log_priors(self, sites: Sites) -> dict[str, float]:
        """Of each site beside Z and W that `update` samples, under the priors that it uses."""

    @abstractmethod
    def start(self, sites: Sites) -> Sites:
        """W and the terms to begin with."""

    @abstractmethod
    def pilot_prior(self, sites: Sites) -> Elementwise:
        """A mild, fixed prior on W, given the start, under which no feature dies."""

    @abstractmethod
    def overfull(self, regions: Array, rng: Generator) -> Array:
        """A first Z with too many ones, shaped like this division of the graph into regions."""

    @abstractmethod
    def entry_updater(self, sites: Sites) -> Callable[[int, int, float], None]:
        """A Gibbs update of one entry of Z, given its prior log-odds plus logistic noise."""

    @abstractmethod
    def update(
        self, chain: Chain, law: FeatureLaw | None, prior: Elementwise, groups: list[Any], rng: Generator
    ) -> Stats:
        """`chain.batch` sweeps: Z under this law (with None, Z is held), W, the terms, and the sites of the groups."""

    @abstractmethod
    def update_nodes(self, chain: Chain, law: FeatureLaw, nodes: Array, rng: Generator) -> None:
        """`chain.batch` sweeps over what belongs to these nodes alone."""

    @abstractmethod
    def work(self, sites: Sites) -> float:
        """What one sweep costs at such a state, in operations that take about a nanosecond each."""


class Likelihood(ABC):
    name: str  # in a model's description
    has_main_effects = True
    follows_time = False
    feature_sites: tuple[str, ...] = ()  # of 0 and 1, with the features on their last axis, beside Z

    @abstractmethod
    def link(self, context: Context) -> Link:
        """The same likelihood in numpy."""

    def extras(self, draws: Sites, context: Context) -> Sites:
        """What the link needs beside draws with one leading axis. That axis has length 1 where all draws agree."""
        return {}

    def complete(self, context: Context, graph: Graph, period: float | str | bool | None) -> Context:
        """With what this likelihood reads from the graph. A period of False means that time is ignored."""
        return context

    def on(self, context: Context) -> "Likelihood":
        """The form that it takes in this context."""
        return self

    @abstractmethod
    def default_weights(self, main_effects: bool) -> WeightPrior: ...

    def max_growth(self, graph: Graph) -> int:
        """The most columns that a truncation grows to by itself."""
        return MOST_COLUMNS

    def check_terms(self, priors: dict[str, TermPrior], has_covariates: bool) -> None:  # noqa: B027
        """Refuse terms that this likelihood does not have."""

    def check_weights(self, prior: Elementwise) -> None:  # noqa: B027
        """Refuse a distribution of W that the updates cannot follow."""

    @abstractmethod
    def check_size(self, graph: Graph) -> None: ...

    @abstractmethod
    def sample_terms(
        self, priors: dict[str, TermPrior], context: Context, terms: Terms, Z: torch.Tensor
    ) -> Tensors:
        """The Pyro sites beside Z and W that make up the predictor."""

    def sample_own_sites(self, context: Context) -> None:  # noqa: B027
        """Those that `cells` samples, without the cost of the cells."""

    @abstractmethod
    def cells(self, value: Tensors, context: Context, terms: Terms) -> dist.TorchDistribution:
        """Of every cell, (..., R, N, N), given the sites."""

    def possible(self, graph: Graph, context: Context) -> Array:
        """(R, N, N): true once for each cell."""
        return np.tile(graph.space.mask(), (len(graph.relations), 1, 1))

    def observed(self, graph: Graph, context: Context, weighted: bool) -> Array:
        """(R, N, N), with NaN where a cell is unknown."""
        return graph.to_array(weighted)

    def dims(self, terms: Terms) -> Dims:
        """Of the sites of `sample_terms`."""
        return terms.dims

    @abstractmethod
    def term_conditionals(
        self, priors: dict[str, TermPrior], context: Context, terms: Terms, fixed: Mapping[str, Any]
    ) -> list[TermConditional]: ...

    @abstractmethod
    def bind(self, graph: Graph, setting: Setting) -> Updates: ...

    @abstractmethod
    def effort(self, graph: Graph, context: Context) -> Effort:
        """A run that takes about half a minute on graphs of a few hundred nodes."""
