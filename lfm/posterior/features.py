"""Features have no identity across draws or chains; this gives them one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from lfm.posterior.draws import Draws
from lfm.posterior.samples import Samples
from lfm.sites import Sites
from linkprob.compiled import Array

MAX_DRAWS = 400


@dataclass(frozen=True)
class Features:
    """The features that some node has in at least half of the draws, largest first."""

    membership: pd.DataFrame  # nodes x features: the posterior probability of having the feature
    weights: pd.DataFrame  # (relation, feature) x feature: W's mean over the draws in which both are in use
    over_time: pd.DataFrame | None = None  # periods x features: how many nodes are engaged, on average

    def table(self) -> pd.DataFrame:
        """Each feature's expected size and its members, surest first."""
        members = [
            column[column >= 0.5].sort_values(ascending=False).index.tolist()
            for _, column in self.membership.items()
        ]
        return pd.DataFrame({"size": self.membership.sum(), "members": members})


def match_columns(Z: Array, reference: Array) -> Array:
    """The order of Z's columns that is closest to the reference."""
    return linear_sum_assignment(reference.T @ Z.astype(np.float32), maximize=True)[1]


def _as_minorities(draws: Draws) -> Sites:
    """With main effects, a feature and its complement say the same; this keeps the smaller of the two."""
    Z, W = draws.sites["Z"], draws.sites["W"]
    flipped = (Z.mean(axis=1) > 0.5) & draws.terms.main_effects & draws.terms.intercept
    signs = np.where(flipped, -1, 1).astype(np.int8)[:, None]
    return {"Z": Z ^ flipped[:, None], "W": W * signs[..., None] * signs[..., None, :]}


def align(fit: Samples) -> Features:
    chosen = fit.pooled.evenly(MAX_DRAWS)
    draws = _as_minorities(chosen)
    likeliest = int(fit.stats["log_lik"].argmax())
    reference = _as_minorities(fit.pooled[likeliest : likeliest + 1])["Z"][0].astype(np.float32)
    for _ in range(3):
        orders = [match_columns(Z, reference) for Z in draws["Z"]]
        total = np.zeros(reference.shape, np.float32)
        for Z, order in zip(draws["Z"], orders):
            total += Z[:, order]
        reference = total / len(orders)
    kept = np.argsort(-reference.sum(axis=0), kind="stable")
    kept = kept[reference.max(axis=0)[kept] >= 0.5]
    W, seen = np.zeros((len(fit.graph.relations), len(kept), len(kept))), np.zeros((len(kept), len(kept)))
    for Z, weights, order in zip(draws["Z"], draws["W"], orders):
        columns = order[kept]
        in_use = np.outer(*[Z[:, columns].any(axis=0)] * 2)
        W, seen = W + weights[:, columns[:, None], columns] * in_use, seen + in_use
    features = pd.RangeIndex(len(kept), name="feature")
    rows = pd.MultiIndex.from_product([fit.graph.relations, features], names=["relation", "feature"])
    over_time = None
    if "periods" in fit.settings:
        sizes = [path.sum(axis=1)[:, order[kept]] for path, order in zip(chosen.sites["membership"], orders)]
        over_time = pd.DataFrame(
            np.mean(sizes, axis=0), pd.Index(fit.settings["periods"], name="period"), features
        )
    return Features(
        pd.DataFrame(reference[:, kept].astype(float), fit.nodes.rename("node"), features),
        pd.DataFrame((W / np.maximum(seen, 1)).reshape(len(rows), len(kept)), rows, features),
        over_time,
    )
