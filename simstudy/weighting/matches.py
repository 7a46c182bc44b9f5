"""Matches on a score, with replacement and with ties, and Abadie and Imbens' covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import logit

from simstudy.core.data import Data, Floats, Ints, read_only
from simstudy.core.errors import FitError
from simstudy.kernels.neighbours import nearest_windows, window_moments, window_shares

ROUNDING = 1e-10


def finite_logit(probabilities: Floats) -> Floats:
    return logit(probabilities.clip(1e-15, 1 - 1e-15))


@dataclass(frozen=True, eq=False)
class Windows:
    """Row `rows[i]` is paired with each of `pool[bounds[0, i]:bounds[1, i]]`."""

    rows: Ints
    pool: Ints
    bounds: Ints

    @classmethod
    def nearest(cls, z: Floats, rows: Ints, pool: Ints, count: int, tolerance: float) -> "Windows":
        """`rows` and `pool` must both be in order of z."""
        return cls(rows, pool, nearest_windows(z[rows], z[pool], count, tolerance + ROUNDING))

    @property
    def size(self) -> Ints:
        return np.asarray(self.bounds[1] - self.bounds[0])

    def shares(self) -> Floats:
        """For each of the pool, the sums of 1/m and 1/m^2 over the windows of m that hold it."""
        return window_shares(self.bounds, len(self.pool))

    def moments(self, values: Floats) -> tuple[Floats, Floats]:
        """Within each window, the mean of each row of `values`, and their covariances."""
        count = len(values)
        means, covariances = (
            np.empty((count, len(self.rows))),
            np.empty((count, count, len(self.rows))),
        )
        for index, each in enumerate(values):
            means[index], covariances[index, index] = window_moments(each[self.pool], self.bounds)
        for i, j in combinations(range(count), 2):
            of_sum = window_moments((values[i] + values[j])[self.pool], self.bounds)[1]
            covariances[i, j] = covariances[j, i] = (
                of_sum - covariances[i, i] - covariances[j, j]
            ) / 2
        return means, covariances


@dataclass(frozen=True, eq=False)
class Matches:
    """Each focal row's matches in the other arm, as R's `Match` finds them.

    Distance is the squared difference of the score in SDs, and `tolerance` widens what is a tie.
    """

    z: Floats
    arms: tuple[Ints, Ints]
    """The rows of each arm, by score."""
    windows: dict[int, Windows]
    """By focal arm."""
    tolerance: float

    @classmethod
    def find(
        cls, score: Floats, data: Data, count: int, tolerance: float, focal_arms: Sequence[int]
    ) -> "Matches":
        z = score / score.std(ddof=1) if np.ptp(score) > 1e-12 else np.zeros(data.n)
        control, treated = (rows[np.argsort(z[rows])] for rows in data.arms)
        arms, windows = (control, treated), {}
        for arm in focal_arms:
            if len(arms[1 - arm]) < count:
                raise FitError(f"an arm has {len(arms[1 - arm])} rows, too few for {count} matches")
            windows[arm] = Windows.nearest(z, arms[arm], arms[1 - arm], count, tolerance)
        return cls(z, arms, windows, tolerance)

    @cached_property
    def focal(self) -> Floats:
        """1 for each row whose effect is averaged."""
        focal = np.zeros(len(self.z))
        for windows in self.windows.values():
            focal[windows.rows] = 1
        return focal

    @property
    def uses(self) -> Floats:
        """K: how often each row serves as a match, where one of m ties counts 1 / m."""
        return self._shares[0]  # type: ignore[no-any-return]

    @cached_property
    def weights(self) -> Floats:
        return read_only(self.focal + self.uses)

    def covariance(self, q: Floats, residuals: Floats, neighbours: int) -> Floats:
        """Of the arms' means of several outcomes, with the score taken as known.

        `q` has the predictions by outcome, arm and row, and `residuals` those by outcome and row.
        With Y(a) a focal row's outcome, or else that imputed from its matches, it is
        [sum (Y(a) - mean)(Y(b) - mean) + sum sigma_j^2 (K_j^2 - K2_j + 2 K_j if focal)] / N^2.

        sigma_j^2 is the variance of the residuals over j and its `neighbours` in its own arm; or,
        for no neighbours, half the mean squared deviation of the matched pairs' effects.
        """
        count, outcomes = self.focal.sum(), len(q)
        completed, within = q.copy(), np.zeros((outcomes, outcomes))
        for arm, windows in self.windows.items():
            means, covariances = windows.moments(residuals)
            completed[:, arm, windows.rows] += residuals[:, windows.rows]
            completed[:, 1 - arm, windows.rows] += means
            within += covariances.sum(axis=-1)
        deviations = self.focal * (completed - (completed @ self.focal / count)[..., None])
        flat, effects = deviations.reshape(2 * outcomes, -1), deviations[:, 1] - deviations[:, 0]
        total = flat @ flat.T
        uses, squared_uses = self._shares
        reuse = uses * (uses + 2 * self.focal) - squared_uses
        for arm, rows in enumerate(self.arms):
            if neighbours:
                size = min(neighbours + 1, len(rows))
                own = Windows.nearest(self.z, rows, rows, size, self.tolerance)
                noise = own.moments(residuals)[1] @ (reuse[rows] * own.size / (own.size - 1))
            else:
                noise = (effects @ effects.T + within) / (2 * count) * reuse[rows].sum()
            total[arm::2, arm::2] += noise
        return np.asarray(total / count**2)

    @cached_property
    def _shares(self) -> Floats:
        shares = np.zeros((2, len(self.z)))
        for windows in self.windows.values():
            shares[:, windows.pool] = windows.shares()
        return shares
