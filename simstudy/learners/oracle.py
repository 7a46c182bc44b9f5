"""The true propensity score, which only a simulation study knows."""

from typing import Self

import numpy as np
from pydantic import model_validator

from simstudy.core.data import TRUE_SCORE, Floats, Table
from simstudy.core.errors import SettingError
from simstudy.core.means import SeForm
from simstudy.learners.base import Fit, Learner, Task


class Oracle(Learner):
    """As `g` in a study: the probability that each row's treatment was drawn with."""

    gives_probabilities = True

    @property
    def parametric(self) -> bool:
        return True

    def fit(self, task: Task) -> Fit:
        return Fit(lambda table: table[TRUE_SCORE], influence=_NoInfluence(task.table.n))

    @model_validator(mode="after")
    def _has_no_terms(self) -> Self:
        if self.formula:
            raise SettingError("the true score has no formula. Remove this.", "formula")
        return self


class _NoInfluence:
    def __init__(self, rows: int) -> None:
        self.rows = rows

    def on(self, table: Table, derivatives: Floats, se: SeForm) -> Floats:
        return np.zeros((*derivatives.shape[:-1], self.rows))

    def leverage(self) -> Floats:
        return np.zeros(self.rows)
