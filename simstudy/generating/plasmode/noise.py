"""Draw an outcome with given means, and with the range, zeros and skew of the real one.

A row's outcome is a step function of (its location + a standard normal), whose values are the real
ones: an ordinal probit model. The steps are placed so that all rows together have the real
distribution, and the locations so that each row has its own mean. Each depends on the other, so
they are found in turn.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import Field, InstanceOf
from scipy.special import ndtr

from simstudy.core.data import Floats, Table
from simstudy.core.errors import SettingError
from simstudy.generating.variable import FINITE, Given, Variable, checked

GRID = np.linspace(-15, 15, 3001)
FURTHEST_STEP = 9.0
"""This leaves 6 SDs of the grid on each side, where a row's mean is at a limit of the range."""
ROUNDS = 50
MARGIN = 0.01
"""A row's mean stays inside the range by this share of the overall mean's distance from a limit."""


@dataclass(frozen=True, eq=False)
class StepFunction:
    """A step function from a latent normal to the real outcome's values.

    `values[k]` is drawn between `edges[k - 1]` and `edges[k]`. `means` go with `GRID`.
    """

    values: Floats
    edges: Floats
    means: Floats

    @classmethod
    def fitted(cls, real: Floats, row_means: Floats, weights: Floats) -> "StepFunction":
        """Fit the steps for rows with these means and weights, whose mean must be the real one."""
        values, counts = np.unique(real, return_counts=True)
        below, locations = counts.cumsum()[:-1] / len(real), np.zeros(len(row_means))
        for _ in range(ROUNDS):
            edges = np.interp(below, _smoothed_sum(locations, weights / weights.sum()), GRID)
            edges = (edges - (edges[0] + edges[-1]) / 2).clip(-FURTHEST_STEP, FURTHEST_STEP)
            steps = cls(values, edges, values[0] + _smoothed_sum(edges, np.diff(values)))
            locations = steps.locations(row_means)
        return steps

    def locations(self, means: Floats) -> Floats:
        return np.interp(means, self.means, GRID)


def _smoothed_sum(points: Floats, weights: Floats) -> Floats:
    """The sum of weight x Phi(x - point) at each x of `GRID`. A point is shared between two x."""
    position = np.interp(points, GRID, np.arange(len(GRID)))
    left = np.minimum(position.astype(np.intp), len(GRID) - 2)
    to_right = weights * (position - left)
    masses = np.bincount(np.r_[left, left + 1], np.r_[weights - to_right, to_right], len(GRID))
    return np.convolve(masses, ndtr(np.r_[GRID - GRID[-1], GRID[1:] - GRID[0]]), "valid")


def baseline_limits(real: Floats, effect: Floats | float) -> tuple[Floats, Floats]:
    """The means without treatment that leave room in the real range for each row's whole effect."""
    low, high = (limit + MARGIN * (real.mean() - limit) for limit in (real.min(), real.max()))
    if (largest := np.abs(effect).max()) >= high - low:
        raise SettingError(
            f"an effect of {largest:.4g} does not fit in the real outcome's range, {real.min():g} "
            f"to {real.max():g}. Choose a smaller one, or `noise: residuals`."
        )
    return low - np.minimum(effect, 0), high - np.maximum(effect, 0)


class LikeReal(Variable):
    """One of the real outcome's values, with this mean."""

    mean: Given
    steps: Annotated[InstanceOf[StepFunction], Field(exclude=True)]
    """The cohort's digest stands for these in the store's keys."""

    def equation(self, name: str) -> str:
        return f"{name} ~ the real outcome's values, tilted to a mean of {self.mean.text}"

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return (checked(self.mean, FINITE, table, "mean"),)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return self.from_normal(rng.standard_normal(n), *arguments)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        steps = self.steps
        return steps.values[steps.edges.searchsorted(steps.locations(arguments[0]) + z)]

    def expectation(self, *arguments: Floats) -> Any:
        return arguments[0]
