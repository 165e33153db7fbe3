"""Joining tables of node attributes to a graph."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from linkprob.columns import plain
from linkprob.compiled import Array
from linkprob.errors import InputError, require_choice
from linkprob.graph import AnyGraph, Graph
from linkprob.names import SIDES, as_text, encode, index_of, side_of, two_mode_nodes

NodeData: TypeAlias = pd.DataFrame | Mapping[str, pd.DataFrame]  # the latter by side
SAY_THE_SIDE = (
    "add a column `side` that says left or right, or give each side its own table with --left-nodes and "
    '--right-nodes ({"left": ..., "right": ...} in Python)'
)


def with_node_data(graph: Graph, node_data: NodeData) -> Graph:
    """A table has a row for every node, by its index or a `node` column. Further rows add isolated nodes.

    In a two-mode graph a side may go without a table, and an attribute is missing on the side that lacks it.
    """
    tables = tables_by_side(graph, node_data)
    if graph.num_left is None:
        nodes, position, rows = _join(graph.nodes, tables["left"])
        return _described(renumbered(graph, nodes, position), rows)
    left, right = graph.names[: graph.num_left], graph.names[graph.num_left :]
    left, left_position, left_rows = _join(left, tables.get("left", pd.DataFrame(index=left)))
    right, right_position, right_rows = _join(right, tables.get("right", pd.DataFrame(index=right)))
    nodes = two_mode_nodes(left, right)
    graph = renumbered(graph, nodes, np.append(left_position, right_position + len(left)))
    return _described(replace(graph, num_left=len(left)), pd.concat([left_rows, right_rows]))


def tables_by_side(graph: Graph, node_data: NodeData) -> dict[str, pd.DataFrame]:
    """Indexed by name. A graph of one mode has only a left side."""
    if isinstance(node_data, Mapping):
        if graph.num_left is None:
            raise InputError(
                "the graph is not two-mode, so it has no sides; pass --bipartite, or use --nodes"
            )
        for side in node_data:
            require_choice("side", side, SIDES)
        return {side: _keyed(table) for side, table in node_data.items()}
    if graph.num_left is None:
        return {"left": _keyed(node_data)}
    return _split_by_side(_keyed(node_data), graph.names[: graph.num_left], graph.names[graph.num_left :])


def _described(graph: Graph, rows: pd.DataFrame) -> Graph:
    node_data = rows.set_axis(graph.nodes)
    labels = graph.labels
    # Gephi's node table names its nodes under "Label", where other tables have a class of node.
    if labels is None and "Label" in node_data and node_data["Label"].dropna().is_unique:
        labels = labels_among(node_data, "Label")
    return replace(graph, node_data=node_data, labels=labels)


def labels_among(node_data: pd.DataFrame, *columns: str) -> pd.Series | None:
    """The first of these columns that holds text other than the nodes' own names."""
    for column in columns:
        if column in node_data and not pd.api.types.is_numeric_dtype(node_data[column]):
            labels = node_data[column].astype(object).fillna("").astype(str)
            if ((labels != "") & (labels != as_text(node_data.index))).any():
                return labels
    return None


def _keyed(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_index("node") if "node" in table.columns else table


def _split_by_side(table: pd.DataFrame, left: pd.Index, right: pd.Index) -> dict[str, pd.DataFrame]:
    side_column = next((column for column in table.columns if plain(column) == "side"), None)
    stated = None if side_column is None else table[side_column].map(plain)
    if stated is not None and stated.isin(SIDES).all():
        sides = stated.to_numpy()
        table = table.drop(columns=side_column)
    elif all(map(side_of, table.index)):
        sides = np.array([side for side, _ in table.index])
        table = table.set_axis(index_of(name for _, name in table.index))
    else:
        names = as_text(table.index)
        on_left = names.isin(as_text(left))
        unclear = on_left == names.isin(as_text(right))
        if unclear.any():
            raise InputError(
                f"the graph is two-mode, and the side of {names[unclear][0]!r} is not clear; {SAY_THE_SIDE}"
            )
        sides = np.where(on_left, *SIDES)
    return {side: table[sides == side] for side in SIDES if (sides == side).any()}


def _join(names: pd.Index, table: pd.DataFrame) -> tuple[pd.Index, Array, pd.DataFrame]:
    """The names with those that the table adds, where the given ones now stand, and a row for each."""
    listed = as_text(table.index)
    if listed.has_duplicates:
        raise InputError(f"the node table lists {listed[listed.duplicated()][0]!r} twice")
    absent = as_text(names).difference(listed)
    if len(absent):
        raise InputError(f"the node table has no row for {absent[0]!r} ({len(absent):,} nodes are missing)")
    further = index_of(table.index[~listed.isin(as_text(names))])
    position = np.arange(len(names), dtype=np.int32)
    if len(further):
        names, (position, _) = encode(pd.Series(names), pd.Series(typed_like(names.infer_objects(), further)))
    return names, position, table.iloc[listed.get_indexer(as_text(names))]


def typed_like(names: pd.Index, further: pd.Index) -> pd.Index:
    if pd.api.types.is_integer_dtype(names) and as_text(further).str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
        return further.astype(names.dtype)
    return as_text(further) if names.inferred_type == "string" else further


def renumbered(graph: AnyGraph, nodes: pd.Index, position: Array) -> AnyGraph:
    relation, source, target = graph.unknown.T
    labels = None
    if graph.labels is not None:
        labels = pd.Series("", index=nodes, dtype=graph.labels.dtype)
        labels.iloc[position] = graph.labels.to_numpy()
    return replace(
        graph,
        nodes=nodes,
        members=position[graph.members],
        unknown=np.column_stack([relation, *graph.space.oriented(position[source], position[target])]),
        labels=labels,
    )
