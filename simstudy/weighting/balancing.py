"""The equations that every kind of balancing weight solves, and their influence."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from simstudy.core.data import Floats, Table
from simstudy.core.errors import FitError
from simstudy.formula.design import Design
from simstudy.learners.model_matrix import ModelMatrix
from simstudy.learners.newton import MOST_STEPS, newton_steps
from simstudy.learners.solved_glm import inverse_root

SOLVED, NEARLY_SOLVED = 1e-10, 1e-6
"""Imbalances in SDs. Where balance needs some weights to be 0, only the second may be reached."""
SURE_MOVE = 1.0
"""A Newton step that moves no log weight by more than this comes nearer to the solution."""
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
        steps = newton_steps(
            lambda b, exponents: _Point(matrix, signs, totals, b, base * np.exp(exponents)),
            lambda b: signs * matrix.times(b),
            np.zeros(matrix.width),
            SURE_MOVE,
        )
        first, size = next(steps), base.sum()
        kept = first.lower.diagonal() > 0
        spreads = np.sqrt(np.maximum(first.point.information.diagonal() / size, 1e-300))
        for last in chain([first], islice(steps, MOST_STEPS - 1)):
            imbalance = np.abs(last.point.score) / (size * spreads)
            lost_a_column = np.count_nonzero(last.lower.diagonal()) < kept.sum()
            if lost_a_column or imbalance[kept].max() < SOLVED:
                break
        if imbalance.max() < NEARLY_SOLVED:
            return cls(matrix, signs, last.point.weights, inverse_root(last.lower))
        if imbalance[kept].max() < NEARLY_SOLVED:  # a column that does not vary in these rows
            raise UnbalancedError(1.0 * (imbalance[1:] > NEARLY_SOLVED))
        raise UnbalancedError((np.abs(last.coefficients) * spreads)[1:])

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


@dataclass(frozen=True, eq=False)
class _Point:
    """The concave function totals'b - sum(e), which has the form of Poisson's log-likelihood."""

    matrix: ModelMatrix
    signs: Floats | float
    totals: Floats
    coefficients: Floats
    weights: Floats

    @property
    def log_likelihood(self) -> float:
        return float(self.totals.dot(self.coefficients) - self.weights.sum())

    @cached_property
    def score(self) -> Floats:
        return self.totals - self.matrix.transposed_times(self.signs * self.weights)

    @cached_property
    def information(self) -> Floats:
        return self.matrix.gram(self.weights)
