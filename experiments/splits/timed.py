"""Splits in time: train on the past, and predict the pairs that link for the first time after it."""

from typing import NamedTuple

import numpy as np

from experiments.splits.dataset import DEFAULT_NEGATIVES, Dataset
from experiments.splits.task import ALL, Task, near_view
from linkprob.adjacency import Adjacency, linked_cells, merge_relations, one_way_reversed
from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.graph import Graph, contains
from linkprob.limits import require_room
from linkprob.pair_sampling import (
    Sample,
    are_near,
    are_within_three_steps,
    far_pairs,
    near_pairs,
    pairs_three_steps_apart,
)
from linkprob.pairs import as_cells
from linkprob.periods import find_periods
from linkprob.times import parse_moment

MAX_NEW_LINKS = 5_000_000
MIDDLE_STEPS = 1e8  # spent on finding the pairs that are three steps apart


def period_starts(data: Dataset) -> Array:
    return find_periods(data, data.protocol.period).starts


def timed_task(
    data: Dataset, seed: int, back: int = 0, horizons: int = 1, for_learning: bool = False
) -> Task:
    """Test on the last period, or on the one `back` periods before it.

    With several `horizons`, training ends that many periods early and each later period is a view of its own.
    """
    starts = np.append(period_starts(data), np.inf)
    if data.protocol.test_from is not None:
        if back:
            raise InputError("a rolling evaluation chooses its own test periods; leave out --test-from")
        cut = parse_moment(data.protocol.test_from, data.clock)
        cuts = np.append(cut, np.inf if horizons == 1 else starts[starts > cut][:horizons])
        if len(cuts) <= horizons:
            raise InputError(
                f"{data.name}: only {len(cuts) - 1} period(s) follow --test-from; lower --horizons, or test earlier"
            )
    elif len(starts) - 1 <= back + horizons:
        raise InputError(
            f"{data.name}: this needs {back + horizons + 1} periods, and the times make {len(starts) - 1}; "
            "set a shorter --period, or use --split pairs"
        )
    else:
        cuts = starts[len(starts) - 1 - back - horizons : len(starts) - back]
    assert data.time is not None
    stage = np.where(np.isnan(data.time), np.inf, np.searchsorted(cuts, data.time, side="right"))
    return new_link_task(data, np.where(stage < len(cuts), stage, np.inf), seed, for_learning=for_learning)


def new_link_task(
    data: Dataset, stage: Array, seed: int, keep_isolated: bool = False, for_learning: bool = False
) -> Task:
    """`stage` is per event: 0 for training, 1, 2, ... for the test periods, and infinity for neither.

    Relations are merged: a pair is new if nothing linked it, in its direction, in training. Pairs that are
    unknown, or that have a link without a time, are not asked about. `for_learning`, the pairs that are three
    steps apart are sampled by themselves, as a sample of all far pairs would hold next to none.
    """
    if not (stage == 0).any():
        raise InputError(f"{data.name}: no link lies before the test period, so there is nothing to train on")
    merged = merge_relations(data)
    past = _Past(merged.select(stage == 0), keep_isolated)
    tested = (stage > 0) & np.isfinite(stage)
    undated = np.isinf(stage) & (False if data.time is None else np.isnan(data.time))
    doubtful = past.keys(np.vstack([merged.unknown, linked_cells(merged.select(undated))]))

    counted = tested & (data.paper_sizes <= (data.protocol.test_max_authors or np.inf))
    links, horizon = _first_links(merged, np.where(counted, stage, 0))
    has_new_node = ~past.has_nodes(links)
    links, horizon = past.renumbered(links[~has_new_node]), horizon[~has_new_node]
    keys = past.train.space.keys(*links.T)
    is_new = ~contains(past.links, keys) & ~contains(doubtful, keys)
    links, horizon = links[is_new], horizon[is_new]
    if not len(links):
        raise InputError(
            f"{data.name}: the test period has no new link between nodes seen in training; "
            "move --test-from earlier, or use --split pairs"
        )
    way_out = "leave out the largest papers with --test-max-authors"
    require_room(len(links), "testing on every new link", way_out, MAX_NEW_LINKS)

    limit = data.protocol.negatives or DEFAULT_NEGATIVES
    strata = past.sample_unlinked(limit, np.random.default_rng(seed), for_learning)
    sampled = np.vstack([stratum.cells for stratum in strata])
    keys = past.train.space.keys(*sampled.T)
    stays_apart = ~contains(past.keys(linked_cells(merged.select(tested))), keys) & ~contains(doubtful, keys)
    if not stays_apart.any():
        raise InputError(
            f"{data.name}: every unlinked pair links in the test period, so nothing can be ranked"
        )
    stands_for = _weights(strata)
    link_is_near = past.are_near(links)

    cells = np.vstack([links, sampled[stays_apart]])
    order = np.lexsort((cells[:, 2], cells[:, 1]))
    horizon = np.append(horizon, np.zeros(stays_apart.sum()))[order]
    weights = np.append(np.ones(len(links)), stands_for[stays_apart])[order]
    is_near = np.append(link_is_near, (np.arange(len(sampled)) < len(strata[0].cells))[stays_apart])[order]
    near = near_view(data.space)
    counts = {
        "nodes": past.train.num_nodes,
        "training links": len(past.links),
        f"pairs at {near}": strata[0].population,
        f"new links at {near}": int(link_is_near.sum()),
        "new links": len(links),
        "links left out because a node is new": int(has_new_node.sum()),
    }
    views = _by_horizon({near: is_near, ALL: np.ones(len(cells), bool)}, horizon, int(stage[tested].max()))
    return Task(past.train, cells[order], horizon > 0, weights, views, counts)


def _first_links(data: Dataset, stage: Array) -> tuple[Array, Array]:
    """The cells that are linked in a stage above 0, and the first such stage of each."""
    stages = range(1, int(stage.max()) + 1)
    by_stage = [data.unknown[:0], *(linked_cells(data.select(stage == number)) for number in stages)]
    cells = np.vstack(by_stage)
    _, first = np.unique(data.space.keys(*cells.T), return_index=True)
    return cells[first], np.repeat(np.arange(len(by_stage)), list(map(len, by_stage)))[first]


def _by_horizon(views: dict[str, Array], horizon: Array, last: int) -> dict[str, Array]:
    if last == 1:
        return views
    return {
        f"{view}, +{ahead}": mask & np.isin(horizon, (0, ahead))
        for view, mask in views.items()
        for ahead in range(1, last + 1)
    }


class _Stratum(NamedTuple):
    cells: Array
    population: int  # of which these are a uniform sample


def _weights(strata: list[_Stratum]) -> Array:
    sizes = [len(stratum.cells) for stratum in strata]
    return np.repeat([stratum.population / max(size, 1) for stratum, size in zip(strata, sizes)], sizes)


def sample_unlinked(graph: Graph, limit: int, seed: int) -> tuple[Array, Array]:
    """Cells that are no links, up to `limit` of each kind, and how many each stands for."""
    strata = _Past(Dataset.of(graph), keep_isolated=True).sample_unlinked(
        limit, np.random.default_rng(seed), True
    )
    return np.vstack([stratum.cells for stratum in strata]), _weights(strata)


class _Past:
    """The training graph, which may hold only the nodes that have a link, and the way to its positions."""

    def __init__(self, events: Dataset, keep_isolated: bool) -> None:
        self.train = events if keep_isolated else events.without_isolated()
        self.links = self.train.space.keys(*linked_cells(self.train).T)
        self._adjacency = Adjacency(self.train)
        self._has_node = np.full(events.num_nodes, keep_isolated)
        self._has_node[events.members] = True

    def has_nodes(self, cells: Array) -> Array:
        return self._has_node[cells[:, 1]] & self._has_node[cells[:, 2]]

    def renumbered(self, cells: Array) -> Array:
        position = np.cumsum(self._has_node) - 1
        return as_cells(position[cells[:, 1]], position[cells[:, 2]])

    def keys(self, cells: Array) -> Array:
        """The sorted keys in training of those of the whole graph's cells that it has."""
        return np.sort(self.train.space.keys(*self.renumbered(cells[self.has_nodes(cells)]).T))

    def are_near(self, cells: Array) -> Array:
        _, source, target = cells.T
        return are_near(self._adjacency, source, target) & ~self._adjacency.are_linked(source, target)

    def sample_unlinked(self, limit: int, rng: np.random.Generator, with_middle: bool) -> list[_Stratum]:
        """The near cells, the far ones, and in a directed graph those that are linked the other way."""
        space = self.train.space
        cells_per_pair = 2 if space.directed else 1
        pairs = max(limit // cells_per_pair, 1)
        near = near_pairs(self._adjacency, pairs, rng)
        far = far_pairs(self._adjacency, near.population, pairs, rng)
        samples = [near, far]
        if with_middle and space.num_left is None:
            middle = pairs_three_steps_apart(self._adjacency, pairs, rng, MIDDLE_STEPS)
            beyond = ~are_within_three_steps(self._adjacency, far.source, far.target)
            population = round(far.population * beyond.sum() / max(len(beyond), 1))
            samples = [near, middle, Sample(far.source[beyond], far.target[beyond], population)]
        strata = [
            _Stratum(space.cells_between(sample.source, sample.target), cells_per_pair * sample.population)
            for sample in samples
        ]
        if space.directed:
            reverse = one_way_reversed(self.train)
            strata.append(_Stratum(rng.permutation(reverse)[:limit], len(reverse)))
        return strata
