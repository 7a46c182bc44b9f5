"""What the estimators that weight by the inverse probability of treatment share."""

from dataclasses import replace

import numpy as np

from simstudy.core.means import Means
from simstudy.core.settings import ProbabilityInterval
from simstudy.estimators.base import Estimator
from simstudy.weighting.inverse import InverseProbabilities


class WeightedEstimator(Estimator):
    truncate: ProbabilityInterval | None = None
    """Cut g to these limits. Only a limit that bounds the population's weights acts: for the
    treated that is the upper one."""

    gains_by_cross_fitting = True
    takes_row_weights = True


def with_weights(means: Means, weighting: InverseProbabilities) -> Means:
    """The means with the weights behind them, and a count of any rows whose g was cut."""
    limited = weighting.limits or weighting.floors
    cut = int(np.count_nonzero(weighting.cut)) if limited else 0
    details = {**means.details, "rows_cut": cut} if cut else means.details
    return replace(means, weights=weighting.values, details=details)
