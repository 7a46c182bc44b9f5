"""Successive halving (Jamieson and Talwalkar 2016), by scikit-learn's HalvingGridSearchCV.

Every candidate is cross-validated on a small share of the training rows, and the best third go
on to three times as many. scikit-learn's own subsamples can hold no events, so it is given row
numbers and a budget to share out, and the subsamples are drawn here.

This module imports scikit-learn, so import it only inside a function.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import HalvingGridSearchCV

from simstudy.core.data import Ints
from simstudy.core.errors import FitError, depends_on_machine, reason_for
from simstudy.core.seeds import Seed
from simstudy.learners.search_space import Values
from simstudy.learners.tuning import Choice, EncodedRows, Split, Trained, squared_error

FACTOR = 3
FEWEST_ROWS = 200
FEWEST_EVENTS = 20
FAILED = -1e100  # finite, with a finite square, or scikit-learn prints a warning

Trainer = Callable[[EncodedRows, Values], Trained]


def successive_halving(
    train: Trainer,
    candidates: Sequence[Values],
    rows: EncodedRows,
    folds: Sequence[Split],
    seed: Seed,
) -> Choice:
    """Choose the best candidate of the last round, on all rows. One that fails drops out."""
    budget = FACTOR ** (rounds(len(candidates), rows) - 1)
    contest = _Contest(train, candidates, rows, budget, seed)
    search = HalvingGridSearchCV(
        _Trial(contest),
        {"candidate": range(len(candidates))},
        factor=FACTOR,
        resource="budget",
        min_resources=1,
        # It counts rounds by floor(log(max_resources, 3)), and log(243, 3) is just under 5.
        max_resources=budget + 1,
        cv=folds,
        refit=False,
        return_train_score=False,
        error_score="raise",
        n_jobs=1,
    ).fit(np.arange(len(rows.y)))
    if search.best_score_ < FAILED / (2 * len(folds)):
        raise FitError(f"the search found no settings that work ({contest.failures[-1]})")
    # The mean of the folds' sums of squares, so that each row counts alike in unequal folds.
    brier = -float(search.best_score_) * len(folds) / len(rows.y)
    return Choice(candidates[search.best_params_["candidate"]], brier)


def rounds(candidates: int, rows: EncodedRows) -> int:
    """The most rounds that leave a choice for the last, and enough data for the first."""
    room = len(rows.y) / FEWEST_ROWS
    if rows.binary:
        room = min(room, min(rows.y.sum(), (1 - rows.y).sum()) / FEWEST_EVENTS)
    count = 1
    while FACTOR**count < candidates and FACTOR**count <= room:
        count += 1
    return count


def subsample(rows: EncodedRows, among: Ints, share: float, seed: Seed) -> Ints:
    """Take a share of the events and of the other rows. A larger share holds a smaller one."""
    shuffled = seed.child("subsample").generator().permutation(among)
    strata = [shuffled[rows.y[shuffled] == y] for y in (0, 1)] if rows.binary else [shuffled]
    return np.sort(np.concatenate([part[: ceil(share * len(part))] for part in strata]))


@dataclass(frozen=True, eq=False)
class _Contest:
    train: Trainer
    candidates: Sequence[Values]
    rows: EncodedRows
    full_budget: int
    seed: Seed
    failures: list[str] = field(default_factory=list)

    def score(self, candidate: int, budget: int, train: Ints, test: Ints) -> float:
        rows = self.rows
        used = subsample(rows, train, budget / self.full_budget, self.seed)
        try:
            trained = self.train(rows.take(used), self.candidates[candidate])
            held_out = rows.take(test)
            return -squared_error(held_out.y, trained.predict(held_out.x), held_out.weights)
        except Exception as error:
            if depends_on_machine(error):
                raise
            self.failures.append(reason_for(error))
            return FAILED

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # scikit-learn would copy the data for every trial


class _Trial(BaseEstimator):  # type: ignore[misc]
    def __init__(self, contest: _Contest, candidate: int = 0, budget: int = 1) -> None:
        self.contest, self.candidate, self.budget = contest, candidate, budget

    def fit(self, train: Ints, y: None = None) -> Self:
        self.train_ = train
        return self

    def score(self, test: Ints, y: None = None) -> float:
        return self.contest.score(self.candidate, self.budget, self.train_, test)
