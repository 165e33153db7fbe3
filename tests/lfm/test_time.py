"""The model with time."""

import numpy as np
import pandas as pd
import pyro.distributions as dist
import pytest
from monte_carlo import mcse
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import experiments
import lfm
from lfm import LatentFeatureModel as Model
from linkprob import InputError

ROWS = pd.DataFrame({"source": [0, 0, 1], "target": [1, 1, 2], "time": [1, 2, 3]})  # node 2 enters last
STRONG = lfm.GammaWeights(1, 0.5, (3, 3))
SHORT = {"chains": 2, "warmup": 20, "draws": 20}


def test_the_posterior_and_the_forecast_equal_importance_sampling():
    rng, count, entry = np.random.default_rng(0), 600_000, np.array([0, 0, 2])
    joining, staying, entering, persistence = rng.random((4, count, 1))
    limits = (0.02, 2), (0.1, 10), (0.05, 10), (0.5, 20), (0.1, 10), (0.1, 10)
    floor, rate, burst_shape, first_shape, first_mean, spread = (
        rng.uniform(*pair, (count, 1)) for pair in limits
    )
    Z, W = rng.random((count, 3)) < rng.beta(2, 1, (count, 1)), rng.exponential(size=(count, 1))
    background = 0.2
    propensity = rng.gamma(spread * np.ones(3)) / spread
    activity, engaged, chances = np.ones((count, 3)), Z, []
    for period in range(4):
        later = rng.gamma(rate * persistence * activity + floor) / rate
        activity = np.where(entry < period, later, rng.gamma(8, 1 / 8, Z.shape))
        shape = np.where(entry < period, burst_shape, first_shape)
        level = activity * rng.gamma(shape) / shape * np.where(entry < period, propensity, first_mean)
        engaged = Z & (
            rng.random(Z.shape) < np.where(entry < period, np.where(engaged, staying, joining), entering)
        )
        source, target = np.triu_indices(3, 1)
        rates = (
            level[:, source] * level[:, target] * (background + W * engaged[:, source] * engaged[:, target])
        )
        chances.append(-np.expm1(-rates))
    weights = chances[0][:, 0] * chances[1][:, 0] * (1 - chances[2][:, :2]).prod(axis=1) * chances[2][:, 2]
    weights /= weights.sum()

    model = Model(
        link="sparse",
        features=lfm.StickBreakingIBP(2.0),
        weights=lambda _: dist.Exponential(1.0),
        truncation=1,
        intercept=background,
    )
    fit = lfm.fit(ROWS, model, chains=1, warmup=100, draws=2500, check=False)
    quantities = [
        (fit.draws["activity_persistence"][0], persistence[:, 0]),
        (fit.draws["staying"][0], staying[:, 0]),
        (fit.draws["W"][0, :, 0, 0, 0], W[:, 0]),
        (fit.draws["Z"][0, :, 0, 0] * 1.0, Z[:, 0] * 1.0),
        (fit.draws["first_burst_mean"][0], first_mean[:, 0]),
        (np.log(fit.draws["activity_floor"][0]), np.log(floor[:, 0])),
    ]
    for sampled, prior in quantities:
        expected = weights @ prior
        error = np.hypot(mcse(sampled), np.sqrt(weights**2 @ (prior - expected) ** 2))
        assert abs(sampled.mean() - expected) < 4 * error
    # Beside Monte Carlo error, the forecast takes a sum of four log-Gamma variables as Gaussian.
    assert_allclose(fit.predict([(0, 1), (0, 2), (1, 2)]), weights @ chances[3], rtol=0.12)


@pytest.mark.parametrize("intercept, options", [(True, {}), (0.3, {"directed": True, "relations": 2})])
def test_geweke(intercept, options):
    check = lfm.check_model(
        Model(link="sparse", weights=STRONG, intercept=intercept),
        periods=3,
        replicates=80,
        sweeps=3,
        **options,
    )
    assert check.passed, check


@pytest.fixture(scope="module")
def papers():
    return experiments.collaborations(150, 4)


def test_every_route_gives_the_same_forecast(papers, cli):
    papers.to_csv("papers.csv", index=False)
    run = ("--model", "lfm-sparse", "--chains", 2, "--warmup", 20, "--draws", 10)
    assert cli("fit", "papers.csv", "--out", "fit.nc", *run)[0] == 0
    direct, saved = cli("predict", "papers.csv", *run), cli("predict", "fit.nc")
    assert direct[:2] == saved[:2] and direct[1].count("\n") == 21
    assert cli("diagnose", "fit.nc")[0] == 0 and "time" in cli("simulate", "papers.csv", *run[:2])[1]
    assert cli("predict", "papers.csv", *run, "--no-periods")[1] != direct[1]


def test_a_fit_shows_its_features_over_time_and_checks_its_history(papers):
    fit = lfm.fit(papers, Model(link="sparse", truncation=8), **SHORT)
    assert list(fit.features().over_time.index) == ["2011", "2012", "2013", "2014"]
    assert "Features over time" in [axes.get_title() for axes in lfm.plot_features(fit).axes]
    links = fit.predictive_checks(50).simulated["links"]
    assert links.mean() == pytest.approx(len(fit.graph.links), rel=0.5)
    coming = fit.simulate(100).sum(axis=(1, 2, 3))
    assert abs(coming.mean() - fit.link_probabilities().sum()) < 4 * stats.sem(coming)


def test_time_can_be_ignored_and_is_refused_where_it_cannot_be_followed(papers):
    untimed = lfm.fit(papers.drop(columns="time"), Model(link="sparse"), **SHORT)
    assert_array_equal(
        lfm.fit(papers, Model(link="sparse", periods=False), **SHORT).draws["Z"], untimed.draws["Z"]
    )
    with pytest.raises(InputError, match="periods=False"):
        lfm.fit_variational(papers, Model(link="sparse"))
    with pytest.raises(InputError, match="logit link takes no account of time"):
        Model(periods=2)
