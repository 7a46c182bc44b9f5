"""The mean of an outcome that is seen only in one arm."""

from collections.abc import Mapping
from typing import ClassVar

from simstudy.estimands.base import Estimand
from simstudy.estimands.outcome import ONE_COLUMN
from simstudy.weighting.populations import ALL


class MeanTreated(Estimand):
    """E[Y(1)], everyone's mean under treatment, with the outcome seen only where A = 1."""

    words = "mean under treatment"
    outcome_forms = (ONE_COLUMN,)
    options: ClassVar[Mapping[str, bool]] = {}
    own_population = ALL

    @property
    def arms(self) -> tuple[int, ...]:
        return (1,)
