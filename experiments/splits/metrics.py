"""From scores to metrics, and from repeats to a table with paired differences."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from experiments.splits.task import Queries, Task, near_view
from linkprob.arithmetic import rounded
from linkprob.compiled import Array
from linkprob.metrics import EVERY_METRIC, METRICS, RANK_METRICS, Ranking, ranks, resampled_counts

MIN_RESAMPLES = 20  # of the positives
MAX_RESAMPLES = 200
MAX_RESAMPLED = 20_000_000  # resamples x positives
SPLIT_RESAMPLES = 2_000
INTERVAL = (0.025, 0.975)
SCORE_BITS = 40  # scores that differ only by the order of summing are then the ties that they are
LEAST_LIKELIHOOD = 1e-15


@dataclass(frozen=True)
class Scores:
    values: Array
    seconds: float
    probabilistic: bool = False
    threshold: float | None = None  # above which a classifier predicts a link, were the classes balanced
    log_densities: Array | None = None  # of the cells' weights, from a model of those
    means: Array | None = None
    volume: Array | None = None  # the new links that a forecast expects, and the ends of its interval
    first_restart: Array | None = None  # the values from one chain alone


@dataclass
class Measured:
    """One model in one view of one split."""

    values: dict[str, float]
    resampled: dict[str, Array] = field(default_factory=dict)


def measure(task: Task, scores: Scores, k: int) -> dict[str, Measured]:
    """Views without both a link and a non-link are left out."""
    if task.stream is not None:
        return {
            view: _measure_batches(task, task.stream.batch, scores, mask, k)
            for view, mask in task.views.items()
        }
    results = {}
    for view, mask in task.views.items():
        if _has_both(task.labels[mask]):
            results[view] = _measure_view(
                task, scores, mask, k, near=view.startswith(near_view(task.train.space))
            )
    if len(task.train.relations) > 1:
        layers = [task.cells[:, 0] == relation for relation in range(len(task.train.relations))]
        rankings = [_ranking(task, scores, mask) for mask in layers if _has_both(task.labels[mask])]
        if rankings:
            values = {
                name: float(np.mean([metric.compute(ranking, k, None) for ranking in rankings]))
                for name, metric in METRICS.items()
                if metric.per_relation
            }
            results["single"] = Measured(values | {"relations_left_out": len(layers) - len(rankings)})
    return results


def _measure_batches(task: Task, batch: Array, scores: Scores, mask: Array, k: int) -> Measured:
    """Each metric is the mean over the batches of a stream, which are also what is resampled."""
    rankings = [_ranking(task, scores, mask & (batch == number)) for number in range(batch.max() + 1)]
    result = _means(
        {
            name: np.array([metric.compute(one, k, None) for one in rankings])
            for name, metric in METRICS.items()
        }
    )
    result.values |= {
        "positives": int(task.labels.sum()),
        "pairs": int(mask.sum()),
        "seconds": scores.seconds,
    }
    return result


def _means(series: dict[str, Array]) -> Measured:
    count = len(next(iter(series.values())))
    shares = (
        resampled_counts(count, int(np.clip(MAX_RESAMPLED // count, MIN_RESAMPLES, MAX_RESAMPLES))) / count
    )
    return Measured(
        {name: float(values.mean()) for name, values in series.items()},
        {name: shares @ values for name, values in series.items()},
    )


def _measure_queries(queries: Queries, scores: Scores) -> Measured:
    values = rounded(scores.values, SCORE_BITS)
    places = ranks(values[queries.answers], values[queries.rivals], queries.counts)
    return _means({name: metric.of_rank(places) for name, metric in RANK_METRICS.items()})


def _has_both(labels: Array) -> bool:
    return bool(labels.any() and not labels.all())


def _ranking(task: Task, scores: Scores, mask: Array) -> Ranking:
    negative = mask & ~task.labels
    positives = rounded(scores.values[mask & task.labels], SCORE_BITS)
    return Ranking(positives, rounded(scores.values[negative], SCORE_BITS), task.weights[negative])


def _measure_view(task: Task, scores: Scores, mask: Array, k: int, near: bool) -> Measured:
    ranking = _ranking(task, scores, mask)
    labels, weights, values = task.labels[mask], task.weights[mask], scores.values[mask]
    positives = int(labels.sum())
    resamples = int(np.clip(MAX_RESAMPLED // positives, MIN_RESAMPLES, MAX_RESAMPLES))
    counts = resampled_counts(positives, resamples + 1)
    counts[0] = 1  # the data itself
    series = {name: metric.compute(ranking, k, counts) for name, metric in METRICS.items()}
    result = Measured(
        {name: float(v[0]) for name, v in series.items()}, {name: v[1:] for name, v in series.items()}
    )
    if task.queries is not None and not near:
        ranked = _measure_queries(task.queries, scores)
        result = Measured(result.values | ranked.values, result.resampled | ranked.resampled)
    if task.values is not None and scores.log_densities is not None and scores.means is not None:
        result.values["weight_log_likelihood"] = float(
            np.average(scores.log_densities[mask], weights=weights)
        )
        result.values["rmse"] = float(
            np.average((scores.means - task.values)[mask] ** 2, weights=weights) ** 0.5
        )
    if scores.volume is not None and task.stands_for_all and not near:
        result.values |= zip(
            ("expected_links", "expected_links_low", "expected_links_high"), scores.volume.tolist()
        )
    if scores.probabilistic and task.stands_for_all:
        probability = values / task.visible_share
        likelihood = np.clip(np.where(labels, probability, 1 - probability), LEAST_LIKELIHOOD, 1)
        result.values["log_likelihood"] = float(np.average(np.log(likelihood), weights=weights))
    if scores.threshold is not None and not near:
        predicted = values > scores.threshold
        rejected = np.average(~predicted[~labels], weights=weights[~labels])
        result.values["balanced_accuracy"] = float(predicted[labels].mean() + rejected) / 2
    result.values |= {"positives": positives, "pairs": round(weights.sum()), "seconds": scores.seconds}
    return result


def summarise(results: dict[str, list[dict[str, Measured]]], independent: bool) -> pd.DataFrame:
    """One row per view and model; differences are from the first model.

    With `independent` splits, intervals come from resampling the splits; otherwise from resampling the positives.
    """
    rows, reference = [], next(iter(results.values()))
    for view in dict.fromkeys(view for repeat in reference for view in repeat):
        baseline = [repeat[view] for repeat in reference if view in repeat]
        for model, repeats in results.items():
            measured = [repeat[view] for repeat in repeats if view in repeat]
            values = pd.DataFrame([one.values for one in measured])
            row: dict[str, object] = {"model": model, "view": view}
            for name in values:
                row[name] = values[name].mean()
                if name in EVERY_METRIC:
                    own, base = (_resampled(series, name, independent) for series in (measured, baseline))
                    row[f"{name}_sd"] = values[name].std()
                    row[f"{name}_low"], row[f"{name}_high"] = np.quantile(own, INTERVAL)
                    row[f"{name}_diff"] = values[name].mean() - np.mean(
                        [one.values[name] for one in baseline]
                    )
                    row[f"{name}_diff_se"] = np.std(own - base, ddof=1)
            rows.append(row | {"repeats": len(measured)})
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def _resampled(measured: list[Measured], name: str, independent: bool) -> Array:
    count = len(measured)
    if independent and count > 1:
        values = np.array([one.values[name] for one in measured])
        means = values[np.random.default_rng(0).integers(count, size=(SPLIT_RESAMPLES, count))].mean(axis=1)
        return values.mean() + (means - values.mean()) * np.sqrt(count / (count - 1))
    return measured[0].resampled.get(name, np.full(2, np.nan))
