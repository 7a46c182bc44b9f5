"""The marginal risk ratio and odds ratio."""

from typing import ClassVar

import numpy as np
from scipy.special import logit

from simstudy.core.data import Data, Floats, is_binary
from simstudy.estimands.base import Estimand
from simstudy.estimands.e_values import EValueScale


class RiskRatio(Estimand):
    """E[Y(1)] / E[Y(0)], for a 0/1 outcome, a count or another that is never negative."""

    words = "risk ratio"
    is_ratio = True
    e_value_scale: ClassVar[EValueScale | None] = "risk_ratio"

    def link(self, means: Floats) -> tuple[Floats, Floats]:
        return np.log(means), 1 / means

    def outcome_problem(self, y: Floats) -> str | None:
        if self.outcome.time:
            return super().outcome_problem(y)
        low, high = np.fmin.reduce(y), np.fmax.reduce(y)
        if low < 0:
            return (
                f"{self.name} needs an outcome that is never negative, unlike {self.outcome.main}"
            )
        if 0 < low < high and not ((low < y) & (y < high)).any():
            return (
                f"{self.outcome.main} is coded {low:g} and {high:g}, and {self.name} needs 1 for "
                "the event and 0 for none"
            )
        return None

    def outcome_note(self, y: Floats) -> str | None:
        if self.outcome.time or is_binary(y):
            return None
        return f"{self.outcome.main} is not 0/1, so the risk ratio is a ratio of its means."

    def sample_problem(self, data: Data) -> str | None:
        for arm in self.arms:
            if not self._events(data, arm).any():
                by_then = "" if self.at is None else f" by time {self.at:g}"
                return f"the {data.arm_names[arm]} arm has no events{by_then}"
        return super().sample_problem(data)

    def _events(self, data: Data, arm: int) -> Floats:
        events = self.summary.events(data)
        assert events is not None
        return events[data.arms[arm]]


class OddsRatio(RiskRatio):
    """The odds of E[Y(1)] over the odds of E[Y(0)], for a 0/1 outcome."""

    words = "odds ratio"
    collapsible = False
    e_value_scale = "odds_ratio"

    def link(self, means: Floats) -> tuple[Floats, Floats]:
        return logit(means), 1 / (means * (1 - means))

    def outcome_problem(self, y: Floats) -> str | None:
        if self.outcome.time:
            return super().outcome_problem(y)
        if is_binary(y[~np.isnan(y)]):
            return None
        return f"{self.name} needs an outcome of 0 and 1, and {self.outcome.main} has other values"

    def sample_problem(self, data: Data) -> str | None:
        problem = self.outcome_problem(data.y) or super().sample_problem(data)
        for arm in self.arms:
            if not problem and self._events(data, arm).all():
                return f"the {data.arm_names[arm]} arm has only events"
        return problem
