"""What all measures have in common: scoring named pairs on all cores, and finding the best ones."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.graph import Graph
from linkprob.io.joining import with_more
from linkprob.names import Pairs, locate
from linkprob.parallel import parallel_map
from linkprob.scoring import (
    APPROXIMATE_OR_FEWER,
    FEWER_PAIRS,
    Leaders,
    Ranker,
    approximate_notice,
)
from tcop.bounds import Bounds
from tcop.history import History
from tcop.top import PairSearch

BLOCKS_PER_CORE = 8  # blocks differ in cost, so a core that finishes early takes another
QUICK_SEARCH = 1_000_000  # pairs; a shortlist would not pay
SHORTLIST = 10_000
SHORTLIST_PER_LINK = 4


class Scorer(Ranker):
    """A measure fitted to a history. Scores are symmetric, and higher means more likely."""

    pairs_per_block = 10_000  # below this, another thread costs more than it saves
    max_ranked_pairs: float = 200_000_000  # the most that `top_links` scores: some minutes' work
    walks_all_paths = False
    has_two_mode_form = True
    uses_time = False
    total_weight: float | None = None  # of the graph, if the scores are shares of it

    def __init__(self, history: History) -> None:
        if self.walks_all_paths:
            history.graph.check_paper_sizes(type(self).__name__)
        self.history = history
        self.nodes = history.graph.nodes
        self.remake: Callable[[History], Scorer] = type(self)  # `fit` adds the options

    @abstractmethod
    def score_positions(self, source: Array, target: Array) -> Array:
        """As `score`, for positions in `nodes`."""

    def score_above(self, source: Array, target: Array, floor: float) -> Array:
        """As `score_positions`, but a pair that is sure to score below `floor` may get 0."""
        return self.score_positions(source, target)

    def bounds(self) -> Bounds:
        """What lets `top_links` skip pairs. Without a promise, it scores them all."""
        return Bounds(reach=None)

    def stand_in(self) -> "Scorer | None":
        """A cheaper measure whose best pairs are likely to be this one's too."""
        return None

    def score(self, pairs: Pairs) -> Array:
        """One score for each (source, target), linked or not."""
        source, target, _ = locate(pairs, self.history.graph.find_node)
        return self.score_positions(source, target)

    def update(self, events: Any) -> "Scorer":
        """The same measure, with the settings that it has chosen, on a history with these links too."""
        length = self.history.periods.length if len(self.history.periods.starts) > 1 else None
        updated = self.remake(History(with_more(self.history.graph, events), length))
        updated.remake = self.remake
        return updated

    def score_cells(self, cells: Array) -> Array:
        return self.score_positions(cells[:, 1], cells[:, 2])

    @property
    def ranked_graph(self) -> Graph:
        return self.history.merged_graph

    def search(self, leaders: Leaders, approximate: bool = False) -> None:
        bounds = self.bounds()
        search = PairSearch(self.history, self.score_above, bounds, leaders)
        search.start()
        quick = min(QUICK_SEARCH, self.max_ranked_pairs)
        work = search.remaining_work() if self.history.space.size > quick else 0
        stand_in = self.stand_in() if work > quick else None
        if stand_in is not None and (approximate or bounds.depend_on_nodes):
            shortlist = Leaders(max(SHORTLIST, SHORTLIST_PER_LINK * leaders.n))
            stand_in.search(shortlist)
            search.offer(shortlist.cells)
            if approximate:
                approximate_notice(len(shortlist.cells), "decayed allocation")
                return
            work = search.remaining_work()
        if work > self.max_ranked_pairs:
            raise InputError(
                f"the exact list means scoring about {work:,.0f} pairs, and {type(self).__name__} takes up to "
                f"{self.max_ranked_pairs:,.0f}; {FEWER_PAIRS if stand_in is None else APPROXIMATE_OR_FEWER}"
            )
        search.finish()

    def require_three_steps(self, **lengths: int) -> None:
        """Refuse options under which the two modes of a graph would be out of each other's reach."""
        for option, length in lengths.items():
            if self.history.graph.bipartite and length < 3:
                raise InputError(
                    f"the unlinked pairs of a two-mode graph are at least three steps apart; raise {option}"
                )

    def orient(self, source: Array, target: Array) -> tuple[Array, Array]:
        """The busier end first. Its surroundings are prepared once for all its pairs, and the other's searched."""
        first, second = self.history.volume[source], self.history.volume[target]
        swap = (first < second) | ((first == second) & (source > target))
        return np.where(swap, target, source), np.where(swap, source, target)

    def in_blocks(self, kernel: Callable[..., Array], source: Array, target: Array, *arguments: Any) -> Array:
        """`kernel(source, target, *arguments)` over blocks of pairs, which it receives sorted by source."""
        packed = np.sort(source.astype(np.int64) << 32 | np.arange(len(source)))
        order = packed & 0xFFFFFFFF
        source, target = (packed >> 32).astype(np.uint32), target[order].astype(np.uint32)
        blocks = int(np.clip(len(source) // self.pairs_per_block, 1, BLOCKS_PER_CORE * effective_n_jobs(-1)))
        tasks = [
            (*ends, *arguments)
            for ends in zip(np.array_split(source, blocks), np.array_split(target, blocks))
        ]
        scores = np.empty(len(source))
        scores[order] = np.concatenate(parallel_map(kernel, tasks))
        return scores
