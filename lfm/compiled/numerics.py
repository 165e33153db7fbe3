"""Elementary functions in forms that the compiler can vectorise."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from linkprob.compiled import Array, inner, kernel, vectorised

LANES = 16  # rows are padded to a multiple of this, so that vector loops have no remainder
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
def _add_one_vector(typing_context: Any, total: Any, part: Any, start: Any) -> Any:
    """total[start : start + LANES] += part[start : start + LANES], as one vector operation."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(context.get_data_type(total.dtype), LANES)
        places = []
        for kind, array in zip(signature.args[:2], arguments):
            data = context.make_array(kind)(context, builder, array).data
            places.append(builder.bitcast(builder.gep(data, [arguments[2]]), vector.as_pointer()))
        first, second = (builder.load(place, align=1, typ=vector) for place in places)
        builder.store(builder.fadd(first, second), places[0], align=1)

    is_valid = total.dtype == part.dtype and total.layout == part.layout == "C"
    return (types.void(total, part, types.intp), generate) if is_valid else None


@inner
def add_lanes(total: Array, part: Array) -> None:
    """For a padded `total`. On rows this short, a plain loop spends its time on overlap checks and remainders."""
    for start in range(0, len(total), LANES):
        _add_one_vector(total, part, start)  # type: ignore[call-arg]


@kernel
def feature_lists(Z: Array) -> tuple[Array, Array]:
    """Node i has the features `features[starts[i]:starts[i + 1]]`."""
    starts, features = np.zeros(len(Z) + 1, np.int64), np.empty(np.count_nonzero(Z), np.int64)
    count = 0
    for i in range(Z.shape[0]):
        for k in range(Z.shape[1]):
            if Z[i, k]:
                features[count] = k
                count += 1
        starts[i + 1] = count
    return starts, features


def padded(count: Any) -> Any:
    return -(-count // LANES) * LANES
