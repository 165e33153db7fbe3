"""`predict`: scores for given pairs, or the best links, from any model."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from experiments.loading import load_for
from experiments.predictors.choice import choose_model
from experiments.predictors.lookup import Predictor
from experiments.predictors.measures import Measure
from experiments.predictors.registry import as_predictor
from linkprob.compiled import Array
from linkprob.errors import InputError, log
from linkprob.graph import Graph
from linkprob.limits import require_room
from linkprob.names import Pairs
from linkprob.scoring import (
    APPROXIMATE_OR_FEWER,
    DEFAULT_TOP,
    Leaders,
    ScoreCells,
    approximate_notice,
    best_cells,
    best_for_each,
    checked_scores,
)

MAX_SCORED_CELLS = 20_000_000  # by a model that has no search of its own
MAX_CELLS_FOR_EACH_NODE = 500_000_000  # by one that has
SHORTLIST = 50_000
SHORTLIST_PER_LINK = 5


def predict(
    data: Any,
    model: Any = None,
    *,
    top: int = DEFAULT_TOP,
    node: Hashable | list[Hashable] | None = None,
    each_node: bool = False,
    pairs: Pairs | None = None,
    linked: bool = False,
    approximate: bool = False,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Fit a model to the whole graph, and return source, target, [relation] and score.

    With `pairs`, one row for each, in order. Otherwise the `top` unlinked pairs: of one `node` if
    given, and of the pairs that are already `linked` if that is set. The list is exact, and is refused
    before the fit if that would take too long; `approximate` allows a shortlist. `options` go to `load`.

    With a list of nodes, or `each_node`, the `top` pairs of every one, under the columns node and rank.
    Without a model, the one is used that suits the graph, and the log says which.
    """
    named = {} if model is None else {"the model": as_predictor(model)}
    graph = load_for(named, data, **options)
    if pairs is not None and not hasattr(pairs, "__len__"):
        pairs = list(pairs)
    request = Request(top, node, pairs, linked, approximate, each_node)
    predictor = named.get("the model") or as_predictor(request.default_model(graph))
    request.check(graph, predictor)
    return request.answer(predictor.fit(graph, seed), graph)


@dataclass(frozen=True)
class Request:
    """What `predict` is asked for."""

    top: int
    node: Hashable | list[Hashable] | None
    pairs: Pairs | None
    linked: bool
    approximate: bool
    each_node: bool = False

    def __post_init__(self) -> None:
        if self.pairs is not None and (self.node is not None or self.linked or self.each_node):
            raise InputError(
                "--pairs scores exactly the rows given; leave out --node, --each-node and --linked"
            )
        if self.each_node and self.node is not None:
            raise InputError("--each-node lists the links of every node; leave out --node")
        if self.approximate and not self._ranks_all_pairs:
            raise InputError(
                "--pairs, --node, --each-node and --linked are always exact; leave out --approximate"
            )

    @property
    def _ranks_all_pairs(self) -> bool:
        return self.pairs is None and self.node is None and not self.linked and not self.each_node

    def _listed_nodes(self, graph: Graph) -> Array | None:
        """Their positions, if each of several nodes gets a list of its own."""
        if self.each_node:
            return np.array(graph.space.sources)
        if isinstance(self.node, Hashable):
            return None
        return np.array([graph.find_node.one(name) for name in self.node], int)

    def _cells_to_score(self, graph: Graph) -> int:
        if self.pairs is not None:
            return len(self.pairs)  # type: ignore[arg-type]
        if self._ranks_all_pairs:
            return min(graph.space.size, _shortlist_size(self.top)) if self.approximate else graph.space.size
        nodes = self._listed_nodes(graph)
        return (1 if nodes is None else len(nodes)) * len(graph.relations) * len(graph.space.targets)

    def default_model(self, graph: Graph) -> str:
        name, why = choose_model(graph, self._cells_to_score(graph), self.linked)
        log.warning(f"using --model {name}, as {why}")
        return name

    def check(self, graph: Graph, predictor: Predictor | None = None) -> None:
        """Find a mistake before the long work, not after it."""
        graph.check_top(self.top)
        if self.pairs is not None:
            graph.cells(self.pairs)
        if self._listed_nodes(graph) is not None:
            is_fast = predictor is None or hasattr(predictor, "check_ranking")
            limit = MAX_CELLS_FOR_EACH_NODE if is_fast else MAX_SCORED_CELLS
            cells = 0 if self.linked else self._cells_to_score(graph)
            require_room(cells, "ranking the pairs of each node", "name fewer nodes with --node", limit)
        elif self.node is not None:
            graph.find_node.one(self.node)
        if predictor is not None and self._ranks_all_pairs and not self.approximate:
            getattr(predictor, "check_ranking", _check_scoring_every_cell)(graph)

    def answer(self, fitted: Any, graph: Graph) -> pd.DataFrame:
        # Our own models also score positions, which spares the look-up of names.
        score = getattr(fitted, "score_cells", None) or partial(checked_scores, fitted, graph)
        if (volume := getattr(fitted, "volume", None)) is not None:
            log.warning(
                "new links expected in the next period: {:,.0f} (90% interval {:,.0f} to {:,.0f})".format(
                    *volume
                )
            )
        if (nodes := self._listed_nodes(graph)) is not None:
            table = best_for_each(graph, score, self.top, nodes, self.linked)
        elif self.pairs is not None:
            cells = replace(graph, directed=not graph.bipartite).cells(self.pairs)  # keeps each pair's order
            table = graph.named(cells[:, 1], cells[:, 2], cells[:, 0])
            table["score"] = checked_scores(fitted, graph, cells) if len(cells) else []
        elif hasattr(fitted, "top_links"):
            options = {"approximate": True} if self.approximate else {}
            table = fitted.top_links(self.top, node=self.node, linked=self.linked, **options)
            table = table.drop(columns=["lower", "upper"], errors="ignore")
        else:
            use_shortlist = self.approximate and graph.space.size > _shortlist_size(self.top)
            search = partial(_search_shortlist, score, graph) if use_shortlist else None
            table = best_cells(graph, score, self.top, cast(Hashable, self.node), self.linked, search).table(
                graph
            )
        return graph.with_labels(table)


def _check_scoring_every_cell(graph: Graph) -> None:
    require_room(
        graph.space.size, "scoring every pair with this model", APPROXIMATE_OR_FEWER, MAX_SCORED_CELLS
    )


def _shortlist_size(top: int) -> int:
    return max(SHORTLIST, SHORTLIST_PER_LINK * top)


def _search_shortlist(score: ScoreCells, graph: Graph, leaders: Leaders) -> None:
    shortlist = Leaders(_shortlist_size(leaders.n))
    Measure("decayed-allocation").fit(graph).search(shortlist)
    approximate_notice(len(shortlist.cells), "decayed allocation")
    leaders.score_and_offer(shortlist.cells, score)
