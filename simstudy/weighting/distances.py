"""The distances that rows are matched by. Each keeps the groups of exact matching apart."""

import math
from collections.abc import Sequence
from dataclasses import field
from typing import Protocol

import numpy as np

from simstudy.core.data import Floats, Ints, Table, extremes
from simstudy.core.records import cached_property, record
from simstudy.kernels.cholesky import factorise
from simstudy.kernels.neighbours import nearest_windows
from simstudy.learners.solved_glm import inverse_root
from simstudy.weighting.neighbours import Neighbours, check_search_size, nearest_links
from simstudy.weighting.trend import spline_terms
from simstudy.weighting.windows import Windows

ROUNDING = 1e-10
Pairs = Windows | Neighbours


class Distance(Protocol):
    """A way to find nearest rows. Squared distances within `tolerance` of each other are ties."""

    @property
    def groups(self) -> Ints | None: ...

    def nearest(self, rows: Ints, pool: Ints, count: int, across_groups: bool = False) -> Pairs:
        """Each row's `count` nearest of the pool, or all that its own group has.

        Only `across_groups` makes up the count from other groups.
        """

    def trend_terms(self, weights: Floats) -> Floats:
        """Functions of what was matched, as rows, with the simplest first."""


def exact_groups(table: Table, names: Sequence[str]) -> Ints | None:
    """A number from 0 for each combination of these columns' values."""
    return _profiles(np.column_stack([table[name] for name in names])) if names else None


def set_apart(score: Floats, groups: Ints | None, reach: float) -> Floats:
    """The score, with each group moved further from the others than `reach` or its own range."""
    return score if groups is None else score + groups * (2 * np.ptp(score) + reach + 1)


@record
class ScoreDistance:
    """The difference of a score, in SDs."""

    score: Floats
    tolerance: float
    groups: Ints | None = None
    _orders: dict[bytes, Ints] = field(default_factory=dict)

    @cached_property
    def z(self) -> Floats:
        n, (least, most) = len(self.score), extremes(self.score)
        if most - least <= 1e-12:
            return np.zeros(n)
        centred = self.score - self.score.sum() / n
        return self.score / math.sqrt(centred.dot(centred) / (n - 1))

    def nearest(self, rows: Ints, pool: Ints, count: int, across_groups: bool = False) -> Windows:
        line, groups = self._line, self.groups
        rows, pool = self._in_order(rows), self._in_order(pool)
        bounds = nearest_windows(line[rows], line[pool], count, self.tolerance + ROUNDING)
        if groups is not None and not across_groups:
            own, of_pool = groups[rows], groups[pool]
            bounds = bounds.clip(of_pool.searchsorted(own), of_pool.searchsorted(own, "right"))
        return Windows(rows, pool, bounds)

    def trend_terms(self, weights: Floats) -> Floats:
        return spline_terms(self.z, weights)

    def _in_order(self, rows: Ints) -> Ints:
        """The rows along the line. Each arm is asked for twice, so the answer is kept."""
        if (key := rows.tobytes()) not in self._orders:
            self._orders[key] = rows[self._line[rows].argsort()]
        return self._orders[key]

    @cached_property
    def _line(self) -> Floats:
        return set_apart(self.z, self.groups, math.sqrt(self.tolerance))


@record
class MahalanobisDistance:
    """(x - y)' S^-1 (x - y), where S is the covariance of the covariates over all rows.

    `places` has each row's coordinates, in which the distance is Euclidean. They are uncorrelated
    and of variance 1, but for the last, which sets the groups apart.
    """

    places: Floats
    tolerance: float
    groups: Ints | None

    @classmethod
    def of(cls, covariates: Floats, tolerance: float, groups: Ints | None) -> "MahalanobisDistance":
        """Whiten the covariates. A column that depends on earlier ones is left out."""
        n, centred = len(covariates), covariates - covariates.mean(axis=0)
        covariance = np.eye(covariates.shape[1] + 1)  # with room for the last coordinate
        covariance[:-1, :-1] = centred.T.dot(centred) / (n - 1)
        lower = factorise(covariance, np.append(np.ptp(covariates, axis=0) > 0, True))
        root = inverse_root(lower)[lower.diagonal() > 0, :-1]
        places = centred.dot(root.T)
        if groups is not None:
            diameter = np.linalg.norm(np.ptp(places, axis=0))
            places[:, -1] = groups * (diameter + math.sqrt(tolerance) + 1)
        return cls(places, tolerance, groups)

    def nearest(
        self, rows: Ints, pool: Ints, count: int, across_groups: bool = False
    ) -> Neighbours:
        (points, row_profiles), (others, pool_profiles) = self._distinct(rows), self._distinct(pool)
        groups = np.zeros(len(self.places), np.intp) if self.groups is None else self.groups
        group_size = np.bincount(groups[others], minlength=groups.max() + 1)[groups[points]].mean()
        check_search_size(len(points), group_size, self.places.shape[1] - 1)
        options = np.bincount(pool_profiles), count, self.tolerance + ROUNDING
        links = np.hstack([*nearest_links(self.places[points], self.places[others], *options)])
        if not across_groups:
            links = links[:, groups[points[links[0]]] == groups[others[links[1]]]]
        return Neighbours(rows, pool, row_profiles, pool_profiles, links)

    def trend_terms(self, weights: Floats) -> Floats:
        """The coordinates, and their squared length."""
        coordinates = self.places[:, :-1].T
        return np.vstack([coordinates, np.einsum("ji,ji->i", coordinates, coordinates)])

    def _distinct(self, rows: Ints) -> tuple[Ints, Ints]:
        """One row of each profile among these, and each row's profile."""
        _, first, profiles = np.unique(self._profiles[rows], return_index=True, return_inverse=True)
        return rows[first], profiles

    @cached_property
    def _profiles(self) -> Ints:
        return _profiles(self.places)


def _profiles(matrix: Floats) -> Ints:
    """A number from 0 for each distinct row of a matrix."""
    unsigned_zeros = np.ascontiguousarray(matrix + 0.0)
    as_bytes = unsigned_zeros.view(f"V{matrix.itemsize * matrix.shape[1]}").ravel()
    return np.unique(as_bytes, return_inverse=True)[1]
