"""What is measured in each arm: the outcome's mean, unless an estimand says otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.core.means import Means
from simstudy.weighting.follow_up import Dropout


@dataclass(frozen=True)
class Summary:
    """The outcome's mean. A subclass measures something else of its distribution.

    Estimators that only weight or match rows, and the truth, need nothing but `weighted`.
    """

    is_censored: ClassVar[bool] = False
    """Whether it is of a time to an event, which censoring may hide."""
    is_relative: ClassVar[bool] = False
    """Whether an arm's value means something only beside the reference's."""

    @property
    def is_mean(self) -> bool:
        """Whether it is the outcome's mean, which an outcome model predicts. No subclass is."""
        return type(self) is Summary

    def weighted(
        self, data: Data, weights: Floats, arms: Sequence[int], dropouts: Sequence[Dropout] = ()
    ) -> Means:
        """Each arm's weighted summary, with its influence values for known weights.

        Those values are also the summary's derivatives in the logarithms of the weights, which is
        all that a stacked SE needs of it. `dropouts` are any models of censoring to weight by.
        """
        values, influence = np.empty(len(arms)), np.zeros((len(arms), data.n))
        leverage = np.zeros(data.n)
        for index, arm in enumerate(arms):
            rows = data.arms[arm]
            y, shares = data.y[rows], weights[rows]
            shares /= shares.sum()
            values[index] = shares.dot(y)
            influence[index][rows], leverage[rows] = shares * (y - values[index]), shares
        return Means(values, influence, leverage)

    def events(self, data: Data) -> Floats | None:
        """The column that it is the mean of, were none censored. If that is 0/1, it is a risk."""
        return data.y if self.is_mean else None

    def feasible(self, values: Floats) -> Floats:
        """The nearest values that it can have."""
        return values

    def sample_problem(self, data: Data, arms: Sequence[int]) -> str | None:
        """Why this data set has no estimate of it, if so."""
        return None


MEAN = Summary()
