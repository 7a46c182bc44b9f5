"""The order in which a person's values arise, and the regimes that could set the treatments."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.core.data import Floats, Ints, Table
from simstudy.formula.expression import Expression
from simstudy.formula.periods import Period


@dataclass(frozen=True)
class Decision:
    """A column that a regime sets: a period's treatment, or its censoring."""

    column: str
    position: int
    period: Period
    is_censoring: bool


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each name in `varying` has a column for each period, as L1, A1, L2, A2.

    A column's position is its place in that order. A baseline column comes before them all, and an
    outcome that does not vary after them all.
    """

    count: int
    varying: tuple[str, ...]
    treatment: str
    outcome: str
    censored: str | None
    regimes: dict[str, Expression]

    def period(self, number: int) -> Period:
        return Period(number, self.varying)

    @property
    def has_events(self) -> bool:
        """Whether the outcome is an event that may happen in any period."""
        return self.outcome in self.varying

    def columns(self, name: str | None) -> list[str]:
        """The columns that a name stands for: one for each period, if it varies."""
        if name not in self.varying:
            return [] if name is None else [name]
        return [f"{name}{number}" for number in range(1, self.count + 1)]

    @cached_property
    def positions(self) -> dict[str, int]:
        columns = [f"{name}{k}" for k in range(1, self.count + 1) for name in self.varying]
        columns += [] if self.has_events else [self.outcome]
        return {column: position for position, column in enumerate(columns)}

    def position(self, column: str) -> int:
        return self.positions.get(column, -1)

    def period_of(self, column: str) -> int:
        return min(self.position(column) // len(self.varying) + 1, self.count)

    @cached_property
    def endings(self) -> list[str]:
        """The columns in which a 1 ends follow-up."""
        events = self.columns(self.outcome) if self.has_events else []
        return [*self.columns(self.censored), *events]

    @cached_property
    def decisions(self) -> list[Decision]:
        found = [
            Decision(column, self.position(column), self.period(number), name == self.censored)
            for name in (self.treatment, self.censored)
            for number, column in enumerate(self.columns(name), 1)
        ]
        return sorted(found, key=lambda each: each.position)

    @cached_property
    def rules(self) -> list[dict[str, Expression]]:
        """For each regime, the value that it gives each period's treatment."""
        treatments = [each for each in self.decisions if not each.is_censoring]
        return [
            {each.column: each.period.expression(rule) for each in treatments}
            for rule in self.regimes.values()
        ]

    def first_one(self, table: Table, columns: list[str]) -> Ints:
        """In each row, the position of the first of these columns to hold 1; or else the end."""
        first = np.full(table.n, len(self.positions))
        for column in sorted(columns, key=self.position, reverse=True):
            first[table[column] == 1] = self.position(column)
        return first

    def as_seen(self, table: Table) -> dict[str, Floats]:
        """The columns with no value after follow-up ends, but that an event stays 1."""
        ends = self.first_one(table, self.endings)
        had_event = ends < self.first_one(table, self.columns(self.censored))
        after_end = dict.fromkeys(self.columns(self.outcome), np.where(had_event, 1.0, np.nan))
        return {
            name: np.where(ends < self.position(name), after_end.get(name, np.nan), values)
            if name in self.positions
            else values
            for name, values in table.columns.items()
        }

    def content(self) -> dict[str, Any]:
        """All that decides results, for the store's keys."""
        return {
            "count": self.count,
            "varying": self.varying,
            "censored": self.censored,
            "regimes": [repr(rule.tree) for rule in self.regimes.values()],
        }
