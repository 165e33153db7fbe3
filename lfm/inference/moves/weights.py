"""Moves on W, on the terms, and on their priors' sites."""

from lfm.inference.target import Target
from lfm.priors.base import Generator
from lfm.priors.coupled import Coupled
from lfm.sites import Chain, Stats
from lfm.terms.conditionals import TermConditional


def update_weights(chain: Chain, target: Target, rng: Generator) -> Stats:
    """W and the terms, with Z held."""
    return target.likelihood.update(chain, None, target.weights.elementwise(chain.sites), target.groups, rng)


def update_weight_prior(chain: Chain, target: Target, rng: Generator) -> Stats:
    """Its sites, given the weights that touch a cell. The others are integrated out, and then drawn again."""
    sites, used = chain.sites, target.used(chain.sites)
    new = target.weights.update(chain, used, rng)
    sites |= new
    target.redraw(sites, target.weights.elementwise(sites), target.free & ~used, rng)
    return {"weight_prior_moved": bool(new)}


def has_own_update(prior: TermConditional) -> bool:
    return prior.has_sites and not prior.groups and not isinstance(prior, Coupled)


def update_coupled(chain: Chain, target: Target, rng: Generator) -> Stats:
    """The weights and terms that the kernels hold, through their priors' sites."""
    return {"coupled_priors_moved": sum(prior.move(chain, target.links, rng) for prior in target.coupled)}


def update_likelihood_sites(chain: Chain, target: Target, rng: Generator) -> Stats:
    return {"likelihood_moved": target.own_sites.update(chain, target.log_likelihood, rng)}


def update_term_priors(chain: Chain, target: Target, rng: Generator) -> Stats:
    priors = [prior for prior in target.terms if has_own_update(prior)]
    return {"term_priors_moved": sum(prior.update(chain, rng) for prior in priors)}
