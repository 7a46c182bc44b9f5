"""The distribution of bias that negative controls show, and inference that allows for it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from simstudy.core.data import Floats
from simstudy.core.records import record
from simstudy.inference.intervals import quantile

SEARCH_POINTS, INTEGRATION_POINTS, BISECTIONS = 200, 400, 50
SD_RANGE = 1000
"""The SD is integrated from the least SE over this, to the estimates' range times this."""


class Inference(NamedTuple):
    """An interval, and a two-sided p-value for no effect."""

    estimate: Floats
    se: Floats
    ci_low: Floats
    ci_high: Floats
    p: Floats


@dataclass(frozen=True)
class EmpiricalNull:
    """The bias of an estimate, as a draw from N(mean, sd^2) (Schuemie et al. 2014)."""

    mean: float
    sd: float

    def calibrate(
        self, estimates: Floats | float, ses: Floats | float, level: float = 0.95
    ) -> Inference:
        """Calibrate estimates x: x - mean, with SE sqrt(sd^2 + se^2).

        The interval takes the bias not to vary with the effect.
        """
        centre, se = np.subtract(estimates, self.mean), np.hypot(ses, self.sd)
        with np.errstate(divide="ignore", invalid="ignore"):
            p = 2 * ndtr(-np.abs(centre / se))
        reach = quantile(level) * se
        return Inference(centre, se, centre - reach, centre + reach, p)


NO_BIAS = EmpiricalNull(0.0, 0.0)
"""Calibrating with this gives the ordinary p-values and intervals."""


@record
class IntegratedNull:
    """The bias of a new estimate, allowing for doubt about the null's mean and SD.

    It is the predictive distribution (Gelman et al. 2013, section 5.4) under a flat prior on the
    mean and Jeffreys's on the SD: a mixture of normals, one for each SD on a grid. As the SEs go to
    0, it gives Student's prediction interval.
    """

    shares: Floats
    means: Floats
    variances: Floats

    @classmethod
    def of(cls, estimates: Floats, ses: Floats) -> "IntegratedNull":
        """Fit the mixture. Given the SD, the mean's posterior is normal about a weighted mean."""
        widest = (np.ptp(estimates) + ses.min()) * SD_RANGE
        sds = np.geomspace(ses.min() / SD_RANGE, widest, INTEGRATION_POINTS)
        precisions = 1 / np.add.outer(sds**2, ses**2)
        total = precisions.sum(axis=1)
        means = precisions @ estimates / total
        squares = precisions * (estimates - means[:, None]) ** 2
        deviances = np.log(total) + (squares - np.log(precisions)).sum(axis=1)
        prior = sds**2 * np.sqrt((precisions**2).sum(axis=1))  # of the SD's logarithm
        return cls(softmax(np.log(prior) - deviances / 2), means, sds**2 + 1 / total)

    def calibrate(
        self, estimates: Floats | float, ses: Floats | float, level: float = 0.95
    ) -> Inference:
        """x less the median and the quantiles of its error, which is the bias plus N(0, se^2).

        The SE is that which a normal interval of the same width would have.
        """
        spreads = np.sqrt(np.add.outer(np.square(ses), self.variances))
        tail = (1 - level) / 2
        centre, low, high = (
            estimates - self._quantile(share, spreads) for share in (0.5, 1 - tail, tail)
        )
        scores = np.subtract.outer(estimates, self.means) / spreads
        p = 2 * np.minimum(ndtr(scores) @ self.shares, ndtr(-scores) @ self.shares)
        return Inference(centre, (high - low) / (2 * quantile(level)), low, high, p)

    def _quantile(self, share: float, spreads: Floats) -> Floats:
        """The mixture's quantile, by bisection between those of its components."""
        own = self.means + ndtri(share) * spreads
        low, high = own.min(axis=-1), own.max(axis=-1)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            short = ndtr(np.subtract.outer(middle, self.means) / spreads) @ self.shares < share
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return np.asarray((low + high) / 2)


def fit_null(estimates: Floats, ses: Floats) -> EmpiricalNull:
    """Maximise the product of N(x; mean, sd^2 + se^2).

    Given sd, the mean is a weighted average. What remains may peak more than once, or at 0, so
    every peak that a grid of sd brackets is found, and the highest is kept.
    """
    from scipy.optimize import brentq

    def profile(sd: float) -> tuple[float, Floats, Floats]:
        precision = 1 / (sd**2 + ses**2)
        mean = float(precision @ estimates / precision.sum())
        return mean, precision, precision * (estimates - mean) ** 2

    def slope(sd: float) -> float:
        _, precision, squares = profile(sd)
        return float(precision @ (squares - 1))

    def deviance(sd: float) -> float:
        _, precision, squares = profile(sd)
        return float(np.sum(squares - np.log(precision)))

    # Beyond the estimates' range, the likelihood only falls.
    grid = np.append(0, np.geomspace(ses.min() / 10, np.ptp(estimates) + ses.min(), SEARCH_POINTS))
    rising = np.array([slope(sd) > 0 for sd in grid])
    peaks = [brentq(slope, grid[i], grid[i + 1]) for i in np.flatnonzero(rising[:-1] & ~rising[1:])]
    best = min([0.0, *peaks], key=deviance)
    return EmpiricalNull(profile(best)[0], float(best))
