"""Multinomial logistic regression, for a treatment with several arms."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from simstudy.core.data import Bools, Floats, Table
from simstudy.core.errors import FitError
from simstudy.core.means import SeForm
from simstudy.formula.design import Design
from simstudy.kernels.cholesky import factorise, solve
from simstudy.learners.base import Fit, Task
from simstudy.learners.glm import Logistic
from simstudy.learners.likelihood import MOST_STEPS
from simstudy.learners.model_matrix import ModelMatrix
from simstudy.learners.solved_glm import SEPARATION, inverse_root, model_matrix

SURE_DESCENT = 0.5
"""A Newton step that moves no logit by more than this lowers the loss."""


class Multinomial(Logistic):
    """Multinomial logistic regression of the treatment: log P(A = a) / P(A = 0) = x'b_a.

    With two arms it is `logistic`; and with more, `logistic`, `glm` and `gam` are fitted this way.
    """

    words = "multinomial logistic regression"


def fit_multinomial(task: Task, design: Design, levels: int) -> Fit:
    """Fit the model to a target of codes from 0. Predictions have a row for each level."""
    matrix = model_matrix(design, task.table)
    weights = np.ones(matrix.n) if task.weights is None else task.weights / task.weights.mean()
    likelihood = _Likelihood(matrix, np.equal.outer(np.arange(levels), task.target), weights)
    coefficients, kept, separated = likelihood.maximised()
    solved = _Solved(likelihood, design, task.table, coefficients, kept)
    return Fit(solved.predict, (SEPARATION,) if separated else (), influence=solved)


def _probabilities(logits: Floats) -> Floats:
    """Each level's probability, from the logits of all levels but the first."""
    odds = np.vstack([np.zeros(logits.shape[1]), logits])
    odds = np.exp(odds - odds.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


@dataclass(frozen=True, eq=False)
class _Likelihood:
    """The multinomial likelihood. Coefficients have a row for each level but the first."""

    matrix: ModelMatrix
    is_level: Bools
    weights: Floats

    def loss(self, logits: Floats) -> float:
        own = (_probabilities(logits) * self.is_level).sum(axis=0)
        return -float(self.weights.dot(np.log(np.maximum(own, 1e-300))))

    def scores(self, p: Floats) -> Floats:
        return self.weights * (self.is_level[1:] - p[1:])

    def information_root(self, p: Floats, kept: Bools) -> Floats:
        others, width = len(p) - 1, self.matrix.width
        blocks = np.empty((others, width, others, width))
        for j, k in combinations_with_replacement(range(others), 2):
            sign, second = (1, 1 - p[k + 1]) if j == k else (-1, p[k + 1])
            gram = self.matrix.gram(self.weights * p[j + 1] * second)
            blocks[j, :, k] = blocks[k, :, j] = sign * gram
        return factorise(blocks.reshape(others * width, -1), kept)

    def maximised(self) -> tuple[Floats, Bools, bool]:
        """The coefficients, those that are not aliased, and whether the levels are separated."""
        totals = self.is_level.dot(self.weights)
        if not totals.all():
            raise FitError("an arm has none of the rows that the model is fitted to")
        coefficients = np.zeros((len(totals) - 1, self.matrix.width))
        coefficients[:, 0] = np.log(totals[1:] / totals[0])
        logits, kept = self.matrix.times(coefficients), np.ones(coefficients.size, dtype=bool)
        for count in range(MOST_STEPS):
            p = _probabilities(logits)
            lower = self.information_root(p, kept)
            kept = kept if count else lower.diagonal() > 0
            gradient = self.matrix.transposed_times(self.scores(p)).ravel()
            step = solve(lower, gradient).reshape(coefficients.shape)
            move = self.matrix.times(step)
            longest = float(np.abs(move).max())
            share = self._descending_share(logits, move, longest)
            coefficients += share * step
            logits += share * move
            if longest < 1e-5 or (longest > 0.1 and gradient.dot(step.ravel()) < 1e-7):
                lost_a_column = np.count_nonzero(lower.diagonal()) < kept.sum()
                return coefficients, kept, bool(longest > 0.1 or lost_a_column)
        raise FitError(f"the model did not converge in {MOST_STEPS} steps")

    def _descending_share(self, logits: Floats, move: Floats, longest: float) -> float:
        share, before = 1.0, self.loss(logits) if longest > SURE_DESCENT else 0.0
        while share * longest > SURE_DESCENT and self.loss(logits + share * move) > before:
            share /= 2
        return share


@dataclass(frozen=True, eq=False)
class _Solved:
    likelihood: _Likelihood
    design: Design
    table: Table
    coefficients: Floats
    kept: Bools

    def predict(self, table: Table) -> Floats:
        return self._evaluated(table)[1]

    def on(self, table: Table, derivatives: Floats, se: SeForm) -> Floats:
        """The delta method, for derivatives of the shape (estimates, levels, rows)."""
        matrix, p = self._evaluated(table)
        in_logits = ((each[1:] - (each * p).sum(axis=0)) * p[1:] for each in derivatives)
        gradients = np.array([matrix.transposed_times(each) for each in in_logits])
        directions = gradients.reshape(len(gradients), -1).dot(self._root.T).dot(self._root)
        by_level = directions.reshape(gradients.shape)
        scores, fitted = self.likelihood.scores(self._fitted), self.likelihood.matrix
        return np.array([(fitted.times(each) * scores).sum(axis=0) for each in by_level])

    def leverage(self) -> Floats:
        """The trace of each row's block of the hat matrix."""
        p, total = self._fitted[1:], np.zeros(self.table.n)
        for direction in self._root:
            moves = self.likelihood.matrix.times(direction.reshape(self.coefficients.shape))
            total += (p * moves**2).sum(axis=0) - (p * moves).sum(axis=0) ** 2
        return self.likelihood.weights * total

    @cached_property
    def _fitted(self) -> Floats:
        return _probabilities(self.likelihood.matrix.times(self.coefficients))

    @cached_property
    def _root(self) -> Floats:
        return inverse_root(self.likelihood.information_root(self._fitted, self.kept))

    def _evaluated(self, table: Table) -> tuple[ModelMatrix, Floats]:
        if table is self.table:
            return self.likelihood.matrix, self._fitted
        matrix = model_matrix(self.design, table, self.likelihood.matrix.centre)
        return matrix, _probabilities(matrix.times(self.coefficients))
