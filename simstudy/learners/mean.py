"""The learner that ignores its predictors."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Floats, Table
from simstudy.core.means import SeForm
from simstudy.learners.base import Fit, Learner, Task


class Mean(Learner):
    """The sample mean."""

    gives_probabilities = True
    words = "the sample mean"

    @property
    def parametric(self) -> bool:
        return True

    def fit(self, task: Task) -> Fit:
        return fit_mean(task)


def fit_mean(task: Task, flags: tuple[str, ...] = ()) -> Fit:
    weights = np.ones(task.table.n) if task.weights is None else task.weights
    mean = float(np.average(task.target, weights=task.weights))
    influence = _MeanInfluence(task.target - mean, weights / weights.sum())
    return Fit(lambda table: np.full(table.n, mean), flags, influence=influence)


@dataclass(frozen=True, eq=False)
class _MeanInfluence:
    residuals: Floats
    shares: Floats

    def on(self, table: Table, derivatives: Floats, se: SeForm) -> Floats:
        errors = self.residuals.std(ddof=1) if se == "classical" else self.residuals
        return np.asarray(derivatives.sum(axis=-1, keepdims=True) * self.shares * errors)

    def in_target(self, table: Table, derivatives: Floats) -> Floats:
        return np.asarray(derivatives.sum(axis=-1, keepdims=True) * self.shares)

    def leverage(self) -> Floats:
        return self.shares
