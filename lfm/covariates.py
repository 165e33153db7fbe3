"""From node attributes to the numbers that enter the predictor."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.graph import Graph
from linkprob.limits import require_room


def _column(table: pd.DataFrame | None, name: Hashable) -> pd.Series:
    if table is None:
        raise InputError(
            f"the covariate {name!r} needs node attributes: pass --nodes FILE (node_data= in Python)"
        )
    if name not in table.columns:
        raise InputError(f"no node attribute {name!r}; there are {', '.join(map(str, table.columns))}")
    return table[name]


def _among(values: Any, fitted: Array | None) -> Any:
    """The rows that decide how an attribute is coded: those that a fit saw, or all."""
    return values if fitted is None else values[fitted]


def _standardised(column: pd.Series, fitted: Array | None) -> Array:
    """Mean 0 and variance 1; a missing value counts as the mean."""
    values = column.to_numpy(dtype=float, na_value=np.nan)
    known = _among(values, fitted)
    known = known[np.isfinite(known)]
    if not len(known) or known.std() == 0:
        return np.zeros(values.shape)
    return np.where(np.isfinite(values), (values - known.mean()) / known.std(), 0)


def node_design(
    table: pd.DataFrame | None,
    names: Sequence[Hashable],
    index: pd.Index,
    all_levels: bool,
    fitted: Array | None = None,
) -> pd.DataFrame:
    """Numeric attributes standardised, and the others as indicators."""
    columns = {}
    for name in names:
        column = _column(table, name)
        if pd.api.types.is_numeric_dtype(column):
            columns[str(name)] = _standardised(column, fitted)
            continue
        if fitted is not None:  # a value that the fit never saw counts as missing
            column = (
                column.where(column.isin(column[fitted])).astype("category").cat.remove_unused_categories()
            )
        indicators = pd.get_dummies(column, dtype=float) if all_levels else _contrasts(column, fitted)
        for value, indicator in indicators.items():
            columns[f"{name}={value}"] = indicator.to_numpy()
    return pd.DataFrame(columns, index=index, dtype=float)


def _contrasts(column: pd.Series, fitted: Array | None) -> pd.DataFrame:
    """Indicators of all values but the commonest, which the intercept stands for.

    They are centred, so that, as for a number, a missing value counts as the mean.
    """
    indicators, known = pd.get_dummies(column, dtype=float), column.notna().to_numpy()
    shares = _among(indicators, fitted)[_among(known, fitted)].mean()
    levels = shares[shares > 0].sort_values(ascending=False, kind="stable").index[1:]
    return (indicators - shares).mul(known, axis=0).loc[:, shares.index.isin(levels)]


def pair_design(
    graph: Graph, covariates: Sequence[Hashable] | Mapping[str, Any], fitted: Array | None = None
) -> tuple[Array, tuple[str, ...]]:
    if not len(covariates):
        return np.empty((0, 0, 0)), ()
    require_room(len(covariates) * graph.num_nodes**2, "the pair covariates", "use fewer of them")
    if isinstance(covariates, Mapping):
        layers = [_given_pair_covariate(graph, name, values) for name, values in covariates.items()]
    else:
        layers = [_likeness(_column(graph.node_data, name), fitted) for name in covariates]
    return np.ascontiguousarray(layers, dtype=float), tuple(map(str, covariates))


def _likeness(column: pd.Series, fitted: Array | None) -> Array:
    """Minus the standardised distance for a number; whether the two are equal for a category."""
    if pd.api.types.is_numeric_dtype(column):
        values = _standardised(column, fitted)
        return -np.abs(values[:, None] - values)
    codes = pd.factorize(column)[0]
    return (codes[:, None] == codes) & (codes >= 0)


def _given_pair_covariate(graph: Graph, name: str, values: Any) -> Array:
    space = graph.space
    sources, targets = graph.names[: space.sources.stop], graph.names[space.targets.start :]
    if isinstance(values, pd.DataFrame):
        values = values.reindex(index=sources, columns=targets)
    elif any(list(map(str, names)) != list(map(str, range(len(names)))) for names in (sources, targets)):
        raise InputError(f"the pair covariate {name!r} must be a DataFrame with the node names on both axes")
    if np.shape(values) != (len(sources), len(targets)):
        raise InputError(
            f"the pair covariate {name!r} has shape {np.shape(values)}, not {(len(sources), len(targets))}"
        )
    matrix = np.zeros((graph.num_nodes,) * 2)
    matrix[: space.sources.stop, space.targets.start :] = np.asarray(values, dtype=float)
    np.fill_diagonal(matrix, 0)
    if not np.isfinite(matrix).all():
        raise InputError(f"the pair covariate {name!r} lacks a value for some pairs")
    if graph.space.symmetric and not np.allclose(matrix, matrix.T):
        raise InputError(f"the pair covariate {name!r} must be symmetric, as the graph is undirected")
    return (matrix + matrix.T) / 2 if graph.space.symmetric else matrix
