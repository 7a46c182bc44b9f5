"""Rows that belong together: the strata of an allocation, and the groups that share a value."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.core.data import Floats, Ints, Table
from simstudy.core.errors import SettingError


def combinations(n: int, columns: Iterable[NDArray[Any]]) -> Ints:
    """Number the rows' distinct combinations of values from 0."""
    numbers = np.zeros(n, dtype=np.intp)
    for column in columns:
        values, codes = np.unique(column, return_inverse=True)
        numbers = _renumbered(numbers * len(values) + codes) if numbers.any() else codes
    return numbers


def _renumbered(codes: Ints) -> Ints:
    return np.unique(codes, return_inverse=True)[1]


def apportioned(total: int, weights: Floats) -> Ints:
    """Whole numbers that sum to `total` along the last axis, each within 1 of its share."""
    running = np.cumsum(weights, axis=-1)
    ends = np.rint(running / running[..., -1:] * total).astype(np.intp)
    return np.diff(ends, prepend=0)


@dataclass(frozen=True, eq=False)
class RowGroups:
    """The rows that share a value of `column`. No group spans two copies of a study."""

    column: Floats
    numbers: Ints
    """Each row's group."""
    leaders: Ints
    """One row of each group."""

    @classmethod
    def of(cls, column: Floats, study_rows: int) -> "RowGroups":
        rows = np.arange(len(column))
        numbers = combinations(len(rows), [rows // study_rows, column])
        leaders = np.full(numbers.max() + 1, len(rows))
        np.minimum.at(leaders, numbers, rows)
        return cls(column, numbers, leaders)

    def shared(self, table: Table, names: Iterable[str], per: str) -> Table:
        """A row for each group, with these columns, each of which must be constant in it."""
        columns = {name: table[name][self.leaders] for name in names if name in table.columns}
        for name, values in columns.items():
            if not np.array_equal(values[self.numbers], table[name], equal_nan=True):
                raise SettingError(
                    f"{name} varies within a {per}, so one value for each {per} cannot depend on "
                    f"it. Use its mean, a variable such as {{value: {name}, per: {per}}}.",
                    "per",
                )
        return Table(columns, table.ids[self.leaders], table.levels)

    def means(self, values: Floats) -> Floats:
        """Each group's mean, which is exact where its values are equal."""
        first = values[self.leaders]
        excess = np.bincount(self.numbers, values - first[self.numbers])
        return first + excess / np.bincount(self.numbers)
