"""The rows that have one value of a column."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Bools, Table
from simstudy.core.errors import InputError

MOST_SUBGROUPS = 50


@dataclass(frozen=True)
class Subgroup:
    """The rows in which `column` is at `level`, which it holds as the number `value`."""

    column: str
    level: str
    value: float

    @property
    def label(self) -> str:
        return f"{self.column} = {self.level}"

    def members(self, table: Table) -> Bools:
        return np.asarray(table[self.column] == self.value)


def subgroups_of(table: Table, column: str) -> list[Subgroup]:
    """A subgroup for each level of the column, or for each number that it holds."""
    values, levels = table[column], table.levels.get(column)
    found = range(len(levels)) if levels else np.unique(values[~np.isnan(values)])
    if not 2 <= len(found) <= MOST_SUBGROUPS:
        raise InputError(
            f"subgroups need 2 to {MOST_SUBGROUPS} values, and {column} has {len(found):,}. For a "
            "measurement, compute a column of bands."
        )
    return [
        Subgroup(column, levels[int(value)] if levels else f"{value + 0.0:.15g}", float(value))
        for value in found
    ]
