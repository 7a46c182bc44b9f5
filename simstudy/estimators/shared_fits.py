"""Fit each model once for a data set, however many estimators use it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, NamedTuple, TypeVar

import numpy as np

from simstudy.core.data import Bools, Data, Ints
from simstudy.core.seeds import Seed
from simstudy.learners.base import Fit, Fitter, Task
from simstudy.learners.fitted import FittedModel, Part
from simstudy.learners.folds import splits

Value = TypeVar("Value")


class FitKey(NamedTuple):
    """What tells one fit to a data set from another. `arm` is set for a fit to one arm's rows."""

    learner: str
    target: str
    cross_fit: int | str | None
    per_arm: bool | None = None
    arm: int | None = None
    fold: int | None = None


@dataclass(eq=False)
class SharedFits:
    """One data set, and all that has been computed from it.

    `refitters` gathers, for each fit, a way to repeat it with its choices kept. A bootstrap hands
    them to its resamples as `inherited`.
    """

    data: Data
    seed: Seed
    inherited: Mapping[FitKey, Fitter] = field(default_factory=dict)
    refitters: dict[FitKey, Fitter] = field(default_factory=dict)
    _results: dict[Hashable, tuple[Lock, list[Any]]] = field(default_factory=dict)
    _subsets: list["SharedFits"] = field(default_factory=list)

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Call `compute` the first time that this key is given, and keep its result or error."""
        lock, kept = self._results.setdefault(key, (Lock(), []))
        if not kept:
            with lock:
                if not kept:
                    try:
                        kept.append(compute())
                    except Exception as error:
                        kept.append(error)
        if isinstance(kept[0], Exception):
            raise kept[0]
        return kept[0]  # type: ignore[no-any-return]

    def forget(self, key: Hashable) -> None:
        self._results.pop(key, None)

    def of_rows(self, rows: Ints, seed: Seed) -> "SharedFits":
        """The fits to some of the rows alone, which are closed with these."""
        subset = SharedFits(self.data.take(rows), seed, self.inherited)
        self._subsets.append(subset)
        return subset

    def close(self) -> None:
        """Free the results now. They refer back here, so would wait for the garbage collector."""
        self._results.clear()
        for subset in self._subsets:
            subset.close()

    def fit(
        self, key: FitKey, fitter: Fitter, task: Task, among: Bools | None = None
    ) -> FittedModel:
        """Fit a model to the rows that `key` says, fold by fold if it is cross-fitted."""
        usable = self.usable(key, task) if among is None else np.flatnonzero(among)
        if key.cross_fit is None:
            fit = self._fit(key, fitter, task if usable is None else task.take(usable))
            return FittedModel([Part(fit, usable)], self.data.n)
        parts = []
        for fold, (training, held_out) in enumerate(self.folds(key.cross_fit)):
            rows = training if usable is None else training[np.isin(training, usable)]
            its_task = task.take(rows, seed=task.seed.child(fold))
            parts.append(Part(self._fit(key._replace(fold=fold), fitter, its_task), rows, held_out))
        return FittedModel(parts, self.data.n)

    def usable(self, key: FitKey, task: Task) -> Ints | None:
        """The rows that a model learns from: of its arm, with an observed outcome. None is all."""
        rows, observed = None if key.arm is None else self.data.arms[key.arm], task.table.observed
        if observed is None:
            return rows
        return np.flatnonzero(observed) if rows is None else rows[observed[rows]]

    def folds(self, folds: int | str) -> list[tuple[Ints, Ints]]:
        """The same folds for Q and g, with the arms shared out evenly."""
        data = self.data
        return self.once(("folds", folds), lambda: list(splits(folds, data, self.seed, data.a)))

    def _fit(self, key: FitKey, fitter: Fitter, task: Task) -> Fit:
        fit = self.inherited.get(key, fitter)(task)
        if fit.refit:
            self.refitters[key] = fit.refit
        return fit
