from functools import partial

import numpy as np
import pandas as pd
import pytest

import experiments
import lfm
from experiments.baselines.blockmodels import IRM
from experiments.evaluation import make_tasks, run
from experiments.generators import planted
from experiments.predictors.each_relation import EachRelation
from experiments.predictors.latent import LatentFeatures
from experiments.predictors.registry import as_predictor
from experiments.reproduction.latent_paper import nearest_draw
from experiments.reproduction.restarts import Restarts
from experiments.reproduction.runner import BUILDERS
from experiments.reproduction.spec import load_specs
from experiments.reproduction.study import Study


def test_every_spec_has_a_builder():
    assert list(load_specs()) == list(BUILDERS)


def test_a_quick_reproduction_writes_everything_and_resumes(benchmark_data, tmp_path, caplog):
    own = {"=<b>mine</b> 100%": "jaccard"}
    results = experiments.reproduce("all", tmp_path, quick=True, models=own)
    for name, result in results.items():
        suffixes = {path.suffix for path in (tmp_path / name).iterdir()}
        assert suffixes >= {".md", ".csv"} | ({".tex"} if result.tables else set()) | (
            {".png", ".pdf"} if result.figures else set()
        )
    report = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;mine" in report and "<b>" not in report
    assert all(
        text in report
        for text in ("(paper 0.9509)", "dblp (stand-in)", "tcop (our potentials)", "nips234.mat")
    )
    assert "'=<b>mine" in (tmp_path / "lfm-table" / "roc-auc.csv").read_text()
    assert r"100\%" in (tmp_path / "lfm-table" / "roc-auc.tex").read_text()

    assert "ran IRM on" in caplog.text
    caplog.clear()
    again = experiments.reproduce("lfm-table", tmp_path, quick=True, models=own)
    assert "ran " not in caplog.text
    pd.testing.assert_frame_equal(again["lfm-table"].data["runs"], results["lfm-table"].data["runs"])


@pytest.mark.parametrize("name", ["lfm-figure-1", "tcop-appendix-b"])
def test_a_reproduction_that_needs_no_data_says_that_it_is_quick(name, tmp_path, monkeypatch):
    monkeypatch.setenv("LINKPROB_DATA", str(tmp_path / "nothing"))
    result = experiments.reproduce(name, tmp_path, quick=True)[name]
    assert "quick run" in result.figures["figure"].get_suptitle()
    assert "quick run" in (tmp_path / name / "README.md").read_text(encoding="utf-8")
    assert (tmp_path / name / "figure.pdf").exists() and (tmp_path / "report.html").exists()
    table = next(iter(result.tables.values()))
    assert (table["share right"] > 0.8).all() if name == "lfm-figure-1" else table["in the paper"].all()


def test_the_nearest_draw_ignores_the_order_of_features_and_unused_ones():
    Z = planted("features")[0]
    exact = np.pad(Z, [(0, 0), (0, 2)])
    union, surplus = exact.copy(), exact.copy()
    union[:, 2] |= union[:, 1]
    surplus[0, 3] = 1
    draws = np.array([union, union, surplus, exact])[:, :, [4, 2, 0, 3, 1]]

    nearest, share = nearest_draw(draws, Z)
    assert np.array_equal(nearest, Z) and share == 0.25
    nearest, share = nearest_draw(draws[:3], Z)
    assert np.array_equal(nearest, surplus[:, :4]) and share == 0


@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize(
    "method",
    [
        partial(IRM, sweeps=10),
        partial(LatentFeatures, lfm.LatentFeatureModel(truncation=6), warmup=10, draws=10),
    ],
    ids=["IRM", "LFRM"],
)
def test_restarts_score_as_fits_of_all_chains_and_of_one(method, single):
    links = np.random.default_rng(0).random((2, 12, 12)) < 0.3
    (task,) = make_tasks(experiments.load(links, split="cells"), 1)
    scores = Restarts(method(chains=3), single).run(task, 5)
    for chains, values in ((3, scores.values), (1, scores.first_restart)):
        model = EachRelation(method(chains=chains)) if single else method(chains=chains)
        np.testing.assert_allclose(values, run(model, task, 5).values)


PREDICTOR = """
class Degrees:
    def fit(self, train, seed):
        self.degree, self.find = (train.to_array()[0] == 1).sum(axis=1), train.find_node
        return self

    def score(self, pairs):
        return {sign} * self.degree[self.find(list(pairs[:, 0]))]
"""


@pytest.mark.parametrize("as_file", [True, False])
@pytest.mark.parametrize("single", [True, False])
def test_a_changed_model_is_not_answered_from_the_cache(as_file, single, tmp_path):
    links = np.random.default_rng(0).random((2, 20, 20)) < np.linspace(0, 1, 20)[:, None]
    tasks, file, aurocs = make_tasks(experiments.load(links, split="cells"), 1), tmp_path / "own.py", []
    for sign in (1, -1):
        file.write_text(PREDICTOR.format(sign=sign))
        own = f"{file}:Degrees" if as_file else as_predictor(f"{file}:Degrees")
        study = Study(tmp_path, quick=True, seed=0, extra={"own": own})
        aurocs.append(study.table(tasks, {"own": EachRelation(own) if single else own})["auroc"][0])
    assert aurocs[0] > 0.6
    assert aurocs[1] == pytest.approx(1 - aurocs[0])
