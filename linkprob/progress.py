"""A progress bar on standard error, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(
    description: str, total: float | None, enabled: bool = True
) -> Iterator[Callable[[float], None]]:
    """Yield a function that sets how much is done. Without a total, the bar only pulses."""
    console = Console(stderr=True, force_jupyter=False)  # in a notebook, rich would ask for ipywidgets
    # rich takes a notebook for a terminal, as its kernel forces colour.
    shown = enabled and sys.stderr.isatty()
    with Progress(console=console, transient=True, disable=not shown, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
