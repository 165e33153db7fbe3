"""Spreading work over threads, processes or a cluster."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from typing import Any, Literal, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, ThreadingBackend, get_active_backend
from numba.extending import is_jitted

Result = TypeVar("Result")
Where = Literal["threads", "processes", "here"]
_LOCAL_BACKENDS = (LokyBackend, ThreadingBackend)
_ABANDONED: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def parallel_map(
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    jobs: int = -1,
    where: Where = "threads",
) -> list[Result]:
    """`function(*task)` for each task, in order.

    Inside `joblib.parallel_config`, that back end takes the work, unless it must stay "here".
    """
    tasks = list(tasks)
    if len(tasks) < 2 or jobs == 1:
        return [function(*task) for task in tasks]
    if where == "here" or (where == "threads" and isinstance(get_active_backend()[0], _LOCAL_BACKENDS)):
        # joblib polls its threads every 10 ms, which is longer than many of these jobs take.
        abandoned = threading.Event()
        pool = ThreadPoolExecutor(
            cpu_count() if jobs < 0 else jobs, initializer=_ABANDONED.set, initargs=(abandoned,)
        )
        try:
            return list(pool.map(lambda task: function(*task), tasks))
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)
    call: Any = function
    if is_jitted(function):  # a kernel would be pickled by value, and compiled again by every worker
        call = partial(_call_by_name, call.__module__, call.__name__)
    return Parallel(jobs, max_nbytes=None, batch_size=1, prefer=where)(delayed(call)(*task) for task in tasks)


def in_processes(
    function: Callable[..., Result], tasks: list[tuple[Any, ...]], most: int
) -> Iterator[Result]:
    """As `parallel_map`, on at most so many processes, and giving each result as soon as its turn has come."""
    jobs = max(min(most, len(tasks), effective_n_jobs(-1)), 1)
    pool = Parallel(jobs, max_nbytes=None, batch_size=1, return_as="generator")
    return pool(delayed(function)(*task) for task in tasks)


def stop_if_interrupted() -> None:
    """A long task calls this now and then: Ctrl-C reaches only the main thread, which waits for the others."""
    abandoned = _ABANDONED.get()
    if abandoned is not None and abandoned.is_set():
        raise KeyboardInterrupt


def _call_by_name(module: str, name: str, *arguments: Any) -> Any:
    return getattr(import_module(module), name)(*arguments)
