"""Where a chain starts.

Chains from one kind of start can agree with each other and all be wrong. So a fit uses two: a sparse
start has few features, each a region of the graph, and a random start has too many.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import logit

from lfm.compiled.feature_law import FeatureLaw
from lfm.inference.moves.weights import update_weights
from lfm.inference.sweep import prior_moves, sweep
from lfm.inference.target import Target
from lfm.priors.base import Generator
from lfm.sites import Chain, Sites
from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.graph import Graph
from linkprob.parallel import stop_if_interrupted

KINDS = ("random", "sparse")
SETTLING_SWEEPS = 20
SWEEPS_PER_WALK = 5  # in the pilot, of the likelihood's own sites
REGIONS_PER_ROOT = 1.5  # a sparse start has this many regions times the square root of the nodes
SPARSE_SHARE = 0.5  # with several relations, a sparse start has this share of a random one's features
SPARE_COLUMNS = 0.2  # the share that starts empty when the truncation is ours to choose


def start_chain(
    target: Target, rng: Generator, start: str | Array = "random", may_widen: bool = False
) -> Chain:
    """A chain whose features already explain the graph, with the priors' own sites settled around them.

    `start` is one of `KINDS`, or the first Z.
    """
    chain = Chain(target.program.prior_sites(rng), adapting=True)
    sites, (nodes, K) = chain.sites, chain.sites["Z"].shape
    is_random = False
    if "Z" in target.program.held:
        Z = sites["Z"]
    elif isinstance(start, str):
        Z, is_random = _first_features(target, start, round(K * (1 - SPARE_COLUMNS)) if may_widen else K, rng)
    elif np.ndim(Z := start) != 2 or len(Z) != nodes or not np.isin(Z, (0, 1)).all():
        raise InputError(f"a start must be a matrix of 0 and 1 with {nodes} rows")
    sites["Z"] = np.pad(np.asarray(Z, np.int8), ((0, 0), (0, K)))[:, :K].copy()
    # What is held keeps its value, and what the kernels do not sample climbs from its draw. W comes after the pilot.
    coupled_terms = [prior for prior in target.coupled if prior is not target.weights]
    kept = (target.program.held - {"W"}).union(*(prior.general.shapes for prior in coupled_terms))
    sites |= {name: value for name, value in target.likelihood.start(sites).items() if name not in kept}
    for prior in coupled_terms:
        prior.settle(sites, target.links)
    _pilot(target, chain, rng, move_features=is_random)
    if not target.pinned:
        target.reorder(sites, np.argsort(-sites["Z"].sum(axis=0), kind="stable"))
    for prior in target.coupled:
        prior.settle(sites, target.links)
    _enter_support(target, sites, rng)
    for _ in range(SETTLING_SWEEPS):
        sites |= target.weights.update(chain, target.used(sites), rng)
    if collapsed := target.features.collapse(sites, rng, target.exchangeable):
        target.restore(sites, collapsed)
    for _ in range(SETTLING_SWEEPS):
        sweep(chain, target, rng, [*prior_moves(target), update_weights])
    return chain


def _first_features(target: Target, kind: str, columns: int, rng: Generator) -> tuple[Array, bool]:
    """Z, and whether it is random, so that the pilot must shape it."""
    graph = target.program.graph
    if kind == "random":
        return target.likelihood.overfull(_regions(graph, columns, rng), rng), True
    if len(graph.relations) > 1:
        # Across many relations a node hardly ever gains a feature, so a start of one each stays far behind.
        one_each = rng.integers(columns, size=(graph.num_nodes, 1)) == np.arange(columns)
        is_kept = rng.random(one_each.shape) < SPARSE_SHARE
        return one_each | (target.likelihood.overfull(one_each, rng) & is_kept), True
    return _regions(graph, min(columns, round(REGIONS_PER_ROOT * np.sqrt(graph.num_nodes))), rng), False


def _regions(graph: Graph, count: int, rng: Generator) -> Array:
    """One feature a node: each grows from a random seed, busy nodes more likely, until they meet."""
    nodes, (_, source, target) = graph.num_nodes, graph.links.T
    links = sparse.csr_array((np.ones(len(source)), (source, target)), shape=(nodes, nodes))
    degree = np.bincount(np.append(source, target), minlength=nodes)
    seeds = np.argsort(rng.exponential(size=nodes) / (degree + 0.1) ** 2)[:count]
    _, _, nearest = csgraph.dijkstra(
        links, directed=False, indices=seeds, unweighted=True, min_only=True, return_predecessors=True
    )
    Z = np.zeros((nodes, count), bool)
    Z[:, : len(seeds)] = nearest[:, None] == seeds
    return Z


def _pilot(target: Target, chain: Chain, rng: Generator, move_features: bool) -> None:
    """Sweep under mild, fixed priors that keep every column alive.

    A feature with random weights rarely wins its first nodes, least of all across many relations. So
    it is far easier to start with too many features and let the real prior remove some.
    """
    sites, likelihood = chain.sites, target.likelihood
    prior = likelihood.pilot_prior(sites)
    for _ in range(SETTLING_SWEEPS):
        stop_if_interrupted()
        likelihood.update(chain, None, prior, [], rng)
        target.own_sites.update(chain, target.log_likelihood, rng)
    if move_features:
        in_use = sites["Z"].any(axis=0)
        density = np.clip(likelihood.overfull(sites["Z"] > 0, rng).mean(), 1e-6, 0.5)
        log_odds = np.where(in_use, logit(density), -np.inf)
        law = FeatureLaw.independent(log_odds[None], len(sites["Z"]))
        for done in range(likelihood.pilot_sweeps):
            stop_if_interrupted()
            likelihood.update(chain, law, prior, [], rng)
            if not done % SWEEPS_PER_WALK:
                target.own_sites.update(chain, target.log_likelihood, rng)


def _enter_support(target: Target, sites: Sites, rng: Generator) -> None:
    """The pilot knows nothing of the priors, so it may have left their support."""
    sites["Z"] = target.features.possible(sites)
    prior = target.weights.elementwise(sites)
    impossible = ~np.isfinite(prior.log_density(sites["W"])).all(axis=0)
    target.redraw(sites, prior, target.free & impossible, rng)
