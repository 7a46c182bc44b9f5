"""From an outcome model's predictions to their means in the population."""

import math

from simstudy.core.data import Floats, extremes
from simstudy.core.means import Means
from simstudy.estimators.fits import Fits


def standardised_means(
    predictions: Floats, through_q: Floats | None, fits: Fits, leverage: Floats | float = 0.0
) -> Means:
    """Average the predictions over the population.

    `through_q` is each row's influence through the model. Without it there is no SE.
    """
    target = fits.target()
    values = predictions.dot(target.shares)
    if through_q is None:
        return Means(values)
    through_covariates = target.deviations(predictions, values)
    if not fits.stacks:
        unbiased = through_covariates / math.sqrt(1 - extremes(target.shares)[1])
        return Means(values, through_q, independent_influence=unbiased)
    return Means(values, through_q + through_covariates, leverage)
