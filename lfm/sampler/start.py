"""Where a chain starts. Features are rarely born, so the start decides which mode it explores."""

import numpy as np
from scipy.special import logit

from lfm.priors.elementwise import Normal, as_other
from lfm.sampler.chain import Chain, Sampler
from lfm.sampler.dense import FIRST_DENSITY, DenseLikelihood
from lfm.terms import Sites
from linkprob.compiled import Array
from linkprob.errors import InputError

SETTLING_SWEEPS = 20
PILOT_SWEEPS, PILOT_SCALE = 150, 0.3
SPARE_COLUMNS = 0.2  # the share that starts empty when the truncation is ours to choose
Generator = np.random.Generator


def start_chain(sampler: Sampler, rng: Generator, Z: Array | None = None) -> Chain:
    """A chain whose features already explain the graph, with the priors' own sites settled around them."""
    chain, is_given = Chain(sampler.prior_sites(rng)), Z is not None
    sites, (nodes, K) = chain.sites, chain.sites["Z"].shape
    if Z is None:
        columns = K if sampler.model.truncation else round(K * (1 - SPARE_COLUMNS))
        Z = sampler.likelihood.first_features((nodes, columns), rng)
    elif np.ndim(Z) != 2 or len(Z) != nodes or not np.isin(Z, (0, 1)).all():
        raise InputError(f"a start must be a matrix of 0 and 1 with {nodes} rows")
    sites["Z"] = np.pad(np.asarray(Z, np.int8), ((0, 0), (0, K)))[:, :K].copy()
    sites |= sampler.likelihood.start(sites, sampler.free)
    if isinstance(sampler.likelihood, DenseLikelihood):
        _pilot(sampler, chain, rng, move_features=not is_given)
    sampler.reorder(sites, np.argsort(-sites["Z"].sum(axis=0), kind="stable"))
    _enter_support(sampler, sites, rng)
    for _ in range(SETTLING_SWEEPS):
        sites |= sampler.weights.update(sites, sampler.used(sites), chain.tuning, rng, True)
    for _ in range(SETTLING_SWEEPS):
        sampler.update_parameters(chain, rng, adapt=True)
    return chain


def _pilot(sampler: Sampler, chain: Chain, rng: Generator, move_features: bool) -> None:
    """Sweep under mild, fixed priors that keep every column alive.

    A feature with random weights rarely wins its first nodes, least of all across many relations. So
    it is far easier to start with too many features and let the real prior remove some.
    """
    sites = chain.sites
    prior = Normal(np.zeros(sites["W"].shape), np.full(sites["W"].shape, PILOT_SCALE), True)
    log_odds = np.where(sites["Z"].any(axis=0), logit(FIRST_DENSITY), -np.inf)[None]
    for sweep in range(PILOT_SWEEPS if move_features else SETTLING_SWEEPS):
        used = sampler.used(sites)
        sampler.redraw(sites, prior, sampler.free & ~used, rng)
        sampler.likelihood.update_weights(sites, prior, used, chain.tuning, rng, True)
        if move_features and sweep > 3:
            sampler.likelihood.update_features(sites, log_odds, rng)


def _enter_support(sampler: Sampler, sites: Sites, rng: Generator) -> None:
    """The pilot knows nothing of the priors, so it may have left their support."""
    if sampler.features.generic:
        log_odds = sampler.features.log_odds(sites)
        sites["Z"] = np.where(np.isinf(log_odds), log_odds > 0, sites["Z"]).astype(np.int8)
    prior = sampler.weights.elementwise(sites)
    if not isinstance(prior, Normal) and sampler.model.link != "sparse":
        impossible = ~np.isfinite(as_other(prior).log_density(sites["W"])).all(axis=0)
        sampler.redraw(sites, prior, sampler.free & impossible, rng)
