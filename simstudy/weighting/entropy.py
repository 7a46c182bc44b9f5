"""Entropy balancing."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

import numpy as np

from simstudy.core.data import Floats, Ints, read_only
from simstudy.core.records import cached_property, record
from simstudy.learners.model_matrix import ModelMatrix
from simstudy.learners.solved_glm import model_matrix
from simstudy.weighting.balancing import ExponentialTilt, UnbalancedError
from simstudy.weighting.base import WeightingTask


@record
class EntropyWeights:
    """In each arm, the weights w = exp(x'b) that give x the population's total (Hainmueller 2012).

    Of all weights that do so, they are the nearest to equal in entropy. The population's total is
    itself an estimate, and `influence` allows for that.
    """

    values: Floats
    matrix: ModelMatrix
    members: Floats
    tilts: list[tuple[Ints, ExponentialTilt]]
    details: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, task: WeightingTask) -> "EntropyWeights":
        data, matrix = task.data, model_matrix(task.design, task.data)
        members = data.sampling_weights * task.population.members(data.a)
        totals, values, tilts = matrix.transposed_times(members), data.sampling_weights.copy(), []
        for arm in task.arms:
            if task.population.is_arm(arm):
                continue
            rows = data.arms[arm]
            base = values[rows] * (members.sum() / values[rows].sum())
            try:
                tilt = ExponentialTilt.solving(matrix.take(rows), base, totals)
            except UnbalancedError as error:
                raise error.explained(task.design, data, f"the {data.arm_names[arm]} arm") from None
            values[rows] = tilt.weights
            tilts.append((rows, tilt))
        return cls(read_only(values), matrix, members, tilts)

    @cached_property
    def leverage(self) -> Floats:
        leverage = np.zeros(len(self.values))
        for rows, tilt in self.tilts:
            leverage[rows] = tilt.leverage
        return leverage

    def influence(self, derivatives: Floats) -> Floats:
        total = np.zeros(derivatives.shape)
        for rows, tilt in self.tilts:
            shortfalls = self.members.copy()
            shortfalls[rows] -= tilt.weights
            total += self.matrix.times(tilt.in_totals(derivatives.take(rows, axis=1))) * shortfalls
        return total
