"""The risk of an event by a given time."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.estimands.curves import CurveSummary


@dataclass(frozen=True)
class Risk(CurveSummary):
    """P(T <= at, and the event is of this cause): the cumulative incidence."""

    def gain(self, times: Floats) -> Floats:
        return (times <= self.at).astype(float)

    def events(self, data: Data) -> Floats:
        return np.where(data.y == self.cause, self.gain(data.times), 0.0)

    def feasible(self, values: Floats) -> Floats:
        return values.clip(0, 1)
