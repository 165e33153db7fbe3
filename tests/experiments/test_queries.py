"""The split of missing links, a user's own test pairs, and ranking metrics."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from random_graphs import KINDS, random_links
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

import experiments
from experiments.evaluation import make_tasks
from linkprob.metrics import ranks

NOVEL = nx.Graph(nx.les_miserables_graph().edges)


@given(st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=6), min_size=1, max_size=5))
def test_ranks_are_scipys_average_ranks(queries):
    answers, rivals = np.array([scores[0] for scores in queries]), [scores[1:] for scores in queries]
    found = ranks(answers, np.concatenate(rivals), np.array(list(map(len, rivals))))
    assert_allclose(found, [rankdata(-np.array(scores))[0] for scores in queries])


def test_missing_links_are_non_links_in_training_and_face_as_many_others():
    task = make_tasks(experiments.load(NOVEL, split="links"), 1)[0]
    train = task.train.to_networkx()
    assert (task.labels.sum(), (~task.labels).sum(), len(task.train.unknown)) == (25, 25, 0)
    assert set(train) == set(NOVEL) and train.number_of_edges() == 254 - 25
    assert [NOVEL.has_edge(*pair) for pair in task.pairs] == task.labels.tolist()
    scores = [round(score, 9) for *_, score in nx.adamic_adar_index(train, task.pairs)]
    table = experiments.evaluate(NOVEL, "adamic-adar", 1, split="links")
    assert table["auroc"][0] == pytest.approx(roc_auc_score(task.labels, scores))


class Hashed:
    def fit(self, train, seed):
        self.graph = train
        return self

    def score(self, pairs):
        return self.graph.cells(pairs) @ [5, 3, 7] % 11


@pytest.mark.parametrize("split", ["links", "pairs"])
@pytest.mark.parametrize("kind", KINDS)
def test_filtered_ranks_among_all_candidates_equal_a_direct_count(kind, split):
    links, options = random_links(kind, seed=1)
    data = experiments.load(links, split=split, candidates="all", **options)
    task, every = make_tasks(data, 1)[0], data.space.every_cell()
    absent, places = every[data.outcomes(every) == 0], []
    for link in task.cells[task.labels]:
        for end in (1, 2):
            has_end = (
                (absent[:, 1:] == link[end]).any(axis=1)
                if data.space.symmetric
                else absent[:, end] == link[end]
            )
            rivals = absent[has_end & (absent[:, 0] == link[0])]
            places.append(rankdata(-(np.vstack([link, rivals]) @ [5, 3, 7] % 11))[0])
    row = experiments.evaluate(data, Hashed(), 1).iloc[0]
    assert row["mrr"] == pytest.approx(np.mean(1 / np.array(places)))
    assert row["hits_at_10"] == pytest.approx(np.mean(np.array(places) <= 10))


def test_hard_candidates_are_fewer_and_hardly_easier():
    graph = nx.powerlaw_cluster_graph(600, 3, 0.7, seed=0)
    every, hard = (
        experiments.evaluate(graph, "adamic-adar", 1, split="links", candidates=name).iloc[0]
        for name in ("all", "hard")
    )
    assert every["mrr"] <= hard["mrr"] < every["mrr"] + 0.01 and every["auroc"] == hard["auroc"]


@pytest.fixture
def own_test(cli):
    nx.to_pandas_edgelist(NOVEL).to_csv("graph.csv", index=False)

    def run(text):
        with open("test.csv", "w") as file:
            file.write(text)
        status, output, messages = cli(
            "evaluate", "graph.csv", "--test", "test.csv", "--model", "jaccard", "--json"
        )
        return (json.loads(output)["results"][0] if status == 0 else status), messages

    return run


@pytest.mark.parametrize("header", ["source,target,value\n", "From,To,Label\n", ""])
def test_a_users_test_pairs_are_scored_and_kept_out_of_training(own_test, header):
    row, messages = own_test(
        f"{header}Valjean,Javert,1\nCosette,Fantine,1\nMyriel,Marius,0\nValjean,Eponine,0\n"
    )
    train = nx.restricted_view(NOVEL, [], [("Valjean", "Javert")])
    pairs = [("Valjean", "Javert"), ("Cosette", "Fantine"), ("Myriel", "Marius"), ("Valjean", "Eponine")]
    assert row["auroc"] == roc_auc_score(
        [1, 1, 0, 0], [score for *_, score in nx.jaccard_coefficient(train, pairs)]
    )
    assert "left out of training: 1" in messages and "mrr" not in row


def test_test_links_alone_are_ranked_among_all_candidates(own_test):
    assert 0 < own_test("source,target\nCosette,Fantine\n")[0]["mrr"] <= 1


@pytest.mark.parametrize(
    "rows, cause",
    [
        ("Cosette,Fantine,1\nCosette,Nobody,0", "test.csv: row 3: unknown node 'Nobody'"),
        ("Cosette,Fantine,1\nMyriel,Marius,2", "test.csv: row 3, column 'value'"),
        ("Cosette,Fantine,1\nValjean,Javert,0", "has the value 0, but is a link in graph.csv"),
        ("Cosette,Fantine,0", "no link to find"),
    ],
)
def test_bad_test_pairs_are_refused_by_row(own_test, rows, cause):
    status, messages = own_test(f"source,target,value\n{rows}\n")
    assert status == 2 and cause in messages


def test_no_predictor_sees_a_benchmarks_test_pairs(benchmark_data):
    assert make_tasks(experiments.load("kinships"))[0].train.protocol.test is None
    assert make_tasks(experiments.load("kinships", split="cells"), 1)[0].train.protocol.test is None


def test_adamic_adar_has_its_published_rank_on_citeseer(benchmark_data):
    assert round(experiments.evaluate("citeseer-hard", "adamic-adar")["mrr"][0], 4) == 0.1082


def test_options_that_a_split_has_no_use_for_are_refused():
    test = pd.DataFrame({"source": ["Cosette"], "target": ["Fantine"]})
    for options in ({"split": "pairs"}, {"negatives": 5}):
        with pytest.raises(ValueError, match="leave out"):
            experiments.evaluate(NOVEL, "jaccard", test=test, **options)
