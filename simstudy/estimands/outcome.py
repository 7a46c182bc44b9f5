"""The `outcome` setting."""

from typing import Self

from pydantic import model_validator

from simstudy.core.errors import SettingError
from simstudy.core.settings import Settings, Text

OUTCOME_FORMS = {
    ("column",): "Y",
    ("cost", "qaly"): "{cost: C, qaly: E}",
    ("time", "event"): "{time: T, event: D}",
}
"""The keys that go together, and an example of each."""


class Outcome(Settings):
    """One column; `cost` and `qaly` for net benefit; or `time` and `event` for a hazard ratio."""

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

    shorthand = "column"

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.form not in OUTCOME_FORMS:
            raise SettingError("give one column, or {cost: , qaly: }, or {time: , event: }.")
        return self

    @property
    def form(self) -> tuple[str, ...]:
        return tuple(key for key, column in self if column)

    @property
    def main(self) -> str:
        return str(self.column or self.qaly or self.event)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(column for _, column in self if column)
