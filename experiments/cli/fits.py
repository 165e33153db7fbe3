"""The commands around a saved fit: fit, diagnose and simulate."""

from inspect import unwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from experiments.cli.options import (
    Data,
    Modelling,
    Sampling,
    Seed,
    Workers,
    check_periods,
    given,
    input_files,
    refuse,
    typed,
    with_groups,
)
from experiments.cli.output import emit_csv
from experiments.cli.reading import Reading, announce
from experiments.predictors.registry import resolve
from linkprob.errors import InputError, log
from linkprob.io.output import check_destination, make_folder, write_csv

if TYPE_CHECKING:
    from experiments.splits.dataset import Dataset
    from lfm.model import LatentFeatureModel

_MODEL_HELP = "lfm, lfm-sparse, or file.py:name for a LatentFeatureModel."
MAX_DRAWN_NODES = 2_000


def _latent_model(name: str, modelling: Modelling) -> "LatentFeatureModel":
    from lfm.model import LatentFeatureModel, as_model

    model = resolve(name)
    if not isinstance(unwrap(model), LatentFeatureModel):
        raise InputError(f"{name} is not a latent feature model; use it with predict or evaluate")
    return modelling.apply(as_model(model))


def _graph_for(model: "LatentFeatureModel", data: str, reading: Reading, modelling: Modelling) -> "Dataset":
    if not model.component.follows_time or model.periods is False:
        refuse("this model takes no account of time", period=reading.period)
    graph = reading.load(data, weighted=model.likelihood is not None)
    check_periods(graph, modelling, [model])
    return graph


@with_groups
def fit(
    data: Data,
    *,
    out: Annotated[Path, Option(help="The netCDF file to write, ending in .nc.")],
    model: Annotated[str, Option(help=_MODEL_HELP)] = "lfm",
    resume: Annotated[
        bool, Option("--resume", help="Go on from the checkpoint of an interrupted run.")
    ] = False,
    variational: Annotated[
        bool, Option("--variational", help="A quick mean-field fit instead of MCMC.")
    ] = False,
    device: Annotated[str | None, Option(help="The torch device for --variational. [default: cpu]")] = None,
    seed: Seed = 0,
    reading: Reading,
    modelling: Modelling,
    sampling: Sampling,
    workers: Workers,
) -> None:
    """Fit the latent feature model and save its posterior."""
    check_destination(out, input_files(data, model, *reading.files, *modelling.files))
    if out.suffix.lower() != ".nc":
        raise InputError(f"{out}: a fit's name must end in .nc, so that predict recognises it")
    if variational and (resume or given(sampling).keys() - {"draws"}):
        raise InputError("--variational has no chains, warm-up or checkpoints")
    if not variational:
        refuse("only --variational runs on a device", device=device)
    import lfm
    from lfm.inference.checkpoint import claimed

    latent = _latent_model(model, modelling)
    graph = _graph_for(latent, data, reading, modelling)
    with workers.active():
        if variational:
            with claimed(out):
                result = lfm.fit_variational(
                    graph, latent, device=device or "cpu", seed=seed, **given(sampling)
                )
                result.save(out)
        else:
            result = lfm.fit(graph, latent, seed=seed, out=out, resume=resume, **given(sampling))
    log.warning(f"{out}: {result}")


def diagnose(
    fit: Annotated[Path, Argument(help="A saved fit.")],
    out: Annotated[
        Path | None, Option(help="The folder for plots and tables. [default: FIT-diagnosis]")
    ] = None,
) -> None:
    """Say whether a fit's chains agree, and plot its traces, features and checks."""
    import lfm
    from linkprob.style import save_figure

    result = lfm.load(fit)
    announce(fit, result.graph)
    folder = make_folder(out or fit.with_name(f"{fit.stem}-diagnosis"))
    print(f"{result}\n{result.settings['model']}\n\n{result.diagnose()}")
    plots = ["traces", "features", "feature_count", *["calibration"] * result.probabilistic]
    if len(result.nodes) <= MAX_DRAWN_NODES and result.graph.space.size <= MAX_DRAWN_NODES**2:
        plots.append("predictive_checks")
    for name in plots:
        save_figure(getattr(lfm, f"plot_{name}")(result), folder / f"{name.replace('_', '-')}.png")
    features = result.features()
    write_csv(folder / "membership.csv", features.membership.reset_index())
    write_csv(folder / "weights.csv", features.weights.reset_index())
    if features.over_time is not None:
        write_csv(folder / "features-over-time.csv", features.over_time.reset_index())
    log.warning(f"plots and tables are in {folder}")


@with_groups
def simulate(
    data: Annotated[
        str, Argument(help="A saved fit for the posterior; a graph, whose nodes are used, for the prior.")
    ],
    *,
    model: Annotated[str | None, Option(help=_MODEL_HELP + " [default: lfm]")] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, Option(help="Write the CSV here, not to standard output.")] = None,
    reading: Reading,
    modelling: Modelling,
) -> None:
    """Draw a graph from the latent feature model, as a table of links."""
    if out is not None:
        check_destination(out, input_files(data, model, *reading.files, *modelling.files))
    import numpy as np

    import lfm
    from linkprob.times import format_time

    if data.lower().endswith(".nc"):
        refuse(f"{data} is already fitted", **typed(reading))
        # Only a likelihood of the user's own needs its code again.
        has_code = ".py" in f"{model}{modelling.likelihood}"
        if not has_code:
            refuse(f"{data} is already fitted", model=model, **typed(modelling))
        result = lfm.load(data, _latent_model(model or "lfm", modelling) if has_code else None)
        announce(data, result.graph)
        graph, links, timeline = result.graph, result.simulate(seed=seed)[0], None
        is_weighted = result.predicts_values
    else:
        latent = _latent_model(model or "lfm", modelling)
        graph = _graph_for(latent, data, reading, modelling)
        links, timeline = lfm.simulate(latent, graph, seed=seed).links, latent.context(graph).timeline
        is_weighted = latent.likelihood is not None
    *period, relation, source, target = where = np.nonzero(np.triu(links) if graph.space.symmetric else links)
    table = graph.named(source, graph.space.targets.start + target, relation)
    if timeline is not None:
        table["time"] = np.array([format_time(start, graph.clock) for start in timeline.starts])[period[0]]
    emit_csv(table.assign(weight=links[where]) if is_weighted else table, out)
