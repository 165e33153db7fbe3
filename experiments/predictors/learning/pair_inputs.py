"""What the supervised model knows of a pair that is not yet linked."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

import tcop
from experiments.predictors.learning.structure import (
    INCOMING,
    OUTGOING,
    WALK_LENGTHS,
    shared_neighbours,
    surroundings,
    walks,
)
from linkprob.arithmetic import ratio
from linkprob.compiled import Array
from linkprob.graph import Graph
from linkprob.pair_sampling import are_near, are_within_three_steps
from linkprob.pairs import as_cells
from linkprob.scoring import Fitted, named_rows
from tcop.fitting import applies_to, options_of
from tcop.history import History
from tcop.tuning import START

Inputs = dict[str, Array]  # by name; each is (cells,), or (cells, columns) where several belong together
NODE_HALF_LIVES = (0.5, 2)  # in periods
WALK_HALF_LIFE, SHORT_HALF_LIFE = 2.0, 0.4
LATEST_ALLOCATION = "decayed allocation of the latest links"
FAR, MIDDLE, NEAR, REVERSE = range(4)  # the kinds of pair that are sampled, and so learnt, apart

# Inputs are logarithms. These stand in for 0, a little below each input's usual values.
NODE_FLOOR = 0.02
USUAL_FLOOR = 1e-4
WALK_FLOOR = 1e-3
FLOORS = {"tcop": 1e-9, "cop": 1e-9} | dict.fromkeys(
    ("katz", "decayed-allocation", "t-flow", LATEST_ALLOCATION), 1e-10
)
EXTRA_SCALE = 1e9  # other models' scores may have either sign, so arcsinh takes the logarithm's place
REPEATED_WITHOUT_TIME = ("cop", "time-score", "link-score")  # without times, other inputs say what these do


class PairInputs:
    """The measures that apply to the graph, other models' scores, walks, and facts about each end."""

    def __init__(
        self, graph: Graph, period: float | str | None, measures: Iterable[str], extra: Mapping[str, Fitted]
    ) -> None:
        self.history, self.extra = History(graph, period), extra
        is_timed = graph.time is not None
        # An input must mean the same in every period, so nothing is tuned.
        self.scorers = {
            name: tcop.fit(self.history, name, **START._asdict() if "gamma" in options_of(name) else {})
            for name in measures
            if applies_to(name, graph) and (is_timed or name not in REPEATED_WITHOUT_TIME)
        }
        if is_timed and "decayed-allocation" in self.scorers:
            self.scorers[LATEST_ALLOCATION] = tcop.fit(
                self.history, "decayed-allocation", half_life=SHORT_HALF_LIFE, gamma=START.gamma
            )
        self._weights = self.history.weights("decay", WALK_HALF_LIFE, START.gamma)
        self._clustering, self._ball, self._component = surroundings(self.history)

    def __call__(self, cells: Array) -> Inputs:
        graph, (_, source, target) = self.history.graph, cells.T
        inputs = {}
        for name, scorer in self.scorers.items():
            # Probabilities shrink as the graph grows; times N they keep their meaning between periods.
            scale = len(scorer.nodes) if isinstance(scorer, tcop.TCOP) else 1
            inputs[name] = np.log(scale * scorer.score_cells(cells) + FLOORS.get(name, USUAL_FLOOR))
        for name, fitted in self.extra.items():
            inputs[name] = np.arcsinh(EXTRA_SCALE * np.asarray(fitted.score(named_rows(graph, cells))))
        names = [*(f"walks of {length} steps" for length in WALK_LENGTHS), "walks of any length"]
        inputs |= zip(names, np.log(walks(self.history, self._weights, source, target) + WALK_FLOOR).T)
        ends = source.astype(np.int64), target.astype(np.int64)
        shared = np.log1p(shared_neighbours(*ends, self.history.rows, self._clustering, self._ways))
        inputs["links among common neighbours"] = shared[:, :2]
        if graph.directed:
            inputs["two-step paths by direction"] = shared[:, 2:]
        inputs["same component"] = self._component[source] == self._component[target]
        return inputs | self._of_ends(source, target)

    def _of_ends(self, source: Array, target: Array) -> Inputs:
        inputs = {}
        for name, facts in self._by_node.items():
            first, second = facts[source], facts[target]
            if self.history.graph.space.symmetric:
                first, second = np.minimum(first, second), np.maximum(first, second)
            gaps = (
                [(first - second) ** 2] if name in ("time since a link", "time since the first link") else []
            )
            inputs[name] = np.column_stack([first, second, *gaps])
        return inputs

    def kinds(self, cells: Array) -> Array:
        _, source, target = cells.T
        kinds = np.where(are_near(self.history, source, target), NEAR, FAR)
        if not self.history.graph.bipartite:
            kinds[(kinds == FAR) & are_within_three_steps(self.history, source, target)] = MIDDLE
        if self.history.graph.directed:
            kinds[self.history.graph.outcomes(cells[:, [0, 2, 1]]) == 1] = REVERSE
        return kinds

    @cached_property
    def _ways(self) -> Array:
        history, neighbours = self.history, self.history.rows.neighbours
        if not history.graph.directed:
            return np.zeros(len(neighbours), np.int8)
        nodes = np.repeat(np.arange(len(history.degree)), history.degree)
        outgoing, incoming = (
            history.graph.outcomes(as_cells(*ends)) == 1
            for ends in ((nodes, neighbours), (neighbours, nodes))
        )
        return (OUTGOING * outgoing + INCOMING * incoming).astype(np.int8)

    @cached_property
    def _by_node(self) -> Inputs:
        """Where each node stands, and how much, how lately and in how large groups it has linked."""
        history, graph = self.history, self.history.graph
        ages, weight = np.repeat(history.event_ages, graph.sizes), np.repeat(graph.weight, graph.sizes)
        # In a directed graph the members alternate, and what a node sends is counted apart from what it gets.
        roles = [slice(0, None, 2), slice(1, None, 2)] if graph.directed else [slice(None)]
        half_lives = (np.inf,) if graph.time is None else NODE_HALF_LIVES
        events = [
            np.bincount(graph.members[role], (weight * 0.5 ** (ages / half_life))[role], graph.num_nodes)
            for half_life in half_lives
            for role in roles
        ]
        recent = history.by_node(0.5**history.ages)
        facts = {
            "degree": history.degree,
            "events": np.column_stack(events),
            "neighbours' degree": history.by_node(recent[history.rows.neighbours])
            / np.maximum(history.degree, 1),
            "clustering": self._clustering,
            "nodes within two steps": self._ball,
            "size of the component": np.bincount(self._component)[self._component],
        }
        if graph.time is not None:
            idle, tenure = np.full(graph.num_nodes, ages.max(initial=0)), np.zeros(graph.num_nodes)
            np.minimum.at(idle, graph.members, ages)
            np.maximum.at(tenure, graph.members, ages)
            facts |= {
                "recent degree": recent,
                "time since a link": idle + 1,
                "time since the first link": tenure + 1,
                "size of recent papers": self._paper_sizes(),
                "share of the partners' links": self._share_of_partners(),
            }
        return {name: np.log(values + NODE_FLOOR) for name, values in facts.items()}

    def _paper_sizes(self) -> Array:
        graph = self.history.graph
        fading = np.repeat(0.5**self.history.event_ages, graph.sizes)
        authors = np.bincount(
            graph.members, fading * np.repeat(graph.paper_sizes, graph.sizes), graph.num_nodes
        )
        return ratio(authors, np.bincount(graph.members, fading, graph.num_nodes))

    def _share_of_partners(self) -> Array:
        """The chance that a walk of two steps comes back: high for the head of a group, low for its members."""
        history = self.history
        weights = history.weights("decay", *START)
        strength = history.by_node(weights)
        return ratio(history.by_node(weights * ratio(weights, strength[history.rows.neighbours])), strength)


def kinds_in(graph: Graph) -> list[int]:
    return [FAR, NEAR, *[MIDDLE] * (not graph.bipartite), *[REVERSE] * graph.directed]


def as_matrix(inputs: Inputs) -> Array:
    return np.column_stack([np.asarray(values, np.float32) for values in inputs.values()])
