"""The default latent feature model of an undirected graph, in NumPyro. It is imported only where that is installed."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import NUTS, DiscreteHMCGibbs

from lfm.likelihoods.dense import WEIGHTS_WITH_MAIN_EFFECTS
from lfm.priors.features import ALPHA_PRIOR
from lfm.terms.priors import INTERCEPT_SCALE, MAX_MAIN_EFFECT_SCALE, MIN_MAIN_EFFECT_SCALE
from linkprob.compiled import Array

TREE_DEPTH = 5
ADAPTING_SWEEPS = 300
SCALARS = ("alpha", "intercept", "diagonal_mean", "diagonal_scale", "cross_scale", "main_effect_scale")


def model_of(cells: Array, K: int) -> Callable[[], None]:
    """`cells` is (N, N), with NaN where a cell is no data. The sites have the names of linkprob's."""
    prior, eye = WEIGHTS_WITH_MAIN_EFFECTS, np.eye(K, dtype=bool)
    source, target = np.nonzero(np.triu(~np.isnan(cells), 1))

    def model() -> None:
        alpha = numpyro.sample("alpha", dist.Gamma(*ALPHA_PRIOR))
        sticks = numpyro.sample("sticks", dist.Beta(alpha, 1.0).expand([K]))
        Z = numpyro.sample("Z", dist.Bernoulli(jnp.cumprod(sticks)).expand([len(cells), K]))
        mean = numpyro.sample("diagonal_mean", dist.Normal(0.0, prior.mean_scale))
        diagonal = numpyro.sample("diagonal_scale", dist.Uniform(0.0, prior.max_diagonal_scale))
        cross = numpyro.sample("cross_scale", dist.Uniform(0.0, prior.max_cross_scale))
        W = numpyro.sample("W", dist.Normal(mean * eye, jnp.where(eye, diagonal, cross)))
        spread = numpyro.sample(
            "main_effect_scale", dist.Uniform(MIN_MAIN_EFFECT_SCALE, MAX_MAIN_EFFECT_SCALE)
        )
        effects = Z @ numpyro.sample("main_effect", dist.Normal(0.0, spread).expand([K]))
        intercept = numpyro.sample("intercept", dist.Normal(0.0, INTERCEPT_SCALE))
        logits = Z @ (jnp.triu(W) + jnp.triu(W, 1).T) @ Z.T + intercept + effects[:, None] + effects
        links = dist.Bernoulli(logits=logits[source, target])
        numpyro.deterministic("log_lik", links.log_prob(cells[source, target]).sum())
        numpyro.sample("links", links, obs=cells[source, target])

    return model


def sweeps(cells: Array, K: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """The sites after each sweep of one chain, without end. The first two include the compilation."""
    kernel = DiscreteHMCGibbs(NUTS(model_of(cells, K), max_tree_depth=TREE_DEPTH), modified=True)
    state = kernel.init(jax.random.PRNGKey(seed), ADAPTING_SWEEPS, None, (), {})
    step, constrained = (
        jax.jit(lambda state: kernel.sample(state, (), {})),
        jax.jit(kernel.postprocess_fn((), {})),
    )
    while True:
        state = step(state)
        yield jax.block_until_ready(constrained(state.z))


def timed_chain(cells: Array, K: int, seed: int, seconds: float) -> dict[str, list[float]]:
    """The quantities that `diagnose` checks, for as many sweeps as fit in this time after the compilation."""
    chain = sweeps(cells, K, seed)
    list(islice(chain, 2))
    end, rows = time.perf_counter() + seconds, []
    while time.perf_counter() < end:
        sites = next(chain)
        Z = np.asarray(sites["Z"])
        counts = {"num_features": Z.any(axis=0).sum(), "num_ones": Z.sum()}
        rows.append(counts | {name: sites[name].item() for name in ("log_lik", *SCALARS)})
    return {name: [row[name] for row in rows] for name in rows[0]}
