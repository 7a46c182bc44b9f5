"""Continuous distributions."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from simstudy.core.data import Floats, Table
from simstudy.core.errors import SettingError
from simstudy.generating.variable import (
    FINITE,
    NOT_NEGATIVE,
    ONE,
    POSITIVE,
    PROBABILITY,
    ZERO,
    Allowed,
    FamilyCopula,
    Given,
    Variable,
    checked,
)


class Normal(Variable):
    mean: Given = ZERO
    """The mean."""
    sd: Given = ONE
    """The standard deviation, not the variance."""
    covariance: FamilyCopula | None = None
    """Where a key names several: their covariance matrix, in place of `sd` and `correlation`."""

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
    """The mean of its logarithm."""
    sdlog: Given = ONE
    """The standard deviation of its logarithm."""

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


class Uniform(Variable):
    low: Given = ZERO
    """The least value."""
    high: Given = ONE
    """The greatest value."""

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        low = checked(self.low, FINITE, table, "low")
        above_low = Allowed("at least low", lambda high: np.isfinite(high) & (high >= low))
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
    """The variance is mean^2 / shape."""
    scale: Given | None = None
    """Or give `rate` or `mean`."""
    rate: Given | None = None
    """1 / scale."""
    mean: Given | None = None
    """shape times scale."""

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


class ChiSquare(Variable):
    df: Given
    """The degrees of freedom."""

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return (checked(self.df, POSITIVE, table, "df"),)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return rng.chisquare(arguments[0], n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        return special.chdtri(arguments[0], special.ndtr(-z))

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]


class Beta(Variable):
    """a = mean * precision and b = (1 - mean) * precision. A mean of 0 or 1 is a point mass."""

    a: Given | None = None
    """The first shape; give it with `b`."""
    b: Given | None = None
    """The second shape."""
    mean: Given | None = None
    """With `precision`, in place of the shapes."""
    precision: Given | None = None
    """The sum of the shapes."""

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


class Weibull(Variable):
    shape: Given
    """Survival is exp(-(t / scale)^shape). To give a hazard, use `survival`."""
    scale: Given = ONE
    """In units of time."""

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
    """The hazard."""
    mean: Given | None = None
    """1 / rate."""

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
    """The degrees of freedom."""
    location: Given = ZERO
    """The centre."""
    scale: Given = ONE
    """Multiplies a standard t, so is less than the standard deviation."""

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
