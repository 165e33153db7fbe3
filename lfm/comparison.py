"""Comparing fits by how well they predict cells that are left out."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lfm.fitted import Fit
from lfm.posterior.arviz_groups import MAX_CELLS, arviz, build, for_arviz, observed_cells
from linkprob.compiled import Array
from linkprob.errors import InputError, log, require_choice
from linkprob.graph import Graph, contains
from linkprob.limits import MAX_DENSE_CELLS, require_room
from linkprob.progress import progress_bar

METHODS = ("auto", "psis", "folds")
MAX_PARETO_K = 0.7
FOLDS, CHAINS_PER_FOLD = 20, 2
SWEEP_SHARE = 0.1  # of the original fit's sweeps, for each fold
FEWEST_SWEEPS, DRAWS_PER_FOLD = 300, 250  # of each chain


def compare(
    fits: Mapping[str, Fit],
    max_cells: int = MAX_CELLS,
    *,
    method: str = "auto",
    models: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The log predictive density of left-out cells, for fits to the same cells, best first.

    Where cells are subsampled, the figures are rescaled to the whole graph, and the standard errors
    are those of the subsample.

    Args:
        method: "psis" leaves out one cell at a time by importance sampling. "folds" refits each model on
            twenty folds, which takes about twice as long as its fit did. "auto" takes the first only if it
            is reliable for every cell.
        models: by name, for fits that were loaded from a file, which holds no code to refit with.
    """
    require_choice("method", method, METHODS)
    if len({fit.graph.fingerprint() for fit in fits.values()}) != 1:
        raise InputError("fits can be compared only if they saw the same nodes, links and unknown cells")
    first = next(iter(fits.values()))
    for name, fit in fits.items():
        if fit.pooled.link.kind != first.pooled.link.kind:
            raise InputError(
                f"{name!r} models {fit.pooled.link.kind} cells and another fit {first.pooled.link.kind} ones, "
                "so their densities are of different things; compare their links with experiments.evaluate"
            )
        if fit.predicts_values and not np.array_equal(fit.graph.link_weights, first.graph.link_weights):
            raise InputError("fits of the links' weights can be compared only if they saw the same weights")
    cells, outcomes, weights = observed_cells(first.graph, max_cells)
    pointwise, unreliable = {}, {}
    for name, fit in fits.items():
        pointwise[name], unreliable[name] = _importance_sampled(fit, max_cells)
    if method == "auto":
        method = "folds" if any(unreliable.values()) else "psis"
    if method == "folds":
        refitted = {name: _model_to_refit(name, fit, models or {}) for name, fit in fits.items()}
        log.warning(f"refitting each model on {FOLDS} folds")
        for name, fit in fits.items():
            pointwise[name] = _cross_validated(fit, refitted[name], cells, seed)
    values = pd.DataFrame(pointwise).mul(weights, axis=0)
    differences = values.sub(values[values.sum().idxmax()], axis=0)

    def error(table: pd.DataFrame) -> pd.Series:
        strata = table.groupby(outcomes if (weights != 1).any() else np.zeros(len(table)))
        return (strata.var(ddof=0) * strata.count()).sum() ** 0.5

    columns = {
        "elpd": values.sum(),
        "se": error(values),
        "difference": differences.sum(),
        "difference_se": error(differences),
        "share_unreliable": unreliable,
    }
    return pd.DataFrame(columns).assign(method=method).sort_values("elpd", ascending=False)


def _importance_sampled(fit: Fit, max_cells: int) -> tuple[Array, float]:
    """Each cell's PSIS-LOO estimate, and the share of cells for which it cannot be trusted."""
    groups = build(fit, max_cells=max_cells)
    del groups["latent"]
    groups["posterior"] = groups["posterior"][["log_lik"]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # high Pareto k is acted on instead
        result = arviz().loo(for_arviz(groups), pointwise=True)
    estimates = result.elpd_i if hasattr(result, "elpd_i") else result.loo_i
    return np.asarray(estimates), float((np.asarray(result.pareto_k) > MAX_PARETO_K).mean())


def _model_to_refit(name: str, fit: Fit, models: Mapping[str, Any]) -> Any:
    """Found for all fits before the long work."""
    model = models.get(name, fit.model)
    why = f"{name!r} must be refitted on folds, as importance sampling is unreliable here"
    if fit.settings["method"] != "mcmc":
        raise InputError(f"{why}, and it is a variational fit; compare fits made by lfm.fit")
    if model is None:
        raise InputError(
            f"{why}, and a saved fit holds no code; pass its model as models={{{name!r}: model}}"
        )
    if "periods" in fit.settings and fit.graph.time is None:
        raise InputError(f"{why}, and a saved fit holds no times; compare the fit before it is saved")
    from lfm.model import as_model

    model = as_model(model)
    if model.describe() != fit.settings["model"]:
        raise InputError(f"{name!r} is a fit of {fit.settings['model']}, not of {model.describe()}")
    way_out = "compare on held-out cells with experiments.evaluate"
    require_room(fit.graph.space.size, "dividing the cells into folds", way_out, MAX_DENSE_CELLS)
    return model


def _without(graph: Graph, cells: Array) -> Graph:
    """The other links keep their weights and times."""
    return replace(graph.without_links(cells), unknown=np.vstack([graph.unknown, cells]))


def _cross_validated(fit: Fit, model: Any, cells: Array, seed: int) -> Array:
    """Each cell's log predictive density under a fresh fit that saw none of its fold."""
    from lfm.inference.driver import Driver  # saved fits are compared by PSIS without torch
    from lfm.inference.schedule import Request

    graph, settings = fit.graph, fit.settings
    known = graph.space.every_cell()
    known = np.random.default_rng(seed).permutation(known[~np.isnan(graph.outcomes(known))])
    all_sweeps = settings["chains"] * (settings["warmup"] + settings["draws"] * settings["thin"])
    sweeps = max(int(SWEEP_SHARE * all_sweeps / CHAINS_PER_FOLD), FEWEST_SWEEPS)
    draws = min(sweeps // 6, DRAWS_PER_FOLD)
    run = Request(CHAINS_PER_FOLD, warmup=sweeps // 3, draws=draws, thin=round(2 * sweeps / 3 / draws))
    densities, keys = np.empty(len(cells)), graph.space.keys(*cells.T)
    with progress_bar("Refitting on folds", FOLDS) as show:
        for index, fold in enumerate(np.array_split(known, FOLDS)):
            scored = contains(np.sort(graph.space.keys(*fold.T)), keys)
            if scored.any():
                request = replace(run, seed=seed + index)
                driver = Driver(model, _without(graph, fold), request, batch=settings.get("batch"))
                pooled = driver.fit().pooled
                densities[scored] = pooled.log_predictive(
                    cells[scored], pooled.link.observed(graph, cells[scored])
                )
            show(index + 1)
    return densities
