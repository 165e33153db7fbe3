"""graph-tool's nested blockmodel (Peixoto, 2018) on hidden pairs. It is imported only where that is installed."""

import time
from collections.abc import Iterator

import graph_tool.all as graph_tool  # importing its parts alone runs into a cycle
import numpy as np

from experiments.splits.task import Task
from linkprob.compiled import Array

SWEEPS_PER_DRAW = 10


def predictions(task: Task) -> Iterator[tuple[float, Array]]:
    """After each draw of one chain: the seconds spent sampling, and the mean chances over the later half."""
    graph_tool.seed_rng(1)
    np.random.seed(0)  # graph-tool chooses its moves with numpy's global generator
    links, hidden = task.train.links[:, 1:], task.cells[:, 1:]
    measured, observed = (graph_tool.Graph(task.train.num_nodes, directed=False) for _ in range(2))
    measured.add_edge_list(np.vstack([links, hidden]))
    observed.add_edge_list(links)
    # A link was measured once and found, a hidden pair was never measured, and the rest were found absent.
    times = measured.new_edge_property("int64_t", vals=np.arange(measured.num_edges()) < len(links))
    state = graph_tool.MeasuredBlockState(measured, n=times, x=times.copy())
    state.set_state(observed, observed.new_edge_property("int64_t", val=1))
    seconds, draws = 0.0, []
    while True:
        began = time.perf_counter()
        for _ in range(SWEEPS_PER_DRAW):
            state.mcmc_sweep()
        seconds += time.perf_counter() - began
        draws.append(np.exp(state.get_edges_prob(hidden)))
        yield seconds, np.mean(draws[len(draws) // 2 :], axis=0)
