"""The sampler as a Pyro kernel."""

from typing import Any

import numpy as np
import torch
from pyro.infer.mcmc.mcmc_kernel import MCMCKernel

from lfm.inference.agreement import checked_target
from lfm.inference.start import start_chain
from lfm.inference.sweep import moves_for, sweep
from lfm.model import as_model
from lfm.tracing import as_tensors

Params = dict[str, torch.Tensor]


class GibbsKernel(MCMCKernel):
    """For `pyro.infer.MCMC(GibbsKernel(model), ...).run(graph)`.

    It is seeded from torch's generator, as Pyro's own kernels are. Pyro needs fixed shapes, so the
    truncation does not grow here.
    """

    def __init__(self, model: Any = None) -> None:
        self.model = as_model(model)
        self.transforms: dict[str, Any] = {}  # MCMC fails after sampling without it
        self._initial: Params | None = None

    def setup(self, warmup_steps: int, graph: Any) -> None:
        self._rng = np.random.default_rng(int(torch.randint(2**62, ())))
        self._target, self._warmup_left = checked_target(self.model, self.model.read(graph)), warmup_steps
        self._chain = start_chain(self._target, self._rng, may_widen=not self.model.truncation)
        self._stats: dict[str, float] = {}

    @property
    def initial_params(self) -> Params:
        return self._initial or as_tensors(self._chain.sites)

    @initial_params.setter
    def initial_params(self, params: Params) -> None:
        self._initial = params

    def sample(self, params: Params) -> Params:
        self._chain.sites = {
            name: value.detach().numpy().astype(self._chain.sites[name].dtype, "C")
            for name, value in params.items()
        }
        self._chain.adapting = self._warmup_left > 0
        self._stats = sweep(self._chain, self._target, self._rng, moves_for(self._target))
        self._warmup_left -= 1
        return as_tensors(self._chain.sites)

    def logging(self) -> dict[str, str]:
        return {name: f"{value:.2f}" for name, value in self._stats.items()}

    def diagnostics(self) -> dict[str, Any]:
        return {"divergences": []}  # ArviZ asks for them; a trajectory that diverges is simply rejected

    def cleanup(self) -> None:
        self._initial = None
