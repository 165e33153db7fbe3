"""A run of several chains, advanced in segments so that it can be shown, spread over workers, and resumed.

Each segment of each chain has its own seed. The draws therefore depend neither on the workers nor on
where a run was interrupted.
"""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from lfm.inference.moves.base import Move
from lfm.inference.schedule import Schedule
from lfm.inference.sweep import sweep
from lfm.inference.target import Target
from lfm.sites import Chain, Sites
from linkprob.limits import require_room

SEGMENT = 100  # batches
WARMUP_SEGMENTS = 6
MAX_DRAW_BYTES = 3e9
SINGLE_PRECISION_SIZE = 256  # larger arrays are kept in single precision


def _compact(sites: Sites) -> Sites:
    return {
        name: v.astype(np.float32 if v.dtype == float and v.size > SINGLE_PRECISION_SIZE else v.dtype)
        for name, v in sites.items()
    }


def _segment_end(schedule: Schedule, done: int) -> int:
    length = SEGMENT * schedule.batch
    if done < schedule.warmup:  # the truncation can grow only between segments
        length = min(length, max(SEGMENT, schedule.warmup // WARMUP_SEGMENTS))
    return min(done + length, schedule.sweeps)


def advance(
    target: Target, moves: Sequence[Move], chain: Chain, schedule: Schedule, index: int, done: int
) -> tuple[Chain, list[Sites]]:
    """One segment of one chain, on a copy: the original stays whole if the run is interrupted."""
    chain, rng, kept = deepcopy(chain), schedule.rng(index, done), []
    target.forget()
    end = _segment_end(schedule, done)
    while done < end:
        next_draw = schedule.warmup + (schedule.kept_after(done) + 1) * schedule.thin
        chain.adapting = done < schedule.warmup
        until_pause = (schedule.warmup if chain.adapting else next_draw) - done
        chain.batch = min(math.ceil(until_pause / math.ceil(until_pause / schedule.batch)), end - done)
        stats = sweep(chain, target, rng, moves)
        done += chain.batch
        if done == next_draw:
            stats = {"log_lik": target.log_likelihood(chain.sites)} | stats
            kept.append(
                _compact(chain.sites) | {name: np.array(value, float) for name, value in stats.items()}
            )
    return chain, kept


@dataclass
class Run:
    schedule: Schedule
    chains: list[Chain]
    done: int = 0  # sweeps
    work: float = 0.0  # spent so far
    kept: Sites = field(default_factory=dict)  # sites and statistics, (chain, draw, ...)

    @property
    def num_features(self) -> int:
        return self.chains[0].sites["Z"].shape[1]

    @property
    def draws(self) -> Sites:
        return {name: self.kept[name] for name in self.chains[0].sites}

    @property
    def stats(self) -> Sites:
        return {name: values for name, values in self.kept.items() if name not in self.chains[0].sites}

    def record(self, results: list[tuple[Chain, list[Sites]]], sweep_work: float) -> None:
        first = self.schedule.kept_after(self.done)
        for index, (_, draws) in enumerate(results):
            for place, draw in enumerate(draws, first):
                for name, value in draw.items():
                    self.room_for(name, value)[index, place] = value
            draws.clear()  # or a run of one segment would hold every draw twice
        done = _segment_end(self.schedule, self.done)
        self.work += sweep_work * (done - self.done)
        self.chains, self.done = [chain for chain, _ in results], done

    def room_for(self, name: str, example: np.ndarray) -> np.ndarray:
        if name not in self.kept:
            shape = (self.schedule.chains, self.schedule.draws, *example.shape)
            self.kept[name] = np.zeros(shape, example.dtype)
            if name not in self.chains[0].sites:  # a resumed run may lack a statistic for its earlier draws
                self.kept[name][:] = np.nan
        return self.kept[name]


def require_room_for_draws(sites: Sites, schedule: Schedule) -> None:
    size = sum(value.nbytes for value in _compact(sites).values()) * schedule.chains * schedule.draws
    require_room(
        size, "keeping these draws, in bytes,", "keep fewer with --draws or --chains", MAX_DRAW_BYTES
    )
