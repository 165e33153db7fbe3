"""The stream split: predict events in order, repeats included. The protocol is DyGLib's (Yu et al., 2023)."""

from dataclasses import replace
from typing import Any

import numpy as np

from experiments.splits.dataset import Dataset
from experiments.splits.events import Events, between
from experiments.splits.task import Stream, Task
from linkprob.adjacency import merge_relations
from linkprob.compiled import Array
from linkprob.errors import InputError, log
from linkprob.pairs import as_cells
from linkprob.scoring import checked_scores, checked_values, named_rows

CUTS = (0.7, 0.85)  # quantiles of the times: learning ends at the first, and testing begins after the second
BATCH = 200  # events
MOST_UPDATES = 200  # each may cost a pass over the history
RANDOM, EARLIER = "random negatives", "earlier pairs"


def stream_task(data: Dataset, seed: int) -> Task:
    """Each test event is set against its source with a random target, and against a pair that was seen earlier."""
    whole = replace(merge_relations(data), loops=data.loops)
    events, rng = Events.of(whole), np.random.default_rng(seed)
    learnt, known = np.searchsorted(events.time, np.quantile(events.time, CUTS), side="right")
    if known == len(events.time):
        raise InputError(
            f"{data.name}: the last {1 - CUTS[1]:.0%} of the events share one time; use --split time"
        )
    test = events.take(slice(known, None))
    count, batch = len(test.time), np.arange(len(test.time)) // BATCH
    source, target = test.source, test.target
    if data.space.symmetric:  # then either end may be the one that is kept
        source, target = rng.permuted([source, target], axis=0)
    targets = np.unique(events[:2] if data.space.symmetric else events.target)
    others = rng.choice(targets, count)
    while whole.loops is None and len(targets) > 1 and (loops := others == source).any():
        others[loops] = rng.choice(targets, loops.sum())
    earlier = _earlier_pairs(events, known, batch, data.num_nodes, rng)
    cells = np.vstack([as_cells(source, target), as_cells(source, others), earlier])
    part = np.repeat(np.arange(3), count)
    counts = {
        "nodes": data.num_nodes,
        "events learnt on": int(learnt),
        "events before the test": int(known),
        "test events": count,
    }
    return Task(
        train=between(whole, -np.inf, events.time[learnt]),
        cells=cells,
        labels=part == 0,
        weights=np.ones(len(cells)),
        views={RANDOM: part != 2, EARLIER: part != 1},
        counts=counts,
        stands_for_all=False,
        stream=Stream(whole, events.time[learnt], np.tile(test.time, 3), np.tile(batch, 3)),
    )


def _earlier_pairs(events: Events, known: int, batch: Array, nodes: int, rng: np.random.Generator) -> Array:
    """For each test event, one of the distinct pairs that were seen before its batch and are not in it."""
    keys = events.source.astype(np.int64) * nodes + events.target
    pairs = keys[np.sort(np.unique(keys, return_index=True)[1])]  # in the order of their first events
    seen = np.cumsum(np.isin(np.arange(len(keys)), np.unique(keys, return_index=True)[1]))
    chosen = np.empty(len(batch), np.int64)
    for first in range(0, len(batch), BATCH):
        own = keys[known + first : known + first + BATCH]
        before = pairs[: seen[np.searchsorted(events.time, events.time[known + first]) - 1]]
        drawn = rng.choice(before, min(len(before), 2 * BATCH), replace=False)
        apart = drawn[~np.isin(drawn, own)]
        chosen[first : first + BATCH] = np.resize(apart if len(apart) else drawn, len(own))
    return as_cells(*np.divmod(chosen, nodes))


def score_stream(fitted: Any, task: Task, order: Array) -> Array:
    """Within a batch, the cells are asked in this `order`.

    A model with `score_at` is given every event, and must use only those before each cell's time. One with
    only `update` is given, before each batch, the events before that batch's first time.
    """
    stream, values = task.stream, np.empty(len(task.cells))
    assert stream is not None
    if hasattr(fitted, "score_at") and hasattr(fitted, "update"):
        fitted = fitted.update(between(stream.whole, stream.learnt_until, np.inf))
        scores = fitted.score_at(named_rows(task.train, task.cells[order]), stream.times[order])
        values[order] = checked_values(scores, len(order), fitted)
        return values
    if not hasattr(fitted, "update"):
        log.warning(
            f"{type(fitted).__name__} has no update(events), so it sees no event after those it learnt on"
        )
    group, known_until = stream.batch // (stream.batch.max() // MOST_UPDATES + 1), stream.learnt_until
    for asked in np.split(order[np.argsort(group[order], kind="stable")], np.cumsum(np.bincount(group))[:-1]):
        first_time = stream.times[asked].min()
        if hasattr(fitted, "update") and first_time > known_until:
            fitted, known_until = fitted.update(between(stream.whole, known_until, first_time)), first_time
        can_score = (task.cells[asked, 1] != task.cells[asked, 2]) | getattr(fitted, "takes_loops", False)
        values[asked] = np.finfo(np.float32).min  # a self-loop ranks last with a model that has none
        values[asked[can_score]] = checked_scores(fitted, task.train, task.cells[asked[can_score]])
    return values
