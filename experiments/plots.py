"""Pictures of evaluations. Each function returns its matplotlib figure."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from linkprob.metrics import EVERY_METRIC
from linkprob.style import COLOURS, literal, new_figure, styled

MARKERS = "osD^vPX"
LABEL_LENGTH = 34  # characters of a model's name


@styled
def plot_comparison(table: pd.DataFrame, metric: str = "auroc") -> Figure:
    """A table from `evaluate`: each model with its 95% interval, a panel per view."""
    views, models = table["view"].unique(), table["model"].unique()
    figure = new_figure(2 + 3.2 * len(views), 1.3 + 0.32 * len(models))
    for axes, view in zip(figure.subplots(1, len(views), sharey=True, squeeze=False)[0], views):
        rows = table[table["view"] == view].set_index("model").reindex(models)
        axes.hlines(
            range(len(models)), rows[f"{metric}_low"], rows[f"{metric}_high"], color=COLOURS[5], linewidth=3
        )
        axes.plot(rows[metric], range(len(models)), "o", color=COLOURS[0])
        axes.set(title=view, xlabel=EVERY_METRIC[metric].label, ylim=(len(models) - 0.5, -0.5))
        axes.set_yticks(range(len(models)), [literal(model, LABEL_LENGTH) for model in models])
        axes.grid(axis="x", alpha=0.3)
    return figure


@styled
def plot_horizons(tables: pd.DataFrame | Mapping[str, pd.DataFrame], metric: str = "auroc") -> Figure:
    """Tables from `evaluate(..., horizons=n)`, one or several by title: how each model fares further ahead."""
    named = {tables.attrs.get("data", ""): tables} if isinstance(tables, pd.DataFrame) else tables
    figure = new_figure(9, 0.9 + 2.7 * len(named))
    for panels, (title, table) in zip(figure.subplots(len(named), 2, squeeze=False), named.items()):
        parts = table["view"].str.split(", +", regex=False, expand=True)
        for axes, view in zip(panels, parts[0].unique()):
            for index, (model, rows) in enumerate(table[parts[0] == view].groupby("model", sort=False)):
                horizon = parts.loc[rows.index, 1].astype(int)
                axes.plot(
                    horizon,
                    rows[metric],
                    marker=MARKERS[index % len(MARKERS)],
                    label=literal(model, LABEL_LENGTH),
                )
            axes.set(
                title=f"{literal(title, 40)}: {view}",
                xlabel="periods ahead",
                ylabel=EVERY_METRIC[metric].label,
            )
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


@styled
def plot_curves(curves: pd.DataFrame, kind: str) -> Figure:
    """ROC or precision-recall curves from rows of graph, view, model, x and y: a column of panels per graph."""
    graphs, views = curves["graph"].unique(), curves["view"].unique()
    figure = new_figure(0.5 + 3.3 * len(graphs), 1 + 3 * len(views))
    panels = figure.subplots(len(views), len(graphs), squeeze=False)
    names = ("false positive rate", "true positive rate") if kind == "roc" else ("recall", "precision")
    for (row, column), axes in np.ndenumerate(panels):
        chosen = curves[(curves["graph"] == graphs[column]) & (curves["view"] == views[row])]
        for index, (model, points) in enumerate(chosen.groupby("model", sort=False)):
            axes.plot(
                points["x"],
                points["y"],
                label=literal(model, LABEL_LENGTH),
                linewidth=1.3,
                linestyle=("-", "--", "-.")[index % 3],
            )
        axes.set(
            title=f"{graphs[column]}: {views[row]}",
            xlabel=names[0],
            ylabel=names[1],
            yscale="linear" if kind == "roc" else "log",
        )
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


@styled
def plot_matrices(
    matrices: Mapping[str, np.ndarray], columns: int | None = None, size: float = 3.2
) -> Figure:
    """Matrices in grey, from white for 0 to black for 1, with NaN in light blue."""
    columns = columns or len(matrices)
    rows = -(-len(matrices) // columns)
    figure = new_figure(size * columns, (size + 0.4) * rows)
    for place, (title, matrix) in enumerate(matrices.items(), 1):
        axes = figure.add_subplot(rows, columns, place, facecolor=COLOURS[5])
        axes.imshow(matrix, cmap="Greys", vmin=0, vmax=1)
        axes.set(title=literal(title, 60), xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
    return figure
