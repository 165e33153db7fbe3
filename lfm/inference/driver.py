"""Taking chains from their start to a finished fit: in parallel, with checkpoints, round by round."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from lfm.inference.agreement import checked_target
from lfm.inference.checkpoint import Checkpoint, identity_of
from lfm.inference.moves.base import Move
from lfm.inference.runs import Run, advance, require_room_for_draws
from lfm.inference.schedule import WORK_BUDGET, Request, choose_schedule, next_round
from lfm.inference.start import KINDS, start_chain
from lfm.inference.sweep import moves_for
from lfm.inference.target import Target
from lfm.inference.truncation import grow, may_grow
from lfm.model import LatentFeatureModel
from lfm.posterior.diagnostics import shortfall
from lfm.posterior.draws import Draws
from lfm.posterior.samples import Samples
from lfm.program import Program
from lfm.sites import Sites
from linkprob.compiled import Array
from linkprob.errors import log
from linkprob.graph import Graph
from linkprob.parallel import Where, parallel_map
from linkprob.progress import progress_bar
from linkprob.times import format_time

BATCHES_WORTH_PROCESSES = 2_000
Start = str | Callable[[Graph, np.random.Generator], Array]


@dataclass
class Driver:
    model: LatentFeatureModel
    graph: Graph
    request: Request
    start: Start | None = None
    moves: Sequence[Move] = ()
    checkpoint: Checkpoint | None = None
    jobs: int = -1
    progress: bool = False
    batch: int | None = None  # left out, it follows the model and the request

    def __post_init__(self) -> None:
        self.target = checked_target(self.model, self.graph)
        if self.checkpoint:
            self.identity = asdict(self.request) | identity_of(self.model, self.target.program)
        self.growing = not self.model.truncation and may_grow(self.target)

    def fit(self) -> Samples:
        self.run = self._resumed() if self.checkpoint and self.checkpoint.stored else self._started()
        try:
            while True:
                self._finish_round()
                run, settings = self.run, asdict(self.run.schedule) | {"method": "mcmc"}
                result = as_samples(self.model, self.target.program, run.draws, run.stats, settings)
                if not self.request.is_open_ended or not self._plan_round(result):
                    return result
        except KeyboardInterrupt:
            if self.checkpoint:
                self.checkpoint.save(self.run, self.identity, force=True)
                log.warning(
                    f"stopped after {self.run.done:,} sweeps; repeat the command with --resume to go on"
                )
            raise

    def _resumed(self) -> Run:
        assert self.checkpoint is not None
        run = self.checkpoint.load(self.identity, self.model, self.target.program)
        self.target = checked_target(self.model, self.graph, run.num_features)
        log.warning(f"resuming after {run.done:,} of {run.schedule.sweeps:,} sweeps")
        return run

    def _batch(self) -> int:
        """In a run of a given length, a move in Python runs after every sweep."""
        is_compiled = self.target.is_compiled and not self.moves
        return self.target.batch if is_compiled or self.request.is_open_ended else 1

    def _started(self) -> Run:
        schedule = choose_schedule(self.target, self.request, self.batch or self._batch())
        require_room_for_draws(self.target.program.example, schedule)
        tasks = []
        for index in range(schedule.chains):
            rng, start = schedule.rng(index), self.start or KINDS[index % len(KINDS)]
            first = start if isinstance(start, str) else start(self.graph, rng)
            tasks.append((self.target, rng, first, not self.model.truncation))
        with progress_bar(f"Starting {schedule.chains} chain(s)", None, self.progress):
            return Run(schedule, parallel_map(start_chain, tasks, self.jobs))

    def _finish_round(self) -> None:
        schedule = self.run.schedule
        # Threads share the compiled kernels at no cost. A prior that runs in Python needs processes,
        # which take seconds to start.
        batches = (schedule.sweeps - self.run.done) * schedule.chains / schedule.batch
        is_long = batches > BATCHES_WORTH_PROCESSES
        where: Where = "processes" if self.target.runs_python and is_long else "threads"
        with progress_bar(f"Sampling {schedule.chains} chain(s)", schedule.sweeps, self.progress) as show:
            while self.run.done < schedule.sweeps:
                if self.growing:
                    self.target = grow(self.run, self.target)
                run, moves = self.run, [*moves_for(self.target), *self.moves]
                tasks = [
                    (self.target, moves, chain, schedule, index, run.done)
                    for index, chain in enumerate(run.chains)
                ]
                run.record(parallel_map(advance, tasks, self.jobs, where), sweep_work(self.target, run))
                show(run.done)
                if self.checkpoint:
                    self.checkpoint.save(run, self.identity)

    def _plan_round(self, result: Samples) -> bool:
        """Lengthen the run if it falls short and the budget allows."""
        run = self.run
        work_left = self.request.budget * WORK_BUDGET - run.work
        most_sweeps = run.done + work_left / sweep_work(self.target, run)
        if next_round(run.schedule, np.inf, most_sweeps) is None:
            return False
        factor = shortfall(result, self.request.until)
        longer = next_round(run.schedule, factor, most_sweeps) if factor > 1 else None
        if longer is not None:
            self.run = Run(longer, run.chains, run.done, run.work)
        return longer is not None


def sweep_work(target: Target, run: Run) -> float:
    """Of one sweep of all chains as they stand."""
    python = target.python_work / run.schedule.batch
    return float(sum(target.likelihood.work(chain.sites) + python for chain in run.chains))


def as_samples(
    model: LatentFeatureModel, program: Program, draws: Sites, stats: Sites, settings: dict[str, Any]
) -> Samples:
    leading, timeline = draws["Z"].shape[:2], program.context.timeline
    pooled = {name: values.reshape(-1, *values.shape[2:]) for name, values in draws.items()}
    extras = program.component.extras(pooled, program.context)
    if timeline is not None:
        settings = settings | {
            "periods": [format_time(start, program.graph.clock) for start in timeline.starts]
        }
    return Samples(
        graph=program.graph,
        terms=program.terms,
        link=program.link.name,
        draws=program.with_deterministic(draws, axes=2),
        dims=program.dims(),
        stats=stats,
        settings=settings | {"model": model.describe()},
        extras={
            name: values.reshape(*(leading if len(values) > 1 else (1, 1)), *values.shape[1:])
            for name, values in extras.items()
        },
        model=model,
        live_link=program.link,
        draw_prior=partial(_prior_draws, program),
    )


def _prior_draws(program: Program, count: int, rng: np.random.Generator) -> Draws:
    return as_draws(program, program.prior_draws(count, rng))


def as_draws(program: Program, sites: Sites) -> Draws:
    """For sites with one leading axis."""
    return Draws.of(sites, program.component.extras(sites, program.context), program.terms, program.link)
