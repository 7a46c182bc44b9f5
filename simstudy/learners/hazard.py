"""What the learners of a time to an event share. Each fits hazard(t) = baseline(t) exp(x'b)."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.core.data import Bools, Floats, Table
from simstudy.core.errors import FitError
from simstudy.formula.design import Design, write_columns
from simstudy.learners.base import Fit, Learner, Task
from simstudy.learners.newton import AnyPoint, newton_steps
from simstudy.learners.solved_glm import inverse_root

CONVERGED, SURE_MOVE, LONGEST_MOVE = 1e-10, 0.1, 10
"""Moves of a log hazard ratio in one Newton step."""
WIDEST_LOG_RATIO = 100
"""A fit whose log hazard ratios spread further than this has no maximum."""
MONOTONE = "some log hazard ratio is infinite, as when a group has no events"


class Maximum(NamedTuple):
    """A likelihood's maximum. An aliased column has a coefficient and a variance of 0."""

    coefficients: Floats
    covariance: Floats
    monotone: bool


@np.errstate(all="ignore")
def maximise(
    evaluate: Callable[[Floats, Floats], AnyPoint], x: Floats, start: Floats
) -> tuple[Maximum, AnyPoint]:
    """Maximise a likelihood of the coefficients b and the log hazard ratios b'x.

    Where the likelihood is monotone it levels off while they keep moving, and the steps stop there.
    """
    found = next(
        each
        for each in newton_steps(evaluate, lambda b: b.dot(x), start, SURE_MOVE, LONGEST_MOVE)
        if each.move < CONVERGED or each.is_level or np.abs(each.predictor).max() > WIDEST_LOG_RATIO
    )
    root = inverse_root(found.lower) if len(start) else found.lower
    return Maximum(found.coefficients, root.T.dot(root), found.move >= CONVERGED), found.point


@dataclass(frozen=True, eq=False)
class CentredDesign:
    """A design's columns, less their means in the fitted `table`.

    The matrix is built at each use, since every negative control has a model of its censoring.
    """

    design: Design
    table: Table
    centre: Floats

    @property
    def x(self) -> Floats:
        """The matrix of the fitted rows, transposed."""
        return self.of(self.table)

    @classmethod
    def fit(cls, design: Design, table: Table) -> "CentredDesign":
        x = _matrix(design, table)
        origin = x[:, :1].copy()  # taken out first, so that a constant column is exactly 0
        x -= origin
        return cls(design, table, origin + x.mean(axis=1, keepdims=True))

    def of(self, table: Table) -> Floats:
        x = _matrix(self.design, table)
        x -= self.centre
        return x


def _matrix(design: Design, table: Table) -> Floats:
    columns = design.columns(table)
    x = np.empty((len(columns), table.n))
    write_columns(columns, x)
    return x


@dataclass(frozen=True, eq=False)
class FittedHazard:
    """A fitted model. Its baseline's cumulative hazard rises by `jumps` at `times`.

    The coefficients start with the log hazard ratios of the design's columns.
    """

    terms: CentredDesign
    maximum: Maximum
    times: Floats
    jumps: Floats

    @property
    def flags(self) -> tuple[str, ...]:
        return (MONOTONE,) if self.maximum.monotone else ()

    def ratios(self, table: Table) -> Floats:
        """Each row's hazard over the baseline's."""
        log_ratios = self.maximum.coefficients[: len(self.terms.centre)].dot(self.terms.of(table))
        return np.asarray(np.exp(log_ratios.clip(-2 * WIDEST_LOG_RATIO, 2 * WIDEST_LOG_RATIO)))

    def influence(self, table: Table, by_row: Floats, by_jump: Floats) -> Floats:
        """Each fitted row's influence on some estimates, a row of the result for each.

        The arguments are their derivatives in the logarithms of `ratios(table)` and of `jumps`.
        """
        gradient, direct = self.through_baseline(by_jump)
        gradient[:, : len(self.terms.centre)] += by_row.dot(self.terms.of(table).T)
        return np.asarray(self.scores(gradient.dot(self.maximum.covariance)) + direct)

    @abstractmethod
    def scores(self, directions: Floats) -> Floats:
        """Each fitted row's weighted score, times each row of `directions`."""

    @abstractmethod
    def through_baseline(self, by_jump: Floats) -> tuple[Floats, Floats | float]:
        """The estimates' gradients in the coefficients through `jumps`, and any other influence."""


class HazardLearner(Learner):
    """A model of the time to an event, or to censoring."""

    @property
    def parametric(self) -> bool:
        return True

    def fit(self, task: Task) -> Fit:
        raise FitError(f"{self.learner} is a model of a time to an event")

    @abstractmethod
    def fit_hazard(self, task: Task, time: Floats, leaves_first: Bools | None) -> FittedHazard:
        """Fit the model. The task's target is 1 where `time` ends in the modelled event.

        The rows in `leaves_first` are gone before any such event at their own time.
        """
