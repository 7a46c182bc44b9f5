"""Randomisation with fixed arm sizes, or in permuted blocks, within strata."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from simstudy.core.data import Floats, Ints, Table
from simstudy.core.errors import Location, SettingError
from simstudy.core.settings import Several, Text
from simstudy.formula.expression import Constant, Expression, WholeConstant
from simstudy.formula.syntax import Name
from simstudy.generating.discrete import Levelled, level_at
from simstudy.generating.groups import combinations

Ratio = Annotated[Several[Annotated[Constant, Field(gt=0)]], Field(min_length=2, max_length=1000)]


def shares_of(ratio: tuple[float, ...]) -> Floats:
    return np.asarray(np.divide(ratio, sum(ratio)))


class Allocation(Levelled):
    """Arms of fixed sizes, in a random order: in all, or in each block of each stratum.

    Where the rows do not divide in the ratio, chance decides which arms get the spare ones.
    Two arms without `levels` are the numbers 0 and 1.
    """

    ratio: Ratio = (1, 1)
    """The arms' relative sizes, from arm 0: `[2, 1]` treats a third."""
    block: Several[Annotated[WholeConstant, Field(ge=2, le=1000)]] = ()
    """The size of permuted blocks, or sizes to choose from at random. By default there is one."""
    strata: Several[Text] = ()
    """Columns of labels or whole numbers. Each combination is allocated apart."""

    @model_validator(mode="after")
    def _blocks_hold_the_ratio(self) -> Self:
        for size in self.block:
            places = size * shares_of(self.ratio)
            if not np.allclose(places, places.round(), rtol=0):
                ratio = ":".join(f"{each:g}" for each in self.ratio)
                problem = f"a block of {size} cannot be divided {ratio}. Choose another size."
                raise SettingError(problem, "block")
        return self

    def level_count(self) -> int:
        return len(self.ratio)

    def labels(self) -> tuple[str, ...] | None:
        return super().labels() if self.levels or len(self.ratio) > 2 else None

    def expressions(self) -> Mapping[Location, Expression]:
        found = dict(super().expressions())
        for index, name in enumerate(self.strata):
            found["strata", index] = Expression(Name(name))
        return found

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        for name in self.strata:
            if (table[name] != np.floor(table[name])).any():
                raise SettingError(
                    f"{name} is not labels or whole numbers. Compute a stratum from it, as in "
                    f"{{value: {name} > 0}}.",
                    "strata",
                )
        return tuple(table[name] for name in self.strata)

    def shares(self, *arguments: Floats) -> tuple[Floats, ...]:
        return tuple(shares_of(self.ratio))

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        stratum = combinations(n, arguments)
        rows = np.bincount(stratum)
        sizes, used = self._blocks(rng, rows) if self.block else (rows, rows)
        # A block's places are evenly spaced in (0, 1) from a random start, and then shuffled.
        block = np.repeat(np.arange(len(sizes)), sizes)
        place = np.arange(len(block)) - _starts(sizes)[block]
        spaced = (place + rng.random(len(sizes))[block]) / sizes[block]
        shuffled = spaced[np.argsort(block + rng.random(len(block)) / 2)]
        arms = np.empty(n)
        arms[np.argsort(stratum, kind="stable")] = level_at(
            shuffled[place < used[block]], self.shares()
        )
        return arms

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        raise SettingError("an allocation cannot be correlated with other variables.")

    def _blocks(self, rng: Generator, rows: Ints) -> tuple[Ints, Ints]:
        """The size of each block, stratum by stratum, and how many of its places are filled."""
        enough = -(-rows // min(self.block))
        stratum = np.repeat(np.arange(len(rows)), enough)
        sizes = rng.choice(self.block, len(stratum))
        before = _starts(sizes)
        left = rows[stratum] - (before - before[_starts(enough)][stratum])
        return sizes[left > 0], np.minimum(left, sizes)[left > 0]


def _starts(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes
