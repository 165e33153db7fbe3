"""How hot loops are compiled and cached."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from linkprob.sources import module_digest

Array = NDArray[Any]
Decorator = Callable[[Callable[..., Any]], Any]
_njit: Any = numba.njit  # its annotations lack the options used here
_intrinsic: Any = intrinsic  # its annotations keep the typing context, which callers do not pass
_REORDER = {"reassoc", "contract", "nsz"}


def _compiler(**options: Any) -> Decorator:
    def compile_on_first_use(function: Callable[..., Any]) -> Any:
        # Kernels release the GIL and run on plain threads. numba's own parallel=True would start an
        # OpenMP pool that clashes with torch's and aborts forked children.
        compiled: Any = _njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
            function
        )
        if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            # numba checks only the kernel's own file, but code and constants are inlined from others.
            # The version is compared before the index is unpickled, which fails if a class has moved.
            module = function.__module__
            sources = module_digest(module, ("linkprob", module.partition(".")[0]))
            index = compiled._cache._cache_file
            index._version += f" numpy {np.__version__} sources {sources}"
        return compiled

    return compile_on_first_use


kernel = _compiler()

# The rest are for functions that only compiled code calls. Never call one from Python: it has no entry
# point there, which would take as long to compile as the function itself.
called = _compiler(no_cpython_wrapper=True)

# For those that allocate nothing. Without reference counting, passing a tuple of arrays is free; with it,
# each array costs two atomic operations a call.
inner = _compiler(no_cpython_wrapper=True, _nrt=False, forceinline=True)

# As `inner`, and sums and products may be reordered so that they vectorise. Infinities keep their meaning.
vectorised = _compiler(no_cpython_wrapper=True, _nrt=False, forceinline=True, fastmath=_REORDER)

# As `vectorised`, but not inlined: for a long function with several callers.
shared = _compiler(no_cpython_wrapper=True, _nrt=False, fastmath=_REORDER)


@_intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In compiled code, start to load `array[index]`, so that several cache misses overlap."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        operands = [address, *map(cgutils.int32_t, (0, 3, 1))]  # to read, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), operands)

    return numba.void(array, numba.intp), generate


@_intrinsic
def popcount(typing_context: Any, mask: Any) -> Any:
    """In compiled code, the number of bits that are set."""
    return mask(mask), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])
