"""The supervised model of links that are missing from a graph, or that its next period will bring."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from experiments.predictors.learning.attribution import contributions
from experiments.predictors.learning.classifiers import LEAST_PROBABILITY, Stratum, stratified_log_odds
from experiments.predictors.learning.lessons import FOLDS
from experiments.predictors.learning.pair_inputs import PairInputs, as_matrix
from experiments.predictors.learning.volume import Volume
from linkprob.compiled import Array
from linkprob.graph import Graph, contains
from linkprob.io.joining import with_more
from linkprob.names import Pairs
from linkprob.scoring import named_rows

CELLS_PER_BLOCK = 400_000


def latent_log_odds(fit: Any, graph: Graph, cells: Array) -> Array:
    """That each cell is a missing link. The fit's own odds are of a link, of which one in `FOLDS` is missing."""
    chances = np.clip(fit.score(named_rows(graph, cells)), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return logit(chances) - np.log(FOLDS)


@dataclass(frozen=True)
class NewLinkModel:
    inputs: PairInputs
    inputs_of: Callable[[Graph], PairInputs]
    strata: dict[int, Stratum]
    balanced_threshold: float
    volume: Volume | None = None  # of a forecast
    latent: Any = None  # the latent feature model's fit, where that has a share in the log-odds
    latent_share: float = 0.0

    probabilistic = True

    @property
    def graph(self) -> Graph:
        return self.inputs.history.graph

    def score(self, pairs: Pairs) -> Array:
        return self.score_cells(self.graph.cells(pairs))

    def score_cells(self, cells: Array) -> Array:
        order, odds = np.lexsort((cells[:, 2], cells[:, 1])), np.empty(len(cells))
        for block in np.array_split(order, len(order) // CELLS_PER_BLOCK + 1) if len(cells) else ():
            odds[block] = self.log_odds(cells[block])
        return expit(odds)

    def log_odds(self, cells: Array) -> Array:
        odds = stratified_log_odds(self.strata, as_matrix(self.inputs(cells)), self.inputs.kinds(cells))
        if self.latent is not None:
            odds += self.latent_share * (latent_log_odds(self.latent, self.graph, cells) - odds)
        if self.volume is None:
            # The lessons' links were missing one time in ten, and an unknown one is for sure.
            space = self.graph.space
            odds += np.log(FOLDS) * contains(np.sort(space.keys(*self.graph.unknown.T)), space.keys(*cells.T))
        return odds

    def update(self, events: Any) -> "NewLinkModel":
        """The same classifiers on a graph with these links too. The latent feature model's share is dropped."""
        return replace(
            self, inputs=self.inputs_of(with_more(self.graph, events)), latent=None, latent_share=0.0
        )

    def explain(self, u: Hashable, v: Hashable) -> pd.Series:
        """Each input's share of the pair's log-odds, the largest first. They add up to those."""
        cell = self.graph.cells([(u, v)])
        shares = contributions(self.strata[self.inputs.kinds(cell)[0]], self.inputs(cell))
        if self.latent is not None:
            shares["the latent feature model"] = self.latent_share * (
                latent_log_odds(self.latent, self.graph, cell)[0] - shares.sum()
            )
        shares.iloc[0] += self.log_odds(cell)[0] - shares.sum()
        return shares
