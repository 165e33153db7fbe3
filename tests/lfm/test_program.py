"""The Pyro program is what gets sampled, or the model is refused."""

import arviz as az
import networkx as nx
import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import pytest
import torch
from monte_carlo import mcse
from numpy.testing import assert_allclose
from pyro.infer import MCMC, Predictive
from scipy import special, stats

import lfm
from lfm import LatentFeatureModel as Model
from lfm.inference.agreement import checked_target
from lfm.tracing import isolated, log_densities, values_of
from linkprob import InputError, as_graph

FAMILIES = nx.florentine_families_graph()
SHORT = {"chains": 2, "warmup": 20, "draws": 20}


def own_features(context):
    with pyro.plate("columns", context.num_features):
        return pyro.sample("nu", dist.Beta(2.0, 1.0)).cumprod(-1)


def own_weights(context):
    return dist.Laplace(0.0, pyro.sample("scale", dist.HalfNormal(2.0)))


def own_offsets(context):
    return dist.Normal(0.5, pyro.sample("spread", dist.HalfNormal(1.0)))


COVARIATES = {"node_covariates": ["age", "town"], "pair_covariates": ["age", "town"]}
COMPONENTS = {
    "default": {},
    "probit": {"link": "probit"},
    "sparse": {"link": "sparse"},
    "beta-bernoulli": {"features": lfm.BetaBernoulli()},
    "power law": {"features": lfm.PowerLawIBP()},
    "covariate features": {"features": lfm.CovariateFeatures()},
    "dependent": {"features": lfm.DependentFeatures(lambda Z, i, k, _: 0.3 * Z[:, k].sum() - 1)},
    "gaussian": {"weights": lfm.GaussianWeights()},
    "laplace": {"weights": lfm.LaplaceWeights()},
    "horseshoe": {"weights": lfm.HorseshoeWeights()},
    "diagonal": {"diagonal": True, "intercept": False},
    "terms": {"offsets": True} | COVARIATES,
    "own priors": {"features": own_features, "weights": own_weights},
    "poisson": {"likelihood": "poisson", "intercept": -1.0, "weights": lfm.GaussianWeights(0.5)},
    "negative binomial": {"likelihood": "negative-binomial"},
    "gaussian likelihood": {"likelihood": "gaussian"},
    "partly recorded": {"likelihood": lfm.PartlyRecorded(), "weights": lfm.GaussianWeights(1.0)},
    "own terms": {
        "intercept": dist.Normal(-2, 0.5),
        "offsets": own_offsets,
        "coefficients": dist.Normal(1, 3),
    }
    | COVARIATES,
}


def rich_graph(directed, nodes=6):
    rng = np.random.default_rng(1)
    cells = rng.choice([0, 1, np.nan], (2, nodes, nodes), p=[0.5, 0.35, 0.15])
    cells = cells if directed else np.triu(cells) + np.triu(cells, 1).mT
    people = pd.DataFrame({"age": rng.normal(size=nodes), "town": rng.choice(list("xyz"), nodes)})
    return as_graph(cells, directed, people)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("name", COMPONENTS)
class TestEveryComponent:
    def test_the_samplers_log_joint_is_pyros(self, name, directed):
        target = checked_target(Model(truncation=3, **COMPONENTS[name]), rich_graph(directed))
        program, rng = target.program, np.random.default_rng(5)
        for _ in range(3):
            trace = program.trace(program.whole, rng)
            sites = values_of(trace, program.is_state)
            ours = target.log_priors(sites) | {"links": target.log_likelihood(program.as_state(sites))}
            assert ours == pytest.approx(log_densities(trace), rel=1e-6, abs=1e-6)

    def test_a_vectorised_trace_is_a_stack_of_single_ones(self, name, directed):
        model, graph = Model(truncation=3, **COMPONENTS[name]), rich_graph(directed)
        count = 3  # as many as there are features, so that a misplaced axis would broadcast silently
        with isolated():
            torch.manual_seed(0)
            assert (
                Predictive(model, num_samples=count, parallel=True)(graph, False)["links"].numel()
                == count * 72
            )
            draws = Predictive(model, num_samples=count)(graph)
            del draws["links"]
            together = Predictive(model, draws).get_vectorized_trace(graph)
            for index in range(count):
                given = {site: values[index] for site, values in draws.items()}
                alone = log_densities(
                    pyro.poutine.trace(pyro.poutine.condition(model, given)).get_trace(graph)
                )
                for site in ("Z", "W", "links"):
                    node = together.nodes[site]
                    density = node["fn"].log_prob(node["value"]).reshape(count, -1)
                    assert density[index, min(index, density.shape[1] - 1)].item() == pytest.approx(
                        alone[site]
                    )


class Counts(Model):
    def __call__(self, graph, observe=True):
        value = self.parameters(self.context(graph), self.terms(graph))
        rate = (value["Z"] @ value["W"] @ value["Z"].T).clamp(max=3).exp()
        seen = torch.tensor(np.nan_to_num(graph.to_array())) if observe else None
        return pyro.sample("links", dist.Poisson(rate).to_event(3), obs=seen)


class Raises(Model):
    def __call__(self, graph, observe=True):
        raise NotImplementedError("not written yet")


class OtherIntercept(Model):
    def parameters(self, context, terms):
        with pyro.poutine.block(hide=["intercept"]):
            value = super().parameters(context, terms)
        return value | {"intercept": pyro.sample("intercept", dist.Normal(3.0, 0.1).expand([1]).to_event(1))}


class AddedSite(Model):
    def parameters(self, context, terms):
        value = super().parameters(context, terms)
        return value | {"W": value["W"] * pyro.sample("gain", dist.LogNormal(0.0, 1.0))}


class Doubled(Model):
    def parameters(self, context, terms):
        value = super().parameters(context, terms)
        return value | {"W": 2 * value["W"]}


class Penalised(Model):
    def parameters(self, context, terms):
        value = super().parameters(context, terms)
        pyro.factor("penalty", -1 - value["Z"].sum())
        return value


def run_kernel(graph, model):
    MCMC(lfm.GibbsKernel(model), num_samples=1, warmup_steps=1, disable_progbar=True).run(graph)


@pytest.mark.parametrize(
    "route", [lfm.fit, lfm.fit_variational, run_kernel, lambda _, model: lfm.check_model(model)]
)
@pytest.mark.parametrize(
    "changed, cause",
    [
        (Counts, "'links'"),
        (Raises, "not written yet"),
        (OtherIntercept, "'intercept'"),
        (AddedSite, "'gain'"),
        (Doubled, "'links'"),
        (Penalised, "'penalty'"),
    ],
)
def test_a_program_that_the_sampler_would_not_follow_is_refused_by_name(changed, cause, route):
    with pytest.raises(InputError, match=f"{changed.__name__}.*{cause}"):
        route(FAMILIES, changed())


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"offsets": 1}, "offsets="),
        ({"intercept": "yes"}, "intercept="),
        ({"offsets": dist.Normal(torch.zeros(4), 1.0)}, "node_offset.*shape"),
        ({"link": "sparse", "intercept": dist.Normal(0.0, 1.0)}, "sparse"),
        ({"weights": dist.Normal(0.0, 1.0)}, "weights="),
    ],
)
def test_options_that_cannot_be_followed_are_refused_by_name(options, cause):
    with pytest.raises(InputError, match=cause):
        lfm.fit(FAMILIES, Model(**options), **SHORT)


def test_simulation_follows_a_changed_program():
    assert lfm.simulate(Counts(), 20).links.max() > 1


def test_an_intercepts_prior_gives_the_posterior_found_by_quadrature():
    model = Model(features=lambda _: torch.zeros(1), truncation=1, intercept=dist.Normal(-4.0, 0.2))
    draws = lfm.fit(FAMILIES, model, chains=2, warmup=100, draws=500).draws["intercept"][..., 0]
    grid = np.linspace(-6, 0, 2001)
    density = stats.norm.pdf(grid, -4, 0.2) * special.expit(grid) ** 20 * special.expit(-grid) ** 85
    assert abs(draws.mean() - np.average(grid, weights=density)) < 4 * mcse(draws)


def test_hierarchical_priors_of_terms_pass_the_geweke_test():
    check = lfm.check_model(
        Model(offsets=own_offsets, intercept=dist.Normal(1, 0.5)), replicates=100, sweeps=6
    )
    assert check.passed, check


def test_every_site_reaches_arviz_whatever_its_length(tmp_path):
    def features(context):
        shape = pyro.sample("shape", dist.LogNormal(0.0, 0.2).expand([4]).to_event(1))
        pi = pyro.sample("pi", dist.Beta(1.0, shape.sum()).expand([context.num_features]).to_event(1))
        pyro.deterministic("expected", pi.sum())
        return pi

    class WithDensity(Model):
        def __call__(self, graph, observe=True):
            links = super().__call__(graph, observe)
            pyro.deterministic("density", links.mean())
            return links

    lfm.fit(FAMILIES, WithDensity(features=features, truncation=4), out=tmp_path / "fit.nc", **SHORT)
    fit = lfm.load(tmp_path / "fit.nc")
    assert {"shape", "expected"} <= set(fit.to_arviz().posterior) & set(fit.diagnose().table.index)
    assert fit.to_arviz(latent=True).posterior["pi"].dims == ("chain", "draw", "feature")
    assert_allclose(fit.draws["expected"], fit.draws["pi"].sum(axis=-1))
    assert_allclose(fit.draws["density"], 40 / 15**2)


def test_a_move_of_ones_own_runs_and_is_tested():
    def nudge(chain, target, rng):
        chain.sites["intercept"] += 3
        return {"nudges": 1}

    assert (lfm.fit(FAMILIES, moves=[nudge], **SHORT).to_arviz().sample_stats["nudges"] == 1).all()
    assert not lfm.check_model(Model(), moves=[nudge], replicates=150, sweeps=2)


@pytest.mark.parametrize("parallel", [False, True])
def test_predictive_graphs_are_symmetric_and_have_no_loops(parallel):
    links = Predictive(Model(truncation=4), num_samples=20, parallel=parallel)(FAMILIES, observe=False)[
        "links"
    ]
    assert links.shape == (20, 1, 15, 15) and links.any()
    assert torch.equal(links, links.mT) and not links.diagonal(dim1=2, dim2=3).any()


def test_every_weight_has_a_prior():
    model = Model(weights=lfm.GaussianWeights(2.0), truncation=3, diagonal=True)
    site = pyro.poutine.trace(model).get_trace(FAMILIES).nodes["W"]
    assert site["fn"].log_prob(site["value"]).item() == pytest.approx(
        stats.norm.logpdf(site["value"], scale=2).sum(), rel=1e-5
    )


@pytest.mark.skipif(not hasattr(az, "from_pyro"), reason="ArviZ 1.x has no from_pyro")
@pytest.mark.parametrize("options", [{}, COMPONENTS["own priors"]])
def test_arviz_reads_pyros_mcmc(options):
    model = Model(truncation=4, **options)
    mcmc = MCMC(lfm.GibbsKernel(model), num_samples=10, warmup_steps=10, disable_progbar=True)
    mcmc.run(FAMILIES)
    last = {name: values[-1] for name, values in mcmc.get_samples().items()}
    expected = log_densities(pyro.poutine.trace(pyro.poutine.condition(model, last)).get_trace(FAMILIES))
    assert az.from_pyro(mcmc).log_likelihood["links"].values.ravel()[-1] == pytest.approx(expected["links"])
