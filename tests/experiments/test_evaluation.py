from itertools import combinations, islice

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from monte_carlo import mcse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import betaln, gammaln
from sklearn.metrics import average_precision_score, roc_auc_score

import experiments
import lfm
import tcop
from experiments.evaluation import make_tasks, run
from experiments.predictors.registry import as_predictor
from linkprob import InputError, as_graph

PAPERS = experiments.collaborations(1500, 6)


class Peek:
    """Scores a pair by whether training shows it, or its mirror image, as a link."""

    def fit(self, train, seed):
        self.graph = train.to_networkx().to_undirected()
        return self

    def score(self, pairs):
        return [self.graph.has_edge(u, v) for u, v, *_ in pairs]


@pytest.mark.parametrize("split", ["cells", "pairs", "keep-connected"])
def test_static_splits_do_not_leak(split):
    data = experiments.load(nx.les_miserables_graph(), split=split)
    task = make_tasks(data, 1)[0]
    assert (experiments.evaluate(data, Peek())["auroc"] == 0.5).all()
    assert np.isnan(task.train.to_array()[tuple(task.cells.T)]).all()
    assert_array_equal(data.to_array()[tuple(task.cells.T)], task.labels)
    assert len(task.cells) == pytest.approx(0.2 * data.space.size, rel=0.02)
    assert (nx.number_of_isolates(task.train.to_networkx()) == 0) == (split == "keep-connected")


def test_pairs_are_hidden_in_all_relations_and_single_averages_them():
    cells = np.random.default_rng(0).random((3, 30, 30)) < np.array([0.3, 0.2, 0])[:, None, None]
    data = experiments.load(cells, split="pairs")
    task = make_tasks(data, 1)[0]
    unknown = np.isnan(task.train.to_array())
    assert (unknown == unknown[0]).all()
    scores, single = run(as_predictor("katz"), task, 0).values, experiments.evaluate(data, "katz", 1).iloc[1]
    masks = [task.cells[:, 0] == relation for relation in (0, 1)]
    assert single["auroc"] == pytest.approx(
        np.mean([roc_auc_score(task.labels[m], scores[m]) for m in masks])
    )
    assert single["relations_left_out"] == 1


def test_the_timed_protocol_equals_a_direct_computation():
    papers = experiments.collaborations(600, 4)
    past, last = (
        as_graph(part).without_isolated().to_networkx() for _, part in papers.groupby(papers["time"] == 2014)
    )
    rows = [(score, last.has_edge(u, v)) for u, v, score in nx.adamic_adar_index(past)]
    scores, labels = np.array(rows).round(9).T
    table = experiments.evaluate(papers, "adamic-adar").set_index("view")
    for view, mask in {"all pairs": scores >= 0, "distance 2": scores > 0}.items():
        assert table["auroc"][view] == pytest.approx(roc_auc_score(labels[mask], scores[mask]))
        assert table["average_precision"][view] == pytest.approx(
            average_precision_score(labels[mask], scores[mask])
        )
    assert table.attrs["counts"]["links left out because a node is new"] == sum(
        u not in past or v not in past for u, v in last.edges
    )
    sampled = experiments.evaluate(papers, "adamic-adar", 8, negatives=1000).set_index("view")
    assert (abs(sampled["auroc"] - table["auroc"]) < 4 * sampled["auroc_sd"] / np.sqrt(8)).all()


@pytest.mark.parametrize("model", [*tcop.MEASURES, "supervised"])
def test_later_rows_do_not_affect_any_score(model):
    future = pd.DataFrame({"paper": -1, "author": ["A1", "A5", "A9", "0 newcomer"], "time": [2031] * 4})
    tasks = [
        make_tasks(experiments.load(rows, test_from=2016, negatives=500))[0]
        for rows in (PAPERS[PAPERS["time"] > 2012], pd.concat([future, PAPERS[PAPERS["time"] > 2012]]))
    ]
    first, second = (as_predictor(model).fit(task.train, 0).score(tasks[0].pairs) for task in tasks)
    assert_allclose(first, second, rtol=1e-9)


def test_horizons_and_rolling_years():
    ahead = experiments.evaluate(PAPERS, "tcop", horizons=3, negatives=5000).set_index("view")
    rolling = experiments.evaluate(PAPERS, "tcop", rolling=3, negatives=5000)
    positives = [run["positives"] for run in rolling.attrs["runs"] if run["view"] == "all pairs"]
    assert ahead["positives"]["all pairs, +1"] == positives[2] > ahead["positives"]["all pairs, +3"]
    assert len(experiments.plot_horizons(ahead.reset_index()).axes) == 2


def test_continuous_time_is_cut_at_the_last_decile_of_first_times():
    links = pd.DataFrame(list(combinations(range(40), 2)), columns=["source", "target"]).sample(
        400, random_state=0
    )
    assert (
        experiments.evaluate(links.assign(time=np.arange(400) ** 3), "tcop").attrs["counts"]["training links"]
        == 359
    )


@pytest.mark.parametrize(
    "rows, cause",
    [
        ([("a", "b", 1), ("b", "c", 1)], "needs 2 periods"),
        ([("a", "b", 1), ("b", "c", 1), ("a", "b", 2)], "no new link"),
        ([("a", "b", 1), ("b", "c", 1), ("a", "c", 2)], "every unlinked pair"),
    ],
)
def test_splits_with_nothing_to_rank_are_refused(rows, cause):
    with pytest.raises(InputError, match=cause):
        experiments.evaluate(pd.DataFrame(rows, columns=["source", "target", "time"]), "tcop")


def test_every_kind_of_model_runs_on_a_timed_graph():
    short = {"warmup": 40, "draws": 20, "chains": 1}
    sparse = experiments.LatentFeatures(lfm.LatentFeatureModel(link="sparse"), **short)
    models = {
        "sparse": sparse,
        "stacked": experiments.Supervised(extra={"latent": sparse}, periods=1),
        "same": sparse,
    }
    table = (
        experiments.evaluate(PAPERS, models, negatives=5000).query("view == 'all pairs'").set_index("model")
    )
    assert (table["auroc"] > 0.7).all() and table.loc["same", ["auroc_diff", "auroc_diff_se"]].tolist() == [
        0,
        0,
    ]


@pytest.mark.parametrize("directed", [False, True])
def test_the_irm_equals_enumeration_over_partitions(directed):
    cells = np.array([[0, 1, 1, 0], [1, 0, np.nan, 0], [1, np.nan, 0, 1], [0, 1 * directed, 1, 0]])
    graph, (alpha, b, a) = as_graph(cells, directed), (1.5, 0.7, 0.4)
    known = [
        (i, j) for i, j in np.ndindex(4, 4) if (i != j if directed else i < j) and not np.isnan(cells[i, j])
    ]
    weights, predictions = [], []
    for labels in {tuple(pd.factorize(np.array(labels))[0]) for labels in np.ndindex(4, 4, 4, 4)}:
        blocks = np.zeros((4, 4, 2))
        for i, j in known:
            blocks[
                (*((labels[i], labels[j]) if directed else sorted((labels[i], labels[j]))), int(cells[i, j]))
            ] += 1
        sizes, (absent, present) = (
            np.bincount(labels),
            blocks[(labels[1], labels[2]) if directed else tuple(sorted(labels[1:3]))],
        )
        weights.append(
            len(sizes) * np.log(alpha)
            + gammaln(sizes).sum()
            + (betaln(blocks[..., 0] + b, blocks[..., 1] + a) - betaln(b, a)).sum()
        )
        predictions.append((present + a) / (absent + present + a + b))
    draws = islice(experiments.IRM(fixed=(alpha, b, a)).draws(graph, np.random.default_rng(0)), 8000)
    series = np.array([state.probabilities()[0, 1, 2] for state in draws])
    assert abs(series.mean() - np.average(predictions, weights=np.exp(weights))) < 4 * mcse(series)


@pytest.mark.parametrize("model", ["irm", "mmsb"])
@pytest.mark.parametrize("directed", [False, True])
def test_block_models_recover_planted_blocks(model, directed):
    blocks = np.array([[0.8, 0.05, 0.05 + 0.6 * directed], [0.05, 0.1, 0.7], [0.05, 0.7, 0.1]])
    graph = nx.stochastic_block_model([30] * 3, blocks, directed=directed, seed=0)
    errors = as_predictor(model).fit(as_graph(graph), 0).matrix[0] - np.kron(blocks, np.ones((30, 30)))
    assert np.abs(errors).mean() < 0.03


def test_condmat_counts_and_figures(benchmark_data):
    exact = {
        "common-neighbours": 0.619,
        "adamic-adar": 0.663,
        "resource-allocation": 0.651,
        "time-score": 0.706,
    }
    table = experiments.evaluate("condmat", ["tcop", "katz", *exact])
    assert list(table.attrs["counts"].values())[:5] == [13_873, 40_321, 215_812, 1_196, 4_484]
    auroc = table.pivot(index="model", columns="view", values="auroc")
    assert_allclose(auroc["distance 2"][list(exact)], list(exact.values()), atol=0.0006)
    assert auroc["distance 2"]["tcop"] > auroc["distance 2"]["time-score"]
    assert auroc["all pairs"]["tcop"] > auroc["all pairs"]["katz"] + 0.05
