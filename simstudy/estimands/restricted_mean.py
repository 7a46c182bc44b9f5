"""The difference in restricted mean survival time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simstudy.core.data import Floats
from simstudy.estimands.base import Estimand
from simstudy.estimands.curves import CurveSummary
from simstudy.estimands.outcome import TIME_TO_EVENT, Outcome
from simstudy.estimands.summaries import Summary


@dataclass(frozen=True)
class RestrictedMean(CurveSummary):
    """E[min(T, at)]: the area under the survival curve up to that time."""

    @property
    def origin(self) -> float:
        return self.at

    def gain(self, times: Floats) -> Floats:
        return np.minimum(times - self.at, 0)

    def feasible(self, values: Floats) -> Floats:
        return values.clip(0, self.at)


class Rmst(Estimand):
    """The difference in mean time free of the event, up to `at` (Royston and Parmar 2013)."""

    words = "difference in restricted mean survival"
    outcome_forms = (TIME_TO_EVENT,)
    options: ClassVar[Mapping[str, bool]] = {"at": True}
    is_over_follow_up = True

    @classmethod
    def outcome_refusal(cls, outcome: Outcome) -> str | None:
        if outcome.cause is None:
            return None
        return (
            "rmst is not defined with competing events. Use `ate` for the difference in risk, or "
            "count every kind of event as one."
        )

    @property
    def summary(self) -> Summary:
        assert self.at is not None
        return RestrictedMean(self.at)
