"""The likelihoods in numpy: from stored sites to predictors, and from those to the cells' distribution."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from lfm.compiled.predictors import cell_predictors
from lfm.likelihoods.curves import BinaryCurves, Code, Curves
from lfm.likelihoods.outcomes import LEAST_DISPERSION, Binary, Gaussian, NegativeBinomial, Outcomes, Poisson
from lfm.sites import Sites
from lfm.terms.design import Terms
from linkprob.compiled import Array
from linkprob.graph import Graph

_POINTS, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
Kind = Literal["binary", "discrete", "continuous"]  # of a cell's values


class Link(ABC):
    name: str  # under which a saved fit finds it in `LINKS`
    kind: Kind = "binary"
    lacks_code = False  # whether it can neither draw a cell nor give the density of one

    @abstractmethod
    def predictors(self, sites: Sites, terms: Terms, cells: Array) -> Array:
        """(draws, cells), for sites with one leading axis and cells as rows of relation, source, target."""

    @abstractmethod
    def outcomes(self, predictor: Array, sites: Sites, relation: Array) -> Outcomes: ...

    def observed(self, graph: Graph, cells: Array) -> Array:
        return graph.outcomes(cells) if self.kind == "binary" else graph.values(cells)

    def ahead(self, sites: Sites) -> tuple[Sites, "Link"]:
        """What predictions come from, where that is not what explains the graph."""
        return sites, self

    def ceilings(self, sites: Sites) -> Array | None:
        """(R, 2, N), if a cell's mean probability is at most its source's first factor times its target's second."""
        return None


class AdditiveLink(Link):
    """The predictor is z_i' W z_j + terms."""

    def predictors(self, sites: Sites, terms: Terms, cells: Array) -> Array:
        own = terms.node_effects(sites)
        result = _combined(sites, own, np.zeros(own.shape[:2]), cells, multiply=False)
        relation, source, target = cells.T
        for index, covariate in enumerate(terms.pair_covariates):
            result += sites["pair_coefficient"][:, relation, index] * covariate[source, target]
        return result


@dataclass
class SymmetricLink(AdditiveLink):
    """P = F(predictor), for an F with F(-x) = 1 - F(x)."""

    name: str
    cdf: Callable[[Array], Array]
    log_cdf: Callable[[Array], Array]

    def outcomes(self, predictor: Array, sites: Sites, relation: Array) -> Outcomes:
        return Binary(predictor, self.cdf, lambda x, linked: self.log_cdf(np.where(linked, x, -x)))


def _mean_count(predictor: Array, sites: Sites) -> Array:
    unit = sites["cell_scale"][0, 1]
    return unit * np.maximum(np.logaddexp(0, predictor - np.log(unit)), 1e-300)


class PoissonLink(AdditiveLink):
    name, kind = "poisson", "discrete"

    def outcomes(self, predictor: Array, sites: Sites, relation: Array) -> Outcomes:
        return Poisson(_mean_count(predictor, sites))


class NegativeBinomialLink(AdditiveLink):
    name, kind = "negative-binomial", "discrete"

    def outcomes(self, predictor: Array, sites: Sites, relation: Array) -> Outcomes:
        return NegativeBinomial(
            _mean_count(predictor, sites), sites["dispersion"][:, relation] + LEAST_DISPERSION
        )


class GaussianLink(AdditiveLink):
    name, kind = "gaussian", "continuous"

    def outcomes(self, predictor: Array, sites: Sites, relation: Array) -> Outcomes:
        centre, unit = sites["cell_scale"][0]
        return Gaussian(centre + unit * predictor, sites["noise"][:, relation])


class OwnLink(AdditiveLink):
    """Of a likelihood that is a user's Pyro function."""

    def __init__(self, kind: Kind, code: Code | None = None) -> None:
        self.name, self.kind, self.code = f"own {kind}", kind, code
        self.lacks_code = code is None and kind != "binary"

    def outcomes(self, predictor: Array, sites: Sites, relation: Array) -> Outcomes:
        return (BinaryCurves if self.kind == "binary" else Curves)(predictor, sites, relation, self.code)


class RateLink(Link):
    """P = 1 - exp(-predictor)."""

    def outcomes(self, predictor: Array, sites: Sites, relation: Array) -> Outcomes:
        return Binary(predictor, _some_event, _log_chance)


def _some_event(rate: Array) -> Array:
    return -np.expm1(-rate)


def _log_chance(rate: Array, linked: Array) -> Array:
    return np.where(linked, np.log(np.maximum(_some_event(rate), 1e-300)), -rate)


class SparseLink(RateLink):
    """The predictor is d_i d_j (intercept + z_i' W z_j)."""

    name = "sparse"

    def predictors(self, sites: Sites, terms: Terms, cells: Array) -> Array:
        own = np.repeat(sites["activity"][:, :, None], 2, axis=2).astype(float)
        return _combined(sites, own, sites["intercept"].astype(float), cells, multiply=True)

    def ceilings(self, sites: Sites) -> Array:
        """A weight is at most the geometric mean of its row's and its column's largest; then Cauchy and Schwarz."""
        squares = np.zeros((sites["W"].shape[1], 2, sites["Z"].shape[1]))
        parts = (sites[name] for name in ("Z", "W", "activity", "intercept"))
        for levels, Z, W, activity, intercept in zip(_levels(sites), *parts):
            held = Z.any(axis=0)
            W = W[:, held][:, :, held].astype(float)
            largest = np.stack([W.max(axis=2, initial=0), W.max(axis=1, initial=0)], axis=1)
            affinity = (np.sqrt(largest) @ levels[Z[:, held].T]) ** 2
            squares += activity[:, None].astype(float) ** 2 * (intercept[:, None, None] + affinity)
        return np.sqrt(squares / len(sites["Z"]))


class HistoryLink(RateLink):
    """Of the model with time: the chance that a pair was linked in any of the periods."""

    name = "timed sparse"

    def predictors(self, sites: Sites, terms: Terms, cells: Array) -> Array:
        total = np.zeros((len(sites["Z"]), len(cells)))
        for period in range(sites["activity"].shape[1]):
            age = period - sites["entry"][:, None]
            activity = sites["activity"][:, period] * sites["burst"][:, period]
            activity *= np.where(age > 0, sites["propensity"], age == 0)
            then = sites | {"Z": sites["membership"][:, period], "activity": activity}
            total += SparseLink().predictors(then, terms, cells)
        return total

    def ahead(self, sites: Sites) -> tuple[Sites, Link]:
        """The next period, in which a membership is replaced by its chance."""
        levels = np.column_stack([np.zeros(len(sites["Z"])), sites["joining"], sites["staying"]])
        Z = sites["Z"] + (sites["Z"] & sites["membership"][:, -1])
        counts = np.array([[(draw == level).sum(axis=1) for level in (1, 2)] for draw in Z])
        engaged, squares = (np.einsum("dl,dln->dn", levels[:, 1:] ** power, counts) for power in (1, 2))
        typical_chance = np.divide(squares, engaged, out=np.ones(engaged.shape), where=squares > 0)[:, None]
        persistence, rate, floor = (
            sites[name][:, None, None] for name in ("activity_persistence", "activity_rate", "activity_floor")
        )
        shape = rate * persistence * sites["activity"][:, -1] + floor
        shapes = shape, sites["burst_shape"][:, None, None]
        coming = {
            "Z": Z,
            "Z_levels": levels,
            "activity": sites["propensity"] * shape / rate,
            "log_mean": sum(special.digamma(part + 1) - np.log(part) for part in shapes),
            "typical_chance": np.broadcast_to(typical_chance, shape.shape),
            "log_variance": sum(special.polygamma(1, part + 1) for part in shapes),
        }
        return {name: sites[name] for name in ("W", "intercept")} | coming, ForecastLink()


class ForecastLink(SparseLink):
    """With the coming memberships, activities and bursts summed out, as drawing them would make predictions noisy.

    For a rate m X, where X has mean 1, P = m E[(1 - exp(-m Y)) / (m Y)], where Y is X weighted by its size.
    The activities and bursts add four logarithms of Gamma variables to log Y, whose sum is taken as Gaussian.
    The memberships multiply Y by their mean square over their squared mean, as if each node had one feature.
    """

    def predictors(self, sites: Sites, terms: Terms, cells: Array) -> Array:
        relation, source, target = cells.T
        mean, variance = (
            sites[name][:, relation, source] + sites[name][:, relation, target]
            for name in ("log_mean", "log_variance")
        )
        rate, spread, chance = super().predictors(sites, terms, cells), np.sqrt(variance), 0.0
        activity, engaged = (
            sites[name][:, relation, source] * sites[name][:, relation, target]
            for name in ("activity", "typical_chance")
        )
        of_features = 1 - activity * sites["intercept"][:, relation] / np.maximum(rate, 1e-300)
        mean += np.log1p(of_features**2 * (1 / engaged - 1))
        for point, weight in zip(_POINTS, _WEIGHTS / _WEIGHTS.sum()):
            factor = np.exp(mean + spread * point)
            chance += weight * _some_event(rate * factor) / factor
        return np.minimum(-np.log1p(-np.minimum(chance, 1 - 1e-16)), rate)


def _levels(sites: Sites) -> Array:
    """(draws, values): what each value in Z stands for. In a forecast, that is a chance of being engaged."""
    return sites["Z_levels"] if "Z_levels" in sites else np.tile([0.0, 1.0], (len(sites["Z"]), 1))


def _combined(sites: Sites, own: Array, intercept: Array, cells: Array, multiply: bool) -> Array:
    relation, source, target = (np.ascontiguousarray(column, dtype=np.int64) for column in cells.T)
    Z, W = np.ascontiguousarray(sites["Z"]), np.ascontiguousarray(sites["W"], dtype=float)
    return cell_predictors(Z, _levels(sites), W, own, intercept, relation, source, target, multiply)


LOGIT = SymmetricLink("logit", special.expit, special.log_expit)
PROBIT = SymmetricLink("probit", special.ndtr, special.log_ndtr)
_SHIPPED = (LOGIT, PROBIT, SparseLink(), HistoryLink(), PoissonLink(), NegativeBinomialLink(), GaussianLink())
LINKS: dict[str, Link] = {link.name: link for link in (*_SHIPPED, OwnLink("binary"), OwnLink("discrete"))}
