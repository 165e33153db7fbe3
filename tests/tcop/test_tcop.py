import subprocess
import sys
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import tcop_oracles as oracles
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import experiments
import tcop
from linkprob import InputError
from linkprob.pair_sampling import far_pairs, near_pairs


def test_condmat_scores_equal_pgmpy_and_marginals_equal_counts(benchmark_data):
    data = experiments.load("condmat", until=1999)
    papers = pd.DataFrame(
        {
            "paper": np.repeat(np.arange(len(data.time)), data.sizes),
            "author": data.nodes[data.members],
            "time": np.repeat(data.time, data.sizes),
        }
    )
    graph, rng = oracles.weighted_graph(papers), np.random.default_rng(0)
    scorer, total = tcop.fit(papers, half_life=1, gamma=0.5), graph.size(weight="w")
    near = near_pairs(scorer.history, 600, rng)
    far = far_pairs(scorer.history, near.population, 100, rng)
    pairs = [
        (scorer.nodes[u], scorer.nodes[v])
        for sample in (near, far)
        for u, v in zip(sample.source, sample.target)
    ]
    pairs += list(graph.edges)[::1000]
    scores, kinds = scorer.score(pairs), Counter()
    assert_allclose(tcop.fit(papers, half_life=1, gamma=0.5, backend="pgmpy").score(pairs), scores, rtol=1e-9)
    assert (scorer.score([pair[::-1] for pair in pairs]) == scores).all()
    for pair, score in zip(pairs, scores):
        network = scorer.network(*pair)
        induced, (nodes, joint) = graph.subgraph(network.nodes), oracles.enumerated_joint(network)
        kinds.update({"cyclic": not nx.is_chordal(induced), "apart": not nx.is_connected(induced)})
        assert {frozenset(factor.variables) for factor in network.factors} == set(
            map(frozenset, nx.find_cliques(induced))
        )
        assert oracles.marginal(nodes, joint, pair)[1, 1] == pytest.approx(score, rel=1e-9)
        for clique in nx.find_cliques(induced):
            assert_allclose(
                oracles.marginal(nodes, joint, clique), oracles.counted_table(graph, clique, total), rtol=1e-8
            )
    assert len(pairs) >= 500 and kinds["cyclic"] >= 30 and kinds["apart"] >= 30


@given(st.integers(0, 10**6), st.integers(3, 8), st.integers(2, 6))
def test_neighbourhood_equals_the_greedy_choice_among_all_paths(seed, size, max_length):
    graph, rng = nx.gnm_random_graph(13, 21, seed=seed), np.random.default_rng(seed)
    for _, _, edge in graph.edges(data=True):
        edge["weight"] = edge["w"] = rng.lognormal()
    scorer, pairs = tcop.fit(graph, size=size, max_length=max_length), list(combinations(graph, 2))
    models = [scorer.local_model(*pair) for pair in pairs]
    for pair, model in zip(pairs, models):
        assert set(model.nodes) == oracles.neighbourhood(graph, *pair, size, max_length)
    # Scoring in bulk prepares each source once, which is another path through the search.
    assert_allclose(scorer.score(pairs), [model.pair_marginal()[1, 1] for model in models], rtol=1e-9)


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_neighbourhoods_beside_hubs_equal_the_greedy_choice(seed):
    graph, rng = nx.gnm_random_graph(150, 110, seed=seed), np.random.default_rng(seed)
    graph.add_edges_from((hub, int(node)) for hub in (0, 1) for node in 2 + rng.choice(148, 70, False))
    for _, _, edge in graph.edges(data=True):
        edge["weight"] = edge["w"] = rng.lognormal()
    scorer, pairs = tcop.fit(graph), list(combinations(graph, 2))
    scores = scorer.score(pairs)
    for index in rng.choice(len(pairs), 40):
        model = scorer.local_model(*pairs[index])
        assert set(model.nodes) == oracles.neighbourhood(graph, *pairs[index], 6, 4)
        assert scores[index] == pytest.approx(model.pair_marginal()[1, 1], rel=1e-9)


@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.5, 10.0]))
def test_links_in_long_rows_are_found(seed, spread):
    graph, rng = nx.gnp_random_graph(50, 0.7, seed=seed), np.random.default_rng(seed)
    for _, _, edge in graph.edges(data=True):
        edge["weight"] = rng.lognormal(sigma=spread)
    scorer = tcop.fit(graph)
    for pair in rng.permutation(50).reshape(-1, 2)[:5].tolist():
        model = scorer.local_model(*pair)
        assert_allclose(model.weights, nx.to_numpy_array(graph, model.nodes) / graph.size("weight"))


CORES = {
    "square": nx.cycle_graph(4),
    "three bridges": nx.complete_bipartite_graph(2, 3),
    "two squares": nx.ladder_graph(3),
    "house": nx.house_graph(),
    "wheel": nx.wheel_graph(5),
}


@pytest.mark.parametrize("core", CORES)
@given(seed=st.integers(0, 10**6), elsewhere=st.sampled_from([1e2, 1e5, 1e9]))
def test_cycles_in_a_large_graph_are_fitted_to_their_marginals(core, seed, elsewhere):
    """The heavier the rest of the graph, the more rounds proportional fitting would need by itself."""
    graph, rng = CORES[core].copy(), np.random.default_rng(seed)
    graph.add_edges_from([(node, 10 + node) for node in graph])
    for _, _, edge in graph.edges(data=True):
        edge["weight"] = edge["w"] = rng.lognormal(sigma=0.3)
    graph.add_edge(100, 101, weight=elsewhere, w=elsewhere)
    pair = min(nx.non_edges(CORES[core]))
    network = tcop.fit(graph).network(*pair)
    nodes, joint = oracles.enumerated_joint(network)
    assert set(nodes) == set(CORES[core])
    for clique in nx.find_cliques(CORES[core]):
        expected = oracles.counted_table(graph, clique, graph.size("w"))
        assert_allclose(oracles.marginal(nodes, joint, clique), expected, rtol=1e-8)


@settings(max_examples=6)
@given(oracles.histories)
def test_back_ends_and_explanations_agree_with_enumeration(papers):
    scorer, pairs = tcop.fit(papers), list(combinations(papers["author"].unique(), 2))[::7]
    assert_allclose(
        tcop.fit(papers, backend="pgmpy").score(pairs), scorer.score(pairs), rtol=1e-9, atol=1e-18
    )
    for pair in pairs:
        explanation, (nodes, joint) = scorer.explain(*pair), oracles.enumerated_joint(scorer.network(*pair))
        assert explanation.joint == pytest.approx(explanation.score, rel=1e-9)
        for belief in explanation.beliefs:
            assert_allclose(belief.values, oracles.marginal(nodes, joint, belief.nodes), rtol=1e-9)


def test_closed_forms_on_a_path():
    links = pd.DataFrame(
        {"source": list("abcdefx"), "target": list("bcdefgy"), "weight": [1, 2, 3, 4, 5, 6, 79.0]}
    )
    scorer = tcop.fit(links, size=3)
    assert_allclose(scorer.score([("a", "b"), ("a", "x")]), [0.01, 0.01 * 0.79])
    assert scorer.score([("b", "d")]) == pytest.approx(0.02 * 0.03 / 0.05 + 0.01 * 0.04 / 0.95)
    assert tcop.fit(links, score="marginal-product").score([("b", "d")]) == pytest.approx(0.03 * 0.07)


def test_appendix_b():
    edges = [(195, 6246), (6246, 6587), (6246, 37227), (6587, 37227), (6587, 10497), (10497, 37227)]
    scorer = tcop.fit(nx.Graph([*edges, *nx.path_graph(20).edges]))
    explanation = scorer.explain(195, 6587)
    assert sorted(map(sorted, explanation.cliques)) == [
        [195, 6246],
        [6246, 6587, 37227],
        [6587, 10497, 37227],
    ]
    assert sorted(map(sorted, explanation.separators)) == [[6246], [6587, 37227]]
    assert [message.direction for message in explanation.messages] == ["up", "up", "down", "down"]
    nodes, joint = oracles.enumerated_joint(scorer.network(195, 6587))
    for potential in explanation.potentials:  # a clique's potential times what it receives is its marginal
        operands = [potential.values, [nodes.index(node) for node in potential.nodes]]
        for message in explanation.messages:
            if message.receiver == potential.nodes:
                operands += [message.table.values, [nodes.index(node) for node in message.table.nodes]]
        assert_allclose(np.einsum(*operands, operands[1]), oracles.marginal(nodes, joint, potential.nodes))
    assert_allclose(
        explanation.marginals[nodes], [oracles.marginal(nodes, joint, [node])[1] for node in nodes]
    )
    assert "separator" in str(explanation) and len(explanation.plot().axes) == 3


@pytest.mark.parametrize("backend", ["compiled", "pgmpy"])
def test_a_users_tiny_potentials_are_summed_exactly(backend):
    def potential(clique):
        return 1e-12 * (clique.marginal + 1e-4 * clique.activities.sum())

    papers = oracles.random_papers(5)
    scorer = tcop.fit(papers, potential=potential, backend=backend)
    for pair in list(combinations(scorer.nodes, 2))[::9]:
        expected = oracles.marginal(*oracles.enumerated_joint(scorer.network(*pair)), pair)[1, 1]
        assert scorer.score([pair]) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "table", [lambda clique: -clique.marginal, lambda clique: 0 * clique.marginal, lambda _: np.ones(3)]
)
def test_invalid_potentials_are_refused(table):
    with pytest.raises(InputError, match="potential"):
        tcop.fit(nx.path_graph(5), potential=table).score([(0, 2)])


def test_weightings():
    papers = pd.DataFrame(
        {"paper": [0, 0, 0, 1, 1, 2, 2], "author": list("abcabxy"), "time": [0, 0, 0, 1, 1, 2, 2]}
    )
    expected = {
        "decay": (0.625, 0.125),
        "time-score": (0.75, 0.125),
        "static": (1.5, 0.5),
        lambda age, size: size: (5, 3),
    }
    for weighting, (ab, ac) in expected.items():
        score = tcop.fit(papers, weighting=weighting, half_life=1, gamma=1).score([("a", "b"), ("a", "c")])
        assert score[0] / score[1] == pytest.approx(ab / ac)


def test_very_old_links_keep_a_positive_score():
    links = pd.DataFrame({"source": list("abxy"), "target": list("bcyz"), "time": [0, 0, 5000, 5001]})
    assert tcop.fit(links, period=1).score([("a", "c")])[0] > 0


def test_settings_are_chosen_from_the_history():
    papers = experiments.collaborations(3000)
    scrambled = papers.assign(time=np.random.default_rng(0).integers(2011, 2020, 3000)[papers["paper"]])
    scrambled["time"] = scrambled["time"].where(papers["time"] < 2020, 2020)
    assert tcop.fit(papers).half_life < tcop.fit(scrambled).half_life


@pytest.mark.parametrize(
    "options",
    [{"size": 30}, {"half_life": 0}, {"weighting": "x"}, {"gamma": -1}, {"colour": 1}, {"max_length": 9}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        tcop.fit(nx.path_graph(4), **options)


def test_scoring_imports_neither_pgmpy_nor_the_other_packages():
    code = "import sys, tcop; tcop.fit([[0, 1, 0], [1, 0, 1], [0, 1, 0]]).top_links(1); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"pgmpy", "torch", "lfm", "experiments"} & set(loaded)
