"""Weighted counts of those at risk, whose weights may grow to make up for censoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.core.data import Bools, Floats, Ints
from simstudy.kernels.cox import Groups
from simstudy.kernels.curves import Steps, grow_weights, weight_derivatives
from simstudy.learners.hazard_steps import HazardSteps
from simstudy.learners.risk_sets import RiskSets, sums_by


class Dropout(NamedTuple):
    """A model of censoring for the data's rows that are `covered`, which are all or one arm's."""

    steps: HazardSteps
    covered: Ints


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Spans of time at risk, in groups, each with its row's weight.

    `rows` has each span's row among the data's `n`.
    """

    sets: RiskSets
    group: Groups
    groups: int
    rows: Ints
    n: int

    @staticmethod
    def of(
        n: int,
        rows: Ints,
        stop: Floats,
        event: Bools,
        weights: Floats,
        dropouts: Sequence[Dropout],
        start: Floats | None = None,
        exposed: Bools | None = None,
    ) -> "FollowUp":
        """Gather spans into one group, or two by `exposed`. `weights` are by the data's row."""
        sets = RiskSets.of(stop, event, weights[rows], start)
        group = np.zeros(len(rows), np.uint8) if exposed is None else exposed.view(np.uint8)
        spans = sets, group, 1 if exposed is None else 2, rows, n
        if not (dropouts and len(sets.times)):
            return FollowUp(*spans)
        return CensoredFollowUp(*spans, start, stop, dropouts)

    @cached_property
    def at_risk(self) -> Floats:
        """The weight at risk, by group and event time."""
        return self._starting_weight_at_risk

    @cached_property
    def _starting_weight_at_risk(self) -> Floats:
        return self.sets.at_risk(self.sets.weights, self.group, self.groups)

    def uncensored_share(self) -> Floats:
        """At each event time, the share of those who would be at risk that is still followed."""
        return np.asarray(self._starting_weight_at_risk.sum(axis=0) / self.at_risk.sum(axis=0))

    @cached_property
    def case_weights(self) -> Floats:
        return self.sets.weights[self.sets.cases]

    def influence(self, of_at_risk: Floats, of_cases: Floats) -> tuple[Floats, Floats | None]:
        """Each row's influence for known weights, and that through any model of censoring.

        The arguments are some estimates' derivatives in `at_risk` and in `case_weights`.
        """
        gained = self.sets.gained(of_at_risk, self.group)
        gained[:, self.sets.cases] += of_cases
        gained *= self.sets.weights
        return _by_row(self.rows, gained, self.n), None


class _Cohort(NamedTuple):
    """Spans of one group under one model, taken from time 0 and in descending order of length.

    A span that starts late counts as the whole, less the part before its start. `last` has how many
    event times each of those parts reaches, and `before` how many each step of censoring follows.
    """

    group: int
    steps: HazardSteps
    spans: Ints
    whole: Ints
    last: Ints
    passing: Ints
    before: Ints
    final_weights: Floats
    growth: Floats


@dataclass(frozen=True, eq=False)
class CensoredFollowUp(FollowUp):
    """A weight at time t is divided by the chance of no censoring before t.

    That is the inverse probability of censoring weighting of Robins and Finkelstein (2000).
    """

    start: Floats | None
    stop: Floats
    dropouts: Sequence[Dropout]

    @cached_property
    def at_risk(self) -> Floats:
        size = len(self.sets.times) + 1
        change = np.zeros((self.groups, size))
        for each in self._cohorts:
            change[each.group] += sums_by(each.last, each.final_weights, size)
            change[each.group] -= sums_by(each.before, each.growth, size)
        # Sums that cancel leave rounding error, and no weight is less than it was at the start.
        starting, grown = self._starting_weight_at_risk, change[:, :0:-1].cumsum(axis=1)[:, ::-1]
        return np.where(starting > 0, np.maximum(grown, starting), 0.0)

    @cached_property
    def case_weights(self) -> Floats:
        final = self.sets.weights.copy()
        for each in self._cohorts:
            final[each.spans[each.whole]] = each.final_weights[each.whole]
        return final[self.sets.cases]

    def influence(self, of_at_risk: Floats, of_cases: Floats) -> tuple[Floats, Floats]:
        count = len(of_cases)
        running = np.zeros((count, self.groups, len(self.sets.times) + 1))
        running[..., 1:] = of_at_risk.cumsum(axis=-1)
        at_end = np.zeros((count, len(self.rows)))
        at_end[:, self.sets.cases] = of_cases
        known, through_model = np.zeros((count, self.n)), np.zeros((count, self.n))
        for each in self._cohorts:
            steps, rows, own = each.steps, self.rows[each.spans], running[:, each.group]
            totals = own.take(each.last, axis=1)
            totals[:, each.whole] += at_end[:, each.spans[each.whole]]
            totals *= each.final_weights
            before = own.take(each.before, axis=1)
            by_row, by_step = weight_derivatives(
                each.final_weights, _of_rows(steps, rows), each.passing, before, totals
            )
            known += _by_row(rows, totals, self.n)
            through_model += steps.influence(_by_row(rows, by_row, self.n), by_step)
        return known, through_model

    @cached_property
    def _cohorts(self) -> list[_Cohort]:
        found = []
        for steps, covered in self.dropouts:
            is_covered = np.zeros(self.n, dtype=bool)
            is_covered[covered] = True
            for group in range(self.groups):
                spans = np.flatnonzero(is_covered[self.rows] & (self.group == group))
                if len(spans):
                    found.append(self._cohort(group, steps, spans))
        return found

    def _cohort(self, group: int, steps: HazardSteps, spans: Ints) -> _Cohort:
        sets = self.sets
        late = spans[sets.first[spans] > 0]
        ends = np.append(self.stop[spans], [] if self.start is None else self.start[late])
        ends = np.minimum(ends, sets.times[-1])  # later weights are never used
        order = np.argsort(-ends, kind="stable")
        last = np.append(sets.last[spans], sets.first[late])[order]
        weights = np.append(sets.weights[spans], -sets.weights[late])[order]
        whole, spans = np.flatnonzero(order < len(spans)), np.append(spans, late)[order]
        passing = (-ends[order]).searchsorted(-steps.times)
        growth = grow_weights(weights, _of_rows(steps, self.rows[spans]), passing)
        before = sets.times.searchsorted(steps.times, "right")
        return _Cohort(group, steps, spans, whole, last, passing, before, weights, growth)


def _of_rows(steps: HazardSteps, rows: Ints) -> Steps:
    return Steps(steps.ratios[rows], steps.sizes, steps.bends)


def _by_row(rows: Ints, values: Floats, n: int) -> Floats:
    totals = np.zeros((len(values), n))
    for total, each in zip(totals, values, strict=True):
        np.add.at(total, rows, each)
    return totals
