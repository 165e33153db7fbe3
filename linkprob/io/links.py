"""From rows of links to a graph, with a note for each row dropped or merged."""

from dataclasses import replace

import numpy as np
import pandas as pd

from linkprob.columns import END_ROLES, PAPER_ROLES
from linkprob.compiled import Array
from linkprob.errors import shell_word
from linkprob.graph import ONE_RELATION, Graph, contains, distinct
from linkprob.io.cells import is_blank, numbers_in, refuse_rows
from linkprob.io.modes import decide_modes
from linkprob.io.options import ReadOptions
from linkprob.io.table import Table, counted
from linkprob.names import encode, index_of, two_mode_nodes

MAX_WEIGHT = 1e30
MAX_EXACT_FLOAT = 2**53
_SPREADSHEET_FLOAT = r"\d([.,]\d+)?E\+\d\d"
_TWO_ADDRESSES = r"\w@[\w-]+\.\w.*[,;\s].*\w@[\w-]+\.\w"
MAX_SIGNS = 7  # as on a scale from -3 to 3


def from_links(table: Table, roles: dict[str, pd.Series], time: Array | None, options: ReadOptions) -> Graph:
    options.refuse("a table of links", "author_separator")
    options.refuse_roles("a table of links", *PAPER_ROLES)
    for role in ("source", "target", "relation"):
        if role in roles:
            _check_names(roles[role], role)
    roles = roles | dict(zip(END_ROLES, _spelled_alike(roles["source"], roles["target"])))
    bipartite, mode_notes = decide_modes(table, roles["source"], roles["target"], options)
    directed = not bipartite and bool(table.directed if options.directed is None else options.directed)
    if directed and np.any(table.mutual):
        roles, time = _with_reverse_rows(roles, time, table.mutual)
    nodes, num_left, source, target = _encode_ends(table, roles, bipartite)
    relations, relation = ONE_RELATION, np.zeros(len(source), np.int32)
    if "relation" in roles:
        relations, (relation, _) = encode(roles["relation"], pd.Series(index_of(table.relations)))
    value, weight = _values_and_weights(roles, options.weighted)
    every_row = Graph(
        nodes=nodes,
        members=np.column_stack([source, target]).ravel(),
        offsets=np.arange(len(source) + 1) * 2,
        weight=weight,
        relation=relation,
        relations=relations,
        unknown=np.empty((0, 3), np.int32),
        directed=directed,
        time=time,
        notes=mode_notes,
        num_left=num_left,
    )
    return _without_odd_rows(every_row, value, roles, options.weighted)


def _check_names(column: pd.Series, role: str) -> None:
    refuse_rows(is_blank(column), column, f"the {role} is empty")
    rounded = "{} is a long id that was rounded, so different ids may have merged; save the ids as text"
    if pd.api.types.is_float_dtype(column):
        refuse_rows((column.abs() > MAX_EXACT_FLOAT).to_numpy(bool), column, rounded)
    elif pd.api.types.is_string_dtype(column):
        if column.str.contains("E+", regex=False).any():
            refuse_rows(column.str.fullmatch(_SPREADSHEET_FLOAT).to_numpy(bool), column, rounded)
        if column.str.contains("@", regex=False).any():
            several = "{} holds several addresses; give each of them a row of its own"
            refuse_rows(column.str.contains(_TWO_ADDRESSES).to_numpy(bool), column, several)


def _spelled_alike(source: pd.Series, target: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Where one column has 7 and the other "7" or "7.0" throughout, they mean the same nodes."""
    for rows in (slice(1), slice(None)):  # the first row settles it for nearly every table
        spellings = {_number_spelling(source.iloc[rows]), _number_spelling(target.iloc[rows])}
        if len(spellings) == 1 or None in spellings:
            return source, target
    source, target = (end.astype(str).str.replace(r"\.0+$", "", regex=True) for end in (source, target))
    return source, target


def _number_spelling(column: pd.Series) -> str | None:
    if pd.api.types.is_integer_dtype(column):
        return "integer"
    patterns = (r"\d+", r"\d+\.0+") if pd.api.types.is_string_dtype(column) else ()
    return next((pattern for pattern in patterns if column.str.fullmatch(pattern).all()), None)


def _encode_ends(
    table: Table, roles: dict[str, pd.Series], bipartite: bool
) -> tuple[pd.Index, int | None, Array, Array]:
    """The nodes, how many of them are on the left, and each row's source and target among them."""
    declared = pd.Series(index_of(table.nodes))
    declared_right = pd.Series(index_of(table.right_nodes))
    if not bipartite:
        nodes, (source, target, *_) = encode(roles["source"], roles["target"], declared, declared_right)
        return nodes, None, source, target
    left, (source, _) = encode(roles["source"], declared)
    right, (target, _) = encode(roles["target"], declared_right if len(declared_right) else declared)
    return two_mode_nodes(left, right), len(left), source, target + len(left)


def _without_odd_rows(graph: Graph, value: Array, roles: dict[str, pd.Series], weighted: bool) -> Graph:
    """Keep the rows that are links, once each, and the unknown cells."""
    source, target = graph.members.reshape(-1, 2).T
    relation, weight, time = graph.relation, graph.weight, graph.time
    keys, loop = graph.space.keys(relation, source, target), source == target
    linked = (value == 1) & ~loop
    if time is None:
        refuse_rows(
            linked & contains(distinct(keys[value == 0]), keys),
            roles["source"],
            "this pair is listed both as a link and as no link"
            + ("; is the graph --directed?" if graph.space.symmetric else ""),
        )
    unknown = distinct(keys[np.isnan(value) & ~loop])
    hidden = linked & contains(unknown, keys)
    linked &= ~hidden
    mirrored = repeated = np.zeros(len(source), bool)
    if graph.space.symmetric and _lists_both_directions(linked, source < target, keys, weight, time):
        mirrored = linked & (source > target)
        linked &= ~mirrored
    if time is None and "weight" not in roles and not weighted:
        repeated = linked & pd.Series(np.where(linked, keys, -1)).duplicated().to_numpy()
        linked &= ~repeated
    notes = counted(
        {
            "self-loops dropped": (loop & (value == 1)).sum(),
            "rows taken as no link because their weight is 0": (weight == 0).sum(),
            "links hidden because another row marks them unknown": hidden.sum(),
            "rows merged because every link is listed in both directions": mirrored.sum(),
            "repeated rows merged": repeated.sum(),
            "rows that repeat a pair and add to its weight": linked.sum() - len(distinct(keys[linked])),
        }
    )
    loops = None
    if time is not None and (kept := loop & (value == 1) & ~np.isnan(time)).any():
        loops = pd.DataFrame({"node": graph.nodes[source[kept]], "time": time[kept]})
    return replace(
        graph.select(linked), unknown=graph.space.cells_of(unknown), notes=graph.notes + notes, loops=loops
    )


def _with_reverse_rows(
    roles: dict[str, pd.Series], time: Array | None, mutual: Array | bool
) -> tuple[dict[str, pd.Series], Array | None]:
    again = np.flatnonzero(np.broadcast_to(mutual, len(roles["source"])))
    reverse = roles | {"source": roles["target"], "target": roles["source"]}
    both = {role: pd.concat([roles[role], reverse[role].iloc[again]]) for role in roles}
    return both, None if time is None else np.append(time, time[again])


def _values_and_weights(roles: dict[str, pd.Series], may_be_negative: bool) -> tuple[Array, Array]:
    value = weight = np.ones(len(roles["source"]))
    if "value" in roles:
        value = numbers_in(roles["value"])
        name = shell_word(roles["value"].name)
        refuse_rows(
            ~(np.isin(value, (0, 1)) | np.isnan(value)),
            roles["value"],
            f"{{}} is not 1 (link), 0 (no link) or empty (unknown); if these are weights, pass --weight {name}",
        )
    if "weight" in roles:
        weight = np.nan_to_num(numbers_in(roles["weight"]), nan=1.0)
        name = shell_word(roles["weight"].name)
        least = -MAX_WEIGHT if may_be_negative else 0
        outside = (weight < least) | (weight > MAX_WEIGHT)
        way_out = f"pass --ignore {name} to take every row as a link"
        if outside.any() and len(np.unique(weight)) <= MAX_SIGNS:
            way_out += f", or --relation {name} to take each value as a relation"
        refuse_rows(
            outside,
            roles["weight"],
            f"the weight {{}} is not between {least:g} and {MAX_WEIGHT:g}; {way_out}",
        )
    return np.where(weight == 0, 0, value), weight


def _lists_both_directions(
    linked: Array, forward: Array, keys: Array, weight: Array, time: Array | None
) -> bool:
    """Whether each row has a mirror image with the same time and weight."""
    if 2 * (linked & forward).sum() != linked.sum():
        return False
    fields = [keys, weight] if time is None else [keys, weight, time]
    sides = [[field[linked & side] for field in fields] for side in (forward, ~forward)]
    first, second = (np.stack(side)[:, np.lexsort(side)] for side in sides)
    return np.array_equal(first, second, equal_nan=True)
