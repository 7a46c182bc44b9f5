"""From the arms' means and their influence values to an estimand's estimate and SE."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simstudy.core.data import Floats, Ints, is_finite
from simstudy.core.errors import FitError
from simstudy.core.estimate import Estimate
from simstudy.core.means import Means
from simstudy.core.records import record
from simstudy.estimands.base import Estimand
from simstudy.kernels.cholesky import every, factorise

MOST_LEVERAGE = 0.9
"""A row that decides its own fit has no residual to inflate (Fay and Graubard 2001)."""
LEVERAGE_POWER = 0.75
"""Between HC2's 1/2, which covers too rarely in a trial of 20, and HC3's 1, which with a t interval
covers too often at n = 100."""


def by_independent_unit(
    means: Means, model_leverage: Floats | float | None = None
) -> Floats | None:
    """The influence values with a column for each row, or for each cluster of rows.

    A fit is drawn toward a row by that row's leverage h, which shrinks its residual. Given the
    leverage in the outcome model, each row's influence is divided by a power of 1 - h (MacKinnon
    and White 1985), where h is the greater of that and the estimator's own.
    """
    if (influence := means.influence) is None:
        return None
    if model_leverage is not None:
        leverage = np.minimum(np.maximum(model_leverage, means.leverage), MOST_LEVERAGE)
        influence = influence / (1 - leverage) ** LEVERAGE_POWER
    if means.clusters is not None:
        influence = np.array([np.bincount(means.clusters, row) for row in influence], dtype=float)
    if means.independent_influence is not None:
        influence = np.concatenate([influence, means.independent_influence], axis=1)
    return influence


def square_root(covariance: Floats) -> Floats:
    """A matrix L such that L L' is this covariance. It can stand in for influence values."""
    if not math.isfinite(covariance.sum()):
        raise FitError("the variance is not a finite number")
    return factorise(covariance, every(len(covariance)))


def satterthwaite_df(influence: Floats) -> float:
    """The degrees of freedom of sum(influence^2), as 2 mean^2 / variance (Satterthwaite 1946).

    They are about the number of rows that bear most of the variance.
    """
    squares = influence * influence
    if not (total := float(squares.sum())):
        return math.inf
    squares /= total
    spread = float(squares.dot(squares)) - 1 / len(squares)
    return min(2 / max(spread, 1e-300), len(squares) - 1)


def design_df(weights: Floats, arms: Sequence[Ints]) -> float:
    """The degrees of freedom if every row had the same variance (Bell and McCaffrey 2002).

    They are low where a few rows have most of an arm's weight, even if by chance those rows have
    small residuals.
    """
    squares = np.concatenate([(weights[rows] / weights[rows].sum()) ** 2 for rows in arms])
    return min(float(squares.sum() ** 2 / squares.dot(squares)), len(squares) - len(arms))


@record
class JointMeans:
    """The means of each outcome under each arm, and their influence by outcome, arm and unit.

    A t interval has at most `df` degrees of freedom. With `heavy_tails` it has fewer, where a few
    units' influence makes up most of the variance.
    """

    values: Floats
    influence: Floats | None
    df: float = math.inf
    heavy_tails: bool = False

    def estimate(self, estimand: Estimand) -> Estimate:
        """The estimand's contrast, with its SE by the delta method."""
        effects, gradients = estimand.contrast(self.values)
        if estimand.is_ratio and not is_finite(effects):
            risks = " and ".join(f"{value:.3g}" for value in self.values.flat)
            raise FitError(
                f"the {estimand.label} is undefined: the arms' risks are estimated at {risks}"
            )
        influence = None
        if self.influence is not None:
            influence = np.empty((len(effects), self.influence.shape[-1]))
            for outcome in range(len(effects)):
                gradients[outcome].dot(self.influence[outcome], influence[outcome])
        means, weights = None, np.array(estimand.outcome_weights)
        if not estimand.summary.is_relative:
            means = tuple(weights.dot(self.values).tolist())
        value, se, total, covariance = _weighted_sum(weights, effects, influence)
        df = self.df
        if self.heavy_tails and total is not None:
            df = min(df, satterthwaite_df(total))
        return Estimate(
            value,
            se,
            means,
            total,
            df,
            effects=effects,
            covariance=covariance,
            outcome_means=self.values if len(effects) > 1 else None,
        )


def combined(estimates: Sequence[Estimate], estimand: Estimand) -> Estimate:
    """Combine the outcomes' effects, for a method that gives those in place of the arms' means."""
    effects = np.array([each.value for each in estimates], dtype=float)
    given = [np.ravel(each.influence) for each in estimates if each.influence is not None]
    influence = np.array(given, dtype=float) if len(given) == len(estimates) else None
    value, se, _, covariance = _weighted_sum(np.array(estimand.outcome_weights), effects, influence)
    if len(estimates) > 1:
        return Estimate(value, se, effects=effects, covariance=covariance)
    (own,) = estimates
    se = se if math.isnan(own.se) else float(own.se)
    return replace(own, se=se, effects=effects, covariance=np.array([[se**2]]))


def _weighted_sum(
    weights: Floats, effects: Floats, influence: Floats | None
) -> tuple[float, float, Floats | None, Floats | None]:
    """The estimate, its SE, its influence values, and the covariance of the effects."""
    value = float(weights.dot(effects))
    if influence is None:
        return value, math.nan, None, None
    total = weights.dot(influence)
    return value, math.sqrt(total.dot(total)), total, influence.dot(influence.T)
