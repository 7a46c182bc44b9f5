"""What the estimators that can use any kind of weights share."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from simstudy.core.errors import SettingError, unknown
from simstudy.core.settings import AnyCase, Number
from simstudy.estimands.base import Estimand
from simstudy.estimators.fits import Fits
from simstudy.estimators.weighted import WeightedEstimator
from simstudy.learners.base import Learner
from simstudy.weighting.base import WeightingTask, Weights
from simstudy.weighting.capped import CappedWeights
from simstudy.weighting.registry import WEIGHTINGS

PROPENSITY = "propensity"


def _known_weighting(name: str) -> str:
    if name not in (known := [PROPENSITY, *WEIGHTINGS]):
        raise SettingError(unknown("weighting", name, known))
    return name


class AnyWeightsEstimator(WeightedEstimator):
    """An estimator whose weights may invert g or balance the covariates."""

    weighting: Annotated[str, AnyCase, AfterValidator(_known_weighting)] = PROPENSITY
    """`propensity` inverts g. `entropy` and `cbps` balance the terms of g's formula exactly."""
    cap: Annotated[Number, Field(ge=0.5, lt=1)] | None = None
    """Lower the weights above this quantile to it."""

    option_words: ClassVar[Mapping[str, str]] = {
        "weighting=entropy": "the weights found by entropy balancing",
        "weighting=cbps": "the weights from a covariate balancing propensity score",
        "cap": "the weights capped at their {} quantile",
    }

    @property
    def printed_name(self) -> str:
        if self.weighting == PROPENSITY or self.label or self.name:
            return super().printed_name
        return f"{super().printed_name} ({self.weighting} weights)"

    def refusal(self, estimand: Estimand) -> str | None:
        if self.weighting != PROPENSITY and estimand.population.untrimmed.needs_score:
            return (
                f"`weighting: {self.weighting}` does not estimate {estimand.name} "
                f"{estimand.population.words}, which rests on a fitted g. Remove `weighting`."
            )
        balancing = WEIGHTINGS.get(self.weighting)
        if balancing and len(estimand.estimated_arms) > 2 and not balancing.takes_several_arms:
            return f"`weighting: {self.weighting}` is for two arms. Use `entropy` or `propensity`."
        return super().refusal(estimand)

    def remarks(self, models: Mapping[str, Learner]) -> Iterator[str]:
        if self.weighting != PROPENSITY:
            yield "the weights balance the terms of g, in place of using its predictions"
            models = {role: model for role, model in models.items() if role != "g"}
        yield from super().remarks(models)

    def weights(self, fits: Fits) -> Weights:
        """Each row's weight, after any cap, and times any weight for a missing outcome."""
        data, population = fits.shared_fits.data, fits.estimand.population
        arms = tuple(fits.arms if len(fits.arms) == 1 else range(len(data.arms)))
        weights: Weights
        if self.weighting == PROPENSITY:
            weights = fits.inverse_probabilities(self.truncate)
        else:
            find = WEIGHTINGS[self.weighting].find
            weights = fits.shared_fits.once(
                (find, fits.models["g"].fingerprint, population, arms),
                lambda: find(WeightingTask(data, fits.g_design(), population, arms)),
            )
        varying = [arm for arm in arms if not population.is_arm(arm)]
        if self.cap and varying:
            weights = CappedWeights.of(weights, data, varying, self.cap)
        return fits.for_observed(weights)

    @model_validator(mode="after")
    def _truncates_only_g(self) -> Self:
        if self.truncate and self.weighting != PROPENSITY:
            problem = f"`weighting: {self.weighting}` has no g to cut. Use `trim` or `cap`."
            raise SettingError(problem, "truncate")
        return self
