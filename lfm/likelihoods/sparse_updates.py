"""Updates under the sparse link: lays the data out for the kernels, and calls them."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from lfm.compiled.feature_law import FeatureLaw
from lfm.compiled.sparse_cycle import Plan, cycle
from lfm.compiled.sparse_features import update_entry
from lfm.compiled.sparse_state import Data, Neighbours, State, new_work, prepare
from lfm.compiled.sparse_weights import (
    ACTIVITY_SHAPE,
    BACKGROUND_RATE,
    BACKGROUND_SHAPE,
    RATE_REGIONS,
    GammaPrior,
    log_likelihoods,
    weight_gradients,
)
from lfm.likelihoods.base import Setting, Updates
from lfm.priors.base import Generator, RateGroup
from lfm.priors.elementwise import Elementwise, Fixed, Gamma
from lfm.sites import Chain, Sites, Stats
from linkprob.compiled import Array
from linkprob.graph import Graph
from linkprob.pairs import PairSpace

PILOT_SHAPE = 5.0
NODES_PER_SPLIT = 4  # a sweep tries a split or merge for every so many nodes
LINKS_FOR_SPLITS = 300_000  # a try reads a fixed share of the links, so tries times links stays below this
# Operations in one sweep, roughly.
WORK_PER_ENTRY, WORK_PER_UNKNOWN, WORK_PER_WEIGHT = 25, 150, 30
WORK_PER_LINK, WORK_PER_LINK_AND_COLUMN = 300, 4
LEAST_WORK_PER_SPLIT, WORK_PER_SPLIT_AND_LINK = 5_000, 8


def laid_out(space: PairSpace, links: Array, unknown: Array, node: Array, period: Array) -> Data:
    """For cells between rows, each of which is one `node` of the space in one `period`."""
    directions = 1 if space.symmetric else 2

    def both_ends(cells: Array) -> Array:
        """Rows of the row, its side and the other row, with each cell as both of its ends see it."""
        relation, source, target = cells.T
        outgoing = relation * directions
        return np.hstack([[source, outgoing, target], [target, outgoing + directions - 1, source]])

    def by_row(ends: Array) -> Neighbours:
        row, side, other = ends[:, np.argsort(ends[0], kind="stable")].astype(np.int32, order="C")
        return Neighbours(np.searchsorted(row, np.arange(len(node) + 1)), side, other)

    roles = np.column_stack([node < space.sources.stop, node >= space.targets.start])
    side, row = np.nonzero(np.tile(roles.all(axis=1), (space.num_relations * directions, 1)))
    return Data(
        links=by_row(both_ends(links)),
        skipped=by_row(np.hstack([both_ends(unknown), [row, side, row]])),
        link_cells=links,
        roles=roles[:, :directions].copy(),
        directions=directions,
        period=period.astype(np.uint32),
    )


class SparseUpdates(Updates):
    pilot_sweeps = 30
    group_type = RateGroup

    def __init__(self, graph: Graph, setting: Setting) -> None:
        space, self.free, self.held = graph.space, setting.free, setting.held
        self.shape, self.cells_per_relation = (space.num_relations, space.num_nodes), space.cells_per_relation
        self.data, self.splits = self._lay_out(graph), self._splits(graph)
        K, links = len(self.free), len(self.data.link_cells)
        split_work = max(LEAST_WORK_PER_SPLIT, WORK_PER_SPLIT_AND_LINK * links) + 2 * space.num_nodes
        self.typical_work = (
            WORK_PER_ENTRY * space.num_nodes * K
            + (WORK_PER_LINK + WORK_PER_LINK_AND_COLUMN * K) * links
            + split_work * self.splits
            + WORK_PER_UNKNOWN * len(graph.unknown)
            + WORK_PER_WEIGHT * space.num_relations * self.data.directions * K**2
        )

    def _lay_out(self, graph: Graph) -> Data:
        nodes = np.arange(graph.num_nodes)
        return laid_out(graph.space, graph.links, graph.unknown, nodes, period=0 * nodes)

    def _splits(self, graph: Graph) -> int:
        links = len(graph.links)
        return min(graph.num_nodes // NODES_PER_SPLIT + 1, links, LINKS_FOR_SPLITS // (links + 1) + 1)

    def _state(self, sites: Sites) -> State:
        """It shares the sites' arrays."""
        Z = sites["Z"]
        return State(Z, Z.sum(axis=0, dtype=np.int64), sites["W"], sites["activity"], sites["intercept"])

    def start(self, sites: Sites) -> Sites:
        links = np.bincount(self.data.link_cells[:, 0], minlength=self.shape[0])
        density, K = (links + 1) / (2 * self.cells_per_relation), len(self.free)
        W = density[:, None, None] * (K * np.eye(K) + 0.1 * (self.free | self.free.T))
        return {"activity": np.ones(self.shape), "intercept": density / 10, "W": W}

    def pilot_prior(self, sites: Sites) -> Elementwise:
        return Gamma(
            np.full(sites["W"].shape, PILOT_SHAPE), PILOT_SHAPE / np.maximum(sites["W"], 1e-12), True
        )

    def overfull(self, regions: Array, rng: Generator) -> Array:
        """Two features a node: the cost of a link grows with the product of its ends' numbers."""
        return regions | (rng.random(regions.shape) < 1 / regions.shape[1])

    def log_priors(self, sites: Sites) -> dict[str, float]:
        activity = stats.gamma.logpdf(sites["activity"], ACTIVITY_SHAPE, scale=1 / ACTIVITY_SHAPE).sum()
        return {"activity": float(activity), "intercept": self._log_prior_of_intercept(sites)}

    def _log_prior_of_intercept(self, sites: Sites) -> float:
        return float(
            stats.gamma.logpdf(sites["intercept"], BACKGROUND_SHAPE, scale=1 / BACKGROUND_RATE).sum()
        )

    def log_likelihoods(self, sites: Sites) -> Array:
        state = self._state(sites)
        return log_likelihoods(self.data, state, new_work(self.data, state))

    def gradients(self, sites: Sites) -> Sites:
        state = self._state(sites)
        return {"W": weight_gradients(self.data, state, new_work(self.data, state))}

    def entry_updater(self, sites: Sites) -> Callable[[int, int, float], None]:
        state = self._state(sites)
        work = new_work(self.data, state)
        prepare(self.data, state, work)
        return lambda i, k, margin: update_entry(self.data, state, work, i, k, margin)

    def _packed(self, sites: Sites, prior: Elementwise, groups: list[RateGroup]) -> GammaPrior:
        """Under any prior but a Gamma, W is held."""
        rates = np.ones((self.shape[0], len(RATE_REGIONS)))
        hyper_shape, hyper_rate = np.zeros((2, len(RATE_REGIONS)))
        for group in groups:
            rates[:, group.region] = sites[group.site]
            hyper_shape[group.region], hyper_rate[group.region] = group.shape, group.rate
        is_gamma = isinstance(prior, Gamma)
        shape, rate = (prior.shape, prior.rate) if isinstance(prior, Gamma) else (sites["W"], sites["W"])
        frees_background = "intercept" not in self.held
        return GammaPrior(shape, rate, self.free & is_gamma, rates, hyper_shape, hyper_rate, frees_background)

    def _group_sites(self, groups: list[RateGroup], packed: GammaPrior) -> Sites:
        return {group.site: packed.region_rates[:, group.region].copy() for group in groups}

    def update_nodes(self, chain: Chain, law: FeatureLaw, nodes: Array, rng: Generator) -> None:
        state = self._state(chain.sites)
        prior = self._packed(chain.sites, Fixed(state.W), [])._replace(frees_background=False)
        cycle(
            self.data, state, new_work(self.data, state), prior, law, Plan(chain.batch, nodes, nodes, 0), rng
        )

    def update(
        self,
        chain: Chain,
        law: FeatureLaw | None,
        prior: Elementwise,
        groups: list[RateGroup],
        rng: Generator,
    ) -> Stats:
        sites, state = chain.sites, self._state(chain.sites)
        packed, nodes = self._packed(sites, prior, groups), np.arange(len(state.Z))
        plan = Plan(
            sweeps=chain.batch,
            nodes=nodes[:0] if law is None else nodes,
            activities=nodes[:0] if "activity" in self.held else nodes,
            splits=self.splits if law is not None and isinstance(prior, Gamma) else 0,
        )
        law = law or FeatureLaw.independent(np.zeros((1, len(self.free))), len(state.Z))
        flips, trades, recast = cycle(self.data, state, new_work(self.data, state), packed, law, plan, rng)
        sites |= self._group_sites(groups, packed)
        return {
            "acceptance_rate": 1.0,
            "entries_flipped": flips / chain.batch,
            "features_traded": trades / chain.batch,
            "splits_and_merges": recast / chain.batch,
        }

    def work(self, sites: Sites) -> float:
        return self.typical_work
