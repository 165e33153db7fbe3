"""What ten times the links cost, on heavy-tailed graphs with five links a node."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from experiments.benchmarks.harness import Row, in_new_process, peak_megabytes, seconds
from experiments.generators import heavy_tailed
from experiments.loading import load
from linkprob.graph import Graph


def _tcop(graph: Graph) -> Callable[[], object]:
    """Fit with the defaults, and score one pair at distance 2 for each node."""
    import tcop
    from linkprob.pair_sampling import near_pairs

    sample = near_pairs(tcop.History(graph), graph.num_nodes, np.random.default_rng(0))
    pairs = graph.named(sample.source, sample.target)
    return lambda: tcop.fit(graph).score(pairs)


def _sparse_link(graph: Graph) -> Callable[[], object]:
    """Start one chain, and run 20 sweeps."""
    import lfm

    return partial(
        lfm.fit,
        graph,
        lfm.LatentFeatureModel(link="sparse", periods=False),
        chains=1,
        warmup=19,
        draws=1,
        check=False,
        progress=False,
    )


WORK = {"tcop": (_tcop, 100_000), "lfm-sparse": (_sparse_link, 10_000)}


def _measure(name: str, nodes: int) -> Row:
    prepare = WORK[name][0]
    prepare(load(heavy_tailed(2_000, 10_000)))()
    action = prepare(load(heavy_tailed(nodes, 5 * nodes)))
    row = {"work": name, "links": 5 * nodes, "seconds": seconds(action, 3), "peak MB": peak_megabytes()}
    tracemalloc.start()  # the process's peak is mostly libraries at the smaller size, which would flatter the ratio
    action()
    return row | {"allocated MB": tracemalloc.get_traced_memory()[1] / 2**20}


def run(quick: bool) -> Iterator[Row]:
    for name, (_, nodes) in WORK.items():
        small, large = (
            in_new_process(_measure, name, nodes * factor // (20 if quick else 1)) for factor in (1, 10)
        )
        yield small
        yield large | {
            "time ratio": large["seconds"] / small["seconds"],
            "memory ratio": large["allocated MB"] / small["allocated MB"],
        }
