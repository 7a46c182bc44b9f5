"""The super learner: a weighted average of learners, with weights from cross-validation."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, model_validator

from simstudy.core.data import Floats, Table, extremes, is_binary
from simstudy.core.errors import FitError, Location, SettingError, depends_on_machine, reason_for
from simstudy.core.settings import Several
from simstudy.learners.base import Fit, Fitter, Learner, Member, Task, finite
from simstudy.learners.folds import Folds
from simstudy.learners.gam import Gam, GamInteractions
from simstudy.learners.glm import Glm
from simstudy.learners.per_arm import fitter_of
from simstudy.learners.polymars import Polymars
from simstudy.learners.tuning import folds_of

Library = Mapping[str, Learner]

_GLMS = (Glm(learner="glm"), GamInteractions(learner="gam_interactions"))
DEFAULT_LIBRARY = (*_GLMS, Polymars(learner="polymars"))
DEFAULT_BINARY_LIBRARY = (*_GLMS, Gam(learner="gam"))
"""Least squares can predict a probability of 0, which as a propensity score is a huge weight."""


class SuperLearner(Learner):
    """The super learner (van der Laan, Polley and Hubbard 2007).

    With Z the members' out-of-fold predictions, the weights minimise |y - Z w|^2 over w >= 0 and
    are then divided by their sum. A member that fails is left out, and the fit is flagged.
    """

    library: Annotated[Several[Member], Field(min_length=1, max_length=100)] | None = None
    """By default `glm`, `gam_interactions` and `polymars`; for a 0/1 target, `gam` replaces
    `polymars`."""
    folds: Folds = 10
    """For the cross-validation: a count, or the column that holds fold numbers."""

    gives_probabilities = True
    words = "a super learner of {library}"
    option_words: ClassVar[Mapping[str, str]] = {
        "library=None": (
            "a generalised linear model, additive splines with pairwise products, and adaptive "
            "regression splines (for a binary variable, additive splines alone)"
        ),
    }

    @model_validator(mode="after")
    def _formulas_belong_to_members(self) -> Any:
        if self.formula is not None:
            raise SettingError("give the formula to each learner in `library` instead.", "formula")
        return self

    def members(self) -> Mapping[Location, Learner]:
        library = self.library or (*DEFAULT_LIBRARY, DEFAULT_BINARY_LIBRARY[-1])
        return {("library", index): member for index, member in enumerate(library)}

    def content(self) -> dict[str, Any]:
        """Its part of a store key, which includes any default members."""
        members = [member.content() for member in self.members().values()]
        return super().content() | ({} if self.library else {"default_library": members})

    def fit(self, task: Task) -> Fit:
        binary = is_binary(task.target)
        library = _by_name(self.library or (DEFAULT_BINARY_LIBRARY if binary else DEFAULT_LIBRARY))
        held_out, failures = self.cross_validate(library, task)
        while held_out:
            weights = dict(zip(held_out, _weights(held_out, task), strict=True))
            try:
                fit = _fit_average(library, weights, binary, task)
            except _MemberError as error:
                failures[error.member] = str(error)
                del held_out[error.member]
                continue
            risks = {
                name: float(np.average((task.target - z) ** 2, weights=task.weights))
                for name, z in held_out.items()
            }
            details = {"weights": weights, "cv_risk": risks}
            return replace(fit, flags=(*failures.values(), *fit.flags), details=details)
        raise FitError("every learner failed: " + "; ".join(failures.values()))

    def cross_validate(
        self, library: Library, task: Task
    ) -> tuple[dict[str, Floats], dict[str, str]]:
        """Each working member's out-of-fold predictions, and why each of the others failed."""
        binary = is_binary(task.target)
        held_out, failures = {name: np.empty(task.table.n) for name in library}, {}
        for train, test in folds_of(task, self.folds):
            training, testing = task.take(train), task.table.take(test)
            for name in list(held_out):
                try:
                    fit = _fit_average(library, {name: 1.0}, binary, training)
                    held_out[name][test] = fit.predict(testing)
                except _MemberError as error:
                    failures[name] = str(error)
                    del held_out[name]
        return held_out, failures


class _MemberError(FitError):
    def __init__(self, member: str, message: str) -> None:
        super().__init__(message)
        self.member = member


def _member_error(member: str, error: Exception) -> Exception:
    """Wrap a member's error. One that the machine caused must fail the whole fit."""
    kind = RuntimeError if depends_on_machine(error) else partial(_MemberError, member)
    return kind(f"learner {member} failed ({reason_for(error)})")


def _by_name(members: tuple[Learner, ...]) -> Library:
    kinds = [member.learner for member in members]
    return {
        kind if kinds.count(kind) == 1 else f"{kind} {position}": member
        for position, (kind, member) in enumerate(zip(kinds, members, strict=True), start=1)
    }


def _weights(held_out: Mapping[str, Floats], task: Task) -> list[float]:
    from scipy.optimize import nnls

    predictions, target = np.array(list(held_out.values())), task.target
    if (row_weights := task.relative_weights) is not None:
        predictions, target = predictions * np.sqrt(row_weights), target * np.sqrt(row_weights)
    scale = np.abs(target).max() or 1.0  # the solver's tolerance is absolute
    weights = nnls(predictions.T / scale, target / scale)[0]
    if not weights.any():  # nothing helps, so take the member that does least harm
        weights[np.argmin(((predictions - target) ** 2).sum(axis=1))] = 1
    return [float(weight) for weight in weights / weights.sum()]


def _fit_average(
    library: Library,
    weights: Mapping[str, float],
    binary: bool,
    task: Task,
    kept: Mapping[str, Fitter] | None = None,
) -> Fit:
    """Fit the members, and average their predictions with these weights.

    `kept` refits the members that have made choices of their own, such as tuned settings.
    """
    fits, kept = {}, kept or {}
    for name, weight in weights.items():
        if weight > 0:
            seeded = replace(task, seed=task.seed.child(name))
            try:
                fits[name] = (kept.get(name) or fitter_of(library[name]))(seeded)
            except Exception as error:
                raise _member_error(name, error) from error
    margin = 0.5 / task.table.n  # half an event: a probability of 0 would be an infinite weight

    def predict(table: Table) -> Floats:
        total = np.zeros(table.n)
        for name, fit in fits.items():
            try:
                predictions = finite(fit.predict(table))
            except Exception as error:
                raise _member_error(name, error) from error
            if binary and not library[name].gives_probabilities:
                predictions = predictions.clip(margin, 1 - margin)
            total += weights[name] * predictions
        return total

    flags = tuple(f"{name}: {flag}" for name, fit in fits.items() for flag in fit.flags)
    refits = {name: fit.refit for name, fit in fits.items() if fit.refit}
    return Fit(predict, flags, refit=partial(_refit_average, library, weights, binary, refits))


def _refit_average(
    library: Library,
    weights: Mapping[str, float],
    binary: bool,
    kept: Mapping[str, Fitter],
    task: Task,
) -> Fit:
    """The members fitted to new rows, at the same weights.

    No cross-validation is left to catch a member that goes wild on these rows, and one such
    resample would swamp a bootstrap. So predictions stay within a range's width of the targets.
    """
    fit = _fit_average(library, weights, binary, task, kept)
    low, high = extremes(task.target)
    limits = 2 * low - high, 2 * high - low
    return Fit(lambda table: fit.predict(table).clip(*limits), fit.flags, refit=fit.refit)
