"""Tasks cut from a training graph, with answers that the supervised model can learn from."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from experiments.splits.dataset import Dataset, Protocol
from experiments.splits.static import Units
from experiments.splits.task import Task
from experiments.splits.timed import new_link_task, period_starts, timed_task
from linkprob.errors import InputError
from linkprob.graph import distinct
from tcop.tuning import LARGE_PAPER

NEGATIVES = 30_000  # the most of each kind
PERIOD_NEGATIVES = 5_000  # of each kind; several periods teach more than many pairs of one
FOLDS, FEWEST_FOLDS = 10, 2
ENOUGH_LINKS = 20_000  # held out over all folds; a large graph needs fewer folds for them
NEGATIVES_PER_LINK, FEWEST_NEGATIVES = 2, 1_000  # of each kind, in a fold
FOLD_STREAM = 104_729  # apart from the stream from which a split with the same seed drew its test links


def is_forecast(data: Dataset) -> bool:
    return data.is_forecast and len(period_starts(data)) > 1


def lessons(data: Dataset, periods: int, seed: int) -> list[Task]:
    """The last periods, the latest first, each from the history before it; or else folds of the links."""
    tasks = []
    if is_forecast(data):
        protocol = Protocol(
            split="time", period=data.period, negatives=PERIOD_NEGATIVES, test_max_authors=LARGE_PAPER
        )
        for back in range(periods):
            with suppress(InputError):  # the history is shorter, or this period has nothing to learn from
                tasks.append(timed_task(replace(data, protocol=protocol), seed, back, for_learning=True))
    else:
        tasks = _folds(data, seed)
    if not tasks:
        raise InputError(f"{data.name}: supervised finds no new links in the training history to learn from")
    return tasks


def _folds(data: Dataset, seed: int) -> list[Task]:
    """Nodes that lose their last link stay, as they do in the graph that is asked about."""
    pairs, units = data.as_pairs(), Units.of(data)
    keys = units.keys(pairs.event_cells())
    linked = distinct(keys)
    fold = (np.random.default_rng([seed, FOLD_STREAM]).permutation(len(linked)) % FOLDS)[
        np.searchsorted(linked, keys)
    ]
    per_fold = len(linked) // FOLDS + 1
    negatives = int(np.clip(NEGATIVES_PER_LINK * per_fold, FEWEST_NEGATIVES, NEGATIVES))
    pairs, tasks = (
        replace(pairs, protocol=Protocol(split="links", period=data.period, negatives=negatives)),
        [],
    )
    for number in range(int(np.clip(ENOUGH_LINKS // per_fold, FEWEST_FOLDS, FOLDS))):
        with suppress(InputError):  # a tiny graph's fold may be empty
            tasks.append(
                new_link_task(
                    pairs,
                    1.0 * (fold == number),
                    seed * FOLDS + number,
                    keep_isolated=True,
                    for_learning=True,
                )
            )
    return tasks
