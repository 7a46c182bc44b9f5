"""The products that fitting a linear model, and finding its sampling error, need."""

from abc import ABC, abstractmethod

import numpy as np

from simstudy.core.data import Floats, Ints, weighted
from simstudy.core.records import cached_property, record

LEAST_SHARE_TO_VIEW = 0.25
"""Copying fewer of a matrix's rows than this costs less than a product with all of them."""


@record
class ModelMatrix(ABC):
    """An intercept, then the columns less `centre`, which keeps sums of squares well conditioned.

    In the products, the last axis of `coefficients` is the columns, and that of `values` the rows.
    """

    n: int
    centre: Floats

    @property
    def width(self) -> int:
        return len(self.centre) + 1

    @abstractmethod
    def times(self, coefficients: Floats) -> Floats: ...

    @abstractmethod
    def transposed_times(self, values: Floats) -> Floats: ...

    @abstractmethod
    def gram(self, weights: Floats | None = None) -> Floats:
        """X'WX."""

    @abstractmethod
    def squared_lengths(self, transform: Floats) -> Floats:
        """|T x|^2 for each row x."""

    @abstractmethod
    def products_within(self, groups: Ints, weights: Floats, inverse: Floats) -> Floats:
        """x' M s for each row x, where s is the weighted sum of its group's rows."""

    @abstractmethod
    def copy_of(self, rows: Ints) -> "ModelMatrix": ...

    def take(self, rows: Ints) -> "ModelMatrix":
        if len(rows) < LEAST_SHARE_TO_VIEW * self.n:
            return self.copy_of(rows)
        return _RowsOf(len(rows), self.centre, self, rows)

    def merged(
        self, y: Floats, weights: Floats | None
    ) -> tuple["ModelMatrix", Floats, Floats | None]:
        """A regression with the same solution, in which a resample's copies of a row are one."""
        return self, y, weights


@record
class _RowsOf(ModelMatrix):
    """Some rows of a matrix. Predictions, which are all that a resample needs, copy nothing."""

    whole: ModelMatrix
    rows: Ints

    @cached_property
    def _copy(self) -> ModelMatrix:
        return self.whole.copy_of(self.rows)

    def times(self, coefficients: Floats) -> Floats:
        return self.whole.times(coefficients).take(self.rows, axis=-1)

    def transposed_times(self, values: Floats) -> Floats:
        return self._copy.transposed_times(values)

    def gram(self, weights: Floats | None = None) -> Floats:
        return self._copy.gram(weights)

    def squared_lengths(self, transform: Floats) -> Floats:
        return self._copy.squared_lengths(transform)

    def products_within(self, groups: Ints, weights: Floats, inverse: Floats) -> Floats:
        return self._copy.products_within(groups, weights, inverse)

    def copy_of(self, rows: Ints) -> ModelMatrix:
        return self.whole.copy_of(self.rows[rows])

    def merged(
        self, y: Floats, weights: Floats | None
    ) -> tuple[ModelMatrix, Floats, Floats | None]:
        """A GLM's score is linear in y, so copies count as their mean y at their total weight."""
        totals = np.bincount(self.rows, weights)
        distinct = (totals > 0).nonzero()[0]
        if len(distinct) == self.n:
            return self._copy, y, weights
        sums = np.bincount(self.rows, weighted(y, weights))
        merged_weights = totals.take(distinct).astype(float)
        return self.whole.copy_of(distinct), sums.take(distinct) / merged_weights, merged_weights
