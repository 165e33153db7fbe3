"""The gradient only steers proposals, so a wrong one passes every test of exactness and merely mixes badly."""

import numpy as np
import pytest

import lfm
from lfm.inference.agreement import checked_target
from linkprob import as_graph

STEP = 1e-5


@pytest.mark.parametrize("nodes", [5, 16, 17, 40])  # around the width of a vector
@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_the_gradient_is_the_slope_of_the_log_likelihood(nodes, kind):
    rng = np.random.default_rng(nodes)
    links = rng.random((2, nodes, nodes + 3 * (kind == "bipartite"))) < 0.3
    if kind == "undirected":
        links = links | links.mT
    options = {"bipartite": True} if kind == "bipartite" else {"directed": kind == "directed"}
    model = lfm.LatentFeatureModel(offsets=True, truncation=20)
    target = checked_target(model, as_graph(links.astype(float), **options))
    sites = target.program.prior_sites(rng)
    sites["Z"] = (rng.random(sites["Z"].shape) < 0.2).astype(np.int8)
    sites["Z"][:2, 0] = 1
    gradients = target.likelihood.gradients(sites)
    del gradients["Z"]

    def random_like(name):
        values = rng.normal(0, 0.3, sites[name].shape)
        return values + values.mT if name == "W" and kind == "undirected" else values

    sites |= {name: random_like(name) for name in gradients}
    for name in gradients:
        direction, gradient = random_like(name), target.likelihood.gradients(sites)[name]
        up, down = (
            target.log_likelihood(sites | {name: sites[name] + step * direction}) for step in (STEP, -STEP)
        )
        rounding = 1e-4 * np.abs(gradient * direction).sum() + 1e-4  # the gradient is in single precision
        assert (gradient * direction).sum() == pytest.approx((up - down) / (2 * STEP), abs=rounding), name
