import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import pytest
import torch

import lfm
from lfm import LatentFeatureModel as Model
from lfm.likelihoods import dense_updates
from linkprob import InputError

PEOPLE = pd.DataFrame({"age": [20, 35, 50, 41, 28], "town": list("xxyyx")})
QUICK = {"replicates": 200, "sweeps": 3}  # each of these is a batch of compiled sweeps
SLOW = {"replicates": 100, "sweeps": 4}


def ordered_weights(context):
    """Not exchangeable, so columns must not be reordered."""
    return dist.Normal(torch.arange(context.num_features) * 1.5 - 2, 0.5)


def bounded_weights(context):
    limit = pyro.sample("limit", dist.Gamma(3.0, 1.0))
    return dist.Uniform(-limit, limit)


def own_sticks(context):
    with pyro.plate("columns", context.num_features):
        return pyro.sample("nu", dist.Beta(2.0, 1.0)).cumprod(-1)


def other_sticks(context):
    return pyro.sample("nu", dist.Beta(2.0, 1.5).expand([context.num_features]).to_event(1)).cumprod(-1)


def own_beta_bernoulli(context):
    shape = pyro.sample("alpha", dist.Gamma(2.0, 0.5)) / context.num_features
    return pyro.sample("pi", dist.Beta(shape, 1.0).expand([context.num_features]).to_event(1))


def own_kumaraswamy(context):
    shape = pyro.sample("shape", dist.Gamma(4.0, 4.0))
    return pyro.sample("pi", dist.Kumaraswamy(shape, 2.0).expand([context.num_features]).to_event(1))


def with_constant_feature(context):
    return torch.tensor([1.0, 0.5, 0.2, 0.0])


CASES = {
    "default": (Model(), {}),
    "default, directed": (Model(), {"directed": True, "relations": 2}),
    "gaussian, probit": (Model(weights=lfm.GaussianWeights(), link="probit"), {"directed": True}),
    "gaussian with main effects": (Model(weights=lfm.GaussianWeights(), main_effects=True), {"relations": 2}),
    "gaussian, diagonal": (Model(weights=lfm.GaussianWeights(), diagonal=True), {}),
    "beta-bernoulli, diagonal": (Model(features=lfm.BetaBernoulli(), diagonal=True), {}),
    "horseshoe": (Model(weights=lfm.HorseshoeWeights()), {}),
    "horseshoe, directed": (
        Model(features=lfm.BetaBernoulli(2.0), weights=lfm.HorseshoeWeights()),
        {"directed": True},
    ),
    "laplace": (Model(weights=lfm.LaplaceWeights()), SLOW),
    "power law": (Model(features=lfm.PowerLawIBP()), SLOW),
    "covariate features": (Model(features=lfm.CovariateFeatures()), SLOW | {"node_data": PEOPLE}),
    "all terms": (
        Model(offsets=True, node_covariates=["age"], pair_covariates=["town"]),
        {"node_data": PEOPLE, "directed": True},
    ),
    "all terms, undirected": (
        Model(offsets=True, node_covariates=["town"], pair_covariates=["age"]),
        {"node_data": PEOPLE},
    ),
    "sparse": (Model(link="sparse"), {}),
    "sparse, strong": (Model(link="sparse", weights=lfm.GammaWeights(1, 0.5, (3, 3))), {}),
    "sparse, directed": (
        Model(link="sparse", weights=lfm.GammaWeights(1, 0.5, (3, 3))),
        {"directed": True, "relations": 2},
    ),
    "ordered weights": (Model(weights=ordered_weights), {}),
    "a user's bounded weights and sticks": (
        Model(features=own_sticks, weights=bounded_weights),
        SLOW | {"directed": True},
    ),
    "without main effects": (Model(main_effects=False), {}),
    "two modes": (
        Model(offsets=True, node_covariates=["age"]),
        {"node_data": PEOPLE, "bipartite": True, "relations": 2},
    ),
    "two modes, laplace": (
        Model(weights=lfm.LaplaceWeights(), main_effects=True),
        SLOW | {"bipartite": True},
    ),
    "two modes, sparse": (
        Model(link="sparse", weights=lfm.GammaWeights(1, 0.5, (3, 3))),
        {"bipartite": True},
    ),
    "a user's beta-bernoulli": (Model(features=own_beta_bernoulli), SLOW),
    "a user's kumaraswamy": (Model(features=own_kumaraswamy), SLOW),
    "a user's sticks of another kind": (
        Model(features=other_sticks, main_effects=dist.Normal(0.5, 1.0)),
        SLOW,
    ),
    "certain features": (Model(features=with_constant_feature), SLOW),
}


@pytest.mark.parametrize("case", CASES)
def test_geweke(case):
    model, options = CASES[case]
    check = lfm.check_model(model, **QUICK | options)
    assert check.passed, check


def test_geweke_catches_a_broken_prior_update():
    class Broken(lfm.BetaBernoulli):
        def update(self, sites, rng, may_reorder):
            counts = sites["Z"].sum(axis=0)
            return {"pi": rng.beta(self.alpha / len(counts) + counts, len(sites["Z"]) - counts + 4)}, None

    assert not lfm.check_model(Model(features=Broken(2.0)), **QUICK)


def test_geweke_catches_a_broken_feature_update(monkeypatch):
    cycle = dense_updates.cycle

    def biased(cells, rows, state, work, prior, groups, law, *rest):
        return cycle(
            cells, rows, state, work, prior, groups, law._replace(log_odds=law.log_odds + 0.3), *rest
        )

    monkeypatch.setattr(dense_updates, "cycle", biased)
    assert not lfm.check_model(Model(), **QUICK)


def test_a_changed_subclass_does_not_inherit_the_exact_update():
    class Wider(lfm.GaussianWeights):
        def __call__(self, context):
            return dist.Normal(1.0, 4.0)

    assert lfm.check_model(Model(weights=Wider(1.0)), **SLOW)


def discrete(context):
    return 0.1 + 0.5 * pyro.sample("switch", dist.Bernoulli(0.5)).expand(context.num_features)


def clipped(context):
    return pyro.sample("x", dist.Normal(0.5, 1.0).expand([context.num_features]).to_event(1)).clamp(0, 1)


def noisy(context):
    return torch.rand(context.num_features)


def misshapen(context):
    return torch.full((context.num_features + 1,), 0.5)


def joint_weights(context):
    return dist.Normal(torch.zeros(context.num_features), 1.0).to_event(1)


def one_way(Z, node, feature, context):
    return Z[:node, feature].sum()


@pytest.mark.parametrize(
    "options, name",
    [({"features": prior}, prior.__name__) for prior in (discrete, clipped, noisy, misshapen)]
    + [
        ({"weights": joint_weights}, "joint_weights"),
        ({"features": lfm.DependentFeatures(one_way)}, "one_way"),
    ]
    + [
        ({"features": lambda context: pyro.sample("Z", dist.Beta(1.0, 1.0))}, "'Z'"),
        ({"link": "sparse", "weights": lfm.GaussianWeights()}, "Gamma"),
    ],
)
def test_priors_that_cannot_be_sampled_exactly_are_refused_by_name(options, name):
    with pytest.raises(InputError, match=name):
        lfm.fit(np.ones((4, 4)), Model(**options), warmup=1, draws=1)
