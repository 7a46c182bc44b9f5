"""Negative controls: each one's estimate, and each estimator's calibration by them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.analyse import Result
from simstudy.inference.calibration import Calibration, calibration
from simstudy.inference.empirical_null import NO_BIAS, EmpiricalNull
from simstudy.report.measures import beside_keys
from simstudy.study.results import Line

NamedValues = dict[str, Any]


def control_frames(
    lines: Sequence[Line],
    results: Sequence[Result],
    controls: Sequence[dict[str, Result]],
    level: float,
    plug_in: bool,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of negative controls and of calibration.

    `controls` has, for each line, the result for each control by name; or it is empty.
    """
    if not controls:
        return pd.DataFrame(), pd.DataFrame()
    rows, summaries = list[NamedValues](), list[NamedValues]()
    for main, own in zip(results, controls, strict=True):
        estimates, ses = np.array([(each.estimate, each.se) for each in own.values()]).T
        failures = {name: each.message for name, each in own.items() if each.failure}
        found = calibration(list(own), estimates, ses, failures, level, plug_in)
        rows += [
            {"control": name, **_inference(result, found, level)}
            | {"used": name in found.used, "message": found.left_out.get(name, result.message)}
            for name, result in own.items()
        ]
        summaries.append(
            {**_summary(found), **_inference(main, found, level), "message": found.note}
        )
    positions = np.arange(len(lines))
    return (
        beside_keys(lines, pd.DataFrame(rows), positions.repeat(len(controls[0]))),
        beside_keys(lines, pd.DataFrame(summaries), positions),
    )


def _summary(found: Calibration) -> NamedValues:
    return {
        "controls_used": len(found.used),
        "controls_left_out": len(found.left_out),
        "coverage_pct": 100 * found.coverage,
        "rmse": found.rmse,
        "null_mean": found.null.mean if found.null else math.nan,
        "null_sd": found.null.sd if found.null else math.nan,
        "calibrated_coverage_pct": 100 * found.calibrated_coverage,
    }


def _inference(result: Result, found: Calibration, level: float) -> NamedValues:
    """Ratios as such, with the SE of their logarithms, as in `estimates`."""
    plain = NO_BIAS.calibrate(result.estimate, result.se)._asdict()
    plain |= {"ci_low": result.ci_low, "ci_high": result.ci_high}  # a t interval, if imputed
    null = found.calibrator or EmpiricalNull(math.nan, math.nan)
    calibrated = null.calibrate(result.estimate, result.se, level)
    with np.errstate(over="ignore"):
        return {
            prefix + name: float(value if name in ("se", "p") else np.exp(value))
            for prefix, values in (("", plain), ("calibrated_", calibrated._asdict()))
            for name, value in values.items()
        }
