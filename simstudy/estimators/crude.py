"""The unadjusted comparison."""

from dataclasses import replace

import numpy as np

from simstudy.core.data import Data
from simstudy.core.means import Means
from simstudy.core.sampling import SIMPLE
from simstudy.estimators.base import Estimator
from simstudy.estimators.fits import Fits


class Crude(Estimator):
    """The contrast of the arms as they are: of means, or by Kaplan-Meier curves or a Cox model.

    For means, the `robust` SE is Welch's: sqrt(s1^2 / n1 + s0^2 / n0).
    """

    uses = ()
    weights_only = True
    options_over_periods = ()
    takes_row_weights = True
    takes_several_arms = True
    missing_outcomes = "weighted"
    proper_name = "Unadjusted"
    words = "comparing the arms without adjustment"

    def estimate(self, data: Data, fits: Fits) -> Means:
        if observation := fits.observation():
            means = fits.summarised(data.sampling_weights * observation.values)
            assert means.influence is not None
            return replace(
                means, influence=means.influence + observation.influence(means.influence)
            )
        means = fits.summarised(data.sampling_weights)
        welch = fits.se == "robust" and fits.estimand.summary.is_mean and data.sampling is SIMPLE
        if not welch or means.influence is None:
            return means
        return replace(means, influence=means.influence / np.sqrt(1 - means.leverage))
