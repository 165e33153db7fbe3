"""One reproduction in progress: its options, its data sets, and the cache of finished runs."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from experiments.datasets.catalogue import BENCHMARKS
from experiments.evaluation import run, tabulate
from experiments.loading import load
from experiments.predictors.each_relation import EachRelation
from experiments.predictors.registry import as_predictor
from experiments.reproduction.restarts import Restarts
from experiments.reproduction.spec import Spec, load_specs
from experiments.splits.dataset import Dataset
from experiments.splits.metrics import Measured, Scores, measure
from experiments.splits.task import Task
from linkprob.errors import log
from linkprob.io.output import atomic, make_folder
from linkprob.metrics import DEFAULT_K
from linkprob.parallel import in_processes
from linkprob.sources import digest, project_digest

RUNS_AT_ONCE = 2  # each spreads over all cores, and one's serial parts overlap with the other's


def graph_label(name: str) -> str:
    return f"{name} (stand-in)" if BENCHMARKS[name].stands_in_for else name


def model_label(name: str) -> str:
    return f"{name} (our potentials)" if name in ("tcop", "cop") else name


def by_model(runs: pd.DataFrame, across: str, cells: Iterable[str]) -> pd.DataFrame:
    """A row for each model and a column for each value of `across`, both in the order of `runs`."""
    wide = runs.assign(cell=cells).pivot(index="model", columns=across, values="cell")
    return (
        wide.loc[runs["model"].unique(), runs[across].unique()]
        .rename_axis(columns=None)
        .fillna("")
        .reset_index()
    )


class Job(NamedTuple):
    """One model on one split."""

    label: str
    model: Any
    task: Task
    seed: int

    @property
    def given(self) -> Any:
        return self.model.model if isinstance(self.model, EachRelation) else self.model

    @property
    def uses_processes(self) -> bool:
        return self.model.single if isinstance(self.model, Restarts) else isinstance(self.model, EachRelation)

    def run(self) -> Scores:
        if isinstance(self.model, Restarts):
            return self.model.run(self.task, self.seed)
        return run(as_predictor(self.model), self.task, self.seed)


@dataclass
class Study:
    out: Path
    quick: bool
    seed: int
    extra: dict[str, Any]  # the user's own rows
    specs: dict[str, Spec] = field(default_factory=load_specs)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    _memory: dict[str, Any] = field(default_factory=dict)

    def settings(self, name: str) -> dict[str, Any]:
        spec = self.specs[name]
        return spec.settings | (spec.quick if self.quick else {})

    def load(self, name: str) -> Dataset:
        if name not in self.datasets:
            self.datasets[name] = load(name)
        return self.datasets[name]

    def once(self, key: str, make: Callable[[], Any]) -> Any:
        if key not in self._memory:
            self._memory[key] = make()
        return self._memory[key]

    def scores(self, label: str, model: Any, task: Task, seed: int) -> Scores:
        """From the cache if this model has finished on this split before."""
        job = Job(label, model, task, seed)
        path = self._path(job)
        if path is None:
            return self.once(f"{label} {id(task)}", job.run)
        if not path.exists():
            _store(path, job, job.run())
        with np.load(path) as stored:
            return Scores(**{name: value if value.ndim else value.item() for name, value in stored.items()})

    def table(
        self, tasks: list[Task], models: Mapping[str, Any], first_restart: bool = False
    ) -> pd.DataFrame:
        """As `evaluate` gives it."""
        jobs = [
            Job(label, model, task, self.seed + index)
            for label, model in models.items()
            for index, task in enumerate(tasks)
        ]
        self._run_together([job for job in jobs if not self._is_users(job) and not job.uses_processes])
        results: dict[str, list[dict[str, Measured]]] = {label: [] for label in models}
        for job in jobs:
            scores = self.scores(*job)
            if first_restart:
                assert scores.first_restart is not None
                scores = replace(scores, values=scores.first_restart)
            results[job.label].append(measure(job.task, scores, DEFAULT_K))
        return tabulate(tasks, results, independent=len(tasks) > 1)

    def _run_together(self, jobs: list[Job]) -> None:
        missing = {path: job for job in jobs if (path := self._path(job)) and not path.exists()}
        finished = in_processes(Job.run, list(zip(missing.values())), RUNS_AT_ONCE)
        for scores, (path, job) in zip(finished, missing.items()):
            _store(path, job, scores)

    def _is_users(self, job: Job) -> bool:
        return any(job.given is own for own in self.extra.values())

    def _path(self, job: Job) -> Path | None:
        """Where the run is cached. A user's object is not, as its code has no key."""
        name = job.given if isinstance(job.given, str) else ""
        if not name and self._is_users(job):
            return None
        file = Path(name.rpartition(":")[0])
        code = file.read_bytes() if file.is_file() else b""
        settings = [self.settings(spec) for spec in self.specs]
        identity = [project_digest(), job.label, name, code, settings, job.seed]
        identity += [job.task.train.fingerprint(), digest([job.task.cells])]
        key = hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
        return make_folder(self.out / "cache") / f"{key}.npz"


def _store(path: Path, job: Job, scores: Scores) -> None:
    log.warning(f"ran {job.label} on {job.task.train.name}, seed {job.seed}, in {scores.seconds:.0f} s")
    with atomic(path) as scratch:
        np.savez_compressed(
            scratch, **{name: value for name, value in vars(scores).items() if value is not None}
        )
