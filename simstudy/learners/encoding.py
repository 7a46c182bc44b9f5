"""A model's columns as a compact matrix that does not depend on their units."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from simstudy.core.data import Floats, Table
from simstudy.formula.design import Column, Design

Matrix = Any
"""Rows by columns: a numpy array, or a scipy sparse matrix."""


@dataclass(frozen=True)
class Scale:
    """Column `index` of a design, as (x - centre) / unit. `sd` is that of the result."""

    index: int
    centre: float
    unit: float
    sd: float
    indicator: bool


@dataclass(frozen=True, eq=False)
class Encoding:
    """A way to scale a design's columns.

    A column with two values becomes 1 at the rarer and 0 at the other, so it stays sparse.

    Columns are converted one at a time: a large cohort has no room for a float64 copy.
    """

    design: Design
    scales: tuple[Scale, ...]

    @classmethod
    def fit(cls, design: Design, table: Table) -> "Encoding":
        scales = (_scale(i, _values(column)) for i, column in enumerate(design.columns(table)))
        return cls(design, tuple(scale for scale in scales if scale))

    def dense(self, table: Table) -> Matrix:
        matrix = np.empty((table.n, len(self.scales)), np.float32, order="F")
        for column, (scale, values) in zip(matrix.T, self._columns(table), strict=True):
            column[:] = (values - scale.centre) / scale.unit
        return matrix

    def sparse(self, table: Table, dtype: DTypeLike) -> Matrix:
        """The matrix, compressed by column. Only an indicator's zeros are absent.

        XGBoost reads an absent entry as missing. Without constraints that splits an indicator
        just as 0 would, but it would take the zeros of any other column out of their order.
        """
        from scipy.sparse import csc_matrix

        every_row = np.arange(table.n, dtype=np.int32)
        rows, entries = [every_row[:0]], [np.empty(0, dtype)]
        for scale, values in self._columns(table):
            stored = np.flatnonzero(values != scale.centre) if scale.indicator else slice(None)
            rows.append(every_row[stored])
            entries.append(((values[stored] - scale.centre) / scale.unit).astype(dtype))
        starts = np.cumsum([len(part) for part in rows])
        shape = table.n, len(self.scales)
        return csc_matrix((np.concatenate(entries), np.concatenate(rows), starts), shape)

    def _columns(self, table: Table) -> Iterator[tuple[Scale, Floats]]:
        columns = self.design.columns(table)
        return ((scale, _values(columns[scale.index])) for scale in self.scales)


def _values(column: Column) -> Floats:
    return reduce(np.multiply, map(np.asarray, column))


def _scale(index: int, values: Floats) -> Scale | None:
    first = values[0]
    others = values[values != first]
    if not len(others):
        return None
    if (others != others[0]).any():
        return Scale(index, values.mean(), values.std(), 1.0, indicator=False)
    share, other = len(others) / len(values), others[0]
    common, rare = (first, other) if (share, first) < (0.5, other) else (other, first)
    return Scale(index, common, rare - common, np.sqrt(share * (1 - share)), indicator=True)
