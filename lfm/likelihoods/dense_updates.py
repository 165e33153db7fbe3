"""Updates under a likelihood that is read at every cell: packs the sites for the kernels, and calls them."""

from collections.abc import Callable

import numpy as np

from lfm.compiled import dense_features, dense_metropolis, dense_rows
from lfm.compiled.dense_cells import Cells, gradients, log_likelihoods
from lfm.compiled.dense_cycle import Plan, cycle
from lfm.compiled.dense_scales import CROSS, DIAGONAL, REGIONS, Groups
from lfm.compiled.dense_state import Gaussian, State
from lfm.compiled.feature_law import FeatureLaw
from lfm.likelihoods import dense_layout
from lfm.likelihoods.base import Setting, Updates
from lfm.likelihoods.tables import Tabulation
from lfm.priors.base import DenseGroup, Generator, PrecisionGroup
from lfm.priors.elementwise import Elementwise, Fixed, Gamma, Normal, Other, as_other
from lfm.sites import Chain, Sites, Stats
from linkprob.compiled import Array
from linkprob.pairs import PairSpace

TARGET_ACCEPTANCE = 0.8
FIRST_STEP = 0.2
LEAPS = 12
TRADE_SHARE = 0.25
PILOT_SCALE = 0.3
CELLS_PER_FIRST_ONE, FEWEST_FIRST_ONES, MOST_FIRST_DENSITY = 24, 3, 0.2
# Operations in one sweep, fitted to timings on graphs of 15 to 234 nodes.
WORK_PER_SWEEP, WORK_PER_CELL, WORK_PER_CELL_AND_FEATURE = 35_000, 10, 0.4
WORK_PER_ENTRY, WORK_PER_ENTRY_AND_RELATION, WORK_PER_WEIGHT = 90, 80, 150
TYPICAL_FEATURES = 16
TABLE_SLOWNESS = 4  # of a cell, beside the logit link


class DenseUpdates(Updates):
    pilot_sweeps = 150
    group_type = DenseGroup

    def __init__(self, space: PairSpace, tabulation: Tabulation, setting: Setting) -> None:
        self.terms, self.term_priors, self.tabulation = setting.terms, setting.term_priors, tabulation
        self.accuracy, self.symmetric = tabulation.accuracy, space.symmetric
        self.free, self.upper = setting.free | setting.free.T, np.triu(np.ones(setting.free.shape, bool))
        table = tabulation.table(setting.example)
        self.cells = dense_layout.by_cell(tabulation.signs, space, self.terms, table, tabulation.is_logit)
        self.rows = dense_layout.by_node(tabulation.signs, space, self.terms)
        self.typical_work = self._sweep_work(TYPICAL_FEATURES)

    def _cells(self, sites: Sites) -> Cells:
        return self.cells._replace(table=self.tabulation.table(sites))

    def start(self, sites: Sites) -> Sites:
        first = {name: np.zeros(sites[name].shape) for name in ("W", *self.terms.dims)}
        if self.terms.intercept:
            first["intercept"] = self.tabulation.first_intercept(sites)
        for prior in self.term_priors:
            for name, value in prior.first_values().items():
                first[name] = np.full(sites[name].shape, value)
        return first

    def pilot_prior(self, sites: Sites) -> Elementwise:
        return Normal(np.zeros(sites["W"].shape), np.full(sites["W"].shape, PILOT_SCALE), exchangeable=True)

    def overfull(self, regions: Array, rng: Generator) -> Array:
        """With more ones than its cells can support, a node's features set into a few broad ones that linger."""
        cells_per_node = len(self.rows.signs) / len(regions)
        per_node = max(cells_per_node / CELLS_PER_FIRST_ONE, FEWEST_FIRST_ONES)
        return rng.random(regions.shape) < min(per_node / regions.shape[1], MOST_FIRST_DENSITY)

    def _packed(self, sites: Sites) -> tuple[Array, Array]:
        """The kernels' W and coefficients, from the sites or from values of the same shapes."""
        relations, K, _ = sites["W"].shape
        W, coefficients = np.zeros((relations, 1 + K, 1 + K)), self.terms.pack(sites)
        W[:, 1:, 1:] = sites["W"]
        if self.terms.main_effects:
            W[:, 1:, 0], W[:, 0, 1:] = (sites[name] for name in self.terms.main_effect_names)
        if self.terms.intercept:
            W[:, 0, 0] = coefficients[:, 0]
        return W, coefficients[:, int(self.terms.intercept) :].copy()

    def _state(self, sites: Sites) -> State:
        Z = np.ones((len(sites["Z"]), 1 + sites["Z"].shape[1]), np.int8)
        Z[:, 1:] = sites["Z"]
        return State(Z, Z.sum(axis=0, dtype=np.int64), *self._packed(sites))

    def _sites(self, state: State) -> Sites:
        intercept = state.W[:, 0, : int(self.terms.intercept)]
        sites = self.terms.unpack(np.concatenate([intercept, state.coefficients], axis=1))
        if self.terms.main_effects:
            sites |= zip(self.terms.main_effect_names, (state.W[:, 1:, 0].copy(), state.W[:, 0, 1:].copy()))
        return sites | {"Z": state.Z[:, 1:].copy(), "W": state.W[:, 1:, 1:].copy()}

    def _term_priors(self, sites: Sites) -> dict[str, Elementwise]:
        return {name: prior.elementwise(sites, name) for prior in self.term_priors for name in prior.names}

    def _gaussian(self, sites: Sites, priors: dict[str, Elementwise], rng: Generator) -> Gaussian:
        """From the priors of W and of the terms."""
        locs, scales = {}, {}
        for name, prior in priors.items():
            normal = prior.as_gaussian(sites[name], rng)
            assert normal is not None
            locs[name], scales[name] = normal.loc, normal.scale
        scales["W"] = scales["W"] * self.free
        if self.symmetric:  # the upper triangle holds the prior
            locs["W"], scales["W"] = (
                np.where(self.upper, part, part.mT) for part in (locs["W"], scales["W"])
            )
        (loc, coefficient_loc), (scale, coefficient_scale) = self._packed(locs), self._packed(scales)
        return Gaussian(loc, scale, coefficient_loc, coefficient_scale, self.symmetric)

    def log_priors(self, sites: Sites) -> dict[str, float]:
        priors = self._term_priors(sites)
        return {name: float(prior.log_density(sites[name]).sum()) for name, prior in priors.items()}

    def log_likelihoods(self, sites: Sites) -> Array:
        return log_likelihoods(self._cells(sites), self._state(sites)) + self.tabulation.constants(sites)

    def gradients(self, sites: Sites) -> Sites:
        state = self._state(sites)
        W, coefficients = gradients(self._cells(sites), state)
        if self.symmetric:  # one site is a feature's main effect at either end
            W[:, 0, 1:] += W[:, 1:, 0]
        return self._sites(state._replace(W=W, coefficients=coefficients))

    def entry_updater(self, sites: Sites) -> Callable[[int, int, float], None]:
        cells, state = self._cells(sites), self._state(sites)
        work = dense_rows.new_work(self.rows, state)
        dense_features.prepare_entries(cells, self.rows, state, work)

        def update(i: int, k: int, margin: float) -> None:
            sites["Z"][i, k] = dense_features.update_entry(cells, self.rows, state, work, i, 1 + k, margin)

        return update

    def update_nodes(self, chain: Chain, law: FeatureLaw, nodes: Array, rng: Generator) -> None:
        sites, state = chain.sites, self._state(chain.sites)
        priors: dict[str, Elementwise] = {name: Fixed(sites[name]) for name in ("W", *self.terms.dims)}
        moving = np.isin(np.arange(len(state.Z)), nodes)
        for prior in self.term_priors:
            for name in prior.names if prior.kind == "offsets" else ():
                normal = prior.elementwise(sites, name).as_gaussian(sites[name], rng)
                assert normal is not None
                priors[name] = Normal(normal.loc, normal.scale * moving, exchangeable=False)
        cycle(
            self._cells(sites),
            self.rows,
            state,
            dense_rows.new_work(self.rows, state),
            self._gaussian(sites, priors, rng),
            _packed_groups([], sites),
            law,
            Plan(chain.batch, nodes, 1.0, LEAPS * self.terms.offsets),
            np.full(len(state.W), FIRST_STEP),
            rng,
        )
        sites |= self._sites(state)

    def update(
        self,
        chain: Chain,
        law: FeatureLaw | None,
        prior: Elementwise,
        groups: list[DenseGroup],
        rng: Generator,
    ) -> Stats:
        sites, state = chain.sites, self._state(chain.sites)
        steps = chain.tuning.setdefault("step", np.full(len(state.W), FIRST_STEP))
        plan = Plan(chain.batch, np.arange(0 if law is None else len(state.Z)), TRADE_SHARE, LEAPS)
        normal, packed = prior.as_gaussian(sites["W"], rng), _packed_groups(groups, sites)
        outcome = cycle(
            self._cells(sites),
            self.rows,
            state,
            dense_rows.new_work(self.rows, state),
            self._gaussian(sites, {"W": normal or Fixed(sites["W"])} | self._term_priors(sites), rng),
            packed,
            law or FeatureLaw.independent(np.zeros((1, sites["Z"].shape[1])), len(state.Z)),
            plan,
            steps,
            rng,
        )
        sites |= self._sites(state) | _group_sites(groups, packed)
        if chain.adapting:
            steps *= np.exp(0.1 * (outcome.acceptance / chain.batch - TARGET_ACCEPTANCE))
        stats = {
            "acceptance_rate": outcome.acceptance.sum() / len(steps) / chain.batch,
            "entries_flipped": outcome.flips / chain.batch,
            "features_traded": outcome.trades / chain.batch,
            "stretch_acceptance": outcome.stretches / chain.batch,
            "columns_complemented": outcome.complements / chain.batch,
        }
        if normal is None and isinstance(prior, Gamma | Other):
            stats["single_weight_acceptance"] = self._metropolis(sites, state, as_other(prior), rng)
        return stats

    def _metropolis(self, sites: Sites, state: State, prior: Other, rng: Generator) -> float:
        """Offer each weight in use a fresh draw from the prior, or a random-walk step.

        The weights are independent under the prior, so one call to torch prices all proposals.
        """
        cells, W, active = self._cells(sites), sites["W"], np.flatnonzero(state.counts[1:])
        free = self.free[np.ix_(active, active)]
        entries = np.ascontiguousarray(np.argwhere(np.triu(free) if self.symmetric else free))
        rows, columns = active[entries.T]
        current, entries = W[:, rows, columns], entries + 1
        first, second = prior.sample(rng, (2,))[:, :, rows, columns]
        information = dense_metropolis.weight_information(cells, state, entries)
        spread = 1.5 * (first - second)  # symmetric, and on the prior's own scale
        step = spread / np.sqrt(1 + information * spread**2 / rng.exponential(9.0, spread.shape))
        fresh = rng.random(step.shape) < 0.7 / (1 + information)
        proposals, proposed = np.ascontiguousarray(np.where(fresh, first, current + step)), W.copy()
        proposed[:, rows, columns] = proposals
        after, before = prior.log_density(np.stack([proposed, W]))[:, :, rows, columns]
        margins = np.ascontiguousarray(np.where(fresh, 0, after - before) + rng.exponential(size=step.shape))
        accepted = dense_metropolis.metropolis(cells, state, entries, proposals, margins)
        W[:, rows, columns] = np.where(accepted, proposals, current)
        if self.symmetric:
            W[:, columns, rows] = W[:, rows, columns]
        return accepted.sum() / max(accepted.size, 1)

    def work(self, sites: Sites) -> float:
        return self._sweep_work(sites["Z"].any(axis=0).sum() + 1)

    def _sweep_work(self, features: int) -> float:
        cells, nodes, sides = self.cells.signs.size, len(self.rows.spans), len(self.rows.sides)
        by_cells = cells * (WORK_PER_CELL + WORK_PER_CELL_AND_FEATURE * features)
        by_cells *= 1 if self.tabulation.is_logit else TABLE_SLOWNESS
        per_entry = WORK_PER_ENTRY + WORK_PER_ENTRY_AND_RELATION * len(self.cells.signs)
        return (
            WORK_PER_SWEEP + by_cells + per_entry * nodes * features + WORK_PER_WEIGHT * sides * features**2
        )


def _packed_groups(groups: list[DenseGroup], sites: Sites) -> Groups:
    by_region, by_relation = np.zeros((3, len(REGIONS))), np.zeros((2, len(sites["W"]), len(REGIONS)))
    packed = Groups._make([*by_region, *by_relation, np.zeros(2)])
    for group in groups:
        if isinstance(group, PrecisionGroup):
            packed.precision_prior[:] = group.shape, group.rate
            packed.scales[:, DIAGONAL] = packed.scales[:, CROSS] = sites[group.site] ** -0.5
            continue
        packed.limits[group.region], packed.spreads[group.region] = group.limit, group.spread
        packed.floors[group.region] = group.floor
        packed.scales[:, group.region] = sites[group.scale_site]
        if group.mean_site:
            packed.means[:, group.region] = sites[group.mean_site]
    return packed


def _group_sites(groups: list[DenseGroup], packed: Groups) -> Sites:
    sites: Sites = {}
    for group in groups:
        if isinstance(group, PrecisionGroup):
            sites[group.site] = packed.scales[:, CROSS] ** -2
            continue
        sites[group.scale_site] = packed.scales[:, group.region].copy()
        if group.mean_site:
            sites[group.mean_site] = packed.means[:, group.region].copy()
    return sites
