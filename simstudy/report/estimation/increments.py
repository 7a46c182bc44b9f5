"""The two effects behind a net benefit, their covariance, and their ratio."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from simstudy.core.data import Floats
from simstudy.core.estimate import Estimate
from simstudy.inference.intervals import quantile


class Increments(NamedTuple):
    qaly: float
    qaly_se: float
    cost: float
    cost_se: float
    covariance: float

    @classmethod
    def of(cls, estimate: Estimate | None) -> "Increments":
        """The increments of an estimate, with NaN for whatever it lacks."""
        effects, covariance = np.full(2, np.nan), np.full((2, 2), np.nan)
        if estimate and estimate.effects is not None:
            effects = estimate.effects
            covariance = covariance if estimate.covariance is None else estimate.covariance
        ses = np.sqrt(covariance.diagonal())
        return cls(effects[0], ses[0], effects[1], ses[1], covariance[0, 1])

    def acceptability(self, thresholds: Floats) -> Floats:
        """The probability that net benefit is positive, by the normal approximation."""
        variance = (thresholds * self.qaly_se) ** 2 - 2 * thresholds * self.covariance
        with np.errstate(all="ignore"):
            z = (thresholds * self.qaly - self.cost) / np.sqrt(variance + self.cost_se**2)
        return np.asarray(ndtr(z))

    def icer_limits(self, reach: float) -> tuple[float, float]:
        """The thresholds at which net benefit is `reach` SEs from 0 (Fieller 1954).

        They bound the ratio only if the effect on QALYs is itself further than that from 0, and
        are otherwise given as infinite.
        """
        a = self.qaly**2 - (reach * self.qaly_se) ** 2
        b = self.qaly * self.cost - reach**2 * self.covariance
        c = self.cost**2 - (reach * self.cost_se) ** 2
        if a <= 0:
            return -math.inf, math.inf
        half_width = np.sqrt(np.maximum(b**2 - a * c, 0))
        return float((b - half_width) / a), float((b + half_width) / a)

    @property
    def dominance(self) -> str:
        if self.qaly * self.cost > 0 or not abs(self.qaly - self.cost) > 0:
            return ""
        return "dominant" if self.qaly > self.cost else "dominated"


ARM_MEANS = ("qaly_control", "qaly_treated", "cost_control", "cost_treated")
INCREMENT_COLUMNS = (*Increments._fields, "icer", "icer_low", "icer_high", "dominance", *ARM_MEANS)


def increments_row(estimate: Estimate | None, level: float) -> tuple[Any, ...]:
    """The values of `INCREMENT_COLUMNS`."""
    found, means = Increments.of(estimate), np.full(len(ARM_MEANS), np.nan)
    if estimate and estimate.outcome_means is not None:
        means = estimate.outcome_means.ravel()
    limits = found.icer_limits(quantile(level, estimate.df if estimate else math.inf))
    icer = found.cost / found.qaly if found.qaly else math.nan
    return (*found, icer, *limits, found.dominance, *means)
