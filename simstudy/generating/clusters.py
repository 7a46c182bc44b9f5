"""The `generate.clusters` block: how a study's rows fall into clusters."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.core.data import Ints, Table
from simstudy.core.errors import SettingError
from simstudy.core.seeds import Seed
from simstudy.core.settings import Settings, Several, Text, described
from simstudy.formula.expression import Constant, WholeConstant
from simstudy.generating.groups import apportioned

Size = Annotated[WholeConstant, Field(ge=1, le=1_000_000_000)]


class Clusters(Settings):
    """Two of `count`, `size` and `n` decide the third. A variable with `per` is shared in each."""

    column: Text = "cluster"
    """Names the column that numbers the clusters from 1."""
    count: Size | None = None
    """The number of clusters."""
    size: Several[Size] = ()
    """The rows in each cluster, or a list of sizes that the clusters take in turn."""
    cv: Annotated[Constant, Field(ge=0, le=3)] = 0
    """Draw unequal sizes for each data set, with this coefficient of variation and the same n."""
    size_column: Text | None = None
    """Names a column that holds the size of each row's cluster."""

    @model_validator(mode="after")
    def _one_account_of_sizes(self) -> Self:
        if not self.count and not self.size:
            raise SettingError("give the clusters' `count`, their `size`, or both.")
        if self.cv and len(self.size) > 1:
            raise SettingError("give a list of sizes or `cv`, not both.", "cv")
        if self.size_column == self.column:
            raise SettingError("this is the clusters' own column. Rename one.", "size_column")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, self.size_column) if self.size_column else (self.column,)

    def total(self) -> int | None:
        """The rows of a study, where `count` and `size` decide them."""
        return self._rows_in(self.count) if self.count and self.size else None

    def count_in(self, n: int) -> int:
        """The number of clusters in a study of `n` rows, which they must fill."""
        count = self.count
        if count is None:
            rounds, left = divmod(n, sum(self.size))
            count = rounds * len(self.size) + int((np.cumsum([0, *self.size]) < left).sum())
        if self.size and (rows := self._rows_in(count)) != n:
            remedy = "Leave out n." if self.count else "Change n, or give `count` and not `size`."
            raise SettingError(f"{count:,} such clusters hold {rows:,} rows, not {n:,}. {remedy}")
        if n < (fewest := 2 * count if self.cv else count):
            raise SettingError(f"{count:,} such clusters need at least {fewest:,} rows. Raise n.")
        return count

    def added_to(self, table: Table, seed: Seed, n: int) -> Table:
        """Add the clusters' columns to a table of one or more studies, each of `n` rows.

        Each study numbers its clusters from 1.
        """
        sizes = self._sizes(seed, n, table.n // n)
        numbers = np.broadcast_to(np.arange(1.0, sizes.shape[1] + 1), sizes.shape)
        for name, values in zip(self.columns, (numbers, sizes), strict=False):
            table = table.assign(name, np.repeat(values.astype(float), sizes.ravel()))
        return table

    def equation(self, n: int) -> str:
        return described(f"{self.column}: {self.count_in(n):,} clusters", self, {"column", "count"})

    def _rows_in(self, count: int) -> int:
        rounds, left = divmod(count, len(self.size))
        return rounds * sum(self.size) + sum(self.size[:left])

    def _sizes(self, seed: Seed, n: int, studies: int) -> Ints:
        """The clusters' sizes, with a row for each study.

        With `cv`, each cluster gets one row, and gamma weights share out the rest.
        """
        count = self.count_in(n)
        if self.cv:
            spread = max(self.cv * n / (n - count), 1e-9)
            weights = seed.generator().standard_gamma(spread**-2, (studies, count))
            return 1 + apportioned(n - count, weights)
        sizes = np.resize(self.size, count) if self.size else apportioned(n, np.ones(count))
        return np.tile(sizes, (studies, 1))
