"""Miller, Griffiths and Jordan (2009): the AUC table and both figures."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import auc, precision_recall_curve

import lfm
from experiments.baselines.blockmodels import IRM, MMSB
from experiments.evaluation import make_tasks
from experiments.generators import planted
from experiments.loading import load
from experiments.plots import plot_beside, plot_matrices
from experiments.predictors.each_relation import EachRelation, with_relations
from experiments.predictors.latent import LatentFeatures
from experiments.reproduction.restarts import Restarts
from experiments.reproduction.spec import Result, Spec
from experiments.reproduction.study import Study, by_model
from experiments.splits.dataset import Dataset
from experiments.splits.task import Task
from lfm.posterior.features import match_columns
from linkprob.compiled import Array

DEFAULT = "linkprob default"


def static_tasks(study: Study, name: str, split: str) -> list[Task]:
    def make() -> list[Task]:
        settings, data = study.settings("lfm-table"), study.load(name)
        if (kept := settings["relations"]) and kept < len(data.relations):
            data = with_relations(data, 0, kept)
        return make_tasks(data.following(split=split), settings["splits"], study.seed)

    return study.once(f"{name} {split}", make)


def _attribute_covariates(data: Dataset, components: int) -> dict[str, Any]:
    """The countries' likeness as a Gaussian kernel of their attributes, one matrix for each term."""
    assert data.node_data is not None
    centred = (data.node_data - data.node_data.mean()).fillna(0).to_numpy()
    distances = np.square(centred[:, None] - centred).sum(axis=2)
    kernel = np.exp(-distances / np.median(distances))
    layers = {"likeness": (kernel - kernel.mean()) / kernel.std()}
    for index, scores in enumerate(np.linalg.svd(centred)[0].T[:components] * np.sqrt(len(centred))):
        sender = np.outer(scores, np.ones(len(scores)))
        layers |= {f"sender {index}": sender, f"receiver {index}": sender.T}
    return {name: pd.DataFrame(values, data.nodes, data.nodes) for name, values in layers.items()}


def paper_methods(study: Study, name: str) -> dict[str, Any]:
    """The paper's four rows, each averaging the link probabilities of independent chains."""
    settings = study.settings("lfm-table")
    restarts = settings["restarts"]
    covariates = _attribute_covariates(study.load(name), settings["components"]) if name == "nations" else {}
    model = lfm.LatentFeatureModel(weights=lfm.GaussianWeights(), pair_covariates=covariates)
    kept = settings["iterations"] - settings["dropped"]
    run = {
        "chains": restarts,
        "warmup": settings["dropped"],
        "draws": min(kept, 200),
        "thin": max(kept // 200, 1),
    }
    blocks = {"sweeps": settings["block_sweeps"], "chains": restarts}
    return {
        "LFRM, IRM start": LatentFeatures(model, start=IRM(**blocks).start, **run),
        "LFRM, random start": LatentFeatures(model, start="random", **run),
        "IRM": IRM(**blocks),
        "MMSB": MMSB(**blocks),
    }


def methods(study: Study, name: str, single: bool = False) -> dict[str, Any]:
    settings = study.settings("lfm-table")
    default = LatentFeatures(**settings["default_single" if single else "default"])
    papers = {label: Restarts(model, single) for label, model in paper_methods(study, name).items()}
    others = {DEFAULT: default} | study.extra
    return papers | {label: EachRelation(model) if single else model for label, model in others.items()}


def _with_spread(rows: pd.DataFrame, metric: str = "auroc") -> pd.Series:
    spreads = rows.get(f"{metric}_sd", rows[metric] * np.nan)
    return pd.Series(
        [f"{mean:.4f}" + (f" ± {sd:.4f}" if sd == sd else "") for mean, sd in zip(rows[metric], spreads)],
        rows.index,
    )


def _auc_runs(study: Study, spec: Spec, pooled: bool) -> pd.DataFrame:
    parts = []
    for column, (title, name, split, view) in enumerate(spec.settings["columns"]):
        single = view == "single"
        variant = " (single)" if single else ""  # the cache tells runs apart by their labels
        models = {
            label + variant: model
            for label, model in methods(study, name, single).items()
            if pooled or isinstance(model, Restarts)
        }
        table = study.table(static_tasks(study, name, split), models, first_restart=not pooled)
        table = table.assign(model=table["model"].str.removesuffix(variant))[table["view"] == view]
        published = [spec.published.get(model, [np.nan] * 5)[column] for model in table["model"]]
        parts.append(table.assign(column=title, published=published))
    return pd.concat(parts, ignore_index=True)


def _beside_published(runs: pd.DataFrame) -> pd.DataFrame:
    published = runs["published"].map(lambda value: f" (paper {value:.4f})" if value == value else "")
    return by_model(runs, "column", _with_spread(runs) + published)


def auc_table(study: Study, spec: Spec) -> Result:
    pooled, alone = _auc_runs(study, spec, pooled=True), _auc_runs(study, spec, pooled=False)
    tables = {"ROC AUC": _beside_published(pooled), "ROC AUC of one restart": _beside_published(alone)}
    both = pd.concat([pooled.assign(restarts="pooled"), alone.assign(restarts="one")], ignore_index=True)
    short = both[["column", "model", "restarts", "auroc", "published"]][
        both["auroc"] < both["published"] - spec.settings["tolerance"]
    ]
    if len(short):
        tables[f"Not reproduced within {spec.settings['tolerance']}"] = short
    return Result(spec, tables, data={"runs": pooled, "one-restart": alone})


def _trapezoid_area(study: Study, label: str, model: Any, tasks: list[Task]) -> float:
    """Under the precision-recall curve, as Zhou reports it; the mean over the splits."""
    areas = []
    for index, task in enumerate(tasks):
        scores = study.scores(label, model, task, study.seed + index).values
        precision, recall, _ = precision_recall_curve(task.labels, scores, sample_weight=task.weights)
        areas.append(auc(recall, precision))
    return float(np.mean(areas))


def other_protocols(study: Study, spec: Spec) -> Result:
    parts = []
    for name, split in spec.settings["protocols"]:
        models = {label: model for label, model in methods(study, name).items() if label != "LFRM, IRM start"}
        tasks = static_tasks(study, name, split)
        table = study.table(tasks, models).query("view == 'global'")
        areas = [_trapezoid_area(study, label, models[label], tasks) for label in table["model"]]
        parts.append(table.assign(graph=name, split=split, trapezoid_area=areas))
    data = pd.concat(parts, ignore_index=True)
    shown = data[["graph", "split", "model"]].assign(
        **{
            "ROC AUC": _with_spread(data),
            "average precision": _with_spread(data, "average_precision"),
            "trapezoid area": data["trapezoid_area"],
        }
    )
    references = pd.DataFrame(
        spec.published["rows"], columns=["graph and split", "method", "ROC AUC", "trapezoid area"]
    )
    return Result(spec, {"Ours": shown, "Published": references}, data={"runs": data})


def nearest_draw(draws: Array, planted_Z: Array) -> tuple[Array, float]:
    """The draw of Z that differs least from the planted Z, and the share of draws that do not differ.

    A draw's columns have no order, so they are matched to the planted ones. Unused features are left out.
    """
    planted_Z = np.pad(planted_Z, [(0, 0), (0, draws.shape[2] - planted_Z.shape[1])])
    matched = np.array([Z[:, match_columns(Z, planted_Z)] for Z in draws])
    wrong_entries = (matched != planted_Z).sum(axis=(1, 2))
    nearest = matched[wrong_entries.argmin()]
    return nearest[:, nearest.any(axis=0)], float(np.mean(wrong_entries == 0))


def figure_1(study: Study, spec: Spec) -> Result:
    settings, matrices, rows = study.settings(spec.name), dict[str, Array](), []
    default = LatentFeatures(**study.settings("lfm-table")["default"])
    for name, letters in (("classes", "ab"), ("features", "cd")):
        Z, _, links = planted(name)
        tasks = make_tasks(load(links, directed=True, split="cells"), settings["splits"], study.seed)
        scores = [
            study.scores(DEFAULT, default, task, study.seed + index).values
            for index, task in enumerate(tasks)
        ]
        right = np.concatenate([(values > 0.5) == task.labels for values, task in zip(scores, tasks)])
        rows.append(
            {
                "set": name,
                "hidden cells": len(right),
                "share right": right.mean(),
                "paper": spec.published["accuracy"],
            }
        )
        matrices |= {
            f"({letters[0]}) {name}": Z,
            f"({letters[1]}) links; blue is hidden": tasks[0].train.to_array()[0],
        }
    model = lfm.LatentFeatureModel(weights=lfm.GaussianWeights(), intercept=False)
    draws = LatentFeatures(model, **settings["run"]).fit(tasks[0].train, study.seed).pooled.sites["Z"]
    matrices["(e) nearest"], share = nearest_draw(draws, Z)
    tables = {
        "Held-out accuracy": pd.DataFrame(rows),
        "Draws of Z": pd.DataFrame({"draws": [len(draws)], "share equal to (c)": [share]}),
    }
    data = {f"panel-{title[1]}": pd.DataFrame(matrix) for title, matrix in matrices.items()}
    return Result(spec, tables, {"figure": plot_beside(matrices)}, data)


def figure_2(study: Study, spec: Spec) -> Result:
    task, models = static_tasks(study, "nips234", "pairs")[0], paper_methods(study, "nips234")
    lfrm, irm, mmsb = (
        models[label].fit(task.train, study.seed) for label in ("LFRM, IRM start", "IRM", "MMSB")
    )
    order = np.lexsort((irm.classes, np.bincount(irm.classes)[irm.classes]))
    panels = {
        "True links": np.nan_to_num(study.load("nips234").to_array()[0]),
        "LFRM": lfrm.link_probabilities(),
    }
    panels |= {"IRM": irm.matrix[0], "MMSB": mmsb.matrix[0]}
    panels = {
        title: (matrix * (1 - np.eye(len(order))))[np.ix_(order, order)] for title, matrix in panels.items()
    }
    data = {
        title.lower().replace(" ", "-"): pd.DataFrame(matrix, columns=order)
        for title, matrix in panels.items()
    }
    return Result(spec, figures={"figure": plot_matrices(panels, columns=2, size=3.4)}, data=data)
