"""Negative controls: how far their estimates stray from no effect, and how to allow for that.

All estimates are log ratios. A negative control is an outcome whose true ratio is 1.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from simstudy.core.data import Floats
from simstudy.inference.intervals import quantile

LARGEST_RATIO = 100
FEWEST_FOR_NULL = 2
"""One control cannot tell a shared bias from its spread."""
FEWEST_TO_TRUST = 10
SEARCH_POINTS = 200


class Inference(NamedTuple):
    """A two-sided p-value for no effect, and a 95% interval."""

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

    def calibrate(self, estimates: Floats | float, ses: Floats | float) -> Inference:
        """x - mean, with SE sqrt(sd^2 + se^2). The interval takes bias not to vary with effect."""
        centre, se = np.subtract(estimates, self.mean), np.hypot(ses, self.sd)
        with np.errstate(divide="ignore", invalid="ignore"):
            p = 2 * ndtr(-np.abs(centre / se))
        return Inference(centre, se, centre - quantile(0.95) * se, centre + quantile(0.95) * se, p)


NO_BIAS = EmpiricalNull(0.0, 0.0)
"""Calibrating with this gives the ordinary p-values and intervals."""


@dataclass(frozen=True)
class Calibration:
    """What the usable controls show. With none, the measures are NaN."""

    used: tuple[str, ...]
    left_out: Mapping[str, str]
    """The reason for each control that could not be used."""
    null: EmpiricalNull | None
    coverage: float = math.nan
    """The share of uncalibrated 95% intervals that hold a ratio of 1."""
    rmse: float = math.nan
    calibrated_coverage: float = math.nan
    """The same share after calibration; optimistic, as the null is fitted to these controls."""

    @property
    def note(self) -> str:
        """What a reader must be told about too few controls, if anything."""
        used, total = len(self.used), len(self.used) + len(self.left_out)
        if self.null is None:
            usable = "Only one" if used else "None"
            return f"{usable} of the {total} negative controls is usable: results are uncalibrated."
        if used < FEWEST_TO_TRUST:
            return f"Only {used} negative controls are usable: the calibration is itself uncertain."
        return ""


def calibration(
    names: Sequence[str], estimates: Floats, ses: Floats, failures: Mapping[str, str] | None = None
) -> Calibration:
    """Summarise the controls. `failures` may say why some have no estimate."""
    reasons = [
        _why_unusable(estimate, se, (failures or {}).get(name))
        for name, estimate, se in zip(names, estimates, ses, strict=True)
    ]
    left_out = {name: reason for name, reason in zip(names, reasons, strict=True) if reason}
    usable = [index for index, reason in enumerate(reasons) if not reason]
    if not usable:
        return Calibration((), left_out, None)
    estimates, ses = np.asarray(estimates)[usable], np.asarray(ses)[usable]
    null = fit_null(estimates, ses) if len(usable) >= FEWEST_FOR_NULL else None
    return Calibration(
        tuple(names[index] for index in usable),
        left_out,
        null,
        coverage=_coverage(NO_BIAS.calibrate(estimates, ses)),
        rmse=math.sqrt(np.mean(estimates**2)),
        calibrated_coverage=_coverage(null.calibrate(estimates, ses)) if null else math.nan,
    )


def fit_null(estimates: Floats, ses: Floats) -> EmpiricalNull:
    """Maximise the product of N(x; mean, sd^2 + se^2).

    Given sd, the mean is a weighted average. What remains may peak more than once, or at 0, so
    every peak that a grid of sd brackets is found, and the highest is kept.
    """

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


def _why_unusable(estimate: float, se: float, failure: str | None) -> str | None:
    if math.isnan(estimate):
        return failure or "it has no estimate"
    if abs(estimate) > math.log(LARGEST_RATIO):
        return f"its log ratio, {estimate:.3g}, is beyond that of {LARGEST_RATIO} to 1"
    if not 0 < se < math.inf:
        return "it has no SE" if math.isnan(se) else f"its SE is {se:g}"
    return None


def _coverage(inference: Inference) -> float:
    return float(np.mean((inference.ci_low <= 0) & (inference.ci_high >= 0)))
