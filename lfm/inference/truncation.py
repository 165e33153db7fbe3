"""Growing the number of columns during warm-up, when the last ones are in use."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from lfm.inference.agreement import checked_target
from lfm.inference.runs import Run, require_room_for_draws
from lfm.inference.target import Target
from lfm.priors.base import Generator
from lfm.program import Program
from lfm.sites import Chain

TRIAL_COLUMNS, TRIAL_DRAWS = 128, 5
NEARLY_EMPTY = 0.1
SETTLING_SWEEPS = 50  # of warm-up, that must remain after growing


def may_grow(target: Target) -> bool:
    """More columns would change the model, not refine it, unless far columns are nearly empty under the prior."""
    program = target.program
    if not target.features.independent_rows or target.pinned or program.has_fixed_columns:
        return False
    if target.context.num_features >= program.component.max_growth(program.graph):
        return False
    wide = Program.of(replace(program.model, weights=None, periods=False), program.graph, TRIAL_COLUMNS)
    rng = np.random.default_rng(0)
    far = [wide.prior_sites(rng)["Z"][:, TRIAL_COLUMNS // 2 :].mean() for _ in range(TRIAL_DRAWS)]
    return bool(np.mean(far) < NEARLY_EMPTY)


def grow(run: Run, target: Target) -> Target:
    """Widen all the run's chains if any is short of empty columns; return the target to go on with."""
    if not 0 < run.done <= run.schedule.warmup - SETTLING_SWEEPS:
        return target
    model, graph = target.program.model, target.program.graph
    in_use = max(chain.sites["Z"].any(axis=0).sum() for chain in run.chains)
    limit = model.component.max_growth(graph)
    while (K := run.num_features) < limit and K - in_use < 2 + K / 8:
        wider = min(int(1.3 * K) + 2, limit)
        target = checked_target(model, graph, wider)
        run.chains = [
            _widened(chain, target, run.schedule.rng(i, run.done, wider))
            for i, chain in enumerate(run.chains)
        ]
        require_room_for_draws(run.chains[0].sites, run.schedule)
    return target


def _widened(chain: Chain, target: Target, rng: Generator) -> Chain:
    """Carry a chain over from a smaller truncation. The new features start empty."""
    target.forget()
    fresh = target.program.prior_sites(rng)
    fresh["Z"][:] = 0
    sites = deepcopy(chain.sites)
    for name, value in fresh.items():
        if value.shape != sites[name].shape:
            value[tuple(map(slice, sites[name].shape))] = sites[name]
            sites[name] = value
    for prior in target.coupled:
        sites |= prior.values(sites)
    target.redraw(sites, target.weights.elementwise(sites), target.free & ~target.used(sites), rng)
    return Chain(sites, {name: value for name, value in chain.tuning.items() if name == "step"})
