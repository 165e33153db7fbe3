"""The sparse link, P = 1 - exp(-d_i d_j (intercept + z_i' W z_j)), whose sweeps visit only the links.

On a timed graph there is one set of cells for each period, and activities and memberships persist between them.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyro.distributions as dist
import torch

from lfm.compiled.sparse_weights import ACTIVITY_SHAPE, BACKGROUND_RATE, BACKGROUND_SHAPE
from lfm.conditioning import Fixing
from lfm.context import Context, per_relation
from lfm.likelihoods.base import Effort, Likelihood, Setting, Tensors
from lfm.likelihoods.links import HistoryLink, Link, SparseLink
from lfm.likelihoods.persistence import DIMS, sample_paths
from lfm.likelihoods.sparse_updates import SparseUpdates
from lfm.likelihoods.timed_updates import TimedUpdates
from lfm.priors.base import WeightPrior
from lfm.priors.elementwise import Elementwise, Fixed, Gamma
from lfm.priors.weights import GammaWeights
from lfm.sites import Dims, Sites
from lfm.terms.conditionals import TermConditional
from lfm.terms.design import Terms
from lfm.terms.priors import DEFAULT_PRIORS, Given, TermPrior
from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.graph import Graph
from linkprob.limits import require_room
from linkprob.timeline import Timeline

MANY_NODES, MOST_COLUMNS_WITH_MANY_NODES = 1_000, 64
FEWEST_SWEEPS, MOST_SWEEPS, SWEEPS_TIMES_LINKS = 300, 900, 30_000_000  # of the first round
FEWEST_DRAWS, MOST_DRAWS = 5, 250  # of a chain
KEPT_MEMBERSHIPS = 1e9  # in all draws, a byte each
# With time and many nodes a chain keeps the features that it found first, so only more chains improve a forecast.
FEWEST_SHORT_CHAINS, MOST_SHORT_CHAINS, SHORT_RUN = 12, 40, 45
# With time, a node could put its links down to the background by being very active in no feature, and its
# activity would then say little about how many links it makes. So by default there is next to no background.
TIMED_BACKGROUND = 1e-6
MAX_MEMBERSHIPS = 1e8  # in one draw
LEAST_RATE = 1e-300


class Sparse(Likelihood):
    name = "sparse link"
    has_main_effects = False
    follows_time = True
    default_background = 0.0  # which stands for one that is inferred

    def link(self, context: Context) -> Link:
        return SparseLink()

    def complete(self, context: Context, graph: Graph, period: float | str | bool | None) -> Context:
        if graph.time is None or period is False or (timeline := Timeline.of(graph, period)) is None:
            return context
        require_room(
            len(timeline) * graph.num_nodes * context.num_features,
            f"the model with time, over {len(timeline)} periods,",
            "choose a longer --period, or ignore time with --no-periods (periods=False in Python)",
            MAX_MEMBERSHIPS,
        )
        return replace(context, timeline=timeline)

    def on(self, context: Context) -> Likelihood:
        return self if context.timeline is None else Timed(context.timeline)

    def default_weights(self, main_effects: bool) -> WeightPrior:
        return GammaWeights()

    def max_growth(self, graph: Graph) -> int:
        return super().max_growth(graph) if graph.num_nodes <= MANY_NODES else MOST_COLUMNS_WITH_MANY_NODES

    def check_terms(self, priors: dict[str, TermPrior], has_covariates: bool) -> None:
        others = {kind: prior for kind, prior in priors.items() if kind != "intercept"}
        if has_covariates or others != {"coefficients": DEFAULT_PRIORS["coefficients"]}:
            raise InputError("the sparse link takes no offsets, main effects or covariates")
        if priors.get("intercept") != DEFAULT_PRIORS["intercept"] and not _fixed_intercept(priors) > 0:
            raise InputError(
                "the sparse link's intercept is a rate with a conjugate prior, so intercept= must be True or a "
                "number above 0"
            )

    def check_weights(self, prior: Elementwise) -> None:
        if not (isinstance(prior, Gamma) or (isinstance(prior, Fixed) and (prior.values >= 0).all())):
            raise InputError(
                "the sparse link needs a weight prior that returns a Gamma or an Exponential distribution, "
                "or weights that are never below 0"
            )

    def check_size(self, graph: Graph) -> None:
        graph.check_paper_sizes("the sparse link")

    def sample_terms(
        self, priors: dict[str, TermPrior], context: Context, terms: Terms, Z: torch.Tensor
    ) -> Tensors:
        value, number = self._sample_nodes(context, Z), _fixed_intercept(priors) or self.default_background
        with Fixing({"intercept": number} if number else {}):
            background = per_relation("intercept", dist.Gamma(BACKGROUND_SHAPE, BACKGROUND_RATE), context)
        return value | {"intercept": background}

    def _sample_nodes(self, context: Context, Z: torch.Tensor) -> Tensors:
        activity = dist.Gamma(ACTIVITY_SHAPE, ACTIVITY_SHAPE)
        return {"activity": per_relation("activity", activity, context, len(context.nodes))}

    def dims(self, terms: Terms) -> Dims:
        return {"activity": ("relation", "node"), "intercept": ("relation",)}

    def cells(self, value: Tensors, context: Context, terms: Terms) -> dist.TorchDistribution:
        return _links(value["Z"], value["W"], value["activity"], value["intercept"])

    def term_conditionals(
        self, priors: dict[str, TermPrior], context: Context, terms: Terms, fixed: Mapping[str, Any]
    ) -> list[TermConditional]:
        return []

    def bind(self, graph: Graph, setting: Setting) -> SparseUpdates:
        return SparseUpdates(graph, setting)

    def effort(self, graph: Graph, context: Context) -> Effort:
        sweeps = np.clip(SWEEPS_TIMES_LINKS // (len(graph.links) + 1), FEWEST_SWEEPS, MOST_SWEEPS)
        return Effort(4, int(sweeps), int(np.clip(1e6 // graph.num_nodes, FEWEST_DRAWS, MOST_DRAWS)))


class Timed(Sparse):
    """Its cells are (T, R, N, N). A node has none before the period of its first link."""

    feature_sites = ("membership",)
    default_background = TIMED_BACKGROUND

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline

    def link(self, context: Context) -> Link:
        return HistoryLink()

    def extras(self, draws: Sites, context: Context) -> Sites:
        return {"entry": self.timeline.entry[None]}

    def _sample_nodes(self, context: Context, Z: torch.Tensor) -> Tensors:
        return sample_paths(self.timeline, context, Z)

    def dims(self, terms: Terms) -> Dims:
        return super().dims(terms) | DIMS

    def cells(self, value: Tensors, context: Context, terms: Terms) -> dist.TorchDistribution:
        W, intercept = value["W"].unsqueeze(-4), value["intercept"].unsqueeze(-2)
        return _links(value["membership"].to(W.dtype), W, value["activity"], intercept)

    def possible(self, graph: Graph, context: Context) -> Array:
        present = self.timeline.present[:, None]
        return super().possible(graph, context) & present[..., :, None] & present[..., None, :]

    def observed(self, graph: Graph, context: Context, weighted: bool) -> Array:
        cells = np.tile(0 * graph.to_array(), (len(self.timeline), 1, 1, 1))
        periods, links = self.timeline.links(graph)
        cells[periods, *links.T] = 1
        return cells if graph.directed else np.maximum(cells, cells.mT)

    def bind(self, graph: Graph, setting: Setting) -> SparseUpdates:
        return TimedUpdates(graph, setting, self.timeline)

    def effort(self, graph: Graph, context: Context) -> Effort:
        chains, sweeps, draws = super().effort(graph, context)
        room = KEPT_MEMBERSHIPS // (len(self.timeline) * graph.num_nodes * context.num_features)
        if graph.num_nodes > MANY_NODES:
            chains = int(np.clip(room // FEWEST_DRAWS, FEWEST_SHORT_CHAINS, MOST_SHORT_CHAINS))
            sweeps, draws = SHORT_RUN, SHORT_RUN // 3
        return Effort(chains, sweeps, int(np.clip(room // chains, FEWEST_DRAWS, draws)))


def _fixed_intercept(priors: dict[str, TermPrior]) -> float:
    """0 if it is not a number."""
    prior = priors.get("intercept")
    return prior.output if isinstance(prior, Given) and isinstance(prior.output, float) else 0.0


def _links(
    Z: torch.Tensor, W: torch.Tensor, activity: torch.Tensor, intercept: torch.Tensor
) -> dist.TorchDistribution:
    affinity = Z.unsqueeze(-3) @ W @ Z.unsqueeze(-3).mT
    rate = activity[..., :, None] * activity[..., None, :] * (intercept[..., None, None] + affinity)
    rate = rate.clamp(min=max(LEAST_RATE, torch.finfo(rate.dtype).tiny))
    return dist.Bernoulli(logits=rate + torch.log(-torch.expm1(-rate)))
