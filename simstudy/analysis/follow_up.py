"""Curves and checks of proportional hazards, as further requests that share an analysis's fits."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from simstudy.analysis.analyse import Result
from simstudy.analysis.views import within
from simstudy.config.requests import Listed, Request
from simstudy.core.data import Data, Floats
from simstudy.estimands.base import Estimand
from simstudy.estimands.curve_point import CurvePoint
from simstudy.estimands.hazard_ratio import HazardRatio
from simstudy.estimands.hazard_trend import HazardTrend
from simstudy.estimands.together import sharing_passes

MOST_CURVE_TIMES, LARGE = 40, 30_000
"""A curve of more rows than `LARGE` is smooth, and has half as many times."""
CELLS_A_PASS, FEWEST_TIMES_A_PASS = 700_000, 4
"""Rows times the times that are estimated together, which bounds the memory."""


class CurveRequest(NamedTuple):
    """One point of one arm's curve. `line` is the first of the lines that the curve goes with."""

    line: int
    arm: int
    time: float
    request: Request


CurveResults = Sequence[tuple[CurveRequest, Result]]


def trend_requests(entries: Sequence[Listed]) -> dict[int, Request]:
    """By line, the request for each hazard ratio's trend over time."""
    return {
        line: replace(entry.request, estimand=estimand.as_kind(HazardTrend))
        for line, entry in enumerate(entries)
        if isinstance(estimand := entry.request.estimand, HazardRatio)
    }


def proportional_hazards_p(trend: Result) -> float:
    if trend.pooled is None or not trend.se > 0:
        return math.nan
    return float(2 * stdtr(trend.pooled.df, -abs(trend.estimate / trend.se)))


def curve_key(entry: Listed) -> Hashable:
    """The same for all the entries that share their curves."""
    estimand = entry.request.estimand
    return entry.scenario, entry.name, estimand.population, estimand.subgroup


def curve_requests(entries: Sequence[Listed], data: Data) -> Iterator[CurveRequest]:
    """A curve for each arm of each estimator, population and subgroup."""
    if data.time is None or data.episodes is not None:
        return
    groups: dict[Hashable, list[int]] = {}
    for line, entry in enumerate(entries):
        groups.setdefault(curve_key(entry), []).append(line)
    size = max(CELLS_A_PASS // data.n, FEWEST_TIMES_A_PASS)
    for lines in groups.values():
        request = entries[lines[0]].request
        estimand, asked = request.estimand, [entries[line].request.estimand.at for line in lines]
        times = _curve_times(within(data, estimand.subgroup, data.columns), estimand, asked)
        for start in range(0, len(times), size):
            pairs = list(product(times[start:][:size], estimand.estimated_arms))
            points = [
                estimand.as_kind(CurvePoint, at=at, arm=max(arm, 1), shown=arm) for at, arm in pairs
            ]
            for (at, arm), point in zip(pairs, sharing_passes(points), strict=True):
                yield CurveRequest(lines[0], arm, at, replace(request, estimand=point))


def _curve_times(data: Data, estimand: Estimand, asked: Sequence[float | None]) -> list[float]:
    """The times asked for, and up to then every event's time, or else evenly spread ones."""
    followed = min(np.fmax.reduce(data.times[rows], initial=0) for rows in data.arms)
    ends = [min(at or followed, followed) for at in asked]
    events = np.sort(data.times[(data.y == (estimand.outcome.cause or 1))])
    events = events[events <= max(ends)]
    times: Floats = np.unique(events)
    most = MOST_CURVE_TIMES if data.n <= LARGE else MOST_CURVE_TIMES // 2
    if len(times) > most:  # half by time and half by rank, for flat and steep parts
        shares = np.linspace(0, 1, most // 2 + 1)[1:]
        by_time = times[(times.searchsorted(shares * max(ends), "right") - 1).clip(0)]
        times = np.append(by_time, np.quantile(events, shares - shares[0] / 2, method="lower"))
    return [float(at) for at in np.union1d(times, ends)]
