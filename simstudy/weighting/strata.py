"""Strata of the propensity score, and the weights that they give."""

import math

import numpy as np

from simstudy.core.data import Floats, Ints, read_only
from simstudy.core.errors import FitError
from simstudy.core.records import cached_property, record
from simstudy.weighting.quantiles import RankedValues

FEWEST_STRATA = 5
FEWEST_IN_CELL = 2


@record
class Strata:
    """Strata of the score. A row weighs (the population in its stratum) / (its arm there).

    A stratum that lacks an arm is left out. `members` has each row's weight in the population, and
    `base` its sampling weight.
    """

    numbers: Ints
    arms: Ints
    members: Floats
    base: Floats

    @classmethod
    def of(
        cls, score: Floats, arms: Ints, members: Floats, base: Floats, count: int | None
    ) -> "Strata":
        """Cut `count` strata at the population's quantiles. A row on a cut goes up.

        Without a count there are sqrt(n), so that the bias falls faster than the SE, and those with
        too few of either arm are joined to their neighbours.
        """
        if count is not None and count > len(score) / 2:
            raise FitError(f"{len(score):,} rows are too few for {count:,} strata")
        cuts = count or max(math.isqrt(len(score)), FEWEST_STRATA)
        inside = members > 0
        ranked = RankedValues.of(score[inside], members[inside])
        numbers = ranked.interpolated(np.arange(1, cuts) / cuts).searchsorted(score, "right")
        strata = cls(numbers if count else _joined(numbers, arms), arms, members, base)
        if not strata.values.any():
            raise FitError("no stratum of g has rows of both arms. Use fewer `strata`")
        return strata

    @cached_property
    def values(self) -> Floats:
        return read_only(self.shares_of_cell * self._population)

    @cached_property
    def shares_of_cell(self) -> Floats:
        """Each row's share of its cell, which is one arm's rows in one stratum."""
        return np.asarray(self.base / _totals(self._cells, self.base))

    @cached_property
    def counts(self) -> dict[str, int]:
        left_out = int(np.count_nonzero((self.members > 0) & (self.values == 0)))
        used = int(np.count_nonzero(np.bincount(self.numbers, self.values)))
        return {"strata": used, "rows_outside_strata": left_out}

    def split(self, influence: Floats) -> tuple[Floats, Floats]:
        """From influence values for known weights to their parts within and between the strata.

        Their sum is the influence with the weights' own equations stacked.
        """
        of_cells = np.array([_totals(self._cells, row) for row in influence])
        of_strata = np.array([_totals(self.numbers, row) for row in influence])
        shares = self.members / np.maximum(self._population, 1e-300)
        return influence - self.shares_of_cell * of_cells, shares * of_strata

    @cached_property
    def _cells(self) -> Ints:
        return 2 * self.numbers + self.arms

    @cached_property
    def _population(self) -> Floats:
        """For each row, the size of the population in its stratum; 0 if that is left out."""
        complete = _cell_sizes(self.numbers, self.arms).all(axis=1)
        return np.asarray((np.bincount(self.numbers, self.members) * complete)[self.numbers])


def _totals(groups: Ints, values: Floats) -> Floats:
    """For each row, the sum over its group."""
    return np.asarray(np.bincount(groups, values)[groups], dtype=float)


def _cell_sizes(numbers: Ints, arms: Ints) -> Ints:
    return np.bincount(2 * numbers + arms, minlength=2 * numbers.max() + 2).reshape(-1, 2)


def _joined(numbers: Ints, arms: Ints) -> Ints:
    """Join each stratum to the next, from the lowest up, until it has enough of both arms."""
    joined, full, controls, treated = [], 0, 0, 0
    for more_controls, more_treated in _cell_sizes(numbers, arms).tolist():
        joined.append(full)
        controls, treated = controls + more_controls, treated + more_treated
        if min(controls, treated) >= FEWEST_IN_CELL:
            full, controls, treated = full + 1, 0, 0
    return np.minimum(joined, max(full - 1, 0))[numbers]
