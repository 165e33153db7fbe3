"""New nodes without a refit."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import lfm
from lfm import LatentFeatureModel as Model
from linkprob import InputError

SHORT = {"chains": 2, "warmup": 50, "draws": 50}
FAMILIES = nx.florentine_families_graph()
WEALTH = pd.DataFrame({"wealth": np.arange(15.0), "quarter": pd.Categorical([1, 2, 3] * 5)}, sorted(FAMILIES))


def test_a_new_nodes_features_equal_enumeration_under_each_draw():
    model = Model(weights=lfm.GaussianWeights(1.5), truncation=3, node_covariates=["wealth"])
    fit = lfm.fit(FAMILIES, model, node_data=WEALTH, chains=2, warmup=50, draws=400)
    rows = pd.DataFrame(
        {"source": "Borgia", "target": ["Medici", "Pazzi", "Strozzi"], "value": [1, 1, np.nan]}
    )
    grown = fit.fold_in(rows, pd.DataFrame({"wealth": [30.0]}, ["Borgia"]), draws=800)

    sites, choices = fit.pooled.sites, np.array(list(product((0, 1), repeat=3)))
    wealth = (np.append(WEALTH["wealth"], 30) - 7) / WEALTH["wealth"].std(ddof=0)
    terms = sites["intercept"] + sites["node_coefficient"][:, 0] * (wealth[:-1] + wealth[-1])
    p = special.expit(choices @ sites["W"][:, 0] @ sites["Z"].mT + terms[:, None])
    asked, pi = fit.nodes == "Strozzi", sites["sticks"].cumprod(axis=1)[:, None]
    weights = np.where(fit.nodes.isin(["Medici", "Pazzi"]), p, 1 - p)[..., ~asked].prod(axis=2)
    weights *= np.where(choices, pi, 1 - pi).prod(axis=2)
    expected = np.average(p[..., asked][..., 0], weights=weights, axis=1)
    errors = grown.pooled.probabilities(grown.graph.cells([("Borgia", "Strozzi")]))[:, 0] - expected
    assert abs(errors.mean()) < 4 * stats.sem(errors) < 0.04
    assert_allclose(grown.predict([("Medici", "Strozzi")]), fit.predict([("Medici", "Strozzi")]))


@pytest.mark.parametrize("options", [{"offsets": True}, {"link": "sparse"}, {"likelihood": "poisson"}])
def test_a_new_node_joins_the_block_of_its_links(options):
    matrix = np.kron(np.eye(2), np.ones((8, 12)))
    fit = lfm.fit(matrix, Model(**options), **SHORT)
    rows = pd.DataFrame(
        {"source": 8, "target": range(24), "value": [1] * 6 + [np.nan] * 6 + [0] * 6 + [np.nan] * 6}
    )
    grown = fit.fold_in(rows.assign(source=99))
    assert grown.link_probabilities().shape == (17, 24)
    assert grown.predict([(99, 8)]) > 0.4 > 0.2 > grown.predict([(99, 20)])


def test_a_saved_fit_folds_in_alike(tmp_path):
    model = Model(node_covariates=["quarter"], pair_covariates=["wealth"])
    fit = lfm.fit(FAMILIES, model, node_data=WEALTH, out=tmp_path / "fit.nc", **SHORT)
    new = [("Borgia", "Medici")], pd.DataFrame({"wealth": [3.0], "quarter": [2]}, ["Borgia"])
    with pytest.raises(InputError, match="pass its model"):
        lfm.load(tmp_path / "fit.nc").fold_in(*new)
    with pytest.raises(InputError, match="row for the new node 'Borgia'"):
        fit.fold_in(new[0])
    grown = lfm.load(tmp_path / "fit.nc", model, WEALTH).fold_in(*new)
    assert_array_equal(grown.link_probabilities(), fit.fold_in(*new).link_probabilities())
    grown.save(tmp_path / "grown.nc")
    assert "Medici" not in set(lfm.load(tmp_path / "grown.nc").top_links(20, node="Borgia")["target"])
