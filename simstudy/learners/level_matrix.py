"""A model matrix whose categorical columns have too many levels to write out."""

from functools import reduce
from typing import Any

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.core.records import record
from simstudy.formula.design import Column, Indicator, check_width
from simstudy.learners.dense_matrix import WrittenOut, written_out
from simstudy.learners.model_matrix import ModelMatrix

ROWS_AT_ONCE = 4096


def matrix_of(columns: list[Column], n: int, centre: Floats | None = None) -> ModelMatrix:
    """The matrix of these columns. Predictions pass the fitted matrix's `centre`."""
    if Indicator in {type(part) for column in columns for part in column}:
        return LevelMatrix.of(columns, n, centre)
    return written_out(columns, n, centre)


@record
class LevelMatrix(ModelMatrix):
    """X = D + S: the columns `dense_places` are those of `dense`, and the rest are indicators.

    S, which is `sparse`, has X's whole width and is not centred. A row has one entry in it for each
    categorical term, however many levels there are.
    """

    dense: WrittenOut
    dense_places: Ints
    sparse: Any

    @classmethod
    def of(cls, columns: list[Column], n: int, centre: Floats | None) -> "LevelMatrix":
        check_width(columns)
        plain = [index for index, column in enumerate(columns) if _first_indicator(column) is None]
        its_centre = None if centre is None else centre[plain]
        dense = written_out([columns[index] for index in plain], n, its_centre)
        centre = np.zeros(len(columns))
        centre[plain] = dense.centre
        return cls(n, centre, dense, np.array([-1, *plain]) + 1, _sparse_part(columns, n))

    def copy_of(self, rows: Ints) -> "LevelMatrix":
        dense = self.dense.copy_of(rows)
        return LevelMatrix(len(rows), self.centre, dense, self.dense_places, self.sparse[rows])

    def times(self, coefficients: Floats) -> Floats:
        total = self.dense.times(coefficients[..., self.dense_places])
        total += (self.sparse @ coefficients.reshape(-1, self.width).T).T.reshape(total.shape)
        return total

    def transposed_times(self, values: Floats) -> Floats:
        total: Floats = (values.reshape(-1, self.n) @ self.sparse).reshape(*values.shape[:-1], -1)
        total[..., self.dense_places] = self.dense.transposed_times(values)
        return total

    def gram(self, weights: Floats | None = None) -> Floats:
        weighted, places = self._weighted(weights), self.dense_places
        total: Floats = (self.sparse.T @ weighted).toarray()
        between = sum(block.transposed @ weighted[rows] for rows, block in self.dense.blocks())
        total[places] = between
        total[:, places] = total[places].T
        total[np.ix_(places, places)] = self.dense.gram(weights)
        return total

    def squared_lengths(self, transform: Floats) -> Floats:
        """x' M x, where M = T'T, is d' M d + 2 d' M s + s' M s."""
        inverse, places = transform.T.dot(transform), self.dense_places
        to_dense, within_dense = inverse[:, places], inverse[np.ix_(places, places)]
        lengths = self._sparse_squares(inverse)
        for rows, block in self.dense.blocks():
            moved = block.times(within_dense) + 2 * (self.sparse[rows] @ to_dense).T
            lengths[rows] += np.einsum("ji,ji->i", block.transposed, moved)
        return lengths

    def products_within(self, groups: Ints, weights: Floats, inverse: Floats) -> Floats:
        """Computed a few groups at a time, as the sums of all would be as large as the matrix."""
        order, products = np.argsort(groups, kind="stable"), np.empty(self.n)
        ordered = groups[order]
        starts = np.unique(np.searchsorted(ordered, ordered[::ROWS_AT_ONCE]))
        whole = self._all_sparse()
        for rows in np.split(order, starts[1:]):
            x, places = whole[rows], np.unique(groups[rows], return_inverse=True)[1]
            members = _compressed(weights[rows], places, np.arange(len(rows)), None)
            moved = (members @ x) @ inverse
            entries = x.tocoo()
            terms = entries.data * moved[places[entries.row], entries.col]
            products[rows] = np.bincount(entries.row, terms, len(rows))
        return products

    def _weighted(self, weights: Floats | None) -> Any:
        if weights is None:
            return self.sparse
        weighted = self.sparse.copy()
        weighted.data *= weights.repeat(np.diff(weighted.indptr))
        return weighted

    def _sparse_squares(self, inverse: Floats) -> Floats:
        """s' M s for each row, as a sum over the pairs of its few entries."""
        sparse, squares = self.sparse, np.zeros(self.n)
        counts = np.diff(sparse.indptr)
        for later in range(counts.max()):
            rows = np.flatnonzero(counts > later)
            one = sparse.indptr[rows] + later
            for earlier in range(later + 1):
                other = sparse.indptr[rows] + earlier
                product = inverse[sparse.indices[one], sparse.indices[other]]
                product *= sparse.data[one] * sparse.data[other]
                squares[rows] += product if earlier == later else 2 * product
        return squares

    def _all_sparse(self) -> Any:
        values = np.hstack([block.transposed for _, block in self.dense.blocks()])
        rows, places = np.broadcast_arrays(np.arange(self.n), self.dense_places[:, None])
        dense = _compressed(values.ravel(), rows.ravel(), places.ravel(), self.sparse.shape)
        return dense + self.sparse


def _first_indicator(column: Column) -> Indicator | None:
    return next((part for part in column if isinstance(part, Indicator)), None)


def _sparse_part(columns: list[Column], n: int) -> Any:
    """The indicator columns as a sparse matrix. Each is computed only in its level's rows."""
    values, rows, places = [], [], []
    for place, column in enumerate(columns, 1):
        if (indicator := _first_indicator(column)) is not None:
            its_rows = indicator.rows
            others = (np.asarray(part[its_rows]) for part in column if part is not indicator)
            its_values = reduce(np.multiply, others, np.ones(len(its_rows)))
            stored = its_values != 0
            values.append(its_values[stored])
            rows.append(its_rows[stored])
            places.append(np.full(len(rows[-1]), place))
    entries = np.concatenate(values), np.concatenate(rows), np.concatenate(places)
    return _compressed(*entries, shape=(n, len(columns) + 1))


def _compressed(values: Floats, rows: Ints, places: Ints, shape: tuple[int, int] | None) -> Any:
    from scipy.sparse import csr_array

    return csr_array((values, (rows, places)), shape=shape)
