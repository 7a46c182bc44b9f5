"""What is measured in each arm: the outcome's mean, unless an estimand says otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.core.means import Means


@dataclass(frozen=True)
class Summary:
    """The outcome's mean. A subclass measures something else of its distribution.

    Estimators that only weight or match rows, and the truth, need nothing but `weighted`.
    """

    is_mean: ClassVar[bool] = True
    """Whether it is a mean of something in each row, which an outcome model can predict."""

    def weighted(self, data: Data, weights: Floats, arms: Sequence[int]) -> Means:
        """Each arm's weighted summary, with its influence values for known weights.

        Those values are also the summary's derivatives in the logarithms of the weights, which is
        all that a stacked SE needs of it.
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


MEAN = Summary()
