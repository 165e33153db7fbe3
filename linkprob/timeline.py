"""The periods of a timed graph, with each node's first and each link's."""

from dataclasses import dataclass

import numpy as np

from linkprob.compiled import Array
from linkprob.graph import Graph, distinct
from linkprob.periods import find_periods


@dataclass(frozen=True, eq=False)
class Timeline:
    starts: Array  # the first time in each period
    entry: Array  # (N,): the period of each node's first link, or 0 if it has none

    @classmethod
    def of(cls, graph: Graph, period: float | str | None) -> "Timeline | None":
        """None unless the times make two periods or more."""
        starts = find_periods(graph, period).starts
        if len(starts) < 2:
            return None
        entry = np.full(graph.num_nodes, len(starts))
        np.minimum.at(entry, graph.members, np.repeat(_periods_of(graph, starts), graph.sizes))
        return cls(starts, entry % len(starts))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def present(self) -> Array:
        """(T, N): whether the node has entered."""
        return np.arange(len(self))[:, None] >= self.entry

    def links(self, graph: Graph) -> tuple[Array, Array]:
        """The period and the cell of each link. A pair is listed once for every period in which it is linked."""
        source, target, event = graph.event_pairs()
        keys = graph.space.keys(graph.relation[event], source, target)
        keys, periods = np.divmod(
            distinct(keys * len(self) + _periods_of(graph, self.starts)[event]), len(self)
        )
        return periods, graph.space.cells_of(keys)


def _periods_of(graph: Graph, starts: Array) -> Array:
    """Of each event. One without a time counts as the oldest."""
    assert graph.time is not None
    return np.searchsorted(starts[1:], np.nan_to_num(graph.time, nan=-np.inf), side="right")
