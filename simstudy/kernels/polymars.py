"""Before and after the polymars search: distinct rows, knots and predictions.

A *factor* is max(u - knot, floor), where u is a predictor mapped to [0, 1]. That one form covers
a hinge (floor 0), the centred predictor (knot at its mean, no floor) and the constant 1 (knot at
infinity, floor 1). Every *term* is then a product of two factors, evaluated where it is needed
and never stored.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.core.data import Floats, Ints
from simstudy.kernels.jit import kernel

Records = NDArray[Any]

FACTOR = np.dtype([("column", "u8"), ("knot", "f8"), ("floor", "f8"), ("parent", "u8")])
"""A hinge's parent is its predictor, and a predictor's is the constant, which is factor 0."""

WEIGHT, TARGET, SCRATCH = -3, -2, -1
"""What follows the predictors in `data`: each row's count, its sum of targets, and work space."""

ROW_MULTIPLE = 32
"""Rows of weight 0 pad `data` to whole vector instructions."""
KNOT_SPACING = 3
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@kernel()
def number_rows(bits: NDArray[np.uint64]) -> tuple[Ints, Ints]:
    """Each row's number among the distinct rows, and where each of those first occurs.

    `bits` views the predictors (columns by rows) as integers, for an open-addressing hash table.
    """
    p, n = bits.shape
    hashes = np.empty(n, np.uint64)
    for i in range(n):
        hashes[i] = 0
    for j in range(p):
        for i in range(n):
            mixed = hashes[i] ^ bits[j, i]
            hashes[i] = (mixed ^ (mixed >> np.uint64(32))) * HASH_MULTIPLIER
    width = 1
    while 1 << width < 4 * n:
        width += 1
    slots, numbers, firsts = (
        np.empty(1 << width, np.intp),
        np.empty(n, np.intp),
        np.empty(n, np.intp),
    )
    for slot in range(len(slots)):
        slots[slot] = -1
    count = 0
    for i in range(n):
        slot = int(np.intp(hashes[i] >> np.uint64(64 - width)))
        while slots[slot] >= 0 and not _same_row(bits, firsts[slots[slot]], i):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, i
            count += 1
        numbers[i] = slots[slot]
    return numbers, firsts[:count]


@kernel(inline="always")
def _same_row(bits: NDArray[np.uint64], one: int, other: int) -> bool:
    same = True
    for j in range(len(bits)):
        same &= bits[j, one] == bits[j, other]
    return same


@kernel()
def unit_columns(x: Floats, firsts: Ints, out: Floats) -> Floats:
    """Write the distinct rows, mapped to [0, 1], to `out`. Returns each column's (low, 1/range).

    The padding at the end of `out` holds 0, which is no new value for the knots to count.
    """
    maps = np.empty((len(x), 2))
    for j in range(len(x)):
        low = high = x[j, 0]
        for i in range(len(firsts)):
            value = out[j, i] = x[j, np.uint64(firsts[i])]
            low, high = min(low, value), max(high, value)
        shrink = 1 / (high - low) if high > low else 0.0
        for i in range(len(firsts)):
            out[j, i] = (out[j, i] - low) * shrink
        maps[j, 0], maps[j, 1] = low, shrink
    return maps


@kernel()
def add_targets(y: Floats, weights: Floats, numbers: Ints, out: Floats) -> tuple[float, float]:
    """Add each row's weight, and its target at length 1, to its distinct row in `out`.

    Returns the target's mean, and its length once centred. Taking off the first value makes that
    exact for a constant target, and for a mean far larger than the spread.
    """
    total = squares = 0.0
    for i in range(len(y)):
        total += weights[i] * (y[i] - y[0])
    shift = total / len(y)
    for i in range(len(y)):
        centred = y[i] - y[0] - shift
        squares += weights[i] * centred * centred
        out[WEIGHT, numbers[i]] += weights[i]
        out[TARGET, numbers[i]] += weights[i] * centred
    length = np.sqrt(squares)
    for i in range(out.shape[1]):
        out[TARGET, i] /= length or 1.0
    return y[0] + shift, length


@kernel()
def list_factors(ordered: Floats, means: Floats, knots: int, out: Records) -> int:
    """Fill `out` with the constant, then each predictor followed by its hinges, and count them.

    Knots are evenly spaced among a predictor's distinct values, which overwrite its row of
    `ordered`, the sorted predictors.
    """
    _set_factor(out[0], 0, np.inf, 1.0, 0)
    count = 1
    for j in range(len(ordered)):
        values, distinct = ordered[j], 1
        previous = values[0]
        for value in values[1:]:
            values[distinct - (value == previous)] = value
            distinct += value != previous
            previous = value
        linear, last = count, 0
        _set_factor(out[linear], j, means[j], -np.inf, 0)
        count += 1
        for k in range(knots):
            index = distinct // (knots + 1) + k * int(distinct / (knots + 1) + 0.5)
            if last + KNOT_SPACING <= index <= distinct - KNOT_SPACING:
                _set_factor(out[count], j, values[index], 0.0, linear)
                count, last = count + 1, index
    return count


@kernel(inline="always")
def _set_factor(factor: Any, column: int, knot: float, floor: float, parent: int) -> None:
    factor.column, factor.knot, factor.floor, factor.parent = column, knot, floor, parent


@kernel(fastmath={"contract", "nnan", "nsz"})
def sum_terms(
    x: Floats, maps: Floats, factors: Records, terms: Records, coefficients: Floats, start: float
) -> Floats:
    """The sum of `start` and each standardised term times its coefficient."""
    out = np.empty(x.shape[1])
    for i in range(len(out)):
        out[i] = start
    for k in range(1, len(terms)):
        if coefficients[k] == 0:
            continue
        term = terms[k]
        f, g = factors[term.first], factors[term.second]
        a, a_low, a_shrink = x[f.column], maps[f.column, 0], maps[f.column, 1]
        b, b_low, b_shrink = x[g.column], maps[g.column, 0], maps[g.column, 1]
        a_knot, a_floor, b_knot, b_floor = f.knot, f.floor, g.knot, g.floor
        mean, slope = term.mean, coefficients[k] * term.scale
        for i in range(len(out)):
            first = max((a[i] - a_low) * a_shrink - a_knot, a_floor)
            second = max((b[i] - b_low) * b_shrink - b_knot, b_floor)
            out[i] += slope * (first * second - mean)
    return out
