"""A user's likelihood as curves over the predictor, from which a fit predicts without the user's code."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lfm.likelihoods.outcomes import Outcomes
from lfm.sites import Sites
from linkprob.compiled import Array
from linkprob.errors import InputError

NONZERO, MEAN = range(2)  # along the second axis of the curves, (draws, 2, R, knots)
_BEND, _STEP, _HALF = 4.0, 0.02, 256
KNOTS = _BEND * np.sinh(_STEP * np.arange(-_HALF, _HALF + 1))  # 0.08 apart near 0, and out to 330
_LEAST = 1e-300


class Code(Protocol):
    """The likelihood itself. Arrays are (draws, cells), and `relation` has an entry for each cell."""

    def log_density(self, predictor: Array, sites: Sites, relation: Array, values: Array) -> Array: ...

    def sample(self, predictor: Array, sites: Sites, relation: Array, rng: np.random.Generator) -> Array: ...


@dataclass
class Curves(Outcomes):
    predictor: Array
    sites: Sites
    relation: Array
    code: Code | None

    def nonzero(self) -> Array:
        return self._read(self.sites["curves"][:, NONZERO])

    def mean(self) -> Array:
        if np.isnan(self.sites["curves"][0, MEAN]).any():
            raise InputError("the distribution that this likelihood returns has no mean")
        return self._read(self.sites["curves"][:, MEAN])

    def log_density(self, values: Array) -> Array:
        return self._code().log_density(self.predictor, self.sites, self.relation, values)

    def sample(self, rng: np.random.Generator) -> Array:
        return self._code().sample(self.predictor, self.sites, self.relation, rng)

    def _code(self) -> Code:
        if self.code is None:
            raise InputError(
                "this needs the likelihood's code, which a saved fit does not hold; pass the model too, "
                "as in lfm.load(path, model) or --model file.py:name"
            )
        return self.code

    def _read(self, curves: Array) -> Array:
        """A cubic through the four nearest knots; of the logarithms, where there are any."""
        is_positive = (curves >= 0).all()
        curves = np.log(np.maximum(curves, _LEAST)) if is_positive else curves
        place = np.clip(np.arcsinh(self.predictor / _BEND) / _STEP + _HALF, 1, len(KNOTS) - 3)
        knot, draw = place.astype(np.int64), np.arange(len(curves))[:, None]
        before, left, right, after = (curves[draw, self.relation, knot + step] for step in range(-1, 3))
        t = place - knot
        bend = (2 - t) * (before - 2 * left + right) + (1 + t) * (left - 2 * right + after)
        values = left + t * (right - left) - t * (1 - t) * bend / 6
        # No overshoot beside a kink.
        values = np.clip(values, np.minimum(left, right), np.maximum(left, right))
        return np.exp(values) if is_positive else values


class BinaryCurves(Curves):
    """These say all that there is to say, so they need no code."""

    def log_density(self, values: Array) -> Array:
        return np.log(np.maximum(np.where(values != 0, self.nonzero(), 1 - self.nonzero()), _LEAST))

    def sample(self, rng: np.random.Generator) -> Array:
        return (rng.random(self.predictor.shape) < self.nonzero()).astype(np.int8)
