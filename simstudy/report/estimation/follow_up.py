"""The curves of a time to an event, as a DataFrame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.analyse import Result
from simstudy.analysis.follow_up import CurveResults, curve_key
from simstudy.config.requests import Listed
from simstudy.core.data import Data, Floats
from simstudy.diagnostics.follow_up import number_at_risk
from simstudy.periods.histories import Histories
from simstudy.report.layout import grouped, joined, scenario_title
from simstudy.study.results import Line, Manifest
from simstudy.study.stored import key_columns

NUMBERS = ("time", "risk", "se", "ci_low", "ci_high")


class Curve(NamedTuple):
    """One arm's risk over time, with pointwise intervals. It goes with the analysis's `line`."""

    line: int
    title: str
    population: str
    data: Data
    arm: int
    time: Floats
    risk: Floats
    se: Floats
    ci_low: Floats
    ci_high: Floats

    def at_risk(self, times: Floats) -> Floats:
        """The number in its arm at each time; for a regime, its followers in each period."""
        data = self.data
        if not isinstance(data, Histories):
            return number_at_risk(data, self.arm, times)
        last = {each.period.number: each for each in data.decisions}
        periods = (last[max(int(time), 1)] for time in times)
        return np.array([np.sum(data.following(self.arm, p) & data.at_risk(p)) for p in periods])


def curves_of(
    found: CurveResults,
    results: Sequence[Result],
    entries: Sequence[Listed],
    samples: Sequence[Sequence[Data]],
    manifest: Manifest,
) -> list[Curve]:
    """Gather the points into curves. Times at which an estimator failed are left out."""
    curves = []
    usable = [pair for pair in found if pair[1].status != "failed"]
    for (line, arm), own in grouped(usable, lambda pair: pair[0][:2]).items():
        numbers = [(point.time, r.estimate, r.se, r.ci_low, r.ci_high) for point, r in own]
        time, risk, se, low, high = np.array(numbers).T
        if (np.diff(risk) < 0).any():  # between the parts of a curve that is computed in several
            from scipy.optimize import isotonic_regression

            risk = isotonic_regression(risk).x
        title = curve_title(entries[line], manifest.lines[line], manifest)
        data = _rows_used(samples[line][0], line, entries, results)
        whose = title, entries[line].request.estimand.population.name, data, arm
        curves.append(Curve(line, *whose, time, risk, se, low.clip(0, risk), high.clip(risk, 1)))
    return curves


def _rows_used(data: Data, line: int, entries: Sequence[Listed], results: Sequence[Result]) -> Data:
    """The data without the rows that the line's estimator trimmed, or left unmatched."""
    own = (
        result.parts[0]
        for entry, result in zip(entries, results, strict=True)
        if result.parts and curve_key(entry) == curve_key(entries[line])
    )
    first = next(own, None)
    if first and first.weights is not None:
        return data.take(np.flatnonzero(first.weights))
    if first and first.kept_rows is not None:
        return data.take(first.kept_rows)
    return data


def curve_title(entry: Listed, line: Line, manifest: Manifest) -> str:
    estimand = entry.request.estimand
    return joined(
        joined(line.label, estimand.population.words, by=", "),
        scenario_title(manifest, entry.scenario),
        estimand.subgroup.label if estimand.subgroup else "",
    )


def curves_frame(curves: Sequence[Curve], lines: Sequence[Line]) -> pd.DataFrame:
    if not curves:
        return pd.DataFrame()
    owners = [lines[each.line] for each in curves for _ in each.time]
    of_contrasts = ["estimand", "at", "comparison", "population"]
    keys = key_columns(owners).drop(columns=of_contrasts, errors="ignore")
    frames = [
        pd.DataFrame(
            {
                "population": each.population,
                "arm": each.data.arm_names[each.arm],
                **{name: getattr(each, name) for name in NUMBERS},
                "at_risk": each.at_risk(each.time),
            }
        )
        for each in curves
    ]
    return keys.join(pd.concat(frames, ignore_index=True).astype({"at_risk": int}))
