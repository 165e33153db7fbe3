"""Did the chains agree? A verdict on the predictions, on the parameters and on the features."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from lfm.posterior import arviz_groups
from lfm.posterior.samples import Samples
from linkprob.compiled import Array


class Limits(NamedTuple):
    r_hat: float
    ess: float
    prediction_error: float  # Monte Carlo error over the spread of the predictions between pairs


VERDICT = Limits(r_hat=1.05, ess=100, prediction_error=0.14)  # two such runs' predictions correlate at 0.98
STOPPING = Limits(r_hat=1.02, ess=300, prediction_error=0.1)  # stricter, since a run stops at its first pass
PARTS = PREDICTIONS, PARAMETERS, FEATURES = "predictions", "parameters", "features"
GOALS = {"converged": PARTS, "predictions": (PREDICTIONS,)}
FEATURE_QUANTITIES = ["num_features", "num_ones"]
CHECKED_CELLS = 3_000
# Where all pairs are alike, no number of draws tells them apart, and errors are measured against this
# share of a prediction's own posterior spread.
POSTERIOR_SHARE, POSTERIOR_DRAWS = 0.5, 100
SEPARATE_MODES = 1.3  # an R-hat from which a longer run may not help


class ConvergenceWarning(UserWarning):
    """The chains disagree, are too short, or have run out of features."""


@dataclass(frozen=True)
class Part:
    passed: bool
    verdict: str
    longer: float = 1.0  # about how many times as long a run would have to be to pass


@dataclass(frozen=True, repr=False)
class Diagnosis:
    table: pd.DataFrame  # per quantity: the worst R-hat and ESS over its elements
    agreement: float  # the lowest correlation between two chains' link probabilities
    prediction_error: float  # their Monte Carlo error, as a root mean square over pairs that are not links
    parts: dict[str, Part]

    def problems_with(self, parts: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(self.parts[name].verdict for name in parts if not self.parts[name].passed))

    @property
    def problems(self) -> list[str]:
        return self.problems_with(PARTS)

    @property
    def converged(self) -> bool:
        return not self.problems

    @property
    def verdict(self) -> str:
        return "\n".join(dict.fromkeys(part.verdict for part in self.parts.values()))

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.table.round(3).to_string()}"


class _Predictions(NamedTuple):
    error: float
    relative_error: float
    agreement: float

    def longer(self, limits: Limits) -> float:
        return (self.relative_error / limits.prediction_error) ** 2


def traced(fit: Samples) -> xr.Dataset:
    """The label-free quantities that do not grow with the graph."""
    return arviz_groups.posterior(fit)[0].drop_dims("node").astype(float)


def _is_checkable(fit: Samples) -> bool:
    chains, draws = fit.stats["log_lik"].shape
    return chains > 1 and draws >= 4


def _table(fit: Samples) -> pd.DataFrame:
    data = traced(fit)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # a constant quantity has no R-hat
        az = arviz_groups.arviz()
        rhat, ess = (az.rhat(data), az.ess(data)) if _is_checkable(fit) else (data.mean() * np.nan,) * 2
        rows = {
            name: (float(data[name].mean()), float(rhat[name].max()), float(ess[name].min())) for name in data
        }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["mean", "r_hat", "ess"])


def _longer(table: pd.DataFrame, limits: Limits) -> float:
    """R-hat squared exceeds 1 by about the inverse of a chain's length."""
    return float(
        np.nanmax(
            [0, limits.ess / table["ess"].min(), (table["r_hat"].max() ** 2 - 1) / (limits.r_hat**2 - 1)]
        )
    )


def _asked_cells(fit: Samples) -> Array:
    """A sample of the cells that users ask about: those that are not known links, the unknown ones first."""
    graph, rng = fit.graph, np.random.default_rng(0)
    cells = graph.space.numbered(
        rng.choice(graph.space.size, min(graph.space.size, CHECKED_CELLS), replace=False)
    )
    unknown = graph.unknown[rng.permutation(len(graph.unknown))[:CHECKED_CELLS]]
    asked = np.vstack([unknown, cells[graph.outcomes(cells) == 0]])[:CHECKED_CELLS]
    return asked if len(asked) > 1 else cells


def _predictions(fit: Samples) -> _Predictions:
    """The error comes from the spread between chains, so it counts their disagreement too."""
    cells, draws = _asked_cells(fit), fit.stats["log_lik"].shape[1]
    starts = range(0, len(fit.predicting), draws)
    by_chain = np.array([fit.predicting[start : start + draws].mean_scores(cells) for start in starts])
    error, pooled = np.sqrt(by_chain.var(axis=0, ddof=1).mean() / len(by_chain)), by_chain.mean(axis=0)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # equal predictions have no correlation
        agreement = np.corrcoef(by_chain).min()
    posterior = np.sqrt(fit.predicting.evenly(POSTERIOR_DRAWS).scores(cells).var(axis=0).mean())
    spread = max(pooled.std(), POSTERIOR_SHARE * posterior, np.finfo(float).tiny)
    return _Predictions(float(error), float(error / spread), float(agreement))


def shortfall(fit: Samples, goal: str) -> float:
    """About how many times as long the run should be; at most 1 if it may stop."""
    if not _is_checkable(fit):
        return 1.0
    longer = _predictions(fit).longer(STOPPING)
    return max(longer, _longer(_table(fit), STOPPING)) if PARAMETERS in GOALS[goal] else longer


def diagnose(fit: Samples) -> Diagnosis:
    table = _table(fit)
    if fit.settings["method"] != "mcmc":
        cause = "This is a variational approximation: its intervals are too narrow, and R-hat does not apply."
    elif not _is_checkable(fit):
        cause = "Convergence cannot be judged from fewer than two chains of four draws."
    else:
        predictions = _predictions(fit)
        parts = {
            PREDICTIONS: _judge_predictions(predictions),
            PARAMETERS: _judge_parameters(table.drop(FEATURE_QUANTITIES)),
            FEATURES: _judge_truncation(fit) or _judge_features(table.loc[FEATURE_QUANTITIES]),
        }
        return Diagnosis(table, predictions.agreement, predictions.error, parts)
    parts = dict.fromkeys(PARTS, Part(False, cause, np.nan))
    return Diagnosis(table, np.nan, np.nan, parts | {FEATURES: _judge_truncation(fit) or parts[FEATURES]})


def _advice(longer: float, r_hat: float = 1.0) -> str:
    times = float(f"{max(longer, 2):.1g}") if np.isfinite(longer) else 100
    if r_hat > SEPARATE_MODES:
        return f"Run at least {times:,.0f} times as long (--budget, or --thin); the chains may be in separate modes."
    return f"Run about {times:,.0f} times as long (--budget, or --thin)."


def _judge_predictions(predictions: _Predictions) -> Part:
    longer = predictions.longer(VERDICT)
    facts = (
        f"Monte Carlo error {predictions.error:.2g}, which is {predictions.relative_error:.0%} of their spread; "
        f"any two chains correlate at {predictions.agreement:.2f} or more"
    )
    if longer <= 1:
        return Part(True, f"The predictions have converged ({facts}).")
    usable = "They still rank pairs, but close scores would change places under another seed."
    return Part(False, f"The predictions are noisy ({facts}). {usable} {_advice(longer)}", longer)


def _judge(what: str, table: pd.DataFrame, usable: str) -> Part:
    longer, r_hat = _longer(table, VERDICT), table["r_hat"].max()
    if longer <= 1:
        return Part(True, f"The {what} have converged: every R-hat is below {VERDICT.r_hat}.")
    if r_hat > VERDICT.r_hat:
        apart = table["r_hat"][table["r_hat"] > VERDICT.r_hat].nlargest(3)
        worst = ", ".join(f"{name} {value:.2f}" for name, value in apart.items())
        cause = f"The chains disagree on the {what} (R-hat: {worst})."
    else:
        ess = table["ess"]
        cause = f"The chains are short for the {what}: {ess.min():.0f} effective draws of {ess.idxmin()}."
    return Part(False, f"{cause} {usable} {_advice(longer, r_hat)}", longer)


def _judge_parameters(table: pd.DataFrame) -> Part:
    sound = [str(name) for name in table.index if _longer(table.loc[[name]], VERDICT) <= 1]
    usable = f"Of these, use only {', '.join(sound)}." if sound else "Do not report their intervals."
    return _judge("parameters", table, usable)


def _judge_features(table: pd.DataFrame) -> Part:
    return _judge("features", table, "Read them as one explanation of the graph among several.")


def _judge_truncation(fit: Samples) -> Part | None:
    K = fit.draws["Z"].shape[-1]
    if (fit.num_features == K).mean() <= 0.5:
        return None
    return Part(
        False,
        f"The truncation binds: all {K} features are in use in most draws. Raise it with --truncation.",
        np.nan,
    )
