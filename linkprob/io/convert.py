"""Accept a graph in any of the forms that Python users hold one in."""

import os
from typing import Any

import numpy as np
import pandas as pd

from linkprob.errors import InputError, log
from linkprob.graph import Graph
from linkprob.io.build import build_graph
from linkprob.io.matrices import is_matrix, labelled_table, matrix_table
from linkprob.io.networks import network_table
from linkprob.io.node_data import NodeData, with_node_data
from linkprob.io.options import ReadOptions
from linkprob.io.table import Table


def as_graph(
    data: Any,
    directed: bool | None = None,
    node_data: NodeData | None = None,
    *,
    bipartite: bool | None = None,
    weighted: bool = False,
) -> Graph:
    """Convert a networkx graph, a DataFrame, a SciPy sparse matrix or an (N, M) or (R, N, M) array.

    Args:
        directed: left out, a networkx graph follows its class, a square matrix is directed unless it is
            symmetric, and a table is undirected.
        node_data: attributes, indexed by node or with a `node` column. Nodes that only it names are added.
            For two modes it may be {"left": table, "right": table}, or have a `side` column.
        bipartite: whether sources and targets are two kinds of node. Left out, they are in a rectangular
            matrix, and in a table whose column names or rows show it.
        weighted: the weights are the data, so they may be below 0, and repeated rows add up.
    """
    options = ReadOptions(directed=directed, bipartite=bipartite, weighted=weighted)
    return completed(convert(data, options), node_data)


def convert(data: Any, options: ReadOptions, what: str = "a graph that has been read already") -> Graph:
    """`what` names the data in messages, if it is a `Graph`."""
    if isinstance(data, Graph):
        options.refuse(what, "columns", "ignore", "header", "date_order", "author_separator", "encoding")
        if options.bipartite not in (None, data.bipartite):
            options.refuse(f"{what}, which is {data.kind}", "bipartite")
        if options.directed not in (None, data.directed):
            options.refuse(f"{what}, which is {data.kind}", "directed")
        return data
    options.refuse("data held in Python", "header", "encoding")
    graph = build_graph(_table_of(data, options), options)
    for note in graph.notes:
        log.warning(note)
    return graph


def completed(graph: Graph, node_data: NodeData | None) -> Graph:
    graph = graph if node_data is None else with_node_data(graph, node_data)
    if graph.num_nodes < 2:
        raise InputError("the graph is empty: it needs at least two nodes")
    return graph


def _table_of(data: Any, options: ReadOptions) -> Table:
    if isinstance(data, pd.DataFrame):
        return labelled_table(data, options) if is_matrix(data, options) else Table(data)
    if hasattr(data, "is_directed"):
        return network_table(data, options)
    if isinstance(data, np.ndarray | list) or hasattr(data, "tocoo"):
        return matrix_table(data, options)
    hint = "; read a file with experiments.load" if isinstance(data, str | os.PathLike) else ""
    raise InputError(f"cannot use a {type(data).__name__} as a graph{hint}")
