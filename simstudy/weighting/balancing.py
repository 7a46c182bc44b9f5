"""The equations that every kind of balancing weight solves, and their influence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.core.data import Floats, Table
from simstudy.core.errors import FitError
from simstudy.formula.design import Design
from simstudy.kernels.cholesky import factorise, solve
from simstudy.learners.likelihood import MOST_STEPS
from simstudy.learners.model_matrix import ModelMatrix
from simstudy.learners.solved_glm import inverse_root

SOLVED, NEARLY_SOLVED = 1e-10, 1e-6
"""Imbalances in SDs. Where balance needs some weights to be 0, only the second may be reached."""
LONGEST_RISE = 20.0
LEAST_SHARE_OF_BLAME = 0.25
MOST_NAMED = 5


class UnbalancedError(Exception):
    """No weights balance the terms. `blame` says how much each column has to do with that."""

    def __init__(self, blame: Floats) -> None:
        self.blame = blame

    def explained(self, design: Design, table: Table, who: str) -> FitError:
        """The failure in the user's words, with the most blamed covariates first."""
        by_column = design.names_by_column(table)
        names = dict.fromkeys(
            name
            for column in np.argsort(-self.blame)
            if self.blame[column] >= LEAST_SHARE_OF_BLAME * self.blame.max()
            for name in by_column[column]
        )
        return FitError(
            f"no weights for {who} can balance {', '.join(list(names)[:MOST_NAMED])}, "
            "as the arms overlap too little there. Simplify those terms of g, narrow the rows with "
            "a filter, or use overlap weights (`ato`)"
        )


@dataclass(frozen=True, eq=False)
class ExponentialTilt:
    """The weights e = base exp(sign x'b) that solve sum(sign e x) = totals.

    That is where the convex function sum(e) - totals'b is least.
    """

    matrix: ModelMatrix
    signs: Floats | float
    weights: Floats
    information_root: Floats

    @classmethod
    def solving(
        cls, matrix: ModelMatrix, base: Floats, totals: Floats, signs: Floats | float = 1.0
    ) -> "ExponentialTilt":
        """Solve by damped Newton steps from b = 0. Raises UnbalancedError."""
        gram, size = matrix.gram(base), base.sum()
        lower = factorise(gram, np.ones(matrix.width, dtype=bool))
        kept = lower.diagonal() > 0
        spreads = np.sqrt(np.maximum(gram.diagonal() / size, 1e-300))
        weights, exponents, coefficients = base, np.zeros(matrix.n), np.zeros(matrix.width)
        for _ in range(MOST_STEPS):
            shortfall = totals - matrix.transposed_times(signs * weights)
            imbalance = np.abs(shortfall) / (size * spreads)
            if (lower.diagonal() > 0).sum() < kept.sum() or imbalance[kept].max() < SOLVED:
                break
            step = solve(lower, shortfall)
            move = signs * matrix.times(step)
            share = _descending_share(weights, move)
            coefficients += share * step
            exponents += share * move
            weights = base * np.exp(exponents)
            lower = factorise(matrix.gram(weights), kept)
        if imbalance.max() < NEARLY_SOLVED:
            return cls(matrix, signs, weights, inverse_root(lower))
        if imbalance[kept].max() < NEARLY_SOLVED:  # a column that does not vary in these rows
            raise UnbalancedError(1.0 * (imbalance[1:] > NEARLY_SOLVED))
        raise UnbalancedError((np.abs(coefficients) * spreads)[1:])

    def in_totals(self, derivatives: Floats) -> Floats:
        """Turn estimates' derivatives in log `weights` into their derivatives in `totals`."""
        gradient, root = (
            self.matrix.transposed_times(derivatives * self.signs),
            self.information_root,
        )
        return np.asarray(gradient.dot(root.T).dot(root))

    @cached_property
    def leverage(self) -> Floats:
        return self.weights * self.matrix.squared_lengths(self.information_root)


def _descending_share(weights: Floats, move: Floats) -> float:
    """A share of the Newton step that gains a quarter of what its slope promises (Armijo)."""
    longest, slope = np.abs(move).max(), weights.dot(move * move)
    share = LONGEST_RISE / max(move.max(), LONGEST_RISE)
    while share * longest > 1:
        if weights.dot(np.expm1(share * move) - share * move) <= 0.75 * share * slope:
            break
        share /= 2
    return float(share)
