"""The `generate.sample` block: a fixed number of rows from each level of a variable."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from simstudy.core.data import Floats, Ints, Table, is_binary
from simstudy.core.errors import SettingError
from simstudy.core.seeds import Seed
from simstudy.core.settings import Settings, Text
from simstudy.formula.expression import Expression
from simstudy.generating.allocation import Ratio, shares_of
from simstudy.generating.draw import Draw
from simstudy.generating.groups import apportioned

FEWEST_CANDIDATES, MOST_CANDIDATES = 1000, 100_000
"""The limits on the rows that are drawn at a time."""
CANDIDATES_A_ROW = 1000


class Sample(Settings):
    """Draw rows until each level has its share of `n`. The truth is that of the rows so sampled."""

    by: Text
    """A 0/1 or categorical variable, such as the treatment."""
    ratio: Ratio = (1, 1)
    """The levels' relative numbers, from level 0: `[2, 1]` takes two controls for each treated."""

    @property
    def shares(self) -> Floats:
        return shares_of(self.ratio)

    def equation(self, n: int) -> str:
        numbers = ", ".join(map(str, apportioned(n, self.shares)))
        return f"rows: {numbers} are sampled from the levels of {self.by}, in their order"

    def chosen(
        self, candidates: Callable[[Seed, int], Draw], seed: Seed, n: int
    ) -> tuple[Table, dict[str, Floats]]:
        """`n` of the candidates' rows in a random order, and the copulas' normals behind them."""
        lacking, drawn = apportioned(n, self.shares), 0
        tables, normals = [], []
        for batch in count():
            if not lacking.any():
                break
            if drawn > CANDIDATES_A_ROW * max(n, FEWEST_CANDIDATES):
                raise SettingError(
                    f"level {lacking.argmax()} of {self.by} is too rare: {drawn:,} rows did not "
                    "hold its share. Make it commoner, or ask for less of it.",
                    *("generate", "sample", "ratio"),
                )
            size = min(max(2 * n, drawn, FEWEST_CANDIDATES), MOST_CANDIDATES)
            draw = candidates(seed.child(batch), size)
            found = self._first_of_each(draw.table, lacking)
            rows = np.concatenate(found)
            tables.append(draw.table.take(rows))
            normals.append({name: values[rows] for name, values in draw.normals.items()})
            lacking -= [len(each) for each in found]
            drawn += size
        order = seed.child("order").generator().permutation(n)
        columns = _stacked([table.columns for table in tables], order)
        ids = np.concatenate([table.ids for table in tables])[order]
        return Table(columns, ids, tables[0].levels), _stacked(normals, order)

    def _first_of_each(self, table: Table, counts: Ints) -> list[Ints]:
        column = table[self.by]
        if self.by not in table.levels and not is_binary(column):
            problem = f"{self.by} is neither 0/1 nor categorical. Compute a variable that is."
            raise SettingError(problem, "generate", "sample", "by")
        if (levels := len(table.levels.get(self.by, (0, 1)))) != len(counts):
            problem = f"{self.by} has {levels} levels. Give a number for each."
            raise SettingError(problem, "generate", "sample", "ratio")
        return [np.flatnonzero(column == level)[:most] for level, most in enumerate(counts)]


def _stacked(parts: Sequence[Mapping[str, Floats]], order: Ints) -> dict[str, Floats]:
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


@dataclass(frozen=True, eq=False, kw_only=True)
class SampledDraw(Draw):
    """A draw whose rows were chosen by their level of `by`.

    causes: the variables that `by` depends on, whose noise therefore helped to choose the rows.
    enrichment: gives each level's share of the sample over its share of the population.
    """

    by: str
    causes: frozenset[str]
    enrichment: Callable[[], Floats]

    def under(self, fixed: Mapping[str, float | str | Expression]) -> Self:
        for name in sorted(self.causes.intersection(fixed)):
            raise SettingError(
                f"{name} affects {self.by}, so setting it would change which rows are sampled, and "
                "the truth cannot be computed. State it, as in `truth: {value: 2}`.",
                *("generate", "sample", "by"),
            )
        return super().under(fixed)

    def mean_of(self, name: str) -> Floats:
        if name != self.by or not self._has_free_noise(name):
            return super().mean_of(name)
        chances = self.probabilities(name)
        return np.asarray(np.arange(len(chances)) @ chances)

    def probabilities(self, name: str) -> Floats:
        """Each level's probability among the sampled rows.

        By Bayes's rule, sampling multiplies each level's probability by its enrichment.
        """
        chances = super().probabilities(name)
        if name != self.by or not self._has_free_noise(name):
            return chances
        chances *= self.enrichment()[:, None]
        return np.asarray(chances / chances.sum(axis=0))

    def _has_free_noise(self, name: str) -> bool:
        return name not in self.causes and super()._has_free_noise(name)
