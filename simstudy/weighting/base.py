"""What every way of weighting is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from simstudy.core.data import Data, Floats
from simstudy.core.records import record
from simstudy.formula.design import Design
from simstudy.weighting.populations import Population


class Weights(Protocol):
    """Weights that make each arm resemble a population."""

    @property
    def values(self) -> Floats:
        """Each row's weight in the arm that it is in, times its sampling weight."""

    @property
    def leverage(self) -> Floats | float:
        """Each row's share in the balance that the weights were solved for, if any."""

    @property
    def details(self) -> Mapping[str, Any]:
        """JSON-like facts, which are stored with the result."""

    def influence(self, derivatives: Floats) -> Floats | float:
        """Each row's influence through them, given estimates' derivatives in log `values`."""


@record
class WeightingTask:
    """Make the rows of `arms` resemble the population in the terms of `design`."""

    data: Data
    design: Design
    population: Population
    arms: Sequence[int]


@dataclass(frozen=True)
class Weighting:
    """A way to find weights without fitting g, and what it can serve."""

    find: Callable[[WeightingTask], Weights]
    takes_several_arms: bool = True
