"""The `missing` setting."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from simstudy.core.errors import SettingError
from simstudy.core.settings import Count, Integer, Settings

WAYS = {
    "drop": "rows with a missing value are left out",
    "weight": "rows with a missing outcome are kept, and those observed stand in for them",
    "full": "the data are those before any value was hidden",
}


class Missing(Settings):
    """What to do about missing values: `drop`, `weight`, `full` or `{imputations: 5}`."""

    way: Literal["drop", "weight", "full"] | None = Field(None, exclude=True)
    """Written alone, as in `missing: drop`. `drop` leaves out their rows; `weight` weights by the
    chance that the outcome is observed; `full`, in a study, is the data before any was hidden."""
    imputations: Annotated[Integer, Field(ge=2, le=1000)] | None = None
    """How many completed data sets to analyse and pool."""
    iterations: Annotated[Count, Field(le=1000)] = 5
    """Rounds of the chained equations."""
    donors: Annotated[Count, Field(le=1000)] = 5
    """A missing value is borrowed from one of this many rows with the nearest predictions."""
    terms: Literal["analysis", "main"] = "analysis"
    """`analysis` imputes with the curves and interactions of the config's models, and `main` with
    main terms alone."""

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, given: Any) -> Any:
        if isinstance(given, str) and given.casefold() in WAYS:
            return {"way": given.casefold()}
        if isinstance(given, cls) or (
            isinstance(given, Mapping) and bool(given.get("imputations")) != bool(given.get("way"))
        ):
            return given
        raise SettingError("write `missing: drop`, `weight`, `full` or `{imputations: 5}`.")

    def describe(self) -> str:
        return (
            WAYS[self.way] if self.way else f"missing values are imputed {self.imputations} times"
        )
