"""The influence values of a matched comparison."""

from collections.abc import Callable

import numpy as np

from simstudy.core.data import Data, Floats, Ints
from simstudy.core.records import record
from simstudy.formula.splines import natural_spline
from simstudy.kernels.cholesky import factorise
from simstudy.learners.solved_glm import inverse_root

KNOT_QUANTILES = np.array([0.05, 0.35, 0.65, 0.95])
ROWS_PER_COEFFICIENT = 8
UNUSED = 1e-9
"""Running sums leave a weight below this where a row is never used."""


def spline_terms(score: Floats, weights: Floats) -> Floats:
    """A natural spline of the score, with knots among the matched rows."""
    ordered = np.sort(score[weights > UNUSED])
    knots = np.unique(np.interp(KNOT_QUANTILES, np.linspace(0, 1, len(ordered)), ordered))
    return np.array(natural_spline(score - knots[0], knots - knots[0]))


@record
class _ArmTrend:
    """Least squares over the arm's matched `rows`, on a level for each cell and on `terms`.

    `cells` and `terms` cover every row. In the arm's own rows, the terms less their cell's
    `centres` and multiplied by `root` are the orthonormal `basis`.
    """

    rows: Ints
    shares: Floats
    cells: Ints
    own_cells: Ints
    cell_sizes: Ints
    terms: Floats
    centres: Floats
    root: Floats
    basis: Floats

    @classmethod
    def of(cls, rows: Ints, weights: Floats, terms: Floats, groups: Ints | None) -> "_ArmTrend":
        cells = np.zeros(len(weights), np.intp)
        if groups is not None:  # a group's only row would have no residual, so those share cell 0
            cells = (groups + 1) * (np.bincount(groups[rows], minlength=len(groups)) > 1)[groups]
        sizes = np.maximum(np.bincount(cells[rows], minlength=cells.max() + 1), 1)
        terms = terms[: max(len(rows) // ROWS_PER_COEFFICIENT - 1, int(len(rows) >= 6))]
        own_cells, own = cells[rows], terms.take(rows, axis=1)
        # A row beyond the arm's range is matched at its edge, and a spline would run wild there.
        terms = terms.clip(own.min(axis=1, keepdims=True), own.max(axis=1, keepdims=True))
        centres = _cell_means(own, own_cells, sizes)
        own -= centres.take(own_cells, axis=1)
        gram = own.dot(own.T)
        root = inverse_root(factorise(gram, gram.diagonal() > UNUSED)) if len(own) else gram
        shares = weights[rows] / weights[rows].sum()
        return cls(rows, shares, cells, own_cells, sizes, terms, centres, root, root.dot(own))

    def leverage(self) -> Floats:
        return np.asarray(1 / self.cell_sizes[self.own_cells] + (self.basis**2).sum(axis=0))

    def fitted(self, values: Floats) -> Floats:
        """From values in the arm's rows to their trend in every row."""
        slopes = values.dot(self.basis.T).dot(self.root)
        levels = _cell_means(values, self.own_cells, self.cell_sizes) - slopes.dot(self.centres)
        return np.asarray(levels.take(self.cells, axis=1) + slopes.dot(self.terms))


def _cell_means(values: Floats, cells: Ints, sizes: Ints) -> Floats:
    sums = np.array([np.bincount(cells, each, len(sizes)) for each in values])
    return sums.reshape(len(values), len(sizes)) / sizes


@record
class MatchedTrend:
    """Takes out of a weighted mean's influence values what matching has balanced.

    Both arms have the same values of what was matched, so the outcome's trend m in that varies only
    as the population does. Row i's influence is then w_i (Y_i - m_i) + t_i (m_i - mean m), for its
    shares w_i of its arm and t_i of the population (Abadie and Imbens 2006; Lin, Ding and Han
    2023). Here m is fitted in each arm, on some terms and the groups of exact matching.
    """

    arms: list[_ArmTrend]
    target_shares: Floats
    leverage: Floats

    @classmethod
    def of(
        cls, data: Data, terms: Floats, weights: Floats, members: Floats, groups: Ints | None
    ) -> "MatchedTrend":
        """Fit the trend in each arm. An arm with few rows uses only the first of the `terms`."""
        used = (rows[weights[rows] > UNUSED] for rows in data.arms)
        arms = [_ArmTrend.of(rows, weights, terms, groups) for rows in used]
        leverage = np.zeros(data.n)
        for arm in arms:
            leverage[arm.rows] = arm.leverage()
        return cls(arms, members / members.sum(), leverage)

    def split(
        self, influence: Floats, seen_from: Callable[[int, Floats], Floats] | None = None
    ) -> tuple[Floats, Floats]:
        """From influence values for known weights to the residuals' part and the trend's part.

        Where matches are not close, `seen_from` moves an arm's trend from each row to its matches,
        so that the distance between them counts as error.
        """
        of_residuals, trend = np.zeros(influence.shape), np.zeros(influence.shape)
        for index, arm in enumerate(self.arms):
            unweighted = influence.take(arm.rows, axis=1) / arm.shares
            fitted = arm.fitted(unweighted)
            of_residuals[:, arm.rows] = (unweighted - fitted.take(arm.rows, axis=1)) * arm.shares
            trend += seen_from(index, fitted) if seen_from else fitted
        return of_residuals, self.target_shares * (trend - trend.dot(self.target_shares)[:, None])
