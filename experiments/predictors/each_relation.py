"""A predictor that treats the relations of a graph as unrelated graphs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from experiments.predictors.lookup import Predictor
from experiments.predictors.registry import as_predictor
from linkprob.compiled import Array
from linkprob.graph import Graph
from linkprob.names import Pairs
from linkprob.parallel import parallel_map


@dataclass(frozen=True)
class EachRelation:
    """The latent feature paper's "single": a fit of its own for every relation."""

    model: Any  # whatever `as_predictor` takes

    def fit(self, train: Graph, seed: int) -> "_Deferred":
        return _Deferred(as_predictor(self.model), train, seed)


@dataclass(frozen=True)
class _Deferred:
    """Fits when asked to score, so that the workers return scores and not whole posteriors."""

    predictor: Predictor
    train: Graph
    seed: int

    def score(self, pairs: Pairs) -> Array:
        score = partial(_fit_and_score, self.predictor, self.seed)
        return by_relation(score, self.train, self.train.cells(pairs))


def _fit_and_score(predictor: Predictor, seed: int, graph: Graph, cells: Array) -> Array:
    return predictor.fit(graph, seed).score(graph.named(cells[:, 1], cells[:, 2]).to_numpy(dtype=object))


def by_relation(score: Callable[[Graph, Array], Array], train: Graph, cells: Array) -> Array:
    """`score(graph, cells)` on the graph of each relation alone. It gives a value, or a row, for each cell."""
    rows = [np.flatnonzero(cells[:, 0] == relation) for relation in range(len(train.relations))]
    work = [
        (with_relations(train, relation, relation + 1), cells[own] - [relation, 0, 0])
        for relation, own in enumerate(rows)
    ]
    return np.concatenate(parallel_map(score, work, where="processes"))[np.argsort(np.concatenate(rows))]


def with_relations(graph: Any, start: int, stop: int) -> Any:
    """The graph of the relations from `start` up to `stop`."""
    links, unknown = (
        cells[(start <= cells[:, 0]) & (cells[:, 0] < stop)] - [start, 0, 0]
        for cells in (graph.links, graph.unknown)
    )
    return replace(graph, relations=graph.relations[start:stop]).with_cells(links, unknown)
