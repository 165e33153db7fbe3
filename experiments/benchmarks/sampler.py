"""One sweep of one chain at K = 20, beside NumPyro on the same model."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist

import lfm
from experiments.benchmarks.harness import (
    Row,
    benchmark_or,
    has_peer,
    in_new_process,
    peak_megabytes,
    seconds,
)
from experiments.generators import heavy_tailed
from lfm.inference.agreement import checked_target
from lfm.inference.start import start_chain
from lfm.inference.sweep import moves_for, sweep
from linkprob.graph import Graph

K = 20


def _own_features(context: Any) -> Any:
    return pyro.sample("pi", dist.Kumaraswamy(1.0, 3.0).expand([context.num_features]).to_event(1))


def _own_weights(context: Any) -> Any:
    return dist.Laplace(0.0, pyro.sample("scale", dist.HalfNormal(2.0)))


def _own_likelihood(predictor: Any, context: Any) -> Any:
    return dist.Poisson(predictor.exp())


def sweep_seconds(model: Any, graph: Graph, sweeps: int) -> float:
    target, rng = checked_target(model, graph), np.random.default_rng(0)
    chain, moves = start_chain(target, rng), moves_for(target)
    chain.batch = target.batch
    for _ in range(3 * sweeps):
        sweep(chain, target, rng, moves)
    chain.adapting = False
    return seconds(lambda: [sweep(chain, target, rng, moves) for _ in range(sweeps)]) / sweeps / chain.batch


def _numpyro_seconds(graph: Graph, sweeps: int) -> float:
    from experiments.benchmarks import numpyro_peer

    chain = numpyro_peer.sweeps(graph.to_array()[0], K)
    list(islice(chain, 2))
    return seconds(lambda: next(chain), sweeps, patience=15)


def run(quick: bool) -> Iterator[Row]:
    name, graph = benchmark_or("nips234", lambda: heavy_tailed(234, 640))
    models: dict[str, dict[str, Any]] = {
        "defaults": {},
        "probit link": {"link": "probit"},
        "sparse link": {"link": "sparse"},
        "a user's likelihood": {"likelihood": _own_likelihood},
        "a likelihood with a site": {"likelihood": lfm.PartlyRecorded()},
        "a user's two priors": {"features": _own_features, "weights": _own_weights},
    }
    times, peaks = {}, {}
    for label, options in models.items():
        times[label] = sweep_seconds(
            lfm.LatentFeatureModel(truncation=K, **options), graph, 10 if quick else 100
        )
        peaks[label] = peak_megabytes()
    if has_peer("numpyro"):
        times["NumPyro DiscreteHMCGibbs"] = in_new_process(_numpyro_seconds, graph, 1 if quick else 15)
    for label, time in times.items():
        speed = {
            "ms per sweep": 1000 * time,
            "sweeps per s": 1 / time,
            "times the default's": time / times["defaults"],
        }
        yield {"graph": name, "sampler": label, **speed, "peak MB": peaks.get(label)}
