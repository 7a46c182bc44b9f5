"""Inverse probability weights, and the influence that fitting them has on an estimate."""

from collections.abc import Sequence

import numpy as np

from simstudy.core.data import Bools, Data, Floats, extremes, read_only, weighted
from simstudy.core.errors import FitError
from simstudy.core.records import cached_property, record
from simstudy.weighting.populations import Population
from simstudy.weighting.score import LEAST_PROBABILITY, Score


@record
class InverseProbabilities:
    """The weights tilt(g) / P(A = a | W), which make each arm resemble the population.

    `limits` cut g, but only at an end where that bounds the population's weights; with more
    than two arms they cut each arm's probability. `floors` has the
    least probability to divide by in each arm.
    """

    data: Data
    score: Score
    population: Population
    limits: tuple[float, float] | None = None
    floors: Sequence[float] | None = None

    @cached_property
    def by_arm(self) -> Floats:
        """Every row's weight had it been in each arm."""
        return self.population.tilt(self._truncated) / self._divisors

    @cached_property
    def values(self) -> Floats:
        """Each row's weight in the arm that it is in, times its sampling weight."""
        weights = np.zeros(self.data.n)
        for rows, of_arm in zip(self.data.arms, self.by_arm, strict=True):
            weights[rows] = of_arm[rows]
        weights = weighted(weights, self.data.sampling.weights)
        if extremes(weights)[1] * LEAST_PROBABILITY > 1e-50:
            raise FitError("g gives some rows no chance of the treatment they had; set `truncate`")
        return read_only(weights)

    @cached_property
    def cut(self) -> Bools:
        """The rows in which a limit or a floor raised the probability of some arm."""
        return np.asarray((self._divisors > self.score.probabilities).any(axis=0))

    @property
    def leverage(self) -> float:
        return 0.0

    @property
    def details(self) -> dict[str, int]:
        cut = int(np.count_nonzero(self.cut)) if self.limits or self.floors else 0
        return {"rows_cut": cut} if cut else {}

    def influence(self, derivatives: Floats) -> Floats | float:
        """Each row's influence through g on estimates with these derivatives in log `values`."""
        if self.score.influence is None:
            return 0.0
        return self.score.influence(derivatives[:, None] * self._own_slopes)

    def influence_by_arm(self, derivatives: Floats) -> Floats | float:
        """The same for derivatives in log `by_arm`, of the shape (estimates, arms, rows)."""
        if self.score.influence is None:
            return 0.0
        return self.score.influence(self._in_probabilities(derivatives))

    @cached_property
    def _own_slopes(self) -> Floats:
        return self._in_probabilities(self.data.in_arm.astype(float))

    def _in_probabilities(self, derivatives: Floats) -> Floats:
        """Apply the chain rule, to g. A probability that is cut or floored does not move."""
        g = self._truncated
        slopes = derivatives * ((self._divisors == g) / -g)
        slopes += derivatives.sum(axis=-2, keepdims=True) * self.population.tilt_slopes(g)
        slopes *= g == self.score.probabilities
        return np.asarray(slopes)

    @cached_property
    def _truncated(self) -> Floats:
        g = self.score.probabilities
        if self.limits is None:
            return g
        if len(g) > 2:
            bounded = [[self.population.bounds_weights_of(arm)] for arm in range(len(g))]
            return np.where(bounded, g, g.clip(*self.limits))
        low = 0 if self.population.bounds_weights_of(1) else self.limits[0]
        high = 1 if self.population.bounds_weights_of(0) else self.limits[1]
        inside = g[1].clip(low, high)
        return np.where(inside == g[1], g, [1 - inside, inside])

    @cached_property
    def _divisors(self) -> Floats:
        if self.floors is None:
            return self._truncated
        floors = [
            0 if self.population.bounds_weights_of(arm) else floor
            for arm, floor in enumerate(self.floors)
        ]
        return np.asarray(np.maximum(self._truncated, np.array(floors)[:, None]))
