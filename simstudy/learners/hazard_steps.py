"""A fitted hazard as a chance at each of some times, which is how curves are computed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.core.data import Floats, Ints, Table
from simstudy.learners.hazard import FittedHazard
from simstudy.learners.risk_sets import sums_by

MOST_JUMPS, MERGED_STEPS = 2500, 1000
"""A baseline with more jumps than the first has its neighbouring ones merged into the second."""


@dataclass(frozen=True, eq=False)
class HazardSteps:
    """One model's hazard for the rows of `table`. The model was fitted to `fitted_rows` of `n`.

    At each of `times`, a row has the chance x / (1 + bend x), for x = its ratio times the step's
    size. The bend is 0 for one jump. For merged jumps it gives their product to the second order.
    """

    model: FittedHazard
    table: Table
    fitted_rows: Ints | slice

    @cached_property
    def ratios(self) -> Floats:
        return self.model.ratios(self.table)

    @cached_property
    def sizes(self) -> Floats:
        return sums_by(self._step_of_jump, self.model.jumps)

    @cached_property
    def bends(self) -> Floats:
        return (1 - sums_by(self._step_of_jump, self._shares**2)) / 2

    @cached_property
    def times(self) -> Floats:
        """The time of each step's median jump."""
        # Just under a half, or rounding would choose between two of an even number of equal jumps.
        middles = np.arange(len(self.sizes)) + 0.499999
        return self.model.times[self._shares.cumsum().searchsorted(middles)]

    def averaged(self, by_jump: Floats) -> Floats:
        """From values at the model's times, in the last axis, to their mean in each step."""
        starts = np.flatnonzero(np.diff(self._step_of_jump, prepend=-1))
        return np.asarray(np.add.reduceat(by_jump * self._shares, starts, axis=-1))

    def influence(self, by_row: Floats, by_step: Floats) -> Floats:
        """Each row's influence on estimates with these derivatives in log `ratios` and `sizes`."""
        by_jump = by_step[:, self._step_of_jump] * self._shares
        influence = np.zeros(by_row.shape)
        influence[:, self.fitted_rows] = self.model.influence(self.table, by_row, by_jump)
        return influence

    @cached_property
    def _step_of_jump(self) -> Ints:
        count = len(self.model.jumps)
        jumps = np.arange(count)
        return jumps if count <= MOST_JUMPS else jumps * MERGED_STEPS // count

    @cached_property
    def _shares(self) -> Floats:
        """Each jump's share of its step."""
        jumps = np.maximum(self.model.jumps, 1e-300)
        return jumps / sums_by(self._step_of_jump, jumps)[self._step_of_jump]
