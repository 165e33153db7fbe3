"""Chosen cells under stored draws."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from lfm.likelihoods.links import Link
from lfm.likelihoods.outcomes import Outcomes
from lfm.sites import Sites
from lfm.terms.design import Terms
from linkprob.compiled import Array
from linkprob.parallel import parallel_map

_BLOCK = 500_000  # draws x cells handled at once
_DENSITIES_PER_BLOCK = 10_000_000


@dataclass(frozen=True)
class Draws:
    """Values of the model's sites along one leading axis. Cells are rows of (relation, source, target)."""

    sites: Sites
    terms: Terms
    link: Link
    extras: tuple[str, ...] = ()  # the entries of `sites` that are no sites of the model

    @classmethod
    def of(cls, sites: Sites, extras: Sites, terms: Terms, link: Link) -> "Draws":
        """`extras` are what the link needs beside the sites. Their leading axis may have length 1."""
        count = len(sites["Z"])
        extras = {
            name: np.broadcast_to(values, (count, *values.shape[1:])) for name, values in extras.items()
        }
        return cls(sites | extras, terms, link, tuple(extras))

    def __len__(self) -> int:
        return len(self.sites["Z"])

    def __getitem__(self, which: slice | Array) -> "Draws":
        return replace(self, sites={name: values[which] for name, values in self.sites.items()})

    def evenly(self, count: int) -> "Draws":
        return self if count >= len(self) else self[np.linspace(0, len(self) - 1, count).round().astype(int)]

    def predictors(self, cells: Array) -> Array:
        """(draws, cells)."""
        return self.link.predictors(self.sites, self.terms, cells)

    def outcomes(self, cells: Array) -> Outcomes:
        return self.link.outcomes(self.predictors(cells), self.sites, cells[:, 0])

    def probabilities(self, cells: Array) -> Array:
        return self.outcomes(cells).nonzero()

    def scores(self, cells: Array) -> Array:
        """The probabilities, or where there are none the means."""
        return self.outcomes(cells).score()

    def means(self, cells: Array) -> Array:
        return self.outcomes(cells).mean()

    def mean_probabilities(self, cells: Array) -> Array:
        return self.average(Draws.probabilities, cells)

    def mean_scores(self, cells: Array) -> Array:
        return self.average(Draws.scores, cells)

    def log_predictive(self, cells: Array, values: Array) -> Array:
        """The log of each value's density, averaged over the draws."""
        blocks = np.array_split(np.arange(len(cells)), len(cells) * len(self) // _DENSITIES_PER_BLOCK + 1)
        parts = [
            logsumexp(self.outcomes(cells[block]).log_density(values[block]), axis=0) for block in blocks
        ]
        return np.concatenate(parts) - np.log(len(self))

    def average(self, quantity: Callable[["Draws", Array], Array], cells: Array) -> Array:
        order = np.lexsort((cells[:, 1], cells[:, 0]))
        ordered, step = (
            cells[order],
            max(1, _BLOCK // max(len(cells), self.sites["W"][0].size, self.sites["Z"][0].size)),
        )
        starts = np.arange(0, len(self), step)

        def total(part: Array) -> Array:
            return sum(
                (quantity(self[start : start + step], ordered).sum(axis=0) for start in part),
                np.zeros(len(cells)),
            )

        # A fixed number of parts, so that the order of summing does not depend on the machine.
        parts = np.array_split(starts, min(len(starts), 8))
        means = np.empty(len(cells))
        means[order] = sum(parallel_map(total, zip(parts), where="here")) / len(self)
        return means
