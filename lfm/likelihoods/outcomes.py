"""The distribution of some cells under some draws, in numpy. Every array is (draws, cells)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from linkprob.compiled import Array
from linkprob.errors import InputError

# Added to every dispersion. Far below it a log-probability is all rounding error, in which a chain can get stuck.
LEAST_DISPERSION = 1e-6


class Outcomes(ABC):
    @abstractmethod
    def nonzero(self) -> Array:
        """The probability of a link."""

    @abstractmethod
    def mean(self) -> Array: ...

    @abstractmethod
    def log_density(self, values: Array) -> Array: ...

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> Array: ...

    def score(self) -> Array:
        """What pairs are ranked by."""
        return self.nonzero()


@dataclass
class Binary(Outcomes):
    predictor: Array
    probability: Callable[[Array], Array]
    log_probability: Callable[[Array, Array], Array]  # given the predictor, and whether the cell is a link

    def nonzero(self) -> Array:
        return self.probability(self.predictor)

    def mean(self) -> Array:
        return self.nonzero()

    def log_density(self, values: Array) -> Array:
        return self.log_probability(self.predictor, values != 0)

    def sample(self, rng: np.random.Generator) -> Array:
        return (rng.random(self.predictor.shape) < self.nonzero()).astype(np.int8)


@dataclass
class Poisson(Outcomes):
    rate: Array

    def mean(self) -> Array:
        return self.rate

    def nonzero(self) -> Array:
        return -np.expm1(-self.mean())

    def log_density(self, values: Array) -> Array:
        return stats.poisson.logpmf(values, self.mean())

    def sample(self, rng: np.random.Generator) -> Array:
        return rng.poisson(self.mean())


@dataclass
class NegativeBinomial(Poisson):
    """Of variance mean + dispersion mean^2."""

    dispersion: Array

    def nonzero(self) -> Array:
        return -np.expm1(-np.log1p(self.dispersion * self.mean()) / self.dispersion)

    def log_density(self, values: Array) -> Array:
        # Through the odds: scipy's own form rounds a tiny mean to 0.
        odds, size = self.dispersion * self.mean(), 1 / self.dispersion
        at_even_odds = stats.nbinom.logpmf(values, size, 0.5)
        return at_even_odds + values * np.log(odds) - (size + values) * (np.log1p(odds) - np.log(2))

    def sample(self, rng: np.random.Generator) -> Array:
        return rng.poisson(rng.gamma(1 / self.dispersion, self.dispersion * self.mean()))


@dataclass
class Gaussian(Outcomes):
    loc: Array
    scale: Array

    def nonzero(self) -> Array:
        raise InputError("under the Gaussian likelihood a link has no probability; use expected_values")

    def mean(self) -> Array:
        return self.loc

    def score(self) -> Array:
        return self.loc

    def log_density(self, values: Array) -> Array:
        return stats.norm.logpdf(values, self.loc, self.scale)

    def sample(self, rng: np.random.Generator) -> Array:
        return rng.normal(self.loc, self.scale)
