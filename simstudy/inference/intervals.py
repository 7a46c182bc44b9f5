"""Confidence intervals."""

import math

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from simstudy.core.data import Floats
from simstudy.core.estimate import Estimate


def quantile(level: float, df: float = math.inf) -> float:
    """How many SEs an interval reaches on each side."""
    upper_tail = (1 + level) / 2
    return float(ndtri(upper_tail) if math.isinf(df) else stdtrit(df, upper_tail))


def interval(estimate: Estimate, level: float) -> tuple[float, float]:
    if estimate.interval is not None:
        low, high = estimate.interval
        return float(low), float(high)
    reach = quantile(level, estimate.df) * estimate.se
    return estimate.value - reach, estimate.value + reach


def p_value(value: float, low: float, high: float, level: float, df: float = math.inf) -> float:
    """The two-sided p-value of no effect, which is under 1 - level just if the interval excludes 0.

    The SE is read from the interval's side that faces 0. For a symmetric interval this is the
    usual t or z test.
    """
    reach = value - low if value > 0 else high - value
    if not reach > 0:
        return math.nan
    statistic = -abs(value) / reach * quantile(level, df)
    return float(2 * (ndtr(statistic) if math.isinf(df) else stdtr(df, statistic)))


def risk_interval(
    risks: Floats, influence: Floats, sizes_if_constant: Floats, signs: Floats, reach: float
) -> tuple[float, float]:
    """The interval of sum(signs * risks), from an interval for each risk.

    A risk's SE shrinks with its estimate, so with few events a symmetric interval misses on one
    side. Each risk gets Wilson's (1927) interval, at the sample size p (1 - p) / variance, and
    those are combined by recovering the variances at their limits (MOVER; Zou and Donner 2008).

    `sizes_if_constant` has the size of each arm whose outcome does not vary, and 0 for any other.
    `reach` is the quantile.
    """
    covariance, p = influence.dot(influence.T), risks.clip(0, 1)
    variances = covariance.diagonal()
    constant = sizes_if_constant > 0
    spreads = np.maximum(p * (1 - p), np.sqrt(variances) / reach**2)  # an estimate may leave [0, 1]
    ratio = reach**2 * np.where(constant, 1 / np.maximum(sizes_if_constant, 1), variances / spreads)
    shift = ratio * (0.5 - p) / (1 + ratio)
    half = np.sqrt(ratio * p * (1 - p) + ratio**2 / 4) / (1 + ratio)
    sds = np.where(constant | (variances == 0), np.inf, np.sqrt(variances))
    correlation = covariance / np.outer(sds, sds) * np.outer(signs, signs)
    np.fill_diagonal(correlation, 1)
    half = half * np.abs(signs)  # a sign of 0 leaves that risk out
    below, above = half - signs * shift, half + signs * shift
    value = float(signs.dot(risks))
    return value - math.sqrt(below @ correlation @ below), value + math.sqrt(
        above @ correlation @ above
    )
