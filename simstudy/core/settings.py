"""The base of every settings model, and the kinds of value that settings take.

The YAML reader leaves every scalar as text, and the type of its field decides what it means.
So `1e5` is a count where a count is expected, and `no` is a name where a name is.
"""

import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar, cast, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from simstudy.core.code import Code
from simstudy.core.errors import SettingError, located, unknown
from simstudy.core.names import split_names

Item = TypeVar("Item")
Choice = TypeVar("Choice", bound="Settings")

DASHES = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{NON-BREAKING HYPHEN}", "-"))
_NUMBER = re.compile(r"[+-]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)


class Settings(BaseModel):
    """The base of all settings. They are frozen, and an unknown key is an error."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    shorthand: ClassVar[str | None] = None
    """The key that a bare text stands for, as `outcome: Y` does for `outcome: {column: Y}`."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if cls.shorthand and isinstance(given, str | Path):
            return {cls.shorthand: given}
        if not isinstance(given, Mapping):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise SettingError(cls._misplaced(str(key), given[key]), key)
        return {key: value for key, value in given.items() if value is not None}  # null: default

    @classmethod
    def _misplaced(cls, key: str, value: Any) -> str:
        """The message for an unknown key: where it belongs, or what it may be a misspelling of."""
        if "variables" in cls.model_fields and isinstance(value, Mapping):
            return unknown("key", key, cls.model_fields) + " A variable belongs under `variables`."
        homes = [
            name
            for name, field in cls.model_fields.items()
            for inner in get_args(field.annotation)
            if key in getattr(inner, "model_fields", ())
        ]
        if len(homes) == 1:
            return f"this belongs under `{homes[0]}`."
        return unknown("key", key, cls.model_fields)


class Method(Settings):
    """Settings that decide results, and so the key under which those are stored."""

    revision: ClassVar[int] = 1
    """Raise this when the method's numbers change, so that stored results are recomputed."""

    def check_available(self) -> None:
        """Make the checks that import a library or run the user's code. Raises InputError."""

    def content(self) -> dict[str, Any]:
        """The options as they enter a store key.

        Those at their default are left out, so that a new option changes no key or seed.
        """
        return {**self.model_dump(exclude_defaults=True), "revision": self.revision}


def choose(
    kind: str,
    given: Any,
    registry: Mapping[str, type[Choice]],
    context: Any,
    users_own: type[Choice] | None = None,
) -> Choice:
    """Validate `name` or `{kind: name, option: ...}` as the registered model of that name.

    A name with a colon is the user's code, and is validated as `users_own`.
    """
    if type(given) in (*registry.values(), users_own):
        return cast(Choice, given)
    options = {kind: given} if isinstance(given, str) else given
    if not isinstance(options, Mapping) or not isinstance(options.get(kind), str):
        for key in options if isinstance(options, Mapping) else ():
            if key != kind and get_close_matches(key, [kind]):
                raise SettingError(unknown("key", key, [kind]), key)
        raise SettingError(f"say which {kind} this is, as in `{kind}: {next(iter(registry))}`.")
    if users_own and ":" in options[kind]:
        with located(kind):
            code = Code.named(options[kind])
        return users_own.model_validate({**options, kind: code.name, "code": code}, context=context)
    name = options[kind].casefold()
    if name not in registry:
        own = " Name your own as `mine.py:name` or `package.module:Name`." if users_own else ""
        raise SettingError(unknown(kind, options[kind], registry) + own, kind)
    return registry[name].model_validate({**options, kind: name}, context=context)


def setting_text(value: Any) -> str:
    """An option's value, much as a config spells it."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(setting_text, value))}]"
    if hasattr(value, "describe"):
        return str(value.describe())
    return f"{value:.12g}" if isinstance(value, float) else str(getattr(value, "text", value))


def described(name: str, options: Settings, skip: Collection[str] = ()) -> str:
    """Write `name (option: value, ...)`, for the options that differ from their defaults."""
    fields = type(options).model_fields
    shown = [
        f"{key}: {setting_text(value)}"
        for key, value in options
        if key in fields and key not in skip and value != fields[key].default
    ]
    return f"{name} ({', '.join(shown)})" if shown else name


def as_number(text: str) -> Decimal | None:
    """The number that `text` spells, if it spells one."""
    text = text.strip().translate(DASHES)
    return Decimal(text) if len(text) < 100 and _NUMBER.fullmatch(text) else None


def with_parameters(given: Any, info: ValidationInfo) -> Any:
    """Replace an expression of the config's parameters by the text of its value."""
    evaluate = (info.context or {}).get("of_parameters")
    if not evaluate or not isinstance(given, str) or as_number(given) is not None:
        return given
    value = evaluate(given)
    return given if value is None else f"{value:.15g}"


def _read_number(given: Any, info: ValidationInfo) -> Any:
    number = as_number(with_parameters(given, info)) if isinstance(given, str) else given
    if number is None or isinstance(number, bool):
        raise ValueError(
            f"expected a number, not '{given}'. Write it like 1000, 0.025 or 1e-3, "
            "with a decimal point and no thousands separator."
        )
    return number


def _as_list(given: Any) -> Any:
    """Read one item, or names with commas between them, as a list."""
    if isinstance(given, str):
        return split_names(given)
    return [given] if isinstance(given, Mapping) else given


def _increasing(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError(f"give the lower limit first, as in [{min(pair):g}, {max(pair):g}].")
    return pair


Number = Annotated[float, BeforeValidator(_read_number)]
Integer = Annotated[int, BeforeValidator(_read_number)]
Count = Annotated[Integer, Field(ge=1)]
Positive = Annotated[Number, Field(gt=0)]
Probability = Annotated[Number, Field(ge=0, le=1)]
Interval = Annotated[tuple[Number, Number], AfterValidator(_increasing)]
ProbabilityInterval = Annotated[tuple[Probability, Probability], AfterValidator(_increasing)]
Text = Annotated[str, Field(min_length=1, max_length=200)]
Several = Annotated[tuple[Item, ...], BeforeValidator(_as_list)]
AnyCase = BeforeValidator(lambda given: given.casefold() if isinstance(given, str) else given)
