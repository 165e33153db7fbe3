"""Pictures of evaluations. Each function returns its matplotlib figure."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from linkprob.metrics import EVERY_METRIC
from linkprob.style import COLOURS, literal, new_figure, styled

MARKERS = "osD^vPX"
DODGE = 0.5  # of a period, over which the models are spread
WIDEST_CURVE, THINNEST_CURVE = 3.2, 1.0  # later curves are thinner, so that those beneath them show
NARROWEST_PANEL = 0.45  # of its height, which leaves room for a title
LABEL_LENGTH = 34  # characters of a model's name


@styled
def plot_comparison(table: pd.DataFrame, metric: str = "auroc") -> Figure:
    """A table from `evaluate`: each model with its 95% interval, a panel per view above one axis."""
    views = dict(list(table.groupby("view", sort=False)))
    figure = new_figure(7, 0.6 + 0.45 * len(views) + 0.24 * len(table))
    heights = [len(rows) for rows in views.values()]
    panels = figure.subplots(len(views), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (view, rows) in zip(panels, views.items()):
        places = range(len(rows))
        axes.hlines(places, rows[f"{metric}_low"], rows[f"{metric}_high"], color=COLOURS[5], linewidth=3)
        axes.plot(rows[metric], places, "o", color=COLOURS[0], markersize=4)
        axes.set_title(literal(view, 60), loc="left")
        axes.set_yticks(places, [literal(model, LABEL_LENGTH) for model in rows["model"]])
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.grid(axis="x", alpha=0.3)
    panels[-1].set_xlabel(EVERY_METRIC[metric].label)
    return figure


@styled
def plot_horizons(tables: pd.DataFrame | Mapping[str, pd.DataFrame], metric: str = "auroc") -> Figure:
    """Tables from `evaluate(..., horizons=n)`, one or several by title: how each model fares further ahead.

    Bars are 95% intervals. The models stand side by side within a period, so that none hides another.
    """
    named = {tables.attrs.get("data", ""): tables} if isinstance(tables, pd.DataFrame) else tables
    figure = new_figure(9, 0.9 + 2.7 * len(named))
    for panels, (title, table) in zip(figure.subplots(len(named), 2, squeeze=False), named.items()):
        parts = table["view"].str.split(", +", regex=False, expand=True)
        for axes, view in zip(panels, parts[0].unique()):
            models = table[parts[0] == view].groupby("model", sort=False)
            for index, (model, rows) in enumerate(models):
                shift = DODGE * (index - (len(models) - 1) / 2) / len(models)
                ahead = parts.loc[rows.index, 1].astype(int) + shift
                marker, label = MARKERS[index % len(MARKERS)], literal(model, LABEL_LENGTH)
                (line,) = axes.plot(
                    ahead, rows[metric], marker=marker, markersize=4, linewidth=0.8, label=label
                )
                axes.vlines(
                    ahead, rows[f"{metric}_low"], rows[f"{metric}_high"], line.get_color(), linewidth=1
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
    """ROC or precision-recall curves from rows of graph, view, model, x and y: a row of panels per graph."""
    graphs, views = curves["graph"].unique(), curves["view"].unique()
    figure = new_figure(0.5 + 3.8 * len(views), 0.9 + 2.5 * len(graphs))
    panels = figure.subplots(len(graphs), len(views), squeeze=False)
    names = ("false positive rate", "true positive rate") if kind == "roc" else ("recall", "precision")
    for (row, column), axes in np.ndenumerate(panels):
        chosen = curves[(curves["graph"] == graphs[row]) & (curves["view"] == views[column])]
        models = chosen.groupby("model", sort=False)
        widths = np.geomspace(WIDEST_CURVE, THINNEST_CURVE, len(models))
        for index, (model, points) in enumerate(models):
            style = {"linewidth": widths[index], "linestyle": ("-", "--", ":")[index % 3]}
            axes.plot(points["x"], points["y"], label=literal(model, LABEL_LENGTH), **style)
        axes.set(
            title=f"{graphs[row]}: {views[column]}",
            xlabel=names[0],
            ylabel=names[1],
            yscale="linear" if kind == "roc" else "log",
        )
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _draw_matrix(axes: Axes, title: str, matrix: np.ndarray) -> AxesImage:
    axes.set(title=literal(title, 60), xticks=[], yticks=[], facecolor=COLOURS[5])
    axes.spines[:].set_visible(True)
    return axes.imshow(matrix, cmap="Greys", vmin=0, vmax=1)


@styled
def plot_matrices(
    matrices: Mapping[str, np.ndarray], columns: int | None = None, size: float = 3.2
) -> Figure:
    """Probabilities in grey, from white for 0 to black for 1, with NaN in light blue."""
    columns = columns or len(matrices)
    rows = -(-len(matrices) // columns)
    figure = new_figure(size * columns + 0.8, (size + 0.3) * rows)
    for place, (title, matrix) in enumerate(matrices.items(), 1):
        image = _draw_matrix(figure.add_subplot(rows, columns, place), title, matrix)
    figure.colorbar(image, ax=figure.axes, label="probability of a link", shrink=0.6)
    return figure


@styled
def plot_beside(matrices: Mapping[str, np.ndarray]) -> Figure:
    """Matrices of 0 and 1 in a row, all equally high, so that those of the same nodes line up."""
    widths = [max(matrix.shape[1] / len(matrix), NARROWEST_PANEL) for matrix in matrices.values()]
    figure = new_figure(2.1 * sum(widths) + 0.2 * len(widths), 2.5)
    for axes, (title, matrix) in zip(figure.subplots(1, len(widths), width_ratios=widths), matrices.items()):
        _draw_matrix(axes, title, matrix)
        axes.set_aspect("auto")
    return figure
