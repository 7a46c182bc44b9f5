"""Inverse probability weighting of those who follow each regime."""

from dataclasses import replace

from simstudy.core.means import Means
from simstudy.estimators.fits import Fits
from simstudy.estimators.over_periods.models import with_models
from simstudy.estimators.over_periods.weights import PeriodWeights
from simstudy.estimators.weighted import with_weights
from simstudy.periods.histories import Histories


def weighted_followers(data: Histories, fits: Fits, limits: tuple[float, float] | None) -> Means:
    """sum(w Y) / sum(w) among each regime's followers (Hernan and Robins 2020, chapter 21)."""
    weighting = PeriodWeights.of(data, fits, limits)
    means = fits.estimand.summary.weighted(data, weighting.values, fits.arms)
    assert means.influence is not None
    if fits.stacks:
        means = replace(means, influence=means.influence + weighting.influence(means.influence))
    return with_models(with_weights(means, weighting), weighting.models)
