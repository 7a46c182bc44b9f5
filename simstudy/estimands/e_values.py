"""E-values (VanderWeele and Ding 2017), and the risk ratios that they are computed from.

An E-value is the least risk ratio that an unmeasured confounder would need with both the treatment
and the outcome, to explain an effect away. Each array here is an estimate and its two limits.
"""

import math
from typing import Literal

import numpy as np
from scipy.special import ndtri

from simstudy.core.data import Floats, is_binary

EValueScale = Literal["difference", "risk_ratio", "odds_ratio", "hazard_ratio"]

MOST_RARE_RISK = 0.15
LOG_RATIO_PER_SD, LOG_RATIO_PER_SE = 0.91, 1.78


def e_values(risk_ratios: Floats) -> tuple[float, float]:
    """RR + sqrt(RR (RR - 1)), of the estimate and of the limit nearer 1. RR < 1 is inverted."""
    estimate, low, high = risk_ratios
    ratios = np.array([estimate, np.clip(1, low, high)])
    ratios = np.maximum(ratios, 1 / ratios)
    of_estimate, of_limit = ratios + np.sqrt(ratios * (ratios - 1))
    return float(of_estimate), float(of_limit)


def as_risk_ratios(
    scale: EValueScale, values: Floats, reference_mean: float, outcome: Floats, weights: Floats
) -> Floats:
    """Convert an estimate and its limits to approximate risk ratios.

    `values` are on their reported scale, and `weights` are the sampling weights.
    """
    mean = np.average(outcome, weights=weights)
    if scale != "difference":
        return from_ratio(scale, values, rare=bool(mean < MOST_RARE_RISK))
    if is_binary(outcome):
        return from_risk_difference(values, reference_mean)
    sd = math.sqrt(np.cov(outcome, aweights=weights))
    return from_standardised_difference(values / sd)


def from_ratio(scale: EValueScale, ratios: Floats, rare: bool) -> Floats:
    """Convert odds or hazard ratios to risk ratios. For a rare outcome they are kept."""
    if rare or scale == "risk_ratio":
        return ratios
    if scale == "odds_ratio":
        return np.sqrt(ratios)
    return np.asarray((1 - 0.5 ** np.sqrt(ratios)) / (1 - 0.5 ** np.sqrt(1 / ratios)))


def from_risk_difference(differences: Floats, reference_risk: float) -> Floats:
    """The ratio of the arms' risks, with limits that are as many SEs from no effect."""
    estimate = differences[0]
    slope = np.log1p(estimate / np.float64(reference_risk)) / estimate if estimate else 0.0
    return np.exp(slope * differences)


def from_standardised_difference(differences: Floats) -> Floats:
    """exp(0.91 d), with limits exp(0.91 d +/- 1.78 se).

    The SE is the one that would make the interval a normal 95% one, so any level carries over.
    """
    estimate, low, high = differences
    logs = LOG_RATIO_PER_SD * estimate + LOG_RATIO_PER_SE * (differences - estimate) / ndtri(0.975)
    if low <= 0 <= high:  # 1.78 is rounded down, which must not make such an interval exclude 1
        logs[1:] = min(logs[1], 0), max(logs[2], 0)
    return np.asarray(np.exp(logs))
