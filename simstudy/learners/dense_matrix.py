"""Model matrices that hold every entry: in one array, or if they are large in blocks of rows."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import iadd

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.core.records import record
from simstudy.formula.design import SHARED_CELLS, Column, write_columns
from simstudy.learners.model_matrix import ModelMatrix

BLOCK_CELLS = 2**19
"""Blocks of rows this large stay in the processor's cache."""
FEWEST_ROWS_IN_BLOCK = 2048
KEPT_CELLS = 2**26
"""A larger matrix is rebuilt block by block at each use, and so needs no memory of its own."""
ROWS_FOR_CENTRE = 256


@record
class DenseMatrix(ModelMatrix):
    """A model matrix in one array, with a row of `transposed` for each of its columns."""

    transposed: Floats

    @classmethod
    def of(cls, columns: list[Column], n: int, centre: Floats | None = None) -> "DenseMatrix":
        """Build the matrix. Without a `centre`, it is centred on the mean of the first rows."""
        transposed = np.empty((len(columns) + 1, n))
        transposed[0], others = 1, transposed[1:]
        write_columns(columns, others)
        if centre is None:
            centre = np.add.reduce(others[:, :ROWS_FOR_CENTRE], axis=1) / min(n, ROWS_FOR_CENTRE)
        others -= centre[:, None]
        return cls(n, centre, transposed)

    def blocks(self) -> Iterator[tuple[slice, "DenseMatrix"]]:
        yield slice(None), self

    def copy_of(self, rows: Ints) -> "DenseMatrix":
        return DenseMatrix(len(rows), self.centre, self.transposed.take(rows, axis=1))

    def times(self, coefficients: Floats) -> Floats:
        return coefficients.dot(self.transposed)  # type: ignore[no-any-return]

    def transposed_times(self, values: Floats) -> Floats:
        return values.dot(self.transposed.T)  # type: ignore[no-any-return]

    def gram(self, weights: Floats | None = None) -> Floats:
        scaled = self.transposed if weights is None else self.transposed * np.sqrt(weights)
        return scaled.dot(scaled.T)  # type: ignore[no-any-return]

    def squared_lengths(self, transform: Floats) -> Floats:
        moved = transform.dot(self.transposed)
        return np.asarray(np.einsum("ji,ji->i", moved, moved))

    def products_within(self, groups: Ints, weights: Floats, inverse: Floats) -> Floats:
        return _products_within(self, groups, weights, inverse)


@record
class BlockedMatrix(ModelMatrix):
    """A model matrix whose products are put together from those of its `blocks()` of rows."""

    blocks: Callable[[], Iterator[tuple[slice, DenseMatrix]]]

    def copy_of(self, rows: Ints) -> DenseMatrix:
        whole = np.hstack([block.transposed for _, block in self.blocks()])
        return DenseMatrix(self.n, self.centre, whole).copy_of(rows)

    def times(self, coefficients: Floats) -> Floats:
        return np.concatenate([block.times(coefficients) for _, block in self.blocks()], axis=-1)

    def transposed_times(self, values: Floats) -> Floats:
        parts = (block.transposed_times(values[..., rows]) for rows, block in self.blocks())
        return reduce(iadd, parts)

    def gram(self, weights: Floats | None = None) -> Floats:
        parts = (
            block.gram(None if weights is None else weights[rows]) for rows, block in self.blocks()
        )
        return reduce(iadd, parts)

    def squared_lengths(self, transform: Floats) -> Floats:
        return np.concatenate([block.squared_lengths(transform) for _, block in self.blocks()])

    def products_within(self, groups: Ints, weights: Floats, inverse: Floats) -> Floats:
        return _products_within(self, groups, weights, inverse)


WrittenOut = DenseMatrix | BlockedMatrix


def written_out(columns: list[Column], n: int, centre: Floats | None = None) -> WrittenOut:
    """The matrix of these columns.

    With a `centre` it is for predictions, is used seldom, and is kept only if it is small.
    """
    width = len(columns) + 1
    length = max(BLOCK_CELLS // width, FEWEST_ROWS_IN_BLOCK)
    if n <= length:
        return DenseMatrix.of(columns, n, centre)
    limit = SHARED_CELLS
    if centre is None:
        centre, limit = _block(columns, slice(0, ROWS_FOR_CENTRE), None).centre, KEPT_CELLS
    blocks = partial(_blocks, columns, n, length, centre)
    return BlockedMatrix(n, centre, list(blocks()).__iter__ if n * width <= limit else blocks)


def _blocks(
    columns: list[Column], n: int, length: int, centre: Floats
) -> Iterator[tuple[slice, DenseMatrix]]:
    for start in range(0, n, length):
        rows = slice(start, min(start + length, n))
        yield rows, _block(columns, rows, centre)


def _block(columns: list[Column], rows: slice, centre: Floats | None) -> DenseMatrix:
    cut: list[Column] = [tuple(part[rows] for part in column) for column in columns]
    return DenseMatrix.of(cut, rows.stop - rows.start, centre)


def _products_within(matrix: WrittenOut, groups: Ints, weights: Floats, inverse: Floats) -> Floats:
    sums = np.zeros((matrix.width, groups.max() + 1))
    for rows, block in matrix.blocks():
        present, places = np.unique(groups[rows], return_inverse=True)
        sums[:, present] += [np.bincount(places, row) for row in block.transposed * weights[rows]]
    moved = inverse.dot(sums)
    pairs = ((each.transposed, moved.take(groups[rows], axis=1)) for rows, each in matrix.blocks())
    return np.concatenate([np.einsum("ji,ji->i", *pair) for pair in pairs])
