"""Matches with replacement and with ties, and Abadie and Imbens' covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import logit

from simstudy.core.data import Floats, Ints, read_only
from simstudy.core.errors import FitError
from simstudy.weighting.distances import Distance, Pairs

FEWEST_MATCHED = 2


def finite_logit(probabilities: Floats) -> Floats:
    return logit(probabilities.clip(1e-15, 1 - 1e-15))


@dataclass(frozen=True, eq=False)
class Matches:
    """Each focal row's matches in the other arm, as R's `Match` finds them.

    In exact matching, a row whose group lacks the other arm is left out.
    """

    distance: Distance
    arms: Sequence[Ints]
    pairs: dict[int, Pairs]
    """By focal arm."""
    n: int

    @classmethod
    def find(
        cls, distance: Distance, arms: Sequence[Ints], count: int, focal_arms: Sequence[int]
    ) -> "Matches":
        pairs, groups = {}, distance.groups
        for arm in focal_arms:
            rows, pool = arms[arm], arms[1 - arm]
            if len(pool) < count:
                raise FitError(f"an arm has {len(pool)} rows, too few for {count} matches")
            if groups is not None:
                rows = rows[np.isin(groups[rows], groups[pool])]
            if len(rows) < FEWEST_MATCHED:
                raise FitError("hardly any rows of the two arms agree in the columns under `exact`")
            pairs[arm] = distance.nearest(rows, pool, count)
        return cls(distance, arms, pairs, sum(map(len, arms)))

    @cached_property
    def focal(self) -> Floats:
        """1 for each row whose effect is averaged."""
        focal = np.zeros(self.n)
        for pairs in self.pairs.values():
            focal[pairs.rows] = 1
        return focal

    @property
    def unmatched(self) -> int:
        return sum(len(self.arms[arm]) - len(pairs.rows) for arm, pairs in self.pairs.items())

    @property
    def uses(self) -> Floats:
        """K: how often each row serves as a match, where one of m ties counts 1 / m."""
        return self._shares[0]  # type: ignore[no-any-return]

    @cached_property
    def weights(self) -> Floats:
        return read_only(self.focal + self.uses)

    def sets(self) -> Ints:
        """Each row's set, or 0 if it is in none. Rows that share a match are in one set."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        ends = np.concatenate([pairs.connections() for pairs in self.pairs.values()], axis=1)
        graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(self.n, self.n))
        components = connected_components(graph, directed=False)[1]
        matched, sets = np.unique(ends), np.zeros(self.n, np.intp)
        sets[matched] = 1 + np.unique(components[matched], return_inverse=True)[1]
        return sets

    def seen_from(self, arm: int, values: Floats) -> Floats:
        """Each row of `values`, with the other arm's focal rows given their matches' mean."""
        seen = values.copy()
        if pairs := self.pairs.get(1 - arm):
            seen[:, pairs.rows] = [pairs.means(each) for each in values]
        return seen

    def covariance(self, q: Floats, residuals: Floats, neighbours: int) -> Floats:
        """The covariance of the arms' means of several outcomes, with the distance taken as known.

        `q` has the predictions by outcome, arm and row, and `residuals` those by outcome and row.
        With Y(a) a focal row's outcome, or else that imputed from its matches, it is
        [sum (Y(a) - mean)(Y(b) - mean) + sum sigma_j^2 (K_j^2 - K2_j + 2 K_j if focal)] / N^2.

        sigma_j^2 is the variance of the residuals over j and its `neighbours` in its own arm; or,
        for no neighbours, half the mean squared deviation of the matched pairs' effects.
        """
        count, outcomes = self.focal.sum(), len(q)
        completed = q + np.array([self.seen_from(arm, residuals) for arm in (0, 1)]).swapaxes(0, 1)
        deviations = self.focal * (completed - (completed @ self.focal / count)[..., None])
        flat, effects = deviations.reshape(2 * outcomes, -1), deviations[:, 1] - deviations[:, 0]
        total = flat.dot(flat.T)
        uses, squared_uses = self._shares
        reuse = uses * (uses + 2 * self.focal) - squared_uses
        if neighbours:
            noises = [self._noise(rows, reuse, residuals, neighbours) for rows in self.arms]
        else:
            within = sum(_covariances(each, residuals).sum(-1) for each in self.pairs.values())
            common = (effects.dot(effects.T) + within) / (2 * count)
            noises = [common * reuse[rows].sum() for rows in self.arms]
        for arm, noise in enumerate(noises):
            total[arm::2, arm::2] += noise
        return np.asarray(total / count**2)

    def _noise(self, rows: Ints, reuse: Floats, residuals: Floats, neighbours: int) -> Floats:
        """The sum of sigma_j^2 x reuse_j over one arm's rows."""
        if not len(reused := rows[reuse[rows] > 0]):
            return np.zeros((len(residuals), len(residuals)))
        size = min(neighbours + 1, len(rows))
        own = self.distance.nearest(reused, rows, size, across_groups=True)
        unbiased = own.size / (own.size - 1)
        return _covariances(own, residuals) @ (reuse[own.rows] * unbiased)

    @cached_property
    def _shares(self) -> Floats:
        shares = np.zeros((2, self.n))
        for pairs in self.pairs.values():
            shares[:, pairs.pool] = pairs.shares()
        return shares


def _covariances(pairs: Pairs, values: Floats) -> Floats:
    """The covariances of the rows of `values`, over the neighbours of each of `pairs.rows`."""
    found = np.empty((len(values), len(values), len(pairs.rows)))
    for index, each in enumerate(values):
        found[index, index] = pairs.variances(each)
    for i, j in combinations(range(len(values)), 2):
        of_sum = pairs.variances(values[i] + values[j])
        found[i, j] = found[j, i] = (of_sum - found[i, i] - found[j, j]) / 2
    return found
