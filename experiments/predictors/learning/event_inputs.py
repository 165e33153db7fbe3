"""What the supervised model knows of a possible event: the events strictly before its time, replayed in order."""

from typing import NamedTuple

import numpy as np

from experiments.predictors.learning.pair_inputs import Inputs
from experiments.splits.events import Events
from linkprob.compiled import Array, inner, kernel
from linkprob.graph import contains, distinct

HALF_LIVES = np.logspace(-5, 0, 6)  # as shares of the span that was learnt on
WALK_HALF_LIVES = np.array([1e-3, 2e-2, 0.5])
PARTNERS = 24  # a node's latest ones, through which walks are followed
LONG_AGO = 1e3  # in spans: the time since an event that never was
FLOOR = 1e-8
COUNTERS = (
    "the pair's events",
    "the reverse pair's events",
    "what the source sent",
    "what the target got",
    "what the source got",
    "what the target sent",
    "all events",
)
# Of a counter: the time of its last event, of the one before and of its first; the events in all before its
# last; the distinct pairs; and then a decayed count for each half-life.
LAST, BEFORE, FIRST, PLACE, PAIRS, COUNTS = range(6)


class Partners(NamedTuple):
    """Each node's latest partners in either direction, the latest first."""

    nodes: Array  # (N, PARTNERS); -1 where there are fewer
    times: Array


def event_inputs(past: Events, asked: Events, nodes: int, span: float) -> Inputs:
    """`past` is in order of time."""
    pairs = distinct(past.source.astype(np.int64) * nodes + past.target)
    unseen, sent, got, everything = (
        len(pairs),
        len(pairs) + 1,
        len(pairs) + 1 + nodes,
        len(pairs) + 1 + 2 * nodes,
    )

    def pair(source: Array, target: Array) -> Array:
        keys = source.astype(np.int64) * nodes + target
        return np.where(contains(pairs, keys), np.searchsorted(pairs, keys), unseen)

    order = np.argsort(asked.time, kind="stable")
    source, target, time = (part[order] for part in asked)
    read = [
        pair(source, target),
        pair(target, source),
        sent + source,
        got + target,
        got + source,
        sent + target,
    ]
    written = [pair(past.source, past.target), sent + past.source, got + past.target]
    origin = past.time[0] if len(past.time) else 0.0
    counters, walks = _replay(
        np.column_stack([past.source, past.target, *written, np.full(len(past.time), everything)]),
        (past.time - origin) / span,
        np.column_stack([source, target, *read, np.full(len(time), everything)]),
        (time - origin) / span,
        np.searchsorted(past.time, time, side="left"),
        nodes,
        everything + 1,
    )
    back = np.argsort(order)
    counters, walks = np.log(counters[back] + np.float32(FLOOR)), np.log(walks[back] + np.float32(FLOOR))
    # The whole stream's age and size only grow, so they say nothing that would still hold later.
    inputs = {name: counters[:, index] for index, name in enumerate(COUNTERS[:-1])}
    inputs[COUNTERS[-1]] = counters[:, -1, [LAST, COUNTS + 1, COUNTS + 2]]
    return inputs | {
        "place among the latest partners": walks[:, :2],
        "recent walks of 2 steps": walks[:, 2 : 2 + len(WALK_HALF_LIVES)],
        "recent walks of 3 steps": walks[:, 2 + len(WALK_HALF_LIVES) :],
        "self-loop": asked.source == asked.target,
    }


@kernel
def _replay(
    events: Array, event_times: Array, asked: Array, times: Array, known: Array, nodes: int, num_counters: int
) -> tuple[Array, Array]:
    """Rows of `events` and `asked` are a source, a target and counters. Each question sees `known` events."""
    state = np.zeros((num_counters, COUNTS + len(HALF_LIVES)))
    state[:, :PLACE] = -LONG_AGO
    partners = Partners(np.full((nodes, PARTNERS), -1), np.zeros((nodes, PARTNERS)))
    counters = np.empty((len(asked), asked.shape[1] - 2, state.shape[1]), np.float32)
    walks = np.zeros((len(asked), 2 + 2 * len(WALK_HALF_LIVES)), np.float32)
    reaching, done = np.full(nodes, -1.0), 0
    for question in range(len(asked)):
        for event in range(done, known[question]):
            _count(state, events[event, 2:], event_times[event], event)
            _remember(partners, events[event, 0], events[event, 1], event_times[event])
            _remember(partners, events[event, 1], events[event, 0], event_times[event])
        done = known[question]
        for index in range(counters.shape[1]):
            _read(state[asked[question, 2 + index]], times[question], done, counters[question, index])
        _walk(partners, asked[question, 0], asked[question, 1], times[question], reaching, walks[question])
    return counters, walks


@inner
def _count(state: Array, counters: Array, time: float, place: int) -> None:
    """The first of the counters is the pair's."""
    is_new_pair = state[counters[0], PAIRS] == 0
    for counter in counters:
        own = state[counter]
        for index in range(len(HALF_LIVES)):
            own[COUNTS + index] = 1 + own[COUNTS + index] * np.exp2((own[LAST] - time) / HALF_LIVES[index])
        if not own[PAIRS]:
            own[FIRST] = time
        if time > own[LAST]:
            own[BEFORE], own[LAST], own[PLACE] = own[LAST], time, place
        own[PAIRS] += is_new_pair


@inner
def _read(own: Array, time: float, place: int, into: Array) -> None:
    for index in (LAST, BEFORE, FIRST):
        into[index] = time - own[index]
    into[PLACE], into[PAIRS] = place - own[PLACE] if own[PAIRS] else 1e9, own[PAIRS]
    for index in range(len(HALF_LIVES)):
        into[COUNTS + index] = own[COUNTS + index] * np.exp2((own[LAST] - time) / HALF_LIVES[index])


@inner
def _remember(partners: Partners, node: int, other: int, time: float) -> None:
    if node == other:
        return
    nodes, times, place = partners.nodes[node], partners.times[node], 0
    while place < PARTNERS - 1 and nodes[place] != other and nodes[place] >= 0:
        place += 1
    for later in range(place, 0, -1):
        nodes[later], times[later] = nodes[later - 1], times[later - 1]
    nodes[0], times[0] = other, time


@inner
def _walk(partners: Partners, u: int, v: int, time: float, reaching: Array, into: Array) -> None:
    """A walk fades with the summed age of its steps. `reaching` is -1 throughout, before and after."""
    nodes, times = partners.nodes, partners.times
    into[0] = into[1] = 2 * PARTNERS
    for place in range(PARTNERS):
        if nodes[v, place] >= 0:
            reaching[nodes[v, place]] = time - times[v, place]
            if nodes[v, place] == u:
                into[1] = 1 + place
    for place in range(PARTNERS):
        a, age = nodes[u, place], time - times[u, place]
        if a == v:
            into[0] = 1 + place
        elif a >= 0:
            if reaching[a] >= 0:
                _add_faded(into[2:], age + reaching[a])
            for onward in range(PARTNERS):
                b = nodes[a, onward]
                if b >= 0 and b != u and reaching[b] >= 0:
                    _add_faded(into[2 + len(WALK_HALF_LIVES) :], age + time - times[a, onward] + reaching[b])
    for place in range(PARTNERS):
        if nodes[v, place] >= 0:
            reaching[nodes[v, place]] = -1


@inner
def _add_faded(totals: Array, age: float) -> None:
    for index in range(len(WALK_HALF_LIVES)):
        totals[index] += np.exp2(-age / WALK_HALF_LIVES[index])
