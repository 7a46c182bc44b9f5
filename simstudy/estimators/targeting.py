"""TMLE's targeting step: move Q along a path until its weighted residuals sum to 0."""

from typing import Literal

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.core.records import cached_property, record
from simstudy.estimators.fluctuation import LinearPath
from simstudy.estimators.outcome_model import OutcomeModel, residuals_by_arm
from simstudy.weighting.inverse import InverseProbabilities
from simstudy.weighting.observed import Observation

Variant = Literal["weighted", "unweighted", "one_epsilon"]


@record
class Targeting:
    """One targeting step.

    Its arrays have a row for each of Q's arms, and a column for each row of data.
    """

    data: Data
    q: OutcomeModel
    weighting: InverseProbabilities
    path: LinearPath
    variant: Variant
    observation: Observation | None = None

    @cached_property
    def predictions(self) -> Floats:
        """Q*, on the outcome's own scale."""
        return self.path.q(self._start + self._steps)

    @cached_property
    def weighted_residuals(self) -> Floats:
        return self._weights * residuals_by_arm(self.data, self.q.arms, self.predictions)

    def stacked_influence(self, shares: Floats) -> Floats:
        """Each row's influence on the arms' means of Q*, through epsilon, Q and g.

        Each epsilon solves sum(sign * weight * (Y - Q*)) = 0. Whatever adds to that sum moves
        epsilon until it is 0 again, and so moves the means: `gains` says by how much.
        """
        arms, same_arm = self.q.arms, np.eye(len(self.q.arms))
        slopes, start_slopes = self.path.slopes(self.q.values, self.predictions)
        in_epsilon = slopes * self._direction
        same_epsilon = np.ones(same_arm.shape) if self.variant == "one_epsilon" else same_arm
        stiffness = same_epsilon.dot((self._weights * np.abs(in_epsilon)).sum(axis=1))
        reach = in_epsilon.dot(shares) / np.maximum(stiffness, 1e-300)
        gains = (reach[:, None] * same_epsilon * self._signs.T)[:, :, None]

        in_eta = same_arm[:, :, None] * shares
        in_eta -= gains * self._weights
        in_eta *= slopes
        in_log_weights = np.zeros((len(arms), *self.data.in_arm.shape))
        in_log_weights[:, arms] = gains * self.weighted_residuals
        own = in_log_weights.sum(axis=1)
        if self.variant != "weighted":  # the weights are the direction of the step, too
            in_log_weights[:, arms] += in_eta * self._steps
        in_q = np.multiply(in_eta, start_slopes, out=in_eta)
        through_q = sum(self.q.influence(arm, in_q[:, index]) for index, arm in enumerate(arms))
        del in_eta, in_q, slopes, start_slopes, in_epsilon  # to make room: they are large
        through_g = self.weighting.influence_by_arm(in_log_weights)
        through_c = self.observation.influence(own) if self.observation else 0.0
        return np.asarray(own + through_q + through_g + through_c)

    @cached_property
    def _start(self) -> Floats:
        return self.path.eta(self.q.values)

    @cached_property
    def _weights(self) -> Floats:
        return self.data.in_arm.take(self.q.arms, axis=0) * self._if_observed(self.weighting.values)

    def _if_observed(self, weights: Floats) -> Floats:
        return weights * self.observation.values if self.observation else weights

    @cached_property
    def _signs(self) -> Floats:
        """The sign of each arm's step. With one epsilon, the reference moves the other way."""
        opposed = self.variant == "one_epsilon"
        return np.array([[-1.0 if opposed and arm == 0 else 1.0] for arm in self.q.arms])

    @cached_property
    def _direction(self) -> Floats:
        if self.variant == "weighted":
            return np.ones(self.q.values.shape)
        return self._signs * self.weighting.by_arm.take(self.q.arms, axis=0)

    @cached_property
    def _steps(self) -> Floats:
        data = self.data
        weights = self.weighting.values if self.variant == "weighted" else data.sampling_weights
        weights = self._if_observed(weights)
        fits = [
            [each[data.arms[arm]] for each in (data.y, self._start[i], self._direction[i], weights)]
            for i, arm in enumerate(self.q.arms)
        ]
        if self.variant == "one_epsilon":
            fits = [[np.concatenate(parts) for parts in zip(*fits, strict=True)]]
        epsilons: Floats = np.array([[self.path.epsilon(*columns)] for columns in fits])
        return epsilons * self._direction
