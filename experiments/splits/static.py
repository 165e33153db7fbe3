"""Splits that hide a share of a graph's cells or links. Which cells are masked never depends on what they hold."""

from dataclasses import dataclass, replace

import numpy as np

from experiments.splits.dataset import DEFAULT_NEGATIVES, Dataset
from experiments.splits.task import GLOBAL, Task
from linkprob.adjacency import one_way_reversed
from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.graph import contains, distinct
from linkprob.pairs import PairSpace

MAX_HIDDEN = 2_000_000  # cells that training can list as unknown
MIN_HIDDEN_LINKS = 200  # expected among those; fewer would make the figures mostly noise


@dataclass(frozen=True)
class Units:
    """The sets of cells that are hidden together, as the cells of a coarser space."""

    cells: PairSpace
    space: PairSpace

    @classmethod
    def of(cls, data: Dataset) -> "Units":
        """Where every arc is reciprocated, one direction would give the other away, so both go together."""
        one_way = one_way_reversed(data) if data.directed else data.links[:0]
        if data.split in ("cells", "links"):
            return cls(data.space, replace(data.space, directed=len(one_way) > 0))
        some_relation_is_mutual = len(distinct(one_way[:, 0])) < len(distinct(data.relation))
        directed = data.directed and not some_relation_is_mutual
        return cls(data.space, replace(data.space, num_relations=1, directed=directed))

    @property
    def cells_per_unit(self) -> int:
        return self.cells.size // self.space.size

    def keys(self, cells: Array) -> Array:
        relation, source, target = cells.T
        return self.space.keys(relation % self.space.num_relations, source, target)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """The sorted cells of this many units."""
        return self.cells_of(self.space.numbered(rng.choice(self.space.size, count, replace=False)))

    def cells_of(self, units: Array) -> Array:
        if self.cells.directed != self.space.directed:
            units = np.vstack([units, units[:, [0, 2, 1]]])
        layers = range(self.cells.num_relations // self.space.num_relations)
        cells = np.vstack([units + np.array([layer, 0, 0]) for layer in layers])
        return self.cells.cells_of(distinct(self.cells.keys(*cells.T)))


def static_task(data: Dataset, seed: int) -> Task:
    """`cells` hides single cells; `pairs` hides a pair in all relations; `keep-connected` then isolates no node.

    An undirected pair is one cell, so hiding it hides its mirror image too.
    """
    if not data.space.size:
        raise InputError(f"{data.name}: no pair of nodes can be linked, so nothing can be ranked")
    rng, units = np.random.default_rng(seed), Units.of(data)
    if data.split == "links":
        return _missing_links(data, units, rng)
    wanted = round(data.hidden_share * units.space.size)
    count = min(wanted, MAX_HIDDEN // units.cells_per_unit)
    share = count / units.space.size
    if count < wanted and share * len(data.links) < MIN_HIDDEN_LINKS:
        return _task_without_mask(data, units, rng)
    cells = _fit_to_ask(data, units, units.sample(count, rng), rng)
    train = replace(data.without_links(cells), unknown=np.vstack([data.unknown, cells]).astype(np.int32))
    note = f"only {share:.2%} of the cells are hidden, as training can list {MAX_HIDDEN:,} as unknown"
    labels = data.outcomes(cells) == 1
    non_links = np.flatnonzero(~labels)
    asked = np.ones(len(cells), bool)
    if data.protocol.negatives is not None:
        asked[rng.permutation(non_links)[data.protocol.negatives :]] = False
    return replace(_task(data, train, cells[asked], len(non_links)), note=note if count < wanted else None)


def _missing_links(data: Dataset, units: Units, rng: np.random.Generator) -> Task:
    """Training sees the removed links as non-links, as `predict` would. They face as many random non-links."""
    linked = distinct(units.keys(data.links))
    removed = rng.permutation(linked)[: max(round(data.hidden_share * len(linked)), 1)]
    links = units.cells_of(units.space.cells_of(removed))
    links = links[data.outcomes(links) == 1]
    wanted = data.protocol.negatives or len(links)
    absent = data.space.size - len(data.links) - len(data.unknown)
    tries = min(int(2 * wanted * data.space.size / max(absent, 1)) + 100, data.space.size)
    sample = data.space.numbered(rng.choice(data.space.size, tries, replace=False))
    others = sample[data.outcomes(sample) == 0][:wanted]
    task = _task(data, data.without_links(links), np.vstack([links, others]), len(others))
    return replace(task, stands_for_all=False, values=None)


def _task_without_mask(data: Dataset, units: Units, rng: np.random.Generator) -> Task:
    """For a graph so sparse that a mask would hold next to no link. Training sees hidden links as non-links."""
    share, linked = data.hidden_share, distinct(units.keys(data.links))
    hidden = units.cells_of(units.space.cells_of(linked[rng.random(len(linked)) < share]))
    hidden = _fit_to_ask(data, units, hidden, rng)
    hidden_links = hidden[data.outcomes(hidden) == 1]
    negatives = data.protocol.negatives or DEFAULT_NEGATIVES
    sample = units.sample(min(negatives // units.cells_per_unit + 1, units.space.size), rng)
    sample = sample[~contains(linked, units.keys(sample)) & (data.outcomes(sample) == 0)]
    non_links = share * (data.space.size - len(data.links) - len(data.unknown))
    task = _task(data, data.without_links(hidden_links), np.vstack([hidden_links, sample]), non_links)
    note = "there are too many cells to mark as unknown, so training sees the hidden links as non-links"
    return replace(task, visible_share=1 - share, note=note, values=None)


def _task(data: Dataset, train: Dataset, cells: Array, hidden_non_links: float) -> Task:
    labels = data.outcomes(cells) == 1
    if labels.all() or not labels.any():
        lacking = "non-link" if labels.any() else "link"
        raise InputError(
            f"{data.name}: no {lacking} is among the {len(cells):,} hidden cells, so nothing can be ranked"
        )
    counts = {
        "nodes": data.num_nodes,
        "training links": len(train.links),
        "hidden cells": round(labels.sum() + hidden_non_links),
        "hidden links": int(labels.sum()),
    }
    weights = np.where(labels, 1.0, hidden_non_links / (~labels).sum())
    return Task(
        train, cells, labels, weights, {GLOBAL: np.ones(len(cells), bool)}, counts, values=data.values(cells)
    )


def _fit_to_ask(data: Dataset, units: Units, cells: Array, rng: np.random.Generator) -> Array:
    cells = cells[~np.isnan(data.outcomes(cells))]
    return _without_last_links(data, units, cells, rng) if data.split == "keep-connected" else cells


def _without_last_links(data: Dataset, units: Units, cells: Array, rng: np.random.Generator) -> Array:
    """Zhou's variant: a pair stays in training if hiding its links would isolate a node."""
    keys = units.keys(cells)
    hidden_links = distinct(keys[data.outcomes(cells) == 1])
    ends_of = units.space.cells_of(hidden_links)[:, 1:]
    all_ends = units.space.cells_of(distinct(units.keys(data.links)))[:, 1:]
    left = np.bincount(all_ends.ravel(), minlength=data.num_nodes)
    stays = np.zeros(len(hidden_links), bool)
    for index in rng.permutation(len(hidden_links)):
        stays[index] = left[ends_of[index]].min() == 1
        left[ends_of[index]] -= not stays[index]
    return cells[~contains(hidden_links[stays], keys)]
