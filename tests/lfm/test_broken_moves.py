"""The Geweke test has the power to vouch for each compiled move: it fails once the move's ratio is broken.

That the moves pass as they are is shown in test_priors.py.
"""

import importlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import lfm
from lfm.likelihoods.sparse_updates import SparseUpdates

KERNELS = Path(lfm.__file__).parent / "compiled"
MODELS = {
    "dense": lfm.LatentFeatureModel(),
    "sparse": lfm.LatentFeatureModel(link="sparse", weights=lfm.GammaWeights(1, 0.5, (3, 3))),
}
# A split needs an empty column.
ROOMY = replace(MODELS["sparse"], features=lfm.StickBreakingIBP(1.0), truncation=8)
FAULTS = {
    "complement": (
        "dense",
        "dense_columns",
        "gain + _complement_weights(state, prior, k, False)",
        "gain + 1e9",
    ),
    "birth": ("dense", "dense_features", "np.log(-np.expm1(-hazards[k - 1]))", "0.0"),
    "stretch": ("dense", "dense_scales", "proposed - likelihoods[r] + step", "proposed - likelihoods[r]"),
    "alpha": (
        "sparse",
        "feature_law",
        "law.log_weights[candidate]",
        "0.7 * law.log_weights[candidate]",
    ),
    "split-merge": (
        "sparse",
        "sparse_split_merge",
        "-allocation if splits else allocation",
        "3 - allocation if splits else allocation - 3",
    ),
    "rate stretch": ("sparse", "sparse_weights", "(count - hyper_shape) * step", "count * step"),
}


@pytest.fixture(autouse=True)
def many_splits(monkeypatch):
    """A sweep tries so few that the other moves would mend most of their harm."""
    bind = SparseUpdates.__init__

    def with_more(self, *arguments):
        bind(self, *arguments)
        self.splits *= 30

    monkeypatch.setattr(SparseUpdates, "__init__", with_more)


SWITCH = np.zeros(1, np.int64)  # the number of the fault that is on
# Compiling a cycle takes long, so each is compiled once, and reads this array's memory to see which fault is on.
READ_SWITCH = f"""
import numba

@numba.extending.intrinsic
def fault(typing_context):
    def generate(context, builder, signature, arguments):
        pointer = context.get_value_type(numba.types.CPointer(numba.int64))
        return builder.load(context.get_constant(numba.intp, {SWITCH.ctypes.data}).inttoptr(pointer))

    return numba.int64(), generate
"""


def breakable_cycle(link, folder):
    """The types must stay those that the rest of the sampler builds, so only functions are swapped."""
    cycle = (KERNELS / f"{link}_cycle.py").read_text()
    for number, (own_link, module, right, wrong) in enumerate(FAULTS.values(), 1):
        if own_link == link:
            source = (KERNELS / f"{module}.py").read_text()
            assert source.count(right) == 1
            broken = source.replace(right, f"(({wrong}) if fault() == {number} else ({right}))")
            (folder / f"broken_{module}.py").write_text(READ_SWITCH + broken)
            cycle += (
                f"\nfrom broken_{module} import {', '.join(re.findall(r'^def ([a-z_]+)', source, re.M))}\n"
            )
    (folder / f"breakable_{link}_cycle.py").write_text(cycle)
    return importlib.import_module(f"breakable_{link}_cycle").cycle


@pytest.mark.parametrize("link", MODELS)
def test_each_broken_ratio_fails_the_geweke_test(link, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(f"lfm.likelihoods.{link}_updates.cycle", breakable_cycle(link, tmp_path))
    for SWITCH[0], (move, (own_link, *_)) in enumerate(FAULTS.items(), 1):
        if own_link == link:
            model = ROOMY if move == "split-merge" else MODELS[link]
            assert not lfm.check_model(model, replicates=300 if move == "complement" else 150, sweeps=3), move


def test_many_splits_and_merges_pass():
    assert lfm.check_model(ROOMY, nodes=6, sweeps=3)
