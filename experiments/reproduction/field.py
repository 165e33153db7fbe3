"""The benchmarks by which link predictors are judged today: static graphs, hard negatives, triples and streams."""

from typing import Any

import pandas as pd

from experiments.evaluation import make_tasks
from experiments.predictors.latent import LatentFeatures
from experiments.reproduction.spec import Result, Spec
from experiments.reproduction.study import Study, by_model, model_label
from experiments.splits.stream import EARLIER, RANDOM


def _runs(study: Study, names: list[str], models: dict[str, Any], splits: int = 1) -> pd.DataFrame:
    tables = [
        study.table(make_tasks(study.load(name), splits, study.seed), models | study.extra).assign(graph=name)
        for name in names
    ]
    return pd.concat(tables, ignore_index=True)


def _beside_published(
    runs: pd.DataFrame, metric: str, published: dict[str, dict[str, float]]
) -> pd.DataFrame:
    ours = by_model(runs, "graph", runs[metric])
    theirs = pd.DataFrame(published).T.rename_axis("model").reset_index()
    return pd.concat([ours, theirs.reindex(columns=ours.columns)], ignore_index=True) if published else ours


def field(study: Study, spec: Spec) -> Result:
    settings, published = study.settings(spec.name), spec.published
    labelled = {
        part: {model_label(name): name for name in settings[f"{part}_models"]}
        for part in ("static", "stream")
    }
    static = _runs(study, settings["static"], labelled["static"], settings["splits"])
    hard = _runs(study, settings["hard"], labelled["static"])
    triples = _runs(study, ["kinships"], {"lfm": LatentFeatures(**settings["lfm"])}).query("view == 'global'")
    streams = _runs(study, settings["streams"], labelled["stream"])
    missing = _beside_published(static, "auroc", published["static"])
    tables = {
        "Missing links: ROC AUC": missing.assign(mean=missing[settings["static"]].mean(axis=1)),
        "Hard negatives: mean reciprocal rank": _beside_published(hard, "mrr", published["hard"]),
        "Triples: filtered mean reciprocal rank": _beside_published(triples, "mrr", published["triples"]),
        "Streams: average precision against random negatives": _beside_published(
            streams[streams["view"] == RANDOM], "average_precision", published["streams"]
        ),
        "Streams: average precision against earlier pairs": _beside_published(
            streams[streams["view"] == EARLIER], "average_precision", {}
        ),
    }
    return Result(spec, tables, data={"runs": pd.concat([static, hard, triples, streams], ignore_index=True)})
