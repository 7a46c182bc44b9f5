"""From the arms' means and their influence values to an estimand's estimate and SE."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.errors import FitError
from simstudy.core.estimate import Estimate
from simstudy.core.means import Means
from simstudy.estimands.base import Estimand

MOST_LEVERAGE = 0.75
"""A row that decides its own fit has no residual to inflate (Fay and Graubard 2001)."""


def by_independent_unit(means: Means, model_leverage: Floats | None = None) -> Floats | None:
    """The influence values with a column for each row, or for each cluster of rows.

    With the leverage that rows have in the fitted models, each is divided by 1 - its leverage. That
    is what leaving the row out would do to the estimate, as in the jackknife and HC3.
    """
    if (influence := means.influence) is None:
        return None
    if model_leverage is not None:
        influence = influence / (1 - np.minimum(model_leverage + means.leverage, MOST_LEVERAGE))
    if means.clusters is not None:
        influence = np.array([np.bincount(means.clusters, row) for row in influence], dtype=float)
    if means.independent_influence is not None:
        influence = np.concatenate([influence, means.independent_influence], axis=1)
    return influence


def square_root(covariance: Floats) -> Floats:
    """Values that stand in for influence values: their product with their transpose is this."""
    sds = np.sqrt(covariance.diagonal().clip(1e-300))
    variances, axes = np.linalg.eigh(covariance / np.outer(sds, sds))
    return np.asarray(sds[:, None] * axes * np.sqrt(variances.clip(0)))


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


@dataclass(frozen=True, eq=False)
class JointMeans:
    """The means of each outcome under each arm, and their influence by outcome, arm and unit."""

    values: Floats
    influence: Floats | None
    small_sample: bool = False

    def estimate(self, estimand: Estimand) -> Estimate:
        """The estimand's contrast, with its SE by the delta method."""
        effects, gradients = estimand.contrast(self.values)
        if estimand.is_ratio and not np.isfinite(effects).all():
            risks = " and ".join(f"{value:.3g}" for value in self.values.flat)
            raise FitError(
                f"the {estimand.label} is undefined: the arms' risks are estimated at {risks}"
            )
        influence = None
        if self.influence is not None:
            influence = (gradients[:, None] @ self.influence)[:, 0]
        has_means = estimand.summary.is_mean and len(effects) == 1
        means = tuple(self.values[0].tolist()) if has_means else None
        return _weighted_sum(estimand, effects, influence, self.small_sample, means)


def combined(estimates: Sequence[Estimate], estimand: Estimand) -> Estimate:
    """From a method that gives each outcome's effect itself, in place of the arms' means."""
    effects = np.array([each.value for each in estimates], dtype=float)
    given = [np.ravel(each.influence) for each in estimates if each.influence is not None]
    influence = np.array(given, dtype=float) if len(given) == len(estimates) else None
    found = _weighted_sum(estimand, effects, influence, small_sample=False)
    if len(estimates) > 1:
        return found
    (own,) = estimates
    se = found.se if math.isnan(own.se) else float(own.se)
    return replace(own, se=se, effects=effects, covariance=np.array([[se**2]]))


def _weighted_sum(
    estimand: Estimand,
    effects: Floats,
    influence: Floats | None,
    small_sample: bool,
    means: tuple[float, ...] | None = None,
) -> Estimate:
    weights = np.array(estimand.outcome_weights)
    value = float(weights.dot(effects))
    if influence is None:
        return Estimate(value, means=means, effects=effects)
    total = weights.dot(influence)
    return Estimate(
        value,
        math.sqrt(total.dot(total)),
        means,
        total,
        df=satterthwaite_df(total) if small_sample else math.inf,
        effects=effects,
        covariance=influence.dot(influence.T),
    )
