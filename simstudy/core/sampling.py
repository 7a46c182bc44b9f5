"""How the rows were sampled: their weights, their clusters, and the clusters' strata."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from simstudy.core.records import record

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]


@record
class Sampling:
    """A sampling design. By default the rows are independent and count equally.

    weights: each row's sampling weight.
    clusters: each row's cluster, numbered from 0. With strata alone, each row is a cluster.
    strata: each cluster's stratum, numbered from 0. A subset of the rows keeps all the clusters,
        since it is a matter of chance that some have none of its rows.
    """

    weights: Floats | None = None
    clusters: Ints | None = None
    strata: Ints | None = None

    def take(self, rows: Ints) -> "Sampling":
        if self is SIMPLE:
            return self
        return replace(
            self,
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
        )

    def totals(self, values: Floats) -> Floats:
        """The sum in each cluster. The last axis of `values` is the rows."""
        assert self.clusters is not None
        assert self.strata is not None
        each = values.reshape(-1, len(self.clusters))
        sums = [np.bincount(self.clusters, row, len(self.strata)) for row in each]
        return np.reshape(sums, (*values.shape[:-1], len(self.strata)))

    @property
    def df(self) -> float:
        """The degrees of freedom: clusters less strata, of those that have rows.

        Korn and Graubard (1999).
        """
        if self.clusters is None or self.strata is None:
            return np.inf
        present = np.bincount(self.clusters, minlength=len(self.strata)) > 0
        return float(max(present.sum() - np.count_nonzero(np.bincount(self.strata[present])), 1))


SIMPLE = Sampling()
