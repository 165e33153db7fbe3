"""Jaya Lakshmi and Durga Bhavani (2017), as far as its abstract and appendices allow, and both models side by side."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

import lfm
import tcop
from experiments.evaluation import make_tasks
from experiments.plots import plot_comparison, plot_curves, plot_horizons
from experiments.predictors.latent import LatentFeatures
from experiments.predictors.supervised import Supervised
from experiments.reproduction.latent_paper import DEFAULT, methods, static_tasks
from experiments.reproduction.spec import Result, Spec
from experiments.reproduction.study import Study, by_model, graph_label, model_label
from experiments.splits.task import ALL, NEAR, Task

TCOP = model_label("tcop")


def _graphs(study: Study) -> list[str]:
    return study.settings("tcop-table")["graphs"]


def _tasks(study: Study, name: str, horizons: int = 1) -> list[Task]:
    settings = study.settings("tcop-table")
    data = study.load(name).following(
        negatives=settings["negatives"], until=settings.get("until", {}).get(name)
    )
    return study.once(f"{name} +{horizons}", lambda: make_tasks(data, 1, study.seed, horizons=horizons))


def _labelled(names: Any) -> dict[str, Any]:
    return {model_label(name): name for name in names}


def _across_graphs(study: Study, models: dict[str, Any], graphs: list[str] | None = None) -> pd.DataFrame:
    tables = [
        study.table(_tasks(study, name), models).assign(graph=graph_label(name))
        for name in graphs or _graphs(study)
    ]
    return pd.concat(tables, ignore_index=True)


def _measures(study: Study) -> pd.DataFrame:
    return study.once("measures", lambda: _across_graphs(study, _labelled(tcop.MEASURES) | study.extra))


def _wide(data: pd.DataFrame, metric: str, digits: int = 3) -> pd.DataFrame:
    """Models by graphs, each cell with the half-width of its 95% interval."""
    half = (data[f"{metric}_high"] - data[f"{metric}_low"]) / 2
    cells = [
        f"{value:.{digits}f}" + (f" ± {width:.{digits}f}" if width == width else "")
        for value, width in zip(data[metric], half)
    ]
    return by_model(data, "graph", cells)


def measures_table(study: Study, spec: Spec) -> Result:
    data, tables = _measures(study), dict[str, pd.DataFrame]()
    for metric, title, digits in (("auroc", "AUROC", 3), ("average_precision", "Average precision", 4)):
        tables |= {
            f"{title}, {view}": _wide(data[data["view"] == view], metric, digits) for view in (NEAR, ALL)
        }
    counts = pd.DataFrame({graph_label(name): _tasks(study, name)[0].counts for name in _graphs(study)})
    return Result(spec, tables | {"Sizes": counts.rename_axis("count").reset_index()}, data={"runs": data})


def curves(study: Study, spec: Spec) -> Result:
    points: dict[str, list[pd.DataFrame]] = {"roc": [], "precision-recall": []}
    grid = np.linspace(0, 1, 201)
    for name in _graphs(study):
        task = _tasks(study, name)[0]
        for label, model in (_labelled(spec.settings["models"]) | study.extra).items():
            scores = study.scores(label, model, task, study.seed).values
            for view, mask in task.views.items():
                given = task.labels[mask], scores[mask]
                false, true, _ = roc_curve(*given, sample_weight=task.weights[mask])
                precision, recall, _ = (
                    values[::-1]
                    for values in precision_recall_curve(*given, sample_weight=task.weights[mask])
                )
                about = {"graph": graph_label(name), "view": view, "model": label}
                points["roc"].append(pd.DataFrame(about | {"x": grid, "y": np.interp(grid, false, true)}))
                reached = np.minimum(np.searchsorted(recall, grid[1:]), len(recall) - 1)
                points["precision-recall"].append(
                    pd.DataFrame(about | {"x": grid[1:], "y": precision[reached]})
                )
    data = {kind: pd.concat(parts, ignore_index=True) for kind, parts in points.items()}
    return Result(spec, figures={kind: plot_curves(table, kind) for kind, table in data.items()}, data=data)


def _supervised(study: Study) -> pd.DataFrame:
    models = {
        "supervised": "supervised",
        "supervised without TCOP": Supervised(without=("tcop", "cop")),
        TCOP: "tcop",
    }
    graphs = study.settings("tcop-supervised").get("graphs")
    return study.once("supervised", lambda: _across_graphs(study, models, graphs))


def supervised(study: Study, spec: Spec) -> Result:
    data = _supervised(study)
    tables = {f"AUROC, {view}": _wide(data[data["view"] == view], "auroc") for view in (NEAR, ALL)}
    tables["Balanced accuracy, all pairs"] = data.dropna(subset="balanced_accuracy")[
        ["graph", "model", "balanced_accuracy"]
    ]
    return Result(spec, tables, data={"runs": data})


def _long_term(study: Study) -> dict[str, pd.DataFrame]:
    settings = study.settings("tcop-long-term")
    models = _labelled(settings["models"]) | study.extra
    return study.once(
        "long term",
        lambda: {
            graph_label(name): study.table(_tasks(study, name, settings["horizons"]), models)
            for name in _graphs(study)
        },
    )


def long_term(study: Study, spec: Spec) -> Result:
    data = pd.concat(_long_term(study), names=["graph"]).reset_index(level=0).reset_index(drop=True)
    parts = data["view"].str.split(", ", expand=True)
    shown = data.assign(view=parts[0], ahead=parts[1]).pivot_table(
        "auroc", ["view", "graph", "model"], "ahead", sort=False
    )
    tables = {
        f"AUROC, {view}": shown.loc[view].rename_axis(columns=None).reset_index() for view in (NEAR, ALL)
    }
    return Result(spec, tables, {"figure": plot_horizons(_long_term(study))}, {"runs": data})


def appendix_b(study: Study, spec: Spec) -> Result:
    links = pd.DataFrame(spec.settings["links"], columns=["source", "target"])
    # The weights are shares of a whole graph, so the five nodes are set in a larger one, as they were in DBLP.
    rest = pd.DataFrame(
        {"source": range(spec.settings["other_links"]), "target": range(1, spec.settings["other_links"] + 1)}
    )
    explanation = tcop.fit(pd.concat([links, rest])).explain(*spec.settings["pair"])
    rows = [
        {
            "kind": kind,
            "nodes": ", ".join(map(str, sorted(nodes))),
            "in the paper": sorted(nodes) in spec.published[f"{kind}s"],
        }
        for kind, found in (("clique", explanation.cliques), ("separator", explanation.separators))
        for nodes in found
    ]
    figure = explanation.plot()
    figure.suptitle(f"{figure.get_suptitle()} (our potentials, on equal weights)")
    marginals = explanation.marginals.rename_axis("node").reset_index(name="marginal")
    return Result(spec, {"Junction tree": pd.DataFrame(rows)}, {"figure": figure}, {"marginals": marginals})


def claims(study: Study, spec: Spec) -> Result:
    auroc, rows = _measures(study).pivot(index=["view", "graph"], columns="model", values="auroc"), []
    for claim in spec.published["gains"]:
        graphs = [graph_label(name) for name in claim["graphs"] if name in _graphs(study)]
        for view in (NEAR, ALL):
            table = auroc.loc[view].loc[graphs]
            ours, rival = table[TCOP], table[spec.settings[claim["over"]]].max(axis=1)
            points, per_cent = 100 * (ours - rival).mean(), 100 * (ours / rival - 1).mean()
            text = f"+{claim['gain']}% over the best {claim['over']} measure on {', '.join(graphs)}"
            rows.append(
                (
                    text,
                    view,
                    f"{points:+.1f} points, {per_cent:+.1f}%",
                    max(points, per_cent) >= claim["gain"],
                )
            )
    best = (
        _supervised(study).set_index(["graph", "model", "view"]).loc[graph_label("dblp"), "supervised", ALL]
    )
    found = f"AUROC {best['auroc']:.3f}, balanced accuracy {best['balanced_accuracy']:.3f}"
    target = spec.published["supervised"]
    rows.append(
        (
            f"{target:.0%} when supervised on {graph_label('dblp')}",
            ALL,
            found,
            max(best["auroc"], best["balanced_accuracy"]) >= target,
        )
    )
    ahead = (
        pd.concat(_long_term(study), names=["graph"])
        .reset_index()
        .pivot(index=["view", "graph"], columns="model", values="auroc")
    )
    wins = ahead[TCOP] > ahead[
        ahead.columns.intersection(spec.settings["neighbourhood"] + spec.settings["temporal"])
    ].max(axis=1)
    for view in (NEAR, ALL):
        cases = wins[wins.index.get_level_values("view").str.startswith(view)]
        found = f"ahead of those measures in {cases.sum()} of {len(cases)} graphs and horizons"
        rows.append(
            (
                "effective in the long term (stand-ins included)",
                view,
                found,
                cases.mean() >= spec.settings["long_term_share"],
            )
        )
    table = pd.DataFrame(rows, columns=["claim", "view", "found with our potentials", "reproduced"])
    return Result(
        spec, {"Claims": table.assign(reproduced=table["reproduced"].map({True: "yes", False: "no"}))}
    )


def side_by_side(study: Study, spec: Spec) -> Result:
    settings = study.settings(spec.name)
    measures = _labelled(settings["measures"]) | study.extra
    sparse = LatentFeatures(lfm.LatentFeatureModel(link="sparse"), **settings["sparse"])
    timed = _across_graphs(study, {"lfm-sparse": sparse} | measures, settings["graphs"])
    models = {DEFAULT: methods(study, "nips234")[DEFAULT], "lfm-sparse": sparse} | measures
    static = (
        study.table(static_tasks(study, "nips234", "keep-connected"), models)
        .assign(graph="nips234")
        .replace({"model": {DEFAULT: "lfm"}})
    )
    tables = {f"AUROC, {view}": _wide(timed[timed["view"] == view], "auroc") for view in (NEAR, ALL)}
    tables["AUROC on hidden pairs"] = _wide(static, "auroc")
    shown = pd.concat(
        [
            static.assign(view="nips234: hidden pairs"),
            timed[timed["view"] == ALL].assign(view=lambda t: t["graph"] + f": {ALL}"),
        ]
    )
    return Result(spec, tables, {"figure": plot_comparison(shown)}, {"runs": pd.concat([static, timed])})
