"""The adapter for any class with scikit-learn's interface, at fixed settings or tuned."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.core.data import Floats, Table, is_binary
from simstudy.core.errors import FitError, Location, SettingError, reason_for, unknown
from simstudy.core.seeds import Seed
from simstudy.core.settings import AnyCase, Count, described
from simstudy.learners.base import Fit, Learner, Task
from simstudy.learners.encoding import Matrix
from simstudy.learners.folds import Folds
from simstudy.learners.library_calls import calling
from simstudy.learners.mean import fit_mean
from simstudy.learners.search_space import Dimension, Value, Values, as_text, candidates, examples
from simstudy.learners.solved_glm import SEPARATION
from simstudy.learners.tuning import Choice, EncodedRows, Trained, folds_of

Encoder = Callable[[Table], Matrix]


class ScikitLearner(Learner):
    """A library's estimator. A subclass needs to define only `new_estimator`."""

    settings: Mapping[str, Value] = {}
    """Fixed values, under the library's own names."""
    search: Mapping[str, Dimension] = {}
    """For each setting to tune, a list of choices or a range `{low, high, log}`."""
    folds: Folds = 5
    """A count, or the column that holds fold numbers."""
    draws: Annotated[Count, Field(le=10_000)] = 20
    """The most candidates to try. A grid of lists no larger than this is tried whole."""
    tune: Annotated[Literal["each_replicate", "once"], AnyCase] = "each_replicate"
    """`once` searches on one data set, and keeps the choice for the whole study."""

    gives_probabilities = True
    standardises_target: ClassVar[bool] = False
    """Whether the estimator sees a target other than 0/1 with mean 0 and SD 1."""

    @abstractmethod
    def new_estimator(self, binary: bool) -> Any:
        """An unfitted estimator for a 0/1 target, or for any other. Settings are applied later."""

    @model_validator(mode="after")
    def _fixed_or_searched(self) -> Self:
        for name in self.search:
            if name in self.settings:
                raise SettingError(f"'{name}' is under `settings` too; keep one.", "search", name)
        return self

    def __hash__(self) -> int:
        return hash(self.fingerprint)  # pydantic's own fails on mappings

    @property
    def tunes(self) -> bool:
        return bool(self.search)

    @property
    def tuned_once(self) -> bool:
        """Whether a study should search on one data set, and use that fit's `refit` for all."""
        return self.tunes and self.tune == "once"

    def check_available(self) -> None:
        """The checks that need the library imported. Raises SettingError."""
        self.check_names(self.setting_names())
        for place, settings in self.settings_to_try():
            errors = []
            for binary in (True, False):  # which kind of target it will meet is not known yet
                try:
                    self.try_settings(binary, settings)
                    break
                except Exception as error:
                    errors.append(error)
            else:
                raise SettingError(reason_for(errors[0]), *place)

    def check_names(self, known: Collection[str]) -> None:
        for option, names in (("settings", self.settings), ("search", self.search)):
            for name in names:
                if name not in known:
                    raise SettingError(unknown("setting", name, known), option, name)

    def settings_to_try(self) -> Iterator[tuple[Location, Values]]:
        if self.settings:
            yield ("settings",), self.settings
        for name, dimension in self.search.items():
            for value in examples(dimension):
                yield ("search", name), {**self.settings, name: value}

    def try_settings(self, binary: bool, settings: Values) -> None:
        """Raise the library's own error for a value that it would refuse on any data."""
        estimator = self.configured(binary, settings, Seed("check"))
        if hasattr(estimator, "_parameter_constraints"):  # scikit-learn has no public check
            estimator._validate_params()

    def setting_names(self) -> Collection[str]:
        return sorted(
            {*self.new_estimator(True).get_params(), *self.new_estimator(False).get_params()}
        )

    def describe(self) -> str:
        shown = {
            key: as_text(value) for key, value in self if key in ("settings", "search") and value
        }
        return described(self.learner, self.model_copy(update=shown), skip={"learner"})

    def fit(self, task: Task) -> Fit:
        return self._fit(None, task)

    def encode(self, task: Task) -> tuple[Encoder, EncodedRows]:
        """The task's rows, and the way to encode others. Here, the columns as they are."""
        encoder = task.design(self.formula).matrix
        return encoder, rows_of(task, encoder)

    def choose(self, task: Task, rows: EncodedRows) -> Choice:
        from simstudy.learners.halving import successive_halving

        return successive_halving(
            partial(self._train, seed=task.seed),
            candidates(self.search, self.draws, task.seed),
            rows,
            folds_of(task, self.folds),
            task.seed,
        )

    def train(self, rows: EncodedRows, settings: Values, seed: Seed) -> Trained:
        estimator = self.configured(rows.binary, settings, seed)
        classifies = rows.binary and hasattr(estimator, "predict_proba")
        weights = {} if rows.weights is None else {self.weights_keyword(estimator): rows.weights}
        with calling(estimator) as flags:
            estimator.fit(rows.x, rows.y.astype(int) if classifies else rows.y, **weights)
        return Trained(partial(_predict_with, estimator, classifies), tuple(flags))

    def weights_keyword(self, estimator: Any) -> str:
        """The argument of its `fit` that weights the rows."""
        return "sample_weight"

    def configured(self, binary: bool, settings: Values, seed: Seed) -> Any:
        """A new estimator with these settings, and every seed that they leave open set by us."""
        estimator = self.new_estimator(binary)
        seeds = {
            name: seed.child(name).integer()
            for name in estimator.get_params()
            if name.rpartition("__")[2] == "random_state"
        }
        estimator.set_params(**{**seeds, **settings})
        return estimator

    def _fit(self, choice: Choice | None, task: Task) -> Fit:
        if np.ptp(task.target) == 0:  # a classifier would refuse it
            fit = fit_mean(task, (SEPARATION,) if is_binary(task.target) else ())
            return self._with_choice(replace(fit, influence=None), choice)
        encoder, rows = self.encode(task)
        if not rows.x.shape[1]:
            return self._with_choice(replace(fit_mean(task), influence=None), choice)
        if choice is None and self.tunes:
            choice = self.choose(task, rows)
        trained = self._train(rows, choice.settings if choice else {}, task.seed)

        def predict(table: Table) -> Floats:
            return trained.predict(rows.x if table is task.table else encoder(table))

        return self._with_choice(Fit(predict, trained.flags), choice)

    def _with_choice(self, fit: Fit, choice: Choice | None) -> Fit:
        return replace(
            fit, details=asdict(choice) if choice else {}, refit=partial(self._fit, choice)
        )

    def _train(self, rows: EncodedRows, chosen: Values, seed: Seed) -> Trained:
        if np.ptp(rows.y) == 0:  # a fold can take the only event
            return Trained(lambda x: np.full(x.shape[0], rows.y[0]))
        settings = {**self.settings, **chosen}
        if not self.standardises_target:
            return self.train(rows, settings, seed)
        standard, restore = standardised(rows)
        return restore(self.train(standard, settings, seed))


def standardised(rows: EncodedRows) -> tuple[EncodedRows, Callable[[Trained], Trained]]:
    """Rows whose target has mean 0 and SD 1 unless it is 0/1, and the way back to its units."""
    centre, unit = (0, 1) if rows.binary else (rows.mean, rows.sd)

    def restore(trained: Trained) -> Trained:
        return replace(trained, predict=lambda x: centre + unit * trained.predict(x))

    return replace(rows, y=(rows.y - centre) / unit), restore


def rows_of(task: Task, encoder: Encoder) -> EncodedRows:
    return EncodedRows(
        encoder(task.table),
        task.target,
        task.table.ids,
        is_binary(task.target),
        task.relative_weights,
    )


def _predict_with(estimator: Any, classifies: bool, x: Matrix) -> Floats:
    """Predict the mean. A classifier's own `predict` would give the likeliest value instead."""
    with calling(estimator):
        if classifies:
            predictions = estimator.predict_proba(x)[:, 1]
        elif not hasattr(estimator, "classes_"):
            predictions = estimator.predict(x)
        elif hasattr(estimator, "predict_proba"):
            predictions = estimator.predict_proba(x) @ np.asarray(estimator.classes_, dtype=float)
        else:
            raise FitError("the learner predicts classes, not a mean. Use one with predict_proba")
    return np.asarray(predictions, dtype=float).reshape(x.shape[0])
