"""Who was analysed, as DataFrames: the rows kept at each step, Table 1, and each row's weight."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.data import Data, Floats
from simstudy.core.estimate import Estimate
from simstudy.core.threads import one_thread
from simstudy.diagnostics.arms import arm_names
from simstudy.diagnostics.characteristics import Characteristic, characteristics
from simstudy.generating.synthetic import LABEL
from simstudy.periods.histories import Histories
from simstudy.report.estimation.findings import UNADJUSTED, Findings
from simstudy.report.estimation.methods import methods_paragraphs
from simstudy.study.stored import key_columns

ROW_COLUMNS = ("line", "score", "weight", "set")


@dataclass(frozen=True, eq=False, repr=False)
class Account(Findings):
    """The findings, with what a paper must say of how they came about."""

    @cached_property
    def methods(self) -> list[str]:
        """Paragraphs for a manuscript."""
        return methods_paragraphs(self.manifest, self._analysed)

    @cached_property
    def flow(self) -> pd.DataFrame:
        """How many rows each step removed and left; by arm too, once the arms are known."""
        analysed, counts = self._analysed, self.manifest.rows
        steps: list[dict[str, Any]] = [{"step": "In the data", "rows": counts.read}]
        if condition := self.row_filter:
            steps.append(
                {"step": f"Meeting the filter {condition}", "rows": analysed.cohort.table.n}
            )
        if counts.filtered < analysed.cohort.table.n:
            steps.append({"step": "With a sampling weight above 0", "rows": counts.filtered})
        steps[-1] |= _arm_sizes([analysed.observed])
        if counts.used < counts.filtered:
            step = "With no missing value"
            steps.append({"step": step, "rows": counts.used, **_arm_sizes(analysed.samples[0])})
        steps.append({"step": "Analysed", "rows": counts.used, **_arm_sizes(analysed.samples[0])})
        frame = pd.DataFrame(steps).convert_dtypes()
        frame.insert(1, "removed", -frame["rows"].diff())
        return frame

    @property
    def stated_notes(self) -> tuple[str, ...]:
        """The config's own notes, and that the cohort is synthetic if it is."""
        return (*self._analysed.config.notes, *([LABEL] if self.manifest.synthetic else []))

    @property
    def subgroups(self) -> tuple[str, ...]:
        return self._analysed.config.subgroups

    @property
    def row_filter(self) -> str:
        source = self._analysed.config.data
        return source.filter.text if source and source.filter else ""

    @cached_property
    def table1(self) -> pd.DataFrame:
        """Each arm's covariates, before and after each weighting. Imputed values are left out."""
        data, sample = self._as_observed, self._analysed.samples[0]
        weightings = [
            each for each in self._shared(attrgetter("weights")) if each.datasets is sample
        ]
        weights = {UNADJUSTED: data.sampling_weights}
        weights |= {each.name: np.mean(each.values, axis=0) for each in weightings}
        return _characteristics(data, data.covariates, weights)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """As `table1`, for the outcomes before any adjustment. Times are in `follow_up`."""
        data, outcome = self._as_observed, self._analysed.config.outcome
        names = () if outcome.time or self._analysed.config.periods else outcome.columns
        return _characteristics(data, names, {UNADJUSTED: data.sampling_weights})

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Each row's score, weight and matched set, for every estimator that weights or matches."""
        frames = list(self._rows_by_line())
        if not frames:
            return pd.DataFrame(columns=["line", "scenario", "estimator", *ROW_COLUMNS[1:]])
        values = pd.concat(frames)
        keys = key_columns(self.manifest.lines).loc[values.index].reset_index(drop=True)
        values = values.reset_index(drop=True)
        return pd.concat([values[["line"]], keys, values.drop(columns="line")], axis=1)

    def _rows_by_line(self) -> Iterator[pd.DataFrame]:
        analysed = self._analysed
        for position, result in enumerate(analysed.results):
            for number, (data, part) in enumerate(
                zip(analysed.samples[position], result.parts, strict=False)
            ):
                if part.weights is not None:
                    columns = {
                        "line": analysed.cohort.lines[data.ids],
                        **_of_each_row(part, data.n),
                    }
                    frame = pd.DataFrame(columns, index=np.full(data.n, position))
                    if len(result.parts) > 1:
                        frame.insert(1, "imputation", number + 1)
                    yield frame

    @cached_property
    def _as_observed(self) -> Data:
        """The rows that were analysed, with their missing values."""
        observed, used = self._analysed.observed, self._analysed.samples[0][0]
        return (
            observed if used.n == observed.n else observed.take(observed.ids.searchsorted(used.ids))
        )


def _arm_sizes(datasets: Sequence[Data]) -> dict[str, int]:
    if isinstance(datasets[0], Histories):  # regimes do not divide the rows
        return {}
    return {
        f"rows_{name}": round(np.mean([len(data.arms[arm]) for data in datasets]))
        for arm, name in arm_names(datasets[0]).items()
        if datasets[0].treatment
    }


def _characteristics(data: Data, names: Sequence[str], weights: dict[str, Floats]) -> pd.DataFrame:
    with one_thread():
        found = list(characteristics(data, names, list(weights.values())))
    frame = pd.DataFrame(sorted(found, key=attrgetter("weighting")), columns=Characteristic._fields)
    return frame.assign(weighting=frame["weighting"].map(dict(enumerate(weights))))


def _of_each_row(estimate: Estimate, n: int) -> dict[str, Any]:
    sets = np.zeros(n, np.intp) if estimate.sets is None else estimate.sets()
    return {
        "score": np.nan if estimate.score is None else estimate.score,
        "weight": estimate.weights,
        "set": pd.arrays.IntegerArray(sets, mask=sets == 0),
    }
