"""The latent feature paper's baselines: the infinite relational model and the mixed-membership blockmodel."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import gammaln

from experiments.baselines.block_moves import block_counts, irm_sweep, mmsb_sweep
from linkprob.compiled import Array
from linkprob.errors import require_count
from linkprob.graph import Graph
from linkprob.limits import MAX_DENSE_CELLS, require_room
from linkprob.names import Pairs
from linkprob.parallel import parallel_map

MAX_CLASSES = 128
LOG_STEPS = (0.3, 0.1, 0.1)  # of the Metropolis updates in one sweep
IRM_START = (1.0, 0.3, 0.1)  # alpha, and the Beta prior's non-links and links
MMSB_START_SWEEPS = 30  # of the IRM
Generator = np.random.Generator


@dataclass(frozen=True)
class State:
    """A draw of either model: memberships (N, classes), and the blocks' mean link probabilities."""

    memberships: Array
    blocks: Array
    prior: Array  # the Beta prior's counts for non-links and links

    def probabilities(self) -> Array:
        return self.memberships @ self.blocks @ self.memberships.T


def _state(memberships: Array, counts: Array, prior: Array) -> State:
    return State(memberships, (counts[..., 1] + prior[1]) / (counts.sum(axis=-1) + prior.sum()), prior)


def _observed(graph: Graph) -> tuple[Array, Array, Array]:
    require_room(
        len(graph.relations) * graph.num_nodes**2,
        "a block model of this graph",
        "use lfm-sparse or tcop",
        MAX_DENSE_CELLS,
    )
    matrix = np.nan_to_num(graph.to_array(), nan=-1).astype(np.int8)
    if graph.bipartite:  # as arcs from left to right, so that a class means one thing on each side
        matrix[:, ~graph.space.mask()] = -1
    known = (matrix >= 0) & graph.space.mask()
    return matrix, np.ascontiguousarray(np.argwhere(known)), matrix[known]


def _walk(value: Array, log_density: Callable[[Array], float], rng: Generator) -> Array:
    """Metropolis steps on the log scale for positive values with unit exponential priors."""
    current = log_density(value) + (np.log(value) - value).sum()
    for step in LOG_STEPS:
        proposal = value * np.exp(step * rng.standard_normal(value.shape))
        proposed = log_density(proposal) + (np.log(proposal) - proposal).sum()
        if proposed - current > -rng.exponential():
            value, current = proposal, proposed
    return value


def _update_prior(prior: Array, counts: Array, directed: bool, rng: Generator) -> Array:
    filled = counts.any(axis=-1)
    blocks = counts[filled if directed else np.triu(filled)]
    tallies = np.column_stack([blocks, blocks.sum(axis=1)]).T
    # Most blocks share their counts with others, so each count is priced once.
    distinct = [np.unique_counts(tally) for tally in tallies]

    def log_evidence(prior: Array) -> float:
        absent, present, cells = (
            repeats @ (gammaln(values + start) - gammaln(start))
            for (values, repeats), start in zip(distinct, [*prior, prior.sum()])
        )
        return absent + present - cells

    return _walk(prior, log_evidence, rng)


def _log_rising(prior: Array, most: int) -> Array:
    """(3, most + 1): log Gamma(x + n) - log Gamma(x), where x is each of the prior's counts and their sum."""
    table = np.zeros((3, most + 1))
    np.cumsum(np.log(np.arange(most) + np.append(prior, prior.sum())[:, None]), axis=1, out=table[:, 1:])
    return table


def _update_concentration(alpha: float, classes: int, nodes: int, rng: Generator) -> float:
    return float(
        _walk(np.array(alpha), lambda a: float(classes * np.log(a) + gammaln(a) - gammaln(a + nodes)), rng)
    )


@dataclass(frozen=True)
class BlockFit:
    graph: Graph
    matrix: Array  # (R, N, N): posterior mean link probabilities
    first_matrix: Array  # the same from the first chain alone
    classes: Array  # each node's main class in the first chain's last draw

    probabilistic = True

    def score(self, pairs: Pairs) -> Array:
        return self.matrix[tuple(self.graph.cells(pairs).T)]


@dataclass(frozen=True)
class _BlockModel:
    sweeps: int = 200  # per chain; the first half is discarded
    chains: int = 4

    def uses_period(self, graph: Graph) -> bool:
        return False

    @property
    def cores(self) -> int:
        return self.chains

    def draws(self, graph: Graph, rng: Generator) -> Iterator[State]:
        raise NotImplementedError

    def _run(self, graph: Graph, rng: Generator) -> tuple[Array, Array]:
        total, count = np.zeros(()), 0
        for state in islice(self.draws(graph, rng), self.sweeps // 2, self.sweeps, 2):
            total, count = total + state.probabilities(), count + 1
        return total / count, state.memberships.argmax(axis=1)

    def fit(self, train: Graph, seed: int = 0) -> BlockFit:
        require_count("sweeps", self.sweeps, 2)
        runs = parallel_map(
            self._run, [(train, np.random.default_rng([seed, chain])) for chain in range(self.chains)]
        )
        return BlockFit(train, np.mean([matrix for matrix, _ in runs], axis=0), *runs[0])


@dataclass(frozen=True)
class IRM(_BlockModel):
    """One class a node, from a Chinese restaurant process, and Beta-Bernoulli blocks (Kemp et al., 2006).

    The concentration and the Beta's parameters are inferred unless `fixed` gives (alpha, non-links, links).
    """

    fixed: tuple[float, float, float] | None = None

    def draws(self, graph: Graph, rng: Generator) -> Iterator[State]:
        matrix, cells, outcomes = _observed(graph)
        nodes, directed = graph.num_nodes, not graph.space.symmetric
        # Classes merge easily and split with difficulty, so the chain starts with as many as it can hold.
        room = min(nodes, MAX_CLASSES)
        labels, (alpha, *start) = rng.permutation(nodes) % room, self.fixed or IRM_START
        counts = block_counts(cells, outcomes, labels[cells[:, 1:]], len(matrix), room, directed)
        prior, most_cells = np.array(start, dtype=float), nodes**2 // (2 - directed)
        while True:
            irm_sweep(matrix, labels, counts, _log_rising(prior, most_cells), alpha, directed, rng)
            used = np.unique(labels)
            blocks = counts[:, used[:, None], used]
            if self.fixed is None:
                prior = _update_prior(prior, blocks, directed, rng)
                alpha = _update_concentration(alpha, len(used), nodes, rng)
            yield _state((labels[:, None] == used).astype(float), blocks, prior)

    def start(self, graph: Graph, rng: Generator) -> Array:
        """The classes of one draw as features, for `lfm.fit(start=IRM().start)`."""
        return next(islice(self.draws(graph, rng), self.sweeps // 4, None)).memberships


@dataclass(frozen=True)
class MMSB(_BlockModel):
    """Dirichlet(alpha) memberships, from which each end of each cell draws a class (Airoldi et al., 2008).

    A chain starts from a draw of the IRM, and takes its number of classes and its Beta prior from it.
    """

    alpha: float = 0.1

    def draws(self, graph: Graph, rng: Generator) -> Iterator[State]:
        matrix, cells, outcomes = _observed(graph)
        first = next(islice(IRM().draws(graph, rng), MMSB_START_SWEEPS, None))
        directed = not graph.space.symmetric
        roles, classes = first.memberships.argmax(axis=1)[cells[:, 1:]], first.memberships.shape[1]
        counts = block_counts(cells, outcomes, roles, len(matrix), classes, directed)
        held = np.zeros((graph.num_nodes, classes), np.int32)
        np.add.at(held, (cells[:, 1:], roles), 1)
        while True:
            mmsb_sweep(cells, outcomes, roles, counts, held, first.prior, self.alpha, directed, rng)
            yield _state(
                (held + self.alpha) / (held + self.alpha).sum(axis=1, keepdims=True), counts, first.prior
            )
