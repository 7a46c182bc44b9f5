"""Fit any learner in each treatment arm apart."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from simstudy.core.data import TWO_ARMS, Floats, Ints, Table
from simstudy.core.errors import FitError
from simstudy.core.means import SeForm
from simstudy.core.records import record
from simstudy.learners.base import Fit, Fitter, Influence, Learner, Task


def fitter_of(learner: Learner, per_arm: bool | None = None) -> Fitter:
    """The learner's fit, pooled or in each arm, as its options say unless told otherwise."""
    if not (learner.per_arm if per_arm is None else per_arm):
        return learner.fit
    return lambda task: fit_per_arm({}, learner.fit, task) if task.treatment else learner.fit(task)


def fit_per_arm(refitters: Mapping[int, Fitter], fitter: Fitter, task: Task) -> Fit:
    """Fit each arm's rows apart. `refitters` has the arms whose earlier choices are kept.

    Within an arm the treatment is constant, so a formula's terms in it drop out as aliased.
    """
    treatment = task.treatment
    assert treatment is not None
    names = task.table.levels.get(treatment, TWO_ARMS)
    rows, fits = [], []
    for arm, name in enumerate(names):
        rows.append((task.table[treatment] == arm).nonzero()[0])
        if not len(rows[arm]):
            raise FitError(f"the {name} arm is empty")
        its_task = task.take(rows[arm], treatment=None, seed=task.seed.child(arm))
        fits.append(refitters.get(arm, fitter)(its_task))

    def predict(table: Table) -> Floats:
        predictions = np.full(table.n, np.nan)
        for arm, members, part in _by_arm(table, treatment, len(fits)):
            predictions[members] = fits[arm].predict(part)
        return predictions

    influences = [fit.influence for fit in fits if fit.influence]
    kept = {arm: fit.refit for arm, fit in enumerate(fits) if fit.refit}
    return Fit(
        predict,
        flags=tuple(flag for fit in fits for flag in fit.flags),
        details={name: fit.details for name, fit in zip(names, fits, strict=True) if fit.details},
        refit=partial(fit_per_arm, kept, fitter),
        influence=_ArmsInfluence(influences, rows, task) if len(influences) == len(fits) else None,
    )


@record
class _ArmsInfluence:
    by_arm: list[Influence]
    rows: list[Ints]
    task: Task

    def on(self, table: Table, derivatives: Floats, se: SeForm) -> Floats:
        total = np.zeros((*derivatives.shape[:-1], self.task.table.n))
        for arm, members, part in _by_arm(table, str(self.task.treatment), len(self.rows)):
            total[..., self.rows[arm]] = self.by_arm[arm].on(part, derivatives[..., members], se)
        return total

    def leverage(self) -> Floats:
        leverage = np.empty(self.task.table.n)
        for influence, rows in zip(self.by_arm, self.rows, strict=True):
            leverage[rows] = influence.leverage()
        return leverage


def _by_arm(table: Table, treatment: str, arms: int) -> Iterator[tuple[int, Ints | slice, Table]]:
    given_to_all = table.selection.fixed.get(treatment)
    for arm in range(arms):
        if arm == given_to_all:
            yield arm, slice(None), table
        elif given_to_all is None and len(members := np.flatnonzero(table[treatment] == arm)):
            yield arm, members, table.take(members)
