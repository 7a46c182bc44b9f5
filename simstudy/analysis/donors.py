"""Predictive mean matching: a value is borrowed from a row with a near prediction."""

import numpy as np
from numpy.random import Generator

from simstudy.core.data import Floats, Ints
from simstudy.core.sorting import stable_order
from simstudy.kernels.cholesky import every, factorise, solve
from simstudy.kernels.neighbours import nearest_windows


def match(
    y: Floats, x: Floats, asking: Floats, count: int, rng: Generator, copies: int = 1
) -> Ints:
    """For each column of `asking`, one of the `count` columns of `x` that predict y most alike.

    Its prediction uses coefficients drawn from their posterior, so that imputations differ by as
    much as the model is uncertain (Little 1988). With `copies`, each has that many donors in a row.
    """
    predicted, coefficients, _ = drawn_regression(y, x, rng)
    wanted = coefficients @ asking
    pool, order = stable_order(predicted), stable_order(wanted)
    rounding = 1e-14 * y.var()  # tied rows all count as donors
    windows = np.empty((2, len(wanted)), np.intp)
    windows[:, order] = nearest_windows(
        wanted[order], predicted[pool], min(count, len(y)), rounding
    )
    start, stop = windows.repeat(copies, axis=1)
    return pool[_positions(start, stop, count, rng)]


def matched_levels(
    codes: Floats, x: Floats, asking: Floats, count: int, rng: Generator, copies: int = 1
) -> Floats:
    """Draw levels by predictive mean matching: each level in turn, against those that are left."""
    asking = asking.repeat(copies, axis=1)
    found, undecided = np.empty(asking.shape[1]), np.arange(asking.shape[1])
    levels, counts = np.unique(codes, return_counts=True)
    for level in levels[np.argsort(-counts, kind="stable")]:
        is_level = codes == level
        donors = match(is_level.astype(float), x, asking[:, undecided], count, rng)
        chosen = is_level[donors]
        found[undecided[chosen]] = level
        codes, x, undecided = codes[~is_level], x[:, ~is_level], undecided[~chosen]
        if not len(undecided):
            break
    return found


def drawn_regression(y: Floats, x: Floats, rng: Generator) -> tuple[Floats, Floats, float]:
    """Regress y, centred: the fitted values, and coefficients and an SD from their posterior."""
    lower = factorise(x @ x.T, every(len(x)))
    coefficients = solve(lower, x @ (y - y.mean()))
    predicted = coefficients @ x
    spare_rows = max(len(y) - int(np.count_nonzero(lower.diagonal())), 1)
    sd = float(np.sqrt(np.sum((y - y.mean() - predicted) ** 2) / rng.chisquare(spare_rows)))
    return predicted, coefficients + sd * drawn_error(lower, rng), sd


def drawn_error(lower: Floats, rng: Generator) -> Floats:
    """A normal vector whose covariance is the inverse of L L'."""
    return solve(lower, lower @ rng.standard_normal(len(lower)))


def _positions(start: Ints, stop: Ints, count: int, rng: Generator) -> Ints:
    """A position in each window of near rows.

    A wide window is a crowd of tied rows, which drawn coefficients hardly ever move a row out of.
    Its uncertainty comes instead from the Bayesian bootstrap (Rubin and Schenker 1986): each
    donor's chance is itself drawn, once for all who ask.
    """
    chosen = rng.integers(start, stop)
    if (tied := stop - start > 2 * count).any():
        edges = np.append(0, rng.standard_exponential(stop.max()).cumsum())
        points = rng.uniform(edges[start[tied]], edges[stop[tied]])
        chosen[tied] = (edges.searchsorted(points) - 1).clip(start[tied], stop[tied] - 1)
    return chosen
