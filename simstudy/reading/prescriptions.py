"""The `prescriptions` block of a config, and the episodes of exposure that it describes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import model_validator

from simstudy.core.data import Episodes, Table
from simstudy.core.errors import SettingError
from simstudy.core.settings import Positive, Text
from simstudy.reading.cohort import load
from simstudy.reading.data_file import DataFile
from simstudy.reading.episodes import build_episodes
from simstudy.reading.labels import label_key
from simstudy.reading.remedies import Remedies

if TYPE_CHECKING:
    import pandas as pd

EXACT_BELOW = 2**53
"""Beyond this a float rounds whole numbers, so two identifiers could become one."""
LATEST_FIRST_DAY = 3650
"""Dates are read as days since 1970, so a later first prescription shows a mix-up of the two."""


class Prescriptions(DataFile):
    """A file with a row for each prescription. The synthetic cohort has its own."""

    patient: Text = "patient"
    """The column that identifies a patient, in this file and in the cohort."""
    date: Text = "date"
    """The column of this file that dates each prescription."""
    start: Text | None = None
    """The cohort's column of the date that follow-up starts. Without it, `date` counts days."""
    gap: Positive = 90
    """Prescriptions less than this many days apart form one episode."""
    supply: Positive | None = None
    """An episode ends this many days after its last prescription; by default `gap`."""
    ever: bool = False
    """Count a patient as exposed from the first prescription onward."""

    @model_validator(mode="after")
    def _supply_within_gap(self) -> Self:
        if self.supply and self.supply > self.gap:
            raise SettingError("the supply may be no longer than the gap.", "supply")
        return self

    @property
    def cohort_columns(self) -> tuple[str, ...]:
        return (self.patient, self.start) if self.start else (self.patient,)


def read_episodes(
    spec: Prescriptions, cohort: Table, frame: "pd.DataFrame | None" = None
) -> tuple[Episodes, list[str]]:
    """The episodes of the cohort's patients, and notes on what was read."""
    import pandas as pd

    read = load(spec, [spec.patient, spec.date], frame, remedies=Remedies("prescriptions"))
    table = read.table
    _check_complete(table, (spec.patient, spec.date), "prescriptions")
    _check_complete(cohort, spec.cohort_columns, "patients")
    as_text = spec.patient in cohort.levels or spec.patient in table.levels
    labels = cohort.levels.get(spec.patient, ())
    spelling = label_key if len(set(map(label_key, labels))) == len(labels) else str
    patients = pd.Index(_identities(cohort, spec.patient, as_text, spelling))
    if patients.has_duplicates:
        twice = patients[patients.duplicated()][0]
        name = twice if as_text else f"{twice:.16g}"
        raise SettingError(f"patient {name} has several rows in the cohort. Keep one.", "patient")
    rows = patients.get_indexer(pd.Index(_identities(table, spec.patient, as_text, spelling)))
    days, rows = table[spec.date][rows >= 0], rows[rows >= 0]
    if not len(rows):
        raise SettingError("no prescription is for a patient of the cohort.", "patient")
    if spec.start:
        days = days - cohort[spec.start][rows]
    if days.min() > LATEST_FIRST_DAY or days.max() < -LATEST_FIRST_DAY:
        raise SettingError(
            f"the prescriptions fall on days {days.min():,.0f} to {days.max():,.0f} of follow-up. "
            "If they have dates, name the cohort's column of starting dates as `start`; if they "
            "count days already, remove `start`."
        )
    note = (
        f"Exposure varies in time, by {len(rows):,} prescriptions for "
        f"{len(np.unique(rows)):,} patients, from day {days.min():,.0f} to day {days.max():,.0f} "
        "of follow-up."
    )
    if len(rows) < table.n:
        note += f" Another {table.n - len(rows):,} are for patients who are not in the cohort."
    episodes = build_episodes(cohort.ids[rows], days, spec.gap, spec.supply, spec.ever)
    return episodes, [*read.notes, note]


def _check_complete(table: Table, names: tuple[str, ...], things: str) -> None:
    for name in names:
        if missing := np.count_nonzero(np.isnan(table[name])):
            raise SettingError(
                f"{missing:,} {things} have no {name}. Correct them, or use `filter`."
            )
    for name in names[1:]:
        if name in table.levels:
            raise SettingError(f"{name} holds labels, and must hold dates or days.")


def _identities(table: Table, name: str, as_text: bool, spelling: Callable[[str], str]) -> Any:
    values = table[name]
    if name in table.levels:
        labels = getattr(table.levels[name], "codes", table.levels[name])
        return np.array([*map(spelling, labels)], object)[values.astype(np.intp)]
    if np.abs(values).max() >= EXACT_BELOW:
        raise SettingError(
            f"{name} has too many digits for a number. List it under `categorical`, here and "
            "under `data`.",
            "patient",
        )
    return np.char.mod("%.16g", values).astype(object) if as_text else values
