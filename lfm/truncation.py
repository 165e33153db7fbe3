"""Growing the number of columns during warm-up, when the last ones are in use."""

from dataclasses import replace

import numpy as np

from lfm.model import LatentFeatureModel
from lfm.priors.dependent import DependentFeatures
from lfm.runs import Run, require_room_for_draws
from lfm.sampler.chain import Sampler
from lfm.simulation import prior_draws
from linkprob.graph import Graph

MAX_GROWTH = {"logit": 128, "probit": 128, "sparse": 64}


def may_grow(model: LatentFeatureModel, graph: Graph) -> bool:
    """More columns would change the model, not refine it, unless far columns are nearly empty under the prior."""
    if model.truncation or isinstance(model.features, DependentFeatures):
        return False
    if model.context(graph).num_features >= MAX_GROWTH[model.link]:
        return False
    Z = prior_draws(replace(model, weights=None), graph, 5, np.random.default_rng(0), 128).sites["Z"]
    return bool(Z[:, :, 64:].mean() < 0.1)


def grow(run: Run, sampler: Sampler, graph: Graph) -> Sampler:
    """Widen all the run's chains if any is short of empty columns; return the sampler to go on with."""
    if not 0 < run.done <= 0.75 * run.schedule.warmup:
        return sampler
    in_use, limit = (
        max(chain.sites["Z"].any(axis=0).sum() for chain in run.chains),
        MAX_GROWTH[sampler.model.link],
    )
    while (K := run.num_features) < limit and K - in_use < 2 + K / 8:
        wider = min(int(1.3 * K) + 2, limit)
        sampler = Sampler(sampler.model, graph, wider)
        run.chains = [
            sampler.widen(chain, run.schedule.rng(i, run.done, wider)) for i, chain in enumerate(run.chains)
        ]
        require_room_for_draws(run.chains[0].sites, run.schedule)
    return sampler
