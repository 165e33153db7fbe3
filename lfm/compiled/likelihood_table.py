"""log p(outcome | predictor) as cubic pieces, so that the kernels can follow any likelihood.

A piece is found from the bits of |x| + 8. So the pieces are narrow near 0 and widen with |x|, and a few
hundred of them reach to a billion.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from linkprob.compiled import Array, inner

_OFFSET = 8.0
_OFFSET_BITS = int(np.float64(_OFFSET).view(np.int64))
_MANTISSA = 52  # bits
_NEAR_OCTAVES, _FAR_OCTAVES = 3, 24  # the near ones end at |x| = 56
_FAR_DETAIL = 3  # an octave has 2 ** detail pieces
_POINTS = (1 - np.cos(np.pi * (np.arange(4) + 0.5) / 4)) / 2  # Chebyshev's, on a piece of width 1
_TO_POWERS = np.linalg.inv(np.vander(_POINTS)).T
HOPELESS = -1e15  # a piece below this is flat: a cubic could not follow an exponential there
IMPOSSIBLE = -1e200


class Table(NamedTuple):
    """A cell's sign picks its row: below 0 for the value 0, above for the other values, and 0 if it is unknown."""

    pieces: Array  # (rows, pieces, 4), highest power first; no value is above 0
    knots: Array  # where each piece begins
    curvature: Array  # (rows,): at the predictor that suits the outcome best
    unknown: int  # the row of the sign 0
    detail: int


@cache
def _edges(detail: int) -> Array:
    near = np.arange(_NEAR_OCTAVES << detail) << (_MANTISSA - detail)
    far = (_NEAR_OCTAVES << _MANTISSA) + (
        np.arange((_FAR_OCTAVES << _FAR_DETAIL) + 1) << (_MANTISSA - _FAR_DETAIL)
    )
    right = (_OFFSET_BITS + np.append(near, far)).view(np.float64) - _OFFSET
    return np.append(-right[:0:-1], right)


def grid(detail: int) -> Array:
    """The predictors at which `tabulate` needs the log-probabilities."""
    edges = _edges(detail)
    return (edges[:-1, None] + np.diff(edges)[:, None] * _POINTS).ravel()


def tabulate(of_zero: Array, of_others: Array, detail: int) -> Table:
    """From rows of log-probabilities at `grid(detail)`: for the signs -1, -2, ..., and for 1, 2, ..."""
    edges = _edges(detail)
    rows = np.vstack([of_zero[::-1], np.zeros(of_zero.shape[1]), of_others])
    values = np.fmax(rows, IMPOSSIBLE).reshape(len(rows), -1, len(_POINTS))
    pieces = values @ _TO_POWERS
    pieces *= np.diff(edges)[:, None] ** -np.arange(3.0, -1, -1)
    lowest = np.minimum(values[..., 0], values[..., -1])
    flat = lowest < HOPELESS
    pieces[flat] = 0
    pieces[..., -1][flat] = lowest[flat]
    best = pieces[np.arange(len(rows)), lowest.argmax(axis=1)]
    return Table(pieces, edges[:-1].copy(), np.maximum(-2 * best[:, 1], 0), len(of_zero), detail)


def parabolas(centres: Array, curvature: Array, unknown: int) -> Table:
    """-curvature (x - centre)^2 / 2 in each row, exactly."""
    powers = np.column_stack([0 * centres, -curvature / 2, curvature * centres, -curvature * centres**2 / 2])
    return Table(np.repeat(powers[:, None], 2, axis=1), np.zeros(2), curvature, unknown, 0)


def values_at(table: Table, x: Array) -> Array:
    """(rows, len(x)), in numpy."""
    piece = np.searchsorted(table.knots[1:], x, side="right")
    return np.polyval(np.moveaxis(table.pieces[:, piece], -1, 0), x - table.knots[piece])


@inner
def _piece(table: Table, x: float) -> int:
    bits, half = np.float64(abs(x) + _OFFSET).view(np.int64) - _OFFSET_BITS, len(table.knots) >> 1
    far = (
        (_NEAR_OCTAVES << table.detail) + (bits >> (_MANTISSA - _FAR_DETAIL)) - (_NEAR_OCTAVES << _FAR_DETAIL)
    )
    outwards: Any = max(min(bits >> (_MANTISSA - table.detail), far, half - 1), 0)
    return np.uint64(half + (outwards ^ -int(x < 0)))  # type: ignore[return-value]


@inner
def log_probability(table: Table, sign: int, x: float) -> float:
    row, piece, c = np.uint64(table.unknown + sign), _piece(table, x), table.pieces
    t = x - table.knots[piece]
    return ((c[row, piece, 0] * t + c[row, piece, 1]) * t + c[row, piece, 2]) * t + c[row, piece, 3]


@inner
def slope(table: Table, sign: int, x: float) -> float:
    row, piece, c = np.uint64(table.unknown + sign), _piece(table, x), table.pieces
    t = x - table.knots[piece]
    return (3 * c[row, piece, 0] * t + 2 * c[row, piece, 1]) * t + c[row, piece, 2]
