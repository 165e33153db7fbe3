"""A timed graph as a sequence of events between two nodes, self-loops included."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linkprob.compiled import Array
from linkprob.graph import AnyGraph, Graph
from linkprob.names import Pairs, columns_of


class Events(NamedTuple):
    source: Array  # positions among the graph's nodes
    target: Array
    time: Array

    @classmethod
    def of(cls, graph: Graph) -> "Events":
        """In order of time, and of the nodes within one time. Those without a time are left out."""
        assert graph.time is not None
        source, target, event = graph.event_pairs()
        (source, target), time = graph.space.oriented(source, target), graph.time[event]
        if graph.loops is not None:
            looped = graph.find_node(graph.loops["node"].tolist())
            source, target, time = (
                np.append(source, looped),
                np.append(target, looped),
                np.append(time, graph.loops["time"]),
            )
        order = np.lexsort((target, source, time))
        return cls(source, target, time).take(order[~np.isnan(time[order])])

    def take(self, which: Array | slice) -> "Events":
        return Events(self.source[which], self.target[which], self.time[which])

    def both_ways(self) -> "Events":
        """Each event followed by its reverse, as for an undirected graph."""
        ends = np.column_stack([self.source, self.target])
        return Events(ends.ravel(), ends[:, ::-1].ravel(), np.repeat(self.time, 2))


def between(graph: AnyGraph, first: float, end: float) -> AnyGraph:
    """The same nodes with the events and self-loops from `first` on and before `end`."""
    assert graph.time is not None
    loops = graph.loops
    if loops is not None:
        loops = loops[(first <= loops["time"]) & (loops["time"] < end)]
    time = np.nan_to_num(graph.time, nan=-np.inf)
    return replace(graph.select((first <= time) & (time < end)), loops=loops)


def ends_of(graph: Graph, pairs: Pairs) -> tuple[Array, Array]:
    """Their positions. Unlike `graph.cells`, this keeps each pair's order and takes self-loops."""
    if graph.bipartite:
        _, source, target = graph.cells(pairs).T
        return source, target
    sources, targets, *_ = columns_of(pairs)
    return graph.find_node(sources), graph.find_node(targets)
