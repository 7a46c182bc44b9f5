"""The two effects behind a net benefit, and their covariance."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from simstudy.core.data import Floats
from simstudy.core.estimate import Estimate


class Increments(NamedTuple):
    qaly: float
    qaly_se: float
    cost: float
    cost_se: float
    covariance: float

    @classmethod
    def of(cls, estimate: Estimate | None) -> "Increments":
        """What a failed estimate, or one without an SE, lacks is NaN."""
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
