"""Augmented inverse probability weighting."""

import math
from collections.abc import Mapping
from typing import ClassVar

from simstudy.core.data import Data, Floats
from simstudy.core.means import Means
from simstudy.estimators.any_weights import AnyWeightsEstimator
from simstudy.estimators.fits import Fits
from simstudy.estimators.weighted import with_weights


class Aipw(AnyWeightsEstimator):
    """The mean of D = Q1 - Q0 + [A / g - (1 - A) / (1 - g)] (Y - QA).

    It is doubly robust (Robins, Rotnitzky and Zhao 1994). With cross-fitting it is double machine
    learning (Chernozhukov et al. 2018). The `robust` SE is sd(D) / sqrt(n).
    """

    normalise: bool | None = None
    """Scale each arm's weights to sum to 1. By default that is done, as in R's PSweight, for the
    overlap and matched populations."""

    predicts_curves = True
    weights_by_censoring = True
    proper_name = "AIPW"
    words = "augmented inverse probability weighting, which is doubly robust"
    option_words: ClassVar[Mapping[str, str]] = {
        "normalise=True": "weights normalised in each arm",
        "normalise=False": "weights not normalised",
    }

    def estimate(self, data: Data, fits: Fits) -> Means:
        q, weighting, target = fits.predicted(), self.weights(fits), fits.target()
        normalise = target.population.needs_score if self.normalise is None else self.normalise
        weights = data.in_arm.take(fits.arms, axis=0) * weighting.values
        shares = weights / (weights.sum(axis=1, keepdims=True) if normalise else target.total)
        corrections = shares * q.residuals
        predicted, corrected_by = q.values.dot(target.shares), corrections.sum(axis=1)
        values = predicted + corrected_by
        if normalise:
            corrections -= shares * corrected_by[:, None]
        influence = corrections + target.deviations(q.values, predicted if normalise else values)
        if fits.stacks:
            influence += weighting.influence(corrections)
            influence += q.influence_on_corrected(target.shares, shares)
        return with_weights(Means(values, unbiased_if_robust(influence, fits)), weighting)


def unbiased_if_robust(influence: Floats, fits: Fits) -> Floats:
    """Scale influence values for the `robust` SE, sd(D) / sqrt(n), whose SD has n - 1."""
    if fits.stacks or fits.data.sampling.clusters is not None:  # clusters have their own factor
        return influence
    return influence * math.sqrt(fits.data.n / (fits.data.n - 1))
