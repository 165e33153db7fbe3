"""One pair's Markov network as plain arrays: the form behind `network`, `explain` and custom potentials."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from linkprob.compiled import Array
from linkprob.errors import InputError
from tcop.model.local import Local
from tcop.model.potentials import write_marginal


@dataclass(frozen=True)
class Clique:
    """What a potential function is given. Weights and activities are shares of the whole graph's weight."""

    nodes: tuple[Hashable, ...]
    weights: Array  # (k, k)
    activities: Array  # (k,)
    marginal: Array  # (2,) * k: which of these nodes are ends of one edge drawn by weight


Potential = Callable[[Clique], Array]


@dataclass(frozen=True)
class LocalModel:
    """The scored pair is the first two nodes.

    A table has one axis for every node, of length 1 outside its clique, so that tables multiply by broadcasting.
    """

    nodes: tuple[Hashable, ...]
    weights: Array
    cliques: list[tuple[int, ...]]  # the maximal ones, as positions in `nodes`
    tables: list[Array]

    def pair_marginal(self) -> Array:
        """(2, 2): the joint of the first two nodes."""
        return normalised(reduce(np.multiply, self.tables).reshape(2, 2, -1).sum(axis=2), self.nodes)


def normalised(table: Array, nodes: tuple[Hashable, ...]) -> Array:
    if not table.sum() > 0:
        raise InputError(
            f"the potentials around {nodes[0]!r} and {nodes[1]!r} give every state probability 0"
        )
    return table / table.sum()


def build_model(
    nodes: tuple[Hashable, ...], activities: Array, local: Local, factors: int, potential: Potential | None
) -> LocalModel:
    count, scopes = len(nodes), local.scopes[:factors].tolist()
    masks = sorted(
        {scope for scope in scopes if not any(scope | other == other != scope for other in scopes)}
    )
    cliques = [tuple(i for i in range(count) if mask >> i & 1) for mask in masks]
    linked = local.adjacent[:count, None] >> np.arange(count) & ~np.eye(count, dtype=bool)
    weights = np.where(linked, local.weights[:count, :count], 0)
    tables = [np.ones(_shape(mask, count)) for mask in masks]
    if potential is None:
        for scope, factor in zip(scopes, local.factors):
            home = next(index for index, mask in enumerate(masks) if scope | mask == mask)
            tables[home] *= _unpack(factor, scope, count)
        return LocalModel(nodes, weights, cliques, tables)
    for mask, members, table in zip(masks, map(list, cliques), tables):
        write_marginal(local, mask, local.spare)
        names = tuple(nodes[i] for i in members)
        marginal = _unpack(local.spare, mask, count).squeeze()
        given = np.asarray(
            potential(Clique(names, weights[np.ix_(members, members)], activities[members], marginal)), float
        )
        if given.shape != marginal.shape or not (np.isfinite(given) & (given >= 0)).all():
            raise InputError(
                f"the potential of {names} must be finite, non-negative and of shape {marginal.shape}"
            )
        table *= given.reshape(table.shape) / (given.max() or 1)
    return LocalModel(nodes, weights, cliques, tables)


def _shape(mask: int, count: int) -> list[int]:
    return [1 + (mask >> i & 1) for i in range(count)]


def _unpack(by_state: Array, mask: int, count: int) -> Array:
    return by_state[sum(axis << i for i, axis in enumerate(np.indices(_shape(mask, count), sparse=True)))]
