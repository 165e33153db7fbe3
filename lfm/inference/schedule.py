"""How many chains run for how long, and where each gets its randomness.

A default run goes in rounds. After each it is diagnosed, and if it falls short, all that went before
becomes the warm-up of a longer round. The budget is counted in work, never in seconds, so the draws
depend on the seed alone.
"""

from dataclasses import asdict, dataclass, replace

import numpy as np

from lfm.inference.target import Target
from lfm.likelihoods.base import Effort
from linkprob.errors import require_count

ENTRYWISE_EFFORT = Effort(chains=4, sweeps=600, draws=100)  # for a prior that is called for each entry of Z
# The first round has so many batches, unless they would take over this share of the budget.
FEWEST_BATCHES, FIRST_ROUND_SHARE = 375, 0.25
LENGTHS = ("chains", "warmup", "draws", "thin", "seed")  # what a user may say of a schedule
WORK_BUDGET = 125e9  # operations, over all chains: about a minute on two cores
LEAST_GROWTH, MOST_GROWTH = 2.0, 10.0  # of the sampling from one round to the next
SAFETY = 1.5  # the estimate of how much longer to run is rough, and a further round wastes this one
RETUNING_SHARE = 0.15  # of a later round, added to the warm-up


@dataclass(frozen=True)
class Schedule:
    chains: int
    warmup: int
    draws: int
    thin: int
    seed: int
    batch: int = 1  # the most sweeps in one call of the compiled moves

    @property
    def sweeps(self) -> int:
        return self.warmup + self.draws * self.thin

    def kept_after(self, sweeps: int) -> int:
        return max(sweeps - self.warmup, 0) // self.thin

    def rng(self, chain: int, *stage: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, chain, len(stage), *stage])


@dataclass(frozen=True)
class Request:
    """What the user asks of a run. A length that is None is left to be chosen."""

    chains: int | None = None
    warmup: int | None = None
    draws: int | None = None
    thin: int | None = None
    seed: int = 0
    until: str = "converged"
    budget: float = 1.0

    @property
    def is_open_ended(self) -> bool:
        return (self.warmup, self.draws, self.thin) == (None, None, None)


def choose_schedule(target: Target, request: Request, batch: int) -> Schedule:
    program = target.program
    chains, warmup, draws, thin, seed = (getattr(request, name) for name in LENGTHS)
    effort = program.component.effort(program.graph, program.context)
    effort = effort if target.features.independent_rows else ENTRYWISE_EFFORT
    sweeps = effort.sweeps
    if request.is_open_ended:
        affordable = FIRST_ROUND_SHARE * WORK_BUDGET / (effort.chains * target.likelihood.typical_work)
        sweeps = max(sweeps, min(FEWEST_BATCHES * batch, int(affordable)))
    usual_thin = max(1, round(2 * sweeps / 3 / effort.draws)) if draws is None else 1
    schedule = Schedule(
        chains=effort.chains if chains is None else chains,
        warmup=sweeps // 3 if warmup is None else warmup,
        draws=effort.draws if draws is None else draws,
        thin=usual_thin if thin is None else thin,
        seed=seed,
        batch=batch,
    )
    for name, value in asdict(schedule).items():
        require_count(name, value, 0 if name in ("warmup", "seed") else 1)
    return Schedule(**{name: int(value) for name, value in asdict(schedule).items()})


def next_round(schedule: Schedule, shortfall: float, most_sweeps: float) -> Schedule | None:
    """A round that samples `shortfall` times as long, or None if the budget has no room for a longer one."""
    sampled, left = schedule.draws * schedule.thin, most_sweeps - schedule.sweeps
    length = sampled * float(np.clip(SAFETY * shortfall, LEAST_GROWTH, MOST_GROWTH))
    if left < (1 + 2 * LEAST_GROWTH) * length:  # too little would remain for a round after this one
        length = left
    thin = int((1 - RETUNING_SHARE) * length / schedule.draws)
    if thin <= schedule.thin:
        return None
    return replace(schedule, warmup=schedule.sweeps + int(RETUNING_SHARE * length), thin=thin)
