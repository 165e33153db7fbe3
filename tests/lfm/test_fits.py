import subprocess
import sys

import arviz as az
import h5py
import networkx as nx
import numpy as np
import pandas as pd
import pyro
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import experiments
import lfm
from experiments.evaluation import make_tasks
from experiments.generators import planted
from lfm.inference import runs
from lfm.model import FEWEST_COLUMNS
from linkprob import InputError

SHORT = {"chains": 2, "warmup": 100, "draws": 100}
FAMILIES = nx.florentine_families_graph()


@pytest.fixture(scope="module")
def fit():
    return lfm.fit(FAMILIES, lfm.LatentFeatureModel(offsets=True), **SHORT)


def assert_same_draws(first, second):
    assert list(first.draws) == list(second.draws)
    for name, values in (first.draws | first.stats).items():
        assert_array_equal(values, (second.draws | second.stats)[name])


@pytest.mark.parametrize("name", ["classes", "features"])
def test_the_papers_synthetic_sets(name):
    Z, _, links = planted(name)
    groups, right = np.unique(Z, axis=0, return_inverse=True)[1], []
    for seed, task in enumerate(make_tasks(experiments.load(links, directed=True, split="cells"), 10)):
        fit = lfm.fit(task.train, seed=seed, chains=2, warmup=300, draws=100, thin=4)
        # Both arcs of a mutual pair are hidden together, and nothing places a node that loses all its links.
        placed = np.isin(task.cells[:, 1:], task.train.links[:, 1:]).all(axis=1)
        right.extend(((fit.predict(task.pairs) > 0.5) == task.labels)[placed])
    assert np.mean(right) >= 0.99
    membership = fit.features().membership.to_numpy()
    distances, same = np.abs(membership[:, None] - membership).sum(axis=2), groups[:, None] == groups
    assert all(row[own].max() < row[~own].min() for row, own in zip(distances, same))


def test_every_form_of_a_graph_gives_the_same_fit():
    graph = nx.convert_node_labels_to_integers(FAMILIES)
    matrix, table = nx.to_numpy_array(graph), nx.to_pandas_edgelist(graph)
    forms = [
        graph,
        nx.MultiGraph(graph),
        sparse.csr_array(matrix),
        table[::-1],
        table.astype(str),
        pd.DataFrame(matrix),
    ]
    expected = lfm.fit(matrix, warmup=5, draws=5)
    for form in forms:
        assert_same_draws(lfm.fit(form, warmup=5, draws=5), expected)


def test_draws_depend_on_the_seed_and_not_on_the_workers():
    graph = nx.gnm_random_graph(90, 200, seed=0)
    first = lfm.fit(graph, jobs=1, **SHORT)
    assert_same_draws(lfm.fit(graph, jobs=2, **SHORT), first)
    assert not np.array_equal(lfm.fit(graph, seed=1, **SHORT).draws["Z"], first.draws["Z"])


def test_a_users_prior_gives_the_same_draws_in_other_processes(monkeypatch):
    def weights(context):
        return pyro.distributions.StudentT(4.0, 0.0, pyro.sample("s", pyro.distributions.HalfNormal(2.0)))

    model = lfm.LatentFeatureModel(weights=weights)
    here = lfm.fit(FAMILIES, model, **SHORT)
    monkeypatch.setattr("lfm.inference.driver.BATCHES_WORTH_PROCESSES", 0)
    assert_same_draws(lfm.fit(FAMILIES, model, jobs=2, **SHORT), here)


def test_predictions_agree_across_methods(fit):
    matrix, top = pd.DataFrame(fit.link_probabilities(), fit.nodes, fit.nodes), fit.top_links(7)
    unlinked = sorted((matrix.loc[pair] for pair in nx.non_edges(FAMILIES)), reverse=True)
    assert_allclose(top["score"], unlinked[:7])
    assert_allclose(fit.predict(top[["target", "source"]].to_numpy()), top["score"])
    assert (top["lower"] < top["upper"]).all()
    assert set(fit.top_links(99, node="Medici", linked=True)["target"]) == set(FAMILIES["Medici"])
    with pytest.raises(InputError, match="Borgia"):
        fit.predict([("Medici", "Borgia")])


def test_arviz_works_on_a_fit(fit):
    data = fit.to_arviz()
    assert list(data.posterior["node_offset"].coords["node"]) == sorted(FAMILIES)
    assert {"Z", "W"}.isdisjoint(data.posterior) and "Z" in fit.to_arviz(latent=True).posterior
    assert {"alpha", "num_features", "log_lik"} <= set(az.summary(data).index) & set(az.rhat(data)) & set(
        az.ess(data)
    )
    assert_allclose(data.log_likelihood["links"].sum("cell"), fit.stats["log_lik"], atol=1e-4)
    assert data.prior_predictive["links"].shape[-1] == data.posterior_predictive["links"].shape[-1] == 105
    assert az.plot_trace(data, var_names=["alpha"]) is not None
    other = lfm.fit(FAMILIES, **SHORT)
    ours = lfm.compare({"offsets": fit, "plain": other}, method="psis")
    both = {"offsets": data, "plain": other.to_arviz()}
    assert list(az.compare(both).index) == list(ours.index)
    for name, groups in both.items():
        theirs = az.loo(groups)
        assert ours["elpd"][name] == pytest.approx(
            theirs.elpd if hasattr(theirs, "elpd") else theirs.elpd_loo
        )


def test_subsampled_loo_is_rescaled_and_skips_unknown_cells():
    cells = nx.to_numpy_array(nx.les_miserables_graph(), weight=None)
    cells[0, 5:9] = cells[5:9, 0] = np.nan
    fit = lfm.fit(cells, **SHORT)
    assert fit.to_arviz().log_likelihood.sizes["cell"] == 77 * 38 - 4
    whole, part = (lfm.compare({"fit": fit}, max_cells=limit, method="psis").iloc[0] for limit in (5000, 800))
    assert abs(whole["elpd"] - part["elpd"]) < 3 * part["se"]
    with pytest.raises(InputError, match="same nodes"):
        lfm.compare({"a": fit, "b": lfm.fit(np.nan_to_num(cells), warmup=2, draws=4)})


def test_disagreeing_chains_and_a_binding_truncation_are_reported():
    with pytest.warns(lfm.ConvergenceWarning) as caught:
        lfm.fit(nx.les_miserables_graph(), lfm.LatentFeatureModel(truncation=3), warmup=10, draws=30)
    assert {"The chains disagree", "The truncation bind"} <= {str(warning.message)[:19] for warning in caught}


def test_agreeing_chains_are_reported():
    model = lfm.LatentFeatureModel(features=lfm.StickBreakingIBP(1.0), weights=lfm.GaussianWeights(1.0))
    assert lfm.fit(nx.path_graph(4), model, warmup=100, draws=1000).diagnose().converged


def test_the_truncation_grows_when_the_prior_asks_for_many_features():
    fit = lfm.fit(
        nx.path_graph(6),
        lfm.LatentFeatureModel(features=lfm.StickBreakingIBP(6.0)),
        chains=2,
        warmup=300,
        draws=50,
    )
    assert fit.draws["Z"].shape[-1] > max(FEWEST_COLUMNS, fit.num_features.mean() + 2)


def test_checks_and_plots(fit):
    checks = fit.predictive_checks(400)
    assert checks.observed["triangles"] == sum(nx.triangles(FAMILIES).values()) / 3
    links = checks.simulated["links"]
    assert abs(links.mean() - fit.link_probabilities().sum() / 2) < 4 * links.sem()
    assert fit.calibration()["cells"].sum() == 105 and fit.feature_count_posterior().sum() == pytest.approx(1)
    graphs = fit.simulate(3)
    assert graphs.shape == (3, 1, 15, 15) and (graphs == graphs.swapaxes(2, 3)).all()
    for name in lfm.__all__:
        if name.startswith("plot_"):
            assert getattr(lfm, name)(fit)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "names", [["007", "7", "NA", "é,$x$", "=1"], [(0, 1), (0, 2), "a", 3, 4.5], [10, 2, 30, 4, 5]]
)
def test_a_saved_fit_is_whole(tmp_path, names):
    graph = nx.path_graph(names, nx.DiGraph)
    nx.set_node_attributes(graph, dict(zip(names, range(5))), "age")
    model = lfm.LatentFeatureModel(
        node_covariates=["age"], pair_covariates=["age"], weights=lfm.HorseshoeWeights()
    )
    fit = lfm.fit(graph, model, warmup=5, draws=8, out=tmp_path / "fit.nc")
    lfm.load(tmp_path / "fit.nc").save(tmp_path / "again.nc")
    loaded = lfm.load(tmp_path / "again.nc")
    assert_same_draws(loaded, fit)
    pd.testing.assert_frame_equal(loaded.top_links(), fit.top_links())
    assert "alpha" in az.from_netcdf(tmp_path / "again.nc").prior
    assert sorted(path.name for path in tmp_path.iterdir()) == ["again.nc", "fit.nc"]


def test_loading_needs_neither_torch_nor_the_other_packages(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    code = "import sys, lfm; lfm.load(sys.argv[1]).top_links(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "fit.nc"], capture_output=True, text=True, check=True
    ).stdout
    assert not {"torch", "pyro", "tcop", "experiments"} & set(loaded.split())


def test_damaged_and_newer_files_are_refused_by_name(fit, tmp_path):
    for name in ("cut", "changed", "newer"):
        fit.save(tmp_path / f"{name}.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "cut.nc").read_bytes()[:50_000])
    with h5py.File(tmp_path / "changed.nc", "r+") as file:
        file["latent/W"][0, 0, 0, 0, 0] += 1
    with h5py.File(tmp_path / "newer.nc", "r+") as file:
        file.attrs["format_version"] += 1
    for name, cause in (
        ("cut", "damaged"),
        ("changed", "checksum"),
        ("newer", "upgrade"),
        ("absent", "no such"),
    ):
        with pytest.raises(InputError, match=f"{name}.nc.*{cause}"):
            lfm.load(tmp_path / f"{name}.nc")


@pytest.mark.parametrize("stop_at", [100, 260])
@pytest.mark.parametrize("options", [{}, {"link": "sparse"}, {"weights": lfm.LaplaceWeights()}])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, stop_at, options):
    def interrupted(target, moves, chain, schedule, index, done):
        if done >= stop_at and index == 1:
            raise KeyboardInterrupt
        return runs.advance(target, moves, chain, schedule, index, done)

    monkeypatch.setattr(runs, "SEGMENT", 4)
    model, settings = lfm.LatentFeatureModel(**options), {"chains": 2, "warmup": 250, "draws": 50, "thin": 2}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("lfm.inference.driver.advance", interrupted)
        lfm.fit(FAMILIES, model, out=tmp_path / "fit.nc", **settings)
    with pytest.raises(InputError, match="--resume"):
        lfm.fit(FAMILIES, model, out=tmp_path / "fit.nc", **settings)
    with pytest.raises(InputError, match="another seed, model"):
        lfm.fit(
            FAMILIES,
            lfm.LatentFeatureModel(offsets=True),
            seed=1,
            out=tmp_path / "fit.nc",
            resume=True,
            **settings,
        )
    assert_same_draws(
        lfm.fit(FAMILIES, model, out=tmp_path / "fit.nc", resume=True, **settings),
        lfm.fit(FAMILIES, model, **settings),
    )


def test_the_kernel_and_the_model_work_with_pyros_tools():
    model, links = lfm.LatentFeatureModel(truncation=6), planted("classes")[2]
    pyro.set_rng_seed(0)
    mcmc = pyro.infer.MCMC(lfm.GibbsKernel(model), num_samples=60, warmup_steps=100, disable_progbar=True)
    mcmc.run(links)
    replicated = pyro.infer.Predictive(model, mcmc.get_samples())(links, observe=False)["links"]
    assert replicated.shape == (60, 1, 13, 13)
    assert np.abs(np.triu(replicated.mean(0)[0].numpy() - links, 1)).sum() < 0.15 * 78
    assert "W" in pyro.infer.inspect.get_model_relations(model, (links,))["sample_sample"]["links"]
    assert torch.get_default_dtype() == torch.float32


def test_prior_simulation_has_the_models_density():
    model = lfm.LatentFeatureModel(
        features=lambda _: torch.ones(1),
        weights=lambda _: pyro.distributions.Normal(-1.0, 1e-9),
        truncation=1,
        intercept=False,
    )
    links, p = lfm.simulate(model, 100, directed=True).links, 1 / (1 + np.e)
    assert abs(links.sum() / 9900 - p) < 4 * np.sqrt(p * (1 - p) / 9900)


@pytest.mark.parametrize("link", ["logit", "sparse"])
@pytest.mark.parametrize(
    "graph", [nx.empty_graph(3), nx.complete_graph(4), nx.path_graph(2), np.full((3, 3), np.nan)]
)
def test_degenerate_graphs_give_probabilities(graph, link):
    probabilities = lfm.fit(
        graph, lfm.LatentFeatureModel(link=link), warmup=20, draws=10
    ).link_probabilities()
    assert ((probabilities >= 0) & (probabilities <= 1)).all()


@pytest.mark.parametrize("link", ["logit", "sparse"])
def test_a_two_mode_fit_has_the_shape_of_its_matrix_everywhere(link, tmp_path):
    matrix, model = np.kron(np.eye(2), np.ones((4, 7))), lfm.LatentFeatureModel(link=link)
    matrix[0, 0] = matrix[0, -1] = np.nan
    lfm.fit(matrix, model, out=tmp_path / "fit.nc", **SHORT)
    fit = lfm.load(tmp_path / "fit.nc")
    probabilities = fit.link_probabilities()
    assert probabilities.shape == (8, 14) and probabilities[0, 0] > 0.5 > probabilities[0, -1]
    assert_allclose(fit.predict([(0, 0), (7, 2)]), probabilities[[0, 7], [0, 2]])
    assert fit.simulate(2).shape == (2, 1, 8, 14) and lfm.simulate(model, matrix).links.shape == (1, 8, 14)
    assert fit.to_arviz().log_likelihood.sizes["cell"] == 8 * 14 - 2
    for name in lfm.__all__:
        if name.startswith("plot_"):
            assert getattr(lfm, name)(fit)._repr_png_().startswith(b"\x89PNG")


def test_nips234_on_zhous_split(benchmark_data):
    assert (
        experiments.evaluate(
            "nips234", experiments.LatentFeatures(chains=4, warmup=400, draws=100, thin=6), repeats=1
        )["auroc"][0]
        >= 0.93
    )
