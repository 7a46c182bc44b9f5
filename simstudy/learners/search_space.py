"""Settings for a library's class, and the space of them that tuning searches."""

from collections.abc import Mapping
from itertools import product
from math import exp, floor, inf, isfinite, log, prod
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator, ValidationInfo, model_validator

from simstudy.core.errors import SettingError
from simstudy.core.seeds import Seed
from simstudy.core.settings import Settings, as_number, with_parameters

Values = Mapping[str, Any]
"""Settings by name."""

WORDS = {"true": True, "false": False, "null": None, "~": None, "inf": inf, ".inf": inf}
TRIES_PER_DRAW = 20


def read_value(given: Any) -> Any:
    """Read YAML text as a number, true, false or null, where no field's type says which.

    Only a decimal point makes a whole number a float: to scikit-learn, `max_features: 1` is one
    column and `max_features: 1.0` is all of them.
    """
    if isinstance(given, Mapping):
        return {str(key): read_value(value) for key, value in given.items()}
    if isinstance(given, list | tuple):
        return [read_value(item) for item in given]
    if isinstance(given, np.generic):
        return given.item()
    if not isinstance(given, str):
        return given
    number = as_number(given)
    if number is None:
        return WORDS.get(given.casefold(), given)
    return int(number) if number == int(number) and "." not in given else float(number)


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and isfinite(value)


def _read_setting(given: Any, info: ValidationInfo) -> Any:
    if isinstance(given, list):
        return [_read_setting(item, info) for item in given]
    return read_value(with_parameters(given, info))


Value = Annotated[Any, PlainValidator(_read_setting)]


class Range(Settings):
    """Uniform from `low` to `high`, or uniform in the logarithm."""

    low: Value
    high: Value
    log: bool = False

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if not (is_number(self.low) and is_number(self.high) and self.low < self.high):
            raise SettingError("`low` and `high` must be numbers, with `low` the smaller.", "low")
        if self.log and self.low <= 0:
            raise SettingError("with `log: true`, `low` must be above 0.", "low")
        return self

    def at(self, share: float) -> float:
        """A quantile. Whole limits give whole numbers, except that 0 to 1 means a fraction."""
        low, high = self.low, self.high
        whole = type(low) is type(high) is int and (low, high) != (0, 1)
        top = high + whole
        value = low * exp(share * log(top / low)) if self.log else low + share * (top - low)
        return max(floor(value), int(low)) if whole else float(np.clip(rounded(value), low, high))


def rounded(value: float) -> float:
    """Round to four digits, so that a reported setting can be copied into a config."""
    return float(f"{value:.4g}")


def _read_dimension(given: Any) -> Range | list[Any]:
    if isinstance(given, Mapping | Range):
        return Range.model_validate(given)
    if not isinstance(given, list | tuple) or not given:
        raise ValueError(
            "give a list of choices, as in [3, 5, 7], or a range, as in {low: 0.01, high: 0.3}. "
            "A fixed value belongs under `settings`."
        )
    return [read_value(choice) for choice in given]


def _as_given(dimension: Range | list[Any]) -> Any:
    return dimension.model_dump() if isinstance(dimension, Range) else dimension


Dimension = Annotated[
    Range | list[Any], PlainValidator(_read_dimension), PlainSerializer(_as_given)
]


def as_text(value: Any) -> str:
    """Settings or a space, much as a config spells them."""
    value = _as_given(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {as_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_text, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)


def examples(dimension: Dimension) -> list[Any]:
    """Every choice, or a value from near each end of a range."""
    return [dimension.at(1e-3), dimension.at(0.999)] if isinstance(dimension, Range) else dimension


def candidates(space: Mapping[str, Dimension], draws: int, seed: Seed) -> list[Values]:
    """Every combination if there are at most `draws`, and otherwise that many distinct ones."""
    names = sorted(space)  # the order of a config's keys decides nothing
    dimensions = [space[name] for name in names]
    lists = [dimension for dimension in dimensions if isinstance(dimension, list)]
    if len(lists) == len(names) and prod(map(len, lists)) <= draws:
        return [dict(zip(names, values, strict=True)) for values in product(*lists)]
    generator = seed.child("candidates").generator()
    found: dict[str, Values] = {}
    for _ in range(TRIES_PER_DRAW * draws):
        values = [_at(dimension, generator.random()) for dimension in dimensions]
        found[repr(values)] = dict(zip(names, values, strict=True))
        if len(found) == draws:
            break
    return list(found.values())


def _at(dimension: Dimension, share: float) -> Any:
    if isinstance(dimension, Range):
        return dimension.at(share)
    return dimension[int(share * len(dimension))]
