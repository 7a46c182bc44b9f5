"""The `outcome` setting."""

from typing import Self

import numpy as np
from pydantic import model_validator

from simstudy.core.data import Floats, is_binary
from simstudy.core.errors import SettingError
from simstudy.core.settings import Count, Settings, Text

ONE_COLUMN, COST_AND_QALY, TIME_TO_EVENT = ("column",), ("cost", "qaly"), ("time", "event")
OUTCOME_FORMS: dict[tuple[str, ...], str] = {
    ONE_COLUMN: "Y",
    COST_AND_QALY: "{cost: C, qaly: E}",
    TIME_TO_EVENT: "{time: T, event: D}",
}
"""The keys that go together, and an example of each."""


class Outcome(Settings):
    """One column; `cost` and `qaly` for net benefit; or a `time` to an `event`."""

    column: Text | None = None
    """A number, or 0 and 1."""
    cost: Text | None = None
    """Each row's cost."""
    qaly: Text | None = None
    """Each row's health outcome, such as quality-adjusted life years."""
    time: Text | None = None
    """Each row's length of follow-up."""
    event: Text | None = None
    """1 where follow-up ended in the event, and 0 where it was censored."""
    cause: Count | None = None
    """With competing events, the code in `event` of the one that is studied. 0 is censored."""

    shorthand = "column"

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.form not in OUTCOME_FORMS:
            raise SettingError("give one column, or {cost: , qaly: }, or {time: , event: }.")
        if self.cause and not self.time:
            raise SettingError("this goes with `time` and `event`. Remove it.", "cause")
        return self

    @property
    def form(self) -> tuple[str, ...]:
        return tuple(key for key, column in self if column and isinstance(column, str))

    @property
    def main(self) -> str:
        return str(self.column or self.qaly or self.event)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(getattr(self, key) for key in self.form)

    @property
    def words(self) -> str:
        """The outcome within a sentence."""
        if not self.time:
            return " and ".join(self.columns)
        event = f"{self.event} = {self.cause}" if self.cause else self.event
        return f"time to {event} ({self.time})"

    def event_problem(self, y: Floats) -> str | None:
        """Why these values cannot say how each follow-up ended, if so."""
        y = y[~np.isnan(y)]
        if self.cause is None and not is_binary(y):
            return (
                f"a time to an event needs an outcome of 0 and 1, and {self.event} has other "
                "values. If they are competing events, name the one studied, as in `cause: 1`"
            )
        if self.cause and ((y < 0) | (y != y.round())).any():
            return f"{self.event} must be 0 where censored, and otherwise a cause's whole number"
        return None
