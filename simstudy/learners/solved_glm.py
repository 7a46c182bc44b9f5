"""A fitted generalised linear model, which predicts and knows its own influence."""

from collections.abc import Callable
from dataclasses import field
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from simstudy.core.data import Floats, Table, is_binary, read_only, weighted
from simstudy.core.errors import FitError
from simstudy.core.means import SeForm
from simstudy.core.records import cached_property, record
from simstudy.formula.design import Design
from simstudy.kernels.cholesky import factorise
from simstudy.learners.base import Fit, Fitter, Task
from simstudy.learners.level_matrix import matrix_of
from simstudy.learners.likelihood import (
    GAUSSIAN,
    OF_PROBABILITIES,
    Family,
    GlmSolution,
    least_squares,
    newton,
)
from simstudy.learners.model_matrix import ModelMatrix

SEPARATION = "separation: some fitted probabilities are 0 or 1"
ZERO_MEANS = "separation: some fitted means are 0"
CONFOUNDED = "the treatment cannot be told apart from the model's other terms"
TABLES_REMEMBERED = 4
"""The tables under each treatment come back for their influence."""


class Start(NamedTuple):
    """The coefficients of an earlier fit, whose columns were taken less `centre`."""

    coefficients: Floats
    centre: Floats

    def for_(self, matrix: ModelMatrix) -> Floats | None:
        if matrix.width != len(self.coefficients):
            return None
        moved = self.coefficients.copy()
        moved[0] += (matrix.centre - self.centre).dot(moved[1:])
        return moved


@record
class SolvedGlm:
    family: Family
    task: Task
    design: Design
    matrix: ModelMatrix
    solution: GlmSolution
    _remembered: dict[Table, tuple[ModelMatrix, Floats]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, family: Family, task: Task, design: Design, start: Start | None = None
    ) -> "SolvedGlm":
        matrix = model_matrix(design, task.table)
        rows, y, weights = matrix.merged(task.target, task.weights)
        if family is GAUSSIAN:
            solution = least_squares(rows, y, weights)
        else:
            solution = newton(rows, y, family, weights, start.for_(matrix) if start else None)
        return cls(family, task, design, matrix, solution)

    @property
    def start(self) -> Start | None:
        """Where Newton's steps should begin on a resample of the rows."""
        if self.family is GAUSSIAN or self.solution.separated:
            return None
        return Start(self.solution.coefficients, self.matrix.centre)

    def as_fit(self, refit: Fitter | None = None) -> Fit:
        flags: tuple[str, ...] = ()
        if self.solution.separated:
            flags += (SEPARATION if self.family in OF_PROBABILITIES else ZERO_MEANS,)
        if self._effect_is_aliased():
            flags += (CONFOUNDED,)
        return Fit(self.predict, flags, refit=refit, influence=self)

    def predict(self, table: Table) -> Floats:
        return self._evaluated(table)[1]

    def on(self, table: Table, derivatives: Floats, se: SeForm) -> Floats:
        """The delta method: row i has J' I^-1 x_i s_i.

        J is the estimate's gradient in the coefficients, and s_i the row's score. Stacked equations
        take the observed information for I, and the textbook forms the expected. For a classical
        SE, s_i is the score's SD under the model.
        """
        return self._influence(self._gradient(table, derivatives), se)

    def coefficient(self, column: int, se: SeForm) -> tuple[float, Floats]:
        """One column's coefficient, and each row's influence on it. Column 0 is the intercept's."""
        gradient = (np.arange(self.matrix.width) == column).astype(float)
        return float(self.solution.coefficients[column]), self._influence(gradient, se)

    def coefficient_influence_at(self, column: int, table: Table) -> Floats:
        """The same influence had the rows the terms of `table`, with the fit as it is."""
        (matrix, mean), root = self._evaluated(table), self._observed_root
        scores = self._likelihood.score(self.task.target, mean)
        return matrix.times(root[:, column].dot(root)) * scores

    def in_target(self, table: Table, derivatives: Floats) -> Floats:
        """Turn derivatives in the predictions into derivatives in the target.

        A row's score is linear in its target, and is 0 where that equals the fitted mean.
        """
        slopes = self._likelihood.score(self._fitted + 1, self._fitted)
        return self._in_scores(self._gradient(table, derivatives), "stacked") * slopes

    def _gradient(self, table: Table, derivatives: Floats) -> Floats:
        matrix, mean = self._evaluated(table)
        slopes = None if self.family is GAUSSIAN else self.family.slope(mean)
        return matrix.transposed_times(weighted(derivatives, slopes))

    def _influence(self, gradient: Floats, se: SeForm) -> Floats:
        scores = self._score_sds if se == "classical" else self._scores
        return self._in_scores(gradient, se) * scores

    def _in_scores(self, gradient: Floats, se: SeForm) -> Floats:
        root = self._expected_root if se in ("robust", "classical") else self._observed_root
        return self.matrix.times(gradient.dot(root.T).dot(root))

    def leverage(self) -> Floats:
        return self._leverage

    @cached_property
    def _leverage(self) -> Floats:
        root, sampling = self._observed_root, self.task.table.sampling
        if sampling.clusters is None:
            return self._curvature * self.matrix.squared_lengths(root)
        return self.matrix.products_within(sampling.clusters, self._curvature, root.T.dot(root))

    @cached_property
    def _likelihood(self) -> Family:
        weights = self.task.weights
        return self.family if weights is None else self.family.weighted(weights)

    @cached_property
    def _fitted(self) -> Floats:
        return self.predict(self.task.table)

    @cached_property
    def _curvature(self) -> Floats:
        return self._likelihood.curvature(self.task.target, self._fitted)

    @cached_property
    def _information(self) -> Floats:
        return self._likelihood.information(self._fitted)

    @cached_property
    def _scores(self) -> Floats:
        if self.matrix.n <= np.count_nonzero(self.solution.kept):
            raise FitError(
                f"the model has as many coefficients as rows ({self.matrix.n}), so no SE"
            )
        return self._likelihood.score(self.task.target, self._fitted)

    @cached_property
    def _score_sds(self) -> Floats:
        return np.asarray(np.sqrt(self.dispersion * self._information))

    @cached_property
    def dispersion(self) -> float:
        """Pearson's estimate, or 1 for a 0/1 target."""
        scores, information = self._scores, self._information
        if self.family in OF_PROBABILITIES and is_binary(self.task.target):
            return 1.0
        spare_rows = self.matrix.n - np.count_nonzero(self.solution.kept)
        return float(scores.dot(scores / np.maximum(information, 1e-300)) / spare_rows)

    @cached_property
    def _observed_root(self) -> Floats:
        return self._inverse_root(lambda: self._curvature)

    @cached_property
    def _expected_root(self) -> Floats:
        return self._inverse_root(lambda: self._information)

    def _inverse_root(self, information: Callable[[], Floats]) -> Floats:
        lower = self.solution.information_root
        if lower is None:
            lower = factorise(self.matrix.gram(information()), self.solution.kept)
        return inverse_root(lower)

    def _evaluated(self, table: Table) -> tuple[ModelMatrix, Floats]:
        if (known := self._remembered.get(table)) is None:
            matrix = self._matrix_of(table)
            known = matrix, read_only(self.family.mean(matrix.times(self.solution.coefficients)))
            if len(self._remembered) < TABLES_REMEMBERED:
                self._remembered[table] = known
        return known

    def _matrix_of(self, table: Table) -> ModelMatrix:
        if table is self.task.table:
            return self.matrix
        return model_matrix(self.design, table, self.matrix.centre)

    def _effect_is_aliased(self) -> bool:
        """Whether a dropped column would count again if everyone switched treatment."""
        treatment, kept, table = self.task.treatment, self.solution.kept, self.task.table
        if treatment is None or np.count_nonzero(kept) == len(kept):
            return False
        others = (table[treatment] + 1) % (table[treatment].max() + 1)
        switched = self._matrix_of(table.assign(treatment, others))
        lower = factorise(self.matrix.gram() + switched.gram(), np.ones_like(kept))
        return bool(np.count_nonzero(lower.diagonal()) > kept.sum())


def model_matrix(design: Design, table: Table, centre: Floats | None = None) -> ModelMatrix:
    """The design's matrix for these rows. Predictions pass the fitted matrix's `centre`."""
    return design.built(
        table, "centred", lambda rows: matrix_of(design.columns(rows), rows.n, centre)
    )


def inverse_root(lower: Floats) -> Floats:
    """R, with R'R the inverse of L L'. A column that the factor L left out is 0."""
    kept = lower.diagonal() > 0
    invertible = lower.copy()
    invertible.flat[:: len(lower) + 1] += ~kept
    inverse: Floats = dtrtri(invertible, lower=1)[0]
    return inverse * kept
