"""The distributions that a generated variable can have. Every parameter is an expression."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator
from scipy import special

from simstudy.core.data import Floats, Table
from simstudy.core.errors import Location, SettingError
from simstudy.core.settings import Method, Several, choose
from simstudy.formula.expression import Expression
from simstudy.formula.expression import ExpressionSetting as Given

ZERO, ONE = Expression.parse("0"), Expression.parse("1")


class Range(NamedTuple):
    words: str
    holds: Callable[[Floats], Any]


FINITE = Range("a finite number", np.isfinite)
POSITIVE = Range("above 0", lambda value: (value > 0) & (value < np.inf))
NOT_NEGATIVE = Range("0 or more", lambda value: (value >= 0) & (value < np.inf))
PROBABILITY = Range("between 0 and 1", lambda value: (value >= 0) & (value <= 1))


def checked(expression: Expression | None, allowed: Range, table: Table, *key: str | int) -> Floats:
    assert expression is not None
    values = expression.evaluate(table)
    fine = allowed.holds(values)
    if not (fine.all() if fine.ndim else fine):
        worst = np.broadcast_to(values, fine.shape)[~fine].flat[0]
        where = f". It is out of range in {np.mean(~fine):.2%} of rows" if fine.ndim else ""
        raise SettingError(f"{key[0]} must be {allowed.words}, not {worst:.4g}{where}.", *key)
    return values


class Variable(Method):
    """`arguments` gives the checked parameters, which the three methods below it take in order."""

    distribution: str
    missing: Given | None = None
    """The probability that the analysis does not see the value."""

    one_of: ClassVar[tuple[tuple[str, ...], ...]] = ()
    """Other ways to give the same parameters."""

    @abstractmethod
    def arguments(self, table: Table) -> tuple[Floats, ...]: ...

    @abstractmethod
    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any: ...

    @abstractmethod
    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        """The quantile at probability Phi(z), for the copula."""

    @abstractmethod
    def expectation(self, *arguments: Floats) -> Any: ...

    def expressions(self) -> Mapping[Location, Expression]:
        """Its parameters, by their place among its options."""
        return {
            (key,): value
            for key, value in self
            if isinstance(value, Expression) and key != "missing"
        }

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

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return (checked(self.value, FINITE, table, "value"),)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return np.broadcast_to(arguments[0], n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        raise SettingError("a computed variable has no randomness of its own to correlate.")

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]


class Normal(Variable):
    mean: Given = ZERO
    sd: Given = ONE

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return checked(self.mean, FINITE, table, "mean"), checked(
            self.sd, NOT_NEGATIVE, table, "sd"
        )

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return self.from_normal(rng.standard_normal(n), *arguments)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        mean, sd = arguments
        return mean + sd * z

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]


class Lognormal(Variable):
    meanlog: Given = ZERO
    sdlog: Given = ONE

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        meanlog = checked(self.meanlog, FINITE, table, "meanlog")
        return meanlog, checked(self.sdlog, NOT_NEGATIVE, table, "sdlog")

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return self.from_normal(rng.standard_normal(n), *arguments)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        meanlog, sdlog = arguments
        return np.exp(meanlog + sdlog * z)

    def expectation(self, *arguments: Floats) -> Any:
        meanlog, sdlog = arguments
        return np.exp(meanlog + sdlog**2 / 2)


class Bernoulli(Variable):
    p: Given

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return (checked(self.p, PROBABILITY, table, "p"),)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return rng.random(n) < arguments[0]

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        return z > -special.ndtri(arguments[0])

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]


class Uniform(Variable):
    low: Given = ZERO
    high: Given = ONE

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        low = checked(self.low, FINITE, table, "low")
        above_low = Range("at least low", lambda high: np.isfinite(high) & (high >= low))
        return low, checked(self.high, above_low, table, "high")

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        low, high = arguments
        return low + (high - low) * rng.random(n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        low, high = arguments
        return low + (high - low) * special.ndtr(z)

    def expectation(self, *arguments: Floats) -> Any:
        return sum(arguments) / 2


class Gamma(Variable):
    shape: Given
    scale: Given | None = None
    rate: Given | None = None
    mean: Given | None = None

    one_of = (("scale",), ("rate",), ("mean",))

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        shape = checked(self.shape, POSITIVE, table, "shape")
        if self.rate is not None:
            return shape, 1 / checked(self.rate, POSITIVE, table, "rate")
        if self.mean is not None:
            return shape, checked(self.mean, POSITIVE, table, "mean") / shape
        return shape, checked(self.scale, POSITIVE, table, "scale")

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        shape, scale = arguments
        return scale * rng.standard_gamma(shape, n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        shape, scale = arguments
        return scale * special.gammaincinv(shape, special.ndtr(z))

    def expectation(self, *arguments: Floats) -> Any:
        shape, scale = arguments
        return shape * scale


class Beta(Variable):
    """a = mean * precision and b = (1 - mean) * precision. A mean of 0 or 1 is a point mass."""

    a: Given | None = None
    b: Given | None = None
    mean: Given | None = None
    precision: Given | None = None

    one_of = (("a", "b"), ("mean", "precision"))

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        if self.mean is not None:
            mean = checked(self.mean, PROBABILITY, table, "mean")
            precision = checked(self.precision, POSITIVE, table, "precision")
            a, b = mean * precision, (1 - mean) * precision
        else:
            # Only rounding in the tails of an expression may reach 0, and not on both sides.
            a = checked(self.a, NOT_NEGATIVE, table, "a")
            b = checked(self.b, NOT_NEGATIVE, table, "b")
            if not (a.any() and b.any() and (a + b).all()):
                raise SettingError("a and b must be above 0.", "b" if a.all() else "a")
        return np.maximum(a, 1e-300), np.maximum(b, 1e-300)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        a, b = arguments
        return rng.beta(a, b, n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        a, b = arguments
        return special.betaincinv(a, b, special.ndtr(z))

    def expectation(self, *arguments: Floats) -> Any:
        a, b = arguments
        return a / (a + b)


class Poisson(Variable):
    mean: Given | None = None
    rate: Given | None = None

    one_of = (("mean",), ("rate",))

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        countable = Range("between 0 and 1e15", lambda mean: (mean >= 0) & (mean <= 1e15))
        return (checked(self.mean or self.rate, countable, table, "mean" if self.mean else "rate"),)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return rng.poisson(arguments[0], n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        from scipy.stats import poisson

        return poisson.ppf(special.ndtr(z), arguments[0])

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]


class Weibull(Variable):
    shape: Given
    scale: Given = ONE

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        shape = checked(self.shape, POSITIVE, table, "shape")
        return shape, checked(self.scale, POSITIVE, table, "scale")

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        shape, scale = arguments
        return scale * rng.standard_exponential(n) ** (1 / shape)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        shape, scale = arguments
        return scale * (-special.log_ndtr(-z)) ** (1 / shape)

    def expectation(self, *arguments: Floats) -> Any:
        shape, scale = arguments
        return scale * special.gamma(1 + 1 / shape)


class Exponential(Variable):
    rate: Given | None = None
    mean: Given | None = None

    one_of = (("rate",), ("mean",))

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        if self.rate is not None:
            return (1 / checked(self.rate, POSITIVE, table, "rate"),)
        return (checked(self.mean, POSITIVE, table, "mean"),)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return arguments[0] * rng.standard_exponential(n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        return -arguments[0] * special.log_ndtr(-z)

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]


class StudentT(Variable):
    df: Given
    location: Given = ZERO
    scale: Given = ONE

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return (
            checked(self.df, POSITIVE, table, "df"),
            checked(self.location, FINITE, table, "location"),
            checked(self.scale, NOT_NEGATIVE, table, "scale"),
        )

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        df, location, scale = arguments
        return location + scale * rng.standard_t(df, n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        df, location, scale = arguments
        return location + scale * special.stdtrit(df, special.ndtr(z))

    def expectation(self, *arguments: Floats) -> Any:
        if (arguments[0] <= 1).any():
            raise SettingError("an outcome needs a mean, so df must be above 1.", "df")
        return arguments[1]


class Categorical(Variable):
    """Level k has probability p[k]. Models give each level its own term.

    Without `levels` they are named 0, 1, 2 and so on, and expressions may use them as numbers.
    """

    p: Annotated[Several[Given], Field(min_length=2, max_length=1000)]
    levels: Several[str] | None = None

    @model_validator(mode="after")
    def _a_label_for_each(self) -> Self:
        if self.levels is not None and not len(set(self.levels)) == len(self.levels) == len(self.p):
            raise SettingError(f"give {len(self.p)} different levels, one for each p.", "levels")
        return self

    def expressions(self) -> Mapping[Location, Expression]:
        return {("p", index): each for index, each in enumerate(self.p)}

    def labels(self) -> tuple[str, ...] | None:
        return self.levels or tuple(map(str, range(len(self.p))))

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        shares = [checked(each, PROBABILITY, table, "p", k) for k, each in enumerate(self.p)]
        total = np.asarray(sum(shares))
        if (off := np.abs(total - 1) > 1e-6).any():
            raise SettingError(
                f"p must sum to 1, not {total[off].flat[0]:.6g}. Fractions such as 1/3 are exact.",
                "p",
            )
        return tuple(shares)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return self._level_at(rng.random(n), arguments)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        return self._level_at(special.ndtr(z), arguments)

    def expectation(self, *arguments: Floats) -> Any:
        return sum(level * share for level, share in enumerate(arguments))

    @staticmethod
    def _level_at(u: Floats, shares: tuple[Floats, ...]) -> Any:
        return sum(u >= below for below in accumulate(shares[:-1]))


DISTRIBUTIONS: dict[str, type[Variable]] = {
    "normal": Normal,
    "bernoulli": Bernoulli,
    "uniform": Uniform,
    "gamma": Gamma,
    "beta": Beta,
    "lognormal": Lognormal,
    "poisson": Poisson,
    "exponential": Exponential,
    "weibull": Weibull,
    "t": StudentT,
    "categorical": Categorical,
    "computed": Computed,
}


def _validate(given: Any, info: ValidationInfo) -> Variable:
    if isinstance(given, Mapping) and "value" in given:
        given = {"distribution": "computed", **given}
    return choose("distribution", given, DISTRIBUTIONS, info.context)


AnyVariable = Annotated[Variable, PlainValidator(_validate), PlainSerializer(Variable.content)]
