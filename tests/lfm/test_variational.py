import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_array_equal

import lfm
from linkprob import InputError

GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))
CLASSES = np.kron(np.eye(3), np.ones((8, 8)))
CLASSES[0, 1] = CLASSES[1, 0] = CLASSES[0, 20] = CLASSES[20, 0] = np.nan
AGES = pd.DataFrame({"age": np.random.default_rng(0).normal(size=24)})
MODELS = {
    "default": {},
    "sparse": {"link": "sparse"},
    "probit": {"link": "probit", "offsets": True, "weights": lfm.LaplaceWeights()},
    "covariates": {
        "features": lfm.CovariateFeatures(),
        "weights": lfm.GaussianWeights(),
        "node_covariates": ["age"],
        "pair_covariates": ["age"],
    },
}


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize("name", MODELS)
def test_planted_classes_are_found(name, device):
    model = lfm.LatentFeatureModel(**MODELS[name])
    fit = lfm.fit_variational(CLASSES, model, steps=150, draws=50, node_data=AGES, device=device)
    assert fit.predict([(0, 1)]) > 0.6 > 0.3 > fit.predict([(0, 20)])
    assert np.mean(fit.settings["elbo"][-20:]) > np.mean(fit.settings["elbo"][:5])


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_the_seed_alone_decides_the_draws_and_the_users_stream_goes_on(device):
    draws = []
    for users_seed in (1, 2):
        torch.manual_seed(users_seed)
        expected = torch.rand(3, device=device)
        torch.manual_seed(users_seed)
        draws.append(lfm.fit_variational(CLASSES, steps=5, draws=5, device=device).draws["W"])
        assert torch.equal(torch.rand(3, device=device), expected)
    assert_array_equal(*draws)


@pytest.mark.parametrize("device", ["abacus", "cuda:99"])
def test_a_missing_device_is_named(device):
    with pytest.raises(InputError, match=device):
        lfm.fit_variational(CLASSES, device=device)


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_fit_predicts_alike_and_says_that_it_is_variational(name, tmp_path):
    model = lfm.LatentFeatureModel(**MODELS[name])
    fit = lfm.fit_variational(CLASSES, model, steps=5, draws=20, node_data=AGES)
    fit.save(tmp_path / "fit.nc")
    loaded = lfm.load(tmp_path / "fit.nc")
    assert_array_equal(loaded.link_probabilities(), fit.link_probabilities())
    assert loaded.settings["elbo"] == fit.settings["elbo"]
    assert "variational" in loaded.diagnose().verdict
