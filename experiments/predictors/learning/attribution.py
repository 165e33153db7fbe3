"""Which inputs made a score."""

import numpy as np
import pandas as pd

from experiments.predictors.learning.classifiers import Stratum, log_odds
from experiments.predictors.learning.pair_inputs import Inputs, as_matrix

USUAL = "a usual pair of this kind"


def contributions(stratum: Stratum, inputs: Inputs) -> pd.Series:
    """For one pair: shares of its log-odds that add up to them, the largest first.

    These are sampled Shapley values: a usual non-link takes on the pair's inputs one by one, in random order.
    """
    own, usual = as_matrix(inputs)[0], stratum.usual
    input_of = np.repeat(np.arange(len(inputs)), [np.size(values) for values in inputs.values()])
    turn = np.random.default_rng(0).permuted(np.tile(np.arange(len(inputs)), (len(usual), 1)), axis=1)
    is_own = turn[:, None, input_of] < np.arange(len(inputs) + 1)[:, None]
    mixed = np.where(is_own, own, usual[:, None])
    odds = log_odds(stratum.model, mixed.reshape(-1, len(own))).reshape(len(usual), -1)
    shares = pd.Series(np.take_along_axis(np.diff(odds), turn, axis=1).mean(axis=0), list(inputs))
    base = pd.Series({USUAL: odds[:, 0].mean() + stratum.shift})
    return (
        pd.concat([base, shares.sort_values(key=abs, ascending=False)])
        .rename("log-odds")
        .rename_axis("input")
    )
