"""The cross-validated Brier score, and the records that a search passes round."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.data import Floats, Ints, is_binary, weighted
from simstudy.learners.base import Fitter, Task, finite
from simstudy.learners.encoding import Matrix
from simstudy.learners.folds import splits
from simstudy.learners.search_space import Values

Split = tuple[Ints, Ints]


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """A task as a library sees it. It is encoded once, however many fits a search makes."""

    x: Matrix
    y: Floats
    ids: Ints
    binary: bool
    weights: Floats | None = None

    def take(self, rows: Ints) -> "EncodedRows":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], ids=self.ids[rows], weights=weights)

    @property
    def mean(self) -> float:
        return float(np.average(self.y, weights=self.weights))

    @property
    def sd(self) -> float:
        return float(np.sqrt(np.average((self.y - self.mean) ** 2, weights=self.weights)))


@dataclass(frozen=True, eq=False)
class Trained:
    """A model that predicts from encoded rows."""

    predict: Callable[[Matrix], Floats]
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Choice:
    """The settings that won a search, and their cross-validated Brier score."""

    settings: Values
    brier: float


def folds_of(task: Task, folds: int | str) -> list[Split]:
    """Split a task into folds, with the events shared evenly. Every learner gets the same."""
    strata = task.target if is_binary(task.target) else None
    return list(splits(folds, task.table, task.seed, strata))


def squared_error(target: Floats, predictions: Floats, weights: Floats | None) -> float:
    squares = (target - finite(predictions)) ** 2
    return float(np.sum(weighted(squares, weights)))


def cross_validated_brier(fitter: Fitter, task: Task, folds: int | str) -> float:
    """mean (y - p)^2, where each p comes from a fit without that row's fold (Brier 1950).

    For a target other than 0/1 this is the mean squared error.
    """
    task, total = replace(task, weights=task.relative_weights), 0.0
    for train, test in folds_of(task, folds):
        held_out = task.take(test)
        predictions = fitter(task.take(train)).predict(held_out.table)
        total += squared_error(held_out.target, predictions, held_out.weights)
    return total / task.table.n
