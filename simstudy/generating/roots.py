"""Find the values at which equations hold, where each side is computed from simulated data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from simstudy.core.data import Floats, is_finite

MOST_TRIES_A_SIDE = 40
MOST_STEPS, MOST_HALVINGS, MOST_WIDENINGS = 30, 12, 8
ROUNDING = 1e-9
BEYOND_NOISE = 3
"""A difference of this many Monte Carlo SEs is not taken for chance."""


@dataclass
class _Side:
    """How far the search for a change of sign has gone in one direction."""

    at: float
    value: float
    step: float
    tries: int = 0


def root(function: Callable[[float], float], start: float = 0.0, within: float = 1e-12) -> float:
    """A value near `start` at which the function changes sign, or NaN if none is found.

    The function may be a staircase, and gives NaN where it is undefined.
    """
    from scipy.optimize import brentq

    function = cache(function)
    if (first := function(start)) == 0:
        return start
    sides = [_Side(start, first, sign * (abs(start) or 1) / 2) for sign in (1, -1)]
    while sides:
        side = min(sides, key=lambda each: (abs(each.value), each.tries))
        trial = side.at + side.step
        value = function(trial)
        if value * first < 0:
            return float(brentq(function, side.at, trial, xtol=1e-12, rtol=within, disp=False))
        if math.isfinite(value):
            side.at, side.value, side.step = trial, value, 3 * side.step
        else:
            side.step /= 4
        side.tries += 1
        sides = [each for each in sides if each.tries < MOST_TRIES_A_SIDE]
    return math.nan


class Residuals(NamedTuple):
    """Each equation's left side less its right, and the Monte Carlo SE of that."""

    values: Floats
    ses: Floats

    def within(self, ses: float) -> bool:
        return bool(np.all(np.abs(self.values) <= ses * self.ses + ROUNDING))


System = Callable[[Floats], Residuals]


def roots(rough: System, fine: System, start: Sequence[float], gain: float) -> Floats | None:
    """Solve `fine`'s equations, or return None. Equation k is chiefly about value k.

    `rough` is the same system on fewer rows, with SEs `gain` times as large. It does the searching
    and gives the slopes, so that `fine` is seldom computed more than once.
    """
    values = np.array(start, dtype=float)
    for index in range(len(values)):

        def own(value: float, index: int = index) -> float:
            return float(rough(_with(values, index, value)).values[index])

        if not math.isnan(found := root(own, values[index], within=1e-4)):
            values[index] = found
        elif len(values) == 1:  # one of several may have a root only once the others have moved
            return None
    near = _newton(rough, rough, values, ses=1)
    return None if near is None else _newton(fine, rough, near, ses=BEYOND_NOISE * gain)


def _newton(system: System, rough: System, values: Floats, ses: float) -> Floats | None:
    """Newton's steps until the residuals are within so many SEs, and then one more."""
    residuals = system(values)
    for _ in range(MOST_STEPS):
        if not is_finite(residuals.values):
            return None
        slopes = _slopes(rough, values)
        if not is_finite(slopes) or np.linalg.matrix_rank(slopes) < len(values):
            return None
        step = -np.linalg.solve(slopes, residuals.values)
        if residuals.within(ses):
            return np.asarray(values + step)
        scale = np.maximum(np.abs(slopes).max(axis=1), ROUNDING)
        size = np.linalg.norm(residuals.values / scale)
        for _ in range(MOST_HALVINGS):
            trial = system(values + step)
            if np.linalg.norm(trial.values / scale) < size:
                break
            step /= 2
        else:
            return None
        values, residuals = values + step, trial
    return None


def _slopes(system: System, values: Floats) -> Floats:
    """The Jacobian, by finite differences that are wide enough to exceed simulation noise."""
    here, columns = system(values), []
    for index, value in enumerate(values):
        width = 0.01 * max(abs(value), 1e-4)
        for _ in range(MOST_WIDENINGS):
            change = system(_with(values, index, value + width)).values - here.values
            if not is_finite(change):
                width = -width
                change = system(_with(values, index, value + width)).values - here.values
            slope = change / width
            if np.any(np.abs(change) > BEYOND_NOISE * here.ses + ROUNDING):
                break
            width *= 4
        columns.append(slope)
    return np.array(columns).T


def _with(values: Floats, index: int, value: float) -> Floats:
    changed = values.copy()
    changed[index] = value
    return changed
