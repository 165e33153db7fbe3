"""The one graph type that every model, split and reader shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
import pandas as pd

from linkprob.compiled import Array, kernel
from linkprob.errors import InputError, require_count
from linkprob.limits import MAX_AUTHORS, MAX_TOP, require_room
from linkprob.names import Lookup, Pairs, TwoModeLookup, index_of, locate, unmarked
from linkprob.pairs import PairSpace
from linkprob.sources import digest
from linkprob.times import Clock

if TYPE_CHECKING:
    import networkx as nx

ONE_RELATION = index_of(["link"])


@dataclass(frozen=True)
class Origin:
    """How a graph was read."""

    format: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # by role
    unused: tuple[str, ...] = ()  # the other columns


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes and the events that link them.

    An event is a link (two members: source, then target) or a paper (any number of authors, each pair
    of them linked). Papers are not expanded into pairs, so that one of 3,000 authors stays 3,000 entries.

    A two-mode graph links left nodes to right nodes, and is not directed. If a name stands on both of its
    sides, `nodes` holds ("left", name) and ("right", name); pairs are still given and returned by name.
    """

    nodes: pd.Index
    members: Array  # positions in `nodes`; event e has members[offsets[e]:offsets[e + 1]]
    offsets: Array
    weight: Array  # per event
    relation: Array  # per event, positions in `relations`
    relations: pd.Index
    unknown: Array  # (cells, 3): relation, source, target; source < target if undirected
    directed: bool = False
    time: Array | None = None  # per event, NaN where missing
    clock: Clock = "number"
    node_data: pd.DataFrame | None = None  # one row per node
    labels: pd.Series | None = None  # display names, where nodes are ids
    notes: tuple[str, ...] = field(default=())  # what was dropped or merged on reading
    num_left: int | None = None  # of a two-mode graph, whose left nodes come first
    authors: Array | None = None  # per event, where papers have been taken apart: the size of its paper
    loops: pd.DataFrame | None = (
        None  # node and time of each timed self-loop; only streams of events use them
    )
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def empty(
        cls,
        nodes: pd.Index,
        relations: pd.Index,
        directed: bool,
        labels: pd.Series | None = None,
        num_left: int | None = None,
    ) -> Self:
        return cls(
            nodes=nodes,
            members=np.empty(0, np.int32),
            offsets=np.zeros(1, np.int64),
            weight=np.empty(0),
            relation=np.empty(0, np.int32),
            relations=relations,
            unknown=np.empty((0, 3), np.int32),
            directed=directed,
            labels=labels,
            num_left=num_left,
        )

    def __repr__(self) -> str:
        timed = ", timed" if self.time is not None else ""
        return (
            f"Graph({self.node_count} nodes, {len(self.weight):,} events, "
            f"{len(self.relations)} relation(s), {self.kind}{timed})"
        )

    @property
    def bipartite(self) -> bool:
        return self.num_left is not None

    @property
    def kind(self) -> str:
        if self.bipartite:
            return "two-mode"
        return "directed" if self.directed else "undirected"

    @property
    def node_count(self) -> str:
        """As it is shown: "1,200", or "200 + 1,000" for two modes."""
        if self.num_left is None:
            return f"{self.num_nodes:,}"
        return f"{self.num_left:,} + {self.num_nodes - self.num_left:,}"

    @property
    def period(self) -> float | str | None:
        """The length of a period, if the user has set one."""
        return None

    @cached_property
    def names(self) -> pd.Index:
        """Each node's name as it was typed. This is `nodes`, unless two sides share a name."""
        return self.nodes if self.num_left is None else unmarked(self.nodes, self.num_left)

    @property
    def num_nodes(self) -> int:
        return len(self.nodes)

    @cached_property
    def space(self) -> PairSpace:
        return PairSpace(self.num_nodes, len(self.relations), self.directed, self.num_left)

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @property
    def paper_sizes(self) -> Array:
        """Per event. As `sizes`, unless a split has taken the papers apart into pairs."""
        return self.sizes if self.authors is None else self.authors

    @cached_property
    def find_node(self) -> Lookup:
        return (
            Lookup(self.nodes, "node") if self.num_left is None else TwoModeLookup(self.nodes, self.num_left)
        )

    @cached_property
    def find_relation(self) -> Lookup:
        return Lookup(self.relations, "relation")

    def cells(self, pairs: Pairs) -> Array:
        """Named pairs as rows of positions: relation, source, target; source < target if undirected."""
        source, target, relation = locate(pairs, self.find_node, self.find_relation)
        if relation is None and len(self.relations) > 1 and len(source):
            raise InputError("the graph has several relations: give each pair as (source, target, relation)")
        source, target = self.space.oriented(source, target)
        return np.column_stack([np.zeros_like(source) if relation is None else relation, source, target])

    def check_paper_sizes(self, what: str) -> None:
        """For work that grows with the cube of a paper's size, or that visits its pairs in every sweep."""
        if (largest := self.sizes.max(initial=0)) > MAX_AUTHORS:
            raise InputError(
                f"{what} takes papers of up to {MAX_AUTHORS:,} authors, and one has {largest:,}; "
                "leave the largest out with --max-authors, or use tcop"
            )

    def check_top(self, n: int) -> None:
        require_count("the number of links", n)
        require_room(min(n, self.space.size), "this list of links", "ask for fewer with --top", MAX_TOP)

    def select(self, events: Array) -> Self:
        """The same nodes with the events of a boolean mask, and no self-loops."""
        return replace(
            self,
            members=self.members[np.repeat(events, self.sizes)],
            offsets=np.append(0, np.cumsum(self.sizes[events])),
            weight=self.weight[events],
            relation=self.relation[events],
            time=None if self.time is None else self.time[events],
            authors=None if self.authors is None else self.authors[events],
            loops=None,
        )

    def without_isolated(self) -> Self:
        kept = np.zeros(self.num_nodes, bool)
        kept[self.members] = True
        position = (np.cumsum(kept) - 1).astype(np.int32)
        unknown = self.unknown[kept[self.unknown[:, 1:]].all(axis=1)]
        return replace(
            self,
            nodes=self.nodes[kept],
            members=position[self.members],
            unknown=np.column_stack([unknown[:, 0], position[unknown[:, 1:]]]),
            node_data=None if self.node_data is None else self.node_data[kept],
            labels=None if self.labels is None else self.labels[kept],
            num_left=None if self.num_left is None else int(kept[: self.num_left].sum()),
        )

    def event_pairs(self) -> tuple[Array, Array, Array]:
        """Source, target and event of every pair that an event links."""
        sizes = self.sizes
        count = int((sizes * (sizes - 1) // 2).sum())
        require_room(count, "listing the linked pairs", "leave out the largest papers with --max-authors")
        return _expand(self.members, self.offsets, count)

    def event_cells(self) -> Array:
        """A row of relation, source and target for each pair of each event."""
        source, target, event = self.event_pairs()
        return np.column_stack([self.relation[event], source, target])

    def as_pairs(self) -> Self:
        """Every paper taken apart into links, each with the paper's time, weight and size."""
        if (self.sizes == 2).all():
            return self
        source, target, event = self.event_pairs()
        return replace(
            self,
            members=np.column_stack([source, target]).ravel(),
            offsets=np.arange(len(event) + 1) * 2,
            weight=self.weight[event],
            relation=self.relation[event],
            time=None if self.time is None else self.time[event],
            authors=self.sizes[event],
        )

    def without_links(self, cells: Array) -> Self:
        """Every other link keeps its times, repeats, weights and paper sizes."""
        pairs, removed = self.as_pairs(), np.sort(self.space.keys(*cells.T))
        return pairs.select(~contains(removed, self.space.keys(*pairs.event_cells().T)))

    @cached_property
    def links(self) -> Array:
        """The distinct linked cells, sorted, as (links, 3): relation, source, target."""
        source, target, event = self.event_pairs()
        return self.space.cells_of(distinct(self.space.keys(self.relation[event], source, target)))

    @cached_property
    def link_weights(self) -> Array:
        """For each of `links`, the summed weight of its events."""
        source, target, event = self.event_pairs()
        link = np.searchsorted(
            self.space.keys(*self.links.T), self.space.keys(self.relation[event], source, target)
        )
        return np.bincount(link, self.weight[event], len(self.links))

    def values(self, cells: Array) -> Array:
        """As `outcomes`, with a link's weight in place of its 1."""
        link = np.searchsorted(self.space.keys(*self.links.T), self.space.keys(*cells.T))
        return self.outcomes(cells) * np.append(self.link_weights, 0)[link] + 0.0

    def outcomes(self, cells: Array) -> Array:
        """For each cell 1 (a link), 0 (none) or NaN (unknown)."""
        keys = self.space.keys(*cells.T)
        is_unknown = contains(np.sort(self.space.keys(*self.unknown.T)), keys)
        return np.where(is_unknown, np.nan, contains(self.space.keys(*self.links.T), keys))

    def with_cells(self, links: Array, unknown: Array, weights: Array | None = None) -> Self:
        """The same nodes and relations with other links and unknown cells, untimed."""
        return replace(
            self,
            members=links[:, 1:].ravel().astype(np.int32),
            offsets=np.arange(len(links) + 1) * 2,
            weight=np.ones(len(links)) if weights is None else weights,
            relation=links[:, 0].astype(np.int32),
            unknown=unknown.astype(np.int32),
            time=None,
            authors=None,
            loops=None,
        )

    def named(self, source: Array, target: Array, relation: Array | None = None) -> pd.DataFrame:
        """Positions as a table of names. It has a relation column if there are several."""
        if self.bipartite:
            source, target = self.space.oriented(source, target)
        table = pd.DataFrame({"source": self.names[source], "target": self.names[target]})
        if relation is not None and len(self.relations) > 1:
            table["relation"] = self.relations[relation]
        return table

    def with_labels(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of named pairs with `source_name` and `target_name` added, if the nodes have labels."""
        if self.labels is None:
            return table
        source, target = self.find_node.ends(table["source"].tolist(), table["target"].tolist())
        labels = self.labels.to_numpy()
        return table.assign(source_name=labels[source], target_name=labels[target])

    def fingerprint(self) -> str:
        """A digest of the names, the links and the unknown cells."""
        kind = self.directed if self.num_left is None else f"{self.num_left} left"
        names = repr([list(map(str, self.names)), list(map(str, self.relations)), kind])
        return digest(
            [np.frombuffer(names.encode(), np.uint8), self.links, np.sort(self.space.keys(*self.unknown.T))]
        )

    def to_array(self, weighted: bool = False) -> Array:
        """(relations, nodes, nodes): a link's 1 or its weight, 0 for none, NaN if unknown or no pair can exist."""
        shape = (len(self.relations), self.num_nodes, self.num_nodes)
        require_room(np.prod(shape, dtype=float), "the dense matrix", "use to_frame()")
        array = np.zeros(shape)
        weights = self.link_weights if weighted else 1
        for (relation, source, target), value in ((self.links.T, weights), (self.unknown.T, np.nan)):
            array[relation, source, target] = value
            if not self.directed:
                array[relation, target, source] = value
        possible = self.space.mask()
        array[:, ~(possible if self.directed else possible | possible.T)] = np.nan
        return array

    def to_frame(self) -> pd.DataFrame:
        """One row for each pair of each event: source, target, [relation], [time], weight."""
        source, target, event = self.event_pairs()
        table = self.named(source, target, self.relation[event])
        if self.time is not None:
            table["time"] = self.time[event]
        return table.assign(weight=self.weight[event])

    def to_networkx(self) -> "nx.Graph":
        """A simple graph with an edge for each pair linked in any relation.

        The nodes of a two-mode graph have networkx's `bipartite` attribute: 0 on the left, 1 on the right.
        """
        import networkx as nx

        graph = nx.DiGraph() if self.directed else nx.Graph()
        graph.add_nodes_from(self.nodes)
        if self.num_left is not None:
            graph.add_nodes_from(self.nodes[: self.num_left], bipartite=0)
            graph.add_nodes_from(self.nodes[self.num_left :], bipartite=1)
        graph.add_edges_from(zip(self.nodes[self.links[:, 1]], self.nodes[self.links[:, 2]]))
        return graph


AnyGraph = TypeVar("AnyGraph", bound=Graph)


def distinct(keys: Array) -> Array:
    """Sorted distinct integers. np.unique hashes, which is several times slower on millions of keys."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]


def contains(sorted_keys: Array, keys: Array) -> Array:
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    return sorted_keys[np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)] == keys


@kernel
def _expand(members: Array, offsets: Array, count: int) -> tuple[Array, Array, Array]:
    source, target, event = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.int32)
    row = 0
    for e in range(len(offsets) - 1):
        for first in range(offsets[e], offsets[e + 1]):
            for second in range(first + 1, offsets[e + 1]):
                source[row], target[row], event[row] = members[first], members[second], e
                row += 1
    return source, target, event
