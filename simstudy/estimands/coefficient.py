"""A coefficient of the model that a method fits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from simstudy.core.data import Floats
from simstudy.estimands.base import Estimand
from simstudy.estimands.summaries import Summary
from simstudy.learners.cox import Ties
from simstudy.weighting.populations import ALL


@dataclass(frozen=True)
class _OfModel(Summary):
    is_relative = True


@dataclass(frozen=True)
class Coefficient(Estimand):
    """One coefficient of a method's own model, on that model's scale. A study states its truth.

    It compares no arms: the method's `Means` hold this one value.
    """

    ties: Ties = "efron"

    words = "coefficient"
    own_population = ALL
    options: ClassVar[Mapping[str, bool]] = {"term": False, "ties": False}
    is_of_a_model = True

    @property
    def label(self) -> str:
        return f"{self.words} of {self.term}" if self.term else self.words

    @property
    def arms(self) -> tuple[int, ...]:
        return ()

    @property
    def summary(self) -> Summary:
        return _OfModel()

    def contrast(self, means: Floats) -> tuple[Floats, Floats]:
        return means[..., 0], np.ones(means.shape)

    def content(self) -> dict[str, Any]:
        return {**super().content(), "term": self.term, "ties": self.ties}
