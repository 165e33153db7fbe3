"""Whole fits through Python: time, accuracy, effective samples, and the time to a given AUROC."""

import time
from collections.abc import Iterator
from typing import Any

import lfm
from experiments.benchmarks.harness import Row, benchmark_or, has_peer, peak_megabytes
from experiments.evaluation import evaluate, make_tasks
from experiments.generators import collaborations, heavy_tailed
from experiments.predictors.latent import LatentFeatures
from experiments.splits.task import Task
from linkprob.compiled import Array
from linkprob.metrics import Ranking

TARGET_AUROC = 0.93
PEER_SECONDS, QUICK_PEER_SECONDS = 120, 5


def _auroc(task: Task, scores: Array) -> float:
    return float(Ranking(scores[task.labels], scores[~task.labels]).auroc())


def _graph_tool_row(task: Task, patience: float) -> Row:
    from experiments.benchmarks.graph_tool_peer import predictions

    for seconds, scores in predictions(task):
        if (auroc := _auroc(task, scores)) >= TARGET_AUROC or seconds > patience:
            break
    reached = "reaching" if auroc >= TARGET_AUROC else "stopped short of"
    return {
        "model": f"graph-tool's nested blockmodel, {reached} {TARGET_AUROC}",
        "seconds": seconds,
        "auroc": auroc,
    }


def run(quick: bool) -> Iterator[Row]:
    name, graph = benchmark_or(
        "nips234", lambda: heavy_tailed(234, 640).drop(columns="time").drop_duplicates()
    )
    task = make_tasks(graph, 1)[0]
    short: dict[str, Any] = {"warmup": 20, "draws": 20}
    lfm.fit(task.train, check=False, progress=False, **short).predict(task.pairs)

    def timed_fit(label: str, **options: Any) -> Row:
        began = time.perf_counter()
        fit = lfm.fit(task.train, check=False, progress=False, **options)
        elapsed, scores = time.perf_counter() - began, fit.predict(task.pairs)
        ess = fit.diagnose().table["ess"]["log_lik"]
        row = {"graph": name, "model": label, "seconds": elapsed, "auroc": _auroc(task, scores)}
        return row | {"log-lik ESS per s": ess / elapsed, "peak MB": peak_megabytes()}

    yield timed_fit("lfm", **(short if quick else {}))
    for sweeps in (10, 30) if quick else (10, 30, 100, 300, 1000):
        row = timed_fit(
            f"lfm, the first of 2 x {sweeps} sweeps to reach {TARGET_AUROC}", warmup=sweeps, draws=sweeps
        )
        if row["auroc"] >= TARGET_AUROC:
            yield row
            break
    if has_peer("graph_tool"):
        yield {"graph": name} | _graph_tool_row(task, QUICK_PEER_SECONDS if quick else PEER_SECONDS)

    timed_name, history = (
        ("generated", collaborations(1000)) if quick else benchmark_or("condmat", collaborations)
    )
    sparse = LatentFeatures(lfm.LatentFeatureModel(link="sparse"), **(short if quick else {}))
    for label, data, models in (
        (name, graph, {"irm": "irm", "mmsb": "mmsb"}),
        (timed_name, history, {"lfm-sparse": sparse, "supervised": "supervised"}),
    ):
        for model, predictor in models.items():
            evaluate(
                collaborations(200),
                {model: sparse.with_options(sparse.model, **short) if predictor is sparse else predictor},
            )
            result = evaluate(data, {model: predictor}, repeats=1).iloc[-1]
            yield {
                "graph": label,
                "model": model,
                "seconds": result["seconds"],
                "auroc": result["auroc"],
                "peak MB": peak_megabytes(),
            }
