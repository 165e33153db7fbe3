"""Node and relation names: their canonical order, and turning named pairs into positions."""

import struct
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from linkprob.columns import find_columns
from linkprob.compiled import Array
from linkprob.errors import InputError

Pairs: TypeAlias = pd.DataFrame | Array | Iterable[tuple[Hashable, ...]]
SIDES = ("left", "right")
_SPACES_AND_MARKS = "[ .,'_\\-\u00a0\u0300-\u036f\u200b-\u2019\u202f\ufeff]"


def index_of(names: Iterable[Hashable]) -> pd.Index:
    return pd.Index(list(names), tupleize_cols=False, dtype=object).infer_objects()


def as_text(names: pd.Index) -> pd.Index:
    """For comparing names, since a file has "7" where an array has 7."""
    return pd.Index([str(name) for name in names.tolist()], dtype=object)


def two_mode_nodes(left: pd.Index, right: pd.Index) -> pd.Index:
    """Both sides in one unique index. If they share a name, each node is ("left", name) or ("right", name)."""
    if not as_text(left).isin(as_text(right)).any():
        return index_of([*left.tolist(), *right.tolist()])
    return index_of((side, name) for side, names in zip(SIDES, (left, right)) for name in names.tolist())


def side_of(node: Any) -> str | None:
    """The side that a node such as ("left", 7) is marked with."""
    is_marked = isinstance(node, tuple) and len(node) == 2 and node[0] in SIDES
    return node[0] if is_marked else None


def unmarked(nodes: pd.Index, num_left: int) -> pd.Index:
    """The names from which `two_mode_nodes` made these nodes. They may repeat."""
    if all(side_of(node) == SIDES[position >= num_left] for position, node in enumerate(nodes)):
        return index_of(name for _, name in nodes)
    return nodes


def encode(*columns: pd.Series) -> tuple[pd.Index, list[Array]]:
    """The distinct names in canonical order, and each column as positions among them.

    The order depends on the names alone, never on the rows. Whole numbers come first, by value, even
    as text, so a file and a DataFrame of the same graph give the same positions.
    """
    filled = [column for column in columns if len(column)] or columns
    if {"i", "u"} <= {column.dtype.kind for column in filled}:  # pandas would join these as floats
        filled = [column.astype(object) for column in filled]
    codes, names = pd.factorize(pd.concat(filled, ignore_index=True))
    names = pd.Index(np.asarray(names), tupleize_cols=False)
    if pd.api.types.is_integer_dtype(names):
        order = names.argsort()
    else:
        text = names.map(str) if names.inferred_type != "string" else names
        order = text.argsort()
        if len(text):
            is_number = np.asarray(text[order].str.fullmatch(r"-?[0-9]{1,18}"), bool)
            numbers = order[is_number]
            order = np.append(
                numbers[np.argsort(text[numbers].astype(np.int64), kind="stable")], order[~is_number]
            )
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    return names[order], np.split(position[codes], np.cumsum([len(column) for column in columns])[:-1])


def near_twins(names: pd.Index) -> list[list[str]]:
    """Groups of names that differ only in letter case, accents, spaces or punctuation."""
    if names.inferred_type != "string":
        return []
    text = pd.Series(names, dtype="string")
    text = text[~text.str.isdecimal()]
    keys = text.str.lower().str.normalize("NFKD").str.replace(_SPACES_AND_MARKS, "", regex=True)
    shared = keys.duplicated(keep=False)
    # Beside digits, punctuation tells "1.10" from "11.0".
    twins = text[shared].drop_duplicates()[lambda text: ~text.str.contains(r"\d[ .,_-]+\d|^[-.]\d")]
    groups: dict[str, list[str]] = {}
    for key, name in zip(keys[twins.index].tolist(), twins.tolist()):
        groups.setdefault(key, []).append(name)
    return [group for group in groups.values() if len(group) > 1]


class Lookup:
    """Positions of names."""

    def __init__(self, names: pd.Index, what: str) -> None:
        self.names, self.what = names, what

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self.names.tolist(), range(len(self.names))))

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {str(name): position for name, position in self._positions.items()}

    def __call__(self, names: list[Any]) -> Array:
        if self.names.dtype == np.int64:  # in bulk, whole numbers are found several times as fast
            with suppress(struct.error):
                positions = self.names.get_indexer(
                    np.frombuffer(struct.pack(f"{len(names)}q", *names), np.int64)
                )
                if (positions >= 0).all():
                    return positions.astype(np.int32)
        try:
            return np.fromiter(map(self._positions.__getitem__, names), np.int32, len(names))
        except KeyError:
            return np.fromiter(map(self.one, names), np.int32, len(names))

    def one(self, name: Any) -> int:
        """7 finds "7" and the reverse, and "'=x", as our CSV output spells it, finds "=x"."""
        if name in self._positions:
            return self._positions[name]
        for text in (str(name), str(name).removeprefix("'")):
            if text in self._by_text:
                return self._by_text[text]
        raise InputError(f"unknown {self.what} {name!r}: it is not in the graph")

    def ends(self, sources: list[Any], targets: list[Any]) -> tuple[Array, Array]:
        source, target = self(sources), self(targets)
        if (source == target).any():
            name = sources[int(np.argmax(source == target))]
            raise InputError(
                f"the pair ({name!r}, {name!r}) names one node twice; self-links are not modelled"
            )
        return source, target


class TwoModeLookup(Lookup):
    """Positions in a two-mode graph. A pair is (left, right), and a lone name on both sides means the left."""

    def __init__(self, nodes: pd.Index, num_left: int) -> None:
        super().__init__(nodes, "node")
        names = unmarked(nodes, num_left)
        self.num_left = num_left
        self.is_marked = names is not nodes
        self.left = Lookup(names[:num_left], "left node")
        self.right = Lookup(names[num_left:], "right node")

    def one(self, name: Any) -> int:
        """("right", 7), or "right:7" as it is typed in a shell, asks for one side."""
        if side := side_of(name):
            return self._on_side(side, name[1])
        for side in SIDES:
            with suppress(InputError):
                return self._on_side(side, name)
        side, _, rest = str(name).partition(":")
        return self._on_side(side, rest) if side in SIDES else super().one(name)

    def _on_side(self, side: str, name: Any) -> int:
        return self.left.one(name) if side == "left" else self.num_left + self.right.one(name)

    def ends(self, sources: list[Any], targets: list[Any]) -> tuple[Array, Array]:
        if self.is_marked and not all(map(side_of, chain(sources, targets))):
            return self.left(sources), self.num_left + self.right(targets)
        source, target = self(sources), self(targets)
        same_side = (source < self.num_left) == (target < self.num_left)
        if same_side.any():
            row = int(np.argmax(same_side))
            raise InputError(
                f"the pair ({sources[row]!r}, {targets[row]!r}) lies on one side of a two-mode graph; "
                "a pair joins a left node to a right node"
            )
        return source, target


def locate(pairs: Pairs, nodes: Lookup, relations: Lookup | None = None) -> tuple[Array, Array, Array | None]:
    """Positions of (source, target) or (source, target, relation) rows; the last is None without relations."""
    sources, targets, *third = columns_of(pairs)
    relation = relations(third[0]) if third and relations else None
    return *nodes.ends(sources, targets), relation


def columns_of(pairs: Pairs) -> list[list[Any]]:
    """Their sources, their targets, and their relations if they have any."""
    if isinstance(pairs, pd.DataFrame):
        found = find_columns(pairs.columns)
        if "source" in found and "target" in found:
            pairs = pairs[[found[role] for role in ("source", "target", "relation") if role in found]]
        pairs = pairs.to_numpy(dtype=object)
    if isinstance(pairs, np.ndarray) and pairs.ndim == 2 and pairs.shape[1] in (2, 3):
        return pairs.T.tolist()
    rows: list[Any] = pairs if isinstance(pairs, list) else list(pairs)
    if not rows:
        return [[], []]
    if isinstance(rows[0], tuple | list | np.ndarray):
        with suppress(ValueError, TypeError):  # unpacking checks each row's width
            if len(rows[0]) == 2:
                return [[source for source, _ in rows], [target for _, target in rows]]
            return [[source for source, _, _ in rows], [row[1] for row in rows], [row[2] for row in rows]]
    raise InputError("pairs must be rows of (source, target) or of (source, target, relation)")
