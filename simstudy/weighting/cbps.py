"""The covariate balancing propensity score."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

import numpy as np

from simstudy.core.data import Floats, read_only
from simstudy.core.records import record
from simstudy.learners.solved_glm import model_matrix
from simstudy.weighting.balancing import ExponentialTilt, UnbalancedError
from simstudy.weighting.base import WeightingTask, Weights
from simstudy.weighting.entropy import EntropyWeights
from simstudy.weighting.populations import ALL


def cbps_weights(task: WeightingTask) -> Weights:
    """The weights of the logistic g that balances x: sum((2A - 1) w x) = 0.

    This is the just-identified form of Imai and Ratkovic (2014). For one arm's population its
    equations are those of entropy balancing.
    """
    if task.population != ALL:
        return EntropyWeights.of(task)
    data, matrix = task.data, model_matrix(task.design, task.data)
    base, signs = data.sampling_weights, 1 - 2 * data.a
    try:  # 1 / P(A | W) is 1 + exp(sign x'b)
        tilt = ExponentialTilt.solving(matrix, base, -matrix.transposed_times(signs * base), signs)
    except UnbalancedError as error:
        raise error.explained(task.design, data, "the two arms") from None
    return _CbpsWeights(read_only(base + tilt.weights), tilt)


@record
class _CbpsWeights:
    values: Floats
    tilt: ExponentialTilt
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def leverage(self) -> Floats:
        return self.tilt.leverage

    def influence(self, derivatives: Floats) -> Floats:
        slopes = self.tilt.in_totals(derivatives * (self.tilt.weights / self.values))
        return np.asarray(self.tilt.matrix.times(slopes) * (-self.tilt.signs * self.values))
