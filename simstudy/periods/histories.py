"""A data set with a row for each person, in which the treatment may change in each period."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simstudy.core.data import Bools, Data, Floats, Ints, Table, is_binary
from simstudy.core.errors import InputError
from simstudy.periods.timeline import Decision, Timeline


@dataclass(frozen=True, eq=False, kw_only=True)
class Histories(Data):
    """Data whose arms are regimes. `treatment` is the first period's, and `y` sets the horizon.

    A person is in each arm whose rule they followed, uncensored, up to the horizon or their event.
    So they may be in several arms, or in none.
    """

    timeline: Timeline
    measured: tuple[str, ...]
    """The covariates' columns. `covariates` is empty, as no one set of them precedes treatment."""

    @classmethod
    def of(cls, data: Data, timeline: Timeline) -> "Histories":
        return cls(
            _carried_forward(data, timeline),
            data.ids,
            data.levels,
            sampling=data.sampling,
            treatment=data.treatment,
            outcome=data.outcome,
            covariates=(),
            measured=tuple(each for name in data.covariates for each in timeline.columns(name)),
            arm_names=tuple(timeline.regimes),
            timeline=timeline,
        )

    @cached_property
    def decisions(self) -> list[Decision]:
        """The decisions that come before the outcome."""
        horizon = self.timeline.position(self.outcome)
        return [each for each in self.timeline.decisions if each.position < horizon]

    def known_before(self, position: int) -> tuple[str, ...]:
        """The covariates and treatments that come earlier."""
        timeline = self.timeline
        names = (*self.measured, *timeline.columns(timeline.treatment))
        return tuple(name for name in names if timeline.position(name) < position)

    def at_risk(self, decision: Decision) -> Bools:
        """Who has had no event, and has not been censored, before this decision."""
        return self._ends >= decision.position

    def uncensored(self, decision: Decision) -> Bools:
        """Who has not been censored by it, or before it."""
        return self._censorings > decision.position

    def following(self, arm: int, decision: Decision) -> Bools:
        """Who is uncensored, and has kept to a regime up to this decision or their event."""
        on_regime: Bools = self._departures[arm] > decision.position
        return self.uncensored(decision) & on_regime

    @cached_property
    def in_arm(self) -> Bools:
        last = self.decisions[-1]
        return np.array([self.following(arm, last) for arm in range(len(self.arm_names))])

    def regime_problem(self, arm: int) -> str | None:
        """Why the data can say nothing of a regime, if so."""
        name, ruled = self.arm_names[arm], self.under(arm)
        previous: Floats | None = None
        for decision in self.decisions:
            at_risk = self.at_risk(decision)
            if at_risk.any() and not (at_risk & self.following(arm, decision)).any():
                return f"no one follows the regime {name} in period {decision.period.number}"
            if decision.is_censoring:
                continue
            reached = at_risk & (self._departures[arm] >= decision.position)
            for value in self.lasting_treatments if previous is not None else ():
                if (reached & (previous == value) & (ruled[decision.column] != value)).any():
                    change = "stops treatment" if value else "starts late"
                    return f"the regime {name} {change}, which no one in the data does"
            previous = self[decision.column]
        return None

    @cached_property
    def lasting_treatments(self) -> list[float]:
        """The values of the treatment that no one ever leaves, as 1 is if it never stops."""
        treatments = np.array([self[name] for name in self.timeline.rules[0]])
        left = treatments[:-1][treatments[:-1] != treatments[1:]]
        return [value for value in (0.0, 1.0) if value not in left]

    @cached_property
    def _ends(self) -> Ints:
        return self.timeline.first_one(self, self.timeline.endings)

    @cached_property
    def _censorings(self) -> Ints:
        return self.timeline.first_one(self, self.timeline.columns(self.timeline.censored))

    @cached_property
    def _departures(self) -> Ints:
        """For each regime and row, the position of the first treatment that breaks the rule."""
        timeline = self.timeline
        first = np.full((len(self.arm_names), self.n), len(timeline.positions))
        for arm, its_first in enumerate(first):
            for decision in reversed(timeline.decisions):
                breaks = self[decision.column] != self.under(arm)[decision.column]
                its_first[breaks & self.at_risk(decision)] = decision.position
        return first

    @cached_property
    def _counterfactuals(self) -> tuple[Self, ...]:
        """Each treatment is as the rule gives it, from the covariates that were seen."""
        found = []
        for name, rules in zip(self.arm_names, self.timeline.rules, strict=True):
            columns = dict(self.columns)
            growing = Table(columns, self.ids, self.levels)
            for column, rule in rules.items():
                columns[column] = rule.column(growing)
                if not is_binary(
                    np.nan_to_num(columns[column])
                ):  # incomplete rows are dropped later
                    raise InputError(f"the regime {name} gives {column} values other than 0 and 1.")
            found.append(replace(self, columns=columns))
        return tuple(found)


def _carried_forward(table: Table, timeline: Timeline) -> dict[str, Floats]:
    """The columns, with each last value repeated after follow-up ends.

    No estimate uses those values. They let each model matrix be built once, for all the rows.
    """
    columns, ends = dict(table.columns), timeline.first_one(table, timeline.endings)
    for name in dict.fromkeys((*timeline.varying, timeline.outcome)):
        last: Floats | float | None = None
        for column in (each for each in timeline.columns(name) if each in columns):
            followed = ends >= timeline.position(column)
            if last is None or column in table.levels:  # periods may number their levels apart
                seen = columns[column][followed]
                is_ending = column in timeline.endings
                last = 0.0 if is_ending or not len(seen) else float(np.fmin.reduce(seen))
            last = columns[column] = np.where(followed, columns[column], last)
    return columns
