"""A coefficient of the model that a method fits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simstudy.core.data import Floats
from simstudy.estimands.base import Estimand
from simstudy.estimands.outcome import ONE_COLUMN
from simstudy.estimands.summaries import Summary
from simstudy.weighting.populations import ALL


@dataclass(frozen=True)
class _OfModel(Summary):
    is_mean = False
    is_relative = True


class Coefficient(Estimand):
    """One coefficient of a method's own model, on that model's scale. A study states its truth.

    It compares no arms: the method's `Means` hold this one value.
    """

    words = "coefficient"
    own_population = ALL
    outcome_forms = (ONE_COLUMN,)
    options: ClassVar[Mapping[str, bool]] = {}
    is_of_a_model = True

    @property
    def arms(self) -> tuple[int, ...]:
        return ()

    @property
    def summary(self) -> Summary:
        return _OfModel()

    def contrast(self, means: Floats) -> tuple[Floats, Floats]:
        return means[..., 0], np.ones(means.shape)
