"""What the learners of a time to an event share. Each fits hazard(t) = baseline(t) exp(x'b)."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from simstudy.core.data import Bools, Floats, Table
from simstudy.core.errors import FitError
from simstudy.formula.design import Design, write_columns
from simstudy.kernels.cholesky import factorise, solve
from simstudy.learners.base import Fit, Learner, Task
from simstudy.learners.solved_glm import inverse_root

MOST_STEPS, CONVERGED = 100, 1e-10
WIDEST_LOG_RATIO = 100
"""A fit whose log hazard ratios spread further than this has no maximum."""
MONOTONE = "some log hazard ratio is infinite, as when a group has no events"


class LikelihoodPoint(Protocol):
    """A log-likelihood and its derivatives at some coefficients."""

    @property
    def log_likelihood(self) -> float: ...
    @property
    def score(self) -> Floats: ...
    @property
    def information(self) -> Floats: ...


AnyPoint = TypeVar("AnyPoint", bound=LikelihoodPoint)


class Maximum(NamedTuple):
    """A likelihood's maximum. An aliased column has a coefficient and a variance of 0."""

    coefficients: Floats
    covariance: Floats
    monotone: bool


@np.errstate(all="ignore")  # a step that overflows is halved
def maximise(
    evaluate: Callable[[Floats], AnyPoint], start: Floats, reach: Callable[[Floats], float]
) -> tuple[Maximum, AnyPoint]:
    """Maximise by damped Newton steps. `reach` says how far a step moves the log hazards.

    Where the likelihood is monotone it levels off while they keep moving, and the steps stop there.
    """
    coefficients, point = start, evaluate(start)
    kept = np.ones(len(start), dtype=bool)
    for _ in range(MOST_STEPS):
        lower = factorise(point.information, kept)
        kept, step = lower.diagonal() > 0, solve(lower, point.score)
        longest = reach(step)
        level = longest > 0.1 and point.score.dot(step) < 1e-7
        if longest < CONVERGED or level or reach(coefficients) > WIDEST_LOG_RATIO:
            root = inverse_root(lower) if len(start) else lower
            return Maximum(coefficients, root.T.dot(root), longest >= CONVERGED), point
        share = min(1.0, 10 / longest)
        reached = evaluate(coefficients + share * step)
        while share * longest > 0.1 and not reached.log_likelihood >= point.log_likelihood:
            share /= 2
            reached = evaluate(coefficients + share * step)
        coefficients, point = coefficients + share * step, reached
    raise FitError(f"the model did not converge in {MOST_STEPS} steps")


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
