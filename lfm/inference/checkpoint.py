"""An unfinished run on disk."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout

from lfm import netcdf
from lfm.inference.runs import Run
from lfm.inference.schedule import LENGTHS, Request, Schedule
from lfm.model import LatentFeatureModel
from lfm.program import Program
from lfm.sites import Chain
from linkprob.errors import InputError
from linkprob.io.output import PathLike, check_destination
from linkprob.sources import digest

PARTS = ("sites", "tuning")
LEAST_INTERVAL = 3.0  # seconds between checkpoints
RUNNING_PER_WRITING = 20


@contextmanager
def claimed(out: PathLike) -> Iterator[None]:
    """Keep other runs from this destination. The system lifts the lock if the process dies."""
    check_destination(out)
    path = Path(f"{Path(out).resolve()}.lock")
    try:
        lock = FileLock(path).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{out}: another run is writing this fit; wait for it, or choose another output"
        ) from None
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps a file that is open, and filelock removes it there
                path.unlink()


def identity_of(model: LatentFeatureModel, program: Program) -> dict[str, Any]:
    """A prior is code, which is not stored; a seeded draw from it tells whether it has changed."""
    example, terms = program.prior_sites(np.random.default_rng(0)), program.terms
    rounded = [value.astype(np.float32) for value in example.values()]
    drawn = digest([*rounded, terms.node_covariates.to_numpy(), terms.pair_covariates])
    graph, timeline = program.graph, program.context.timeline
    return {
        "graph": graph.fingerprint(),
        "model": [model.describe(), model.truncation, drawn],
        "set of weights": program.link.kind != "binary" and digest([graph.link_weights]),
        "set of times": timeline is not None and digest(timeline.links(graph)),
    }


@dataclass
class Checkpoint:
    path: Path
    stored: tuple[dict[str, Any], dict[str, Any]] | None  # the groups and facts of the run to resume
    _next_save: float = 0.0

    @classmethod
    def beside(cls, out: PathLike, resume: bool) -> "Checkpoint":
        path = Path(f"{out}.checkpoint")
        if path.exists() and not resume:
            raise InputError(
                f"{path}: an interrupted run is waiting here; pass --resume, or delete it to start again"
            )
        if resume and not path.exists() and Path(out).exists():
            raise InputError(
                f"{out}: this fit is finished, so there is nothing to resume; leave out --resume to replace it"
            )
        return cls(path, netcdf.read(path, "checkpoint") if path.exists() else None)

    @property
    def is_format_1(self) -> bool:
        return self.stored is not None and "schedule" not in self.stored[1]

    def as_it_was(self, model: LatentFeatureModel, request: Request) -> tuple[LatentFeatureModel, Request]:
        """The model and the request as the interrupted run understood them.

        Format 1 knew no main effects and no time, coded every level of a category, and had a run of fixed length.
        """
        if not self.is_format_1:
            return model, request
        assert self.stored is not None
        identity = self.stored[1]["identity"]
        fixed = {name: identity[name] for name in LENGTHS if getattr(request, name) is None}
        model = replace(model, main_effects=model.main_effects or False, all_levels=True, periods=False)
        return model, replace(request, **fixed)

    def save(self, run: Run, identity: dict[str, Any], force: bool = False) -> None:
        """Unless the last one is recent."""
        began = time.monotonic()
        if began < self._next_save and not force:
            return
        count = run.schedule.kept_after(run.done)
        datasets = {"kept": netcdf.unlabelled({name: values[:, :count] for name, values in run.kept.items()})}
        for index, chain in enumerate(run.chains):
            datasets |= {f"{part}{index}": netcdf.unlabelled(getattr(chain, part)) for part in PARTS}
        facts = {"identity": identity, "schedule": asdict(run.schedule), "done": run.done, "work": run.work}
        netcdf.write(self.path, "checkpoint", datasets, facts | {"sites": list(run.chains[0].sites)})
        ended = time.monotonic()
        self._next_save = ended + max(LEAST_INTERVAL, RUNNING_PER_WRITING * (ended - began))

    def load(self, identity: dict[str, Any], model: LatentFeatureModel, program: Program) -> Run:
        assert self.stored is not None
        datasets, facts = self.stored
        if self.is_format_1:  # its seeded draw was made with double precision as torch's default
            previous = torch.get_default_dtype()
            torch.set_default_dtype(torch.float64)
            try:
                identity = identity | identity_of(model, program)
            finally:
                torch.set_default_dtype(previous)
        changed = [name for name, value in facts["identity"].items() if identity[name] != value]
        if changed:
            raise InputError(
                f"{self.path}: made with another {', '.join(changed)}; repeat the original settings, or delete it"
            )
        schedule = Schedule(**facts.get("schedule") or {name: facts["identity"][name] for name in LENGTHS})
        chains = []
        for index in range(schedule.chains):
            sites, tuning = (netcdf.arrays_of(datasets[f"{part}{index}"]) for part in PARTS)
            chains.append(Chain({name: sites[name] for name in facts["sites"]}, tuning))
        run = Run(schedule, chains, facts["done"], facts.get("work", 0.0))
        for name, values in netcdf.arrays_of(datasets["kept"]).items():
            run.room_for(name, values[0, 0])[:, : values.shape[1]] = values
        return run
