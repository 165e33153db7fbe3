"""Finding, in a user's prior on Z, a site that can be integrated out while Z moves.

Left in place, feature probabilities hold their columns' sizes fixed, and the empty columns' probabilities
hold alpha. The shapes below need a leaf: a site of K independent entries on which no other site depends.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyro.distributions as dist
import torch
from scipy import special

from lfm.compiled import ensembles
from lfm.compiled.feature_law import FeatureLaw
from lfm.priors.base import Collapsed, Generator
from lfm.priors.features import StickBreakingIBP
from lfm.priors.general import GeneralUpdate
from lfm.sites import Chain, Sites
from lfm.tracing import seeded
from linkprob.compiled import Array

TRIALS = 12
CANDIDATES = 64
MOST_NODES = 500  # for candidates, whose table costs nodes x columns x candidates


class Structure(Protocol):
    @property
    def site(self) -> str: ...

    @property
    def reorders(self) -> bool: ...

    def collapse(self, sites: Sites, rng: Generator) -> Collapsed: ...


@dataclass
class Separate:
    """Entry k of the site decides the probability of feature k alone.

    Each entry is joined by fresh draws from its prior, Z moves with the choice among them summed out, and
    then one is chosen. That is exact for any distribution of the site (Neal, 2011, "MCMC using ensembles").
    """

    general: GeneralUpdate
    site: str
    reorders = False

    def holds_at(self, sites: Sites, rng: Generator) -> bool:
        values, (nodes, K) = self._candidates(sites, rng)[:3], self.general.context.feature_shape
        moved = rng.random(K) < 0.5
        values[2] = np.where(moved, values[1], values[0])
        alone = np.array([self.general.output_given(sites | {self.site: row}) for row in values])
        together = self.general.output_given(sites | {self.site: values})
        return (
            nodes <= MOST_NODES
            and alone.shape == together.shape == (3, K)
            and _close(alone, together)
            and _close(alone[2], np.where(moved, alone[1], alone[0]))
            and bool(((alone > 0) & (alone < 1)).all())
        )

    def _candidates(self, sites: Sites, rng: Generator) -> Array:
        prior = self.general.distribution(sites, self.site)
        with seeded(rng):
            fresh = prior.sample((CANDIDATES - 1,)).numpy()
        return np.vstack([sites[self.site], fresh])

    def collapse(self, sites: Sites, rng: Generator) -> Collapsed:
        values, (nodes, K) = self._candidates(sites, rng), self.general.context.feature_shape
        pi = _inside_unit(self.general.output_given(sites | {self.site: values}).T)
        log_on, log_off = np.log(pi), np.log1p(-pi)

        def restore(counts: Array, chosen: int) -> tuple[Sites, None]:
            weights = counts[:, None] * log_on + (nodes - counts[:, None]) * log_off
            picks = (weights + rng.gumbel(size=weights.shape)).argmax(axis=1)
            return {self.site: values[picks, np.arange(K)]}, None

        return Collapsed(_law_by_column(ensembles.count_weights(log_on, log_off, nodes)), restore)


@dataclass
class Conjugate:
    """The probabilities are the site itself, and its prior is a Beta: then it integrates out in closed form."""

    general: GeneralUpdate
    site: str
    reorders = False

    def holds_at(self, sites: Sites, rng: Generator) -> bool:
        pi = self.general.output_given(sites)
        is_beta = type(self.general.distribution(sites, self.site)) is dist.Beta
        return is_beta and pi.shape == sites[self.site].shape and _close(pi, sites[self.site])

    def _shapes(self, sites: Sites) -> tuple[Array, Array]:
        prior = self.general.distribution(sites, self.site)
        return prior.concentration1.detach().numpy(), prior.concentration0.detach().numpy()

    def _log_weights(self, sites: Sites, counts: Array) -> Array:
        """Of columns with these counts, which run along the last axis."""
        on, off = self._shapes(sites)
        return special.betaln(on + counts, off + len(sites["Z"]) - counts) - special.betaln(on, off)

    def _draw(self, sites: Sites, counts: Array, rng: Generator) -> Sites:
        on, off = self._shapes(sites)
        return {self.site: _inside_unit(rng.beta(on + counts, off + len(sites["Z"]) - counts))}

    def collapse(self, sites: Sites, rng: Generator) -> Collapsed:
        law = _law_by_column(self._log_weights(sites, np.arange(len(sites["Z"]) + 1)[:, None]).T)
        return Collapsed(law, lambda counts, _: (self._draw(sites, counts, rng), None))

    def walk_others(self, chain: Chain, rng: Generator) -> Sites:
        """Move the other sites with this one integrated out, or the empty columns would hold alpha in place."""
        counts = chain.sites["Z"].sum(axis=0)
        new = self.general.walk(chain, lambda at: self._log_weights(at, counts).sum(), rng, summed=self.site)
        return new | self._draw(chain.sites | new, counts, rng)


@dataclass
class Sticks:
    """The probabilities are the running product of a Beta(a, 1) site: given a, this is the stick-breaking IBP."""

    general: GeneralUpdate
    site: str
    reorders = True

    def holds_at(self, sites: Sites, rng: Generator) -> bool:
        prior, pi = self.general.distribution(sites, self.site), self.general.output_given(sites)
        return (
            type(prior) is dist.Beta
            and bool(
                (prior.concentration0 == 1).all() and (prior.concentration1 == prior.concentration1[0]).all()
            )
            and pi.shape == sites[self.site].shape
            and _close(pi, sites[self.site].cumprod())
        )

    def collapse(self, sites: Sites, rng: Generator) -> Collapsed:
        alpha = self.general.distribution(sites, self.site).concentration1[0].item()
        ibp = StickBreakingIBP(alpha).collapse({"Z": sites["Z"], "sticks": sites[self.site]}, rng)

        def restore(counts: Array, chosen: int) -> tuple[Sites, Array | None]:
            new, order = ibp.restore(counts, chosen)
            return {self.site: new["sticks"]}, order

        return Collapsed(ibp.law, restore)


def find_structure(general: GeneralUpdate) -> Structure | None:
    """The first that holds at every one of some draws from the prior."""
    rng = np.random.default_rng(0)
    points = [general.draw(rng) for _ in range(TRIALS)]
    for site in reversed(general.shapes):
        if all(_is_leaf(general, site, point, other) for point, other in zip(points, points[::-1])):
            for structure in (Sticks(general, site), Conjugate(general, site), Separate(general, site)):
                try:
                    if all(structure.holds_at(point, rng) for point in points):
                        return structure
                except (RuntimeError, ValueError, IndexError, TypeError):
                    continue  # the prior cannot be run on several candidates at once
    return None


def _is_leaf(general: GeneralUpdate, site: str, point: Sites, other: Sites) -> bool:
    prior = general.distribution(point, site)
    if point[site].shape != (general.context.num_features,) or prior.event_shape:
        return False
    before, after = general.log_densities(point), general.log_densities(point | {site: other[site]})
    own = prior.log_prob(torch.from_numpy(point[site])).sum().item()
    is_plain = bool(np.isclose(own, before[site], atol=1e-4))  # neither scaled nor masked
    return is_plain and all(before[name] == after[name] for name in before.keys() - {site})


def _inside_unit(probabilities: Array) -> Array:
    """So that both logarithms are finite."""
    return np.clip(probabilities, 1e-300, 1 - 1e-16, order="C")


def _law_by_column(by_count: Array) -> FeatureLaw:
    """From (K, N + 1) log weights of each column's counts."""
    return FeatureLaw.of_counts(
        np.ascontiguousarray(by_count)[None], np.arange(len(by_count)), np.zeros(1), 0
    )


def _close(first: Array | float, second: Array | float) -> bool:
    return bool(np.allclose(first, second, rtol=1e-9, atol=0))
