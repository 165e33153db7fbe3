"""Adding nodes to a fit. Under each draw, only what belongs to the new nodes is sampled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lfm.context import Context
from lfm.inference.target import Target
from lfm.model import LatentFeatureModel
from lfm.posterior.samples import Samples
from lfm.program import Program
from lfm.sites import Chain, Sites
from lfm.terms.design import Terms
from linkprob.compiled import Array
from linkprob.errors import InputError, require_count
from linkprob.graph import Graph
from linkprob.io.joining import positions_in, with_more

SWEEPS = 12  # under each draw
ROUNDS_WITH_OFFSETS = 3  # of so many sweeps; a round renews what the kernels hold fixed of the offsets' prior


@dataclass(frozen=True, eq=False)
class _Grown(Program):
    """The fit's program on more nodes. Whatever it took from the graph stays as it was."""

    original: Context
    fitted: Array

    @cached_property
    def context(self) -> Context:
        return replace(
            self.original, nodes=self.graph.nodes, node_data=self.graph.node_data, fitted=self.fitted
        )

    @cached_property
    def terms(self) -> Terms:
        return self.model.terms(self.graph, self.fitted)


def fold_in(
    fit: Samples, model: LatentFeatureModel, links: Any, node_data: pd.DataFrame | None, draws: int, seed: int
) -> Samples:
    require_count("draws", draws)
    original = Program.of(model, fit.graph, fit.draws["Z"].shape[-1])
    graph = with_more(fit.graph, links, node_data, weighted=model.likelihood is not None)
    old = positions_in(graph, fit.graph)
    fitted = np.isin(np.arange(graph.num_nodes), old)
    _check(fit, original, graph, fitted)
    program = _Grown(original.model, _around(graph, ~fitted), original.context, fitted)
    target, rng, new = Target(program), np.random.default_rng(seed), np.flatnonzero(~fitted)
    if not target.features.independent_rows or any("offsets" in part.tuning_key for part in target.coupled):
        raise InputError(
            "fold_in needs nodes that are independent under the prior, with Gaussian, Laplace or Student offsets"
        )

    chains, kept = fit.stats["log_lik"].shape
    picks = np.linspace(0, kept - 1, min(max(draws // chains, 1), kept)).round().astype(int)
    result = {name: values[:, picks] for name, values in fit.draws.items()}
    per_node = {name: dims.index("node") for name, dims in fit.dims.items() if "node" in dims}
    first = {"activity": 1.0}  # all else starts at 0
    for name, axis in per_node.items():
        shape = list(result[name].shape)
        shape[2 + axis] = graph.num_nodes
        grown = np.full(shape, first.get(name, 0), result[name].dtype)
        np.moveaxis(grown, 2 + axis, 0)[old] = np.moveaxis(result[name], 2 + axis, 0)
        result[name] = grown
    for index in np.ndindex(chains, len(picks)):
        chain = Chain(_as_state({name: values[index] for name, values in result.items()}), batch=SWEEPS)
        law = target.features.law(chain.sites)
        for _ in range(ROUNDS_WITH_OFFSETS if program.terms.offsets else 1):
            target.likelihood.update_nodes(chain, law, new, rng)
        for name in per_node:
            result[name][index] = chain.sites[name]
    return replace(
        fit,
        graph=graph,
        terms=program.terms,
        draws=result,
        stats={name: values[:, picks] for name, values in fit.stats.items()},
        extras={
            name: values[:, picks] if values.shape[1] > 1 else values for name, values in fit.extras.items()
        },
        settings=fit.settings | {"folded_in": fit.settings.get("folded_in", 0) + len(new)},
        draw_prior=None,
        stored_groups={},
    )


def _check(fit: Samples, original: Program, graph: Graph, fitted: Array) -> None:
    if fitted.all():
        raise InputError("fold_in found no new node among these links and attributes")
    if "periods" in fit.settings:
        raise InputError("fold_in does not follow the model with time; fit again, or fit with periods=False")
    if "folded_in" in fit.settings:
        raise InputError("nodes were folded into this fit already; give all new nodes to the original fit")
    movable = {"Z", *original.component.dims(original.terms)} - original.held
    for name, dims in fit.dims.items():
        if "node" in dims and name not in movable:
            raise InputError(f"fold_in cannot extend the site {name!r}, which has a value for each node")
    terms = original.terms
    if not np.array_equal(terms.node_covariates, fit.terms.node_covariates):
        raise InputError("the attributes of the fitted nodes are not those that the fit saw")
    if graph.node_data is not None and (terms.node_covariates.size or terms.pair_names):
        for name in graph.names[graph.node_data.isna().all(axis=1).to_numpy() & ~fitted]:
            raise InputError(f"the model has covariates, so node_data needs a row for the new node {name!r}")


def _around(graph: Graph, new: Array) -> Graph:
    """Without the links among the other nodes, on which nothing depends once their parameters are held."""
    links, unknown = (new[cells[:, 1:]].any(axis=1) for cells in (graph.links, graph.unknown))
    return graph.with_cells(graph.links[links], graph.unknown[unknown], graph.link_weights[links])


def _as_state(draw: Sites) -> Sites:
    return {name: np.array(value, np.int8 if name == "Z" else float) for name, value in draw.items()}
