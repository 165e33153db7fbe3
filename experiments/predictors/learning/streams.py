"""The supervised model of a stream: who interacts next, repeats included."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from experiments.predictors.learning.attribution import contributions
from experiments.predictors.learning.classifiers import Stratum, log_odds, trained, usual_rows
from experiments.predictors.learning.event_inputs import event_inputs
from experiments.predictors.learning.pair_inputs import Inputs, as_matrix
from experiments.splits.dataset import Dataset
from experiments.splits.events import Events, ends_of
from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.graph import Graph
from linkprob.io.joining import with_more
from linkprob.names import Pairs

MOST_EXAMPLES = 40_000
NEGATIVES_PER_EVENT = 2
WARM_UP = 0.1  # the share of the events that have too little history to learn from
QUESTIONS_PER_BLOCK = 500_000


def _history(graph: Graph) -> Events:
    events = Events.of(graph)
    return events.both_ways() if graph.space.symmetric else events


def learn_stream(data: Dataset, classifier: Any, seed: int) -> "StreamModel":
    """Each event is set against events from the same source, at the same time, to random targets."""
    past, rng = _history(data), np.random.default_rng(seed)
    span = past.time[-1] - past.time[0] if len(past.time) else 0
    if not span:
        raise InputError(f"{data.name}: supervised needs events at several times to learn from")
    later = np.arange(int(WARM_UP * len(past.time)), len(past.time))
    asked = past.take(np.tile(rng.permutation(later)[:MOST_EXAMPLES], 1 + NEGATIVES_PER_EVENT))
    labels = np.arange(len(asked.time)) < len(asked.time) // (1 + NEGATIVES_PER_EVENT)
    asked.target[~labels] = rng.choice(data.space.targets, (~labels).sum())
    columns = as_matrix(event_inputs(past, asked, data.num_nodes, span))
    return StreamModel(
        data, span, Stratum(trained(classifier, columns, labels), 0.0, usual_rows(columns, labels))
    )


@dataclass(frozen=True)
class StreamModel:
    """Its scores rank the targets of a source that acts. They are no probabilities."""

    graph: Graph
    span: float  # of the events that it learnt on: its unit of time
    learnt: Stratum

    takes_loops = True

    def update(self, events: Any) -> "StreamModel":
        """The same model, with these events in its history too."""
        return replace(self, graph=with_more(self.graph, events))

    def score(self, pairs: Pairs) -> Array:
        """Just after the latest event."""
        return self.score_at(pairs, None)

    def score_at(self, pairs: Pairs, times: Any) -> Array:
        """Each pair at its time, from the events strictly before that."""
        past, asked = self._ask(pairs, times)
        blocks = np.array_split(np.arange(len(asked.time)), len(asked.time) // QUESTIONS_PER_BLOCK + 1)
        ways = [asked, Events(asked.target, asked.source, asked.time)][: 1 + self.graph.space.symmetric]
        odds = [
            [log_odds(self.learnt.model, as_matrix(self._inputs(past, way.take(block)))) for block in blocks]
            for way in ways
        ]
        return expit(np.mean([np.concatenate(parts) for parts in odds], axis=0))

    def explain(self, u: Hashable, v: Hashable) -> pd.Series:
        """Each input's share of the log-odds that u, were it to act now, would choose v."""
        return contributions(self.learnt, self._inputs(*self._ask([(u, v)], None)))

    def _ask(self, pairs: Pairs, times: Any) -> tuple[Events, Events]:
        past, (source, target) = _history(self.graph), ends_of(self.graph, pairs)
        if times is None:
            times = past.time[-1] + np.median(np.diff(np.unique(past.time)))
        elif np.shape(times) not in ((), source.shape):
            raise InputError(f"score_at needs one time, or one for each of the {len(source):,} pairs")
        return past, Events(source, target, np.full(len(source), times, float))

    def _inputs(self, past: Events, asked: Events) -> Inputs:
        return event_inputs(past, asked, self.graph.num_nodes, self.span)
