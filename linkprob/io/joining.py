"""A graph with further links and nodes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.graph import AnyGraph, Graph, contains
from linkprob.io.convert import convert
from linkprob.io.node_data import NodeData, renumbered, tables_by_side, typed_like, with_node_data
from linkprob.io.options import ReadOptions
from linkprob.names import SIDES, as_text, encode, two_mode_nodes


def with_more(
    graph: AnyGraph, links: Any, node_data: NodeData | None = None, weighted: bool = False
) -> AnyGraph:
    """`links` is a list of pairs, or whatever `as_graph` takes. `node_data` need only describe the new nodes."""
    if isinstance(links, list):
        rows = pd.DataFrame(links)
        links = rows.set_axis(["source", "target", "relation"][: rows.shape[1]], axis=1) if links else None
    if links is not None:
        directed = None if graph.bipartite else graph.directed
        graph = joined(
            graph,
            convert(links, ReadOptions(directed=directed, bipartite=graph.bipartite, weighted=weighted)),
        )
    return graph if node_data is None else _with_more_attributes(graph, node_data)


def _sides(graph: Graph) -> list[pd.Index]:
    return (
        [graph.names]
        if graph.num_left is None
        else [graph.names[: graph.num_left], graph.names[graph.num_left :]]
    )


def positions_in(larger: Graph, graph: Graph) -> Array:
    """Where each node of `graph` stands in the larger one."""
    firsts = (0, larger.num_left)
    parts = [
        first + as_text(every).get_indexer(as_text(names))
        for first, every, names in zip(firsts, _sides(larger), _sides(graph))
    ]
    return np.concatenate(parts).astype(np.int32)


def joined(graph: AnyGraph, more: Graph) -> AnyGraph:
    """The events of both. An unknown pair that `more` links is known from then on."""
    if graph.time is not None and more.time is None and len(more.weight):
        raise InputError("the graph has times, so the new links need a time column too")
    if graph.time is not None and more.time is not None and graph.clock != more.clock:
        raise InputError("the times of the new links and of the graph must both be dates, or both numbers")
    if not more.nodes.equals(graph.nodes):
        graph = _with_nodes_of(graph, more)
        more = renumbered(
            replace(more, labels=None, num_left=graph.num_left), graph.nodes, positions_in(graph, more)
        )
    relation = _relations_in(graph, more)
    more = replace(
        more,
        relations=graph.relations,
        relation=relation[more.relation],
        unknown=np.column_stack([relation[more.unknown[:, 0]], more.unknown[:, 1:]]),
    )
    has_authors = graph.authors is not None or more.authors is not None
    both = replace(
        graph,
        members=np.append(graph.members, more.members),
        offsets=np.append(graph.offsets, graph.offsets[-1] + more.offsets[1:]),
        weight=np.append(graph.weight, more.weight),
        relation=np.append(graph.relation, more.relation),
        time=None if graph.time is None else np.append(graph.time, () if more.time is None else more.time),
        authors=np.append(graph.paper_sizes, more.paper_sizes) if has_authors else None,
        loops=None if graph.loops is None and more.loops is None else pd.concat([graph.loops, more.loops]),
    )
    unknown = np.unique(np.vstack([graph.unknown, more.unknown]), axis=0).astype(np.int32)
    if len(unknown):
        unknown = unknown[~contains(both.space.keys(*both.links.T), both.space.keys(*unknown.T))]
    return replace(both, unknown=unknown)


def _with_nodes_of(graph: AnyGraph, more: Graph) -> AnyGraph:
    sides = []
    for names, others in zip(_sides(graph), _sides(more)):
        further = others[~as_text(others).isin(as_text(names))]
        sides.append(encode(pd.Series(names), pd.Series(typed_like(names.infer_objects(), further)))[0])
    nodes, num_left = (sides[0], None) if len(sides) == 1 else (two_mode_nodes(*sides), len(sides[0]))
    position = positions_in(replace(graph, nodes=nodes, num_left=num_left), graph)
    node_data = graph.node_data
    if node_data is not None:
        node_data = node_data.set_axis(position).reindex(range(len(nodes))).set_axis(nodes)
    return replace(renumbered(graph, nodes, position), num_left=num_left, node_data=node_data)


def _relations_in(graph: Graph, more: Graph) -> Array:
    if len(graph.relations) == len(more.relations) == 1:
        return np.zeros(1, np.int32)
    return graph.find_relation(more.relations.tolist())


def _with_more_attributes(graph: AnyGraph, node_data: NodeData) -> Any:
    """A node that has attributes keeps them."""
    known = pd.DataFrame(index=graph.nodes) if graph.node_data is None else graph.node_data
    known, split = known.set_axis(graph.names), graph.num_left or graph.num_nodes
    given, tables = tables_by_side(graph, node_data), {}
    for side, rows in zip(SIDES[: len(_sides(graph))], (known.iloc[:split], known.iloc[split:])):
        described = rows.notna().any(axis=1).to_numpy()
        table = pd.concat([rows[described], given.get(side, rows[:0]), rows[~described]])
        tables[side] = table[~as_text(table.index).duplicated()]
    grown = with_node_data(graph, tables if graph.bipartite else tables[SIDES[0]])
    assert grown.node_data is not None
    # Joining can change a column's type, and with it what a covariate means.
    categories = dict.fromkeys(known.select_dtypes("category").columns, "category")
    return replace(grown, node_data=grown.node_data.infer_objects().astype(categories))
