"""Drawing parameters and graphs through the Pyro program."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lfm.model import as_model
from lfm.posterior.predictive import require_room_to_simulate
from lfm.program import Program
from lfm.sites import Sites
from lfm.tracing import is_deterministic, values_of
from linkprob.compiled import Array
from linkprob.graph import Graph
from linkprob.io.convert import as_graph


@dataclass(frozen=True)
class Simulation:
    links: Array  # (R, N, N), or (R, left, right) for two modes; with time, the periods come first
    sites: Sites  # the parameters behind them


def blank_graph(nodes: Any, relations: int, directed: bool | None, node_data: pd.DataFrame | None) -> Graph:
    """That many nodes without links, or the given graph."""
    if isinstance(nodes, int):
        nodes, directed = Graph.empty(pd.RangeIndex(nodes), pd.RangeIndex(relations), bool(directed)), None
    return as_graph(nodes, directed, node_data, weighted=True)


def simulate(
    model: Any,
    nodes: Any,
    *,
    relations: int = 1,
    directed: bool | None = None,
    node_data: pd.DataFrame | None = None,
    seed: int = 0,
) -> Simulation:
    """A graph from the prior. `nodes` is their number, or a graph whose nodes and relations are used."""
    program = Program.of(as_model(model), blank_graph(nodes, relations, directed, node_data))
    require_room_to_simulate(program.graph, periods=len(program.context.timeline or [0]))
    trace = program.trace(program.unobserved, np.random.default_rng(seed))
    sites = values_of(trace, program.is_state) | values_of(trace, is_deterministic)
    space = program.graph.space
    links = sites.pop("links")[..., : space.sources.stop, space.targets.start :]
    is_binary = np.isin(links, (0, 1)).all()
    return Simulation(links.astype(np.int8) if is_binary else links, program.as_state(sites))
