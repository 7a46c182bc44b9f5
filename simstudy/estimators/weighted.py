"""What the estimators that weight by the inverse probability of treatment share."""

from dataclasses import replace

import numpy as np

from simstudy.core.means import Means
from simstudy.core.settings import ProbabilityInterval
from simstudy.estimators.base import Estimator
from simstudy.weighting.base import Weights


class WeightedEstimator(Estimator):
    truncate: ProbabilityInterval | None = None
    """Cut g to these limits. Only a limit that bounds the population's weights acts: for the
    treated that is the upper one."""

    gains_by_cross_fitting = True
    takes_row_weights = True
    takes_several_arms = True
    missing_outcomes = "weighted"


def with_weights(means: Means, weighting: Weights) -> Means:
    """The means with the weights behind them, and what is known of those."""
    return replace(
        means,
        leverage=np.maximum(means.leverage, weighting.leverage),
        weights=weighting.values,
        details={**means.details, **weighting.details},
    )
