"""The unadjusted comparison."""

from dataclasses import replace

import numpy as np

from simstudy.core.data import Data
from simstudy.core.means import Means
from simstudy.core.sampling import SIMPLE
from simstudy.estimators.base import Estimator
from simstudy.estimators.fits import Fits


class Crude(Estimator):
    """The contrast of the arms as they are. A hazard ratio is from a Cox model.

    For means, the `robust` SE is Welch's: sqrt(s1^2 / n1 + s0^2 / n0).
    """

    uses = ()
    weights_only = True
    takes_row_weights = True

    def estimate(self, data: Data, fits: Fits) -> Means:
        means = fits.estimand.summary.weighted(data, data.sampling_weights, fits.arms)
        if fits.se != "robust" or means.influence is None or data.sampling is not SIMPLE:
            return means
        return replace(means, influence=means.influence / np.sqrt(1 - means.leverage))
