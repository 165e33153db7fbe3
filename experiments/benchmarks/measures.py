"""Pairs per second through `scorer.score` with node names, on pairs at distance 2, beside the peers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import networkx as nx
import numpy as np

import tcop
from experiments.benchmarks.harness import Row, benchmark_or, has_peer, peak_megabytes, seconds
from experiments.evaluation import make_tasks
from experiments.generators import collaborations, heavy_tailed
from experiments.loading import load
from linkprob.graph import Graph
from linkprob.pair_sampling import Sample, near_pairs

GLOBAL_MEASURES = ("rooted-pagerank", "propflow", "t-flow")  # their cost grows with nodes x links
MAX_GLOBAL_WORK = 5e9
TURNS = 7


def _networkit_rates(history: tcop.History, sample: Sample) -> dict[str, float]:
    """NetworKit is given positions, which spares it the look-up of names that we pay for."""
    import networkit as nk

    graph, pairs = nk.Graph(len(history.degree)), list(zip(sample.source.tolist(), sample.target.tolist()))
    for u, v in zip(*history.links()):
        graph.addEdge(u, v)
    peers = {
        "common-neighbours": (nk.linkprediction.CommonNeighborsIndex(graph).runOn, pairs),
        "adamic-adar": (nk.linkprediction.AdamicAdarIndex(graph).runOn, pairs),
        "katz": (nk.linkprediction.KatzIndex(graph, 4, 0.005).runOn, pairs[: len(pairs) // 20]),
    }
    return {name: len(part) / seconds(partial(score, part)) for name, (score, part) in peers.items()}


def _rate(scorer: Any, pairs: list[Any]) -> float:
    scorer.score(pairs[:2])
    return len(pairs) / seconds(partial(scorer.score, pairs))


def _ratio_to_networkx(scorer: Any, graph: Graph, pairs: list[Any]) -> float:
    """The median over turns in which both run, as a machine's speed drifts from one second to the next."""
    simple = graph.to_networkx()
    ratios = [
        seconds(lambda: list(nx.adamic_adar_index(simple, pairs)), 1) / seconds(partial(scorer.score, pairs))
        for _ in range(TURNS)
    ]
    return float(np.median(ratios))


def _time_graph(name: str, graph: Graph, networkit: bool) -> Iterator[Row]:
    history = tcop.History(graph)
    sample = near_pairs(history, 300_000, np.random.default_rng(0))
    pairs = list(zip(graph.nodes[sample.source].tolist(), graph.nodes[sample.target].tolist()))
    peers: dict[str, dict[str, float]] = {measure: {} for measure in tcop.MEASURES}
    peers["tcop"]["pgmpy"] = _rate(tcop.fit(history, backend="pgmpy"), pairs[:: len(pairs) // 100])
    for measure, rate in _networkit_rates(history, sample).items() if networkit else ():
        peers[measure]["NetworKit"] = rate
    for measure, against in peers.items():
        if measure in GLOBAL_MEASURES and graph.num_nodes * len(graph.weight) > MAX_GLOBAL_WORK:
            continue
        scorer = tcop.fit(history, measure)
        rate = _rate(scorer, pairs)
        ratios = [f"{rate / theirs:,.1f}x {peer}" for peer, theirs in against.items()]
        if measure == "tcop":
            ratios.insert(0, f"{_ratio_to_networkx(scorer, graph, pairs):,.1f}x networkx Adamic-Adar")
        yield {
            "graph": name,
            "measure": measure,
            "thousand pairs per s": round(rate / 1000),
            "peak MB": peak_megabytes(),
            "against": ", ".join(ratios),
        }


def run(quick: bool) -> Iterator[Row]:
    graphs = {"small": load(collaborations(500))}
    if not quick:
        name, data = benchmark_or("condmat", lambda: collaborations(20_000))
        graphs |= {
            name: make_tasks(data)[0].train,
            "heavy-tailed, 500k links": load(heavy_tailed(100_000, 500_000)),
        }
    networkit = has_peer("networkit")
    for name, graph in graphs.items():
        yield from _time_graph(name, graph, networkit)
