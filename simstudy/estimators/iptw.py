"""Inverse probability of treatment weighting."""

from dataclasses import replace

from simstudy.core.data import Data
from simstudy.core.means import Means
from simstudy.estimators.any_weights import AnyWeightsEstimator
from simstudy.estimators.fits import Fits
from simstudy.estimators.over_periods.iptw import weighted_followers
from simstudy.estimators.weighted import with_weights
from simstudy.periods.histories import Histories


class Iptw(AnyWeightsEstimator):
    """The contrast of sum(w Y) / sum(w) in each arm, with w = 1 / P(A | W) (Hajek 1971).

    For a time to an event, the Kaplan-Meier curve or Cox model has these weights over the chance of
    no censoring so far. The `robust` SE is the HC0 sandwich.
    """

    uses = ("g",)
    weights_only = True
    options_over_periods = ("truncate",)
    weights_by_censoring = True
    proper_name = "IPTW"
    words = "inverse probability of treatment weighting, normalised in each arm"

    def estimate(self, data: Data, fits: Fits) -> Means:
        if isinstance(data, Histories):
            return weighted_followers(data, fits, self.truncate)
        weighting = self.weights(fits)
        means = fits.summarised(weighting.values)
        assert means.influence is not None
        if fits.stacks:
            means = replace(means, influence=means.influence + weighting.influence(means.influence))
        return with_weights(means, weighting)
