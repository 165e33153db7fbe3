"""A joint-distribution test of a model and its sampler (Geweke, 2004)."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from lfm.checks import draw_links, every_cell
from lfm.model import LatentFeatureModel
from lfm.prediction import Draws
from lfm.sampler.chain import Chain, Sampler
from lfm.simulation import blank_graph
from lfm.terms import Sites
from linkprob.compiled import Array
from linkprob.errors import require_count

FALSE_ALARM_RATE = 0.001


@dataclass(frozen=True, repr=False)
class ModelCheck:
    table: pd.DataFrame  # per statistic: its mean under the prior, its mean after sampling, and their z-score
    threshold: float

    @property
    def passed(self) -> bool:
        return bool((self.table["z"].abs() < self.threshold).all())

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        worst = self.table["z"].abs().idxmax()
        verdict = "passed" if self.passed else "FAILED"
        largest = f"{abs(self.table['z'][worst]):.1f} ({worst})"
        return f"Geweke test {verdict}: the largest |z| is {largest}, the limit {self.threshold:.1f}"


def check_model(
    model: LatentFeatureModel,
    *,
    nodes: int = 5,
    relations: int = 1,
    directed: bool = False,
    node_data: pd.DataFrame | None = None,
    replicates: int = 300,
    sweeps: int = 8,
    seed: int = 0,
) -> ModelCheck:
    """Test that the sampler leaves the model's joint distribution as it is.

    Each replicate draws parameters from the Pyro model, then alternates drawing links and sweeping. If
    every update is exact, the parameters still follow the prior. Replicates are independent, so the
    change in each statistic gets a plain z-test. An exact sampler fails about one run in a thousand.
    """
    require_count("replicates", replicates, 30)
    model = replace(model, truncation=model.truncation or 4)
    graph = blank_graph(nodes if node_data is None else len(node_data), relations, directed, None)
    if node_data is not None:
        graph = replace(graph, nodes=node_data.index, node_data=node_data)
    sampler, rng, cells = Sampler(model, graph), np.random.default_rng(seed), every_cell(graph)
    unknown, known = cells[2::5], np.delete(cells, np.s_[2::5], axis=0)
    first, later = [], []
    for _ in range(replicates):
        chain, path = Chain(sampler.prior_sites(rng)), list[dict[str, float]]()
        for _ in range(sweeps):
            links = draw_links(_as_draws(sampler, chain.sites), known, rng)
            if not path:
                path.append(_statistics(sampler, chain.sites, known, links))
            sampler.observe(graph.with_cells(links, unknown))
            sampler.sweep(chain, rng)
            path.append(_statistics(sampler, chain.sites, known, links))
        values = np.array([list(step.values()) for step in path])
        first.append(values[0])
        later.append(values[1 + sweeps // 2 :].mean(axis=0))
    change = np.array(later) - first
    z = change.mean(axis=0) / (change.std(axis=0, ddof=1) / np.sqrt(replicates) + 1e-9)
    table = pd.DataFrame(
        {"prior": np.mean(first, axis=0), "sampled": np.mean(later, axis=0), "z": z}, list(path[0])
    )
    return ModelCheck(table, float(stats.t.isf(FALSE_ALARM_RATE / 2 / len(table), replicates - 1)))


def _as_draws(sampler: Sampler, sites: Sites) -> Draws:
    return Draws({name: value[None] for name, value in sites.items()}, sampler.terms, sampler.model.link)


def _statistics(sampler: Sampler, sites: Sites, cells: Array, links: Array) -> dict[str, float]:
    """Bounded or logarithmic, so that heavy-tailed priors do not upset the z-test."""
    Z, draws = sites["Z"], _as_draws(sampler, sites)
    probabilities, linked = draws.probabilities(cells)[0].sum(), draws.probabilities(links)[0].sum()
    result = {
        "features in use": Z.any(axis=0).sum(),
        "features shared": np.log1p(np.square(Z.sum(axis=0)).sum()),
        "last column": Z[:, -1].mean(),
        "agreement with the links": 2 * linked - probabilities - len(links),
        "diagonal of W": np.tanh(sites["W"].diagonal(axis1=1, axis2=2) / 3).mean(),
        "W where used": np.tanh(Z.mean(axis=0) @ np.abs(sites["W"]) @ Z.mean(axis=0) / 3).mean(),
    }
    for name, value in sites.items():
        result[f"{name}: level"] = np.tanh(value / 3).mean()
        result[f"{name}: size"] = np.log(np.clip(np.abs(value, dtype=float), 1e-4, 1e4)).mean()
        if value.size > 1:
            result[f"{name}: first"] = np.tanh(value.flat[0] / 3)
    return result
