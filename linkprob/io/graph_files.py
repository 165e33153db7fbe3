"""Reading a graph, a table of node attributes, or a list of pairs from a file."""

from pathlib import Path

import numpy as np
import pandas as pd

from linkprob.columns import find_columns, plain, table_kind
from linkprob.errors import InputError, naming
from linkprob.graph import Graph
from linkprob.io.build import build_graph
from linkprob.io.formats import read_table
from linkprob.io.formats.file import File
from linkprob.io.options import ReadOptions
from linkprob.io.output import PathLike
from linkprob.io.table import Table
from linkprob.times import MISSING, parse_numbers

_NODE_COLUMNS = ("node", "nodeid", "id", "name")
_VALUE_COLUMNS = ("label", "y", "link", "linked")


def read_graph(path: Path, options: ReadOptions) -> Graph:
    with naming(path):
        return build_graph(read_table(File(path, options)), options)


def read_nodes(path: Path, encoding: str | None = None) -> pd.DataFrame:
    """Attributes by node: the column called node, id or name, or else the first. Numbers become numbers."""
    with naming(path):
        rows = read_table(File(path, ReadOptions(encoding=encoding), _NODE_COLUMNS), strict=False).rows
        if rows.columns.has_duplicates:
            raise InputError(
                f"two columns are called {rows.columns[rows.columns.duplicated()][0]!r}; rename one"
            )
        key = next(
            (column for name in _NODE_COLUMNS for column in rows if plain(column) == name), rows.columns[0]
        )
        table = rows.drop(columns=key).set_axis(pd.Index(rows[key].astype(str), name=None))
        for name, column in table.items():
            present = ~column.astype(str).str.lower().isin(MISSING).to_numpy() & column.notna().to_numpy()
            numbers = parse_numbers(column)
            table[name] = numbers if not np.isnan(numbers[present]).any() else column.where(column != "")
        return table


def read_test_pairs(given: PathLike | pd.DataFrame, has_relations: bool) -> pd.DataFrame:
    """As `read_pairs`, with `value`, which is 1 if there is no such column, and perhaps `query`."""
    if isinstance(given, pd.DataFrame):
        return _test_pairs(Table(given), has_relations)
    with naming(given):
        return _test_pairs(read_table(File(Path(given), ReadOptions()), strict=False), has_relations)


def _test_pairs(table: Table, has_relations: bool) -> pd.DataFrame:
    pairs = _pairs(table, ("source", "target", *["relation"] * has_relations, "value"))
    others = {plain(column): column for column in table.rows.columns if table.has_header}
    if "value" not in pairs:
        named = next((others[name] for name in _VALUE_COLUMNS if name in others), None)
        if named is None and table.rows.shape[1] > pairs.shape[1] + ("query" in others):
            raise InputError(
                "no column is called value; call the one so that says 1 for a link and 0 for none"
            )
        pairs["value"] = 1 if named is None else table.rows[named]
    return pairs.assign(query=table.rows[others["query"]]) if "query" in others else pairs


def _pairs(table: Table, roles: tuple[str, ...]) -> pd.DataFrame:
    found = find_columns(table.rows.columns) if table.has_header else dict(zip(roles, table.rows.columns))
    if table_kind(found) != "links":
        raise InputError(
            f"expected the columns source and target, not {', '.join(map(str, table.rows.columns))}"
        )
    return pd.DataFrame({role: table.rows[found[role]] for role in roles if role in found})


def read_pairs(path: Path, encoding: str | None = None) -> pd.DataFrame:
    """Rows of source, target and perhaps relation, as typed."""
    with naming(path):
        table = read_table(File(path, ReadOptions(encoding=encoding)), strict=False)
        return _pairs(table, ("source", "target", "relation"))
