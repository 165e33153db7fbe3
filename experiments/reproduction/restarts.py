"""A method of the latent feature paper, scored from all its restarts together and from the first alone."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from experiments.baselines.blockmodels import BlockFit
from experiments.predictors.each_relation import by_relation
from experiments.splits.metrics import Scores
from experiments.splits.task import Task
from linkprob.compiled import Array
from linkprob.graph import Graph


@dataclass(frozen=True)
class Restarts:
    model: Any  # a block model or `LatentFeatures`, whose chains are the restarts
    single: bool = False  # whether each relation has a fit of its own

    def run(self, task: Task, seed: int) -> Scores:
        began, score = time.perf_counter(), partial(_pooled_and_first, self.model, seed)
        both = by_relation(score, task.train, task.cells) if self.single else score(task.train, task.cells)
        return Scores(both[:, 0], time.perf_counter() - began, probabilistic=True, first_restart=both[:, 1])


def _pooled_and_first(model: Any, seed: int, train: Graph, cells: Array) -> Array:
    """(cells, 2)."""
    fitted = model.fit(train, seed)
    if isinstance(fitted, BlockFit):
        return np.column_stack([fitted.matrix[tuple(cells.T)], fitted.first_matrix[tuple(cells.T)]])
    first = fitted.predicting[: fitted.settings["draws"]]
    return np.column_stack([fitted.score_cells(cells), first.mean_scores(cells)])
