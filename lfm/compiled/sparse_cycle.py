"""The compiled moves of the sparse link, in turn and several times over."""

from typing import NamedTuple

import numpy as np

from lfm.compiled.feature_law import FeatureLaw, choose_candidate
from lfm.compiled.sparse_features import update_rows
from lfm.compiled.sparse_split_merge import split_or_merge
from lfm.compiled.sparse_state import Data, State, Work, prepare
from lfm.compiled.sparse_weights import GammaPrior, draw_events, update_activities, update_weights
from linkprob.compiled import Array, kernel


class Plan(NamedTuple):
    sweeps: int
    nodes: Array  # whose features move
    activities: Array  # the nodes whose activities move
    splits: int  # tries in a sweep


@kernel
def cycle(
    data: Data,
    state: State,
    work: Work,
    prior: GammaPrior,
    law: FeatureLaw,
    plan: Plan,
    rng: np.random.Generator,
) -> tuple[int, int, int]:
    """Return the entries flipped, the features traded, and the splits and merges."""
    flips, trades, recast = 0, 0, 0
    for _ in range(plan.sweeps):
        prepare(data, state, work)
        flipped, traded = update_rows(data, state, work, law, plan.nodes, rng)
        flips, trades = flips + flipped, trades + traded
        choose_candidate(law, state.counts, rng)
        events = draw_events(data, state, work, rng)
        update_activities(data, state, work, events, plan.activities, rng)
        update_weights(data, state, work, prior, events, rng)
        recast += split_or_merge(data, state, work, prior, law, plan.splits, rng)
    return flips, trades, recast
