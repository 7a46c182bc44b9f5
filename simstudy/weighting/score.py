"""The propensity score, and the target population's weights."""

from collections.abc import Callable

import numpy as np

from simstudy.core.data import Data, Floats, weighted
from simstudy.core.records import cached_property, record
from simstudy.weighting.populations import Population

LEAST_PROBABILITY = 1e-150
"""It stands for 0, so that ratios and squares of probabilities stay finite."""


def finite_logit(probabilities: Floats, margin: float = 1e-15) -> Floats:
    inside = probabilities.clip(margin, 1 - margin)
    return np.asarray(np.log(inside / (1 - inside)))


@record
class Score:
    """Every row's probability of each arm, with a row of `probabilities` for each arm.

    `influence(derivatives)` is each row's influence, through the fitted model, on estimates with
    those derivatives in the probabilities: from (estimates, arms, rows) to (estimates, rows). It is
    None where the score is taken as known.
    """

    probabilities: Floats
    influence: Callable[[Floats], Floats] | None = None

    @classmethod
    def of(cls, g: Floats, influence: Callable[[Floats], Floats] | None = None) -> "Score":
        """Build it from a model's predictions: P(A = 1), or a row for each of several arms."""
        if g.ndim == 1:
            return cls.of_two_arms(g, influence)
        return cls(np.maximum(g, LEAST_PROBABILITY), influence)

    @classmethod
    def of_two_arms(cls, g: Floats, influence: Callable[[Floats], Floats] | None = None) -> "Score":
        """Build it from P(A = 1), and the influence on estimates with derivatives in that."""
        probabilities = np.maximum([1 - g, g], LEAST_PROBABILITY)
        if influence is None:
            return cls(probabilities)
        return cls(probabilities, lambda slopes: influence(slopes[:, 1] - slopes[:, 0]))


@record
class Target:
    """The population that means are averaged over, as a weight for each row."""

    weights: Floats
    population: Population
    score: Score | None = None

    @classmethod
    def of(cls, data: Data, population: Population, score: Score | None) -> "Target":
        """Weigh each row by its membership. `score` is for a population that needs it."""
        members = population.tilt(score.probabilities) if score else population.members(data.a)
        return cls(weighted(members, data.sampling.weights), population, score)

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.total

    def deviations(self, predictions: Floats, means: Floats) -> Floats:
        """Each row's influence on its arms' average predictions, as one of those averaged over."""
        own = self.shares * (predictions - means[:, None])
        if self.score is None or self.score.influence is None:
            return own
        slopes = self.population.tilt_slopes(self.score.probabilities)
        return own + self.score.influence(own[:, None] * slopes)
