"""How many chains run for how long, and where each gets its randomness."""

from dataclasses import asdict, dataclass

import numpy as np

from lfm.model import LatentFeatureModel
from lfm.priors.dependent import DependentFeatures
from linkprob.errors import require_count
from linkprob.graph import Graph


@dataclass(frozen=True)
class Schedule:
    chains: int
    warmup: int
    draws: int
    thin: int
    seed: int

    @property
    def sweeps(self) -> int:
        return self.warmup + self.draws * self.thin

    def kept_after(self, sweeps: int) -> int:
        return max(sweeps - self.warmup, 0) // self.thin

    def rng(self, chain: int, *stage: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, chain, len(stage), *stage])


def _effort(graph: Graph, model: LatentFeatureModel) -> tuple[int, int, int]:
    """Chains, sweeps and kept draws that take about half a minute on graphs of a few hundred nodes."""
    if isinstance(model.features, DependentFeatures):
        return 4, 600, 100
    if model.link == "sparse":
        return 4, 900, int(np.clip(1e6 // graph.num_nodes, 5, 100))
    cells = len(graph.relations) * graph.num_nodes**2 * (1 + graph.directed)
    sweeps = int(np.clip(2e8 / cells, 600, min(900 + 10 * graph.num_nodes, 3000)))
    if graph.num_nodes >= 50 and cells <= 200_000:
        return 8, sweeps, 100  # chains find different modes, and each one adds accuracy
    return 4, sweeps, 200 if sweeps > 900 else 100


def choose_schedule(
    graph: Graph,
    model: LatentFeatureModel,
    chains: int | None,
    warmup: int | None,
    draws: int | None,
    thin: int | None,
    seed: int,
) -> Schedule:
    """Fill in what is None."""
    usual_chains, sweeps, usual_draws = _effort(graph, model)
    usual_thin = max(1, round(2 * sweeps / 3 / usual_draws)) if draws is None else 1
    schedule = Schedule(
        chains=usual_chains if chains is None else chains,
        warmup=sweeps // 3 if warmup is None else warmup,
        draws=usual_draws if draws is None else draws,
        thin=usual_thin if thin is None else thin,
        seed=seed,
    )
    for name, value in asdict(schedule).items():
        require_count(name, value, 0 if name in ("warmup", "seed") else 1)
    return Schedule(**{name: int(value) for name, value in asdict(schedule).items()})
