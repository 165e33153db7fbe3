from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import tcop_oracles as oracles
from hypothesis import given, settings
from numpy.testing import assert_allclose

import experiments
import tcop
from linkprob.pair_sampling import far_pairs, near_pairs


def from_networkx(index):
    return lambda graph, u, v: next(iter(index(graph, [(u, v)])))[2]


ORACLES = {
    "common-neighbours": lambda graph, u, v: len(nx.common_neighbors(graph, u, v)),
    "jaccard": from_networkx(nx.jaccard_coefficient),
    "adamic-adar": from_networkx(nx.adamic_adar_index),
    "resource-allocation": from_networkx(nx.resource_allocation_index),
    "preferential-attachment": from_networkx(nx.preferential_attachment),
    "time-score": oracles.time_score,
    "link-score": oracles.link_score,
    "decayed-allocation": oracles.decayed_allocation,
    "propflow": lambda graph, u, v: (
        (oracles.flow(graph, u, v, 0, 5, 0.5) + oracles.flow(graph, v, u, 0, 5, 0.5)) / 2
    ),
    "t-flow": lambda graph, u, v: (oracles.flow(graph, u, v, 0.1, 3) + oracles.flow(graph, v, u, 0.1, 3)) / 2,
}


@pytest.mark.parametrize("measure", ORACLES)
@settings(max_examples=8)
@given(oracles.histories)
def test_measure_equals_its_formula(measure, papers):
    graph = oracles.weighted_graph(papers)
    pairs = list(combinations(graph, 2))
    assert_allclose(
        tcop.fit(papers, measure).score(pairs), [ORACLES[measure](graph, *pair) for pair in pairs], rtol=1e-10
    )


def test_link_score_over_four_steps():
    papers = oracles.random_papers(1)
    graph = oracles.weighted_graph(papers)
    pairs = list(combinations(graph, 2))
    expected = [oracles.link_score(graph, *pair, max_length=4) for pair in pairs]
    assert_allclose(tcop.fit(papers, "link-score", max_length=4).score(pairs), expected, rtol=1e-10)


@given(oracles.histories)
def test_katz_and_pagerank_equal_dense_algebra(papers):
    graph = oracles.weighted_graph(papers)
    A, pairs, upper = nx.to_numpy_array(graph), list(combinations(graph, 2)), np.triu_indices(len(graph), 1)
    katz = sum(np.linalg.matrix_power(0.005 * A, length) for length in range(1, 5))
    walk = 0.15 * np.linalg.inv(np.eye(len(A)) - 0.85 * A / A.sum(axis=1, keepdims=True))
    assert_allclose(tcop.fit(papers, "katz").score(pairs), katz[upper], rtol=1e-12)
    assert_allclose(tcop.fit(papers, "rooted-pagerank").score(pairs), (walk + walk.T)[upper], rtol=1e-9)


def test_time_score_of_the_worked_example():
    links = pd.DataFrame({"source": ["u", "u", "v"], "target": "z", "time": [2005, 2006, 2008]})
    assert tcop.fit(links, "time-score", period=1).score([("u", "v")]) == pytest.approx(4 / 9)


def test_a_period_also_applies_to_a_shared_history():
    links = pd.DataFrame({"source": ["u", "v"], "target": "z", "time": [2002, 2008]})
    history = tcop.History(experiments.load(links))
    assert tcop.fit(history, "time-score", period=3).score([("u", "v")]) == pytest.approx(1 / (6 / 3 + 1))
    assert tcop.fit(history, "time-score").score([("u", "v")]) == pytest.approx(1 / (6 / 6 + 1))


@pytest.fixture(scope="module")
def history():
    """Large enough for the half-life to be chosen on validation data."""
    links = experiments.load(experiments.collaborations(900, 6)).to_frame().drop(columns="weight")
    sample = near_pairs(tcop.History(graph := experiments.load(links)), 400, np.random.default_rng(0))
    return links, graph.named(sample.source, sample.target)


@pytest.mark.parametrize("measure", tcop.MEASURES)
@pytest.mark.parametrize("continuous", [False, True])
def test_scores_ignore_row_order_column_order_and_the_clock(measure, continuous, history):
    links, pairs = history
    if continuous:
        links = links.assign(time=links["time"] + np.random.default_rng(0).random(len(links)))
    changed = links.sample(frac=1, random_state=0).rename(columns={"source": "target", "target": "source"})
    changed["time"] = (changed["time"] - 1970) * 365.25 * 86400 + 17
    assert_allclose(tcop.fit(changed, measure).score(pairs), tcop.fit(links, measure).score(pairs), rtol=1e-9)


@pytest.mark.parametrize("measure", tcop.MEASURES)
@pytest.mark.parametrize(
    "graph",
    [
        nx.empty_graph(3),
        nx.complete_graph(4),
        nx.path_graph(2),
        nx.cycle_graph(4),
        nx.star_graph(3),
        nx.Graph({0: [1], 2: [3], 4: []}),
    ],
)
def test_degenerate_graphs_score_finite(measure, graph):
    scorer = tcop.fit(graph, measure)
    assert np.isfinite(scorer.score(list(combinations(graph, 2)))).all()
    assert len(scorer.top_links(100)) == len(list(nx.non_edges(graph)))
    assert scorer.score([]).shape == (0,)


def assert_top_is_exact(scorer, graph, sizes):
    scores = np.sort(scorer.score(list(nx.non_edges(graph))))[::-1]
    for n in sizes:
        top = scorer.top_links(n)
        assert_allclose(top["score"], scores[:n], rtol=1e-11)
        assert_allclose(scorer.score(top), top["score"], rtol=1e-12)
        pairs = set(map(frozenset, top[["source", "target"]].to_numpy()))
        assert len(pairs) == len(top) and not any(graph.has_edge(*pair) for pair in pairs)


@pytest.mark.parametrize("measure", tcop.MEASURES)
def test_top_links_equal_scoring_all_pairs(measure):
    data = experiments.load(experiments.collaborations(900, 6, seed=1))
    assert_top_is_exact(tcop.fit(data, measure), data.to_networkx(), (1, 30, 2000, 60_000))


@pytest.mark.parametrize(
    "options", [{"score": "marginal-product"}, {"size": 8, "max_length": 5}, {"size": 3}]
)
def test_top_links_under_other_settings(options):
    data = experiments.load(experiments.heavy_tailed(400, 900))
    assert_top_is_exact(tcop.fit(data, **options), data.to_networkx(), (5, 300))


def test_top_links_for_one_node_and_for_linked_pairs():
    papers = oracles.random_papers(3)
    graph, scorer = oracles.weighted_graph(papers), tcop.fit(papers)
    assert set(scorer.top_links(99, node="n0")["target"]) == set(nx.non_neighbors(graph, "n0"))
    weights = sorted((w / graph.size(weight="w") for *_, w in graph.edges(data="w")), reverse=True)
    assert_allclose(scorer.top_links(99, linked=True)["score"], weights)


def test_pair_samplers_partition_the_unlinked_pairs():
    graph = nx.gnp_random_graph(260, 0.004, seed=0)
    graph.add_edges_from(combinations(range(40, 130), 2))  # crowded enough for the bitset path
    history, rng = tcop.History(experiments.load(graph)), np.random.default_rng(0)
    near = near_pairs(history, 10**6, rng)
    far = far_pairs(history, near.population, 10**6, rng)
    close = {tuple(sorted(pair)) for pair in nx.non_edges(graph) if nx.common_neighbors(graph, *pair)}
    assert sorted(zip(near.source, near.target)) == sorted(close)
    assert set(zip(far.source, far.target)) == {tuple(sorted(pair)) for pair in nx.non_edges(graph)} - close
    assert far.population == len(far.source)
    few = near_pairs(history, 50, rng)
    assert len(set(zip(few.source, few.target)) & close) == 50 and few.population == len(close)


def test_propflow_is_the_mean_of_its_authors_algorithm_over_the_orders_of_the_nodes():
    graph = nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)])
    flows = [
        oracles.propflow_in_order(graph, u, order)[v]
        for order in permutations(graph)
        for u, v in ((0, 4), (4, 0))
    ]
    assert len(set(flows)) > 2
    assert tcop.fit(graph, "propflow").score([(0, 4)])[0] == pytest.approx(np.mean(flows))
