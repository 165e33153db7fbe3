"""How hot loops are compiled, and how their work is spread over cores."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import Any, Literal, TypeVar

import numba
from joblib import Parallel, delayed
from numba.extending import is_jitted
from numpy.typing import NDArray

Array = NDArray[Any]
Result = TypeVar("Result")
Where = Literal["threads", "processes", "here"]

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
    where: Where = "threads",
) -> list[Result]:
    """`function(*task)` for each task, in order.

    Inside `joblib.parallel_config`, that back end takes the work, unless it must stay "here".
    """
    tasks = list(tasks)
    if len(tasks) < 2 or jobs == 1:
        return [function(*task) for task in tasks]
    call: Any = function
    if is_jitted(function):  # a kernel would be pickled by value, and compiled again by every worker
        call = partial(_call_by_name, call.__module__, call.__name__)
    placement = {"require": "sharedmem"} if where == "here" else {"prefer": where}
    return Parallel(jobs, max_nbytes=None, batch_size=1, **placement)(delayed(call)(*task) for task in tasks)


def _call_by_name(module: str, name: str, *arguments: Any) -> Any:
    return getattr(import_module(module), name)(*arguments)
