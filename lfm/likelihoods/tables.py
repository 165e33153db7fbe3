"""A graph's cells and their likelihood, as the signs and the table that the dense kernels read."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache

import numpy as np

from lfm.compiled.likelihood_table import Table, grid, parabolas, tabulate, values_at
from lfm.likelihoods.links import LINKS, LOGIT, SymmetricLink
from lfm.sites import Sites
from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.limits import require_room

LINK_DETAIL = 9
DETAILS = (6, 8, 10)  # tried in turn
WANTED_ERROR, LARGEST_ERROR = 1e-5, 1e-2  # of a log-probability; the latter is for single pieces with a kink
PLAUSIBLE = -15.0  # a log-probability; far below it, torch's own rounding shows
MAX_ROWS, MAX_PIECES = 2_000, 3_000_000
CACHED_TABLES = 8
FIRST_INTERCEPTS = np.linspace(-15, 15, 121)
# From the sites, (R, V) values and predictors to the (R, V, predictors) log-probabilities.
LogProbabilities = Callable[[Sites, Array, Array], Array]


class Tabulation(ABC):
    signs: Array  # (R, N, N): as `Table` takes them, and 0 where no pair can exist
    is_logit = False
    accuracy = 1e-6

    @abstractmethod
    def table(self, sites: Sites) -> Table: ...

    def constants(self, sites: Sites) -> Array | float:
        """What the table leaves out of each relation's log-likelihood."""
        return 0.0

    def first_intercept(self, sites: Sites) -> Array:
        """About the best one for each relation, were there nothing else."""
        table = self.table(sites)
        counts = [
            np.bincount(signs.ravel() + table.unknown, minlength=len(table.pieces)) for signs in self.signs
        ]
        fits = np.array(counts) @ values_at(table, FIRST_INTERCEPTS) - FIRST_INTERCEPTS**2 / 50
        return FIRST_INTERCEPTS[fits.argmax(axis=1)]


class OfLink(Tabulation):
    def __init__(self, cells: Array, link: SymmetricLink) -> None:
        self.signs = np.nan_to_num(2 * cells - 1).astype(np.int32)
        self.link_name, self.is_logit = link.name, link.name == LOGIT.name

    def table(self, sites: Sites) -> Table:
        return _link_table(self.link_name)


@cache
def _link_table(name: str) -> Table:
    x, link = grid(LINK_DETAIL)[None], LINKS[name]
    assert isinstance(link, SymmetricLink)
    table = tabulate(link.log_cdf(-x), link.log_cdf(x), LINK_DETAIL)
    return table._replace(curvature=np.zeros(len(table.pieces)))


def _coded(cells: Array) -> tuple[Array, Array]:
    """The signs, and (R, 1 + V) values: each relation's 0, then its other values, padded with more zeros."""
    linked = np.nan_to_num(cells) != 0
    others = [np.unique(layer[mask], return_inverse=True) for layer, mask in zip(cells, linked)]
    most = max(len(distinct) for distinct, _ in others)
    signs, values = np.zeros(cells.shape, np.int32), np.zeros((len(cells), 1 + most))
    for relation, (distinct, places) in enumerate(others):
        signs[relation][cells[relation] == 0] = -1 - relation
        signs[relation][linked[relation]] = 1 + relation * most + places
        values[relation, 1 : 1 + len(distinct)] = distinct
    return signs, values


class OfFunction(Tabulation):
    """A row for each distinct value in each relation, filled again whenever the likelihood's own sites move."""

    accuracy = 1e-4  # a draw from the prior can put predictors far out, where the pieces are wide

    def __init__(self, cells: Array, log_probabilities: LogProbabilities, example: Sites, name: str) -> None:
        """`example` holds the likelihood's own sites."""
        self.signs, self.values = _coded(cells)
        way_out = 'round the weights, or use likelihood="gaussian"'
        require_room(self.values.size, "a table for each distinct weight", way_out, MAX_ROWS)
        self.log_probabilities, self.own_sites = log_probabilities, list(example)
        self._tables: dict[bytes, Table] = {}
        affordable = [detail for detail in DETAILS if len(grid(detail)) / 4 * self.values.size <= MAX_PIECES]
        for self.detail in affordable:
            if (error := self._error(example)) < WANTED_ERROR:
                break
        if not error < LARGEST_ERROR:
            raise InputError(
                f"the likelihood {name} cannot be tabulated: its log-probability must be a smooth function of "
                f"each cell's own predictor, and cubic pieces miss it by {error:.2g}"
            )

    def _error(self, sites: Sites) -> float:
        table = self._filled(sites)
        middles = (table.knots[:-1] + table.knots[1:]) / 2
        exact = np.vstack(self._rows(sites, middles))
        read = values_at(table, middles)
        read = np.vstack([read[: table.unknown][::-1], read[table.unknown + 1 :]])
        plausible = exact >= np.fmin(PLAUSIBLE, np.fmax.reduce(exact, axis=1, keepdims=True))
        return float(np.abs(read[plausible] - exact[plausible]).max(initial=0))

    def _rows(self, sites: Sites, x: Array) -> tuple[Array, Array]:
        rows = self.log_probabilities(sites, self.values, x)
        # A probability above 1 is rounding error at extreme values of the sites, and would draw a chain there.
        rows = np.where(rows > LARGEST_ERROR, -np.inf, rows)
        return rows[:, 0], rows[:, 1:].reshape(-1, len(x))

    def _filled(self, sites: Sites) -> Table:
        return tabulate(*self._rows(sites, grid(self.detail)), self.detail)

    def table(self, sites: Sites) -> Table:
        key = b"".join(sites[name].tobytes() for name in self.own_sites)
        if (table := self._tables.get(key)) is None:
            if len(self._tables) >= CACHED_TABLES:
                self._tables = {}
            table = self._tables[key] = self._filled(sites)
        return table

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_tables": {}}


def _as_rows(by_value: Array) -> Array:
    """From something laid out as `_coded` lays out the values to an entry for each row of the table."""
    return np.concatenate([by_value[::-1, 0], [0], by_value[:, 1:].ravel()])


class OfGaussian(Tabulation):
    """Each row is one parabola."""

    def __init__(self, cells: Array, possible: Array, centre: float, unit: float) -> None:
        self.signs, values = _coded(cells)
        relations = np.broadcast_to(np.arange(len(cells))[:, None], values.shape)
        self.centres, self.relation = _as_rows((values - centre) / unit), _as_rows(relations)
        self.unit = unit
        self.counts = np.count_nonzero(self.signs * possible, axis=(1, 2))

    def table(self, sites: Sites) -> Table:
        curvature = ((self.unit / sites["noise"]) ** 2)[self.relation]
        curvature[len(self.signs)] = 0
        return parabolas(self.centres, curvature, unknown=len(self.signs))

    def constants(self, sites: Sites) -> Array:
        return -self.counts * np.log(np.sqrt(2 * np.pi) * sites["noise"])

    def first_intercept(self, sites: Sites) -> Array:
        return np.zeros(len(self.signs))
