"""The incremental net monetary benefit."""

from collections.abc import Mapping
from typing import ClassVar

from simstudy.estimands.base import Estimand
from simstudy.estimands.outcome import COST_AND_QALY


class NetBenefit(Estimand):
    """threshold * (effect on QALYs) - (effect on cost) (Stinnett and Mullahy 1998)."""

    words = "incremental net benefit"
    outcome_forms = (COST_AND_QALY,)
    options: ClassVar[Mapping[str, bool]] = {"thresholds": True}

    @property
    def outcomes(self) -> dict[str, str]:
        return {str(self.outcome.qaly): "q", str(self.outcome.cost): "q_cost"}

    @property
    def outcome_weights(self) -> tuple[float, ...]:
        assert self.threshold is not None
        return (self.threshold, -1.0)
