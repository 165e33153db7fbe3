"""Does the fitted model look like the graph? Simulation, predictive checks and calibration."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from lfm.likelihoods.links import Kind
from lfm.posterior.arviz_groups import observed_cells
from lfm.posterior.samples import Samples
from linkprob.compiled import Array
from linkprob.errors import InputError, require_count
from linkprob.graph import Graph
from linkprob.limits import require_room
from linkprob.names import Pairs
from linkprob.pairs import PairSpace

MAX_CHECKED_CELLS = 5_000_000
_BINS = [0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1]


def require_room_to_simulate(graph: Graph, periods: int = 1) -> None:
    cells = periods * graph.space.size
    require_room(cells, "simulating every pair", "simulate from a smaller graph", MAX_CHECKED_CELLS)


def every_cell(graph: Graph) -> Array:
    require_room_to_simulate(graph)
    return graph.space.every_cell()


def as_matrices(space: PairSpace, cells: Array, values: Array) -> Array:
    """(R, sources, targets), with these values in these cells and 0 elsewhere."""
    matrices = np.zeros((space.num_relations, len(space.sources), len(space.targets)), values.dtype)
    relation, source, target = cells.T
    matrices[relation, source, target - space.targets.start] = values
    return matrices + matrices.mT if space.symmetric else matrices


def simulate(fit: Samples, count: int, seed: int) -> Array:
    require_count("count", count)
    require_room(count * fit.graph.space.size, "these simulations", "ask for fewer", 1e9)
    rng, cells = np.random.default_rng(seed), every_cell(fit.graph)
    picks = rng.integers(len(fit.pooled), size=(count, 1))
    graphs = [fit.predicting[pick].outcomes(cells).sample(rng)[0] for pick in picks]
    return np.array([as_matrices(fit.graph.space, cells, values) for values in graphs])


@dataclass(frozen=True, repr=False)
class PredictiveChecks:
    """Over the known cells. Degrees and triangles are those of the graph that merges directions and relations.

    Where a cell is never exactly 0, a degree is the sum of the node's weights.
    """

    observed: pd.Series
    simulated: pd.DataFrame  # one row per simulated graph
    observed_degrees: Array
    simulated_degrees: Array  # (graphs, N)

    def table(self) -> pd.DataFrame:
        """`share_above` near 0 or 1 means that the model does not reproduce the statistic."""
        return pd.DataFrame(
            {
                "observed": self.observed,
                "5%": self.simulated.quantile(0.05),
                "median": self.simulated.median(),
                "95%": self.simulated.quantile(0.95),
                "share_above": (
                    (self.simulated > self.observed).mean() + (self.simulated >= self.observed).mean()
                )
                / 2,
            }
        )

    def __repr__(self) -> str:
        return self.table().round(2).to_string()


def _statistics(cells: Array, values: Array, nodes: int, kind: Kind) -> tuple[dict[str, float], Array]:
    weights = {}
    if kind != "binary":
        weights = {
            "total weight": values.sum(),
            "largest weight": values.max(),
            "weight spread": values.std(),
        }
    if kind == "continuous":
        strengths = np.bincount(cells[:, 1:].ravel(), np.repeat(values, 2), nodes)
        return weights | {"largest degree": strengths.max(), "degree spread": strengths.std()}, strengths
    links = cells[values != 0]
    arcs = sparse.csr_array((np.ones(len(links)), (links[:, 1], links[:, 2])), shape=(nodes, nodes))
    adjacency = (arcs + arcs.T).sign()
    degrees = adjacency.sum(axis=1)
    return {
        "links": len(links),
        "largest degree": degrees.max(),
        "degree spread": degrees.std(),
        "isolated nodes": (degrees == 0).sum(),
        "triangles": (adjacency @ adjacency * adjacency).sum() / 6,
    } | weights, degrees


def predictive_checks(fit: Samples, count: int, seed: int) -> PredictiveChecks:
    require_count("count", count)
    graph, rng, cells, link = fit.graph, np.random.default_rng(seed), every_cell(fit.graph), fit.pooled.link
    cells, kind = cells[~np.isnan(graph.outcomes(cells))], "binary" if link.lacks_code else link.kind

    def replicate(pick: Array) -> Array:
        outcomes = fit.pooled[pick].outcomes(cells)
        return (rng.random(len(cells)) < outcomes.nonzero() if link.lacks_code else outcomes.sample(rng))[0]

    picks = rng.integers(len(fit.pooled), size=(count, 1))
    rows, degrees = zip(*(_statistics(cells, replicate(pick), graph.num_nodes, kind) for pick in picks))
    observed, observed_degrees = _statistics(cells, link.observed(graph, cells), graph.num_nodes, kind)
    return PredictiveChecks(pd.Series(observed), pd.DataFrame(rows), observed_degrees, np.array(degrees))


def calibration(fit: Samples, pairs: Pairs | None, outcomes: Array | None) -> pd.DataFrame:
    if pairs is None:
        cells, outcomes, weights = observed_cells(fit.graph, 100_000)
    else:
        cells = fit.graph.cells(pairs)
        if outcomes is None or len(outcomes) != len(cells):
            raise InputError("calibration needs one outcome, 1 or 0, for each pair")
        weights = np.ones(len(cells))
    predicted = (fit.pooled if pairs is None else fit.predicting).evenly(200).mean_probabilities(cells)
    sums = pd.DataFrame(
        {"predicted": predicted * weights, "observed": np.asarray(outcomes) * weights, "cells": weights}
    )
    sums = sums.groupby(pd.cut(predicted, _BINS, include_lowest=True), observed=True).sum()
    return sums.assign(predicted=sums["predicted"] / sums["cells"], observed=sums["observed"] / sums["cells"])
