"""Likelihoods of z_i' W z_j + terms, whose sweeps visit every cell."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyro.distributions as dist
import torch

from lfm.context import Context
from lfm.likelihoods.base import Effort, Likelihood, Setting, Tensors
from lfm.likelihoods.dense_updates import DenseUpdates
from lfm.likelihoods.links import LOGIT, PROBIT, SymmetricLink
from lfm.likelihoods.tables import OfLink, Tabulation
from lfm.priors.base import WeightPrior
from lfm.priors.weights import HierarchicalWeights
from lfm.terms.conditionals import TermConditional, term_conditionals
from lfm.terms.design import Terms
from lfm.terms.priors import TermPrior, sample_terms
from linkprob.graph import Graph
from linkprob.limits import MAX_DENSE_CELLS, require_room

# With main effects, a few broad features with very large diagonal weights can encode the whole graph.
# Chains that fall into that state stay for tens of thousands of sweeps, so the diagonal is held tighter.
WEIGHTS_WITH_MAIN_EFFECTS = HierarchicalWeights(mean_scale=1.5, max_diagonal_scale=3.0)


class DenseLikelihood(Likelihood):
    @abstractmethod
    def distribution(self, predictor: torch.Tensor, context: Context) -> dist.TorchDistribution: ...

    @abstractmethod
    def tabulation(self, graph: Graph, setting: Setting) -> Tabulation: ...

    def default_weights(self, main_effects: bool) -> WeightPrior:
        return WEIGHTS_WITH_MAIN_EFFECTS if main_effects else HierarchicalWeights()

    def check_size(self, graph: Graph) -> None:
        require_room(
            len(graph.relations) * len(graph.space.sources) * len(graph.space.targets),
            f"the {self.name} on {graph.num_nodes:,} nodes",
            'this graph is too large for the dense links: use the model lfm-sparse (link="sparse" in Python)',
            MAX_DENSE_CELLS,
        )

    def sample_terms(
        self, priors: dict[str, TermPrior], context: Context, terms: Terms, Z: torch.Tensor
    ) -> Tensors:
        return sample_terms(priors, context, terms)

    def sample_own_sites(self, context: Context) -> None:
        self.distribution(torch.zeros(len(context.relations), 1, 1), context)

    def cells(self, value: Tensors, context: Context, terms: Terms) -> dist.TorchDistribution:
        Z, dtype = value["Z"], value["Z"].dtype
        total = Z.unsqueeze(-3) @ value["W"] @ Z.unsqueeze(-3).mT
        for term in terms.node_terms:
            coefficients = value[term.name] if term.dim else value[term.name][..., None]
            effect = coefficients.to(dtype) @ torch.tensor(term.design.toarray(), dtype=dtype).T
            total = total + term.as_sender * effect[..., :, None] + term.as_receiver * effect[..., None, :]
        if terms.main_effects:
            sender, receiver = (value[name].to(dtype) @ Z.mT for name in terms.main_effect_names)
            total = total + sender[..., :, None] + receiver[..., None, :]
        if terms.pair_names:
            covariates = torch.tensor(terms.pair_covariates, dtype=dtype)
            total = total + torch.einsum("...rq,qij->...rij", value["pair_coefficient"].to(dtype), covariates)
        return self.distribution(total, context)

    def term_conditionals(
        self, priors: dict[str, TermPrior], context: Context, terms: Terms, fixed: Mapping[str, Any]
    ) -> list[TermConditional]:
        return term_conditionals(priors, context, terms, fixed)

    def bind(self, graph: Graph, setting: Setting) -> DenseUpdates:
        return DenseUpdates(graph.space, self.tabulation(graph, setting), setting)

    def effort(self, graph: Graph, context: Context) -> Effort:
        cells = 2 * graph.space.size + len(graph.relations) * graph.num_nodes * (1 + graph.directed)
        sweeps = int(np.clip(2e8 / cells, 600, min(900 + 10 * graph.num_nodes, 3000)))
        if graph.num_nodes >= 100 and cells <= 200_000:
            return Effort(8, sweeps, 100)  # chains find different modes, and each one adds accuracy
        return Effort(4, sweeps, 250 if sweeps > 900 else 100)


class Logit(DenseLikelihood):
    name = "logit link"

    def link(self, context: Context) -> SymmetricLink:
        return LOGIT

    def distribution(self, predictor: torch.Tensor, context: Context) -> dist.TorchDistribution:
        return dist.Bernoulli(logits=predictor)

    def tabulation(self, graph: Graph, setting: Setting) -> Tabulation:
        return OfLink(graph.to_array(), self.link(setting.context))


class Probit(Logit):
    name = "probit link"

    def link(self, context: Context) -> SymmetricLink:
        return PROBIT

    def distribution(self, predictor: torch.Tensor, context: Context) -> dist.TorchDistribution:
        return dist.Bernoulli(logits=torch.special.log_ndtr(predictor) - torch.special.log_ndtr(-predictor))
