"""Statistics of many groups at once, each group a run of neighbouring values."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import NormalDist
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from simstudy.core.data import Floats

Z_95 = NormalDist().inv_cdf(0.975)
Indices = NDArray[np.intp]
Scalar = TypeVar("Scalar", bound=np.generic)


class Measured(NamedTuple):
    """For each group: a measure, its Monte Carlo SE, and the number of values behind it."""

    value: Floats
    mcse: Floats
    n: Indices

    def in_percent(self) -> "Measured":
        return Measured(100 * self.value, 100 * self.mcse, self.n)


def ratio(top: NDArray[Any], bottom: NDArray[Any]) -> Floats:
    """`top / bottom`, and NaN where `bottom` is not positive."""
    quotient = np.full(len(bottom), np.nan)
    np.divide(top, bottom, out=quotient, where=bottom > 0)
    return quotient


@dataclass(frozen=True, eq=False)
class Segments:
    """Group k is `values[bounds[k]:bounds[k + 1]]`. NaN is left out; a group may be empty."""

    bounds: Indices

    @classmethod
    def of_sizes(cls, sizes: Indices) -> "Segments":
        return cls(np.concatenate([[0], np.cumsum(sizes)]).astype(np.intp))

    @cached_property
    def sizes(self) -> Indices:
        return np.diff(self.bounds)

    def rows(self, group: int) -> slice:
        return slice(self.bounds[group], self.bounds[group + 1])

    def spread(self, by_group: NDArray[Scalar]) -> NDArray[Scalar]:
        """Each group's value, once for each of its rows."""
        return np.repeat(by_group, self.sizes)

    def count(self, chosen: NDArray[np.bool_]) -> Indices:
        groups = pairwise(self.bounds.tolist())
        return np.array([np.count_nonzero(chosen[start:stop]) for start, stop in groups], np.intp)

    def known(self, values: Floats) -> Indices:
        return self.sizes - self.count(np.isnan(values))

    def sum(self, values: Floats) -> Floats:
        if (missing := np.isnan(values)).any():
            values = np.where(missing, 0, values)
        totals, filled = np.zeros(len(self.sizes)), self.sizes > 0
        totals[filled] = np.add.reduceat(values, self.bounds[:-1][filled])
        return totals

    def average(self, values: Floats) -> Floats:
        return ratio(self.sum(values), self.known(values))

    def centred(self, values: Floats) -> Floats:
        return values - self.spread(self.average(values))

    def mean(self, values: Floats) -> Measured:
        """The mean, with Monte Carlo SE sd/√n."""
        n = self.known(values)
        mean = ratio(self.sum(values), n)
        deviations = self.spread(mean)  # worked on in place, which spares two large arrays
        deviations -= values
        squares = self.sum(np.square(deviations, out=deviations))
        return Measured(mean, np.sqrt(ratio(squares, n * (n - 1))), n)

    def share(self, hit: NDArray[np.bool_], among: NDArray[np.bool_]) -> Measured:
        """A proportion p, with Monte Carlo SE √(p(1 - p)/n)."""
        n = self.count(among)
        share = ratio(self.count(hit & among), n)
        return Measured(share, np.sqrt(ratio(share * (1 - share), n)), n)

    def median(self, values: Floats) -> Measured:
        """The median, with the SE of McKean and Schrader (1984), which assumes no distribution.

        The order statistics z√n/2 ranks to either side bound a 95% interval. The SE is their
        distance, over the number of binomial SDs (√n/2 ranks each) that lie between them.
        """
        n = self.known(values)
        ordered = np.append(values, np.nan)  # The extra NaN is what an empty group reads.
        for start, stop in pairwise(self.bounds.tolist()):
            ordered[start:stop].sort()

        def ranked(rank: Indices) -> Floats:
            return ordered[np.where(n > 0, self.bounds[:-1] + rank, -1)]

        low = np.maximum(np.rint((n - 1 - Z_95 * np.sqrt(n)) / 2), 0).astype(np.intp)
        high = n - 1 - low
        mcse = ratio((ranked(high) - ranked(low)) * np.sqrt(n) / 2, high - low)
        return Measured((ranked((n - 1) // 2) + ranked(n // 2)) / 2, mcse, n)
