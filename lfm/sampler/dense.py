"""The logit and probit likelihoods: lays the data out for the compiled moves, and calls them."""

from collections.abc import Callable

import numpy as np

from lfm.priors.elementwise import Elementwise, Normal, Other, as_other
from lfm.priors.weights import draw_precision
from lfm.sampler import dense_features, dense_weights
from lfm.sampler.dense_cells import Cells, log_likelihoods
from lfm.sampler.numerics import log_link_table, padded
from lfm.terms import OFFSET_PRECISION, Sites, Terms
from linkprob.compiled import Array
from linkprob.graph import Graph

TARGET_ACCEPTANCE = 0.8
SWAP_SHARE = 0.25
FIRST_DENSITY = 0.2
Generator = np.random.Generator


class DenseLikelihood:
    def __init__(self, graph: Graph, terms: Terms, link: str) -> None:
        self.terms, nodes = terms, graph.num_nodes
        signs = np.nan_to_num(2 * graph.to_array() - 1).astype(np.int8)
        shared = (log_link_table(link), link == "logit", graph.directed)

        sides = np.stack([signs, signs.transpose(0, 2, 1)], axis=1) if graph.directed else signs
        by_node = sides.reshape(-1, nodes, nodes).transpose(1, 0, 2).reshape(nodes, -1)
        by_node = np.ascontiguousarray(
            np.pad(by_node, ((0, 0), (0, padded(by_node.shape[1]) - by_node.shape[1])))
        )
        link_starts = np.append(0, np.cumsum((by_node > 0).sum(axis=1)))
        link_cells = np.nonzero(by_node > 0)[1].astype(np.uint32)
        self.rows = dense_features.Rows(by_node, link_starts, link_cells, terms.pair_covariates, *shared)

        lengths = np.full(nodes, nodes) if graph.directed else np.arange(nodes)
        row_starts = np.append(0, np.cumsum(padded(lengths)))
        source, target = np.nonzero(np.arange(nodes) < lengths[:, None])

        def flatten(layers: Array) -> Array:
            flat = np.zeros((len(layers), row_starts[-1]), layers.dtype)
            if len(layers):
                flat[:, row_starts[source] + target] = layers[:, source, target]
            return flat

        design = terms.design.tocoo()
        coordinates = (design.row.astype(np.int64), design.col.astype(np.int64), design.data)
        self.cells = Cells(flatten(signs), row_starts, flatten(terms.pair_covariates), *coordinates, *shared)

    def first_features(self, shape: tuple[int, int], rng: Generator) -> Array:
        return rng.random(shape) < FIRST_DENSITY

    def start(self, sites: Sites, free: Array) -> Sites:
        coefficients = np.zeros_like(self.terms.pack(sites))
        if self.terms.intercept:
            links, others = ((self.cells.signs == sign).sum(axis=1) + 0.5 for sign in (1, -1))
            coefficients[:, 0] = np.log(links / others) / (1 if self.cells.logit else 2)
        precision = {"offset_precision": np.full(len(coefficients), 4.0)} if self.terms.offsets else {}
        return self.terms.unpack(coefficients) | precision | {"W": np.zeros(sites["W"].shape)}

    def _prepare(self, sites: Sites) -> dense_features.Work:
        coefficients = self.terms.pack(sites)
        node_effects = np.ascontiguousarray((self.terms.design @ coefficients.T).T).reshape(
            len(coefficients), 2, -1
        )
        pair = coefficients[:, coefficients.shape[1] - len(self.terms.pair_names) :].copy()
        return dense_features.prepare(self.rows, sites["Z"], sites["W"], node_effects, pair)

    def update_features(self, sites: Sites, log_odds: Array, rng: Generator) -> None:
        dense_features.sweep(self.rows, self._prepare(sites), sites["Z"], log_odds, SWAP_SHARE, rng)

    def entry_updater(self, sites: Sites) -> Callable[[int, int, float], None]:
        """A Gibbs update of one entry of Z, given its prior log-odds plus logistic noise."""
        work = self._prepare(sites)
        return lambda i, k, margin: dense_features.update_entry(self.rows, work, sites["Z"], i, k, margin)

    def log_likelihoods(self, sites: Sites) -> Array:
        """One per relation."""
        return log_likelihoods(self.cells, sites["Z"], sites["W"], self.terms.pack(sites))

    def update_weights(
        self, sites: Sites, prior: Elementwise, used: Array, tuning: Sites, rng: Generator, adapt: bool
    ) -> tuple[Array, float]:
        """Update the used weights and the other terms; return the log-likelihoods and the acceptance rate."""
        active = np.flatnonzero(sites["Z"].any(axis=0))
        Z, W = sites["Z"].take(active, axis=1), sites["W"].take(active, axis=1).take(active, axis=2)
        entries = np.ascontiguousarray(np.argwhere(used[active][:, active]))
        coefficients, scale = self.terms.pack(sites), self.terms.prior_scales(sites)
        loc = np.zeros(scale.shape)
        if isinstance(prior, Normal):
            loc, scale = np.hstack([prior.loc[:, used], loc]), np.hstack([prior.scale[:, used], scale])
        else:
            proposals, margins = self._propose(as_other(prior), sites["W"], used, Z, entries, rng)
            dense_weights.metropolis(self.cells, Z, W, coefficients, entries, proposals, margins)
            entries = entries[:0]
        steps = tuning.setdefault("step", np.full(len(W), 0.2))
        loc, scale = np.ascontiguousarray(loc), np.ascontiguousarray(scale)
        acceptance, likelihood = dense_weights.hamiltonian(
            self.cells, Z, W, coefficients, entries, loc, scale, steps, rng
        )
        if adapt:
            steps *= np.exp(0.1 * (acceptance - TARGET_ACCEPTANCE))
        sites["W"][:, active[:, None], active] = W
        sites |= self.terms.unpack(coefficients)
        if self.terms.offsets:
            offsets = np.hstack([sites[term.name] for term in self.terms.node_terms if term.dim == "node"])
            sites["offset_precision"] = draw_precision(offsets, OFFSET_PRECISION, rng)
        return likelihood, float(acceptance.mean())

    def _propose(
        self, prior: Other, W: Array, used: Array, Z: Array, entries: Array, rng: Generator
    ) -> tuple[Array, Array]:
        """A proposal for each used weight: a fresh draw from the prior, or a random-walk step.

        The weights are independent under the prior, so one call to torch prices all proposals.
        """
        first, second = prior.sample(rng, (2,))
        columns = sum(self.terms.widths.values())
        information = dense_weights.weight_information(self.cells, Z, entries, columns)
        spread = 1.5 * (first - second)[:, used]  # symmetric, and on the prior's own scale
        step = spread / np.sqrt(1 + information * spread**2 / rng.exponential(9.0, spread.shape))
        fresh = rng.random(step.shape) < 0.7 / (1 + information)
        proposed = W.copy()
        proposed[:, used] = np.where(fresh, first[:, used], W[:, used] + step)
        after, before = prior.log_density(np.stack([proposed, W]))[:, :, used]
        margins = np.where(fresh, 0, after - before) + rng.exponential(size=step.shape)
        return np.ascontiguousarray(proposed[:, used]), np.ascontiguousarray(margins)
