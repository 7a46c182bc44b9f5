"""Who is at risk at each event time, and sums over them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.core.data import Bools, Floats, Ints, read_only
from simstudy.core.errors import FitError
from simstudy.kernels.cox import Groups, count_up_to, gained_while_at_risk, sums_at_risk


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Weighted rows, each at risk at `times[first:last]`. The `cases` end in an event."""

    times: Floats
    first: Ints
    last: Ints
    cases: Ints
    weights: Floats

    @classmethod
    def of(
        cls, stop: Floats, event: Bools, weights: Floats | None = None, start: Floats | None = None
    ) -> "RiskSets":
        """The risk sets of rows at risk in (start, stop]. A row of weight 0 counts as absent."""
        if not (stop >= 0).all():
            raise FitError("some follow-up times are negative or missing")
        if start is not None and not (start < stop).all():
            raise FitError("some rows do not start before they stop")
        weights = np.ones(len(stop)) if weights is None else weights
        cases = np.flatnonzero(event & (weights > 0))
        times = np.unique(stop[cases]).astype(float)
        last = _reached(times, stop)
        first = np.zeros(len(last), np.intp) if start is None else _reached(times, start)
        return cls(times, first, last, cases, weights)

    def without_risk_at_the_end(self, rows: Bools, stop: Floats) -> "RiskSets":
        """The same, except that these rows leave just before any event at their own time."""
        last = np.where(rows, self.times.searchsorted(stop), self.last)
        return RiskSets(self.times, self.first, last, self.cases, self.weights)

    @cached_property
    def when(self) -> Ints:
        """The number of each case's event time."""
        return self.last[self.cases] - 1

    @cached_property
    def tied(self) -> Ints:
        """How many cases each event time has."""
        return np.bincount(self.when, minlength=len(self.times))

    def at_risk(self, values: Floats, group: Groups, groups: int) -> Floats:
        """The sum of `values` at risk, by group and event time."""
        sums = np.empty((groups, len(self.times)))
        sums_at_risk(self.first, self.last, group, _for_kernels(values), sums)
        return sums

    def gained(self, gains: Floats, group: Groups) -> Floats:
        """From gains by quantity, group and event time, to each row's total while at risk."""
        return gained_while_at_risk(self.first, self.last, group, _for_kernels(gains))

    def sums_at_risk(self, x: Floats, ratios: Floats) -> Floats:
        """Each row of `x`, times the ratios and weights, summed over those at risk at each time."""
        sums, weights = np.empty((len(x), 1, len(self.times))), ratios * self.weights
        for values, out in zip(x, sums, strict=True):
            weighted = _for_kernels(values * weights)
            sums_at_risk(self.first, self.last, self._one_group, weighted, out)
        return sums[:, 0]

    def sums_failing(self, x: Floats, ratios: Floats) -> Floats:
        """The same over the cases at each time."""
        weighted = x.take(self.cases, axis=1) * (ratios * self.weights)[self.cases]
        sums = [sums_by(self.when, each, len(self.times)) for each in weighted]
        return np.reshape(sums, (len(x), len(self.times)))

    def totals(self, at_risk: Floats, failing: Floats) -> Floats:
        """The transpose of those sums: from gains at each time to each row's weighted total."""
        totals = self.gained(at_risk[:, None], self._one_group)
        totals[:, self.cases] += failing[:, self.when]
        totals *= self.weights
        return totals

    @cached_property
    def _one_group(self) -> Groups:
        return np.zeros(len(self.last), np.uint8)


@dataclass(frozen=True, eq=False)
class GroupRiskSets:
    """The weight at risk and failing, by group and event time. A group acts as one row."""

    at_risk: Floats
    failing: Floats
    tied: Ints

    def sums_at_risk(self, x: Floats, ratios: Floats) -> Floats:
        return np.asarray((x * ratios).dot(self.at_risk))

    def sums_failing(self, x: Floats, ratios: Floats) -> Floats:
        return np.asarray((x * ratios).dot(self.failing))

    def totals(self, at_risk: Floats, failing: Floats) -> Floats:
        return np.asarray(at_risk.dot(self.at_risk.T) + failing.dot(self.failing.T))


def sums_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, values, size), dtype=float)


def _reached(times: Floats, values: Floats) -> Ints:
    if not len(times):
        return np.zeros(len(values), np.intp)
    return count_up_to(times, _for_kernels(values))


def _for_kernels(values: Floats) -> Floats:
    """One array type whatever is given, so that each kernel compiles once."""
    return read_only(np.ascontiguousarray(values, dtype=float).view())
