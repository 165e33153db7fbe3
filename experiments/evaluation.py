"""`evaluate`: every model on the same splits."""

import time
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs

from experiments.loading import load_for
from experiments.predictors.lookup import Predictor
from experiments.predictors.registry import as_predictors
from experiments.splits.dataset import Dataset
from experiments.splits.given import given_task
from experiments.splits.metrics import Measured, Scores, measure, summarise
from experiments.splits.queries import with_queries
from experiments.splits.static import static_task
from experiments.splits.stream import score_stream, stream_task
from experiments.splits.task import Task
from experiments.splits.timed import timed_task
from linkprob.errors import InputError, log, require_count
from linkprob.metrics import DEFAULT_K
from linkprob.parallel import parallel_map
from linkprob.progress import progress_bar
from linkprob.scoring import checked_scores

Models = str | Iterable[Any] | Mapping[str, Any]
STATIC_REPEATS = 3
FIXED_SPLITS = ("time", "stream", "test")  # whose test links are the same in every repeat
SHUFFLE_STREAM = 7919  # apart from the streams that splits and predictors draw from the same seed


def evaluate(
    data: Any,
    models: Models,
    repeats: int | None = None,
    seed: int = 0,
    *,
    rolling: int = 1,
    horizons: int = 1,
    k: int = DEFAULT_K,
    **options: Any,
) -> pd.DataFrame:
    """A table with a row per view and model, and paired differences from the first model.

    Args:
        data: whatever `load` takes; `options` go to it.
        models: names, `LatentFeatureModel`s or predictors; as a mapping, its keys label the rows.
        repeats: splits, seeded `seed`, `seed + 1`, ... Left out: 3 static splits, or 1 of another kind.
        rolling: test on each of this many last periods in turn.
        horizons: predict this many periods ahead from one history, each as a view.
        k: for precision at k.

    `attrs["counts"]` describes the first split, and `attrs["runs"]` lists each split's figures.
    """
    predictors = as_predictors(models)
    dataset = load_for(predictors, data, **options)
    require_count("k", k)
    tasks = make_tasks(dataset, repeats, seed, rolling, horizons)
    for predictor in predictors.values():  # so that no model is refused after the others' long work
        if hasattr(predictor, "check_graph"):
            predictor.check_graph(tasks[0].train)
    if tasks[0].note is not None:
        log.warning(tasks[0].note)
    results: dict[str, list[dict[str, Measured]]] = {}
    with progress_bar("Evaluating", len(predictors) * len(tasks)) as show:
        for name, predictor in predictors.items():
            # A predictor that does not say how many cores it keeps busy may not be safe to run twice at once.
            jobs = max(1, effective_n_jobs(-1) // predictor.cores) if hasattr(predictor, "cores") else 1
            work = [(predictor, task, seed + index) for index, task in enumerate(tasks)]
            results[name] = []
            for start in range(0, len(work), jobs):
                batch = parallel_map(run, work[start : start + jobs], jobs)
                results[name] += [measure(task, scores, k) for task, scores in zip(tasks[start:], batch)]
                show(sum(map(len, results.values())))
    for view in tasks[0].views.keys() - next(iter(results.values()))[0].keys():
        log.warning(f"the view {view!r} lacks links or non-links in the test part, and is left out")
    table = tabulate(tasks, results, independent=dataset.split not in FIXED_SPLITS or rolling > 1)
    table.attrs["split"] = dataset.split
    return table


def make_tasks(
    data: Dataset, repeats: int | None = None, seed: int = 0, rolling: int = 1, horizons: int = 1
) -> list[Task]:
    repeats = (1 if data.split in FIXED_SPLITS else STATIC_REPEATS) if repeats is None else repeats
    require_count("repeats", repeats)
    require_count("rolling", rolling)
    require_count("seed", seed, 0)
    require_count("horizons", horizons)
    _refuse_unused(data, rolling, horizons)
    seeds = range(seed, seed + repeats)
    if data.split == "test":
        return [given_task(data, one) for one in seeds]
    if data.split == "stream":
        return [stream_task(data, one) for one in seeds]
    if data.split == "time":
        tasks = [timed_task(data, one, back, horizons) for back in range(rolling) for one in seeds]
    else:
        tasks = [static_task(data, one) for one in seeds]
    candidates = data.protocol.candidates
    return tasks if candidates is None else [with_queries(task, candidates, seed) for task in tasks]


def _refuse_unused(data: Dataset, rolling: int, horizons: int) -> None:
    protocol = data.protocol
    timed_only = {
        "rolling": rolling > 1,
        "horizons": horizons > 1,
        "test-from": protocol.test_from is not None,
        "test-max-authors": protocol.test_max_authors is not None,
    }
    for option in filter(timed_only.get, timed_only) if data.split != "time" else ():
        raise InputError(f"--{option} needs a graph with times and --split time")
    if protocol.negatives is not None and data.split in ("stream", "test"):
        raise InputError(f"the split {data.split} has its own negatives; leave out --negatives")
    if protocol.candidates is not None and (data.split == "stream" or horizons > 1):
        raise InputError("a stream and several horizons have no queries; leave out --candidates")


def run(predictor: Predictor, task: Task, seed: int) -> Scores:
    began = time.perf_counter()
    fitted: Any = predictor.fit(task.train if hasattr(predictor, "cores") else deepcopy(task.train), seed)
    # In the order of the nodes, a pair's place would tell of its label: early names are often the busy ones.
    order = np.random.default_rng([seed, SHUFFLE_STREAM]).permutation(len(task.cells))
    if task.stream is not None:
        values = score_stream(fitted, task, order)
    else:
        values = np.empty(len(order))
        values[order] = checked_scores(fitted, task.train, task.cells[order])
    volume, follows_weights = getattr(fitted, "volume", None), getattr(fitted, "predicts_values", False)
    follows_weights = follows_weights and task.values is not None
    return Scores(
        values,
        time.perf_counter() - began,
        probabilistic=getattr(fitted, "probabilistic", False),
        threshold=getattr(fitted, "balanced_threshold", None),
        log_densities=fitted.log_predictive(task.pairs, task.values) if follows_weights else None,
        means=fitted.expected_values(task.pairs) if follows_weights else None,
        volume=None if volume is None else np.array(volume),
    )


def tabulate(
    tasks: list[Task], results: dict[str, list[dict[str, Measured]]], independent: bool
) -> pd.DataFrame:
    table = summarise(results, independent)
    table.attrs["data"], table.attrs["split"], table.attrs["counts"] = (
        tasks[0].train.name,
        tasks[0].train.split,
        tasks[0].counts,
    )
    table.attrs["runs"] = [
        {"model": model, "view": view, "repeat": repeat} | measured.values
        for model, repeats in results.items()
        for repeat, views in enumerate(repeats)
        for view, measured in views.items()
    ]
    return table
