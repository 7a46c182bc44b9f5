"""Multinomial logistic regression, for a treatment with several arms."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from simstudy.core.data import Bools, Floats, Table
from simstudy.core.errors import FitError
from simstudy.core.means import SeForm
from simstudy.formula.design import Design
from simstudy.kernels.cholesky import factorise
from simstudy.learners.base import Fit, Task
from simstudy.learners.glm import Logistic
from simstudy.learners.model_matrix import ModelMatrix
from simstudy.learners.newton import newton_steps
from simstudy.learners.solved_glm import SEPARATION, inverse_root, model_matrix

SURE_MOVE = 0.5
"""A Newton step that moves no logit by more than this raises the likelihood."""
CONVERGED = 1e-5
"""A step that moves no logit by this much is the last, and leaves an error below its square."""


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

    def maximised(self) -> tuple[Floats, Bools, bool]:
        """The coefficients, those that are not aliased, and whether the levels are separated."""
        totals = self.is_level.dot(self.weights)
        if not totals.all():
            raise FitError("an arm has none of the rows that the model is fitted to")
        start = np.zeros((len(totals) - 1, self.matrix.width))
        start[:, 0] = np.log(totals[1:] / totals[0])
        steps = newton_steps(
            lambda _, logits: _Point(self, _probabilities(logits)),
            lambda coefficients: self.matrix.times(coefficients.reshape(start.shape)),
            start.ravel(),
            SURE_MOVE,
        )
        last = next(steps)
        kept = last.lower.diagonal() > 0
        while not (last.move < CONVERGED or last.is_level):
            last = next(steps)
        lost_a_column = np.count_nonzero(last.lower.diagonal()) < kept.sum()
        coefficients = last.coefficients if last.is_level else last.coefficients + last.step
        return coefficients.reshape(start.shape), kept, bool(last.is_level or lost_a_column)


@dataclass(frozen=True, eq=False)
class _Point:
    """The likelihood where the levels have the probabilities `p`."""

    of: _Likelihood
    p: Floats

    @cached_property
    def log_likelihood(self) -> float:
        own = (self.p * self.of.is_level).sum(axis=0)
        return float(self.of.weights.dot(np.log(np.maximum(own, 1e-300))))

    @property
    def row_scores(self) -> Floats:
        return self.of.weights * (self.of.is_level[1:] - self.p[1:])

    @cached_property
    def score(self) -> Floats:
        return self.of.matrix.transposed_times(self.row_scores).ravel()

    @property
    def information(self) -> Floats:
        p, matrix = self.p[1:], self.of.matrix
        blocks = np.empty((len(p), matrix.width, len(p), matrix.width))
        for j, k in combinations_with_replacement(range(len(p)), 2):
            sign, second = (1, 1 - p[k]) if j == k else (-1, p[k])
            blocks[j, :, k] = blocks[k, :, j] = sign * matrix.gram(self.of.weights * p[j] * second)
        return blocks.reshape(len(p) * matrix.width, -1)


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
        scores, fitted = _Point(self.likelihood, self._fitted).row_scores, self.likelihood.matrix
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
        return inverse_root(factorise(_Point(self.likelihood, self._fitted).information, self.kept))

    def _evaluated(self, table: Table) -> tuple[ModelMatrix, Floats]:
        if table is self.table:
            return self.likelihood.matrix, self._fitted
        matrix = model_matrix(self.design, table, self.likelihood.matrix.centre)
        return matrix, _probabilities(matrix.times(self.coefficients))
