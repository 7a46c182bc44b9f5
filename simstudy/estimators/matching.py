"""Propensity score matching with replacement."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from simstudy.core.data import Data, Floats
from simstudy.core.means import Means
from simstudy.core.settings import Count, Number
from simstudy.estimands.base import Estimand
from simstudy.estimators.base import Estimator, Role
from simstudy.estimators.fits import Fits
from simstudy.estimators.matched import matched_influence
from simstudy.estimators.outcome_model import OutcomeModel, residuals_by_arm
from simstudy.weighting.matches import Matches, finite_logit
from simstudy.weighting.populations import ALL, CONTROLS, TREATED
from simstudy.weighting.score_trend import ScoreTrend

FOCAL_ARMS = {ALL: (0, 1), TREATED: (1,), CONTROLS: (0,)}
NEIGHBOURS = 2


class Matching(Estimator):
    """The mean difference between each row and its nearest matches on logit g in the other arm.

    Matches are drawn with replacement and ties are kept. The `robust` SE is that of Abadie and
    Imbens (2006) for the population effect, with each row's variance from its 2 nearest neighbours.
    """

    matches: Annotated[Count, Field(le=1000)] = 1
    """How many nearest rows of the other arm each row is matched with, besides ties."""
    tolerance: Annotated[Number, Field(ge=0)] = 1e-5
    """Squared distances, in SDs of the score, that differ by less than this are ties."""

    uses: ClassVar[tuple[Role, ...]] = ("g",)
    populations = tuple(FOCAL_ARMS)
    has_classical_se = True
    robust_se_takes_clusters = False
    bootstrap_refusal = (
        "the bootstrap is not valid for matching with replacement (Abadie and Imbens 2008)."
    )

    def refusal(self, estimand: Estimand) -> str | None:
        if len(estimand.arms) < 2:
            return f"{self.method} does not estimate {estimand.name}."
        return super().refusal(estimand)

    def estimate(self, data: Data, fits: Fits) -> Means:
        matches, q, target = self._matches(fits), self.correction(fits), fits.target()
        predictions = np.zeros((2, data.n)) if q is None else q.values
        shares = data.in_arm * (matches.weights / target.total)
        corrections = shares * residuals_by_arm(data, fits.arms, predictions)
        predicted, corrected_by = predictions.dot(target.shares), corrections.sum(axis=1)
        if not fits.stacks:
            return Means(predicted + corrected_by, weights=matches.weights)
        trend = fits.shared(
            ScoreTrend,
            matches,
            lambda: ScoreTrend.of(data, matches.z, matches.weights, matches.focal),
        )
        influence = matched_influence(corrections, trend, fits, on_g=True)
        if q is not None:
            influence += target.deviations(predictions, predicted)
            influence += q.influence_on_each(target.shares - shares, "stacked")
        return Means(predicted + corrected_by, influence, trend.leverage, weights=matches.weights)

    def covariance(self, outcomes: Sequence[Fits]) -> Floats:
        models = [self.correction(fits) for fits in outcomes]
        data = outcomes[0].data
        q = np.array([np.zeros((2, data.n)) if each is None else each.values for each in models])
        residuals = np.array([fits.data.y for fits in outcomes]) - (q * data.in_arm).sum(axis=1)
        neighbours = 0 if self.se == "classical" else NEIGHBOURS
        return self._matches(outcomes[0]).covariance(q, residuals, neighbours)

    def correction(self, fits: Fits) -> OutcomeModel | None:
        """The model that corrects for the distance between a row and its match: none."""
        return None

    def _matches(self, fits: Fits) -> Matches:
        g, options = fits.g(), (self.matches, self.tolerance, FOCAL_ARMS[fits.estimand.population])
        return fits.shared(
            (Matches, options), g, lambda: Matches.find(finite_logit(g), fits.data, *options)
        )
