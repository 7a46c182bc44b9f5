"""Targeted maximum likelihood estimation."""

import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from simstudy.core.data import Data
from simstudy.core.means import Means
from simstudy.core.settings import AnyCase, Interval, Number
from simstudy.estimands.base import Estimand
from simstudy.estimators.aipw import unbiased_if_robust
from simstudy.estimators.fits import Fits
from simstudy.estimators.fluctuation import LinearPath, LogisticPath
from simstudy.estimators.over_periods.tmle import targeted_means
from simstudy.estimators.over_periods.weights import PeriodWeights
from simstudy.estimators.targeting import Targeting, Variant
from simstudy.estimators.weighted import WeightedEstimator, with_weights
from simstudy.periods.histories import Histories
from simstudy.weighting.populations import ALL

Clip = Annotated[Number, Field(gt=0, lt=0.5)]


class Tmle(WeightedEstimator):
    """The mean of Q*(1, W) - Q*(0, W), where logit Q* = logit Q + epsilon h.

    Y is scaled to [0, 1], and epsilon is fitted so that the residuals, weighted by 1 / P(A | W),
    sum to 0 (Gruber and van der Laan 2010). The `robust` SE is from the efficient influence curve.
    """

    variant: Annotated[Variant, AnyCase] = "weighted"
    """An epsilon for each arm, with 1 / P(A | W) as a weight or else as h; or one epsilon, with
    h = A / g - (1 - A) / (1 - g)."""
    fluctuation: Annotated[Literal["logistic", "linear"], AnyCase] = "logistic"
    """`linear` is Q* = Q + epsilon h, which may leave the outcome's range."""
    bounds: Interval | None = None
    """The main outcome's limits; by default its observed range."""
    clip: Clip | None = None
    """The first Q stays this share of the range inside the bounds. By default that is 0.0005, or a
    thousandth of the mean's distance from a bound if that is less."""
    floor: Annotated[Number, Field(ge=0, lt=0.5)] | None = None
    """The least P(A | W) in either arm. By default 5 / (sqrt(n) ln n), or a quarter of the arm's
    share of the rows if that is less; none if g is truncated or there is one epsilon."""

    options_over_periods = ("truncate", "bounds", "clip", "floor")
    proper_name = "TMLE"
    words = "targeted maximum likelihood estimation, which is doubly robust"
    option_words: ClassVar[Mapping[str, str]] = {
        "fluctuation": "a {} fluctuation",
        "floor": "a floor of {} on the probability of each arm",
    }

    def refusal(self, estimand: Estimand) -> str | None:
        if self.variant == "one_epsilon" and (estimand.is_ratio or estimand.population != ALL):
            return f"one epsilon does not target the {estimand.label}. Use `variant: weighted`."
        if self.variant == "one_epsilon" and len(estimand.estimated_arms) > 2:
            return "one epsilon does not target several arms. Use `variant: weighted`."
        return super().refusal(estimand)

    def estimate(self, data: Data, fits: Fits) -> Means:
        if isinstance(data, Histories):
            weights = PeriodWeights.of(data, fits, self.truncate, self._floors(data))
            return targeted_means(fits, weights, logistic_path(data, fits, self.bounds, self.clip))
        q, target = fits.q(), fits.target()
        weighting = fits.inverse_probabilities(self.truncate, self._floors(data))
        path = LinearPath()
        if self.fluctuation == "logistic":
            path = logistic_path(data, fits, self.bounds, self.clip)
        targeting = Targeting(data, q, weighting, path, self.variant, fits.observation())
        values = targeting.predictions.dot(target.shares)
        influence = target.deviations(targeting.predictions, values)
        if fits.stacks:
            influence += targeting.stacked_influence(target.shares)
        else:
            influence += targeting.weighted_residuals / target.total
        means = Means(values, unbiased_if_robust(influence, fits))
        return with_weights(means, fits.for_observed(weighting))

    def _floors(self, data: Data) -> tuple[float, ...] | None:
        """The least probability to divide by in each arm, if any."""
        if self.floor is not None or self.truncate is not None or self.variant == "one_epsilon":
            return (self.floor,) * len(data.arms) if self.floor else None
        # R's rule alone would level all of a rare arm's weights, and shrink its SE with them.
        usual = 5 / (math.sqrt(data.n) * math.log(data.n))
        totals = np.bincount(data.a.astype(np.intp), data.sampling.weights, len(data.arms))
        return tuple(min(usual, total / 4) for total in (totals / totals.sum()).tolist())


def logistic_path(
    data: Data, fits: Fits, bounds: tuple[float, float] | None, clip: float | None
) -> LogisticPath:
    """The logistic path for the observed outcomes. `bounds` apply only to the main outcome."""
    seen = slice(None) if len(fits.arms) > 1 else data.arms[fits.arms[0]]
    bounds = bounds if fits.is_main_outcome else None
    return LogisticPath.of(data.y[seen], bounds, clip, data.sampling_weights[seen])
