"""The influence values that every kind of matching shares."""

from simstudy.core.data import Floats
from simstudy.estimators.fits import Fits
from simstudy.weighting.score_trend import ScoreTrend


def matched_influence(influence: Floats, trend: ScoreTrend, fits: Fits, on_g: bool) -> Floats:
    """From the influence values for known weights to those of a matched comparison.

    Matching on g acts like weighting by it. So the fit of g bears on the residuals about the trend
    as it would through inverse probability weights, which gives the adjustment of Abadie and Imbens
    (2016) in a form that is never negative.
    """
    of_residuals, of_trend = trend.split(influence)
    through_g = fits.inverse_probabilities().influence(of_residuals) if on_g else 0.0
    return of_residuals + of_trend + through_g
