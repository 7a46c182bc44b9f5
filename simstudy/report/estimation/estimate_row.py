"""One result as a row of `estimates.csv`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from simstudy.analysis.analyse import Result
from simstudy.core.data import Data, Floats
from simstudy.estimands.base import Estimand
from simstudy.estimands.e_values import as_risk_ratios, e_values
from simstudy.inference.intervals import p_value
from simstudy.periods.histories import Histories


@np.errstate(all="ignore")
def estimate_row(estimand: Estimand, result: Result, data: Data, level: float) -> dict[str, Any]:
    """The row for one result. A ratio is given as such, with the SE of its logarithm."""
    values = np.array([result.estimate, result.ci_low, result.ci_high])
    reported = np.exp(values) if estimand.is_ratio else values
    treated, control = _arm_means(result, estimand.arms)
    p = e_value = e_value_limit = math.nan
    if result.pooled and len(estimand.arms) != 1:
        p = p_value(result.estimate, result.ci_low, result.ci_high, level, result.pooled.df)
        e_value, e_value_limit = _e_values(estimand, reported, control, data)
    return {
        "estimate": reported[0],
        "se": result.se,
        "ci_low": reported[1],
        "ci_high": reported[2],
        "n": data.n - _rows_trimmed(result),
        "status": result.status,
        "message": result.message,
        "estimand": estimand.name,
        "se_scale": "log" if estimand.is_ratio else "identity",
        "mean_treated": treated,
        "mean_control": control,
        "p_value": p,
        "e_value": e_value,
        "e_value_limit": e_value_limit,
    }


def _rows_trimmed(result: Result) -> int:
    """With imputations, the mean over them."""
    counts = [part.details.get("rows_trimmed", 0) for part in result.parts]
    return round(sum(counts) / len(counts)) if counts else 0


def _arm_means(result: Result, arms: Sequence[int]) -> tuple[float, float]:
    """The mean outcome under the treatment that is compared, and under the reference."""
    means = result.pooled.means if result.pooled else None
    by_arm = dict(zip(arms, means, strict=True)) if means else {}
    return by_arm.get(max(arms, default=1), np.nan), by_arm.get(0, np.nan)


def _e_values(
    estimand: Estimand, reported: Floats, control: float, data: Data
) -> tuple[float, float]:
    if estimand.e_value_scale is None:
        return math.nan, math.nan
    outcome = estimand.summary.events(data)
    if outcome is None:  # a hazard ratio, which counts events at any time
        outcome = (data.y == (estimand.outcome.cause or 1)).astype(float)
    seen = ~np.isnan(outcome)
    if isinstance(data, Histories):
        seen &= data.uncensored(data.decisions[-1])
    weights = data.sampling_weights[seen]
    return e_values(
        as_risk_ratios(estimand.e_value_scale, reported, control, outcome[seen], weights)
    )
