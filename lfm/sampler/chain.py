"""One Markov chain: its state, and the sweep that moves it."""

from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from lfm.model import LatentFeatureModel
from lfm.priors.dependent import DependentFeatures
from lfm.priors.elementwise import Elementwise
from lfm.sampler.blocks import FeatureBlock, WeightBlock, swap_columns
from lfm.sampler.dense import DenseLikelihood
from lfm.sampler.sparse import SparseLikelihood
from lfm.simulation import prior_sites
from lfm.terms import Sites
from linkprob.compiled import Array
from linkprob.graph import Graph

Generator = np.random.Generator


@dataclass
class Chain:
    sites: Sites  # named as in the Pyro model, with Z as int8 and W mirrored and masked
    tuning: Sites = field(default_factory=dict)  # step sizes; fixed after warm-up


class Sampler:
    """The transition kernel for one model, graph and truncation. It holds no state of a chain."""

    def __init__(self, model: LatentFeatureModel, graph: Graph, num_features: int | None = None) -> None:
        self.model, self.terms = model, model.terms(graph)
        self.context = model.context(graph, num_features)
        self.free = model.free_weights(self.context)
        self.features = FeatureBlock(model.features, self.context)
        self.weights = WeightBlock(model.weight_prior, self.context)
        self.observe(graph)

    def observe(self, graph: Graph) -> None:
        """Condition on other links among the same nodes."""
        link = self.model.link
        self.likelihood = (
            SparseLikelihood(graph) if link == "sparse" else DenseLikelihood(graph, self.terms, link)
        )

    @property
    def runs_python(self) -> bool:
        """Whether a sweep is mostly Python, so that threads would queue for the interpreter."""
        dependent = isinstance(self.model.features, DependentFeatures)
        return dependent or self.features.generic is not None or self.weights.generic is not None

    def forget(self) -> None:
        """Make the next sweeps depend on the chain alone, to the last bit."""
        for block in filter(None, (self.features.generic, self.weights.generic)):
            block.forget()

    def prior_sites(self, rng: Generator, given: Sites | None = None) -> Sites:
        return prior_sites(self.model, self.context, self.terms, rng, given)

    def widen(self, chain: Chain, rng: Generator) -> Chain:
        """Carry a chain over from a smaller truncation. The new features start empty."""
        self.forget()
        fresh = self.prior_sites(rng)
        fresh["Z"][:] = 0
        sites = deepcopy(chain.sites)
        for name, value in fresh.items():
            if value.shape != sites[name].shape:
                value[tuple(map(slice, sites[name].shape))] = sites[name]
                sites[name] = value
        self.redraw(sites, self.weights.elementwise(sites), self.free & ~self.used(sites), rng)
        return Chain(sites, {name: value for name, value in chain.tuning.items() if name == "step"})

    def sweep(self, chain: Chain, rng: Generator, adapt: bool = False) -> dict[str, float]:
        """Update every site in place, and return the sweep's statistics."""
        sites, prior = chain.sites, self.model.features
        if isinstance(prior, DependentFeatures):
            update = self.likelihood.entry_updater(sites)
            for (i, k), noise in np.ndenumerate(rng.logistic(size=sites["Z"].shape)):
                update(i, k, prior.conditional(sites["Z"], i, k, self.context) + noise)
            return self.update_parameters(chain, rng, adapt)
        log_odds = self.features.log_odds(sites)
        self.likelihood.update_features(sites, log_odds, rng)
        return self.update_parameters(chain, rng, adapt, log_odds)

    def update_parameters(
        self, chain: Chain, rng: Generator, adapt: bool, log_odds: Array | None = None
    ) -> dict[str, float]:
        sites, used = chain.sites, self.used(chain.sites)
        sites |= self.weights.update(sites, used, chain.tuning, rng, adapt)
        prior = self.weights.elementwise(sites)
        self.redraw(sites, prior, self.free & ~used, rng)
        likelihood, acceptance = self.likelihood.update_weights(sites, prior, used, chain.tuning, rng, adapt)
        if propose := self.weights.extra("rescale"):
            proposal, log_ratio = propose(sites, rng)
            proposed = self.likelihood.log_likelihoods(sites | proposal)
            accepted = proposed - likelihood + log_ratio > -rng.exponential(size=len(proposed))
            for name, value in proposal.items():
                sites[name][accepted] = value[accepted]
            likelihood = np.where(accepted, proposed, likelihood)

        if self.features.generic and prior.exchangeable and log_odds is not None:
            self.reorder(sites, swap_columns(sites["Z"], log_odds, rng))
        new, order = self.features.update(sites, chain.tuning, rng, adapt, prior.exchangeable)
        sites |= new
        if order is not None:
            self.reorder(sites, order)
        return {"log_lik": float(likelihood.sum()), "acceptance_rate": acceptance}

    def used(self, sites: Sites) -> Array:
        """(K, K): the free weights that some pair of different nodes has."""
        counts = sites["Z"].sum(axis=0)
        used = np.outer(counts > 0, counts > 0)
        np.fill_diagonal(used, counts > 1)
        return used & self.free

    def redraw(self, sites: Sites, prior: Elementwise, entries: Array, rng: Generator) -> None:
        """Draw the (K, K) marked entries of W from the prior."""
        fresh = prior.sample(rng)
        np.copyto(sites["W"], fresh, where=entries)
        if not self.context.directed:
            np.copyto(sites["W"], fresh.transpose(0, 2, 1), where=entries.T)

    def reorder(self, sites: Sites, order: Array) -> None:
        sites["Z"] = sites["Z"].take(order, axis=1)
        for name in ("W", *self.weights.extra("per_weight_sites", ())):
            values = sites[name]
            if name != "W" and not self.context.directed:
                # The two triangles are not mirrored here: entry (k, m) must land on the side that it was on.
                first, second = np.meshgrid(order, order, indexing="ij")
                keeps_side = (first < second) == np.triu(np.ones(first.shape, bool), 1)
                sites[name] = np.where(keeps_side, values[:, first, second], values[:, second, first])
            else:
                sites[name] = values.take(order, axis=1).take(order, axis=2)
