"""The distribution of W or of a term given its prior's sites, in the forms that the sampler works with.

`exchangeable` says that reordering the features leaves the distribution as it is. `as_gaussian` gives a Gaussian
under which the compiled moves may sample in its place, if there is one.
"""

from dataclasses import dataclass

import numpy as np
import pyro.distributions as dist
import torch
from scipy import stats

from lfm.tracing import seeded
from linkprob.compiled import Array

GAUSSIAN_MIXTURES = (dist.Normal, dist.Laplace, dist.StudentT, dist.Cauchy)
LEAST_DISTANCE = 1e-6  # from the centre, in scales: numpy's inverse Gaussian fails below this


@dataclass
class Normal:
    loc: Array
    scale: Array
    exchangeable: bool

    def sample(self, rng: np.random.Generator) -> Array:
        return self.loc + self.scale * rng.standard_normal(self.loc.shape)

    def log_density(self, values: Array) -> Array:
        return stats.norm.logpdf(values, self.loc, self.scale)

    def as_gaussian(self, values: Array, rng: np.random.Generator) -> "Normal":
        return self


@dataclass
class Fixed:
    """Values that the kernels must leave as they are."""

    values: Array
    exchangeable = False

    def sample(self, rng: np.random.Generator) -> Array:
        return self.values.copy()

    def log_density(self, values: Array) -> Array:
        return np.zeros(values.shape)

    def as_gaussian(self, values: Array, rng: np.random.Generator) -> Normal:
        return Normal(values, np.zeros(values.shape), exchangeable=False)


@dataclass
class Gamma:
    shape: Array
    rate: Array
    exchangeable: bool

    def sample(self, rng: np.random.Generator) -> Array:
        return np.maximum(rng.standard_gamma(self.shape) / self.rate, 1e-300)

    def log_density(self, values: Array) -> Array:
        return as_other(self).log_density(values)

    def as_gaussian(self, values: Array, rng: np.random.Generator) -> None:
        return None


@dataclass
class Other:
    """Any other continuous distribution, evaluated by torch."""

    distribution: dist.TorchDistribution
    exchangeable: bool

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...] = ()) -> Array:
        with seeded(rng):
            return self.distribution.sample(torch.Size(shape)).numpy()

    def log_density(self, values: Array) -> Array:
        with torch.no_grad():
            return log_density(self.distribution, torch.from_numpy(values)).numpy()

    def as_gaussian(self, values: Array, rng: np.random.Generator) -> Normal | None:
        """Of a scale mixture of Gaussians: each entry's variance is drawn given its value, which is a Gibbs step."""
        if type(self.distribution) not in GAUSSIAN_MIXTURES:
            return None
        loc, scale = _array(self.distribution.loc), _array(self.distribution.scale)
        distance = np.maximum(np.abs(values - loc) / scale, LEAST_DISTANCE)
        if type(self.distribution) is dist.Laplace:
            precision = rng.wald(1 / distance, 1)
        else:
            freedom = _array(getattr(self.distribution, "df", torch.ones(())))
            precision = rng.gamma((freedom + 1) / 2, 2 / (freedom + distance**2))
        return Normal(loc, scale / np.sqrt(precision), exchangeable=False)


Elementwise = Normal | Fixed | Gamma | Other


def _array(values: torch.Tensor) -> Array:
    return values.detach().numpy().astype(float, "C")


def log_density(distribution: dist.TorchDistribution, values: torch.Tensor) -> torch.Tensor:
    """Minus infinity outside the support, which torch does not promise without validation."""
    density = distribution.log_prob(values)
    if distribution.support is dist.constraints.real:
        return density
    return torch.where(distribution.support.check(values), density, -torch.inf)


def from_torch(
    distribution: dist.TorchDistribution, shape: tuple[int, ...], W: Array | None = None
) -> Elementwise:
    """Only for W is it worked out whether the distribution is exchangeable."""
    family, distribution = type(distribution), distribution.expand(shape)

    def parameters(*names: str) -> tuple[list[Array], bool]:
        values = [_array(getattr(distribution, name)) for name in names]
        return values, W is not None and _ignores_order(np.stack(values))

    if family is dist.Normal:
        (loc, scale), exchangeable = parameters("loc", "scale")
        return Normal(loc, scale, exchangeable)
    if family in (dist.Gamma, dist.Chi2):
        (concentration, rate), exchangeable = parameters("concentration", "rate")
        return Gamma(concentration, rate, exchangeable)
    if family is dist.Exponential:
        (rate,), exchangeable = parameters("rate")
        return Gamma(np.ones(shape), rate, exchangeable)
    if family in GAUSSIAN_MIXTURES or W is None:
        return Other(distribution, parameters(*distribution.arg_constraints)[1])
    probes = np.array([W.min(), W.max()]).reshape(2, 1, 1, 1) * np.ones(shape)
    return Other(distribution, _ignores_order(Other(distribution, False).log_density(probes)))


def _ignores_order(values: Array) -> bool:
    on_diagonal = np.eye(values.shape[-1], dtype=bool)
    return bool((values == np.where(on_diagonal, values[..., :1, :1], values[..., :1, -1:])).all())


def as_other(prior: Gamma | Other) -> Other:
    if isinstance(prior, Other):
        return prior
    parameters = torch.from_numpy(prior.shape), torch.from_numpy(prior.rate)
    return Other(dist.Gamma(*parameters, validate_args=False), prior.exchangeable)
