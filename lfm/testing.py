"""A joint-distribution test of a model and its sampler (Geweke, 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from lfm.inference.agreement import checked_target
from lfm.inference.driver import as_draws
from lfm.inference.moves.base import Move
from lfm.inference.sweep import moves_for, sweep
from lfm.model import as_model
from lfm.program import Program
from lfm.simulation import blank_graph
from lfm.sites import Chain, Sites
from linkprob.compiled import Array
from linkprob.errors import InputError, require_count
from linkprob.graph import Graph

FALSE_ALARM_RATE = 0.001
BATCH = 10  # compiled sweeps are cheap beside a run of the Pyro program, and each adds power
LARGEST_VALUE = 1e4  # of a cell. Wide priors give huge counts, under which no chain would move.
TRUNCATION = 4  # for a model that sets none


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
    model: Any,
    *,
    nodes: int = 5,
    relations: int = 1,
    directed: bool = False,
    bipartite: bool = False,
    periods: int = 1,
    node_data: pd.DataFrame | None = None,
    moves: Sequence[Move] = (),
    replicates: int = 300,
    sweeps: int = 6,
    seed: int = 0,
) -> ModelCheck:
    """Test that the sampler leaves the model's joint distribution as it is.

    Each replicate draws parameters from the Pyro model, then alternates drawing links from it and sweeping. If
    every update is exact, the parameters still follow the prior. Replicates are independent, so the
    change in each statistic gets a plain z-test. An exact sampler fails about one run in a thousand, and
    more often with under a hundred replicates.
    `moves` are your own, as for `lfm.fit`. With several `periods`, the model with time is tested.
    """
    require_count("replicates", replicates, 30)
    graph = blank_graph(nodes if node_data is None else len(node_data), relations, directed, None)
    if node_data is not None:
        graph = replace(graph, nodes=node_data.index, node_data=node_data)
    if bipartite:
        graph = replace(graph, num_left=graph.num_nodes // 2)
    model = as_model(model)
    if periods > 1:
        graph = _with_periods(graph, periods)
    has_columns = model.truncation or Program.of(model, graph).has_fixed_columns
    target = checked_target(model, graph, None if has_columns else TRUNCATION)
    if periods > 1 and target.context.timeline is None:
        raise InputError("this model takes no account of time; leave out periods=")
    program, rng, cells = target.program, np.random.default_rng(seed), graph.space.every_cell()
    unknown, known = cells[2::5], np.delete(cells, np.s_[2::5], axis=0)
    every_move = [*moves_for(target), *moves]
    first, later = [], []
    for _ in range(replicates):
        chain, path = Chain(program.prior_sites(rng), batch=BATCH), list[dict[str, float]]()
        for _ in range(sweeps):
            drawn = program.trace(program.unobserved, rng, chain.sites).nodes["links"]["value"].numpy()
            is_usable = (
                np.abs(drawn).max() <= LARGEST_VALUE
            )  # a choice by the links alone keeps the test exact
            observed = _as_graph(graph, drawn if is_usable else np.zeros(drawn.shape), known, unknown)
            if not path:
                path.append(_statistics(program, chain.sites, known, observed))
            if is_usable:
                target.observe(observed)
                sweep(chain, target, rng, every_move)
            path.append(_statistics(program, chain.sites, known, observed))
        values = np.array([list(step.values()) for step in path])
        first.append(values[0])
        later.append(values[1 + sweeps // 2 :].mean(axis=0))
    change = np.array(later) - first
    z = change.mean(axis=0) / (change.std(axis=0, ddof=1) / np.sqrt(replicates) + 1e-9)
    table = pd.DataFrame(
        {"prior": np.mean(first, axis=0), "sampled": np.mean(later, axis=0), "z": z}, list(path[0])
    )
    return ModelCheck(table, float(stats.t.isf(FALSE_ALARM_RATE / 2 / len(table), replicates - 1)))


def _with_periods(graph: Graph, periods: int) -> Graph:
    """One link in each period. Its nodes, and those without a link, are there from then on."""
    cells = graph.space.every_cell()[[0] * (periods - 1) + [-1]]
    return replace(graph.with_cells(cells, graph.unknown), time=np.arange(periods, dtype=float))


def _as_graph(blank: Graph, drawn: Array, known: Array, unknown: Array) -> Graph:
    values = drawn[..., known[:, 0], known[:, 1], known[:, 2]].reshape(-1, len(known))
    period, cell = np.nonzero(values)
    graph = blank.with_cells(known[cell], unknown, values[period, cell].astype(float))
    return graph if blank.time is None else replace(graph, time=period.astype(float))


def _statistics(program: Program, sites: Sites, cells: Array, graph: Graph) -> dict[str, float]:
    """Bounded or logarithmic, so that heavy-tailed priors do not upset the z-test."""
    Z, draws = sites["Z"], as_draws(program, {name: value[None] for name, value in sites.items()})
    densities = draws.outcomes(cells).log_density(program.link.observed(graph, cells))
    result = {
        "features in use": Z.any(axis=0).sum(),
        "features shared": np.log1p(np.square(Z.sum(axis=0)).sum()),
        "last column": Z[:, -1].mean(),
        "agreement with the links": np.exp(np.fmin(densities, 1)).sum(),
        "diagonal of W": np.tanh(sites["W"].diagonal(axis1=1, axis2=2) / 3).mean(),
        "W where used": np.tanh(Z.mean(axis=0) @ np.abs(sites["W"]) @ Z.mean(axis=0) / 3).mean(),
    }
    for name, value in sites.items():
        result[f"{name}: level"] = np.tanh(value / 3).mean()
        result[f"{name}: size"] = np.log(np.clip(np.abs(value, dtype=float), 1e-4, 1e4)).mean()
        if value.size > 1:
            result[f"{name}: first"] = np.tanh(value.flat[0] / 3)
    return result
