"""One boosted model: it holds the arrays, and calls the kernels of `boosting.py` on them."""

from collections.abc import Iterator

import numpy as np

from simstudy.core.data import Bools, Floats
from simstudy.kernels.balance import ks_means
from simstudy.kernels.blocks import cut_into_blocks
from simstudy.kernels.boosting import apply_trees, grow
from simstudy.kernels.boosting_state import Excursions, Leaves, MinLeaf, RowState, Snapshot, Trees

WORK_PER_CALL = 50_000_000
"""Rows x columns x splits x trees in one call. Ctrl-C is noticed only between calls."""
BATCH = 32
"""The number of tree counts whose balance is measured side by side."""


class Ensemble:
    """A model of up to `trees` trees, fitted to these rows. `grown` of them exist so far."""

    def __init__(
        self, matrix: Floats, treated: Bools, trees: int, splits: int, weights: Floats | None = None
    ) -> None:
        self.columns = _columns(matrix)
        self.rows = RowState.starting(treated, weights)
        self.weights = np.ones(len(treated)) if self.rows.weight is None else self.rows.weight
        self.first_odds = float(self.rows.odds[0])
        self.blocks = cut_into_blocks(self.columns, treated, self.weights)
        self.excursions = Excursions.empty(self.blocks)
        self.leaves = Leaves.empty(splits)
        self.snapshot = Snapshot.empty(len(treated), splits, self.blocks)
        self.trees = Trees.empty(trees, splits)
        self.grown = 0

    def grow(self, count: int, shrinkage: float, min_leaf: int) -> Floats:
        """Add trees until there are `count`, and return the fitted odds."""
        state = self.blocks, self.rows, self.leaves, self.snapshot, self.excursions, self.trees
        smallest = MinLeaf.of(min_leaf, self.weights)
        for first, stop in self._calls(self.grown, count, self.columns):
            grow(*state, first, stop, shrinkage, smallest)
        self.grown = count
        return self.rows.odds.copy()

    def predict(self, matrix: Floats, count: int) -> Floats:
        """The odds that the first `count` trees give any rows."""
        columns = _columns(matrix)
        odds, leaf = np.full(len(matrix), self.first_odds), np.empty(len(matrix), np.uint8)
        no_stages = np.empty((len(matrix), 0))
        for first, stop in self._calls(0, count, columns):
            apply_trees(columns, self.trees, first, stop, odds, leaf, no_stages)
        return odds

    def retrace(self, odds: Floats, low: int, high: int) -> Iterator[tuple[range, Floats]]:
        """The fitted odds at each count of trees up to `high`, given those at `low` trees.

        Yields batches of counts, with a column of odds for each.
        """
        odds, leaf = odds.copy(), np.empty(len(odds), np.uint8)
        for first in range(low, high, BATCH):
            counts = range(first + 1, min(first + BATCH, high) + 1)
            stages = np.empty((len(odds), len(counts)))
            apply_trees(self.columns, self.trees, first, counts[-1], odds, leaf, stages)
            yield counts, stages

    def ks_means(self, odds: Floats) -> Floats:
        """The mean KS distance between the weighted arms, for each column of fitted odds."""
        rows = self.blocks.rows.reshape(self.columns.shape)
        is_new = self.blocks.is_new.reshape(self.columns.shape)
        return ks_means(rows, is_new, self.rows.treated, self.weights, np.ascontiguousarray(odds))

    def _calls(self, first: int, stop: int, columns: Floats) -> Iterator[tuple[int, int]]:
        """Cut a range of trees into ranges that are each short enough for one call."""
        p, n = columns.shape
        step = max(WORK_PER_CALL // ((n + 1) * (p + 1) * self.trees.parent.shape[1]), 1)
        return ((start, min(start + step, stop)) for start in range(first, stop, step))


def _columns(matrix: Floats) -> Floats:
    """The transpose, C-ordered and read-only: numba compiles anew for each kind of array."""
    columns = np.ascontiguousarray(matrix.T)
    columns.setflags(write=False)
    return columns
