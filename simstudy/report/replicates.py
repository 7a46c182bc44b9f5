"""A study's long table as plain arrays, in the order of its lines."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simstudy.core.data import Floats
from simstudy.report.segments import Indices, Segments
from simstudy.study.results import Manifest, Results

NO_LINE = -1


@dataclass(frozen=True, eq=False)
class Replicates:
    """A study's rows, grouped by `lines`. A failed row has NaN for its numbers."""

    lines: Segments
    source_row: Indices
    replication: NDArray[np.int64]
    estimate: Floats
    se: Floats
    low: Floats
    high: Floats
    truth: Floats
    flagged: NDArray[np.bool_]

    @cached_property
    def error(self) -> Floats:
        return self.estimate - self.truth

    @cached_property
    def has_interval(self) -> NDArray[np.bool_]:
        return ~(np.isnan(self.low) | np.isnan(self.high))

    @cached_property
    def covers_truth(self) -> Floats:
        """1 or 0, and NaN where there is no interval."""
        return np.where(self.has_interval, self.covers(self.truth), np.nan)

    def covers(self, target: Floats | float) -> NDArray[np.bool_]:
        return (self.low <= target) & (target <= self.high)


def by_line(results: Results) -> Replicates:
    manifest, frame = results.manifest, results.replicates
    line = line_of_each_row(results)
    order = np.argsort(line, kind="stable")[np.count_nonzero(line == NO_LINE) :]
    lines = Segments.of_sizes(np.bincount(line[order], minlength=len(manifest.lines)))

    def numbers(column: str) -> Floats:
        return frame[column].to_numpy(dtype=float, na_value=np.nan)[order]

    def has_status(status: str) -> NDArray[np.bool_]:
        return (frame["status"] == status).to_numpy(dtype=bool, na_value=False)[order]

    estimate, se = numbers("estimate"), numbers("se")
    used = np.isfinite(estimate) & ~has_status("failed")
    stated = np.array([manifest.truths[line.truth_key].value for line in manifest.lines])
    return Replicates(
        lines=lines,
        source_row=order,
        replication=frame["replication"].to_numpy(dtype=np.int64)[order],
        estimate=np.where(used, estimate, np.nan),
        se=np.where(used & np.isfinite(se), se, np.nan),
        low=np.where(used, numbers("ci_low"), np.nan),
        high=np.where(used, numbers("ci_high"), np.nan),
        truth=numbers("truth") if truth_varies(results) else lines.spread(stated),
        flagged=used & has_status("flagged"),
    )


def truth_varies(results: Results) -> bool:
    return "truth" in results.replicates and "truth" not in results.manifest.grid_keys


def line_of_each_row(results: Results) -> Indices:
    """Each row's position in `manifest.lines`. Only the first of like rows is looked up."""
    manifest = results.manifest
    keys = results.replicates[[*manifest.grid_keys, "scenario", "estimator"]]
    begins_run = np.arange(len(keys)) == 0
    for name in keys:
        values, missing = keys[name].array, keys[name].isna().to_numpy()
        differs = pd.Series(values[1:] != values[:-1]).to_numpy(dtype=bool, na_value=True)
        begins_run[1:] |= differs & ~(missing[1:] & missing[:-1])
    starts = np.flatnonzero(begins_run)
    position = _positions(manifest)
    heads = keys.iloc[starts].astype(object)
    found = [
        position[head] if head in position else position.get(_as_text(head), NO_LINE)
        for head in heads.where(heads.notna(), None).itertuples(index=False, name=None)
    ]
    return np.repeat(np.array(found, dtype=np.intp), np.diff(starts, append=len(keys)))


def _positions(manifest: Manifest) -> dict[tuple[Any, ...], int]:
    grid_keys = manifest.grid_keys
    exact = {
        (*map(line.cell.get, grid_keys), line.scenario, line.estimator): index
        for index, line in enumerate(manifest.lines)
    }
    # A column that mixes numbers and words comes back from a CSV file as text.
    return {_as_text(key): index for key, index in exact.items()} | exact


def _as_text(key: Iterable[Any]) -> tuple[str, ...]:
    return tuple(str(value).removesuffix(".0") for value in key)
