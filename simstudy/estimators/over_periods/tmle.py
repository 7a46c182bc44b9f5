"""Longitudinal targeted maximum likelihood estimation (van der Laan and Gruber 2012)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.means import Means
from simstudy.estimators.aipw import unbiased_if_robust
from simstudy.estimators.fits import Fits
from simstudy.estimators.fluctuation import LinearPath
from simstudy.estimators.over_periods.iterated import Iterated, Step, greatest_leverage, models_of
from simstudy.estimators.over_periods.models import with_models
from simstudy.estimators.over_periods.weights import PeriodWeights
from simstudy.estimators.weighted import with_weights


def targeted_means(fits: Fits, weighting: PeriodWeights, path: LinearPath) -> Means:
    """Iterated expectations, with each Q moved until its followers' weighted residuals sum to 0.

    The efficient influence curve is Q*_1 - mean + the sum over periods of w_t (Q*_t+1 - Q*_t).
    """
    target = fits.target()
    targeted = [_Targeted(fits, weighting, path, arm) for arm in fits.arms]
    regimes = [each.regime for each in targeted]
    predictions = np.array([each.predictions for each in regimes])
    values = predictions.dot(target.shares)
    influence = target.deviations(predictions, values)
    if fits.stacks:
        through_q, residuals = zip(*(each.stacked(target.shares) for each in targeted), strict=True)
        decisions = [step.stage.last for step in regimes[0].steps]
        by_decision = dict(zip(decisions, np.swapaxes(residuals, 0, 1), strict=True))
        influence += np.array(through_q) + sum(by_decision.values())
        influence += weighting.influence_by_decision(by_decision)
    else:
        for row, each in zip(influence, targeted, strict=True):
            row += sum(map(each.weighted_residuals, each.regime.steps)) / target.total
    means = Means(values, unbiased_if_robust(influence, fits), greatest_leverage(regimes))
    return with_models(with_weights(means, weighting), [*weighting.models, *models_of(regimes)])


@dataclass(frozen=True, eq=False)
class _Targeted:
    """One regime's regressions, each with its own epsilon."""

    fits: Fits
    weighting: PeriodWeights
    path: LinearPath
    arm: int

    @cached_property
    def regime(self) -> Iterated:
        return Iterated.of(self.weighting.data, self.fits, self.arm, self._updated)

    def weighted_residuals(self, step: Step) -> Floats:
        return self._weights(step) * (step.response - step.updated)

    def stacked(self, shares: Floats) -> tuple[Floats, list[Floats]]:
        """Each row's influence through the Qs, and that through each step's epsilon.

        As in one period, whatever adds to a step's sum of weighted residuals moves its epsilon, and
        so the mean by `gain`. The next step's Q* is this one's response, so counts in both ways.
        """
        through_q, residuals, derivatives = np.zeros(len(shares)), [], shares
        for step in self.regime.steps:
            derivatives, weights = derivatives * step.at_risk, self._weights(step)
            slopes, start_slopes = self.path.slopes(step.q, step.updated)
            gain = np.sum(derivatives * slopes) / max(np.sum(weights * slopes), 1e-300)
            residuals.append(gain * self.weighted_residuals(step))
            in_q = (derivatives - gain * weights) * slopes * start_slopes
            influence, in_response = self.regime.through_model(step, in_q, "stacked")
            through_q += influence
            derivatives = gain * weights + in_response
        return through_q, residuals

    def _weights(self, step: Step) -> Floats:
        following = self.weighting.data.following(self.arm, step.stage.last)
        return self.weighting.after(step.stage.last) * (following & step.at_risk)

    def _updated(self, step: Step) -> Floats:
        weights, start = self._weights(step), self.path.eta(step.q)
        rows = weights.nonzero()[0]
        return self.path.q(
            start
            + self.path.epsilon(step.response[rows], start[rows], np.ones(len(rows)), weights[rows])
        )
