"""Updates of the model with time: lays each node's periods out as rows for the kernels, and calls them."""

from collections.abc import Callable

import numpy as np
from scipy import special, stats

from lfm.compiled.feature_law import FeatureLaw
from lfm.compiled.sparse_state import Data, State, new_work
from lfm.compiled.sparse_weights import ACTIVITY_SHAPE, LEAST_ACTIVITY
from lfm.compiled.timed_cycle import ENTERING, Dynamics, Lives, cycle
from lfm.likelihoods.base import Setting
from lfm.likelihoods.persistence import ENGAGING, UNIFORM_PRIORS
from lfm.likelihoods.sparse_updates import SparseUpdates, laid_out
from lfm.priors.base import Generator, RateGroup
from lfm.priors.elementwise import Elementwise
from lfm.sites import Chain, Sites, Stats
from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.graph import Graph
from linkprob.timeline import Timeline

FIRST_RATES = {
    "joining": 0.3,
    "staying": 0.9,
    "entering": 0.9,
    "activity_persistence": 0.8,
    "activity_floor": 0.05,
    "activity_rate": 1.0,
    "propensity_shape": 0.7,
    "burst_shape": 0.6,
    "first_burst_shape": 4.0,
    "first_burst_mean": 2.5,
}
PATHS = ("activity", "burst")
Density = Callable[[dict[str, float]], float]  # a log density, as a function of the rates
# On the log scale. The first is divided by the root of the number of terms.
SLICE_WIDTH, WIDEST_SLICE = 8.0, 3.0
WORK_PER_ROW, WORK_PER_ROW_AND_COLUMN, WORK_PER_MEMBERSHIP, WORK_IN_PYTHON = 600, 4, 5, 400_000


class TimedUpdates(SparseUpdates):
    def __init__(self, graph: Graph, setting: Setting, timeline: Timeline) -> None:
        for name in setting.held & {"membership", "propensity", *PATHS}:
            raise InputError(
                f"in the model with time, the site {name!r} moves together with others, so it cannot be conditioned on"
            )
        self.timeline = timeline
        self.node, self.period = np.nonzero(timeline.present.T)  # of each row
        self.starts = np.searchsorted(self.node, np.arange(graph.num_nodes + 1))
        self.is_first = self.period == timeline.entry[self.node]
        super().__init__(graph, setting)
        K = len(setting.free)
        self.typical_work += WORK_IN_PYTHON + (WORK_PER_ROW + WORK_PER_ROW_AND_COLUMN * K) * len(self.node)
        self.call_work = WORK_PER_MEMBERSHIP * timeline.present.size * K

    def _lay_out(self, graph: Graph) -> Data:
        known_before = self.timeline.entry[graph.unknown[:, 1:]].max(axis=1)
        periods, cell = np.nonzero(np.arange(len(self.timeline))[:, None] >= known_before)
        links, unknown = (
            self._as_rows(*self.timeline.links(graph)),
            self._as_rows(periods, graph.unknown[cell]),
        )
        return laid_out(graph.space, links, unknown, self.node, self.period)

    def _as_rows(self, periods: Array, cells: Array) -> Array:
        rows = (self.starts[:-1] - self.timeline.entry)[cells[:, 1:]] + periods[:, None]
        return np.column_stack([cells[:, 0], rows]).astype(np.int32)

    def _splits(self, graph: Graph) -> int:
        return 0

    def _lives(self, sites: Sites) -> Lives:
        level, burst = (np.ascontiguousarray(sites[name][self.period, :, self.node].T) for name in PATHS)
        Z = sites["Z"]
        return Lives(self.starts, Z, Z.sum(axis=0, dtype=np.int64), level, burst, sites["propensity"])

    def _state(self, sites: Sites) -> State:
        Z = sites["membership"][self.period, self.node] & sites["Z"][self.node]
        lives = self._lives(sites)
        propensity = np.where(self.is_first, 1, lives.propensity[:, self.node])
        activity = np.maximum(lives.level * lives.burst * propensity, LEAST_ACTIVITY, order="C")
        return State(Z, Z.sum(axis=0, dtype=np.int64), sites["W"], activity, sites["intercept"])

    def start(self, sites: Sites) -> Sites:
        present, first = self.timeline.present, super().start(sites)
        return {
            **{name: np.array(value) for name, value in FIRST_RATES.items()},
            "W": first["W"] * present.size / present.sum() / len(present),
            "intercept": first["intercept"] / len(present),
            **{name: np.ones(sites[name].shape) for name in ("propensity", *PATHS)},
            "membership": sites["Z"] * present[..., None],
        }

    def log_priors(self, sites: Sites) -> dict[str, float]:
        rates = {name: float(sites[name]) for name in UNIFORM_PRIORS}
        engaged, held = sites["membership"][self.period, self.node].astype(int), sites["Z"][self.node] > 0
        before = np.where(self.is_first[:, None], ENTERING, np.roll(engaged, 1, axis=0))
        chance = np.array([rates[name] for name in ENGAGING])[before[held]]
        densities = self._densities(self._lives(sites))
        of_levels, of_first_bursts, of_bursts, of_propensities = densities.values()
        entered, seen = np.arange(len(self.timeline))[:, None] > self.timeline.entry, self.timeline.present
        plain = {
            name: _gamma_density(sites[name].transpose(0, 2, 1)[~mask])(ACTIVITY_SHAPE, ACTIVITY_SHAPE)
            for name, mask in zip(PATHS, (entered, seen))
        }
        return {
            **{name: -np.log(high - low) for name, (low, high) in UNIFORM_PRIORS.items()},
            "intercept": self._log_prior_of_intercept(sites),
            "membership": float(stats.bernoulli.logpmf(engaged[held], chance).sum()),
            "activity": plain["activity"] + of_levels(rates),
            "burst": plain["burst"] + of_first_bursts(rates) + of_bursts(rates),
            "propensity": of_propensities(rates),
        }

    def _densities(self, lives: Lives) -> dict[tuple[str, ...], Density]:
        """By the rates that each depends on."""
        level, burst, propensity = lives.level, lives.burst, lives.propensity
        is_later = np.flatnonzero(~self.is_first)
        later, before = level[:, is_later].ravel(), level[:, is_later - 1].ravel()
        logs, total, propensities = np.log(later), later.sum(), _gamma_density(propensity)
        first_bursts, bursts = _gamma_density(burst[:, self.is_first]), _gamma_density(burst[:, is_later])

        def of_levels(rates: dict[str, float]) -> float:
            rate = rates["activity_rate"]
            shapes = rate * rates["activity_persistence"] * before + rates["activity_floor"]
            return (
                shapes * np.log(rate) + (shapes - 1) * logs - special.gammaln(shapes)
            ).sum() - rate * total

        def of_first_bursts(rates: dict[str, float]) -> float:
            return first_bursts(
                rates["first_burst_shape"], rates["first_burst_shape"] / rates["first_burst_mean"]
            )

        return {
            ("activity_persistence", "activity_floor", "activity_rate"): of_levels,
            ("first_burst_shape", "first_burst_mean"): of_first_bursts,
            ("burst_shape",): lambda rates: bursts(rates["burst_shape"], rates["burst_shape"]),
            ("propensity_shape",): lambda rates: propensities(
                rates["propensity_shape"], rates["propensity_shape"]
            ),
        }

    def entry_updater(self, sites: Sites) -> Callable[[int, int, float], None]:
        raise InputError("the model with time takes no prior with dependent rows; pass periods=False")

    def update(
        self,
        chain: Chain,
        law: FeatureLaw | None,
        prior: Elementwise,
        groups: list[RateGroup],
        rng: Generator,
    ) -> Stats:
        sites, state = chain.sites, self._state(chain.sites)
        packed, work = self._packed(sites, prior, groups), new_work(self.data, state)
        lives = self._lives(sites)
        law = law or FeatureLaw.independent(np.where(sites["Z"], np.inf, -np.inf), len(sites["Z"]))
        rates, flips = {name: float(sites[name]) for name in UNIFORM_PRIORS}, 0
        for _ in range(chain.batch):
            flipped, steps = cycle(self.data, state, work, packed, law, lives, _dynamics(rates), rng)
            flips += flipped
            self._update_rates(rates, steps, lives, rng)
        sites["membership"] = np.zeros(sites["membership"].shape, np.int8)
        sites["membership"][self.period, self.node] = state.Z
        for name, by_row in zip(PATHS, (lives.level, lives.burst)):
            # Before a node enters, they follow the prior.
            sites[name] = rng.gamma(ACTIVITY_SHAPE, 1 / ACTIVITY_SHAPE, sites[name].shape)
            sites[name][self.period, :, self.node] = by_row.T
        sites |= {name: np.array(value) for name, value in rates.items()} | self._group_sites(groups, packed)
        return {"acceptance_rate": 1.0, "entries_flipped": flips / chain.batch}

    def _update_rates(self, rates: dict[str, float], steps: Array, lives: Lives, rng: Generator) -> None:
        for name, (off, on) in zip(ENGAGING, steps):
            if name not in self.held:
                rates[name] = rng.beta(1 + on, 1 + off)
        width = min(SLICE_WIDTH / np.sqrt(lives.level.size), WIDEST_SLICE)
        for names, density in self._densities(lives).items():
            current = density(rates)
            for name in names:
                if name not in self.held:
                    current = _slice(density, current, rates, name, width * (1 + 3 * rng.random()), rng)


def _gamma_density(values: Array) -> Callable[[float, float], float]:
    """Of these values, as a function of their shape and rate."""
    count, logs, total = values.size, np.log(values).sum(), values.sum()
    return lambda shape, rate: (
        count * (shape * np.log(rate) - special.gammaln(shape)) + (shape - 1) * logs - rate * total
    )


def _dynamics(rates: dict[str, float]) -> Dynamics:
    return Dynamics(
        engaging=np.array([rates[name] for name in ENGAGING]),
        carried=rates["activity_rate"] * rates["activity_persistence"],
        floor=rates["activity_floor"],
        rate=rates["activity_rate"],
        propensity_shape=rates["propensity_shape"],
        burst_shape=rates["burst_shape"],
        first_burst_shape=rates["first_burst_shape"],
        first_burst_rate=rates["first_burst_shape"] / rates["first_burst_mean"],
    )


def _slice(
    density: Density,
    current: float,
    rates: dict[str, float],
    name: str,
    width: float,
    rng: Generator,
) -> float:
    """Move one rate on the log scale, under its uniform prior. Return the density there."""
    level, (least, most) = current - rng.standard_exponential(), UNIFORM_PRIORS[name]
    low = -width * rng.random()
    high = low + width
    while high - low > 1e-12:
        step = rng.uniform(low, high)
        trial = rates[name] * np.exp(step)
        if least < trial < most and (there := density(rates | {name: trial})) + step > level:
            rates[name] = trial
            return there
        low, high = (step, high) if step < 0 else (low, step)
    return current
