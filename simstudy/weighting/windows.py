"""Neighbours on a line, where each row's are a run of the sorted pool."""

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.core.records import record
from simstudy.kernels.neighbours import window_moments, window_shares


@record
class Windows:
    """Row `rows[i]` is paired with each of `pool[bounds[0, i]:bounds[1, i]]`."""

    rows: Ints
    pool: Ints
    bounds: Ints

    @property
    def size(self) -> Ints:
        return np.asarray(self.bounds[1] - self.bounds[0])

    def connections(self) -> Ints:
        """Pairs of rows, as columns, that together join each row to all of its neighbours."""
        start, stop = self.bounds
        opened, closed = (np.bincount(each, minlength=len(self.pool)) for each in (start, stop - 1))
        with_next = np.flatnonzero((opened - closed).cumsum())
        along = [self.pool[with_next], self.pool[with_next + 1]]
        return np.concatenate([[self.rows, self.pool[start]], along], axis=1)

    def shares(self) -> Floats:
        """For each of the pool, the sums of 1/m and 1/m^2 over the rows of m neighbours with it."""
        return window_shares(self.bounds, len(self.pool))

    def moments(self, values: Floats) -> Floats:
        """The mean of `values` over each row's neighbours, and their mean squared deviation."""
        return window_moments(values[self.pool], self.bounds)
