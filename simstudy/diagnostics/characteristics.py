"""Each arm's covariates or outcomes as a paper's first table gives them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.data import Data, Floats, is_binary
from simstudy.diagnostics.arms import arm_names

MOST_SYMMETRIC_SKEWNESS = 1.0
QUARTILES = np.array([0.25, 0.5, 0.75])
ROUNDING = 1e-12


class Characteristic(NamedTuple):
    """One variable, or one of its levels, in one arm. Counts are of rows, whatever their weights.

    weighting: the position among those given.
    summary: what suits it: `percent`, `mean`, or for a skewed variable `median`.
    """

    weighting: int
    variable: str
    level: str
    arm: str
    summary: str
    observed: int
    missing: int
    rows_at_level: float = np.nan
    percent: float = np.nan
    mean: float = np.nan
    sd: float = np.nan
    lower_quartile: float = np.nan
    median: float = np.nan
    upper_quartile: float = np.nan


def characteristics(
    data: Data, names: Iterable[str], weightings: Sequence[Floats]
) -> Iterator[Characteristic]:
    """Describe each variable by arm, from its observed values. 0/1 gives the share of ones."""
    weights = np.array(weightings)
    by_arm = [(label, data.arms[arm]) for arm, label in arm_names(data).items()]
    weights_by_arm = [weights.take(rows, axis=1) for _, rows in by_arm]
    for name in names:
        levels, summary = data.levels.get(name), _summary(data, name)
        for (arm, rows), of_arm in zip(by_arm, weights_by_arm, strict=True):
            values = data[name][rows]
            seen = ~np.isnan(values)
            counts = int(seen.sum()), int((~seen).sum())
            values, own = (values[seen], of_arm[:, seen]) if counts[1] else (values, of_arm)
            if levels:
                by_level = _shares(values, own, len(levels))
            elif summary == "percent":
                by_level = _shares(values, own, 2)[1:]
            else:
                by_level = [list(_sizes(values, own))]
            for level, found in zip(levels or [""], by_level, strict=True):
                for weighting, numbers in enumerate(found):
                    yield Characteristic(weighting, name, level, arm, summary, *counts, **numbers)


def weighted_quantiles(values: Floats, weights: Floats, probabilities: Floats) -> Floats:
    """Quantiles of sorted values: where the weighted distribution reaches each probability.

    Where it is level there, the two ends are averaged (SAS's and Stata's default, and R's type 2).
    """
    values, below = values[weights > 0], np.cumsum(weights[weights > 0] / weights.sum())
    ends = [below.searchsorted(probabilities + side * ROUNDING) for side in (-1, 1)]
    return np.asarray(values.take(ends, mode="clip").mean(axis=0))


def _summary(data: Data, name: str) -> str:
    values = data[name][~np.isnan(data[name])]
    if name in data.levels or is_binary(values):
        return "percent"
    centred = values - values.mean()
    squares = centred**2
    skewed = abs((squares * centred).mean()) > MOST_SYMMETRIC_SKEWNESS * squares.mean() ** 1.5
    return "median" if skewed and np.ptp(values) else "mean"


def _shares(values: Floats, weightings: Floats, levels: int) -> list[list[dict[str, Any]]]:
    """By level, and then by weighting."""
    codes, totals = values.astype(np.intp), weightings.sum(axis=1)
    sums = np.array([np.bincount(codes, weights, levels) for weights in weightings])
    return [
        [
            {"rows_at_level": rows, "percent": 100 * part / total} if total else {}
            for part, total in zip(parts, totals, strict=True)
        ]
        for rows, parts in zip(np.bincount(codes, minlength=levels), sums.T, strict=True)
    ]


def _sizes(values: Floats, weightings: Floats) -> Iterator[dict[str, Any]]:
    order = np.argsort(values)
    values = values[order]
    for weights in weightings.take(order, axis=1):  # indexing would leave its rows strided
        if not weights.any():
            yield {}
            continue
        low, median, high = weighted_quantiles(values, weights, QUARTILES)
        varies = np.count_nonzero(weights) > 1
        yield {
            "mean": np.average(values, weights=weights),
            "sd": np.sqrt(np.cov(values, aweights=weights)) if varies else np.nan,
            "lower_quartile": low,
            "median": median,
            "upper_quartile": high,
        }
