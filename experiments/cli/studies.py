"""The commands that bring their own data: demo, reproduce, datasets and bench."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from experiments.cli.options import Seed, Workers, refuse, with_groups
from experiments.cli.output import readable
from linkprob.errors import log
from linkprob.io.output import check_destination, make_folder, write_csv

Quick = Annotated[bool, Option("--quick", help="Run everything at a small size.")]


def demo(
    out: Annotated[Path, Option(help="The folder for figures.")] = Path("linkprob-demo"), seed: Seed = 0
) -> None:
    """Run both models on built-in data, and write figures."""
    make_folder(out)
    log.warning("The first run compiles the models, which takes about half a minute.")
    from experiments.demo import run_demo

    for title, table in run_demo(out, seed):
        print(f"\n== {title} ==\n{readable(table)}", flush=True)
    print(f"\nFigures are in {out}")


@with_groups
def reproduce(
    name: Annotated[str | None, Argument(help="A table or figure, or all. Left out: list them.")] = None,
    *,
    out: Annotated[Path, Option(help="The folder for results; finished runs are cached there.")] = Path(
        "results"
    ),
    quick: Quick = False,
    model: Annotated[
        list[str] | None, Option(help="Add a row for this model, by name or file.py:name.")
    ] = None,
    seed: Seed = 0,
    workers: Workers,
) -> None:
    """Rebuild the papers' tables and figures, with the published numbers beside ours."""
    from experiments.reproduction import runner, spec

    if name is None:
        refuse("without a name, reproduce only lists them", quick=quick or None, model=model or None)
        for key, one in spec.load_specs().items():
            print(f"{key:18} {one.title}")
        return
    with workers.active():
        runner.reproduce(name, out, quick=quick, models=model, seed=seed)
    print(out / "report.html")


def datasets() -> None:
    """List the benchmark graphs, their origin, and whether they are on disk."""
    from experiments.datasets.catalogue import BENCHMARKS, list_datasets

    for name, row in list_datasets().iterrows():
        print(
            f"{name}: {row['about']}\n  by {row['makers']}\n"
            f"  split: {row['split']}; on disk: {'yes' if row['on_disk'] else 'no'}"
        )
        print(*(f"  {source.url}" for source in BENCHMARKS[str(name)].sources), sep="\n")


def bench(
    names: Annotated[
        list[str] | None,
        Argument(help="convergence, sampler, models, measures, commands or scale. [default: all]"),
    ] = None,
    quick: Quick = False,
    out: Annotated[Path | None, Option(help="Also write the figures to this CSV.")] = None,
) -> None:
    """Time every model and measure beside its peers."""
    if out is not None:
        check_destination(out)
    import pandas as pd

    from experiments.benchmarks.harness import run_benchmarks

    tables = []
    for name, table in run_benchmarks(names, quick):
        print(f"\n== {name} ==\n{readable(table)}", flush=True)
        tables.append(table.assign(benchmark=name))
    if out is not None:
        write_csv(out, pd.concat(tables))
