"""Ranking each test link among the other links that either of its ends might have made."""

from dataclasses import replace

import numpy as np

import tcop
from experiments.splits.task import Queries, Task
from linkprob.compiled import Array
from linkprob.graph import contains, distinct
from linkprob.limits import require_room
from linkprob.pairs import PairSpace

HARD_RIVALS = 250  # for each end
MAX_RIVALS = 20_000_000


def with_queries(task: Task, candidates: str, seed: int, unasked: Array | None = None) -> Task:
    """Two queries for each test link, one for each end. No rival is known to be a link, or unknown.

    `candidates` is "all", or "hard" for those that decayed allocation likes best.
    """
    train, space, links = task.train, task.train.space, task.cells[task.labels]
    hidden = np.sort(space.keys(*task.cells.T))
    doubtful = train.unknown[~contains(hidden, space.keys(*train.unknown.T))]
    excluded = np.vstack([train.links, links, doubtful, *([] if unasked is None else [unasked])])
    excluded = distinct(space.keys(*excluded.T))
    way_out = "pass --candidates hard, or test on fewer links"
    every = len(links) * (len(space.sources) + len(space.targets))
    require_room(every if candidates == "all" else every / 100, "ranking each test link", way_out, MAX_RIVALS)
    hardness, rng = (
        tcop.fit(train, "decayed-allocation") if candidates == "hard" else None,
        np.random.default_rng(seed),
    )
    rivals = []
    for link in links:
        for cells in _with_another_end(space, link):
            cells = cells[~contains(excluded, space.keys(*cells.T))]
            if hardness is not None:
                cells = cells[
                    np.lexsort((rng.random(len(cells)), -hardness.score_cells(cells)))[:HARD_RIVALS]
                ]
            rivals.append(cells)
    return asking(task, np.repeat(links, 2, axis=0), np.vstack(rivals), np.array(list(map(len, rivals))))


def _with_another_end(space: PairSpace, link: Array) -> list[Array]:
    choices = []
    for end, nodes in ((2, space.targets), (1, space.sources)):
        cells = np.tile(link, (len(nodes), 1))
        cells[:, end] = nodes
        choices.append(cells[cells[:, 1] != cells[:, 2]])
    return choices


def asking(task: Task, answers: Array, rivals: Array, counts: Array) -> Task:
    """The task with these queries, each an answer and its next `counts` rivals, and with any cell that they add.

    The added cells join the views only if those have no non-link of their own.
    """
    space = task.train.space
    own, rival_keys = space.keys(*task.cells.T), space.keys(*rivals.T)
    added = distinct(rival_keys[~contains(np.sort(own), rival_keys)])
    keys = np.append(own, added)
    order = np.argsort(keys)

    def places(wanted: Array) -> Array:
        return order[np.searchsorted(keys[order], wanted)]

    return replace(
        task,
        cells=np.vstack([task.cells, space.cells_of(added)]),
        labels=np.append(task.labels, np.zeros(len(added), bool)),
        weights=np.append(task.weights, np.ones(len(added))),
        views={
            view: np.append(mask, np.full(len(added), task.labels.all())) for view, mask in task.views.items()
        },
        values=None if task.values is None else np.append(task.values, np.zeros(len(added))),
        queries=Queries(places(space.keys(*answers.T)), places(rival_keys), counts),
    )
