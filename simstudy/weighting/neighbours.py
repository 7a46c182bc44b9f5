"""Nearest neighbours in several dimensions, with all their ties."""

from collections.abc import Callable, Iterator

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.core.errors import FitError
from simstudy.core.records import cached_property, record
from simstudy.learners.library_calls import calling

LEAF_ROWS = 48
BLOCK_CELLS = 2**15
MOST_TREE_DIMENSIONS = 12
FEWEST_PAIRS_TO_SCAN = 10**7  # fewer do not repay importing scikit-learn
MOST_COMPARISONS = 5e10
"""A search of this size takes several minutes."""


@record
class Neighbours:
    """Each of `rows` is paired with some of `pool`.

    Rows with the same coordinates are one profile, so ties cost neither time nor memory. A column
    of `links` pairs a profile of the rows, numbered from 0, with one of the pool.
    """

    rows: Ints
    pool: Ints
    row_profiles: Ints
    pool_profiles: Ints
    links: Ints

    @cached_property
    def size(self) -> Floats:
        return self._profile_sizes[self.row_profiles]

    def connections(self) -> Ints:
        """Pairs of rows, as columns, that together join each row to all of its neighbours."""
        near, far = self.links
        first_row = self.rows[np.unique(self.row_profiles, return_index=True)[1]]
        first_of_pool = self.pool[np.unique(self.pool_profiles, return_index=True)[1]]
        used = np.isin(self.pool_profiles, far)
        pairs = (
            [self.rows, first_row[self.row_profiles]],
            [first_row[near], first_of_pool[far]],
            [self.pool[used], first_of_pool[self.pool_profiles[used]]],
        )
        return np.concatenate(pairs, axis=1)

    def shares(self) -> Floats:
        """For each of the pool, the sums of 1/m and 1/m^2 over the rows of m neighbours with it."""
        (near, far), count = self.links, self.pool_profiles.max() + 1
        shares = 1 / self.size
        by_profile = (np.bincount(self.row_profiles, each) for each in (shares, shares**2))
        return np.array([np.bincount(far, x[near], count)[self.pool_profiles] for x in by_profile])

    def moments(self, values: Floats) -> Floats:
        """The mean of `values` over each row's neighbours, and their mean squared deviation."""
        centre = values[self.pool].mean()
        means, squares = self._means(values - centre), self._means((values - centre) ** 2)
        return np.array([centre + means, np.maximum(squares - means**2, 0)])

    def _means(self, values: Floats) -> Floats:
        near, far = self.links
        sums = np.bincount(near, np.bincount(self.pool_profiles, values[self.pool])[far])
        return np.asarray(sums / self._profile_sizes)[self.row_profiles]

    @cached_property
    def _profile_sizes(self) -> Floats:
        near, far = self.links
        return np.asarray(np.bincount(near, np.bincount(self.pool_profiles)[far]), dtype=float)


def check_search_size(rows: float, pool: float, dimensions: int) -> None:
    """Refuse a search that would take too long.

    A tree saves little beyond about 15 dimensions. The constants were found by timing.
    """
    if rows * min(pool, 40 * 2 ** (0.75 * min(dimensions, 100))) > MOST_COMPARISONS:
        raise FitError(
            f"{rows:,.0f} rows are too many to match by Mahalanobis distance on {dimensions} "
            "terms. Match on the score, on fewer terms, or within groups by `exact`"
        )


def _searcher(pool: Floats, points: int) -> Callable[[Floats, int], Ints]:
    """A function that lists some points' nearest of the pool, from the nearest outwards.

    In many dimensions a tree visits nearly all the pool, which matrix products do far sooner. But
    where the last coordinate sets groups apart, a tree passes over all but a point's own.
    """
    from scipy.spatial import cKDTree

    small, grouped = points * len(pool) < FEWEST_PAIRS_TO_SCAN, pool[:, -1].any()
    if small or grouped or pool.shape[1] <= MOST_TREE_DIMENSIONS:
        tree = cKDTree(pool, LEAF_ROWS, balanced_tree=False)
        return lambda some, count: np.asarray(tree.query(some, list(range(1, count + 1)))[1])
    from sklearn.neighbors import NearestNeighbors

    scan = NearestNeighbors(algorithm="brute").fit(pool)

    def nearest(some: Floats, count: int) -> Ints:
        with calling(scan):
            return np.asarray(scan.kneighbors(some, count, return_distance=False))

    return nearest


def nearest_links(
    points: Floats, pool: Floats, copies: Ints, count: int, slack: float
) -> Iterator[Ints]:
    """Pairs of a point and one of the pool, each of which stands for its number of `copies`.

    They are all whose squared distance is within `slack` of the point's `count`-th smallest.
    """
    from scipy.spatial import cKDTree

    nearest = _searcher(pool, len(points))
    # Points that lie together search the same leaves, which then stay in the processor's cache.
    waiting, asked = cKDTree(points, LEAF_ROWS, balanced_tree=False).indices, count + 1
    while len(waiting):
        asked, unfinished = min(asked, len(pool)), []
        length = max(BLOCK_CELLS // asked, 1)
        for start in range(0, len(waiting), length):
            block = waiting[start : start + length]
            found = nearest(points[block], asked)
            last = (copies[found].cumsum(axis=1) >= count).argmax(axis=1)
            differences = pool[found] - points[block, None]
            squares = np.einsum("ijk,ijk->ij", differences, differences)
            within = squares <= squares[np.arange(len(block)), last, None] + slack
            more_ties = within[:, -1] & (asked < len(pool))
            within[more_ties] = False
            yield np.array([block[within.nonzero()[0]], found[within]])
            unfinished.append(block[more_ties])
        waiting, asked = np.concatenate(unfinished), 4 * asked
