"""Elementwise arithmetic that numpy lacks."""

import numpy as np

from linkprob.compiled import Array


def ratio(part: Array | float, whole: Array) -> Array:
    """0 where `whole` is 0."""
    return np.divide(part, whole, out=np.zeros(np.broadcast(part, whole).shape), where=whole > 0)


def rounded(values: Array, bits: int) -> Array:
    """To this many significant bits."""
    mantissa, exponent = np.frexp(values)
    return np.ldexp(np.round(mantissa * 2.0**bits), exponent - bits)
