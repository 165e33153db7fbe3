"""The draws of a fit, with what is needed to interpret them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lfm.likelihoods.links import LINKS, Link
from lfm.posterior.draws import Draws
from lfm.sites import Dims, Sites
from lfm.terms.design import Terms
from linkprob.compiled import Array
from linkprob.graph import Graph


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    graph: Graph
    terms: Terms
    link: str
    draws: Sites  # every sample site and deterministic site, (chain, draw, ...)
    dims: Dims  # of each, after chain and draw
    stats: Sites  # the moves' statistics, (chain, draw)
    settings: dict[str, Any]
    # What the link needs beside them, (chain, draw, ...) or (1, 1, ...).
    extras: Sites = field(default_factory=dict)
    # The next three are None once loaded: a saved fit holds no code.
    model: Any = None
    live_link: Link | None = None
    draw_prior: Callable[[int, np.random.Generator], Draws] | None = None
    stored_groups: dict[str, Any] = field(default_factory=dict)  # those of ArviZ's groups that need code

    @property
    def nodes(self) -> pd.Index:
        return self.graph.nodes

    @cached_property
    def pooled(self) -> Draws:
        """All chains' draws along one axis."""
        sites, extras = (
            {name: values.reshape(-1, *values.shape[2:]) for name, values in part.items()}
            for part in (self.draws, self.extras)
        )
        return Draws.of(sites, extras, self.terms, self.live_link or LINKS[self.link])

    @cached_property
    def predicting(self) -> Draws:
        """The draws that predictions come from: `pooled`, or with time those of the next period."""
        sites, link = self.pooled.link.ahead(self.pooled.sites)
        return replace(self.pooled, sites=sites, link=link)

    @cached_property
    def num_features(self) -> Array:
        """(chain, draw): how many features some node has."""
        return count_features(self.draws["Z"])


def count_features(Z: Array) -> Array:
    return Z.any(axis=-2).sum(axis=-1)
