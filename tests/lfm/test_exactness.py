"""The sampler against posteriors computed another way, and against the Pyro log joint."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import pytest
import torch
from monte_carlo import mcse
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import lfm
from lfm.inference.agreement import checked_target
from lfm.tracing import as_tensors, isolated
from linkprob import as_graph

nan = np.nan
UNDIRECTED = np.array([[0, 1, 1, nan], [1, 0, nan, 0], [1, nan, 0, 0], [nan, 0, 0, 0]])
DIRECTED = np.array([[0, 1, nan, 1], [0, 0, 1, 0], [nan, 1, 0, 0], [0, nan, 1, 0]])
K, SAMPLES = 2, 600_000


def importance_posterior(cells, directed, Z, W, link):
    """Link probabilities and their errors, weighting draws from the prior by their likelihood."""
    W = W if directed else np.triu(W) + np.triu(W, 1).mT
    p = link(Z @ W @ Z.mT)
    counted = ~np.isnan(cells) & ~np.eye(len(cells), dtype=bool)
    weights = np.where(cells == 1, p, 1 - p)[:, counted if directed else np.triu(counted)].prod(axis=1)
    weights /= weights.sum()
    mean = np.tensordot(weights, p, 1)
    return mean, np.sqrt(np.tensordot(weights**2, (p - mean) ** 2, 1))


def assert_matches(model, cells, directed, Z, W, link=special.expit, draws=4000):
    expected, error = importance_posterior(cells, directed, Z, W, link)
    fit = lfm.fit(cells, model, directed, chains=2, warmup=200, draws=draws, jobs=1)
    every = fit.graph.space.every_cell()
    series = fit.pooled.probabilities(every).reshape(2, draws, -1)
    own_error = np.array([mcse(series[..., cell]) for cell in range(len(every))]).ravel()
    where = every[:, 1], every[:, 2]
    assert own_error.max() < 0.012
    assert (
        np.abs(fit.link_probabilities() - expected)[where] < 4.2 * np.hypot(own_error, error[where])
    ).all()


@pytest.mark.parametrize("cells, directed", [(UNDIRECTED, False), (DIRECTED, True)])
@pytest.mark.parametrize("link", ["logit", "probit"])
def test_the_papers_model(cells, directed, link):
    rng = np.random.default_rng(0)
    Z = 1.0 * (rng.random((SAMPLES, 4, K)) < rng.beta(2, 1, (SAMPLES, 1, K)).cumprod(axis=2))
    model = lfm.LatentFeatureModel(
        features=lfm.StickBreakingIBP(alpha=2.0),
        weights=lfm.GaussianWeights(scale=1.5),
        truncation=K,
        intercept=False,
        link=link,
    )
    assert_matches(
        model,
        cells,
        directed,
        Z,
        rng.normal(0, 1.5, (SAMPLES, K, K)),
        {"logit": special.expit, "probit": special.ndtr}[link],
    )


@pytest.mark.parametrize("link", ["logit", "sparse"])
def test_two_modes(link):
    """Two left and two right nodes. Under the logit link, with main effects and an intercept."""
    rng, cells = np.random.default_rng(0), np.full((4, 4), nan)
    cells[:2, 2:] = [[1, 0], [nan, 1]]
    Z = 1.0 * (rng.random((SAMPLES, 4, K)) < rng.beta(2, 1, (SAMPLES, 1, K)).cumprod(axis=2))
    if link == "logit":
        W, unit = rng.normal(0, 1.5, (SAMPLES, K, K)), dist.Normal(0.0, 1.0)
        options = {"weights": lfm.GaussianWeights(1.5), "main_effects": unit, "intercept": unit}
        sender, receiver = Z @ rng.normal(size=(2, SAMPLES, K, 1))
        rest = sender + receiver.mT + rng.normal(size=(SAMPLES, 1, 1))
        expected, error = importance_posterior(cells, True, Z, W, lambda x: special.expit(x + rest))
    else:
        W, options = rng.gamma(0.5, 1 / 0.4, (SAMPLES, K, K)), {"weights": lambda _: dist.Gamma(0.5, 0.4)}
        activity, background = rng.gamma(8, 1 / 8, (SAMPLES, 4, 1)), rng.exponential(size=(SAMPLES, 1, 1))
        expected, error = importance_posterior(
            cells, True, Z, W, lambda x: -np.expm1(-activity * activity.mT * (background + x))
        )
    model = lfm.LatentFeatureModel(features=lfm.StickBreakingIBP(2.0), truncation=K, link=link, **options)
    fit = lfm.fit(as_graph(cells[:2, 2:], bipartite=True), model, chains=2, warmup=200, draws=2000, jobs=1)
    series = fit.pooled.probabilities(fit.graph.space.every_cell()).reshape(2, 2000, 4)
    own_error = np.reshape([mcse(series[..., cell]) for cell in range(4)], (2, 2))
    assert own_error.max() < 0.012
    assert (
        np.abs(fit.link_probabilities() - expected[:2, 2:]) < 4.2 * np.hypot(own_error, error[:2, 2:])
    ).all()


def test_a_users_non_conjugate_priors():
    def features(context):
        return pyro.sample("pi", dist.Kumaraswamy(2.0, 3.0).expand([context.num_features]).to_event(1))

    def weights(context):
        return dist.Laplace(0.0, pyro.sample("scale", dist.HalfNormal(2.0)))

    rng = np.random.default_rng(0)
    Z = 1.0 * (rng.random((SAMPLES, 4, K)) < (1 - rng.random((SAMPLES, 1, K)) ** (1 / 3)) ** (1 / 2))
    W = rng.laplace(size=(SAMPLES, K, K)) * np.abs(rng.normal(0, 2, (SAMPLES, 1, 1)))
    model = lfm.LatentFeatureModel(features=features, weights=weights, truncation=K, intercept=False)
    assert_matches(model, DIRECTED, True, Z, W, draws=1500)


def test_dependent_rows():
    def agreeing(Z, node, feature, context):
        return -1.5 + Z[:, feature].sum()

    rng, ones = np.random.default_rng(0), np.arange(5)
    chances = special.comb(4, ones) * np.exp(-1.5 * ones + special.comb(ones, 2))
    sizes = rng.choice(ones, (SAMPLES, 1, K), p=chances / chances.sum())
    Z = 1.0 * (rng.random((SAMPLES, 4, K)).argsort(axis=1) < sizes)
    model = lfm.LatentFeatureModel(
        features=lfm.DependentFeatures(agreeing),
        weights=lfm.GaussianWeights(2.0),
        truncation=K,
        intercept=False,
    )
    assert_matches(model, UNDIRECTED, False, Z, rng.normal(0, 2, (SAMPLES, K, K)))


@pytest.mark.parametrize("cells, directed", [(UNDIRECTED, False), (DIRECTED, True)])
def test_the_sparse_link(cells, directed):
    rng = np.random.default_rng(0)
    Z = 1.0 * (rng.random((SAMPLES, 4, K)) < rng.beta(2, 1, (SAMPLES, 1, K)).cumprod(axis=2))
    activity, background = rng.gamma(8, 1 / 8, (SAMPLES, 4, 1)), rng.exponential(size=(SAMPLES, 1, 1))
    model = lfm.LatentFeatureModel(
        features=lfm.StickBreakingIBP(2.0),
        weights=lambda _: dist.Gamma(0.5, 0.4),
        truncation=K,
        link="sparse",
    )
    W = rng.gamma(0.5, 1 / 0.4, (SAMPLES, K, K))
    assert_matches(
        model, cells, directed, Z, W, lambda x: 1 - np.exp(-activity * activity.mT * (background + x)), 2500
    )


def test_a_hidden_cells_value_changes_nothing():
    rows = pd.DataFrame({"source": list("abcd"), "target": list("bcda"), "value": [1, 1, 1, nan]})
    fits = [
        lfm.fit(
            pd.concat([rows, pd.DataFrame({"source": ["a"], "target": ["d"], "value": [value]})]),
            warmup=20,
            draws=20,
        )
        for value in (0, 1)
    ]
    assert_array_equal(fits[0].link_probabilities(), fits[1].link_probabilities())


def log_joint(model, graph, sites):
    with isolated():
        trace = pyro.poutine.trace(pyro.poutine.condition(model, as_tensors(sites))).get_trace(graph)
        return trace.log_prob_sum().item(), trace.nodes["links"]["log_prob_sum"].item()


def rich_graph(directed, nodes=7):
    rng = np.random.default_rng(1)
    cells = rng.choice([0, 1, nan], (2, nodes, nodes), p=[0.5, 0.35, 0.15])
    cells = cells if directed else np.triu(cells) + np.triu(cells, 1).mT
    return as_graph(
        cells, directed, pd.DataFrame({"age": rng.normal(size=nodes), "town": rng.choice(list("xyz"), nodes)})
    )


TERMS = {"offsets": True, "node_covariates": ["age", "town"], "pair_covariates": ["age", "town"]}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        TERMS,
        TERMS | {"link": "probit", "diagonal": True},
        {"weights": lfm.GaussianWeights(400.0)},
        {"weights": lfm.GaussianWeights(90.0)},
        {"link": "sparse", "weights": lfm.GammaWeights(rate_prior=(5, 5))},
    ],
)
def test_likelihood_and_conditionals_equal_the_pyro_log_joint(directed, options):
    graph, model = (
        rich_graph(directed),
        lfm.LatentFeatureModel(features=lfm.StickBreakingIBP(3.0), truncation=3, **options),
    )
    target = checked_target(model, graph)
    sites = target.program.prior_sites(np.random.default_rng(0))
    assert target.likelihood.log_likelihoods(sites).sum() == pytest.approx(
        log_joint(model, graph, sites)[1], rel=1e-8
    )
    update = target.likelihood.entry_updater(sites)
    for i, k in np.ndindex(sites["Z"].shape):
        states = [sites["Z"].copy(), sites["Z"].copy()]
        states[0][i, k], states[1][i, k] = 0, 1
        off, on = (log_joint(model, graph, sites | {"Z": Z})[0] for Z in states)
        gain = on - off - target.features.log_odds(sites)[0, k]
        for nudge in (-1, 1, -1, 1)[
            : 3 + i % 2
        ]:  # the entry flips exactly where the margin crosses the log joint's value
            update(i, k, -gain + nudge * 1e-6 * (1 + abs(gain)))
            assert sites["Z"][i, k] == (nudge > 0)


def test_predictions_use_every_term():
    graph, model = rich_graph(True), lfm.LatentFeatureModel(truncation=3, **TERMS)
    fit = lfm.fit(graph, model, chains=1, warmup=5, draws=3)
    with isolated():
        draws = [
            as_tensors({name: values[0, draw] for name, values in fit.draws.items()}) for draw in range(3)
        ]
        traces = [pyro.poutine.trace(pyro.poutine.condition(model, draw)).get_trace(graph) for draw in draws]
    expected = np.mean([trace.nodes["links"]["fn"].cells.probs.numpy() for trace in traces], axis=0)
    assert_allclose(fit.link_probabilities(), expected * (1 - np.eye(7)), atol=1e-7)


def test_power_law_ibp_has_the_published_feature_counts():
    alpha, d, c, nodes = 3.0, 0.3, 0.5, 10
    context = replace(lfm.LatentFeatureModel().context(as_graph(UNDIRECTED)), num_features=20_000)
    torch.manual_seed(0)
    with isolated():
        pi = np.array([lfm.PowerLawIBP(alpha, d, c)(context).numpy() for _ in range(400)])
    n = np.arange(nodes)
    new_per_node = alpha * np.exp(
        special.gammaln(1 + c)
        + special.gammaln(n + c + d)
        - special.gammaln(n + 1 + c)
        - special.gammaln(c + d)
    )
    for drawn, expected in (
        (pi.sum(axis=1), alpha),
        ((1 - (1 - pi) ** nodes).sum(axis=1), new_per_node.sum()),
    ):
        assert abs(drawn.mean() - expected) < 4 * drawn.std() / np.sqrt(len(drawn))
