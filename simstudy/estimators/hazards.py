"""The models of a time to an event: of the event, of its rivals, and of censoring."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.data import Bools, Data, Ints
from simstudy.learners.base import Fit, Task
from simstudy.learners.fitted import FittedModel, Part
from simstudy.learners.hazard import FittedHazard, HazardLearner
from simstudy.learners.hazard_steps import HazardSteps
from simstudy.weighting.follow_up import Dropout


@dataclass(frozen=True, eq=False)
class Hazards:
    """The hazard of one way in which follow-up ends: a model for all the arms, or one for each.

    A model is None where its rows have no such ending, so that the hazard is 0.
    """

    data: Data
    models: Sequence[FittedHazard | None]
    rows: Sequence[Ints]

    @classmethod
    def fit(
        cls, learner: HazardLearner, task: Task, data: Data, leaves_first: Bools | None = None
    ) -> "Hazards":
        def fit(own: Task, rows: Ints) -> FittedHazard | None:
            first = None if leaves_first is None else leaves_first[rows]
            return learner.fit_hazard(own, data.times[rows], first) if own.target.any() else None

        if not learner.per_arm:
            everyone = np.arange(data.n)
            return cls(data, [fit(task, everyone)], [everyone])
        within = replace(task, treatment=None)
        return cls(data, [fit(within.take(rows), rows) for rows in data.arms], data.arms)

    def under(self, arm: int) -> HazardSteps | None:
        """Every row's hazard with that treatment."""
        own = arm if len(self.models) > 1 else 0
        model = self.models[own]
        return None if model is None else HazardSteps(model, self.data.under(arm), self.rows[own])

    def as_dropouts(self) -> list[Dropout]:
        """Each row's hazard with its own treatment."""
        pairs = zip(self.models, self.rows, strict=True)
        return [Dropout(HazardSteps(each, self.data, rows), rows) for each, rows in pairs if each]

    def as_model(self) -> FittedModel:
        """These models as a `FittedModel`, which carries their flags to the result."""
        pairs = zip(self.models, self.rows, strict=True)
        parts = [Part(Fit(each.ratios, each.flags), rows, rows) for each, rows in pairs if each]
        return FittedModel(parts, self.data.n)


def dropped_out(data: Data) -> Bools:
    """The censored rows, apart from those that are still followed when the study ends.

    Counting those as events would shrink the coefficients of a model of censoring.
    """
    return np.asarray((data.y == 0) & (data.times < data.times.max()))
