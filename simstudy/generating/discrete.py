"""Distributions of events, counts and categories."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator
from scipy import special

from simstudy.core.data import Floats, Table
from simstudy.core.errors import SettingError
from simstudy.core.settings import Several
from simstudy.generating.variable import (
    FINITE,
    POSITIVE,
    PROBABILITY,
    Allowed,
    Given,
    Variable,
    checked,
)

COUNTABLE = Allowed("between 0 and 1e15", lambda mean: (mean >= 0) & (mean <= 1e15))
TRIALS = Allowed(
    "a whole number from 0 to 1e15", lambda size: COUNTABLE.holds(size) & (size % 1 == 0)
)
OnePerLevel = Annotated[Several[Given], Field(min_length=2, max_length=1000)]


class Bernoulli(Variable):
    p: Given
    """The probability of 1."""

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return (checked(self.p, PROBABILITY, table, "p"),)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return rng.random(n) < arguments[0]

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        return z > -special.ndtri(arguments[0])

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]


class Binomial(Variable):
    size: Given
    """The number of trials."""
    p: Given
    """The probability of success in each."""

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return checked(self.size, TRIALS, table, "size"), checked(self.p, PROBABILITY, table, "p")

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        size, p = arguments
        return rng.binomial(size.astype(np.int64), p, n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        from scipy.stats import binom

        size, p = arguments
        return binom.ppf(special.ndtr(z), size, p)  # type: ignore[call-overload, unused-ignore]

    def expectation(self, *arguments: Floats) -> Any:
        size, p = arguments
        return size * p


class Poisson(Variable):
    mean: Given | None = None
    """The mean count."""
    rate: Given | None = None
    """Another name for `mean`."""

    one_of = (("mean",), ("rate",))

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return (checked(self.mean or self.rate, COUNTABLE, table, "mean" if self.mean else "rate"),)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return rng.poisson(arguments[0], n)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        from scipy.stats import poisson

        return poisson.ppf(special.ndtr(z), arguments[0])

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]


class NegativeBinomial(Variable):
    """A Poisson count whose own mean has a gamma distribution."""

    mean: Given
    """The mean count: `mu` in R."""
    size: Given
    """The variance is mean + mean^2 / size."""

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        mean = checked(self.mean, COUNTABLE, table, "mean")
        return mean, checked(self.size, POSITIVE, table, "size")

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        mean, size = arguments
        rates = mean * rng.standard_gamma(size, n) / size
        if not COUNTABLE.holds(rates).all():
            raise SettingError("some counts are too large to hold. Use a smaller mean.", "mean")
        return rng.poisson(rates)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        from scipy.stats import nbinom

        mean, size = arguments
        return nbinom.ppf(special.ndtr(z), size, size / (size + mean))

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]


class Levelled(Variable):
    """A variable that takes one of several levels."""

    levels: Several[str] | None = None
    """Their labels. Without these they are 0, 1, 2 and so on, which expressions may add up."""

    @abstractmethod
    def level_count(self) -> int: ...

    def shares(self, *arguments: Floats) -> tuple[Floats, ...]:
        """Each level's probability."""
        return arguments

    @model_validator(mode="after")
    def _a_label_for_each(self) -> Self:
        count = self.level_count()
        if self.levels is not None and not len(set(self.levels)) == len(self.levels) == count:
            raise SettingError(f"give {count} different levels.", "levels")
        return self

    def labels(self) -> tuple[str, ...] | None:
        return self.levels or tuple(map(str, range(self.level_count())))

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return level_at(rng.random(n), self.shares(*arguments))

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        return level_at(special.ndtr(z), self.shares(*arguments))

    def expectation(self, *arguments: Floats) -> Any:
        return sum(level * share for level, share in enumerate(self.shares(*arguments)))


def level_at(u: Floats, shares: Sequence[Floats]) -> Any:
    """The level whose stretch of (0, 1) holds u."""
    return sum(u >= below for below in accumulate(shares[:-1]))


class Categorical(Levelled):
    """Level k has probability p[k]. Models give each level its own term."""

    p: OnePerLevel
    """The levels' probabilities, which sum to 1."""

    def level_count(self) -> int:
        return len(self.p)

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        shares = [checked(each, PROBABILITY, table, "p", k) for k, each in enumerate(self.p)]
        total = np.asarray(sum(shares))
        if (off := np.abs(total - 1) > 1e-6).any():
            raise SettingError(
                f"p must sum to 1, not {total[off].flat[0]:.6g}. Fractions such as 1/3 are exact.",
                "p",
            )
        return tuple(shares)


class Multinomial(Levelled):
    """A multinomial logit: level k has a probability in proportion to exp(logits[k])."""

    logits: OnePerLevel
    """A linear predictor for each level, as in `[0, 0.5*X, 1 - X]`."""

    def level_count(self) -> int:
        return len(self.logits)

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        logits = [checked(each, FINITE, table, "logits", k) for k, each in enumerate(self.logits)]
        return tuple(special.softmax(np.broadcast_arrays(*logits), axis=0))
