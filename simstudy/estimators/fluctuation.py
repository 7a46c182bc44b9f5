"""The paths along which TMLE moves an outcome model, each with one parameter."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from simstudy.core.data import Floats, extremes
from simstudy.core.errors import FitError
from simstudy.kernels.fluctuation import logistic_epsilon
from simstudy.weighting.score import finite_logit

USUAL_CLIP = 0.0005
CLIP_AS_SHARE_OF_MEAN = 0.001


@dataclass(frozen=True)
class LinearPath:
    """Q* = Q + epsilon h. The scale on which Q moves is called eta."""

    def eta(self, q: Floats) -> Floats:
        return q

    def q(self, eta: Floats) -> Floats:
        return eta

    def slopes(self, start: Floats, moved: Floats) -> tuple[Floats | float, Floats | float]:
        """The derivative of Q* in its eta, and that of the first eta in the first Q."""
        return 1.0, 1.0

    def epsilon(self, y: Floats, offset: Floats, direction: Floats, weights: Floats) -> float:
        """The root of sum(weights * direction * (y - Q*))."""
        return float((weights * direction).dot(y - offset) / weights.dot(direction**2))


@dataclass(frozen=True)
class LogisticPath(LinearPath):
    """logit Q* = logit Q + epsilon h, with the outcome scaled from its bounds to [0, 1].

    Q starts at least `clip` inside that range, so that it has a logit.
    """

    low: float
    width: float
    clip: float

    @classmethod
    def of(
        cls, y: Floats, bounds: tuple[float, float] | None, clip: float | None, weights: Floats
    ) -> "LogisticPath":
        """The path for this outcome. The default `clip` is too small to move even a rare mean."""
        least, most = extremes(y)
        low, high = bounds or (least, most)
        if least < low or most > high:
            raise FitError(
                f"the outcome runs from {least:.6g} to {most:.6g}, beyond "
                f"`bounds: [{low:g}, {high:g}]`"
            )
        if clip is None:
            mean = (float(weights.dot(y) / weights.sum()) - low) / (high - low)
            clip = min(USUAL_CLIP, CLIP_AS_SHARE_OF_MEAN * min(mean, 1 - mean))
        return cls(low, high - low, clip)

    def scaled(self, values: Floats) -> Floats:
        return (values - self.low) / self.width

    def eta(self, q: Floats) -> Floats:
        return finite_logit(self.scaled(q), self.clip)

    def q(self, eta: Floats) -> Floats:
        return self.low + self.width * expit(eta)

    def slopes(self, start: Floats, moved: Floats) -> tuple[Floats | float, Floats | float]:
        before, after = self.scaled(start), self.scaled(moved)
        spread = before * (1 - before)
        of_start = np.where(spread > self.clip * (1 - self.clip), 1 / (self.width * spread), 0.0)
        return self.width * after * (1 - after), of_start

    def epsilon(self, y: Floats, offset: Floats, direction: Floats, weights: Floats) -> float:
        epsilon = logistic_epsilon(self.scaled(y), offset, direction, weights)
        if math.isnan(epsilon):
            raise FitError("the fluctuation did not converge")
        return epsilon
