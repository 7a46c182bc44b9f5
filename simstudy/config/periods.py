"""The `periods` block."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from simstudy.core.errors import SettingError
from simstudy.core.settings import Count, Settings, Several, Text

MOST_PERIODS = 200


class Periods(Settings):
    """For a treatment that may change in each of some periods."""

    count: Annotated[Count, Field(le=MOST_PERIODS)]
    """How many there are."""
    varying: Annotated[Several[Text], Field(min_length=1)]
    """What is measured in each, in order. `[L, A]` stands for L1, A1, L2, A2 and so on."""
    id: Text | None = None
    """In a long file, which has a row for each person and period: the column that says who."""
    time: Text | None = None
    """In a long file: the column that numbers the periods, from 0 or from 1."""

    @model_validator(mode="after")
    def _distinct_columns(self) -> Self:
        if (self.id is None) != (self.time is None):
            raise SettingError("a long file needs both `id` and `time`, and a wide file neither.")
        seen = dict.fromkeys(self.varying, "")
        if len(seen) < len(self.varying):
            raise SettingError("list each name once.", "varying")
        for name in self.varying:
            for column in (f"{name}{number}" for number in range(1, self.count + 1)):
                if column in seen:
                    problem = f"{name} would have a column {column}, which has another meaning."
                    raise SettingError(f"{problem} Rename it, as to {name}_.", "varying")
                seen[column] = name
        return self


class SpeltOutPeriods(Periods):
    """`Periods`, with the names of the treatment and the outcome as the config wrote them."""

    treatment: str
    outcome: str
