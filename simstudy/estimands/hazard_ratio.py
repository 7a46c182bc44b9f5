"""The marginal hazard ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.core.means import Means
from simstudy.estimands.base import Estimand
from simstudy.estimands.ratios import problem_unless_binary
from simstudy.estimands.summaries import Summary
from simstudy.learners.cox import GROUPS, check_follow_up, cox, sums_by
from simstudy.reading.episodes import start_stop


@dataclass(frozen=True)
class LogHazard(Summary):
    """Each arm's log hazard less the reference's, by a Cox model that stops at the time `end`.

    The exposure is the treatment, unless the data have episodes of exposure.
    """

    end: float | None = None

    is_mean = False

    def weighted(self, data: Data, weights: Floats, arms: Sequence[int]) -> Means:
        rows = np.flatnonzero(weights)
        time, event = data.times[rows], data.y[rows]
        check_follow_up(time, event)
        if self.end is not None:
            time, event = np.minimum(time, self.end), event * (time <= self.end)
        influence = np.zeros((2, data.n))
        if data.episodes is None:
            fit = cox(time, event, data.a[rows], weights=weights[rows])
            influence[1][rows] = fit.influence
        else:
            split = start_stop(data.episodes, data.ids[rows], time)
            ends_in_event, owners = event[split.row] * split.final, rows[split.row]
            fit = cox(
                split.stop, ends_in_event, split.exposed, start=split.start, weights=weights[owners]
            )
            influence[1] = sums_by(owners, fit.influence, data.n)
        events = {f"events_{group}": count for group, count in zip(GROUPS, fit.events, strict=True)}
        return Means(np.array([0.0, fit.log_ratio]), influence, details=events)


class HazardRatio(Estimand):
    """What a Cox model would find if every row were followed, uncensored, under both treatments.

    Where hazards are not proportional it is an average over follow-up, which ends at `at`.
    """

    words = "hazard ratio"
    outcome_form = ("time", "event")
    options: ClassVar[Mapping[str, bool]] = {"at": False}
    is_ratio = True
    takes_episodes = True

    @property
    def summary(self) -> Summary:
        return LogHazard(self.at)

    def outcome_problem(self, y: Floats) -> str | None:
        return problem_unless_binary(self, y)

    def sample_problem(self, data: Data) -> str | None:
        return self.outcome_problem(data.y)
