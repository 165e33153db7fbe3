"""The sampler's view of the priors on the terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lfm.conditioning import Conditioned, conditioned
from lfm.context import Context, broadcasts, name_of, output_of
from lfm.priors.base import Generator, Named, brings
from lfm.priors.conditionals import Conditional, GeneralConditional
from lfm.priors.coupled import Coupled
from lfm.priors.elementwise import GAUSSIAN_MIXTURES, Elementwise, Fixed, Normal, from_torch
from lfm.sites import Chain, Sites
from lfm.terms.design import Terms
from lfm.terms.priors import TermPrior, sample_terms
from lfm.tracing import isolated, returned
from linkprob.compiled import Array


class TermConditional(Conditional):
    """Of the prior of one kind of term."""

    def __init__(self, prior: Any, context: Context, terms: Terms, kind: str) -> None:
        self.kind = self.tuning_key = kind
        own = [term for term in terms.sites(context.num_features) if term.kind == kind]
        self.names = [term.name for term in own]
        self.per_feature = own[0].dim == "feature"
        super().__init__(prior, context)

    def first_values(self) -> dict[str, float]:
        """Of those of the prior's own sites that do not start from a draw."""
        return self.prior.first_values(self.context) if brings(self.prior, "first_values") else {}

    def elementwise(self, sites: Sites, name: str) -> Elementwise:
        """The distribution of one of its terms."""
        loc, scale = np.empty((2, *sites[name].shape))
        loc[:], scale[:] = self.prior.normal(sites)
        return Normal(loc, scale, exchangeable=True)

    def update(self, chain: Chain, rng: Generator) -> bool:
        """The prior's own sites; return whether they moved. Empty features' effects are integrated out of that."""
        sites = chain.sites
        seen: Any = sites["Z"].any(axis=0) if self.per_feature else ...
        new = self._new_sites(chain, [sites[name][:, seen] for name in self.names], rng)
        sites |= new
        for name in self.names if self.per_feature else ():
            sites[name] = np.where(seen, sites[name], self.elementwise(sites, name).sample(rng))
        return bool(new)

    def _new_sites(self, chain: Chain, values: list[Array], rng: Generator) -> Sites:
        return self.prior.update(chain.sites, np.column_stack(values), rng)


class GeneralTerms(TermConditional, GeneralConditional):
    """Of a Pyro function that returns a Gaussian, or a mixture of Gaussians."""

    def elementwise(self, sites: Sites, name: str) -> Elementwise:
        with isolated(widen=False):
            return from_torch(self.general.output(sites), sites[name].shape)

    def _new_sites(self, chain: Chain, values: list[Array], rng: Generator) -> Sites:
        return self.update_given(chain, values, np.array(True), rng)


class CoupledTerms(TermConditional, Coupled):
    def elementwise(self, sites: Sites, name: str) -> Elementwise:
        return Fixed(sites[name])


def term_conditionals(
    priors: dict[str, TermPrior], context: Context, terms: Terms, fixed: Mapping[str, Any]
) -> list[TermConditional]:
    kinds = dict.fromkeys(term.kind for term in terms.sites(context.num_features))
    return [_conditional(priors[kind], context, terms, kind, fixed) for kind in kinds]


def _conditional(
    prior: TermPrior, context: Context, terms: Terms, kind: str, fixed: Mapping[str, Any]
) -> TermConditional:
    own = [term for term in terms.sites(context.num_features) if term.kind == kind]
    if not any(term.name in fixed for term in own):
        given = conditioned(prior, fixed, context)
        if brings(given, "update"):
            return TermConditional(given, context, terms, kind)
        example = returned(lambda: output_of(given, context))
        # Features change places, so the kernels need them all to have the same prior.
        shapes = [(len(context.relations), *((1,) if term.dim == "feature" else term.shape)) for term in own]
        if type(example) in GAUSSIAN_MIXTURES and all(
            broadcasts(example.batch_shape, shape) for shape in shapes
        ):
            return GeneralTerms(given, context, terms, kind)
    program = Named(name_of(prior), lambda context: sample_terms({kind: prior}, context, terms))
    return CoupledTerms(Conditioned(program, fixed), context, terms, kind)
