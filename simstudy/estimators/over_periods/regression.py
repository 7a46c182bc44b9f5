"""The g-formula over several periods."""

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.means import Means, SeForm
from simstudy.estimators.fits import Fits
from simstudy.estimators.over_periods.iterated import Iterated, greatest_leverage, models_of
from simstudy.estimators.over_periods.models import with_models
from simstudy.estimators.standardising import standardised_means
from simstudy.periods.histories import Histories


def iterated_means(data: Histories, fits: Fits) -> Means:
    """The mean of the first period's Q, where each Q is a regression of the next under the regime.

    The SE is from the estimating equations of all the regressions.
    """
    regimes, shares = [Iterated.of(data, fits, arm) for arm in fits.arms], fits.target().shares
    models, through_q = models_of(regimes), None
    if fits.se and all(model.parametric for model in models):
        through_q = np.array([_through_models(each, shares, fits.se) for each in regimes])
    predictions = np.array([each.predictions for each in regimes])
    means = standardised_means(predictions, through_q, fits, greatest_leverage(regimes))
    return with_models(means, models)


def _through_models(regime: Iterated, shares: Floats, se: SeForm) -> Floats:
    """Each row's influence through all the fits, each of which has the next as its response."""
    total, derivatives = np.zeros(len(shares)), shares
    for step in regime.steps:
        influence, derivatives = regime.through_model(step, derivatives * step.at_risk, se)
        total += influence
    return total
