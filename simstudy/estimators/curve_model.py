"""An outcome model of a time to an event: summaries of each row's predicted curve."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.core.means import SeForm
from simstudy.estimands.curves import Curves
from simstudy.estimators.curve_steps import CurveSteps
from simstudy.estimators.hazards import Hazards


@dataclass(frozen=True, eq=False)
class CurveModel:
    """The counterpart of `OutcomeModel` for curves. `values` has a row for each summary and arm.

    `causes` has the event's models, and then its rivals'. `censoring` fits its models if asked.
    """

    arms: Sequence[int]
    curves: Curves
    data: Data
    causes: Sequence[Hazards]
    censoring: Callable[[], Hazards]

    parametric = True

    @cached_property
    def values(self) -> Floats:
        values = np.empty((len(self.arms), self.data.n))
        for own, arm in self._by_arm():
            values[own] = self._steps(arm, None).predictions()
        return values

    @cached_property
    def residuals(self) -> Floats:
        """In each arm's own rows, the censoring-adjusted outcome less its prediction.

        That outcome is gain(T) / G(T-) for an event, plus the sum over times of the expected gain
        given no event so far, times the martingale of censoring over G (Robins and Rotnitzky 1992).
        """
        residuals = np.zeros((len(self.arms), self.data.n))
        for own, arm in self._by_arm():
            rows = self.data.arms[arm]
            residuals[own, rows] = self._steps(arm, self.censoring()).residuals(rows)
        return residuals

    def influence_on_each(self, derivatives: Sequence[Floats] | Floats, se: SeForm) -> Floats:
        """Each row's influence through the models, on means with these derivatives in `values`."""
        return self._influence(derivatives, None)

    def influence_on_corrected(self, of_values: Floats, of_residuals: Floats) -> Floats:
        """The same for means that have derivatives in `residuals` too."""
        return self._influence(np.broadcast_to(of_values, of_residuals.shape), of_residuals)

    def _influence(
        self, of_values: Sequence[Floats] | Floats, of_residuals: Floats | None
    ) -> Floats:
        """Each row's influence through the models.

        An arm's rows count alike in all its summaries, so the first one's derivatives serve for
        all.
        """
        influence = np.empty((len(self.arms), self.data.n))
        for own, arm in self._by_arm():
            steps = self._steps(arm, None if of_residuals is None else self.censoring())
            weights = np.zeros(self.data.n) if of_residuals is None else of_residuals[own.start]
            influence[own] = steps.influence(of_values[own.start] - weights, weights)
        return influence

    def _by_arm(self) -> Iterator[tuple[slice, int]]:
        width = len(self.arms) // len(self.curves.summaries)
        return ((slice(index, None, width), arm) for index, arm in enumerate(self.arms[:width]))

    def _steps(self, arm: int, censoring: Hazards | None) -> CurveSteps:
        models = [each.under(arm) for each in self.causes]
        if censoring and (dropout := censoring.under(arm)):
            models.append(dropout)
        return CurveSteps(self.data, self.curves, models, len(self.causes))
