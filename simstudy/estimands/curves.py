"""Summaries of the distribution of a time to an event, and their product-limit estimates."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Bools, Data, Floats
from simstudy.core.means import Means
from simstudy.estimands.summaries import Summary
from simstudy.learners.risk_sets import sums_by
from simstudy.weighting.follow_up import Dropout, FollowUp


@dataclass(frozen=True)
class CurveSummary(Summary):
    """A summary of a survival curve: `origin` plus the sum of gain(t) dF(t).

    F is the risk of the event that is coded `cause`.
    """

    at: float
    cause: int = 1

    is_censored = True

    @property
    def origin(self) -> float:
        """Its value where no one has the event."""
        return 0.0

    @abstractmethod
    def gain(self, times: Floats) -> Floats:
        """What an event at each of these times adds, which is 0 after `at`."""

    def weighted(
        self, data: Data, weights: Floats, arms: Sequence[int], dropouts: Sequence[Dropout] = ()
    ) -> Means:
        return Curves((self,)).weighted(data, weights, arms, dropouts)

    def sample_problem(self, data: Data, arms: Sequence[int]) -> str | None:
        if data.times.min() < 0:
            return "some follow-up times are negative"
        for arm in arms:
            if (last := data.times[data.arms[arm]].max()) < self.at:
                return (
                    f"follow-up in the {data.arm_names[arm]} arm ends at {last:g}, before "
                    f"{self.at:g}. Choose an earlier time for `at`"
                )
        return None


@dataclass(frozen=True)
class Curves(Summary):
    """Several summaries of one event, which share each pass over the data.

    Its means are those of the first summary in each arm, then those of the second, and so on. So
    the `arms` that it is given repeat once for each summary.
    """

    summaries: tuple[CurveSummary, ...]

    is_censored = True

    @property
    def cause(self) -> int:
        return self.summaries[0].cause

    @property
    def end(self) -> float:
        return max(each.at for each in self.summaries)

    @property
    def origins(self) -> Floats:
        return np.array([each.origin for each in self.summaries])

    def gains(self, times: Floats) -> Floats:
        """Each summary's `gain`, with a row for each summary and a column for each time."""
        return np.array([each.gain(times) for each in self.summaries])

    def weighted(
        self, data: Data, weights: Floats, arms: Sequence[int], dropouts: Sequence[Dropout] = ()
    ) -> Means:
        """The weighted Kaplan-Meier estimate; with competing events, Aalen and Johansen's."""
        width = len(arms) // len(self.summaries)
        values, leverage = np.empty(len(arms)), np.zeros(data.n)
        influence = np.zeros((len(arms), data.n))
        through_censoring = np.zeros(influence.shape) if dropouts else None
        for index, arm in enumerate(arms[:width]):
            rows = data.arms[arm][weights[data.arms[arm]] > 0]
            time, status, own = data.times[rows], data.y[rows], slice(index, None, width)
            ended = (status > 0) & (time <= self.end)
            follow_up = FollowUp.of(data.n, rows, time, ended, weights, dropouts)
            values[own], *slopes = self._product_limit(follow_up, status == self.cause)
            influence[own], its_censoring = follow_up.influence(*slopes)
            if through_censoring is not None and its_censoring is not None:
                through_censoring[own] = its_censoring
            leverage[rows] = weights[rows] / weights[rows].sum()
        return Means(values, influence, leverage, censoring_influence=through_censoring)

    def _product_limit(self, follow_up: FollowUp, is_cause: Bools) -> tuple[Floats, Floats, Floats]:
        """One arm's values, and their derivatives in the weight at risk and in the cases'."""
        sets, at_risk, cases = follow_up.sets, follow_up.at_risk[0], follow_up.case_weights
        is_cause = is_cause[sets.cases]
        of_cause = sums_by(sets.when, cases * is_cause) / at_risk
        of_any = np.minimum(sums_by(sets.when, cases) / at_risk, 1)
        surviving = 1 - of_any
        by_cause = self.gains(sets.times) * np.append(1, surviving.cumprod())[:-1]
        so_far = (by_cause * of_cause).cumsum(axis=1)
        total = so_far[:, -1:].sum(axis=1, keepdims=True)
        by_any = (so_far - total) / np.where(surviving > 1e-12, surviving, np.inf)
        of_at_risk = -(by_cause * of_cause + by_any * of_any) / at_risk
        of_cases = (by_cause[:, sets.when] * is_cause + by_any[:, sets.when]) / at_risk[sets.when]
        return self.origins + total[:, 0], of_at_risk[:, None], of_cases

    def feasible(self, values: Floats) -> Floats:
        """Each kind of summary is made to rise with time, by isotonic regression, and bounded."""
        by_summary = values.reshape(len(self.summaries), -1).copy()
        for kind in {type(each) for each in self.summaries}:
            own = [at for at, each in enumerate(self.summaries) if type(each) is kind]
            own.sort(key=lambda at: self.summaries[at].at)
            for arm in np.flatnonzero((np.diff(by_summary[own], axis=0) < 0).any(axis=0)):
                from scipy.optimize import isotonic_regression  # slow to import, and seldom needed

                by_summary[own, arm] = isotonic_regression(by_summary[own, arm]).x
        pairs = zip(self.summaries, by_summary, strict=True)
        return np.concatenate([each.feasible(its) for each, its in pairs])
