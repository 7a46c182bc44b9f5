"""The arrays of one boosted model, and the calls that take them through the kernels."""

from collections.abc import Iterator

import numpy as np

from simstudy.core.data import Bools, Floats
from simstudy.kernels.balance import ks_means
from simstudy.kernels.blocks import cut_into_blocks
from simstudy.kernels.boosting import grow, replay, trace
from simstudy.kernels.boosting_state import Leaves, Rows, Survey, Tallies, Trees
from simstudy.kernels.boosting_weighted import grow_weighted

WORK_PER_CALL = 50_000_000
"""Rows x columns x splits x trees in one call. Ctrl-C is noticed only between calls."""
BATCH = 32
"""The number of tree counts whose balance is measured side by side."""


class Ensemble:
    """Room for `trees` trees on these rows, of which `grown` exist so far."""

    def __init__(
        self, matrix: Floats, treated: Bools, trees: int, splits: int, weights: Floats | None = None
    ) -> None:
        self.columns = _columns(matrix)
        self.weights = np.ones(len(treated)) if weights is None else weights
        self.is_weighted = weights is not None
        self.first_odds = float(self.weights[treated].sum() / self.weights[~treated].sum())
        self.blocks = cut_into_blocks(self.columns, treated)
        self.rows = Rows.starting(treated, self.first_odds)
        self.survey = Survey.empty(self.blocks)
        self.leaves = Leaves.empty(splits)
        self.tallies = Tallies.empty(len(treated), splits, self.blocks)
        self.trees = Trees.empty(trees, splits)
        self.grown = 0

    def grow(self, count: int, shrinkage: float, min_leaf: int) -> Floats:
        """Add trees until there are `count`, and return the fitted odds."""
        state = self.blocks, self.rows, self.leaves, self.tallies, self.survey, self.trees
        for first, stop in self._calls(self.grown, count, self.columns):
            options = first, stop, shrinkage, min_leaf
            if self.is_weighted:
                grow_weighted(self.blocks, self.rows, self.weights, self.trees, *options)
            else:
                grow(*state, *options)
        self.grown = count
        return self.rows.odds.copy()

    def predict(self, matrix: Floats, count: int) -> Floats:
        """The odds that the first `count` trees give any rows."""
        columns = _columns(matrix)
        odds, leaf = np.full(len(matrix), self.first_odds), np.empty(len(matrix), np.uint8)
        for first, stop in self._calls(0, count, columns):
            replay(columns, self.trees, first, stop, odds, leaf)
        return odds

    def retrace(self, odds: Floats, low: int, high: int) -> Iterator[tuple[range, Floats]]:
        """From the fitted odds at `low` trees, those at each later count up to `high`.

        Yields batches of counts, with a column of odds for each.
        """
        odds, leaf = odds.copy(), np.empty(len(odds), np.uint8)
        for first in range(low, high, BATCH):
            counts = range(first + 1, min(first + BATCH, high) + 1)
            path = np.empty((len(odds), len(counts)))
            trace(self.columns, self.trees, first, odds, leaf, path)
            yield counts, path

    def ks_means(self, odds: Floats) -> Floats:
        """The mean KS distance between the weighted arms, for each column of fitted odds."""
        rows = self.blocks.rows.reshape(self.columns.shape)
        is_new = self.blocks.is_new.reshape(self.columns.shape)
        return ks_means(rows, is_new, self.rows.treated, self.weights, np.ascontiguousarray(odds))

    def _calls(self, first: int, stop: int, columns: Floats) -> Iterator[tuple[int, int]]:
        p, n = columns.shape
        step = max(WORK_PER_CALL // ((n + 1) * (p + 1) * self.trees.parent.shape[1]), 1)
        return ((start, min(start + step, stop)) for start in range(first, stop, step))


def _columns(matrix: Floats) -> Floats:
    """Always C-ordered and read-only, since numba compiles anew for each kind of array."""
    columns = np.ascontiguousarray(matrix.T)
    columns.setflags(write=False)
    return columns
