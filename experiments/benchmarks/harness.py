"""Running a benchmark in a process of its own, so that its peak memory is its own."""

import logging
import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import pandas as pd

from linkprob.errors import log, require_choice

BENCHMARKS = ("convergence", "sampler", "models", "measures", "commands", "scale")
Row = dict[str, Any]


def run_benchmarks(names: list[str] | None, quick: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    for name in names or ():
        require_choice("benchmark", name, BENCHMARKS)
    for name in names or BENCHMARKS:
        yield name, pd.DataFrame(in_new_process(_run, name, quick))


def _run(name: str, quick: bool) -> list[Row]:
    return list(import_module(f"experiments.benchmarks.{name}").run(quick))


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), log.addFilter, (_is_about_peers,)
    ) as pool:
        return pool.submit(function, *arguments).result()


def _is_about_peers(record: logging.LogRecord) -> bool:
    """Counts of merged rows in generated graphs are noise here."""
    return record.funcName == has_peer.__name__


def peak_megabytes(of_children: bool = False) -> float:
    if sys.platform == "win32":
        return float("nan")
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN if of_children else resource.RUSAGE_SELF)
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def seconds(action: Callable[[], object], repeats: int = 5, patience: float = 4.0) -> float:
    """The median of up to `repeats` timings, as many as fit in `patience` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return sorted(times)[(len(times) - 1) // 2]


def has_peer(module: str) -> bool:
    if find_spec(module) is None:
        log.warning(f"{module} is not installed, so it is left out; docs/speed.md says how to get it")
    return find_spec(module) is not None


def benchmark_or(name: str, stand_in: Callable[[], Any]) -> tuple[str, Any]:
    """A benchmark graph if it is on disk, else a generated one: timing never downloads."""
    import experiments

    if experiments.list_datasets()["on_disk"][name]:
        return name, experiments.load(name)
    return f"generated ({name} is not on disk)", experiments.load(stand_in())
