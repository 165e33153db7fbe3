"""A fit on disk."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from lfm.likelihoods.links import LINKS
from lfm.netcdf import arrays_of, read, unlabelled, write
from lfm.posterior import arviz_groups as groups
from lfm.posterior.samples import Samples
from lfm.terms.design import Terms
from linkprob.graph import Graph
from linkprob.io.output import PathLike
from linkprob.names import index_of


def save_fit(fit: Samples, path: PathLike) -> None:
    graph, terms = fit.graph, fit.terms
    arrays = {"links": graph.links, "unknown": graph.unknown, "pair_covariates": terms.pair_covariates}
    arrays["node_covariates"] = terms.node_covariates.to_numpy()
    if fit.pooled.link.kind != "binary":
        arrays["weights"] = graph.link_weights
    facts = {
        "nodes": graph.nodes.tolist(),
        "relations": graph.relations.tolist(),
        "labels": None if graph.labels is None else graph.labels.tolist(),
        "directed": graph.directed,
        "link": fit.link,
        "intercept": terms.intercept,
        "offsets": terms.offsets,
        "main_effects": terms.main_effects,
        "num_left": graph.num_left,
        "node_covariates": terms.node_covariates.columns.tolist(),
        "pair_covariates": terms.pair_names,
        "sites": list(fit.draws),
        "settings": fit.settings,
    }
    write(
        path,
        "fit",
        groups.build(fit) | {"graph": unlabelled(arrays), "extras": unlabelled(fit.extras)},
        facts,
    )


def _name(stored: Any) -> Hashable:
    return tuple(map(_name, stored)) if isinstance(stored, list) else stored


def read_fit(path: PathLike) -> dict[str, Any]:
    """The fields of a `Fit`."""
    datasets, facts = read(path, "fit")
    arrays = arrays_of(datasets["graph"])
    sites = {**datasets["posterior"].data_vars, **datasets["latent"].data_vars}
    nodes, relations = (index_of(map(_name, facts[names])) for names in ("nodes", "relations"))
    labels = None if facts["labels"] is None else pd.Series(facts["labels"], nodes)
    covariates = pd.DataFrame(arrays["node_covariates"], nodes, facts["node_covariates"])
    pair = arrays["pair_covariates"], tuple(facts["pair_covariates"])
    facts = {"main_effects": False, "num_left": None} | facts  # format 1 has neither
    graph = Graph.empty(nodes, relations, facts["directed"], labels, facts["num_left"])
    flags = facts["intercept"], facts["offsets"]
    terms = Terms(
        not graph.space.symmetric, *flags, covariates, *pair, facts["main_effects"], graph.bipartite
    )
    needing_code = ("prior", "prior_predictive", *groups.POINTWISE * LINKS[facts["link"]].lacks_code)
    return {
        "graph": graph.with_cells(arrays["links"], arrays["unknown"], arrays.get("weights")),
        "terms": terms,
        "link": facts["link"],
        "draws": {name: sites[name].to_numpy() for name in facts["sites"]},
        "dims": {name: sites[name].dims[2:] for name in facts["sites"]},
        "stats": arrays_of(datasets["sample_stats"]),
        "settings": facts["settings"],
        "extras": arrays_of(datasets["extras"]) if "extras" in datasets else {},
        "stored_groups": {name: datasets[name] for name in needing_code if name in datasets},
    }
