"""Elementary functions in forms that the compiler can vectorise."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from linkprob.compiled import Array, called, inner, kernel, vectorised

LANES = 16  # rows are padded to a multiple of this, so that vector loops have no remainder
_CACHE_LINE = 64  # bytes
as_int: Any = np.int64  # in a kernel, int() keeps a narrow type, and each type compiles a callee again


@inner
def exp(x: float) -> float:
    """exp(x) to rounding error for |x| < 700; libm's version is a call that stops vectorisation."""
    n = np.rint(x * 1.4426950408889634)
    shifted = n + 6755399441055744.0  # adding 1.5 * 2^52 leaves the integer n in the low bits
    r = x - n * 0.6931471803691238 - n * 1.9082149292705877e-10
    series = 1 / 479001600
    for factorial in (39916800, 3628800, 362880, 40320, 5040, 720, 120, 24, 6, 2, 1, 1):
        series = series * r + 1 / factorial
    return series * np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)


@vectorised
def add_to(total: Array, part: Array, count: int) -> None:
    for j in range(count):
        total[j] += part[j]


@intrinsic
def _sum_vectors(typing_context: Any, total: Any, start: Any, source: Any, places: Any, stride: Any) -> Any:
    """Set LANES entries of `total` from `start` on, to the sum of those of `source` from each place x stride + start.

    The sum stays in a register, where a loop over the places would store it each time.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(context.get_data_type(total.dtype), LANES)
        into, values, listed = (
            context.make_array(signature.args[index])(context, builder, arguments[index])
            for index in (0, 2, 3)
        )

        def at(array: Any, offset: Any) -> Any:
            return builder.bitcast(
                builder.gep(array.data, [builder.add(offset, arguments[1])]), vector.as_pointer()
            )

        running = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, listed.nitems) as loop:
            place = builder.load(builder.gep(listed.data, [loop.index]))
            part = builder.load(at(values, builder.mul(place, arguments[4])), align=1, typ=vector)
            builder.store(builder.fadd(builder.load(running), part), running)
        builder.store(builder.load(running), at(into, cgutils.intp_t(0)), align=1)

    is_valid = total.dtype == source.dtype and places.dtype == types.intp
    is_valid = is_valid and total.layout == source.layout == places.layout == "C"
    return (types.void(total, types.intp, source, places, types.intp), generate) if is_valid else None


@inner
def sum_rows(total: Array, matrix: Array, rows: Array) -> None:
    """total[:] = matrix[rows, : len(total)].sum(axis=0), for a padded `total`."""
    for start in range(0, len(total), LANES):
        _sum_vectors(total, start, matrix, rows, matrix.shape[1])  # type: ignore[call-arg]


@inner
def sum_stretches(total: Array, start: int, values: Array, firsts: Array) -> None:
    """total[j] = values[firsts + j].sum(), for LANES values of j from `start` on."""
    _sum_vectors(total, start, values, firsts, 1)  # type: ignore[call-arg]


@called
def aligned_zeros(size: int, dtype: type) -> Array:
    """Starting on a cache line. numba promises only half of one, and a vector across two is slow to store."""
    spare: Array = np.zeros(size + LANES, dtype)
    first = (_CACHE_LINE - as_int(spare.ctypes.data) % _CACHE_LINE) // spare.itemsize
    return spare[first : first + size]


@kernel
def feature_lists(Z: Array) -> tuple[Array, Array]:
    """Node i has the features `features[starts[i]:starts[i + 1]]`."""
    # The loop writes every entry and keeps only the ones, which spares a branch and needs one spare place.
    starts, features = np.zeros(len(Z) + 1, np.int64), np.empty(np.count_nonzero(Z) + 1, np.int64)
    count = 0
    for i in range(Z.shape[0]):
        for k in range(Z.shape[1]):
            features[count] = k
            count += Z[i, k] != 0
        starts[i + 1] = count
    return starts, features[:count]


def padded(count: Any) -> Any:
    return -(-count // LANES) * LANES
