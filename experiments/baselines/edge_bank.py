"""EdgeBank (Poursafaei et al., 2022): a pair is predicted if it has been seen before."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from experiments.splits.dataset import Dataset
from experiments.splits.events import Events, ends_of
from experiments.splits.stream import RANDOM, score_stream, stream_task
from linkprob.compiled import Array
from linkprob.graph import Graph, contains
from linkprob.io.joining import with_more
from linkprob.metrics import Ranking
from linkprob.names import Pairs

WINDOWS = (1.0, 0.15)  # the share of the latest events that is remembered, in the paper's two variants


class EdgeBank:
    """A baseline for streams, which knows nothing of new links.

    Left out, `window` is whichever of the paper's two does better on the end of the training events.
    """

    cores = 1

    def __init__(self, window: float | None = None) -> None:
        self.window = window

    def fit(self, train: Graph, seed: int = 0) -> "_Memory":
        if self.window is not None or Dataset.of(train).split != "stream":
            return _Memory(train, self.window or 1.0)
        task = stream_task(Dataset.of(train), seed)
        asked = task.views[RANDOM]

        def precision(window: float) -> float:
            scores = score_stream(_Memory(task.train, window), task, np.arange(len(task.cells)))
            return float(Ranking(scores[task.labels], scores[asked & ~task.labels]).average_precision())

        return _Memory(train, max(WINDOWS, key=precision))


@dataclass(frozen=True)
class _Memory:
    graph: Graph
    window: float

    takes_loops = True

    def update(self, events: Any) -> "_Memory":
        return _Memory(with_more(self.graph, events), self.window)

    def score(self, pairs: Pairs) -> Array:
        graph, space = self.graph, self.graph.space
        source, target, _ = graph.event_pairs()
        if graph.time is not None:
            events = Events.of(graph)
            source, target, _ = events.take(events.time >= np.quantile(events.time, 1 - self.window))
        seen, (first, second) = np.sort(space.keys(0 * source, source, target)), ends_of(graph, pairs)
        return contains(seen, space.keys(0 * first, first, second)).astype(float)
