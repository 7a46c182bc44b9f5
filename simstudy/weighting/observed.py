"""Weights for a missing outcome: 1 / P(observed | A, W) where it is observed, and otherwise 0."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from simstudy.core.data import Bools, Floats, read_only
from simstudy.core.errors import FitError
from simstudy.core.records import cached_property, record
from simstudy.weighting.base import Weights

LEAST_CHANCE = 1e-6


@record
class Observation:
    """Whose outcome is observed, and each row's chance of that (Robins, Rotnitzky and Zhao 1994).

    `through_model` is each row's influence on estimates with given derivatives in those chances. It
    is None where they are taken as known.
    """

    observed: Bools
    chances: Floats
    through_model: Callable[[Floats], Floats] | None = None

    @cached_property
    def values(self) -> Floats:
        if self.chances[self.observed].min() < LEAST_CHANCE or self.chances.max() > 1 + 1e-12:
            raise FitError("c: some predictions lie outside 0 to 1; use a learner of probabilities")
        return read_only(self.observed / np.maximum(self.chances, LEAST_CHANCE))

    def influence(self, derivatives: Floats) -> Floats | float:
        """Each row's influence through c on estimates with these derivatives in log `values`."""
        return self.through_model(-derivatives * self.values) if self.through_model else 0.0


@record
class ObservedWeights:
    """Any weights, multiplied by those for a missing outcome."""

    weights: Weights
    observation: Observation

    @cached_property
    def values(self) -> Floats:
        return read_only(self.weights.values * self.observation.values)

    @property
    def leverage(self) -> Floats | float:
        return self.weights.leverage

    @property
    def details(self) -> Mapping[str, Any]:
        return self.weights.details

    def influence(self, derivatives: Floats) -> Floats | float:
        return self.weights.influence(derivatives) + self.observation.influence(derivatives)
