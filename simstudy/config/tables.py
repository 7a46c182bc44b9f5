"""What a study's tables of performance show."""

from collections.abc import Iterable
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from simstudy.core.errors import InputError, unknown
from simstudy.core.settings import Settings, Several, Text

ColumnName = Literal[
    "truth",
    "mean_estimate",
    "bias",
    "relative_bias_pct",
    "median_bias",
    "variance",
    "empirical_se",
    "mse",
    "rmse",
    "median_absolute_error",
    "model_se",
    "model_se_error_pct",
    "coverage_pct",
    "bias_eliminated_coverage_pct",
    "ci_width",
    "power_pct",
    "replications",
    "failed",
    "flagged",
]


def column_name(given: object) -> str:
    if (name := str(given).casefold()) not in get_args(ColumnName):
        raise InputError(unknown("measure", str(given), get_args(ColumnName)))
    return name


class Tables(Settings):
    columns: Annotated[
        Several[Annotated[ColumnName, BeforeValidator(column_name)]], Field(max_length=20)
    ] = ()
    """Columns of `summary.csv`. By default relative bias, variance, RMSE and coverage."""
    across: Text | None = None
    """A key of the grid, `scenario` or `estimator`, whose values stand side by side."""
    mcse: bool = False
    """Put each measure's Monte Carlo SE in brackets after it."""
    names: dict[str, Text] = Field(default_factory=dict)
    """The printed names of grid keys and solved parameters, as in `{k: $\\kappa$}`."""

    def check_across(self, keys: Iterable[str]) -> None:
        """Refuse an `across` that is not `scenario`, `estimator` or one of `keys`."""
        known = [*keys, "scenario", "estimator"]
        if self.across and self.across not in known:
            raise InputError(unknown("key", self.across, known))
