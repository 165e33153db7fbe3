"""Each way of extending the model, against a posterior computed by importance sampling and by the Geweke test."""

import networkx as nx
import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import pytest
import torch
from monte_carlo import mcse
from numpy.testing import assert_allclose, assert_array_equal
from pyro import poutine
from scipy import special, stats

import lfm
from lfm import LatentFeatureModel as Model
from lfm.inference.target import Target
from lfm.likelihoods.own import Evaluator
from lfm.tracing import as_tensors, isolated
from linkprob import InputError

nan = np.nan
LINKS = np.array([[0, 1, 1, nan], [1, 0, nan, 0], [1, nan, 0, 0], [nan, 0, 0, 0]])
COUNTS = LINKS * [[0, 4, 1, 0], [4, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
UPPER = np.triu_indices(4, 1)
K, SAMPLES = 2, 300_000
PLAIN = {"features": lfm.StickBreakingIBP(2.0), "weights": lfm.GaussianWeights(1.0), "truncation": K}
FAMILIES = nx.florentine_families_graph()
SHORT = {"chains": 2, "warmup": 20, "draws": 20}
UNIT = dist.Normal(0.0, 1.0)


def poisson(predictor, context):
    return dist.Poisson(predictor.exp())


def often_zero(predictor, context):
    return dist.ZeroInflatedPoisson(predictor.exp(), gate=pyro.sample("gate", dist.Beta(1.0, 2.0)))


def low_rank(context):
    U = pyro.sample("U", dist.Normal(0.0, 1.0).expand([context.num_features, 1]).to_event(2))
    return dist.Delta(U @ U.T)


def shared(context):
    common = pyro.sample("common", dist.Gamma(2.0, 2.0).expand(context.weight_shape[1:]).to_event(2))
    strength = pyro.sample(
        "strength", dist.Gamma(2.0, 2.0).expand([len(context.relations), 1, 1]).to_event(3)
    )
    return strength * common


class Prior:
    """Draws of the plain model in numpy."""

    def __init__(self):
        self.rng = rng = np.random.default_rng(0)
        self.Z = 1.0 * (rng.random((SAMPLES, 4, K)) < rng.beta(2, 1, (SAMPLES, 1, K)).cumprod(axis=2))
        self.W, self.intercept = rng.normal(size=(SAMPLES, K, K)), rng.normal(size=(SAMPLES, 1))

    @property
    def predictor(self):
        W = np.triu(self.W) + np.triu(self.W, 1).mT
        return (self.Z @ W @ self.Z.mT)[:, *UPPER] + self.intercept


def assert_matches(model, cells, likelihoods, means, draws=1200):
    """`likelihoods` and `means` are (samples, cells)."""
    weights = likelihoods[:, ~np.isnan(cells[UPPER])].prod(axis=1)
    weights /= weights.sum()
    expected = weights @ means
    error = np.sqrt(weights**2 @ (means - expected) ** 2)
    fit = lfm.fit(cells, model, chains=1, warmup=150, draws=draws, check=False)
    series = fit.pooled.means(fit.graph.cells(np.transpose(UPPER)))
    own_error = np.array([mcse(column) for column in series.T]).ravel()
    assert (own_error < 0.1 * expected + 0.02).all()
    assert (abs(fit.expected_values(np.transpose(UPPER)) - expected) < 4.2 * np.hypot(own_error, error)).all()


def assert_matches_links(model, prior):
    p = special.expit(prior.predictor)
    assert_matches(model, LINKS, np.where(LINKS[UPPER] == 1, p, 1 - p), p)


def test_a_users_poisson_likelihood():
    mean = np.exp(Prior().predictor)
    model = Model(likelihood=poisson, intercept=UNIT, **PLAIN)
    assert_matches(model, COUNTS, stats.poisson.pmf(COUNTS[UPPER], mean), mean, draws=3000)


def test_a_users_likelihood_with_a_site():
    prior = Prior()
    rate, gate = np.exp(prior.predictor), prior.rng.beta(1, 2, (SAMPLES, 1))
    chances = gate * (COUNTS[UPPER] == 0) + (1 - gate) * stats.poisson.pmf(COUNTS[UPPER], rate)
    assert_matches(Model(likelihood=often_zero, intercept=UNIT, **PLAIN), COUNTS, chances, (1 - gate) * rate)


def test_the_gaussian_likelihood_with_weights_below_zero():
    prior, cells = Prior(), 100 * COUNTS - 150 * (COUNTS == 1)
    centre, unit = np.nanmean(cells[UPPER]), np.nanstd(cells[UPPER])
    mean, noise = centre + unit * prior.predictor, unit / 2 * prior.rng.lognormal(size=(SAMPLES, 1))
    model = Model(likelihood="gaussian", intercept=UNIT, **PLAIN)
    weights = stats.norm.pdf(cells[UPPER], mean, noise)[:, ~np.isnan(cells[UPPER])].prod(axis=1)
    fit = lfm.fit(cells, model, chains=1, warmup=150, draws=2000, check=False)
    series = fit.pooled.means(fit.graph.cells([(0, 1)]))[:, 0]
    expected = np.average(mean[:, 0], weights=weights)
    error = np.sqrt((weights / weights.sum()) ** 2 @ (mean[:, 0] - expected) ** 2)
    assert abs(series.mean() - expected) < 4 * np.hypot(mcse(series), error) < unit


@pytest.mark.parametrize("family", ["laplace", "uniform", "number"])
def test_other_intercepts(family):
    prior = Prior()
    intercept, prior.intercept = {
        "laplace": (dist.Laplace(-1.0, 0.7), prior.rng.laplace(-1, 0.7, (SAMPLES, 1))),
        "uniform": (dist.Uniform(0.5, 3.0), prior.rng.uniform(0.5, 3, (SAMPLES, 1))),
        "number": (-2, -2),
    }[family]
    assert_matches_links(Model(intercept=intercept, **PLAIN), prior)


@pytest.mark.parametrize("site", ["alpha", "Z", "W"])
def test_a_conditioned_site(site):
    prior, options = Prior(), PLAIN | {"features": lfm.StickBreakingIBP(None if site == "alpha" else 2.0)}
    value = {"alpha": 2.0, "Z": [[1, 0], [1, 1], [0, 1], [0, 0]], "W": [[3.0, -2], [9, 1]]}[site]
    if site != "alpha":
        setattr(prior, site, np.broadcast_to(value, getattr(prior, site).shape))
    assert_matches_links(
        poutine.condition(Model(intercept=UNIT, **options), {site: torch.tensor(value)}), prior
    )


def test_low_rank_weights():
    prior = Prior()
    U = prior.rng.normal(size=(SAMPLES, K, 1))
    prior.W = U @ U.mT
    assert_matches_links(Model(intercept=UNIT, **PLAIN | {"weights": low_rank}), prior)


def spread_offsets(context):
    return dist.StudentT(4.0, 0.0, pyro.sample("spread", dist.HalfNormal(1.0)))


GEWEKE = {
    "own poisson": (Model(likelihood=poisson), {"directed": True}),
    "own likelihood with a site": (Model(likelihood=often_zero, intercept=UNIT, **PLAIN), {}),
    "negative binomial": (
        Model(likelihood="negative-binomial", intercept=UNIT, **PLAIN | {"truncation": 4}),
        {"relations": 2},
    ),
    "gaussian": (Model(likelihood="gaussian", intercept=UNIT, **PLAIN), {"bipartite": True}),
    "laplace intercept, student offsets": (
        Model(intercept=dist.Laplace(1.0, 0.7), offsets=spread_offsets),
        {},
    ),
    "gamma offsets and main effects": (
        Model(offsets=dist.Gamma(2.0, 2.0), main_effects=dist.Gumbel(0.0, 1.0)),
        {},
    ),
    "conditioned": (Model(fixed={"alpha": 2.0, "cross_scale": 1.5, "intercept": -1.0}), {}),
    "low rank": (Model(weights=low_rank), {}),
    "shared, sparse": (Model(weights=shared, link="sparse", intercept=0.1), {"relations": 2}),
    "exponential, sparse": (Model(weights=lambda _: dist.Exponential(2.0), link="sparse"), {}),
    "power law, all inferred": (Model(features=lfm.PowerLawIBP(None, None, None)), {}),
}


@pytest.mark.parametrize("case", GEWEKE)
def test_geweke(case):
    model, options = GEWEKE[case]
    check = lfm.check_model(model, replicates=60, sweeps=4, **options)
    assert check.passed, check


def test_geweke_catches_a_wrong_table(monkeypatch):
    observe, right = Target.observe, Evaluator.log_probabilities

    def observe_shifted(target, graph):
        with monkeypatch.context() as patch:
            if len(graph.links):  # not yet on the blank graph, where the sampler is compared with the program
                patch.setattr(
                    Evaluator, "log_probabilities", lambda code, sites, y, x: right(code, sites, y, x + 1)
                )
            observe(target, graph)

    monkeypatch.setattr(Target, "observe", observe_shifted)
    assert not lfm.check_model(Model(likelihood=poisson, intercept=UNIT, **PLAIN), replicates=60, sweeps=4)


def test_a_discount_of_zero_is_the_limit_of_small_ones():
    def probabilities(discount):
        context = Model(truncation=30).context(Model().read(FAMILIES))
        given = {"gaps": torch.ones(30), "fractions": torch.full((30,), 0.5)}
        return poutine.condition(lfm.PowerLawIBP(3.0, discount, 2.0), given)(context)

    assert_allclose(probabilities(0), probabilities(1e-5), rtol=1e-3)


def continuous(predictor, context):
    return dist.Normal(predictor, 1.0)


def by_cell(predictor, context):
    return dist.Poisson(predictor.exp() * torch.ones(15, 15))


def jagged(predictor, context):
    return dist.Poisson((1000 * predictor).sin().exp())


def centred(predictor, context):
    return dist.Bernoulli(logits=predictor - predictor.mean())


def switched(predictor, context):
    return dist.Bernoulli(logits=predictor * pyro.sample("switch", dist.Bernoulli(0.5)))


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: Model(likelihood=continuous), "continuous is continuous"),
        (lambda: Model(likelihood=by_cell), "by_cell.*every cell"),
        (lambda: Model(likelihood=jagged), "jagged.*smooth"),
        (lambda: Model(likelihood=centred), "centred.*own predictor"),
        (lambda: Model(likelihood=switched), "switched.*discrete site"),
        (lambda: Model(likelihood="poisson", link="sparse"), "leave out the link"),
        (lambda: Model(intercept=dist.Poisson(1.0)), "discrete site 'intercept'"),
        (lambda: Model(weights=low_rank, link="sparse"), "never below 0"),
        (lambda: poutine.condition(Model(), {"alfa": torch.tensor(1.0)}), "did you mean 'alpha'"),
        (lambda: poutine.condition(Model(), {"alpha": torch.tensor(-1.0)}), "'alpha'.*support"),
        (lambda: poutine.condition(Model(), {"alpha": torch.ones(3)}), "'alpha' has shape"),
        (lambda: poutine.scale(Model(), 0.5), "ScaleMessenger"),
    ],
)
def test_what_cannot_be_sampled_exactly_is_refused_by_name(make, cause):
    with pytest.raises(InputError, match=cause):
        lfm.fit(FAMILIES, make(), **SHORT)


def test_weights_that_are_no_counts_are_refused():
    with pytest.raises(InputError, match=r"0\.5.*poisson"):
        lfm.fit(COUNTS / 2, Model(likelihood="poisson"))


def test_repeated_rows_are_counted():
    rows = pd.DataFrame({"source": list("aaabc"), "target": list("bbbca")})
    assert_array_equal(lfm.fit(rows, Model(likelihood="poisson"), **SHORT).graph.link_weights, [3, 1, 1])


def test_a_vanishing_dispersion_gives_the_poisson_likelihood():
    graph = nx.karate_club_graph()
    fit = lfm.fit(graph, Model(likelihood="negative-binomial", fixed={"dispersion": 1e-17}), **SHORT)
    cells = fit.graph.space.every_cell()
    counts, means = nx.to_numpy_array(graph, list(fit.nodes))[*cells[:, 1:].T], fit.pooled.means(cells)
    assert_allclose(fit.stats["log_lik"].ravel(), stats.poisson.logpmf(counts, means).sum(axis=1), rtol=1e-4)


LIKELIHOODS = ["poisson", "negative-binomial", "gaussian", often_zero, lfm.PartlyRecorded()]


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_everything_follows_the_likelihood(likelihood, tmp_path):
    graph, model = nx.karate_club_graph(), Model(likelihood=likelihood, truncation=5)
    fit = lfm.fit(graph, model, out=tmp_path / "fit.nc", **SHORT)
    loaded, pairs = lfm.load(tmp_path / "fit.nc"), [(0, 1), (0, 33), (5, 20)]
    with isolated():
        draws = [as_tensors({name: v[index] for name, v in fit.draws.items()}) for index in np.ndindex(2, 20)]
        cells = [
            poutine.trace(poutine.condition(model, draw)).get_trace(graph).nodes["links"]["fn"].cells
            for draw in draws
        ]
        means = np.mean([one.mean[0].numpy() for one in cells], axis=0)
        zeros = np.mean([one.log_prob(torch.zeros(())).exp()[0].numpy() for one in cells], axis=0)
    assert_allclose(fit.expected_values(pairs), means[*np.transpose(pairs)], rtol=1e-4, atol=1e-6)
    assert_array_equal(loaded.expected_values(pairs), fit.expected_values(pairs))
    if likelihood == "gaussian":
        with pytest.raises(InputError, match="expected_values"):
            loaded.predict(pairs)
    else:
        assert_allclose(loaded.predict(pairs), 1 - zeros[*np.transpose(pairs)], rtol=1e-4, atol=1e-9)
    assert_allclose(loaded.to_arviz().log_likelihood["links"].sum("cell"), fit.stats["log_lik"], rtol=1e-5)
    graphs = lfm.load(tmp_path / "fit.nc", model).simulate(200)
    totals = graphs.sum(axis=(1, 2, 3))
    assert abs(totals.mean() - (means.sum() - means.trace())) < 4 * stats.sem(totals)
    assert ("total weight" in fit.predictive_checks(5).table().index) == fit.predicts_values
    assert lfm.plot_predictive_checks(loaded).axes and len(loaded.top_links(3)) == 3
    assert lfm.fit_variational(graph, model, steps=3, draws=4).expected_values(pairs).shape == (3,)


def test_fits_of_links_and_of_counts_are_not_compared():
    fits = {name: lfm.fit(COUNTS, Model(likelihood=name), **SHORT) for name in (None, "poisson")}
    with pytest.raises(InputError, match="different things"):
        lfm.compare(fits)


@pytest.mark.parametrize("fitter", [lfm.fit, lfm.fit_variational])
def test_held_sites_keep_their_values_through_every_route(fitter):
    Z = np.random.default_rng(0).integers(2, size=(15, 3))
    model = poutine.condition(Model(weights=low_rank, intercept=-1.5), {"Z": torch.tensor(Z)})
    draws = fitter(FAMILIES, model, draws=10, **{"warmup" if fitter is lfm.fit else "steps": 10}).draws
    assert (draws["Z"] == Z).all() and (draws["intercept"] == -1.5).all()
    assert_allclose(draws["W"][:, :, 0], draws["U"] @ draws["U"].mT)


def test_the_diagram_has_plates():
    source = pyro.render_model(Model(truncation=3), (FAMILIES,)).source
    assert all(f"cluster_{plate}" in source for plate in ("node", "feature", "relation"))
