"""The latent feature model as a predictor."""

from dataclasses import replace
from typing import Any

import lfm
from experiments.splits.dataset import Dataset
from lfm.fitted import Fit
from lfm.model import LatentFeatureModel, as_model
from lfm.posterior import ranking
from linkprob.graph import Graph


class LatentFeatures:
    """A `LatentFeatureModel` with options for `lfm.fit`, which stops once the predictions have converged.

    A static split asks about the whole history, so under one the sparse link takes no account of time.
    """

    def __init__(self, model: Any = None, **options: Any) -> None:
        self.model, self.options = as_model(model), options
        self.cores = options.get("chains", 4)
        self.weighted = self.model.likelihood is not None

    def uses_period(self, graph: Graph) -> bool:
        is_forecast = Dataset.of(graph).is_forecast
        return self.model.component.follows_time and self.model.periods is not False and is_forecast

    def check_ranking(self, graph: Graph) -> None:
        ranking.check_ranking(graph)

    def with_options(self, model: LatentFeatureModel, **options: Any) -> "LatentFeatures":
        return LatentFeatures(model, **self.options | options)

    def fit(self, train: Graph, seed: int = 0) -> Fit:
        options: dict[str, Any] = {"progress": False, "check": False, "until": "predictions"} | self.options
        model = self.model if Dataset.of(train).is_forecast else replace(self.model, periods=False)
        return lfm.fit(train, model, seed=seed, **options)
