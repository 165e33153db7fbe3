"""The latent feature link model (Miller, Griffiths and Jordan, 2009) as a Pyro program."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import torch

from lfm.conditioning import Fixing, without_handlers
from lfm.context import Context, Plates, run_prior, sample_site
from lfm.covariates import node_design, pair_design
from lfm.likelihoods.adjacency import Adjacency
from lfm.likelihoods.base import Likelihood, Tensors
from lfm.likelihoods.dense import Logit, Probit
from lfm.likelihoods.own import LikelihoodFunction, OwnLikelihood
from lfm.likelihoods.shipped import LIKELIHOODS
from lfm.likelihoods.sparse import Sparse
from lfm.priors.base import FeaturePrior, WeightPrior
from lfm.priors.coupled import sample_weights
from lfm.priors.features import StickBreakingIBP
from lfm.terms.design import Terms
from lfm.terms.priors import DEFAULT_PRIORS, TermOption, TermPrior, as_prior
from linkprob.compiled import Array
from linkprob.errors import InputError, require_choice, require_count
from linkprob.graph import Graph
from linkprob.io.convert import as_graph
from linkprob.limits import require_room

LINKS: dict[str, Likelihood] = {"logit": Logit(), "probit": Probit(), "sparse": Sparse()}
MAX_TRUNCATION = 1024
COLUMNS_PER_NODE, FEWEST_COLUMNS, MOST_COLUMNS = 0.8, 12, 64  # the truncation to begin with
# W's cost and storage grow with relations x K^2, so many relations get fewer columns.
MANY_RELATIONS, MOST_COLUMNS_WITH_MANY_RELATIONS = 8, 42


@dataclass(frozen=True, kw_only=True)
class LatentFeatureModel:
    """P(link i -> j in relation r) = link(z_i' W_r z_j + intercept + main effects + offsets + covariate terms).

    Calling the model on a graph runs it as a Pyro program; `lfm.fit` samples its posterior.

    Attributes:
        features: a Pyro function of a `Context` that returns feature probabilities, (K,) or (N, K).
        weights: a Pyro function of a `Context` that returns the elementwise distribution of W, or W itself
            as a function of its sites. Left out: `HierarchicalWeights`, or `GammaWeights` for the sparse link.
        truncation: the number of columns K. Left out: grown during warm-up as needed.
        link: "logit", "probit", or "sparse" for P = 1 - exp(-d_i d_j (intercept + z_i' W z_j)).
        likelihood: in place of a link. "poisson", "negative-binomial" or "gaussian" for the links' weights, or
            a Pyro function of the predictor and the `Context` that returns a discrete distribution.
        intercept: True, False, a number, its prior, or a Pyro function of a `Context` that returns one.
        offsets: give each node its own tendency to send and to receive links. True, False, a prior or a function.
        coefficients: the prior of the covariates' coefficients, or a function that returns one.
        main_effects: let each feature shift all links of the nodes that have it. Takes what `offsets` does.
            Left out, they are on unless `weights` is given, the intercept is off, or the link is sparse.
        diagonal: only shared features interact.
        node_covariates: node attributes that shift a node's links.
        pair_covariates: node attributes whose likeness shifts a pair's link, or a mapping from
            names to (N, N) values.
        all_levels: give every value of a categorical node covariate a coefficient, the commonest too.
        periods: under the sparse link, a timed graph has a set of cells for each period. True finds the
            periods from the times, a length such as 2 or "30D" sets them, and False ignores time.
        fixed: values at which sites are held, by name. `poutine.condition(model, fixed)` does the same.
    """

    features: FeaturePrior = field(default_factory=StickBreakingIBP)
    weights: WeightPrior | None = None
    truncation: int | None = None
    link: str = "logit"
    likelihood: str | LikelihoodFunction | None = None
    intercept: TermOption | float = True
    offsets: TermOption = False
    coefficients: TermOption = True
    main_effects: TermOption | None = None
    diagonal: bool = False
    node_covariates: Sequence[Hashable] = ()
    pair_covariates: Sequence[Hashable] | Mapping[str, Any] = ()
    all_levels: bool = False
    periods: bool | float | str = True
    fixed: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        require_choice("link", self.link, LINKS)
        if self.likelihood is not None and self.link != "logit":
            raise InputError(f"a likelihood takes the place of the link; leave out the link {self.link!r}")
        if isinstance(self.likelihood, str):
            require_choice("likelihood", self.likelihood, LIKELIHOODS)
        elif self.likelihood is not None and not _is_function(self.likelihood):
            raise InputError(
                f"likelihood= takes a name, or a function of the predictor and the context, not {self.likelihood!r}"
            )
        if self.truncation is not None:
            require_count("truncation", self.truncation)
            require_room(self.truncation, "this truncation", "choose a smaller one", MAX_TRUNCATION)
        for option, prior in (("features", self.features), ("weights", self.weight_prior)):
            if not _is_function(prior):
                raise InputError(f"{option}= takes a Pyro function of the context, not {prior!r}")
        if "coefficients" not in self.term_priors:
            raise InputError("coefficients= takes a prior; to have none, leave out the covariates")
        if not isinstance(self.periods, bool) and not self.component.follows_time:
            raise InputError(f"the {self.component.name} takes no account of time; leave out periods=")
        has_covariates = bool(len(self.node_covariates) or len(self.pair_covariates))
        self.component.check_terms(self.term_priors, has_covariates)

    def __call__(self, graph: Any, observe: bool = True) -> torch.Tensor:
        """Return the links, (R, N, N), or (T, R, N, N) with time. With `observe=False` they are drawn."""
        graph = self.read(graph)
        context, terms = self.context(graph), self.terms(graph)
        likelihood = self.component.on(context)
        value = self.parameters(context, terms)
        with Fixing(self.fixed):
            cells = likelihood.cells(value, context, terms)

        counted, observed = likelihood.possible(graph, context), None
        if observe:
            values = likelihood.observed(
                graph, context, weighted=cells.support is not dist.constraints.boolean
            )
            counted = counted & ~np.isnan(values)
            observed = torch.tensor(np.nan_to_num(values), dtype=value["W"].dtype)
        links = Adjacency(cells, torch.as_tensor(counted), mirrored=not graph.directed)
        with Plates(relation=len(graph.relations), pair=graph.space.cells_per_relation):
            return pyro.sample("links", links, obs=observed)

    def parameters(self, context: Context, terms: Terms) -> Tensors:
        """Sample Z (N, K), W (R, K, K) and the terms. An undirected graph mirrors W's upper triangle."""
        with Fixing(self.fixed):
            features = run_prior(self.features, context, axes=2)
            if not isinstance(features, dist.Distribution):  # which would be that of the whole of Z
                features = dist.Bernoulli(features)
            with Plates(feature=context.num_features, node=len(context.nodes)):
                Z = sample_site("Z", features, *context.feature_shape)
            W = sample_weights(self.weight_prior, context, self.free_weights(context))
            others = self.component.on(context).sample_terms(self.term_priors, context, terms, Z)
        return others | {"Z": Z.to(W.dtype), "W": W}

    @property
    def component(self) -> Likelihood:
        """What `link` or `likelihood` names."""
        if self.likelihood is None:
            return LINKS[self.link]
        return (
            LIKELIHOODS[self.likelihood]
            if isinstance(self.likelihood, str)
            else OwnLikelihood(self.likelihood)
        )

    @property
    def weight_prior(self) -> WeightPrior:
        return self.weights or self.component.default_weights("main_effects" in self.term_priors)

    @property
    def term_priors(self) -> dict[str, TermPrior]:
        """By kind, for the terms that are on."""
        options = {kind: getattr(self, kind) for kind in DEFAULT_PRIORS}
        if self.main_effects is None:
            is_default = self.weights is None and self.intercept is not False
            options["main_effects"] = is_default and self.component.has_main_effects
        priors = {kind: as_prior(kind, option) for kind, option in options.items()}
        return {kind: prior for kind, prior in priors.items() if prior is not None}

    def describe(self) -> str:
        """The model in words that do not change from run to run."""
        priors = (self.features, self.weight_prior)
        names = [getattr(prior, "__name__", repr(prior).split(" at 0x")[0]) for prior in priors]
        flags: list[str] = [name for name in ("intercept", "offsets") if name in self.term_priors]
        flags += ["diagonal"] * bool(self.diagonal) + ["main effects"] * ("main_effects" in self.term_priors)
        covariates = map(str, [*self.node_covariates, *self.pair_covariates])
        held = [f"{name} fixed" for name in sorted(self.fixed or ())]
        return ", ".join([*names, self.component.name, *flags, *covariates, *held])

    def read(self, graph: Any, directed: bool | None = None, node_data: pd.DataFrame | None = None) -> Graph:
        return as_graph(graph, directed, node_data, weighted=self.likelihood is not None)

    def context(self, graph: Graph) -> Context:
        most = MOST_COLUMNS if len(graph.relations) <= MANY_RELATIONS else MOST_COLUMNS_WITH_MANY_RELATIONS
        count = self.truncation or int(np.clip(COLUMNS_PER_NODE * graph.num_nodes, FEWEST_COLUMNS, most))
        context = Context(graph.nodes, graph.node_data, graph.relations, count, not graph.space.symmetric)
        if graph.time is None and not isinstance(self.periods, bool):
            raise InputError("the graph has no times; leave out periods=")
        return self.component.complete(context, graph, graph.period if self.periods is True else self.periods)

    def free_weights(self, context: Context) -> Array:
        """(K, K): the entries of W that touch the predictor."""
        if self.diagonal:
            return np.eye(context.num_features, dtype=bool)
        free = np.ones((context.num_features,) * 2, bool)
        return free if context.directed else np.triu(free)

    def terms(self, graph: Graph, fitted: Array | None = None) -> Terms:
        """Attributes are standardised and coded as they are among the `fitted` nodes, or else among all."""
        self.component.check_size(graph)
        return Terms(
            not graph.space.symmetric,
            "intercept" in self.term_priors,
            "offsets" in self.term_priors,
            node_design(graph.node_data, self.node_covariates, graph.nodes, self.all_levels, fitted),
            *pair_design(graph, self.pair_covariates, fitted),
            main_effects="main_effects" in self.term_priors,
            two_mode=graph.bipartite,
        )


def _is_function(given: Any) -> bool:
    return callable(given) and not isinstance(given, type | torch.distributions.Distribution)


def default_model(name: str) -> LatentFeatureModel:
    """Under the link or the likelihood of this name, and else under the logit link."""
    if name in LIKELIHOODS:
        return LatentFeatureModel(likelihood=name)
    return LatentFeatureModel(link=next((link for link in LINKS if name.endswith(link)), "logit"))


def as_model(given: Any) -> LatentFeatureModel:
    """The default for None, and for `poutine.condition(model, values)` the model with those fixed."""
    model, values = without_handlers(LatentFeatureModel() if given is None else given)
    if not isinstance(model, LatentFeatureModel):
        raise InputError(
            f"the model must be a LatentFeatureModel, not a {type(model).__name__}; "
            "any other Pyro program can be sampled with Pyro's own inference"
        )
    return replace(model, fixed={**(model.fixed or {}), **values}) if values else model
