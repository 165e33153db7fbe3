"""The likeliest links of a fit."""

from collections.abc import Hashable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from lfm.posterior.samples import Samples
from linkprob.adjacency import linked_cells
from linkprob.compiled import Array
from linkprob.errors import require_fraction
from linkprob.graph import Graph, contains
from linkprob.limits import require_room
from linkprob.pairs import PairSpace, as_cells
from linkprob.progress import progress_bar
from linkprob.scoring import APPROXIMATE_OR_FEWER, CELLS_PER_BLOCK, Leaders, approximate_notice, best_cells

MAX_CELLS = 5_000_000_000  # if no bound ruled out any, scoring these would take about as long as the fit
SHORTLIST = 2_000_000
FIRST_ROUND = 100_000  # cells
LEVEL_STEP = 0.8
ROUNDING = 1e-9
DRAWS_TIMES_CELLS_PER_BLOCK = 20_000_000


def check_ranking(graph: Graph) -> None:
    """Before a fit: refuse unless its exact best links are sure to be within reach."""
    _require_room(graph.space.size)


def _require_room(cells: float) -> None:
    require_room(cells, "ranking every pair", APPROXIMATE_OR_FEWER, MAX_CELLS)


def top_links(
    fit: Samples, n: int, node: Hashable | None, linked: bool, interval: float, approximate: bool
) -> pd.DataFrame:
    require_fraction(interval=interval)
    draws = fit.predicting
    ceilings = draws.link.ceilings(draws.sites) if node is None and not linked else None
    search = None if ceilings is None else partial(_search, fit, ceilings, approximate)
    leaders = best_cells(fit.graph, draws.mean_scores, n, node, linked, search)
    tails = [(1 - interval) / 2, (1 + interval) / 2]
    blocks = np.array_split(leaders.cells, len(leaders.cells) * len(draws) // DRAWS_TIMES_CELLS_PER_BLOCK + 1)
    lower, upper = np.hstack([np.quantile(draws.scores(block), tails, axis=0) for block in blocks])
    return leaders.table(fit.graph).assign(lower=lower, upper=upper)


def _search(fit: Samples, ceilings: Array, approximate: bool, leaders: Leaders) -> None:
    """Score the cells from the highest ceiling down, until the ceilings are below the list's last score."""
    draws, space = fit.predicting, fit.graph.space
    links = space.keys(*linked_cells(fit.graph).T)
    cells = _ByCeiling(space, ceilings)
    level = np.inf
    done = scored = 0
    with progress_bar("Ranking", 1) as show:
        while done < cells.count_above(floor := leaders.floor * (1 - ROUNDING)):
            if approximate and scored >= SHORTLIST and floor > -np.inf:
                approximate_notice(scored, "their nodes' activities")
                return
            if not approximate and floor > -np.inf:
                _require_room(space.size * cells.count_above(floor) / cells.count_above(0))
            next_level = max(cells.level_with(max(2 * done, FIRST_ROUND)), floor)
            for block in cells.between(next_level, level):
                leaders.score_and_offer(block[~contains(links, space.keys(*block.T))], draws.mean_scores)
                scored += len(block)
            level, done = next_level, cells.count_above(next_level)
            show(done / max(cells.count_above(leaders.floor), 1))


class _ByCeiling:
    """The cells by the product of a factor for the source and one for the target, given as (R, 2, N)."""

    def __init__(self, space: PairSpace, factors: Array) -> None:
        self._space = space
        factors = np.maximum(factors, np.finfo(np.float32).tiny)
        self._of_source = factors[:, 0, : space.sources.stop]
        of_target = factors[:, 1, space.targets.start :]
        self._targets = space.targets.start + np.argsort(-of_target, axis=1)
        self._negated = np.sort(-of_target, axis=1)  # ascending, for searching

    def count_above(self, level: float) -> int:
        """Of ordered pairs, which include self-pairs and both orders of an undirected pair."""
        return int(self._reach(level).sum())

    def level_with(self, count: int) -> float:
        """A level with at least that many cells above it, or all."""
        count = min(count, self.count_above(0))
        level = -self._negated.min() * self._of_source.max()
        while self.count_above(level) < count:
            level *= LEVEL_STEP
        return level

    def between(self, low: float, high: float) -> Iterator[Array]:
        """In blocks: the cells whose product is at least `low` and below `high`."""
        for relation, (starts, ends) in enumerate(zip(self._reach(high), self._reach(low))):
            block_of = np.cumsum(ends - starts) // CELLS_PER_BLOCK
            for sources in np.split(np.arange(len(starts)), np.flatnonzero(np.diff(block_of)) + 1):
                counts = ends[sources] - starts[sources]
                source = np.repeat(sources, counts)
                places = np.arange(len(source)) + np.repeat(ends[sources] - np.cumsum(counts), counts)
                target = self._targets[relation, places]
                yield as_cells(source, target, relation)[self._space.allows(source, target)]

    def _reach(self, level: float) -> Array:
        """(R, sources): with how many targets the product is at least `level`."""
        rows = zip(self._negated, self._of_source)
        return np.array([np.searchsorted(negated, -level / own, side="right") for negated, own in rows])
