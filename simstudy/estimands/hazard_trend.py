"""How a hazard ratio changes over follow-up, which tests whether hazards are proportional."""

from dataclasses import astuple, dataclass

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.errors import FitError
from simstudy.estimands.exposure_cox import ExposureCox
from simstudy.estimands.hazard_ratio import HazardRatio, LogHazard
from simstudy.estimands.summaries import Summary


@dataclass(frozen=True)
class LogHazardTrend(LogHazard):
    """The slope of the Schoenfeld residuals on the events' rank, scaled from 0 to 1.

    Over its SE it is the score test of Grambsch and Therneau (1994), with a sandwich variance.
    """

    def measure(self, fit: ExposureCox) -> tuple[float, Floats, Floats]:
        tied, information = fit.follow_up.sets.tied, fit.information
        ranks = (tied.cumsum() - tied / 2) / tied.sum()
        ranks -= np.average(ranks, weights=information)
        if (spread := information.dot(ranks**2)) < 1e-9 * information.sum():
            raise FitError("the arms can be compared at only one time")
        of_at_risk, of_cases = fit.derivatives(ranks / spread)
        # Where a group has few events, chance may leave it none at the ends of follow-up, and the
        # sandwich too small. So the events' part of it is at least what the model expects.
        expected = (information * fit.point.events / tied).dot(ranks**2) / spread**2
        observed = np.sum((of_cases * fit.follow_up.case_weights) ** 2)
        factor = np.sqrt(max(expected / observed, 1))
        return float(ranks.dot(fit.residuals) / spread), factor * of_at_risk, factor * of_cases


class HazardTrend(HazardRatio):
    is_auxiliary = True

    @property
    def summary(self) -> Summary:
        return LogHazardTrend(*astuple(super().summary))
