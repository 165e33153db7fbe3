"""`fit`: from a graph and a model to a posterior."""

import time
import warnings
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lfm.diagnostics import ConvergenceWarning
from lfm.model import LatentFeatureModel
from lfm.posterior import Fit
from lfm.priors.dependent import DependentFeatures
from lfm.runs import STATS, Run, Schedule, advance, require_room_for_draws
from lfm.sampler.chain import Sampler
from lfm.simulation import prior_draws
from linkprob.compiled import Array, Where, parallel_map
from linkprob.convert import as_graph
from linkprob.errors import InputError, log, require_count
from linkprob.files import PathLike, check_destination, digest
from linkprob.graph import Graph
from linkprob.progress import progress_bar

MAX_GROWTH = {"logit": 128, "probit": 128, "sparse": 64}
CHECKPOINT_SECONDS = 3.0
Start = Callable[[Graph, np.random.Generator], Array]


def fit(
    graph: Any,
    model: LatentFeatureModel | None = None,
    directed: bool | None = None,
    chains: int | None = None,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int = 0,
    *,
    thin: int | None = None,
    node_data: pd.DataFrame | None = None,
    start: Start | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    jobs: int = -1,
    progress: bool = True,
    check: bool = True,
) -> Fit:
    """Sample the posterior of the latent feature model.

    Args:
        graph: a networkx graph, a DataFrame, a SciPy sparse matrix, or an (N, N) or (R, N, N) array
            with NaN for unknown cells.
        chains, warmup, draws, thin: each chain discards `warmup` sweeps, then keeps `draws`, one every `thin`.
            Left out, they follow the size of the graph; `draws` without `thin` keeps every sweep.
        node_data: node attributes, indexed by node, for covariates and priors.
        start: a function of the graph and a generator that returns each chain's first Z, (N, columns).
        out: save the fit here, with checkpoints in `out + ".checkpoint"` on the way.
        resume: go on from that checkpoint. The draws equal those of an unbroken run.
        jobs: how many chains run at once; -1 for all cores. It does not affect the draws.
        check: warn if the chains disagree or the truncation binds.
    """
    graph, model = as_graph(graph, directed, node_data), model or LatentFeatureModel()
    schedule = _schedule(graph, model, chains, warmup, draws, thin, seed)
    checkpoint = _checkpoint_path(out, resume)
    sampler = Sampler(model, graph)
    example = sampler.prior_sites(np.random.default_rng(0))
    require_room_for_draws(example, schedule)
    identity = asdict(schedule) | {"graph": graph.fingerprint(), "model": _model_digest(sampler, example)}
    # Threads share the compiled kernels at no cost. A prior that runs in Python needs processes,
    # which take seconds to start.
    where: Where = "threads"
    if sampler.runs_python and schedule.sweeps * schedule.chains > 5_000:
        where = "processes"
    elif sampler.runs_python or graph.num_cells < 3_000:
        jobs = 1

    with progress_bar(f"Sampling {schedule.chains} chain(s)", schedule.sweeps, progress) as show:
        if checkpoint and checkpoint.exists():
            run = Run.load(checkpoint, schedule, identity)
            sampler = Sampler(model, graph, run.num_features)
            log.warning(f"resuming after {run.done:,} of {schedule.sweeps:,} sweeps")
        else:
            rngs = [schedule.rng(index) for index in range(schedule.chains)]
            tasks = [(rng, None if start is None else start(graph, rng)) for rng in rngs]
            run = Run(schedule, parallel_map(sampler.start, tasks, jobs, where))
        may_grow, next_save = _is_truncated_infinite_prior(model, graph), time.monotonic()
        try:
            while run.done < schedule.sweeps:
                if may_grow and run.done <= 0.75 * schedule.warmup and (K := _wider_truncation(run, model)):
                    sampler = Sampler(model, graph, K)
                    run.chains = [
                        sampler.widen(chain, schedule.rng(i, run.done, K))
                        for i, chain in enumerate(run.chains)
                    ]
                    require_room_for_draws(run.chains[0].sites, schedule)
                    continue
                segments = [
                    (sampler, chain, schedule, index, run.done) for index, chain in enumerate(run.chains)
                ]
                run.record(parallel_map(advance, segments, jobs, where))
                show(run.done)
                if checkpoint and (began := time.monotonic()) >= next_save:
                    run.save(checkpoint, identity)
                    next_save = time.monotonic() + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - began))
        except KeyboardInterrupt:
            if checkpoint:
                run.save(checkpoint, identity)
                log.warning(f"stopped after {run.done:,} sweeps; repeat the command with --resume to go on")
            raise

    stats = {name: run.kept.pop(name) for name in STATS}
    settings = asdict(schedule) | {"method": "mcmc", "model": describe(model)}
    result = Fit(graph, sampler.terms, model.link, run.kept, stats, settings, model)
    if out is not None and checkpoint:
        result.save(out)
        checkpoint.unlink(missing_ok=True)
    for problem in result.diagnose().problems if check else ():
        warnings.warn(problem, ConvergenceWarning, stacklevel=2)
    return result


def _schedule(
    graph: Graph,
    model: LatentFeatureModel,
    chains: int | None,
    warmup: int | None,
    draws: int | None,
    thin: int | None,
    seed: int,
) -> Schedule:
    if model.link == "sparse":
        sweeps, many = 900, False
    else:
        cells = len(graph.relations) * graph.num_nodes**2 * (1 + graph.directed)
        sweeps = int(np.clip(2e8 / cells, 600, min(900 + 10 * graph.num_nodes, 3000)))
        many = (
            graph.num_nodes >= 50 and cells <= 200_000
        )  # chains find different modes, and each one adds accuracy
    chains = (8 if many else 4) if chains is None else chains
    kept = int(np.clip(1e6 // graph.num_nodes, 5, 200 if sweeps > 900 and not many else 100))
    warmup = sweeps // 3 if warmup is None else warmup
    if draws is None:
        draws, thin = kept, max(1, round(2 * sweeps / 3 / kept)) if thin is None else thin
    schedule = Schedule(chains, warmup, draws, 1 if thin is None else thin, seed)
    for name, value in asdict(schedule).items():
        require_count(name, value, 0 if name in ("warmup", "seed") else 1)
    return schedule


def _checkpoint_path(out: PathLike | None, resume: bool) -> Path | None:
    if out is None:
        if resume:
            raise InputError("resume needs `out`, the path that the interrupted run was given")
        return None
    checkpoint = Path(f"{out}.checkpoint")
    check_destination(out)
    if checkpoint.exists() and not resume:
        raise InputError(
            f"{checkpoint}: an interrupted run is waiting here; pass --resume, or delete it to start again"
        )
    return checkpoint


def describe(model: LatentFeatureModel) -> str:
    """The model in words that do not change from run to run."""
    features = model.features.log_odds if isinstance(model.features, DependentFeatures) else model.features
    parts = [
        getattr(prior, "__name__", repr(prior).split(" at 0x")[0]) for prior in (features, model.weight_prior)
    ]
    flags = [name for name in ("intercept", "offsets", "diagonal") if getattr(model, name)]
    return ", ".join(
        [*parts, f"{model.link} link", *flags, *map(str, [*model.node_covariates, *model.pair_covariates])]
    )


def _model_digest(sampler: Sampler, example: dict[str, Array]) -> list[Any]:
    """A prior is code, which is not stored; a seeded draw from it tells whether it has changed."""
    covariates = [sampler.terms.node_covariates.to_numpy(), sampler.terms.pair_covariates]
    rounded = [value.astype(np.float32) for value in example.values()]
    return [describe(sampler.model), sampler.model.truncation, digest([*rounded, *covariates])]


def _is_truncated_infinite_prior(model: LatentFeatureModel, graph: Graph) -> bool:
    """More columns would change the model, not refine it, unless far columns are nearly empty under the prior."""
    if model.truncation or isinstance(model.features, DependentFeatures):
        return False
    if model.context(graph).num_features >= MAX_GROWTH[model.link]:
        return False
    Z = prior_draws(replace(model, weights=None), graph, 5, np.random.default_rng(0), 128).sites["Z"]
    return bool(Z[:, :, 64:].mean() < 0.1)


def _wider_truncation(run: Run, model: LatentFeatureModel) -> int | None:
    K, most = run.num_features, max(chain.sites["Z"].any(axis=0).sum() for chain in run.chains)
    if not run.done or MAX_GROWTH[model.link] <= K or K - most >= 2 + K / 8:
        return None
    return min(int(1.3 * K) + 2, MAX_GROWTH[model.link])
