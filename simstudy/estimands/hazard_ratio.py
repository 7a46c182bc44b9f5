"""The marginal hazard ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.core.errors import FitError
from simstudy.core.means import Means
from simstudy.estimands.base import Estimand
from simstudy.estimands.exposure_cox import GROUPS, ExposureCox
from simstudy.estimands.outcome import TIME_TO_EVENT
from simstudy.estimands.summaries import Summary
from simstudy.learners.cox import Ties
from simstudy.reading.episodes import start_stop
from simstudy.weighting.follow_up import Dropout, FollowUp

FEWEST_UNCENSORED_SHARE = 0.2


@dataclass(frozen=True)
class LogHazard(Summary):
    """An arm's log hazard less the reference's, by a Cox model of the two that stops at `end`.

    The exposure is the treatment, unless the data have episodes of exposure.
    """

    end: float | None = None
    cause: int = 1
    ties: Ties = "efron"

    is_censored = True
    is_relative = True

    def weighted(
        self, data: Data, weights: Floats, arms: Sequence[int], dropouts: Sequence[Dropout] = ()
    ) -> Means:
        values, influence = np.zeros(len(arms)), np.zeros((len(arms), data.n))
        through_censoring = np.zeros(influence.shape) if dropouts else None
        for index, arm in enumerate(arms[1:], 1):
            fit = self._fit(self._follow_up(data, weights, (arms[0], arm), dropouts), dropouts)
            values[index], *slopes = self.measure(fit)
            influence[index], its_censoring = fit.follow_up.influence(*slopes)
            if through_censoring is not None and its_censoring is not None:
                through_censoring[index] = its_censoring
        events = {f"events_{group}": count for group, count in zip(GROUPS, fit.events, strict=True)}
        details = events if len(arms) == 2 else {}
        return Means(values, influence, censoring_influence=through_censoring, details=details)

    def _fit(self, follow_up: FollowUp, dropouts: Sequence[Dropout]) -> ExposureCox:
        emphasis: Floats | float = 1.0
        if dropouts and self.end is None:
            # With no end to follow-up, the last few rows would stand in for everyone.
            emphasis = np.minimum(follow_up.uncensored_share() / FEWEST_UNCENSORED_SHARE, 1)
        return ExposureCox.of(follow_up, self.ties, emphasis)

    def measure(self, fit: ExposureCox) -> tuple[float, Floats, Floats]:
        """The value, and its derivatives in the weights at risk and in those of the cases."""
        return fit.log_ratio, *fit.derivatives(1 / fit.information.sum())

    def _follow_up(
        self, data: Data, weights: Floats, arms: Sequence[int], dropouts: Sequence[Dropout]
    ) -> FollowUp:
        rows = np.flatnonzero((data.in_arm[arms[0]] | data.in_arm[arms[1]]) & (weights > 0))
        time, event = data.times[rows], data.y[rows] == self.cause
        if not (time >= 0).all():
            raise FitError("some follow-up times are negative or missing")
        if self.end is not None:
            time, event = np.minimum(time, self.end), event & (time <= self.end)
        if data.episodes is None:
            exposed = data.in_arm[arms[1]][rows]
            return FollowUp.of(data.n, rows, time, event, weights, dropouts, exposed=exposed)
        split = start_stop(data.episodes, data.ids[rows], time)
        spans = rows[split.row], split.stop, event[split.row] & split.final
        return FollowUp.of(data.n, *spans, weights, dropouts, split.start, split.exposed)


@dataclass(frozen=True)
class HazardRatio(Estimand):
    """What a Cox model would find if every row were followed, uncensored, under both treatments.

    Where hazards are not proportional it is an average over follow-up, which ends at `at`. With
    competing events it is the ratio of the hazards of one cause.
    """

    ties: Ties = "efron"

    words = "hazard ratio"
    outcome_forms = (TIME_TO_EVENT,)
    options: ClassVar[Mapping[str, bool]] = {"at": False, "ties": False}
    is_ratio = True
    is_over_follow_up = True
    takes_episodes = True
    e_value_scale = "hazard_ratio"

    @property
    def label(self) -> str:
        return f"cause-specific {super().label}" if self.outcome.cause else super().label

    @property
    def summary(self) -> Summary:
        return LogHazard(self.at, self.outcome.cause or 1, self.ties)

    def content(self) -> dict[str, Any]:
        return super().content() | ({} if self.ties == "efron" else {"ties": self.ties})
