"""What users wait for: the time to a converged default fit, and its effective samples a second, beside NumPyro."""

import time
from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np
from joblib import cpu_count

import lfm
from experiments.benchmarks.harness import Row, has_peer, in_new_process, peak_megabytes
from lfm.posterior.arviz_groups import arviz
from lfm.posterior.diagnostics import VERDICT
from linkprob.parallel import parallel_map

GRAPHS = {
    "karate": nx.karate_club_graph,
    "Florentine families": nx.florentine_families_graph,
    "Southern women": nx.davis_southern_women_graph,
    "Les Misérables": nx.les_miserables_graph,
}
PEER_CHAINS, PEER_SECONDS, QUICK_PEER_SECONDS = 4, 600, 10


def _row(graph: str, sampler: str, seconds: float, r_hat: float, ess: float) -> Row:
    return {
        "graph": graph,
        "sampler": sampler,
        "ESS per s": ess / seconds,
        "seconds": seconds,
        "converged": bool(r_hat < VERDICT.r_hat and ess >= VERDICT.ess),
        "worst R-hat": r_hat,
        "least ESS": ess,
    }


def _numpyro_row(name: str, fit: lfm.Fit, seconds: float) -> Row:
    """On all cores, at the fit's truncation, with the first third dropped as in a fit's first round."""
    from experiments.benchmarks.numpyro_peer import timed_chain

    cells, K = fit.graph.to_array()[0], fit.draws["Z"].shape[-1]
    each = seconds / np.ceil(PEER_CHAINS / cpu_count())
    tasks = [(timed_chain, cells, K, seed, each) for seed in range(PEER_CHAINS)]
    chains = parallel_map(in_new_process, tasks, where="here")
    kept = 2 * min(len(chain["log_lik"]) for chain in chains) // 3
    draws = [np.array([chain[quantity][-kept:] for chain in chains], float) for quantity in chains[0]]
    az: Any = arviz()
    r_hat, ess = np.nanmax([az.rhat(values) for values in draws]), min(az.ess(values) for values in draws)
    return _row(name, "NumPyro", seconds, float(r_hat), float(ess))


def run(quick: bool) -> Iterator[Row]:
    lfm.fit(nx.path_graph(3), warmup=2, draws=4, check=False, progress=False).diagnose()  # compiles
    for name, make in list(GRAPHS.items())[: 1 if quick else None]:
        began = time.perf_counter()
        fit = lfm.fit(make(), check=False, progress=False)
        seconds, table = time.perf_counter() - began, fit.diagnose().table
        ours = _row(name, "linkprob", seconds, table["r_hat"].max(), table["ess"].min())
        yield ours | {"peak MB": peak_megabytes()}
        if name == "karate" and has_peer("numpyro"):
            theirs = _numpyro_row(name, fit, QUICK_PEER_SECONDS if quick else PEER_SECONDS)
            yield theirs | {"times slower": ours["ESS per s"] / theirs["ESS per s"]}
