"""Regression adjustment, also called standardisation or the g-formula."""

from collections.abc import Callable

from simstudy.core.data import Data, Floats
from simstudy.core.means import Means
from simstudy.estimands.base import Estimand
from simstudy.estimators.base import Estimator, Role
from simstudy.estimators.curve_model import CurveModel
from simstudy.estimators.fits import Fits
from simstudy.estimators.outcome_model import OutcomeModel
from simstudy.estimators.over_periods.regression import iterated_means
from simstudy.estimators.standardising import standardised_means
from simstudy.periods.histories import Histories


class Regression(Estimator):
    """The mean of Q(1, W) - Q(0, W) (Robins 1986).

    A flexible Q has an SE only from `bootstrap`. The `robust` and `classical` variances are the
    delta method's, with W held fixed, plus var(Q1 - Q0) / n for the sampling of W.
    """

    uses = ("q",)
    predicts_curves = True
    options_over_periods = ()
    has_classical_se = True
    takes_row_weights = True
    takes_several_arms = True
    missing_outcomes = "predicted"
    proper_name = "Regression"
    words = (
        "standardisation (the g-formula), which averages the predicted outcomes under each "
        "treatment"
    )

    def roles(self, estimand: Estimand) -> tuple[Role, ...]:
        return ("q", "g") if estimand.population.needs_score else ("q",)

    def refusal(self, estimand: Estimand) -> str | None:
        if len(estimand.outcomes) > 1 and self.se == "classical" and not self.bootstrap:
            return "a classical SE lacks the covariance of two outcomes. Use `se: robust`."
        if estimand.summary.is_censored and self.se == "classical" and not self.bootstrap:
            return "a time to an event has no classical SE. Use `se: robust`."
        return super().refusal(estimand)

    def estimate(self, data: Data, fits: Fits) -> Means:
        if isinstance(data, Histories):
            return iterated_means(data, fits)
        return standardised(fits.predicted(), fits)


def standardised(
    q: OutcomeModel | CurveModel,
    fits: Fits,
    through_weights: Callable[[Floats], Floats | float] | None = None,
) -> Means:
    """The population's mean of Q under each treatment.

    For a weighted Q, `through_weights` turns the influence for known weights into their own.
    """
    if fits.se is None or not q.parametric:
        return standardised_means(q.values, None, fits)
    through_q = q.influence_on_each([fits.target().shares] * len(q.values), fits.se)
    if fits.stacks and through_weights:
        through_q = through_q + through_weights(through_q)
    return standardised_means(q.values, through_q, fits)
