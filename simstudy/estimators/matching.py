"""Matching with replacement, on the propensity score or on the covariates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from simstudy.core.data import Data, Floats
from simstudy.core.errors import FitError
from simstudy.core.means import Means
from simstudy.core.settings import AnyCase, Count, Number
from simstudy.estimands.base import Estimand
from simstudy.estimators.base import Role
from simstudy.estimators.fits import Fits
from simstudy.estimators.matched import MatchingEstimator, matched_influence, unmatched_flags
from simstudy.estimators.outcome_model import OutcomeModel
from simstudy.weighting.distances import Distance, MahalanobisDistance, ScoreDistance, exact_groups
from simstudy.weighting.matches import Matches
from simstudy.weighting.populations import ALL, CONTROLS, TREATED
from simstudy.weighting.score import Target, finite_logit
from simstudy.weighting.trend import UNUSED, MatchedTrend

FOCAL_ARMS = {ALL: (0, 1), TREATED: (1,), CONTROLS: (0,)}
NEIGHBOURS = 2
STACKED_FORMS = ("corrected", "stacked")


class Matching(MatchingEstimator):
    """The mean difference between each row and its nearest matches in the other arm.

    Matches are drawn with replacement and ties are kept. The `robust` SE is that of Abadie and
    Imbens (2006) for the population effect, with each row's variance from its 2 nearest neighbours.
    """

    distance: Annotated[Literal["propensity", "mahalanobis"], AnyCase] = "propensity"
    """The difference in logit g, or the Mahalanobis distance between the covariates."""
    matches: Annotated[Count, Field(le=1000)] = 1
    """How many nearest rows of the other arm each row is matched with, besides ties."""
    tolerance: Annotated[Number, Field(ge=0)] = 1e-5
    """Squared distances, in SDs, that differ by less than this are ties."""

    uses: ClassVar[tuple[Role, ...]] = ("g",)
    revision = 2
    populations = tuple(FOCAL_ARMS)
    weights_only: ClassVar[bool] = True
    weights_by_censoring = True
    has_classical_se = True
    bootstrap_refusal = (
        "the bootstrap is not valid for matching with replacement (Abadie and Imbens 2008)."
    )
    proper_name = "Matching"
    words = (
        "{matches}:1 nearest-neighbour matching on {distance}, with replacement and keeping ties"
    )
    option_words: ClassVar[Mapping[str, str]] = {
        "distance=propensity": "the logit of the propensity score",
        "distance=mahalanobis": "the Mahalanobis distance",
        "se=robust": "the estimator of Abadie and Imbens (2006), with normal intervals",
    }

    def roles(self, estimand: Estimand) -> tuple[Role, ...]:
        return tuple(role for role in self.uses if role != "g" or self.distance == "propensity")

    def refusal(self, estimand: Estimand) -> str | None:
        if self.weights_only and not (estimand.summary.is_mean or self.se in STACKED_FORMS):
            return f"{self.method} has no {self.se} SE for a time to an event. Use `se: stacked`."
        return super().refusal(estimand)

    def estimate(self, data: Data, fits: Fits) -> Means:
        matches, q = self._matches(fits), self.correction(fits)
        target = Target(matches.focal, fits.estimand.population)
        if q is None:
            means = fits.summarised(matches.weights * (matches.weights > UNUSED))
        else:
            shares = data.in_arm * (matches.weights / matches.count)
            corrections, predicted = shares * q.residuals, q.values.dot(target.shares)
            means = Means(predicted + corrections.sum(axis=1), corrections)
        of_residuals, left_out = means.influence, matches.unmatched
        assert of_residuals is not None
        means = replace(
            means,
            influence=None,
            weights=matches.weights,
            sets=matches.sets,
            flags=unmatched_flags(left_out, left_out + matches.count, "rows have no match"),
            details={**means.details, **({"rows_unmatched": left_out} if self.exact else {})},
        )
        if not fits.stacks:
            return means
        trend = fits.shared(MatchedTrend, matches, lambda: _trend(data, matches))
        on_g = self.distance == "propensity"
        parts = trend.split(of_residuals, None if on_g else matches.seen_from)
        influence = matched_influence(parts, fits, on_g)
        if q is not None:
            influence += target.deviations(q.values, predicted)
            influence += q.influence_on_each(target.shares - shares, "stacked")
        return replace(means, influence=influence, leverage=trend.leverage)

    def covariance(self, outcomes: Sequence[Fits]) -> Floats:
        q, residuals = np.zeros((len(outcomes), 2, outcomes[0].data.n)), []
        for index, fits in enumerate(outcomes):
            if (model := self.correction(fits)) is not None:
                q[index] = model.values
            residuals.append(fits.data.y if model is None else np.add(*model.residuals))
        neighbours = 0 if self.se == "classical" else NEIGHBOURS
        return self._matches(outcomes[0]).covariance(q, np.array(residuals), neighbours)

    def correction(self, fits: Fits) -> OutcomeModel | None:
        """The model that corrects for the distance to a match. Plain matching has none."""
        return None

    def _matches(self, fits: Fits) -> Matches:
        data, g = fits.data, fits.g() if self.distance == "propensity" else None
        focal_arms = FOCAL_ARMS[fits.estimand.population]

        def find() -> Matches:
            return Matches.find(self._distance(data, g), data.arms, self.matches, focal_arms)

        return fits.shared((Matches, self.matches, self.tolerance, self.exact, focal_arms), g, find)

    def _distance(self, data: Data, g: Floats | None) -> Distance:
        groups = exact_groups(data, self.exact)
        if g is not None:
            return ScoreDistance(finite_logit(g), self.tolerance, groups)
        if not (data.covariates or self.exact):
            raise FitError("Mahalanobis matching needs `covariates`")
        return MahalanobisDistance.of(data.w, self.tolerance, groups)


def _trend(data: Data, matches: Matches) -> MatchedTrend:
    terms, groups = matches.distance.trend_terms(matches.weights), matches.distance.groups
    return MatchedTrend.of(data, terms, matches.weights, matches.focal, groups)
