"""Matches with replacement and with ties, and Abadie and Imbens' covariance."""

from collections.abc import Sequence

import numpy as np

from simstudy.core.data import Floats, Ints, read_only
from simstudy.core.errors import FitError
from simstudy.core.records import cached_property, record
from simstudy.weighting.distances import Distance, Pairs

FEWEST_MATCHED = 2


@record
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

    @cached_property
    def count(self) -> int:
        """The number of focal rows."""
        return sum(len(pairs.rows) for pairs in self.pairs.values())

    @cached_property
    def unmatched(self) -> int:
        return sum(len(self.arms[arm]) for arm in self.pairs) - self.count

    @property
    def uses(self) -> Floats:
        """K: how often each row serves as a match, where one of m ties counts 1 / m."""
        return self._shares[0]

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
            seen[:, pairs.rows] = [pairs.moments(each)[0] for each in values]
        return seen

    def covariance(self, q: Floats, residuals: Floats, neighbours: int) -> Floats:
        """The covariance of the arms' means of several outcomes, with the distance taken as known.

        `q` has the predictions by outcome, arm and row, and `residuals` those by outcome and row.
        With Y(a) a focal row's outcome, or else that imputed from its matches, it is
        [sum (Y(a) - mean)(Y(b) - mean) + sum sigma_j^2 (K_j^2 - K2_j + 2 K_j if focal)] / N^2.

        sigma_j^2 is the variance of the residuals over j and its `neighbours` in its own arm; or,
        for no neighbours, half the mean squared deviation of the matched pairs' effects.
        """
        count, imputed, within = self.count, residuals.repeat(2, axis=0), 0.0
        for arm, pairs in self.pairs.items():
            means, covariances = _moments(pairs, residuals)
            for of_other_arm, its_means in zip(imputed[1 - arm :: 2], means, strict=True):
                of_other_arm[pairs.rows] = its_means
            within += covariances.sum(axis=-1)
        deviations = q.reshape(imputed.shape) + imputed
        deviations -= (deviations.dot(self.focal) / count)[:, None]
        deviations *= self.focal
        total = deviations.dot(deviations.T)
        if neighbours:
            noises = [self._noise(rows, residuals, neighbours) for rows in self.arms]
        else:
            effects = deviations[1::2] - deviations[::2]
            common = (effects.dot(effects.T) + within) / (2 * count)
            noises = [common * total for total in self._reuse_by_arm]
        for arm, noise in enumerate(noises):
            total[arm::2, arm::2] += noise
        return np.asarray(total / count**2)

    def _noise(self, rows: Ints, residuals: Floats, neighbours: int) -> Floats:
        """The sum of sigma_j^2 x reuse_j over one arm's rows."""
        if not len(reused := rows[self._reuse[rows] > 0]):
            return np.zeros((len(residuals), len(residuals)))
        size = min(neighbours + 1, len(rows))
        own = self.distance.nearest(reused, rows, size, across_groups=True)
        unbiased = own.size / (own.size - 1)
        return _moments(own, residuals)[1] @ (self._reuse[own.rows] * unbiased)

    @cached_property
    def _reuse(self) -> Floats:
        uses, squared_uses = self._shares
        return uses * (self.weights + self.focal) - squared_uses

    @cached_property
    def _reuse_by_arm(self) -> list[float]:
        return [self._reuse[rows].sum() for rows in self.arms]

    @cached_property
    def _shares(self) -> tuple[Floats, Floats]:
        uses, squared_uses = np.zeros(self.n), np.zeros(self.n)
        for pairs in self.pairs.values():
            uses[pairs.pool], squared_uses[pairs.pool] = pairs.shares()
        return uses, squared_uses


def _moments(pairs: Pairs, values: Floats) -> tuple[Floats, Floats]:
    """The means and covariances of the rows of `values`, over each of `pairs.rows`' neighbours."""
    count, size = len(values), len(pairs.rows)
    means, covariances = np.empty((count, size)), np.empty((count, count, size))
    for i in range(count):
        means[i], covariances[i, i] = pairs.moments(values[i])
        for j in range(i):
            of_sum = pairs.moments(values[i] + values[j])[1]
            both = (of_sum - covariances[i, i] - covariances[j, j]) / 2
            covariances[i, j] = covariances[j, i] = both
    return means, covariances
