"""The ArviZ adapter: a fit as labelled xarray groups, for 0.23 and 1.x alike."""

import warnings
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from lfm.posterior.samples import Samples, count_features
from lfm.sites import Sites
from linkprob.compiled import Array
from linkprob.errors import require_count
from linkprob.graph import Graph
from linkprob.limits import require_room

MAX_CELLS = 5_000
PRIOR_DRAWS, PRIOR_ENTRIES = 50, 5e7
POINTWISE = ("log_likelihood", "posterior_predictive")


def arviz() -> ModuleType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces 1.x once a day
        import arviz

    return arviz


def for_arviz(groups: Mapping[str, xr.Dataset]) -> Any:
    az = arviz()
    return (
        az.InferenceData(**groups) if az.__version__.startswith("0.") else xr.DataTree.from_dict(dict(groups))
    )


def observed_cells(graph: Graph, limit: int) -> tuple[Array, Array, Array]:
    """Cells, outcomes, and how many cells each stands for. The sample depends on the data alone.

    Links carry most of the likelihood, so up to half of a sample is links.
    """
    rng, linked = np.random.default_rng(0), graph.links
    absent = graph.space.size - len(linked) - len(graph.unknown)
    if len(linked) > max(limit // 2, limit - absent):
        linked = linked[np.sort(rng.choice(len(linked), max(limit // 2, limit - absent), replace=False))]
    wanted = min(absent, limit - len(linked))
    tries = min(graph.space.size, int(2 * wanted * graph.space.size / max(absent, 1)) + 100)
    others = graph.space.numbered(rng.choice(graph.space.size, tries, replace=False))
    others = others[graph.outcomes(others) == 0][:wanted]
    cells = np.vstack([linked, others])
    outcomes = (np.arange(len(cells)) < len(linked)).astype(np.int8)
    weights = np.where(outcomes, len(graph.links) / max(len(linked), 1), absent / max(len(others), 1))
    order = np.argsort(graph.space.keys(*cells.T))
    return cells[order], outcomes[order], weights[order]


def _labels(names: pd.Index) -> Array:
    return (
        names.to_numpy()
        if pd.api.types.is_integer_dtype(names)
        else np.array([str(name) for name in names], object)
    )


def labelled(fit: Samples, sites: Sites) -> xr.Dataset:
    """Arrays of shape (chain, draw, ...) with named dimensions."""
    dims = fit.dims | {"features_held": ("node",)}
    data = xr.Dataset({name: (("chain", "draw", *dims.get(name, ())), v) for name, v in sites.items()})
    names = {
        "node": fit.nodes,
        "relation": fit.graph.relations,
        "covariate": fit.terms.node_covariates.columns,
    }
    names["pair_covariate"] = pd.Index(fit.terms.pair_names)
    names["period"] = pd.Index(fit.settings.get("periods", ()))
    return data.assign_coords(
        {dim: _labels(names[dim]) if dim in names else np.arange(size) for dim, size in data.sizes.items()}
    )


def split_sites(fit: Samples, sites: Sites) -> tuple[xr.Dataset, xr.Dataset]:
    """The label-free quantities, and the sites that depend on the order of the features."""
    Z = sites["Z"]
    held = Z.sum(axis=3, dtype=np.int16)
    derived = {"num_features": count_features(Z), "num_ones": held.sum(axis=2), "features_held": held}
    data = labelled(fit, derived | sites)
    latent = [name for name, values in data.items() if "feature" in values.dims]
    return data.drop_dims(["feature", "other_feature"]), data[latent]


def posterior(fit: Samples) -> tuple[xr.Dataset, xr.Dataset]:
    return split_sites(fit, {"log_lik": fit.stats["log_lik"]} | fit.draws)


def _per_cell(values: Array) -> xr.Dataset:
    coords = {
        dim: np.arange(size) for dim, size in zip(("chain", "draw", "cell")[-values.ndim :], values.shape)
    }
    return xr.Dataset({"links": (list(coords), values)}, coords)


def build(fit: Samples, max_cells: int = MAX_CELLS) -> dict[str, xr.Dataset]:
    """ArviZ's groups, and "latent" with the sites that depend on the order of the features."""
    require_count("max_cells", max_cells, 2)
    graph, rng, link = fit.graph, np.random.default_rng(0), fit.pooled.link
    size = min(max_cells, graph.space.size) * len(fit.pooled)
    require_room(size, "the pointwise log-likelihood", "lower max_cells or keep fewer draws", 2e8)
    cells, outcomes, weights = observed_cells(graph, max_cells)
    values = outcomes if link.kind == "binary" else graph.values(cells)
    pointwise = {} if link.lacks_code else _pointwise(fit, cells, values, rng)
    label_free, per_feature = posterior(fit)
    ends = {"relation": graph.relations, "source": graph.nodes, "target": graph.nodes}
    about = {
        f"cell_{end}": ("cell", _labels(names)[column]) for (end, names), column in zip(ends.items(), cells.T)
    }
    groups = {
        "posterior": label_free,
        "latent": per_feature,
        "sample_stats": labelled(fit, fit.stats),
        **pointwise,
        "observed_data": _per_cell(values),
        "constant_data": xr.Dataset(
            about | {"cell_weight": ("cell", weights)}, {"cell": np.arange(len(cells))}
        ),
    }
    if fit.draw_prior is not None and fit.stored_groups.get("prior_predictive", xr.Dataset()).sizes.get(
        "cell"
    ) != len(cells):
        fit.stored_groups.update(_prior_groups(fit, cells, rng))
    return groups | {
        name: data
        for name, data in fit.stored_groups.items()
        if data.sizes.get("cell", len(cells)) == len(cells)
    }


def _pointwise(fit: Samples, cells: Array, values: Array, rng: np.random.Generator) -> dict[str, xr.Dataset]:
    outcomes, shape = fit.pooled.outcomes(cells), (*fit.stats["log_lik"].shape, len(cells))
    # ArviZ's LOO fails on a cell whose lowest values are tied, as for nodes without features. The dither is
    # far below Monte Carlo error.
    densities = outcomes.log_density(values).reshape(shape) - 1e-9 * rng.random(shape)
    return dict(zip(POINTWISE, map(_per_cell, (densities, outcomes.sample(rng).reshape(shape)))))


def _prior_groups(fit: Samples, cells: Array, rng: np.random.Generator) -> dict[str, xr.Dataset]:
    assert fit.draw_prior is not None
    largest = max(values[0, 0].size for values in fit.draws.values())
    draws = fit.draw_prior(int(np.clip(PRIOR_ENTRIES // largest, 2, PRIOR_DRAWS)), rng)
    sites = {name: values[None] for name, values in draws.sites.items() if name not in draws.extras}
    return {
        "prior": split_sites(fit, sites)[0],
        "prior_predictive": _per_cell(draws.outcomes(cells).sample(rng)[None]),
    }
