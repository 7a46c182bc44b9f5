"""Negative controls: how far their estimates stray from no effect, and how to allow for that.

All estimates are log ratios. A negative control is an outcome whose true ratio is 1.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from simstudy.core.data import Floats
from simstudy.inference.empirical_null import (
    NO_BIAS,
    EmpiricalNull,
    Inference,
    IntegratedNull,
    fit_null,
)

LARGEST_RATIO = 100
FEWEST_FOR_NULL = 2
"""One control cannot tell a shared bias from its spread."""
FEWEST_TO_TRUST = 10


@dataclass(frozen=True)
class Calibration:
    """What the usable controls show. With none, the measures are NaN."""

    used: tuple[str, ...]
    left_out: Mapping[str, str]
    """The reason for each control that could not be used."""
    null: EmpiricalNull | None
    """The likeliest mean and SD."""
    calibrator: EmpiricalNull | IntegratedNull | None = field(default=None, compare=False)
    coverage: float = math.nan
    """The share of uncalibrated intervals that hold a ratio of 1."""
    rmse: float = math.nan
    calibrated_coverage: float = math.nan
    """The same share after calibration; optimistic, as the null is fitted to these controls."""

    @property
    def note(self) -> str:
        """A warning if there are too few controls, and otherwise nothing."""
        used, total = len(self.used), len(self.used) + len(self.left_out)
        if self.null is None:
            usable = "Only one" if used else "None"
            return f"{usable} of the {total} negative controls is usable: results are uncalibrated."
        if used < FEWEST_TO_TRUST and self.calibrator is self.null:
            return f"Only {used} negative controls are usable: calibrated intervals are too narrow."
        return ""


def calibration(
    names: Sequence[str],
    estimates: Floats,
    ses: Floats,
    failures: Mapping[str, str] | None = None,
    level: float = 0.95,
    plug_in: bool = False,
) -> Calibration:
    """Summarise the controls. `failures` may say why some have no estimate.

    With `plug_in`, the fitted null is taken as known, which covers too rarely with few controls.
    """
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
    calibrator = IntegratedNull.of(estimates, ses) if null and not plug_in else null
    calibrated = calibrator.calibrate(estimates, ses, level) if calibrator else None
    return Calibration(
        tuple(names[index] for index in usable),
        left_out,
        null,
        calibrator,
        coverage=_coverage(NO_BIAS.calibrate(estimates, ses, level)),
        rmse=math.sqrt(np.mean(estimates**2)),
        calibrated_coverage=_coverage(calibrated) if calibrated else math.nan,
    )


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
