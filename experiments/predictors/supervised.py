"""A classifier over the measures, trained on lessons cut from the training graph."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from experiments.predictors.learning.classifiers import (
    Examples,
    default_classifier,
    forecast_classifier,
    shift_to,
    stratified_log_odds,
    stream_classifier,
)
from experiments.predictors.learning.lessons import NEGATIVES, is_forecast, lessons
from experiments.predictors.learning.new_links import NewLinkModel, latent_log_odds
from experiments.predictors.learning.pair_inputs import PairInputs, as_matrix, kinds_in
from experiments.predictors.learning.streams import StreamModel, learn_stream
from experiments.predictors.learning.volume import forecast, new_links_by_period
from experiments.predictors.lookup import BASE_MODELS, find_predictor
from experiments.splits.dataset import Dataset
from experiments.splits.task import Task
from experiments.splits.timed import sample_unlinked
from linkprob.errors import InputError, require_choice, require_count
from linkprob.graph import Graph
from linkprob.metrics import Ranking
from tcop.catalogue import BUILT_IN_MEASURES

# The cost of these two grows with the graph for every pair. The walks say what they would.
FEATURES = tuple(name for name in BUILT_IN_MEASURES if name not in ("rooted-pagerank", "propflow"))
# Where the latent feature model is tried: there is enough to judge it by, and it is quick to fit.
LATENT_FEWEST_LINKS, LATENT_MOST_CELLS = 1_000, 60_000
LATENT_RUN = {"chains": 2, "warmup": 100, "draws": 50, "thin": 3}
LATENT_LESSONS, LATENT_SHARE, LATENT_LEAST_GAIN = 2, 0.35, 0.001


class Supervised:
    """The chance that a pair is a missing link, or with times that it links in the next period.

    It learns from folds of the links, or from the last `periods` periods, with the inputs computed on the rest.
    Under the stream split it learns which event comes next.

    Args:
        classifier: any scikit-learn classifier with `predict_proba`.
        without: measures to leave out, such as `("tcop", "cop")`.
        extra: further models by label, such as `{"latent": "lfm-sparse"}`, whose scores become inputs.
        latent: on a small static graph, give the latent feature model a share if held-out links show that it pays.
    """

    cores = 4

    def __init__(
        self,
        classifier: Any = None,
        *,
        without: Collection[str] = (),
        extra: Mapping[str, Any] | None = None,
        periods: int = 5,
        latent: bool = True,
    ) -> None:
        for name in without:
            require_choice("measure", name, BUILT_IN_MEASURES)
        require_count("periods", periods)
        self.classifier, self.periods, self.latent = classifier, periods, latent
        self.measures = [name for name in FEATURES if name not in without]
        makers = {"supervised": Supervised, **BASE_MODELS}
        self.extra = {label: find_predictor(model, makers) for label, model in (extra or {}).items()}

    def check_graph(self, graph: Graph) -> None:
        if len(graph.relations) > 1:
            raise InputError("supervised handles one relation; give it the links of one")
        if self.extra and Dataset.of(graph).split == "stream":
            raise InputError("on a stream, supervised takes no other models as inputs")
        graph.check_paper_sizes("supervised")

    def fit(self, train: Graph, seed: int = 0) -> NewLinkModel | StreamModel:
        self.check_graph(train)
        data = Dataset.of(train)
        if data.split == "stream":
            return learn_stream(data, self._classifier(stream_classifier(seed)), seed)
        forecasts = is_forecast(data)
        classifier = self._classifier(forecast_classifier(seed) if forecasts else default_classifier(seed))
        tasks, inputs_of = lessons(data, self.periods, seed), partial(self._inputs, seed=seed)
        examples, kinds = _examples(tasks, inputs_of), kinds_in(data)
        calibrating = examples.lessons == 0 if forecasts else np.ones(len(examples.labels), bool)
        base_rate = float(np.average(tasks[0].labels, weights=tasks[0].weights))
        model = NewLinkModel(
            inputs_of(data), inputs_of, examples.teach(classifier, kinds, calibrating), base_rate
        )
        if forecasts:
            return _with_volume(model, seed)
        is_small = len(data.links) >= LATENT_FEWEST_LINKS and data.space.size <= LATENT_MOST_CELLS
        if self.latent and is_small and _latent_pays(tasks, examples, classifier, kinds, seed):
            return replace(model, latent=_latent_fit(data, seed), latent_share=LATENT_SHARE)
        return model

    def _classifier(self, default: Any) -> Any:
        return default if self.classifier is None else self.classifier

    def _inputs(self, graph: Graph, seed: int) -> PairInputs:
        extra = {label: predictor.fit(graph, seed) for label, predictor in self.extra.items()}
        return PairInputs(graph, graph.period, self.measures, extra)


def _examples(tasks: list[Task], inputs_of: Any) -> Examples:
    parts = []
    for number, task in enumerate(tasks):
        inputs, lesson = inputs_of(task.train), np.full(len(task.cells), number)
        parts.append(
            (as_matrix(inputs(task.cells)), task.labels, task.weights, inputs.kinds(task.cells), lesson)
        )
    return Examples(*map(np.concatenate, zip(*parts)))


def _with_volume(model: NewLinkModel, seed: int) -> NewLinkModel:
    """Shifted so that the chances of all unlinked pairs add up to the forecast."""
    volume = forecast(new_links_by_period(model.graph))
    cells, weights = sample_unlinked(model.graph, NEGATIVES, seed)
    model = replace(model, volume=volume)
    if not len(cells):
        return model
    shift = shift_to(volume.expected, model.log_odds(cells), weights)
    strata = {kind: replace(stratum, shift=stratum.shift + shift) for kind, stratum in model.strata.items()}
    return replace(model, strata=strata, balanced_threshold=volume.expected / weights.sum())


def _latent_fit(graph: Graph, seed: int) -> Any:
    import lfm

    known = graph.with_cells(graph.links, graph.unknown)
    return lfm.fit(known, seed=seed, check=False, progress=False, **LATENT_RUN)  # type: ignore[arg-type]


def _latent_pays(tasks: list[Task], examples: Examples, classifier: Any, kinds: list[int], seed: int) -> bool:
    """By the AUROC on the first lessons, of classifiers that learnt from the others."""
    others = examples[examples.lessons >= LATENT_LESSONS]
    strata, gains = others.teach(classifier, kinds, np.ones(len(others.labels), bool)), []
    for number, task in enumerate(tasks[:LATENT_LESSONS]):
        own = examples[examples.lessons == number]
        alone = stratified_log_odds(strata, own.columns, own.kinds)
        latent = latent_log_odds(_latent_fit(task.train, seed), task.train, task.cells)
        before, after = (
            Ranking(odds[own.labels], odds[~own.labels], own.weights[~own.labels]).auroc()
            for odds in (alone, alone + LATENT_SHARE * (latent - alone))
        )
        gains.append(after - before)
    return bool(np.mean(gains) > LATENT_LEAST_GAIN)
