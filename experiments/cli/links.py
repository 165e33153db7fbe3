"""The commands that score links: predict, evaluate and explain."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from experiments.cli.options import (
    Data,
    Modelling,
    Sampling,
    Scoring,
    Seed,
    Workers,
    check_periods,
    check_time_options,
    given,
    input_files,
    predictors,
    refuse,
    typed,
    with_groups,
)
from experiments.cli.output import emit_csv, readable
from experiments.cli.reading import Reading, announce
from experiments.predictors.registry import NAMES
from linkprob.errors import InputError, naming, require_choice
from linkprob.io.output import check_destination

_MODEL_HELP = f"file.py:name, or one of {', '.join(NAMES)}."
Figure = Annotated[Path | None, Option(help="Write a figure here (.png, .pdf or .svg).")]


def _check_figure(path: Path | None, inputs: list[str]) -> None:
    if path is not None:
        if path.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise InputError(f"{path}: a figure's name must end in .png, .pdf or .svg")
        check_destination(path, inputs)


@with_groups
def predict(
    data: Annotated[str, Argument(help="A file, the name of a benchmark graph, or a saved fit.")],
    *,
    model: Annotated[
        str | None, Option(help=_MODEL_HELP + " [default: by the kind and size of the graph]")
    ] = None,
    top: Annotated[int | None, Option(help="How many links to list. [default: 20]")] = None,
    node: Annotated[list[str] | None, Option(help="List only this node's links. May be repeated.")] = None,
    each_node: Annotated[bool, Option("--each-node", help="List the best links of every node.")] = False,
    pairs: Annotated[Path | None, Option(help="Score the rows of this table instead.")] = None,
    linked: Annotated[bool, Option("--linked", help="Rank the pairs that are already linked.")] = False,
    approximate: Annotated[
        bool, Option("--approximate", help="Rank a shortlist, where the exact list would take long.")
    ] = False,
    seed: Seed = 0,
    out: Annotated[Path | None, Option(help="Write the CSV here, not to standard output.")] = None,
    reading: Reading,
    scoring: Scoring,
    modelling: Modelling,
    sampling: Sampling,
    workers: Workers,
) -> None:
    """Write the likeliest new links, or the scores of given pairs, as CSV."""
    if out is not None:
        check_destination(out, input_files(data, pairs, model, *reading.files, *modelling.files))
    from experiments.prediction import Request
    from linkprob.io.graph_files import read_pairs
    from linkprob.scoring import DEFAULT_TOP

    wanted = None
    if pairs is not None:
        refuse("--pairs scores exactly the rows given", top=top)
        wanted = read_pairs(pairs, reading.encoding)
    nodes: Any = node[0] if node and len(node) == 1 else node or None
    request = Request(DEFAULT_TOP if top is None else top, nodes, wanted, linked, approximate, each_node)
    if data.lower().endswith(".nc"):
        unused = typed(reading, scoring, modelling, sampling) | {"scheduler": workers.scheduler}
        if pairs is not None:
            unused.pop("encoding", None)
        refuse(f"{data} is already fitted", model=model, **unused)
        import lfm

        fitted = lfm.load(data)
        announce(data, fitted.graph)
        graph, predictor = fitted.graph, None
    else:
        # An option that only one model has names that model.
        model = model or ("lfm" if typed(modelling, sampling) else "tcop" if given(scoring) else None)
        chosen = partial(
            predictors, scoring=scoring, modelling=modelling, sampling=sampling, progress=True, check=True
        )
        models = {} if model is None else chosen([model])
        graph = reading.load(data, beside=pairs, models=models)
        with naming(data):
            models = models or chosen([request.default_model(graph)])
        check_periods(graph, modelling, models.values())
        check_time_options(graph, models, scoring, reading.period)
        (predictor,) = models.values()
    with naming(pairs or data):
        request.check(graph, predictor)
    with workers.active():
        table = request.answer(fitted if predictor is None else predictor.fit(graph, seed), graph)
    emit_csv(table, out)


@with_groups
def evaluate(
    data: Data,
    *,
    model: Annotated[list[str], Option(help=_MODEL_HELP + " May be repeated.")],
    seed: Seed = 0,
    repeats: Annotated[int | None, Option(help="Splits. [default: 3 static, else 1]")] = None,
    split: Annotated[str | None, Option(help="cells, pairs, keep-connected, links, time or stream.")] = None,
    test: Annotated[
        Path | None, Option(help="Your own test pairs, with a value of 1 or 0. DATA is the training graph.")
    ] = None,
    candidates: Annotated[
        str | None, Option(help="Also rank each test link among its ends' other pairs: all or hard.")
    ] = None,
    test_from: Annotated[
        str | None, Option(help="Test on links from this time on. [default: the last period]")
    ] = None,
    test_max_authors: Annotated[
        int | None, Option(help="Test only on papers of up to this many authors.")
    ] = None,
    rolling: Annotated[int | None, Option(min=1, help="Test on each of this many last periods.")] = None,
    horizons: Annotated[int | None, Option(min=1, help="Predict up to this many periods ahead.")] = None,
    negatives: Annotated[
        int | None, Option(help="The most non-links scored per stratum. [default: all hidden, or 300000]")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    plot: Figure = None,
    reading: Reading,
    scoring: Scoring,
    modelling: Modelling,
    sampling: Sampling,
    workers: Workers,
) -> None:
    """Compare models on the same held-out links."""
    _check_figure(plot, input_files(data, test, *reading.files))
    import experiments

    models = predictors(model, scoring, modelling, sampling)
    graph = reading.load(
        data,
        models=models,
        split=split,
        test=test,
        candidates=candidates,
        test_from=test_from,
        test_max_authors=test_max_authors,
        negatives=negatives,
    )
    check_periods(graph, modelling, models.values())
    if graph.split == "time":  # the split itself is cut into periods
        check_time_options(graph, models, scoring, period=None)
    else:
        refuse(f"the split {graph.split} is not cut into periods", rolling=rolling, horizons=horizons)
        check_time_options(graph, models, scoring, reading.period)
    with workers.active():
        table = experiments.evaluate(
            graph, models, repeats, seed, rolling=rolling or 1, horizons=horizons or 1
        )
    if as_json:
        results = json.loads(table.to_json(orient="records", double_precision=15))
        print(json.dumps({"seed": seed, "results": results} | table.attrs, indent=1))
    else:
        print(f"{data}, split: {table.attrs['split']}, repeats: {table['repeats'][0]}\n{readable(table)}")
    if plot is not None:
        from linkprob.style import save_figure

        has_horizons = table["view"].str.contains("+", regex=False).any()
        save_figure((experiments.plot_horizons if has_horizons else experiments.plot_comparison)(table), plot)


@with_groups
def explain(
    data: Data,
    u: str,
    v: str,
    *,
    model: Annotated[str, Option(help="tcop or supervised.")] = "tcop",
    out: Figure = None,
    reading: Reading,
    scoring: Scoring,
) -> None:
    """Show why a model gives the pair U, V its score."""
    require_choice("model to explain", model, ("tcop", "supervised"))
    _check_figure(out, input_files(data, *reading.files))
    import tcop

    models = predictors([model], scoring, Modelling(), Sampling())
    graph = reading.load(data)
    check_time_options(graph, models, scoring, reading.period)
    if model == "supervised":
        refuse("only tcop's explanation has a figure", out=out)
        graph.cells([(u, v)])
        fitted = models[model].fit(graph, 0)
        print(f"{fitted.explain(u, v).round(2).to_string()}\nprobability {fitted.score([(u, v)])[0]:.3g}")
        return
    explanation = tcop.fit(graph, period=reading.period, **given(scoring)).explain(u, v)
    print(explanation)
    if out is not None:
        from linkprob.style import save_figure

        save_figure(explanation.plot(), out)
