"""No split tells a predictor what it is asked to find, and none loses what it should keep."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

import experiments
import tcop
from experiments.evaluation import make_tasks
from experiments.predictors.supervised import FEATURES
from linkprob import InputError

KINDS = {"undirected": {}, "directed": {"directed": True}, "two-mode": {"bipartite": True}}
# A split, and the limits under which it takes each of its ways.
WAYS = {
    "cells": ("cells", {}),
    "pairs": ("pairs", {}),
    "keep-connected": ("keep-connected", {}),
    "smaller mask": ("pairs", {"MAX_HIDDEN": 5_000, "MIN_HIDDEN_LINKS": 0}),
    "no mask": ("pairs", {"MAX_HIDDEN": 10}),
    "time": ("time", {}),
}


def skewed_links(nodes=300, rows=5_000, seed=0):
    """Early names are the busy ones."""
    rng = np.random.default_rng(seed)
    source, target = (nodes * rng.random((2, rows)) ** 2.5).astype(int)
    links = pd.DataFrame({"source": source, "target": target, "time": rng.integers(2000, 2005, rows)})
    return links[source != target]


@pytest.fixture(params=list(WAYS))
def split(request, monkeypatch):
    name, limits = WAYS[request.param]
    for limit, value in limits.items():
        monkeypatch.setattr(f"experiments.splits.static.{limit}", value)
    return name


class Blind:
    def __init__(self, sees):
        self.sees = sees

    def fit(self, train, seed):
        self.train, self.seed = train, seed
        return self

    def score(self, pairs):
        if self.sees == "order":
            return -np.arange(len(pairs))
        if self.sees == "chance":
            return np.random.default_rng(self.seed).random(len(pairs))
        masked = np.bincount(self.train.unknown[:, 1:].ravel(), minlength=self.train.num_nodes)
        return masked[self.train.cells(pairs)[:, 1:]].sum(axis=1)


@pytest.mark.parametrize("kind, negatives", [("undirected", None), *((kind, 1_000) for kind in KINDS)])
def test_the_mask_the_order_and_chance_score_a_half(split, kind, negatives):
    models = {sees: Blind(sees) for sees in ("mask", "order", "chance")}
    table = experiments.evaluate(skewed_links(), models, 6, split=split, negatives=negatives, **KINDS[kind])
    # A node's share of the mask is shared by all its pairs, so that predictor varies the most between splits.
    error = np.maximum(table["auroc_sd"], 0.5 / np.sqrt(3 * table["positives"])) / np.sqrt(table["repeats"])
    assert (abs(table["auroc"] - 0.5) < 4 * error).all()


@pytest.mark.parametrize("kind", KINDS)
def test_changing_what_is_hidden_changes_no_score(split, kind):
    links = skewed_links()
    options = KINDS[kind] | {"split": split} | ({"test_from": 2004} if split == "time" else {})
    task = make_tasks(experiments.load(links, **options), 1)[0]
    # More rows for the hidden links, later than all others; and where a mask is drawn, new links within it.
    changed = task.labels | (split in ("cells", "pairs") and len(task.train.unknown) > 0)
    added = pd.DataFrame(task.pairs[changed][::3], columns=["source", "target"]).astype(int).assign(time=2009)
    other = make_tasks(experiments.load(pd.concat([added, links]), **options), 1)[0]
    pd.testing.assert_frame_equal(task.train.to_frame(), other.train.to_frame())
    assert_array_equal(task.train.unknown, other.train.unknown)
    model, pairs = experiments.Measure("tcop", half_life=2), task.pairs[:300]
    first, second = (model.fit(one.train).score(pairs) for one in (task, other))
    assert_array_equal(first, second)


class Density:
    """Every pair's probability is the share of links among the known cells."""

    probabilistic = True

    def fit(self, train, seed):
        self.density = len(train.links) / (train.space.size - len(train.unknown))
        return self

    def score(self, pairs):
        return np.full(len(pairs), self.density)


@pytest.mark.parametrize("split", ["pairs", "smaller mask", "no mask"], indirect=True)
def test_probabilities_are_not_thinned_by_the_split(split):
    data = experiments.load(skewed_links(), split=split)
    density = len(data.links) / data.space.size
    task = make_tasks(data, 1)[0]
    assert Density().fit(task.train, 0).density / task.visible_share == pytest.approx(density, rel=0.03)
    row = experiments.evaluate(data, Density(), 1).iloc[0]
    rate = row["positives"] / row["pairs"]
    assert rate == pytest.approx(density, rel=0.15)
    assert row["log_likelihood"] == pytest.approx(
        rate * np.log(density) + (1 - rate) * np.log1p(-density), rel=1e-3
    )


def test_a_split_without_a_mask_estimates_the_full_one(monkeypatch, caplog):
    graph = nx.powerlaw_cluster_graph(800, 6, 0.7, seed=0)
    full = experiments.evaluate(graph, "adamic-adar", 5).iloc[0]
    monkeypatch.setattr("experiments.splits.static.MAX_HIDDEN", 10)
    sampled = experiments.evaluate(graph, "adamic-adar", 5, negatives=20_000).iloc[0]
    assert sampled["pairs"] == pytest.approx(full["pairs"], rel=0.01) and "as non-links" in caplog.text
    error = np.hypot(sampled["auroc_sd"], full["auroc_sd"]) / np.sqrt(5)
    assert abs(sampled["auroc"] - full["auroc"]) < 4 * error


@pytest.mark.parametrize("name", ["cells", "pairs", "keep-connected"])
def test_reciprocated_arcs_are_hidden_together(name):
    karate = nx.Graph(nx.karate_club_graph().edges)
    arcs, edges = (
        experiments.evaluate(graph, "katz", split=name) for graph in (karate.to_directed(), karate)
    )
    assert arcs["auroc"][0] == pytest.approx(edges["auroc"][0])


def test_a_mutual_relation_beside_a_directed_one_is_hidden_both_ways():
    cells = np.random.default_rng(0).random((2, 30, 30)) < 0.2
    cells[0] |= cells[0].T
    unknown = np.isnan(make_tasks(experiments.load(cells), 1)[0].train.to_array())
    assert (unknown == unknown.transpose(0, 2, 1)).all()


def test_a_static_split_keeps_times_repeats_and_paper_sizes():
    papers = experiments.collaborations(300, 4)
    task = make_tasks(experiments.load(papers, split="pairs"), 1)[0]
    rows = papers.merge(papers, on=["paper", "time"]).query("author_x < author_y")
    size = rows["paper"].map(papers.groupby("paper").size())
    weights = (0.5 ** (2014 - rows["time"]) / (size - 1)).groupby([rows["author_x"], rows["author_y"]]).sum()
    kept = weights.drop(list(map(tuple, task.pairs[task.labels])))
    scorer = tcop.fit(task.train, half_life=1, gamma=1)
    assert_allclose(scorer.score(list(kept.index)), kept / kept.sum())


def test_the_timed_split_asks_nothing_about_undated_or_unknown_pairs():
    links = pd.DataFrame({"source": list("abcdaab"), "target": list("bcdecde"), "value": [1] * 6 + [np.nan]})
    task = make_tasks(experiments.load(links.assign(time=[1, 1, 1, 1, 2, np.nan, 1])))[0]
    assert dict(zip(map("".join, task.pairs), task.labels)) == {
        "ac": True,
        "ae": False,
        "bd": False,
        "ce": False,
    }


@pytest.mark.parametrize("kind", ["directed", "two-mode"])
def test_the_timed_split_keeps_direction_and_modes(kind):
    links = skewed_links(60, 260)
    table = experiments.evaluate(links, "katz", **KINDS[kind]).set_index("view")
    task = make_tasks(experiments.load(links, **KINDS[kind]))[0]
    past, last = (
        set(zip(part["source"], part["target"])) for _, part in links.groupby(links["time"] == 2004)
    )
    right = (lambda node: -1 - node) if kind == "two-mode" else (lambda node: node)
    graph = nx.Graph((u, right(v)) for u, v in past)
    asked = [
        (u, v)
        for u in range(60)
        for v in range(60)
        if u in graph and right(v) in graph and u != right(v) and (u, v) not in past
    ]
    assert set(map(tuple, task.train.to_frame()[["source", "target"]].to_numpy())) == past
    assert dict(zip(map(tuple, task.pairs), task.labels)) == {pair: pair in last for pair in asked}
    steps = 3 if kind == "two-mode" else 2
    distance = dict(nx.all_pairs_shortest_path_length(graph))
    near = [(u, v) for u, v in asked if distance[u].get(right(v)) == steps]
    scores = tcop.fit(task.train, "katz").score(near)
    expected = roc_auc_score([pair in last for pair in near], scores.round(18))
    assert table["auroc"][f"distance {steps}"] == pytest.approx(expected)


def test_near_pairs_across_two_modes_are_estimated_where_counting_is_too_long(monkeypatch):
    data = experiments.load(skewed_links(1500, 4000), bipartite=True, negatives=100)
    exact = make_tasks(data)[0].counts["pairs at distance 3"]
    monkeypatch.setattr("linkprob.pair_sampling.MAX_STEPS_ACROSS_MODES", 1e5)
    estimates = [task.counts["pairs at distance 3"] for task in make_tasks(data, 8)]
    assert 0 < abs(np.mean(estimates) - exact) < 4 * np.std(estimates) / np.sqrt(8)


def test_supervised_learns_which_way_links_run():
    rng = np.random.default_rng(0)
    source, target = rng.integers(100, size=(2, 1500))
    # Even nodes send, mostly to odd ones; a few arcs the other way keep the graph from being two-mode.
    arcs = pd.DataFrame({"source": 2 * source, "target": 2 * target + (rng.random(1500) < 0.95)})
    arcs = arcs.assign(time=rng.integers(4, size=1500)).query("source != target")
    model = experiments.Supervised(
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01), without=FEATURES[1:], periods=1
    )
    table = experiments.evaluate(arcs, model, directed=True, negatives=5_000)
    assert table.set_index("view")["auroc"]["all pairs"] > 0.8  # blind to direction, it could reach 0.75


@pytest.mark.parametrize("model", ["irm", "mmsb", "supervised", "resource-allocation"])
def test_planted_two_mode_blocks_are_found(model):
    chances = np.kron([[0.6, 0.02, 0.02], [0.02, 0.5, 0.5]], np.ones((20, 15)))
    matrix = np.random.default_rng(0).random(chances.shape) < chances
    table = experiments.evaluate(matrix, model, 1)
    task = make_tasks(experiments.load(matrix), 1)[0]
    best = roc_auc_score(task.labels, chances[tuple(task.pairs.astype(int).T)])
    assert table["auroc"][0] > best - 0.08


@pytest.mark.parametrize("option", [{"horizons": 2}, {"horizons": 0}, {"test_max_authors": 5}, {"period": 2}])
def test_options_of_the_timed_split_are_refused_elsewhere(option):
    with pytest.raises(InputError, match=r"times|horizons"):
        experiments.evaluate(nx.karate_club_graph(), "katz", **option)
