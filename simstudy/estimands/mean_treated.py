"""The mean of an outcome that is seen only in one arm."""

from simstudy.estimands.base import Estimand
from simstudy.weighting.populations import ALL


class MeanTreated(Estimand):
    """E[Y(1)], everyone's mean under treatment, with the outcome seen only where A = 1."""

    words = "mean under treatment"
    own_population = ALL

    @property
    def arms(self) -> tuple[int, ...]:
        return (1,)
