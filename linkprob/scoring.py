"""What a fitted model must offer, and the one way in which its best links are found."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import product
from typing import Any, Protocol

import numpy as np
import pandas as pd

from linkprob.adjacency import linked_cells
from linkprob.compiled import Array
from linkprob.errors import InputError, log
from linkprob.graph import Graph, contains
from linkprob.progress import progress_bar

DEFAULT_TOP = 20
CELLS_PER_BLOCK = 1_000_000
FEWER_PAIRS = "ask for one node's links with --node, or for given pairs with --pairs"
APPROXIMATE_OR_FEWER = f"for an approximate list pass --approximate (approximate=True), or {FEWER_PAIRS}"


class Fitted(Protocol):
    def score(self, pairs: Any) -> Any:
        """One number for each row (source, target) or (source, target, relation); higher is likelier."""


def named_rows(graph: Graph, cells: Array) -> Array:
    """The cells as `score` takes them."""
    relation, source, target = cells.T
    return graph.named(source, target, relation).to_numpy(dtype=object)


def checked_scores(fitted: Fitted, graph: Graph, cells: Array) -> Array:
    """The cells' scores from code that may not be ours."""
    if not hasattr(fitted, "score"):
        raise InputError(
            f"a predictor's fit must return an object with score(pairs), not {type(fitted).__name__}"
        )
    return checked_values(fitted.score(named_rows(graph, cells)), len(cells), fitted)


def checked_values(scores: Any, count: int, fitted: Fitted) -> Array:
    values = np.asarray(scores, dtype=float)
    if values.shape != (count,) or np.isnan(values).any():
        raise InputError(
            f"{type(fitted).__name__}.score must return one number for each of the {count:,} pairs, and no NaN"
        )
    return values


ScoreCells = Callable[[Array], Array]  # from rows of positions (relation, source, target) to their scores


class Leaders:
    """The n best of the cells offered so far, best first.

    Equal scores stand in the order of the relation, the pair's earlier node and its later node.
    """

    def __init__(self, n: int) -> None:
        self.n = n
        self.cells: Array = np.empty((0, 3), np.int32)
        self.scores: Array = np.empty(0)

    @property
    def floor(self) -> float:
        """No lower score can enter the list."""
        return float(self.scores[-1]) if len(self.scores) == self.n else -np.inf

    def offer(self, cells: Array, scores: Array) -> None:
        """A cell that is offered again is listed once."""
        block_floor = np.partition(scores, -self.n)[-self.n] if len(scores) > self.n else -np.inf
        contenders = scores >= max(self.floor, block_floor)
        cells = np.vstack([self.cells, cells[contenders]])
        scores = np.append(self.scores, scores[contenders])
        relation, source, target = cells.T
        order = np.lexsort((source, np.maximum(source, target), np.minimum(source, target), relation))
        order = order[np.diff(cells[order], axis=0, prepend=-1).any(axis=1)]
        kept = order[np.argsort(-scores[order], kind="stable")[: self.n]]
        self.cells = cells[kept]
        self.scores = scores[kept]

    def score_and_offer(self, cells: Array, score: ScoreCells) -> None:
        for start in range(0, len(cells), CELLS_PER_BLOCK):
            block = cells[start : start + CELLS_PER_BLOCK]
            self.offer(block, score(block))

    def table(self, graph: Graph) -> pd.DataFrame:
        relation, source, target = self.cells.T
        return graph.named(source, target, relation).assign(score=self.scores)


Search = Callable[[Leaders], None]  # offers every unlinked cell that it cannot rule out


def best_cells(
    graph: Graph,
    score: ScoreCells,
    n: int,
    node: Hashable | None = None,
    linked: bool = False,
    search: Search | None = None,
) -> Leaders:
    """The n best cells that can exist and are not links, or with `linked` the n best links.

    With `node`, only its cells: the outgoing ones, if the graph is directed. A model that can find
    the best of all unlinked cells without scoring each passes its `search`.
    """
    graph.check_top(n)
    leaders = Leaders(n)
    if node is not None:
        leaders.score_and_offer(_cells_of_node(graph, graph.find_node.one(node), linked), score)
    elif linked:
        leaders.score_and_offer(linked_cells(graph), score)
    elif search is not None:
        search(leaders)
    else:
        for cells in _unlinked_blocks(graph):
            leaders.score_and_offer(cells, score)
    return leaders


def best_for_each(
    graph: Graph, score: ScoreCells, n: int, nodes: Array, linked: bool = False
) -> pd.DataFrame:
    """As `best_cells` for each of these nodes in turn: node, rank, source, target, [relation] and score."""
    space, links = graph.space, graph.space.keys(*linked_cells(graph).T)
    graph.check_top(min(n, space.num_relations * space.num_nodes) * max(len(nodes), 1))
    relation, other = np.divmod(np.arange(space.num_relations * space.num_nodes), space.num_nodes)
    found = [Leaders(n)]
    with progress_bar("Ranking", len(nodes)) as show:
        for block in np.array_split(
            nodes, min(len(nodes) * len(other) // CELLS_PER_BLOCK + 1, len(nodes) or 1)
        ):
            own = [space.cells_with(node, relation, other) for node in block]
            own = [cells[contains(links, space.keys(*cells.T)) == linked] for cells in own]
            ends = np.cumsum([len(cells) for cells in own])
            scores = score(np.vstack(own)) if ends.any() else np.empty(0)
            for cells, values in zip(own, np.split(scores, ends[:-1])):
                found.append(Leaders(n))
                found[-1].offer(cells, values)
            show(len(found) - 1)
    counts = [len(leaders.scores) for leaders in found[1:]]
    relation, source, target = np.vstack([leaders.cells for leaders in found]).T
    table = graph.named(source, target, relation).assign(score=np.concatenate([one.scores for one in found]))
    table.insert(0, "node", graph.names[np.repeat(nodes, counts)])
    table.insert(1, "rank", np.concatenate([np.arange(len(one.scores)) for one in found]) + 1)
    return table


class Ranker(ABC):
    """A fitted model with a search of its own for its best links."""

    @property
    @abstractmethod
    def ranked_graph(self) -> Graph:
        """The graph whose cells are scored."""

    @abstractmethod
    def score_cells(self, cells: Array) -> Array: ...

    @abstractmethod
    def search(self, leaders: Leaders, approximate: bool = False) -> None:
        """Offer the leaders every unlinked cell that could be among them."""

    def top_links(
        self,
        n: int = DEFAULT_TOP,
        node: Hashable | None = None,
        linked: bool = False,
        approximate: bool = False,
    ) -> pd.DataFrame:
        """The n best unlinked pairs, exactly as scoring all pairs would find them.

        With `node`, only its pairs (outgoing, if directed). With `linked`, the links instead. A search
        that would take too long is refused; with `approximate`, a long one scores only a shortlist.
        """
        search = partial(self.search, approximate=approximate)
        return best_cells(self.ranked_graph, self.score_cells, n, node, linked, search).table(
            self.ranked_graph
        )


def approximate_notice(count: int, chosen_by: str) -> None:
    log.warning(f"approximate ranking: only the {count:,} best pairs by {chosen_by} are scored")


def first_unlinked(graph: Graph, n: int) -> Array:
    """At least the n unlinked cells that come first where all scores are equal."""
    space = graph.space
    links = space.keys(*linked_cells(graph).T)
    found = [np.empty((0, 3), np.int32)]
    for relation, node in product(range(space.num_relations), space.sources):
        later = np.arange(max(node + 1, space.targets.start), space.num_nodes)
        cells = space.cells_between(np.full(len(later), node), later, relation)
        found.append(cells[~contains(links, space.keys(*cells.T))])
        n -= len(found[-1])
        if n <= 0:
            break
    return np.vstack(found)


def _unlinked_blocks(graph: Graph) -> Iterator[Array]:
    space = graph.space
    links = space.keys(*linked_cells(graph).T)
    with progress_bar("Ranking", space.size) as show:
        for start in range(0, space.size, CELLS_PER_BLOCK):
            show(start)
            cells = space.numbered(np.arange(start, min(start + CELLS_PER_BLOCK, space.size)))
            yield cells[~contains(links, space.keys(*cells.T))]


def _cells_of_node(graph: Graph, node: int, linked: bool) -> Array:
    """Found from the node's own events, so that no other paper is expanded into pairs."""
    places = np.flatnonzero(graph.members == node)
    events = np.searchsorted(graph.offsets, places, side="right") - 1
    is_own = np.zeros(len(graph.sizes), bool)
    is_own[events] = True
    if graph.directed:
        is_own &= graph.members[graph.offsets[:-1]] == node
    own = graph.select(is_own)
    is_partner = np.zeros((len(graph.relations), graph.num_nodes), bool)
    is_partner[np.repeat(own.relation, own.sizes), own.members] = True
    relation, other = np.nonzero(is_partner == linked)
    return graph.space.cells_with(node, relation, other)
