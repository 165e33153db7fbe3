"""The junction-tree computation for one pair, step by step, as in the paper's Appendix B."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations, compress
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np
import pandas as pd

from linkprob.arithmetic import ratio
from linkprob.compiled import Array
from tcop.model.local_model import LocalModel, normalised

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Nodes = tuple[Hashable, ...]
Positions = tuple[int, ...]


@dataclass(frozen=True)
class Table:
    nodes: Nodes
    values: Array  # one axis per node

    def __str__(self) -> str:
        """The states that have mass, each named by the nodes that are on."""
        return "\n".join(
            f"    {value:<12.6g} {_names(tuple(compress(self.nodes, state))) if any(state) else 'none on'}"
            for state, value in np.ndenumerate(self.values)
            if value
        )


@dataclass(frozen=True)
class Message:
    direction: str  # "up" or "down"
    sender: Nodes
    receiver: Nodes
    table: Table  # over the separator


@dataclass(frozen=True, repr=False)
class Explanation:
    pair: Nodes
    score: float
    neighbourhood: nx.Graph  # edges have a "weight": their share of the whole graph's weight
    potentials: list[Table]  # one per maximal clique
    junction_tree: nx.DiGraph  # from the root down; edges have a "separator"
    messages: list[Message]  # in the order sent
    beliefs: list[Table]  # the marginal of each clique of the tree
    marginals: pd.Series  # P(x = 1) for each node
    joint: float  # P(both on)

    @property
    def cliques(self) -> list[Nodes]:
        return [table.nodes for table in self.potentials]

    @property
    def separators(self) -> list[Nodes]:
        return [separator for *_, separator in self.junction_tree.edges(data="separator")]

    def plot(self) -> "Figure":
        from tcop.model.plots import plot_explanation

        return plot_explanation(self.pair, self.score, self.neighbourhood, self.junction_tree, self.marginals)

    def __repr__(self) -> str:
        u, v = self.pair
        edges = [f"  {a} - {b}: {weight:.6g}" for a, b, weight in self.neighbourhood.edges(data="weight")]
        tree = [
            f"  {_names(parent)} - {_names(child)}, separator {_names(separator)}"
            for parent, child, separator in self.junction_tree.edges(data="separator")
        ]
        sections = {
            f"TCOP({u}, {v}) = {self.score:.6g}": [],
            "Neighbourhood (edge weights as shares of the whole graph's)": edges
            or ["  no short path joins the pair"],
            "Cliques and their potentials (linkprob's own construction, unless you supplied one)": [
                f"  {_names(table.nodes)}\n{table}" for table in self.potentials
            ],
            "Junction tree": tree or ["  a single clique"],
            "Messages": [
                f"  {message.direction}: {_names(message.sender)} -> {_names(message.receiver)}\n{message.table}"
                for message in self.messages
            ],
            "Marginals": [f"  P({node} = 1) = {value:.6g}" for node, value in self.marginals.items()],
            f"Joint: P({u} = 1, {v} = 1) = {self.joint:.6g}": [],
            f"Product of the two marginals: {self.marginals.iloc[0] * self.marginals.iloc[1]:.6g}": [],
        }
        return "\n\n".join("\n".join([title, *lines]) for title, lines in sections.items())


def _names(nodes: Nodes) -> str:
    return "{" + ", ".join(map(str, nodes)) + "}"


def _junction_tree(graph: nx.Graph) -> nx.DiGraph:
    cliques = sorted(
        tuple(sorted(clique)) for clique in nx.find_cliques(nx.complete_to_chordal_graph(graph)[0])
    )
    overlaps = nx.empty_graph(cliques)
    overlaps.add_weighted_edges_from((a, b, len(set(a) & set(b))) for a, b in combinations(cliques, 2))
    tree = nx.maximum_spanning_tree(overlaps)
    return nx.bfs_tree(tree, max(cliques, key=tree.degree))


def _marginal(table: Array, onto: Positions) -> Array:
    return table.sum(axis=tuple(i for i in range(table.ndim) if i not in onto), keepdims=True)


def _pass_up(tree: nx.DiGraph, beliefs: dict[Positions, Array]) -> dict[tuple[Positions, Positions], Array]:
    sent = {}
    for parent, child in reversed(list(tree.edges)):
        sent[child, parent] = _marginal(beliefs[child], parent)
        beliefs[parent] = beliefs[parent] * sent[child, parent]
    return sent


def explain(model: LocalModel, pair: Nodes, score: float) -> Explanation:
    graph = nx.from_numpy_array(model.weights)
    tree, count = _junction_tree(graph), len(model.nodes)
    root = next(iter(tree))
    start = {clique: np.ones([1 + (i in clique) for i in range(count)]) for clique in tree}
    for clique, potential in zip(model.cliques, model.tables):
        start[next(home for home in tree if set(clique) <= set(home))] *= potential

    beliefs = dict(start)
    up, down = _pass_up(tree, beliefs), {}
    for parent, child in tree.edges:
        onto, received = _marginal(beliefs[parent], child), up[child, parent]
        down[parent, child] = ratio(onto, received)
        beliefs[child] = beliefs[child] * down[parent, child]

    # The pair need not share a clique, so its joint takes a second pass with both nodes held on.
    on = np.indices((2, 2)).prod(axis=0).reshape(2, 2, *[1] * (count - 2))
    held = {
        clique: table * on[tuple(slice(None) if i in clique else slice(1, 2) for i in (0, 1))]
        for clique, table in start.items()
    }
    _pass_up(tree, held)

    def names(clique: Positions) -> Nodes:
        return tuple(model.nodes[i] for i in clique)

    def named(table: Array) -> Table:
        return Table(names(tuple(i for i in range(count) if table.shape[i] == 2)), table.squeeze())

    final = {clique: normalised(table, model.nodes) for clique, table in beliefs.items()}
    marginals = [_marginal(final[next(c for c in tree if i in c)], (i,)).ravel()[1] for i in range(count)]
    named_tree = nx.relabel_nodes(tree, names)
    for parent, child in tree.edges:
        named_tree.edges[names(parent), names(child)]["separator"] = named(up[child, parent]).nodes
    return Explanation(
        pair=pair,
        score=score,
        neighbourhood=nx.relabel_nodes(graph, dict(enumerate(model.nodes))),
        potentials=[named(table) for table in model.tables],
        junction_tree=named_tree,
        messages=[
            Message(direction, names(sender), names(receiver), named(table))
            for direction, sent in (("up", up), ("down", down))
            for (sender, receiver), table in sent.items()
        ],
        beliefs=[named(table) for table in final.values()],
        marginals=pd.Series(marginals, index=pd.Index(model.nodes, tupleize_cols=False)),
        joint=float(held[root].sum() / beliefs[root].sum()),
    )
