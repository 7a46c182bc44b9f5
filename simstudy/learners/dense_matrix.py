"""A model matrix that holds every entry, in blocks of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import starmap
from operator import iadd

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.formula.design import SHARED_CELLS, Column, write_columns
from simstudy.learners.model_matrix import ModelMatrix

BLOCK_CELLS = 2**19
"""Blocks of rows this large stay in the processor's cache."""
KEPT_CELLS = 2**26
"""A larger matrix is rebuilt block by block at each use, and so needs no memory of its own."""
ROWS_FOR_CENTRE = 256


@dataclass(frozen=True, eq=False)
class DenseMatrix(ModelMatrix):
    """A model matrix in blocks. `blocks()` gives consecutive rows, each block transposed."""

    blocks: Callable[[], Iterator[tuple[slice, Floats]]]

    @classmethod
    def of(cls, columns: list[Column], n: int, centre: Floats | None = None) -> "DenseMatrix":
        """Build the matrix. Without a `centre`, it is centred on the mean of the first rows.

        With one, the matrix is for predictions, is used seldom, and is kept only if it is small.
        """
        cells, limit = n * (len(columns) + 1), SHARED_CELLS
        if centre is None:
            centre, limit = _first_means(columns), KEPT_CELLS
        blocks = partial(_build, columns, n, centre)
        return cls(n, centre, list(blocks()).__iter__ if cells <= limit else blocks)

    def copy_of(self, rows: Ints) -> "DenseMatrix":
        parts = [block for _, block in self.blocks()]
        whole = parts[0] if len(parts) == 1 else np.hstack(parts)
        taken = [(slice(None), whole.take(rows, axis=1))]
        return DenseMatrix(len(rows), self.centre, taken.__iter__)

    def times(self, coefficients: Floats) -> Floats:
        parts = [coefficients.dot(block) for _, block in self.blocks()]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def transposed_times(self, values: Floats) -> Floats:
        parts: list[Floats] = [values[..., rows].dot(block.T) for rows, block in self.blocks()]
        return reduce(iadd, parts)

    def gram(self, weights: Floats | None = None) -> Floats:
        def of_block(rows: slice, block: Floats) -> Floats:
            scaled = block if weights is None else block * np.sqrt(weights[rows])
            return np.asarray(scaled.dot(scaled.T))

        return reduce(iadd, starmap(of_block, self.blocks()))

    def squared_lengths(self, transform: Floats) -> Floats:
        moved = (transform.dot(block) for _, block in self.blocks())
        return np.concatenate([np.einsum("ji,ji->i", each, each) for each in moved])

    def products_within(self, groups: Ints, weights: Floats, inverse: Floats) -> Floats:
        sums = np.zeros((self.width, groups.max() + 1))
        for rows, block in self.blocks():
            present, places = np.unique(groups[rows], return_inverse=True)
            sums[:, present] += [np.bincount(places, row) for row in block * weights[rows]]
        moved = inverse.dot(sums)
        pairs = ((block, moved.take(groups[rows], axis=1)) for rows, block in self.blocks())
        return np.concatenate([np.einsum("ji,ji->i", *pair) for pair in pairs])


def _first_means(columns: list[Column]) -> Floats:
    first = np.empty((len(columns), min(len(columns[0][0]), ROWS_FOR_CENTRE) if columns else 1))
    write_columns(_cut(columns, slice(ROWS_FOR_CENTRE)), first)
    return np.asarray(first.sum(axis=1) / first.shape[1])


def _build(columns: list[Column], n: int, centre: Floats) -> Iterator[tuple[slice, Floats]]:
    width = len(columns) + 1
    length = max(BLOCK_CELLS // width, 2048)
    for start in range(0, max(n, 1), length):
        rows = slice(start, min(start + length, n))
        block = np.empty((width, rows.stop - start))
        block[0] = 1
        write_columns(columns if length >= n else _cut(columns, rows), block[1:])
        block[1:] -= centre[:, None]
        yield rows, block


def _cut(columns: list[Column], rows: slice) -> list[Column]:
    return [tuple(part[rows] for part in column) for column in columns]
