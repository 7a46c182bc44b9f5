"""Quantiles of rows that have sampling weights."""

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.records import record

ROUNDING = 1e-6


@record
class RankedValues:
    """Values in order, each with the rank of its last copy.

    The lightest row counts once and the others in proportion, so the weights' scale is irrelevant.
    """

    values: Floats
    last_ranks: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "RankedValues":
        order = np.argsort(values)
        return cls(values[order], np.cumsum(weights[order] / weights.min()))

    def nearest(self, probability: float) -> float:
        """The value of rank round(n p), with halves to even (R's type 3)."""
        return float(self._of_rank(np.round(np.round(self.last_ranks[-1] * probability, 6))))

    def interpolated(self, probabilities: Floats) -> Floats:
        """Linear between the values around rank 1 + (n - 1) p (R's type 7)."""
        ranks, fractions = np.divmod(np.round(1 + (self.last_ranks[-1] - 1) * probabilities, 6), 1)
        below, above = self._of_rank(ranks), self._of_rank(ranks + 1)
        return np.asarray(below + fractions * (above - below))

    def _of_rank(self, ranks: Floats) -> Floats:
        return self.values.take(self.last_ranks.searchsorted(ranks - ROUNDING), mode="clip")
