"""`fit`: from a graph and a model to a posterior."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import pandas as pd

from lfm.fitted import Fit
from lfm.inference.checkpoint import Checkpoint, claimed
from lfm.inference.driver import Driver, Start
from lfm.inference.moves.base import Move
from lfm.inference.schedule import Request
from lfm.inference.start import KINDS
from lfm.model import as_model
from lfm.posterior.diagnostics import GOALS, ConvergenceWarning
from linkprob.errors import InputError, require_choice, require_positive
from linkprob.io.output import PathLike


def fit(
    graph: Any,
    model: Any = None,
    directed: bool | None = None,
    chains: int | None = None,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int = 0,
    *,
    thin: int | None = None,
    until: str = "converged",
    budget: float | None = None,
    node_data: pd.DataFrame | None = None,
    start: Start | None = None,
    moves: Sequence[Move] = (),
    out: PathLike | None = None,
    resume: bool = False,
    jobs: int = -1,
    progress: bool = True,
    check: bool = True,
) -> Fit:
    """Sample the posterior of the latent feature model. By default, until the chains have converged.

    Args:
        graph: a networkx graph, a DataFrame, a SciPy sparse matrix, or an (N, N) or (R, N, N) array
            with NaN for unknown cells.
        model: a `LatentFeatureModel`, or one under `poutine.condition`.
        chains, warmup, draws, thin: each chain discards `warmup` sweeps, then keeps `draws`, one every `thin`.
            Giving any of the last three fixes the length of the run; `draws` without `thin` keeps every sweep.
        until: "converged", or "predictions" to stop, and to warn, by the link probabilities alone.
        budget: the most work, as a multiple of the default, which takes about a minute on two cores.
        node_data: node attributes, indexed by node, for covariates and priors.
        start: "random", "sparse", or a function of the graph and a generator that returns each chain's
            first Z, (N, columns). Left out, the chains take turns with the first two.
        moves: your own moves, which run at the end of every sweep.
        out: save the fit here, with checkpoints in `out + ".checkpoint"` on the way.
        resume: go on from that checkpoint. The draws equal those of an unbroken run.
        jobs: how many chains run at once; -1 for all cores. It does not affect the draws.
        check: warn if the chains disagree or the truncation binds.
    """
    require_choice("goal", until, GOALS)
    require_positive(budget=budget)
    if isinstance(start, str):
        require_choice("start", start, KINDS)
    request = Request(chains, warmup, draws, thin, seed, until, budget or 1.0)
    if budget is not None and not request.is_open_ended:
        raise InputError("warmup, draws and thin fix the length of the run, so a budget does not apply")
    if resume and out is None:
        raise InputError("resume needs `out`, the path that the interrupted run was given")
    model = as_model(model)
    graph = model.read(graph, directed, node_data)
    with nullcontext() if out is None else claimed(out):
        checkpoint = None if out is None else Checkpoint.beside(out, resume)
        if checkpoint:
            model, request = checkpoint.as_it_was(model, request)
        result = Fit.of(Driver(model, graph, request, start, moves, checkpoint, jobs, progress).fit())
        if out is not None and checkpoint:
            result.save(out)
            checkpoint.path.unlink(missing_ok=True)
    for problem in result.diagnose().problems_with(GOALS[until]) if check else ():
        warnings.warn(problem, ConvergenceWarning, stacklevel=2)
    return result
