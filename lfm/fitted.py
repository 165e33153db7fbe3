"""A fitted model: its draws, and what can be read from them."""

from collections.abc import Hashable
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from lfm.posterior import arviz_groups, diagnostics, predictive, ranking, storage
from lfm.posterior.draws import Draws
from lfm.posterior.features import Features, align
from lfm.posterior.samples import Samples
from linkprob.compiled import Array
from linkprob.errors import InputError
from linkprob.io.node_data import with_node_data
from linkprob.io.output import PathLike
from linkprob.limits import require_room
from linkprob.names import Pairs
from linkprob.scoring import DEFAULT_TOP


class Fit(Samples):
    """Posterior draws of the latent feature model on one graph. Arrays follow the order of `nodes`."""

    @classmethod
    def of(cls, samples: Samples) -> "Fit":
        return cls(**{part.name: getattr(samples, part.name) for part in fields(samples)})

    @property
    def probabilistic(self) -> bool:
        return self.pooled.link.kind != "continuous"

    @property
    def predicts_values(self) -> bool:
        """Whether the links' weights are data."""
        return self.pooled.link.kind != "binary"

    def __repr__(self) -> str:
        chains, draws, nodes, K = self.draws["Z"].shape
        kind = "likelihood" if self.predicts_values else "link"
        return (
            f"Fit({nodes:,} nodes, {self.link} {kind}, {chains} chain(s) of {draws} draws, "
            f"{self.num_features.mean():.1f} of {K} features in use)"
        )

    def predict(self, pairs: Pairs) -> Array:
        """The posterior mean link probability of each (source, target) or (source, target, relation).

        That is the chance that the cell is not 0, and in the model with time the chance of a link next period.
        """
        return self.predicting.mean_probabilities(self.graph.cells(pairs))

    def expected_values(self, pairs: Pairs) -> Array:
        """The posterior mean of each pair's cell."""
        return self.predicting.average(Draws.means, self.graph.cells(pairs))

    def log_predictive(self, pairs: Pairs, values: Any) -> Array:
        """The log posterior predictive density of a value for each pair."""
        cells = self.graph.cells(pairs)
        if np.shape(values) != (len(cells),):
            raise InputError(f"log_predictive needs one value for each of the {len(cells):,} pairs")
        return self.predicting.log_predictive(cells, np.asarray(values, dtype=float))

    def score(self, pairs: Pairs) -> Array:
        """`predict`, or under the Gaussian likelihood `expected_values`."""
        return self.score_cells(self.graph.cells(pairs))

    def score_cells(self, cells: Array) -> Array:
        return self.predicting.mean_scores(cells)

    def fold_in(
        self, links: Any = None, node_data: pd.DataFrame | None = None, *, draws: int = 200, seed: int = 0
    ) -> "Fit":
        """A fit with new nodes too, without a refit: under each of `draws` draws, only theirs are sampled.

        Args:
            links: those of the new nodes, as a list of pairs or in any form that `lfm.fit` takes. As there,
                a pair that is not listed is no link, and one whose `value` is NaN is unknown.
            node_data: the new nodes' attributes. A node that only this names has no links.
        """
        from lfm.inference.folding import fold_in

        fit = self if self.model is not None else _with_model(self, None)
        return Fit.of(fold_in(fit, fit.model, links, node_data, draws, seed))

    def link_probabilities(self) -> Array:
        """(N, N), or (R, N, N) for several relations. The diagonal is not modelled and holds 0.

        For a two-mode graph the rows are the left nodes, and the columns the right nodes.
        """
        space = self.graph.space
        size = space.num_relations * len(space.sources) * len(space.targets)
        require_room(size, "the matrix of probabilities", "use predict or top_links")
        cells = space.every_cell()
        matrices = predictive.as_matrices(space, cells, self.predicting.mean_probabilities(cells))
        return matrices[0] if len(matrices) == 1 else matrices

    def top_links(
        self,
        n: int = DEFAULT_TOP,
        node: Hashable | None = None,
        linked: bool = False,
        interval: float = 0.9,
        approximate: bool = False,
    ) -> pd.DataFrame:
        """The n likeliest pairs that are not known links, exactly, with central credible intervals.

        With `node`, only its pairs (outgoing, if directed). With `linked`, the known links instead.
        With `approximate`, a long search under the sparse link stops after the most promising pairs.
        """
        return ranking.top_links(self, n, node, linked, interval, approximate)

    def features(self) -> Features:
        """Who has which feature, and W, with columns aligned across draws and chains."""
        return align(self)

    def feature_count_posterior(self) -> pd.Series:
        counts = pd.Series(self.num_features.ravel(), name="features")
        return counts.value_counts(normalize=True).sort_index().rename("probability")

    def simulate(self, count: int = 1, seed: int = 0) -> Array:
        """Graphs from the posterior predictive, (count, R, N, N), or (count, R, left, right)."""
        return predictive.simulate(self, count, seed)

    def predictive_checks(self, count: int = 200, seed: int = 0) -> predictive.PredictiveChecks:
        """Degrees and triangles of the graph, beside those of graphs simulated from the posterior."""
        return predictive.predictive_checks(self, count, seed)

    def calibration(self, pairs: Pairs | None = None, outcomes: Array | None = None) -> pd.DataFrame:
        """Predicted against observed link rates: on held-out pairs if given, else on the fitted cells."""
        return predictive.calibration(self, pairs, outcomes)

    def diagnose(self) -> diagnostics.Diagnosis:
        return diagnostics.diagnose(self)

    def to_arviz(self, latent: bool = False, max_cells: int = arviz_groups.MAX_CELLS) -> Any:
        """`InferenceData` under ArviZ 0.23, a `DataTree` under 1.x.

        The posterior group holds label-free quantities; `latent` adds Z, W and the other per-feature sites.
        """
        groups = arviz_groups.build(self, max_cells)
        per_feature = groups.pop("latent")
        if latent:
            groups["posterior"] = groups["posterior"].merge(per_feature)
        return arviz_groups.for_arviz(groups)

    def save(self, path: PathLike) -> None:
        """Write netCDF that both `lfm.load` and `arviz.from_netcdf` open."""
        storage.save_fit(self, path)


def load(path: PathLike, model: Any = None, node_data: pd.DataFrame | None = None) -> Fit:
    """Read a saved fit. No code is run, and without a model neither torch nor Pyro is imported.

    The file holds no code and no attributes. Predictions need neither. Pass them for `fold_in`, for `compare`,
    or to simulate under a likelihood of your own.
    """
    fit = Fit(**storage.read_fit(path))
    if node_data is not None:
        graph = with_node_data(fit.graph, node_data)
        if graph.num_nodes != fit.graph.num_nodes:
            raise InputError(f"{path}: node_data names nodes that the fit does not have")
        fit = replace(fit, graph=graph)
    return fit if model is None else _with_model(fit, model)


def _with_model(fit: Fit, given: Any) -> Fit:
    """None stands for the default model under the fit's link."""
    from lfm.model import as_model, default_model

    model = default_model(fit.link) if given is None else as_model(given)
    if model.describe() != fit.settings["model"]:
        raise InputError(
            f"this is a fit of {fit.settings['model']}, not of {model.describe()}; "
            "a saved fit holds no code, so pass its model to lfm.load"
        )
    if "periods" in fit.settings:  # the file holds no times, and its link needs no code
        return replace(fit, model=model)
    model = replace(model, periods=False)
    return replace(fit, model=model, live_link=model.component.link(model.context(fit.graph)))
