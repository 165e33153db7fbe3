"""The supervised model's inputs and probabilities, the default model, and lists for many nodes."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from random_graphs import KINDS, random_links
from scipy.special import logit

import experiments
from experiments.evaluation import make_tasks
from experiments.predictors.choice import choose_model
from experiments.predictors.learning.pair_inputs import FAR, MIDDLE, NEAR, PairInputs
from experiments.predictors.learning.volume import forecast, new_links_by_period
from experiments.splits.timed import sample_unlinked
from linkprob import as_graph

KARATE = nx.Graph(nx.karate_club_graph().edges)


def test_walks_and_triangles_equal_linear_algebra_and_networkx():
    graph, cells = as_graph(KARATE), as_graph(KARATE).cells(list(nx.non_edges(KARATE)))
    inputs, (_, u, v) = PairInputs(graph, None, (), {}), cells.T
    found, adjacency = inputs(cells), nx.to_numpy_array(KARATE, nodelist=range(34))
    degree, clustering = adjacency.sum(axis=1), nx.clustering(KARATE)
    for length in (2, 3, 7):
        lifts = np.linalg.matrix_power(adjacency / degree[:, None], length) / degree * degree.sum()
        assert_allclose(np.exp(found[f"walks of {length} steps"]), lifts[u, v] + 1e-3, rtol=1e-4)
    for (_, a, b), values in zip(cells, np.expm1(found["links among common neighbours"])):
        common = list(nx.common_neighbors(KARATE, a, b))
        assert_allclose(
            values, [sum(map(clustering.get, common)), nx.density(KARATE.subgraph(common))], atol=1e-9
        )
    steps = dict(nx.all_pairs_shortest_path_length(KARATE))
    assert inputs.kinds(cells).tolist() == [{2: NEAR, 3: MIDDLE}.get(steps[a][b], FAR) for a, b in zip(u, v)]


def test_the_sampled_non_links_stand_for_each_of_them_once():
    graph = as_graph(KARATE)
    cells, weights = sample_unlinked(graph, 1000, seed=0)
    assert sorted(map(tuple, cells[:, 1:])) == [
        p for p in combinations(range(34), 2) if not KARATE.has_edge(*p)
    ]
    assert (weights == 1).all()


@pytest.fixture(scope="module")
def forecasting():
    task = make_tasks(experiments.load(experiments.collaborations(1500, 6), negatives=20_000))[0]
    return task, experiments.Supervised(periods=2).fit(task.train)


def test_the_chances_add_up_to_the_forecast_and_that_holds_the_truth(forecasting):
    task, fitted = forecasting
    scores = fitted.score(task.pairs)
    assert task.weights @ scores == pytest.approx(fitted.volume.expected, rel=0.1)
    assert fitted.volume.low < task.labels.sum() < fitted.volume.high
    near = task.views["distance 2"]
    assert task.weights[near] @ scores[near] == pytest.approx(task.labels[near].sum(), rel=0.3)


def test_the_past_volumes_are_those_of_the_timed_split():
    data = experiments.load(experiments.collaborations(300, 4), negatives=10)
    assert (
        new_links_by_period(data).tolist()
        == [task.labels.sum() for task in make_tasks(data, rolling=3)][::-1]
    )


def test_the_interval_covers_a_random_walk_as_it_says():
    rng = np.random.default_rng(0)
    series = rng.poisson(500 * np.exp(rng.normal(0, 0.2, (300, 8)).cumsum(axis=1)))
    covered = [(volume := forecast(counts[:-1])).low < counts[-1] < volume.high for counts in series]
    assert abs(np.mean(covered) - 0.9) < 4 * np.sqrt(0.09 / len(covered))


def test_an_explanation_adds_up_to_the_log_odds_and_an_update_changes_them(forecasting):
    task, fitted = forecasting
    u, v = pair = task.pairs[task.labels & ~task.views["distance 2"]][0]
    shares = fitted.explain(u, v)
    assert shares.sum() == pytest.approx(logit(fitted.score([pair])[0])) and "tcop" in shares
    updated = fitted.update(pd.DataFrame({"source": [u, v], "target": "newcomer", "time": 2015}))
    assert updated.score([pair]) > 3 * fitted.score([pair])


def test_supervised_learns_about_nodes_without_links():
    graph = nx.barabasi_albert_graph(400, 1, seed=0)  # a tree: a missing link often leaves a leaf alone
    table = experiments.evaluate(graph, ["supervised", "katz"], 1, split="links")
    assert table["auroc"][0] > 0.8 > 0.55 > table["auroc"][1]


def test_the_default_model_follows_the_kind_and_size_of_the_graph():
    links = experiments.heavy_tailed(300, 1500)
    timed, static, small = as_graph(links), as_graph(links.drop(columns="time")), as_graph(KARATE)
    cases = [
        (small, 500, False),
        (static, 500, False),
        (timed, 500, False),
        (timed, 10**8, False),
        (timed, 5, True),
    ]
    assert [choose_model(*case)[0] for case in cases] == ["lfm", "supervised", "supervised", "tcop", "tcop"]


def test_an_option_of_one_model_still_selects_it(cli):
    experiments.heavy_tailed(300, 1500).to_csv("links.csv", index=False)
    assert (
        cli("predict", "links.csv", "--size", 5)[:2]
        == cli("predict", "links.csv", "--model", "tcop", "--size", 5)[:2]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_list_for_each_node_is_each_nodes_own_list(kind, monkeypatch):
    monkeypatch.setattr("linkprob.scoring.CELLS_PER_BLOCK", 100)
    links, options = random_links(kind, seed=1)
    graph = experiments.load(links, **options)
    every = experiments.predict(graph, "tcop", each_node=True, top=3)
    for node, rows in list(every.groupby("node"))[::4]:
        alone = experiments.predict(graph, "tcop", node=node, top=3)
        assert rows[alone.columns].to_numpy().tolist() == alone.to_numpy().tolist()
        assert rows["rank"].tolist() == list(range(1, len(alone) + 1))
    some = experiments.predict(graph, "tcop", node=list(every["node"].unique()[:2]), top=3)
    pd.testing.assert_frame_equal(some, every[: len(some)])
