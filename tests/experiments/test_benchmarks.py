import networkx as nx
import numpy as np
import pytest

import lfm
from lfm.program import Program
from lfm.tracing import is_latent, log_densities, values_of


def test_the_numpyro_peer_has_the_default_models_log_joint():
    infer = pytest.importorskip("numpyro.infer.util")
    from experiments.benchmarks.numpyro_peer import model_of

    model = lfm.LatentFeatureModel(truncation=5)
    program = Program.of(model, model.read(nx.florentine_families_graph()))
    peer = model_of(program.graph.to_array()[0], 5)
    for seed in range(3):
        trace = program.trace(program.whole, np.random.default_rng(seed))
        sites = {name: value.squeeze() for name, value in values_of(trace, is_latent).items()}
        theirs = float(infer.log_density(peer, (), {}, sites)[0])
        assert theirs == pytest.approx(sum(log_densities(trace).values()), rel=1e-4)
