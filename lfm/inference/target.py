"""The posterior that a chain samples, as the moves see it."""

from typing import Any

import numpy as np
import torch

from lfm.conditioning import Conditioned, conditioned
from lfm.context import name_of, output_of
from lfm.likelihoods.base import Setting
from lfm.priors.base import Collapsed, Generator, Named, brings
from lfm.priors.conditionals import (
    Conditional,
    LikelihoodSites,
    WeightConditional,
    feature_conditional,
    weight_conditional,
)
from lfm.priors.coupled import Coupled, CoupledWeights, sample_weights
from lfm.priors.elementwise import Elementwise
from lfm.program import Program
from lfm.sites import Sites
from lfm.tracing import log_densities, returned, traced
from linkprob.compiled import Array
from linkprob.graph import Graph

WORK_PER_BATCH = 3e6  # enough to outweigh the Python around a call
COMPILED_PER_PYTHON = 2  # the compiled work in a batch, for each unit of the moves in Python
LONGEST_BATCH = 24


class Target:
    """The components of one program in their fast forms. It holds no state of a chain."""

    def __init__(self, program: Program) -> None:
        self.program, self.context, model = program, program.context, program.model
        component, fixed = program.component, model.fixed or {}
        program.link  # noqa: B018  (a likelihood that cannot be followed is refused here, by its name)
        self.free = model.free_weights(self.context)
        self.features = feature_conditional(conditioned(model.features, fixed, self.context), self.context)
        self.weights = self._weight_conditional()
        self.terms = component.term_conditionals(model.term_priors, self.context, program.terms, fixed)
        own = Named(component.name, component.sample_own_sites)
        self.own_sites = LikelihoodSites(Conditioned(own, fixed), self.context)
        self.coupled = [part for part in (*self.terms, self.weights) if isinstance(part, Coupled)]
        example = program.example
        self._setting = Setting(self.context, program.terms, self.terms, self.free, program.held, example)
        self.observe(program.graph)
        weights = self.weights.elementwise(example)
        component.check_weights(weights)
        # Whether given values, or a prior that the kernels do not see, tell the features apart.
        self.pinned = "Z" in fixed or any(getattr(part, "per_feature", False) for part in self.coupled)
        self.exchangeable = weights.exchangeable and not self.pinned  # whether features may change places

    def _weight_conditional(self) -> WeightConditional:
        context, free = self.context, self.free
        prior, fixed = self.program.model.weight_prior, self.program.model.fixed or {}
        if "W" not in fixed and not isinstance(returned(lambda: output_of(prior, context)), torch.Tensor):
            return weight_conditional(conditioned(prior, fixed, context), context)
        program = Named(name_of(prior), lambda context: {"W": sample_weights(prior, context, free)})
        return CoupledWeights(Conditioned(program, fixed), context)

    def observe(self, graph: Graph) -> None:
        """Condition on other links among the same nodes."""
        self.likelihood = self.program.component.bind(graph, self._setting)

    def links(self, sites: Sites) -> tuple[float, Sites]:
        """The log-likelihood, and its gradients."""
        return self.log_likelihood(sites), self.likelihood.gradients(sites)

    def log_likelihood(self, sites: Sites) -> float:
        return float(self.likelihood.log_likelihoods(sites).sum())

    @property
    def conditionals(self) -> list[Conditional]:
        return [self.features, self.weights, *self.terms, *([self.own_sites] * self.own_sites.is_needed)]

    def groups_of(self, conditional: Conditional) -> list[Any]:
        """Those whose sites the likelihood's kernels update."""
        return [group for group in conditional.groups if isinstance(group, self.likelihood.group_type)]

    @property
    def groups(self) -> list[Any]:
        return [group for conditional in self.conditionals for group in self.groups_of(conditional)]

    @property
    def is_compiled(self) -> bool:
        """Whether the likelihood's kernels update every site."""
        collapses = self.exchangeable and brings(self.features.prior, "collapse")
        return collapses and all(
            self.groups_of(other) or not other.has_sites for other in self.conditionals[1:]
        )

    @property
    def runs_python(self) -> bool:
        return any(conditional.runs_python for conditional in self.conditionals)

    @property
    def python_work(self) -> float:
        """Of what runs once in a batch."""
        return self.likelihood.call_work + sum(conditional.work for conditional in self.conditionals)

    @property
    def batch(self) -> int:
        """A good number of sweeps for one call of the compiled moves."""
        work = max(WORK_PER_BATCH, COMPILED_PER_PYTHON * self.python_work)
        return int(np.clip(work // self.likelihood.typical_work, 1, LONGEST_BATCH))

    def forget(self) -> None:
        for conditional in self.conditionals:
            conditional.forget()

    def log_priors(self, sites: Sites) -> dict[str, float]:
        """Of every site that the moves update, and of any factor in the priors. W is as the program drew it."""

        conditionals = self.conditionals

        def priors() -> None:
            for conditional in conditionals:
                conditional.prior(self.context)

        weights = float(self.weights.elementwise(sites).log_density(sites["W"]).sum())
        fast = {"Z": self.features.log_density(sites), "W": weights} | self.likelihood.log_priors(sites)
        return fast | log_densities(traced(priors, np.random.default_rng(0), sites))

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

    def restore(self, sites: Sites, collapsed: Collapsed) -> None:
        """Draw what was integrated out of the prior on Z."""
        new, order = collapsed.restore(sites["Z"].sum(axis=0), collapsed.law.chosen[0])
        sites |= new
        if order is not None:
            self.reorder(sites, order)

    def reorder(self, sites: Sites, order: Array) -> None:
        for name in ("Z", *self.program.terms.per_feature, *self.program.component.feature_sites):
            sites[name] = sites[name].take(order, axis=-1)
        for name in ("W", *self.weights.per_weight_sites):
            values = sites[name]
            if name != "W" and not self.context.directed:
                # The two triangles are not mirrored here: entry (k, m) must land on the side that it was on.
                first, second = np.meshgrid(order, order, indexing="ij")
                keeps_side = (first < second) == np.triu(np.ones(first.shape, bool), 1)
                sites[name] = np.where(keeps_side, values[:, first, second], values[:, second, first])
            else:
                sites[name] = values.take(order, axis=1).take(order, axis=2)
