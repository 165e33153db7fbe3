"""Pictures of a fit. Each function returns its matplotlib figure."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lfm.fitted import Fit
from lfm.posterior.diagnostics import traced
from linkprob.compiled import Array
from linkprob.names import Pairs
from linkprob.style import COLOURS, GREY, literal, new_figure, styled

MAX_LABELS, MAX_PERIOD_LABELS = 80, 12


def _name_rows(axes: Axes, names: pd.Index) -> None:
    if len(names) <= MAX_LABELS:
        axes.set_yticks(
            range(len(names)), [literal(name) for name in names], fontsize=8 if len(names) < 40 else 6
        )


def _by_features(membership: pd.DataFrame) -> Array:
    """An order that puts nodes with the same features together, the small features first."""
    return np.lexsort(np.vstack([np.arange(len(membership)), membership.to_numpy().T < 0.5]))


@styled
def plot_features(fit: Fit, relation: object = None) -> Figure:
    """Who has which feature, W for one relation (the first, if left out), and with time each feature's size."""
    features = fit.features()
    panels = 2 if features.over_time is None else 3
    figure = new_figure(5.25 * panels, 5.8)
    left, right, *over_time = figure.subplots(1, panels)
    relation = fit.graph.relations[0 if relation is None else fit.graph.find_relation.one(relation)]
    if features.membership.empty:
        figure.suptitle("No feature is present in half of the draws")
        return figure
    membership = features.membership.iloc[_by_features(features.membership)]
    image = left.imshow(membership, aspect="auto", cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="posterior probability", shrink=0.7)
    left.set(title="Who has which feature", xlabel="feature", ylabel="node")
    _name_rows(left, membership.index)
    W = features.weights.loc[relation].to_numpy()
    image = right.imshow(W, cmap="RdBu_r", vmin=-np.abs(W).max(), vmax=np.abs(W).max())
    figure.colorbar(image, label="posterior mean", shrink=0.7)
    which = f" for {literal(relation)}" if len(fit.graph.relations) > 1 else ""
    right.set(title=f"Weights W{which}", xlabel="target's feature", ylabel="source's feature")
    for axis in (left.xaxis, right.xaxis, right.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    if features.over_time is not None:
        _draw_over_time(over_time[0], features.over_time)
    return figure


def _draw_over_time(axes: Axes, sizes: pd.DataFrame) -> None:
    image = axes.imshow(sizes.T, aspect="auto", cmap="Blues", vmin=0)
    axes.figure.colorbar(image, label="nodes engaged", shrink=0.7)
    shown = range(0, len(sizes), len(sizes) // MAX_PERIOD_LABELS + 1)
    axes.set_xticks(shown, [literal(sizes.index[period]) for period in shown], rotation=45, ha="right")
    axes.set(title="Features over time", xlabel="period", ylabel="feature")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


@styled
def plot_probabilities(fit: Fit, relation: object = None) -> Figure:
    """The links beside their posterior probabilities, with nodes ordered by their features."""
    layer, space = 0 if relation is None else fit.graph.find_relation.one(relation), fit.graph.space
    order, figure = _by_features(fit.features().membership), new_figure(11, 5.2)
    rows, columns = order[order < space.sources.stop], order[order >= space.targets.start]
    probabilities = fit.link_probabilities().reshape(-1, len(rows), len(columns))
    panels = {
        "Links (unknown in grey)": fit.graph.to_array()[layer][np.ix_(rows, columns)],
        "Posterior probability": probabilities[layer][np.ix_(rows, columns - space.targets.start)],
    }
    for axes, (title, values) in zip(figure.subplots(1, 2), panels.items()):
        image = axes.imshow(
            values, cmap="Blues", vmin=0, vmax=1, aspect="auto" if fit.graph.bipartite else None
        )
        axes.set(title=title, xticks=[], facecolor="#dddddd")
        _name_rows(axes, fit.graph.names[rows])
    figure.colorbar(image, shrink=0.8)
    return figure


@styled
def plot_traces(fit: Fit) -> Figure:
    """Each chain's path through the label-free quantities; of a vector, its first element."""
    data = traced(fit)
    rows = -(-len(data) // 2)
    figure = new_figure(11, 1.9 * rows + 0.4)
    for place, (name, values) in enumerate(data.items(), 1):
        axes = figure.add_subplot(rows, 2, place)
        series = values.to_numpy().reshape(*values.shape[:2], -1)
        lines = axes.plot(series[:, :, 0].T, linewidth=0.8)
        axes.set(
            title=literal(name) + ("[0]" if series.shape[2] > 1 else ""),
            xlabel="draw" if place >= len(data) - 1 else "",
        )
    figure.legend(
        lines[:8], [f"chain {index}" for index in range(len(lines[:8]))], loc="outside lower center", ncols=8
    )
    return figure


@styled
def plot_feature_count(fit: Fit) -> Figure:
    posterior, figure = fit.feature_count_posterior(), new_figure(5.5, 3.5)
    axes = figure.subplots()
    axes.bar(posterior.index, posterior, color=COLOURS[0])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(
        xlabel="features in use",
        ylabel="posterior probability",
        title=f"Truncated at {fit.draws['Z'].shape[-1]}",
    )
    return figure


@styled
def plot_calibration(fit: Fit, pairs: Pairs | None = None, outcomes: Array | None = None) -> Figure:
    table, figure = fit.calibration(pairs, outcomes), new_figure(4.8, 4.6)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color=GREY)
    error = np.sqrt(table["observed"] * (1 - table["observed"]) / table["cells"])
    axes.errorbar(table["predicted"], table["observed"], error, fmt="o-", color=COLOURS[0])
    title = "Calibration on the fitted cells" if pairs is None else "Calibration on the given pairs"
    axes.set(xlabel="predicted probability", ylabel="share that are links", title=title)
    return figure


@styled
def plot_predictive_checks(fit: Fit) -> Figure:
    checks, figure = fit.predictive_checks(), new_figure(11, 3.4)
    degrees, *others = figure.subplots(1, 3)
    ranked, ranks = -np.sort(-checks.simulated_degrees), np.arange(1, len(fit.nodes) + 1)
    degrees.fill_between(
        ranks, *np.quantile(ranked, [0.05, 0.95], axis=0), color=COLOURS[5], label="simulated (90%)"
    )
    degrees.plot(ranks, -np.sort(-checks.observed_degrees), color=COLOURS[1], label="observed")
    degrees.set(xlabel="node, by degree", ylabel="degree")
    degrees.legend()
    first = "triangles" if "triangles" in checks.observed and not fit.graph.bipartite else "degree spread"
    second = "largest weight" if "largest weight" in checks.observed else "largest degree"
    for axes, name in zip(others, (first, second)):
        values = checks.simulated[name]
        width = max(1, round((values.max() - values.min()) / 20))
        is_count = (values % 1 == 0).all()
        axes.hist(
            values,
            np.arange(values.min() - 0.5, values.max() + width, width) if is_count else 20,
            color=COLOURS[5],
        )
        axes.axvline(checks.observed[name], color=COLOURS[1])
        axes.set(xlabel=name, ylabel="simulated graphs")
    figure.suptitle("Posterior predictive checks")
    return figure
