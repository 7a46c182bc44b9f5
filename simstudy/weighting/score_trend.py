"""The influence values of a matched comparison."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Data, Floats, Ints
from simstudy.formula.splines import natural_spline
from simstudy.kernels.cholesky import factorise
from simstudy.learners.solved_glm import inverse_root

KNOT_QUANTILES = np.array([0.05, 0.35, 0.65, 0.95])
ROWS_PER_COEFFICIENT = 8
UNUSED = 1e-9
"""Running sums leave a weight below this where a row is never used."""


@dataclass(frozen=True, eq=False)
class _ArmTrend:
    """`basis` has functions of the score in every row, orthonormal over the arm's `rows`."""

    rows: Ints
    shares: Floats
    basis: Floats
    own_basis: Floats


@dataclass(frozen=True, eq=False)
class ScoreTrend:
    """Takes out of a weighted mean's influence values what matching on the score has balanced.

    Matching gives both arms the same scores, so the outcome's trend m(score) varies only as the
    population does. Row i's influence is then w_i (Y_i - m_i) + t_i (m_i - mean m), for its shares
    w_i of its arm and t_i of the population (Abadie and Imbens 2006; Lin, Ding and Han 2023). Here
    m is a natural spline, fitted by least squares in each arm.
    """

    arms: list[_ArmTrend]
    target_shares: Floats
    leverage: Floats

    @classmethod
    def of(cls, data: Data, score: Floats, weights: Floats, members: Floats) -> "ScoreTrend":
        ordered = np.sort(score[weights > UNUSED])
        knots = np.unique(np.interp(KNOT_QUANTILES, np.linspace(0, 1, len(ordered)), ordered))
        splines = np.array([np.ones(data.n), *natural_spline(score - knots[0], knots - knots[0])])
        arms, leverage = [], np.zeros(data.n)
        for all_rows in data.arms:
            rows = all_rows[weights[all_rows] > UNUSED]
            basis = splines[: max(len(rows) // ROWS_PER_COEFFICIENT, min(len(rows) // 3, 2), 1)]
            own = basis.take(rows, axis=1)
            root = inverse_root(factorise(own.dot(own.T), np.ones(len(own), dtype=bool)))
            own = root.dot(own)
            shares = weights[rows] / weights[rows].sum()
            leverage[rows] = (own * own).sum(axis=0)
            arms.append(_ArmTrend(rows, shares, root.dot(basis), own))
        return cls(arms, members / members.sum(), leverage)

    def split(self, influence: Floats) -> tuple[Floats, Floats]:
        """From influence values for known weights to the residuals' part and the trend's part."""
        of_residuals, trend = np.zeros(influence.shape), np.zeros(influence.shape)
        for arm in self.arms:
            unweighted = influence.take(arm.rows, axis=1) / arm.shares
            coefficients = unweighted.dot(arm.own_basis.T)
            residuals = unweighted - coefficients.dot(arm.own_basis)
            of_residuals[:, arm.rows] = residuals * arm.shares
            trend += coefficients.dot(arm.basis)
        return of_residuals, self.target_shares * (trend - trend.dot(self.target_shares)[:, None])
