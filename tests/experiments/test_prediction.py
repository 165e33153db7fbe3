"""Every model lists exactly the best of the pairs that can exist, or says before its fit that it cannot."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_graphs import KINDS, assert_ranks_like_brute_force, random_links
from sklearn.tree import DecisionTreeClassifier

import experiments
import lfm
from experiments.prediction import Request
from experiments.predictors.supervised import FEATURES
from linkprob import InputError

SHORT = {"chains": 1, "warmup": 10, "draws": 6}
SPARSE = experiments.LatentFeatures(lfm.LatentFeatureModel(link="sparse", truncation=4), **SHORT)


class Hashed:
    """A user's predictor, with many ties."""

    def __init__(self):
        self.fits = 0

    def fit(self, train, seed):
        self.graph = train
        self.fits += 1
        return self

    def score(self, pairs):
        return self.graph.cells(pairs) @ [5, 3, 7] % 11 - 5


MODELS = {
    "lfm": experiments.LatentFeatures(lfm.LatentFeatureModel(truncation=4), **SHORT),
    "lfm-sparse": SPARSE,
    "irm": experiments.IRM(sweeps=4, chains=1),
    "mmsb": experiments.MMSB(sweeps=4, chains=1),
    "supervised": experiments.Supervised(
        DecisionTreeClassifier(min_samples_leaf=5, random_state=0), without=FEATURES[1:], periods=1
    ),
    "own": Hashed(),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", MODELS)
def test_the_list_equals_brute_force(model, kind, monkeypatch):
    monkeypatch.setattr("lfm.posterior.ranking.FIRST_ROUND", 4)
    monkeypatch.setattr("lfm.posterior.ranking.CELLS_PER_BLOCK", 40)
    monkeypatch.setattr("linkprob.scoring.CELLS_PER_BLOCK", 100)
    links, options = random_links(kind, seed=1)
    graph = experiments.load(links, **options)
    if model == "supervised" and "relations" in kind:
        with pytest.raises(InputError, match="one relation"):
            MODELS[model].fit(graph)
        return
    fitted = MODELS[model].fit(graph, 0)

    def top_links(n, node=None, linked=False):
        return Request(n, node, None, linked, approximate=False).answer(fitted, graph)

    assert_ranks_like_brute_force(fitted, links, kind, top_links)


def test_a_list_that_is_out_of_reach_is_refused_before_the_fit(monkeypatch, caplog):
    monkeypatch.setattr("experiments.prediction.MAX_SCORED_CELLS", 100)
    monkeypatch.setattr("experiments.prediction.SHORTLIST", 50)
    karate, model = nx.karate_club_graph(), Hashed()
    with pytest.raises(InputError, match="--approximate"):
        experiments.predict(karate, model)
    assert model.fits == 0
    assert len(experiments.predict(karate, model, node=0)) == 17 and "approximate" not in caplog.text
    top = experiments.predict(karate, model, approximate=True)
    assert len(top) == 20 and not any(map(karate.has_edge, top["source"], top["target"]))
    assert "approximate" in caplog.text


def test_the_sparse_link_is_refused_before_its_fit_but_a_fit_in_hand_is_searched(monkeypatch, caplog):
    links = experiments.heavy_tailed(300, 1500).drop(columns="time")
    fit = SPARSE.fit(experiments.load(links))
    everything = fit.top_links(10**5)
    monkeypatch.setattr("lfm.posterior.ranking.MAX_CELLS", len(everything) // 2)
    monkeypatch.setattr("lfm.posterior.ranking.FIRST_ROUND", 200)
    monkeypatch.setattr("lfm.fit", lambda *_, **__: pytest.fail("the fit has begun"))
    with pytest.raises(InputError, match="--approximate"):
        experiments.predict(links, SPARSE)
    assert_allclose(fit.top_links(5)["score"], everything["score"][:5])
    monkeypatch.setattr("lfm.posterior.ranking.MAX_CELLS", 10)
    monkeypatch.setattr("lfm.posterior.ranking.SHORTLIST", 10)
    with pytest.raises(InputError, match="--approximate"):
        fit.top_links(50)
    assert len(fit.top_links(50, approximate=True)) == 50 and "approximate" in caplog.text


def test_a_nodes_list_does_not_expand_other_papers(monkeypatch):
    papers = experiments.collaborations(200, 4)
    requests = {"node": papers["author"][0]}, {"linked": True}
    expected = [experiments.predict(papers, "tcop", **asked) for asked in requests]
    monkeypatch.setattr("linkprob.adjacency.QUICKLY_LISTED_PAIRS", 0)
    monkeypatch.setattr("linkprob.graph.Graph.event_pairs", lambda _: pytest.fail("every pair is listed"))
    for asked, table in zip(requests, expected):
        assert experiments.predict(papers, "tcop", **asked).equals(table)


def test_a_measure_that_does_not_apply_is_refused_before_other_models_run():
    first = Hashed()
    with pytest.raises(InputError, match="time-score"):
        experiments.evaluate(np.eye(20, 30), [first, "time-score"])
    assert first.fits == 0
