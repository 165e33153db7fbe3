"""Whether a graph has one kind of node or two, and which nodes are on which side."""

from dataclasses import replace

import numpy as np
import pandas as pd

from linkprob.columns import names_two_kinds
from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.io.cells import TRUTH_VALUES
from linkprob.io.options import ReadOptions
from linkprob.io.table import Table
from linkprob.names import index_of

SIDE_ATTRIBUTE = "bipartite"  # networkx's convention: 0 on the left, 1 on the right
IGRAPH_SIDE_ATTRIBUTE = "type"
SAMPLE_ROWS = 10_000


def decide_modes(
    table: Table, source: pd.Series, target: pd.Series, options: ReadOptions
) -> tuple[bool, tuple[str, ...]]:
    """Whether the graph is two-mode, and a note that says why if the user did not."""
    if options.bipartite and options.directed:
        options.refuse("a two-mode graph, whose links all run from left to right", "directed")
    if options.bipartite is not None:
        return options.bipartite, ()
    reason = _sign_of_two_modes(table, source, target)
    if reason is None:
        return False, ()
    note = f"read as a two-mode graph, since {reason}; --no-bipartite (bipartite=False) overrides this"
    if options.directed:
        note += ". Its links run from left to right, with or without --directed"
    return True, (note,)


def _sign_of_two_modes(table: Table, source: pd.Series, target: pd.Series) -> str | None:
    if table.bipartite is not None:
        return "its format or shape says so" if table.bipartite else None
    if names_two_kinds(source.name, target.name):
        return f"its columns are called {source.name} and {target.name}"
    if _share_a_name(source.head(SAMPLE_ROWS), target.head(SAMPLE_ROWS)):  # settles most graphs quickly
        return None
    source_codes, sources = pd.factorize(source)
    target_codes, targets = pd.factorize(target)
    if _share_a_name(sources, targets):
        return None
    # A pair that is listed again repeats its names, but says nothing about their kind.
    num_pairs = len(pd.unique(source_codes * len(targets) + target_codes))
    if max(len(sources), len(targets)) < num_pairs:
        return "no name stands in both columns and names repeat within each"
    return None


def _share_a_name(first: pd.Series | pd.Index, second: pd.Series | pd.Index) -> bool:
    return not set(map(str, first.tolist())).isdisjoint(map(str, second.tolist()))


def with_sides(table: Table, options: ReadOptions) -> Table:
    """Sort the nodes of `node_data` into two sides, if an attribute or the user says that there are two."""
    node_data = table.node_data
    if node_data is None or options.bipartite is False:
        return table
    on_right = _declared_sides(node_data)
    if on_right is None and not options.bipartite:
        return table
    nodes = node_data.index
    ends = table.rows[["source", "target"]]
    source, target = (nodes.get_indexer(index_of(ends[end])) for end in ends)
    if on_right is None or (on_right[source] == on_right[target]).any():
        if not options.bipartite:
            return table
        on_right = _sides_by_links(nodes, source, target, bool(table.directed))
    turned = on_right[source]
    rows = table.rows.assign(
        source=nodes[np.where(turned, target, source)], target=nodes[np.where(turned, source, target)]
    )
    return replace(
        table,
        rows=rows,
        bipartite=True,
        nodes=nodes[~on_right],
        right_nodes=nodes[on_right],
        node_data=node_data.drop(columns=SIDE_ATTRIBUTE, errors="ignore"),
    )


def _declared_sides(node_data: pd.DataFrame) -> Array | None:
    for attribute in (SIDE_ATTRIBUTE, IGRAPH_SIDE_ATTRIBUTE):
        if attribute in node_data:
            side = pd.to_numeric(
                node_data[attribute].astype(str).str.lower().replace(TRUTH_VALUES), errors="coerce"
            )
            if set(side) == {0, 1}:
                return (side == 1).to_numpy()
    return None


def _sides_by_links(nodes: pd.Index, source: Array, target: Array, directed: bool) -> Array:
    """Whether each node is on the right: the targets of arcs, or the nodes an odd number of links from the first."""
    from scipy.sparse import csgraph, csr_array

    way_out = f"give each node the attribute {SIDE_ATTRIBUTE}, 0 or 1, or leave out --bipartite"
    if directed and not np.isin(source, target).any() and len(np.union1d(source, target)) == len(nodes):
        return np.isin(np.arange(len(nodes)), target)
    if not len(source):
        raise InputError(f"without links, the sides are not clear; {way_out}")
    ends = source.astype(np.int32), target.astype(np.int32)  # as older SciPy's searches need
    adjacency = csr_array((np.ones(len(source)), ends), shape=(len(nodes), len(nodes)))
    steps = csgraph.shortest_path(adjacency, directed=False, unweighted=True, indices=0)
    if np.isinf(steps).any():
        raise InputError(f"the graph is in several parts, so the sides are not clear; {way_out}")
    on_right = steps % 2 == 1
    if (on_right[source] == on_right[target]).any():
        raise InputError("the graph has a cycle of odd length, so it is not two-mode; leave out --bipartite")
    return on_right
