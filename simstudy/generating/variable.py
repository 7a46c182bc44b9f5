"""What every generated variable has. Each parameter of a distribution is an expression."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema, model_validator

from simstudy.core.data import Floats, Table
from simstudy.core.errors import InputError, Location, SettingError
from simstudy.core.settings import Method, Text, setting_text
from simstudy.formula.expression import Expression, ExpressionSetting
from simstudy.formula.syntax import Name
from simstudy.generating.copula import Copula

Given = Annotated[ExpressionSetting, WithJsonSchema({"type": ["string", "number", "array"]})]
"""A distribution's parameter. In a family it may be written as a list, one for each member."""
ZERO, ONE = Expression.parse("0"), Expression.parse("1")


class Allowed(NamedTuple):
    """The values that a parameter may take: in words, and as a test."""

    words: str
    holds: Callable[[Floats], Any]


FINITE = Allowed("a finite number", np.isfinite)
POSITIVE = Allowed("above 0", lambda value: (value > 0) & (value < np.inf))
NOT_NEGATIVE = Allowed("0 or more", lambda value: (value >= 0) & (value < np.inf))
PROBABILITY = Allowed("between 0 and 1", lambda value: (value >= 0) & (value <= 1))


def checked(
    expression: Expression | None, allowed: Allowed, table: Table, *key: str | int
) -> Floats:
    """Evaluate a parameter, and refuse any value that is not allowed."""
    assert expression is not None
    values = expression.evaluate(table) if expression.names else expression.value
    fine = allowed.holds(values[()])  # a constant is checked faster as a scalar than as an array
    if not (fine.all() if fine.ndim else fine):
        worst = np.broadcast_to(values, fine.shape)[~fine].flat[0]
        where = f". It is out of range in {np.mean(~fine):.2%} of rows" if fine.ndim else ""
        raise SettingError(f"{key[0]} must be {allowed.words}, not {worst:.4g}{where}.", *key)
    return values


def _made_for_a_family(given: Any) -> Copula:
    if not isinstance(given, Copula):
        raise InputError("this is between several variables. Name them in one key, as X1..X3.")
    return given


FamilyCopula = Annotated[
    Copula, PlainValidator(_made_for_a_family), PlainSerializer(lambda copula: copula.digest)
]
"""What `families` makes of the numbers that the user writes."""


class Variable(Method):
    """A generated variable. Each distribution is a subclass.

    `arguments` gives the checked parameters, which the three methods below it take in order.
    """

    distribution: str
    missing: Given | None = None
    """The probability that the analysis does not see the value."""
    per: Text | None = None
    """A column, such as the clusters'. Rows that share its value share one draw."""
    correlation: FamilyCopula | None = None
    """Where a key names several: one for all pairs, a matrix, or `{autoregressive: 0.5}`."""

    one_of: ClassVar[tuple[tuple[str, ...], ...]] = ()
    """Other ways to give the same parameters."""
    unbounded: ClassVar[bool] = False
    """Whether a draw may be infinite."""

    @abstractmethod
    def arguments(self, table: Table) -> tuple[Floats, ...]: ...

    @abstractmethod
    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any: ...

    @abstractmethod
    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        """The quantile at probability Phi(z), for the copula."""

    @abstractmethod
    def expectation(self, *arguments: Floats) -> Any: ...

    @classmethod
    def expression_options(cls) -> list[str]:
        """The options that take a single expression."""
        fields = cls.model_fields
        return [key for key in fields if fields[key].annotation in (Expression, Given | None)]

    def expressions(self) -> Mapping[Location, Expression]:
        """All that its values depend on, by their place among its options."""
        found: dict[Location, Expression] = {}
        for key, value in self:
            if isinstance(value, Expression) and key != "missing":
                found[key,] = value
            elif isinstance(value, tuple):
                items = enumerate(value)
                found |= {(key, k): each for k, each in items if isinstance(each, Expression)}
        if self.per:
            found["per",] = Expression(Name(self.per))
        return found

    def inputs(self) -> list[str]:
        return [name for expression in self.expressions().values() for name in expression.names]

    def equation(self, name: str) -> str:
        """The distribution with every parameter, those at their default included."""
        return f"{name} ~ {self.distribution}{self._options_besides()}"

    def _options_besides(self, *skipped: str) -> str:
        options = {key: value for key, value in self if value not in (None, ())}
        keys = [key for key in options if key not in (*Variable.model_fields, *skipped)]
        keys += [key for key in ("per", "missing") if key in options]
        shown = ", ".join(f"{key}: {setting_text(options[key])}" for key in keys)
        return f" ({shown})" if keys else ""

    def labels(self) -> tuple[str, ...] | None:
        return None

    @model_validator(mode="after")
    def _one_parameterisation(self) -> Self:
        given = {key for form in self.one_of for key in form if getattr(self, key) is not None}
        if self.one_of and given not in map(set, self.one_of):
            forms = ", or ".join(" and ".join(form) for form in self.one_of)
            raise SettingError(f"a {self.distribution} distribution takes {forms}.")
        return self


class Computed(Variable):
    value: Given
    """An expression. With `per`, its mean in each group."""

    def equation(self, name: str) -> str:
        value = f"the mean of {self.value.text}" if self.per else self.value.text
        return f"{name} = {value}{self._options_besides('value')}"

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return (checked(self.value, FINITE, table, "value"),)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return np.broadcast_to(arguments[0], n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        raise SettingError("a computed variable has no randomness of its own to correlate.")

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]
