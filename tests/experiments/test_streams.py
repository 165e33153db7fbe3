"""The stream split, and models that take in new events."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import average_precision_score

import experiments
import tcop
from experiments.evaluation import make_tasks, run
from experiments.predictors.learning.event_inputs import (
    COUNTS,
    HALF_LIVES,
    LAST,
    WALK_HALF_LIVES,
    event_inputs,
)
from experiments.predictors.registry import as_predictor
from experiments.splits.events import Events

QUICK = experiments.Supervised(LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01))


def messages(count=3000, nodes=20, seed=0):
    """Half of them answer one of the last three. Times tie, and some go to the sender."""
    rng, rows = np.random.default_rng(seed), [(0, 1)] * 3
    for _ in range(count - 3):
        rows.append(
            rows[-1 - rng.integers(3)][::-1] if rng.random() < 0.5 else tuple(rng.integers(nodes, size=2))
        )
    return pd.DataFrame(rows, columns=["source", "target"]).assign(time=np.arange(count) // 2)


def stream(rows, **options):
    return make_tasks(experiments.load(rows, split="stream", **{"directed": True} | options))[0]


def test_edgebank_equals_a_direct_computation():
    rows = messages()
    task, batches = stream(rows), []
    test, negatives = task.pairs[task.labels], task.pairs[task.views["random negatives"] & ~task.labels]
    late = rows[rows["time"] > rows["time"].quantile(0.85)].sort_values(["time", "source", "target"])
    assert_array_equal(test, late[["source", "target"]])
    assert_array_equal(negatives[:, 0], test[:, 0])
    assert task.train.time.max() <= rows["time"].quantile(0.7)
    for first in range(0, len(test), 200):
        seen = set(map(tuple, rows[rows["time"] < late["time"].iloc[first]][["source", "target"]].to_numpy()))
        pairs = np.vstack([test[first : first + 200], negatives[first : first + 200]])
        batches.append(
            average_precision_score(np.arange(len(pairs)) < len(pairs) / 2, [tuple(p) in seen for p in pairs])
        )
    table = experiments.evaluate(
        rows, experiments.EdgeBank(window=1), directed=True, split="stream"
    ).set_index("view")
    assert table["average_precision"]["random negatives"] == pytest.approx(np.mean(batches))
    assert table["auroc"]["earlier pairs"] <= 0.5


@pytest.mark.parametrize("options", [{}, {"directed": False}, {"directed": None, "bipartite": True}])
@pytest.mark.parametrize("model", [QUICK, "edgebank", "tcop"])
def test_no_score_sees_an_event_at_or_after_its_own_time(model, options):
    rows, moment = messages(), 1400
    task = stream(rows, **options)
    changed = rows.assign(target=rows["target"].where(rows["time"] < moment, (rows["target"] + 7) % 20))
    other = replace(task, stream=task.stream._replace(whole=stream(changed, **options).stream.whole))
    first, second = (run(as_predictor(model), one, 0).values for one in (task, other))
    known = task.stream.times <= moment
    assert_array_equal(first[known], second[known])
    assert model == "edgebank" or (first[~known] != second[~known]).any()


def test_the_replay_equals_sums_over_earlier_events():
    rows = messages(300, nodes=8)
    past = Events(*rows.to_numpy().T)._replace(time=1.0 * rows["time"].to_numpy())
    asked = Events(np.array([1, 2, 5]), np.array([0, 3, 4]), np.array([70.0, 20.5, 200.0]))
    inputs = event_inputs(past, asked, 8, span=100.0)
    for index, (u, v, time) in enumerate(zip(*asked)):
        before = rows[rows["time"] < time].assign(age=lambda rows, time=time: (time - rows["time"]) / 100)
        ages = before.query("source == @u")["age"]
        found = np.exp(inputs["what the source sent"][index])
        assert_allclose(
            found[[LAST, COUNTS + 5]], [ages.min(), np.exp2(-ages / HALF_LIVES[5]).sum()], rtol=1e-5
        )
        latest = np.full((8, 8), np.inf)
        np.minimum.at(latest, (before["source"], before["target"]), before["age"])
        steps = np.exp2(-np.minimum(latest, latest.T) / WALK_HALF_LIVES[-1]) * (1 - np.eye(8))
        assert np.exp(inputs["recent walks of 2 steps"][index, -1]) == pytest.approx(
            steps[u] @ steps[v] + 1e-8, rel=1e-5
        )


def test_supervised_learns_that_messages_are_answered():
    table = experiments.evaluate(
        messages(), {"mine": QUICK, "bank": "edgebank"}, directed=True, split="stream"
    )
    assert table["auroc"][0] > 0.7 > 0.55 > table["auroc"][1]


def test_an_updated_measure_equals_a_refit_with_its_settings():
    papers = experiments.collaborations(400, 5)
    scorer = tcop.fit(papers[papers["time"] < 2015])
    whole = tcop.fit(papers, half_life=scorer.half_life, gamma=scorer.gamma)
    pd.testing.assert_frame_equal(
        scorer.update(papers[papers["time"] == 2015]).top_links(30), whole.top_links(30)
    )


def test_supervised_takes_in_events_and_new_nodes_without_learning_again():
    fitted = QUICK.fit(experiments.load(messages(), directed=True, split="stream"))
    updated = fitted.update(pd.DataFrame({"source": [99, 7], "target": [2, 3], "time": [1499, 1500]}))
    assert updated.learnt is fitted.learnt
    assert updated.score([(3, other) for other in (7, 4, 5, 6, 99)]).argmax() == 0
    assert updated.explain(3, 99).sum() == pytest.approx(
        -np.log(1 / updated.score([(3, 99)])[0] - 1), abs=1e-4
    )


@pytest.mark.parametrize("name, published", [("uci", 0.762), ("enron", 0.835)])
def test_edgebank_has_its_published_precision(name, published, benchmark_data):
    assert experiments.evaluate(name, "edgebank")["average_precision"][0] == pytest.approx(
        published, abs=0.005
    )
