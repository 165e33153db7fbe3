"""The `linkprob` command. Each command imports what it needs, so that `--help` is instant."""

import logging
import sys
import warnings

import typer

from experiments.cli import fits, links, studies
from linkprob.errors import InputError, log

app = typer.Typer(
    help="Probabilistic link prediction with the latent feature model and TCOP.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    studies.demo, links.predict, links.evaluate, fits.fit, fits.diagnose, fits.simulate, links.explain,
    studies.reproduce, studies.datasets, studies.bench,
):  # fmt: skip
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    handler = logging.StreamHandler()
    log.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning(f"warning: {message}")
            app(arguments, prog_name="linkprob")
    except (InputError, OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(handler)
