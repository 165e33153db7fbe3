"""How hot loops are compiled, and how their work is spread over cores."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal, TypeVar

import numba
from joblib import Parallel, delayed
from numpy.typing import NDArray

Array = NDArray[Any]
Result = TypeVar("Result")

# Kernels release the GIL and run on joblib's threads. numba's own parallel=True would start an
# OpenMP pool that clashes with torch's and aborts forked children.
_njit: Any = partial(numba.njit, cache=True, nogil=True, error_model="numpy")
kernel: Callable[[Callable[..., Any]], Any] = _njit()

# For inner functions that allocate nothing. Without reference counting, passing a tuple of arrays is
# free; with it, each array costs two atomic operations a call.
inner: Callable[[Callable[..., Any]], Any] = _njit(_nrt=False)

# As `inner`, and sums and products may be reordered so that they vectorise. Infinities keep their meaning.
vectorised: Callable[[Callable[..., Any]], Any] = _njit(_nrt=False, fastmath={"reassoc", "contract", "nsz"})


def parallel_map(
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    jobs: int = -1,
    prefer: Literal["threads", "processes"] = "threads",
) -> list[Result]:
    """`function(*task)` for each task, in order. Inside `joblib.parallel_config`, that back end is used."""
    tasks = list(tasks)
    if len(tasks) < 2 or jobs == 1:
        return [function(*task) for task in tasks]
    return Parallel(jobs, prefer=prefer, max_nbytes=None)(delayed(function)(*task) for task in tasks)
