"""The `data:` block of a config."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from simstudy.core.errors import SettingError, located
from simstudy.core.names import split_names
from simstudy.core.settings import Several
from simstudy.reading import derived
from simstudy.reading.sheet import Header, Layout, key


def _from_home(file: Path) -> Path:
    return file.expanduser() if file.parts[:1] == ("~",) else file


def _date_format(given: str) -> str:
    if given.casefold() in ("auto", "excel"):
        return given.casefold()
    if " from " in given and not re.fullmatch(r".*%y.* from [12]\d{3}", given):
        raise ValueError("`from` gives two-digit years a century, as in '%d/%m/%y from 1930'.")
    codes = [part[:1] for part in given.split("%")[1:]]
    if not codes or len(set(codes)) < len(codes) or not set(codes) <= set("dmbByYHIMSfpzjaA"):
        raise ValueError(f"expected auto, excel or a format such as '%d/%m/%Y', not '{given}'.")
    return given


def _formats_by_column(given: Any) -> Any:
    names = split_names(given) if isinstance(given, str) else given
    return dict.fromkeys(map(str, names), "auto") if isinstance(names, list | tuple) else names


Codes = Annotated[
    Several[str],
    BeforeValidator(lambda given: [given] if isinstance(given, int | float) else given),
]
DateFormats = Annotated[
    dict[str, Annotated[str, AfterValidator(_date_format)]], BeforeValidator(_formats_by_column)
]


class DataFile(Layout):
    """A file of the user's own data, and how to read it."""

    file: Annotated[Path, AfterValidator(_from_home)] | None = None
    """Its path, relative to the config."""
    filter: derived.RowExpression | None = None
    """Keeps the rows in which this is true, as in `age >= 65`."""
    missing_codes: dict[str, Codes] = Field(default_factory=dict)
    """For each column, the values or value labels that mean missing; `[]` for none."""
    derive: dict[str, derived.RowExpression] = Field(default_factory=dict)
    """New columns, each an expression of the others."""
    categorical: Several[str] = ()
    """Columns of numbers that stand for categories."""
    missing_as_category: Several[str] = ()
    """Columns in which a missing value is a category of its own."""
    match_case: dict[str, bool] = Field(default_factory=dict)
    """For each column, whether labels that differ in letter case are different."""
    dates: DateFormats = Field(default_factory=dict)
    """A list of columns, or for each `auto`, `excel` or a `strptime` format."""

    shorthand = "file"

    @model_validator(mode="after")
    def _one_kind_a_column(self) -> Self:
        for name in self.dates:
            if key(name) in map(key, (*self.categorical, *self.missing_as_category)):
                raise SettingError(f"{name} is also listed as categories. Keep one.", "dates", name)
        return self

    def spelt_as(self, known: Header) -> Self:
        """These settings, with each column's name spelt as `known` spells it."""
        update: dict[str, Any] = {}
        for name in ("missing_codes", "dates", "match_case", "categorical", "missing_as_category"):
            with located(name):
                spelt = tuple(map(known.spelt, given := getattr(self, name)))
            is_list = isinstance(given, tuple)
            update[name] = spelt if is_list else dict(zip(spelt, given.values(), strict=True))
        update["categorical"] += update["missing_as_category"]
        return self.model_copy(update=update)
