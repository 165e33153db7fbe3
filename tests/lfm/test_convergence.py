"""Default runs, their verdicts, and the comparison of fits."""

import warnings
from dataclasses import replace

import arviz as az
import networkx as nx
import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import pytest
import torch
from monte_carlo import mcse
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

import lfm
from lfm import LatentFeatureModel as Model
from lfm.compiled import collapsed_sticks
from lfm.inference import runs
from lfm.inference.agreement import checked_target
from lfm.inference.start import start_chain
from linkprob import InputError, as_graph

FAMILIES = nx.florentine_families_graph()


@pytest.fixture(scope="module")
def fit():
    with warnings.catch_warnings():
        warnings.simplefilter("error", lfm.ConvergenceWarning)
        return lfm.fit(FAMILIES)


def test_the_default_fit_converges_by_arviz_own_measures(fit):
    data = fit.to_arviz()
    assert_array_equal(data.posterior["num_ones"], fit.draws["Z"].sum(axis=(2, 3)))
    summary = az.summary(data, var_names=["~features_held"], round_to="none")
    assert summary["r_hat"].max() < 1.05 and summary["ess_bulk"].min() >= 100
    assert all(part.passed for part in fit.diagnose().parts.values())


def test_the_stated_error_of_the_predictions_is_their_spread_over_seeds():
    fits = [lfm.fit(FAMILIES, seed=seed, warmup=200, draws=40, thin=5, check=False) for seed in range(8)]
    predictions = np.array([one.predict(list(nx.non_edges(FAMILIES))) for one in fits])
    stated = np.mean([one.diagnose().prediction_error ** 2 for one in fits])
    # Even were the cells' errors one and the same, this ratio would follow F(7, 24).
    low, high = stats.f.interval(0.999, 7, 24)
    assert low < predictions.var(axis=0, ddof=1).mean() / stated < high


def test_each_part_of_the_verdict_fails_on_its_own(fit):
    scale = fit.draws["cross_scale"] + np.arange(4)[:, None, None]
    parts = replace(fit, draws=fit.draws | {"cross_scale": scale}).diagnose().parts
    assert [part.passed for part in parts.values()] == [True, False, True]
    verdict = parts["parameters"].verdict
    assert "R-hat: cross_scale" in verdict and "use only log_lik" in verdict and "times as long" in verdict


@pytest.fixture
def short_first_round(monkeypatch):
    monkeypatch.setattr("lfm.inference.schedule.FEWEST_BATCHES", 1)
    monkeypatch.setattr("lfm.inference.runs.SEGMENT", 20)


def sweeps_of(fit):
    return fit.settings["warmup"] + fit.settings["draws"] * fit.settings["thin"]


def test_a_run_goes_on_until_it_converges_or_its_budget_ends(short_first_round):
    with pytest.warns(lfm.ConvergenceWarning, match="times as long"):
        poor = lfm.fit(nx.karate_club_graph(), budget=0.001)
    richer = lfm.fit(nx.karate_club_graph(), budget=0.02, check=False)
    assert 2 * sweeps_of(poor) < sweeps_of(richer)
    assert richer.settings["warmup"] > sweeps_of(poor)
    assert lfm.fit(FAMILIES).diagnose().converged
    with pytest.raises(InputError, match="budget"):
        lfm.fit(FAMILIES, draws=10, budget=2)


def test_a_run_resumed_in_a_later_round_equals_an_unbroken_one(short_first_round, tmp_path, monkeypatch):
    def interrupted(target, moves, chain, schedule, index, done):
        if done > 2_000:
            raise KeyboardInterrupt
        return runs.advance(target, moves, chain, schedule, index, done)

    options = {"budget": 0.01, "check": False}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("lfm.inference.driver.advance", interrupted)
        lfm.fit(FAMILIES, out=tmp_path / "fit.nc", **options)
    resumed = lfm.fit(FAMILIES, out=tmp_path / "fit.nc", resume=True, **options)
    unbroken = lfm.fit(FAMILIES, jobs=1, **options)
    assert resumed.settings == unbroken.settings
    assert_array_equal(resumed.draws["W"], unbroken.draws["W"])


@pytest.mark.parametrize("link", ["logit", "sparse"])
def test_the_two_starts_lie_on_either_side(link):
    target = checked_target(Model(link=link), as_graph(nx.les_miserables_graph()))
    full, sparse = (
        start_chain(target, np.random.default_rng(0), kind).sites["Z"] for kind in ("random", "sparse")
    )
    assert full.any(axis=0).sum() > 2 * sparse.any(axis=0).sum() and sparse.sum(axis=1).max() == 1


def test_main_effects_are_on_unless_the_weights_are_named():
    def sites(**options):
        return set(lfm.simulate(Model(**options), 5).sites)

    assert "main_effect" in sites() & sites(weights=lfm.GaussianWeights(), main_effects=True)
    assert "main_effect" not in sites(weights=lfm.HierarchicalWeights()) | sites(main_effects=False)
    assert Model(main_effects=False).weight_prior == lfm.HierarchicalWeights()
    with pytest.raises(InputError, match="main effects"):
        Model(link="sparse", main_effects=True)


@pytest.mark.parametrize("relations", [1, 4])
def test_the_relations_share_the_main_effects_variance(relations):
    links = np.random.default_rng(0).random((relations, 6, 6)) < 0.4
    draws = lfm.fit(links.astype(float), chains=1, warmup=5, draws=20, jobs=1).draws
    total = draws["main_effect_scale"] * relations**0.5
    assert total.min() >= 1 and total.max() <= 4 and len(np.unique(total)) > 10


@pytest.mark.parametrize(
    ("option", "site"), [("main_effects", "main_effect_scale"), ("offsets", "offset_precision")]
)
def test_a_users_site_starts_in_its_support_though_it_has_a_built_in_name(option, site):
    def narrow(context):
        return dist.Normal(0.0, pyro.sample(site, dist.Uniform(0.0, 0.5)))

    target = checked_target(Model(**{option: narrow}), as_graph(FAMILIES))
    starts = [start_chain(target, np.random.default_rng(seed), "random").sites[site] for seed in range(5)]
    assert min(starts) > 0 and max(starts) < 0.5 and np.median(starts) < 0.45


def test_no_feature_is_read_as_held_by_most_nodes(fit):
    flipped = replace(fit, draws=fit.draws | {"Z": 1 - fit.draws["Z"]})
    assert_allclose(flipped.features().membership, fit.features().membership)


@pytest.mark.parametrize("t", [1e-9, 0.01, 0.3])
def test_the_collapsed_sticks_equal_quadrature(t):
    nodes, rng = 12, np.random.default_rng(0)

    def integral(power, count):
        return integrate.quad(
            lambda x: np.exp(x * power) * (-np.expm1(x)) ** (nodes - count), np.log(t), 0, epsabs=0
        )[0]

    weights = collapsed_sticks.count_weights(np.log([t]), nodes)[0, 0]
    assert_allclose(np.exp(weights), [integral(m, m) for m in range(nodes + 1)], rtol=1e-7)
    for count in (0, 1, 5):
        pi = np.exp(collapsed_sticks.draw_given_counts(np.log(t), np.full(4001, count), nodes, rng)[:-1])
        assert abs(pi.mean() - integral(count + 1, count) / integral(count, count)) < 4 * stats.sem(pi)


def beta_bernoulli(context):
    alpha = pyro.sample("alpha", dist.Gamma(2.0, 0.5))
    return pyro.sample(
        "pi", dist.Beta(alpha / context.num_features, 1.0).expand([context.num_features]).to_event(1)
    )


def stick_breaking(context):
    alpha = pyro.sample("alpha", dist.Gamma(2.0, 0.5))
    with pyro.plate("columns", context.num_features):
        return pyro.sample("nu", dist.Beta(alpha, 1.0)).log().cumsum(-1).exp()


@pytest.mark.parametrize(
    "own, shipped", [(beta_bernoulli, lfm.BetaBernoulli()), (stick_breaking, lfm.StickBreakingIBP())]
)
def test_a_prior_written_by_hand_gives_the_shipped_ones_posterior(own, shipped):
    run = {"chains": 2, "warmup": 200, "draws": 700, "check": False}
    first = lfm.fit(FAMILIES, Model(features=own, truncation=8), jobs=1, **run)
    second = lfm.fit(FAMILIES, Model(features=shipped, truncation=8), thin=20, **run)
    for quantity in (lambda fit: np.log(fit.draws["alpha"]), lambda fit: np.log1p(fit.num_features)):
        error = np.hypot(mcse(quantity(first)), mcse(quantity(second)))
        assert abs(quantity(first).mean() - quantity(second).mean()) < 4 * error < 1


def _entries(name, prior, context):
    return pyro.sample(name, prior.expand([context.num_features]).to_event(1))


def normalised(context):
    return _entries("x", dist.Normal(0.0, 1.0), context).softmax(-1)


def other_sticks(context):
    return _entries("nu", dist.Beta(2.0, 1.5), context).cumprod(-1)


def penalised(context):
    pi = _entries("pi", dist.Beta(1.0, 2.0), context)
    pyro.factor("few", -(pi.sum() ** 2))
    return pi


@pytest.mark.parametrize(
    "prior, structure",
    [
        (beta_bernoulli, "Conjugate"),
        (lfm.PowerLawIBP(), "Separate"),
        (stick_breaking, "Sticks"),
        (normalised, "NoneType"),
        (other_sticks, "NoneType"),
        (penalised, "NoneType"),
    ],
)
def test_a_site_is_integrated_out_only_where_that_is_exact(prior, structure):
    target = checked_target(Model(features=prior), as_graph(FAMILIES))
    assert type(target.features.structure).__name__ == structure


def test_a_category_has_one_coefficient_fewer_than_values_and_is_identified():
    towns = pd.DataFrame({"town": [*"xyyyzzyxyzyyxz", None]}, index=sorted(FAMILIES))
    design = Model(node_covariates=["town"]).terms(as_graph(FAMILIES, node_data=towns)).node_covariates
    assert list(design.columns) == ["town=x", "town=z"]
    assert np.linalg.matrix_rank(design.assign(intercept=1.0)) == 3
    assert_allclose(design.iloc[-1], design.mean(), atol=1e-12)


INTERCEPT_ONLY = Model(features=lambda _: torch.zeros(1), truncation=1, main_effects=False)


@pytest.mark.parametrize("method", ["psis", "folds"])
def test_compare_equals_leave_one_out_by_quadrature(method):
    grid, (links, others) = np.linspace(-8, 4, 4001), (6, 9)  # 15 cells, so each fold is one cell

    def evidence(ones, zeros):
        return (
            stats.norm.pdf(grid, 0, 5) * special.expit(grid) ** ones * special.expit(-grid) ** zeros
        ).sum()

    whole = evidence(links, others)
    expected = links * np.log(whole / evidence(links - 1, others)) + others * np.log(
        whole / evidence(links, others - 1)
    )
    fit = lfm.fit(nx.cycle_graph(6), INTERCEPT_ONLY, chains=2, warmup=100, draws=1000, check=False)
    # A cell's predictive probability has a relative spread of about 0.3, and its estimate some 200 effective draws.
    error = 0.3 / np.sqrt(200) * np.sqrt(links + others)
    assert abs(lfm.compare({"fit": fit}, method=method)["elpd"].iloc[0] - expected) < 4 * error


def test_compare_refits_where_importance_sampling_fails_or_says_why_it_cannot(tmp_path, monkeypatch):
    monkeypatch.setattr("lfm.comparison.FOLDS", 3)
    fit = lfm.fit(nx.karate_club_graph(), warmup=200, draws=100, thin=5, out=tmp_path / "fit.nc", check=False)
    table = lfm.compare({"fit": fit})
    assert table["share_unreliable"].iloc[0] > 0 and table["method"].iloc[0] == "folds"
    loaded = {"fit": lfm.load(tmp_path / "fit.nc")}
    with pytest.raises(InputError, match="models="):
        lfm.compare(loaded)
    with pytest.raises(InputError, match="is a fit of"):
        lfm.compare(loaded, models={"fit": Model(offsets=True)})
