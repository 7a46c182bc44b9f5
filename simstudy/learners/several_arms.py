"""Fit any learner to a treatment with more than two arms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from simstudy.core.data import Floats, Table
from simstudy.core.means import SeForm
from simstudy.learners.base import Fit, Fitter, Influence, Learner, Task
from simstudy.learners.glm import GeneralisedLinear
from simstudy.learners.likelihood import BINOMIAL
from simstudy.learners.multinomial import fit_multinomial


def fitter_of_arms(learner: Learner, arms: Sequence[str]) -> Fitter:
    """A fitter that predicts each arm's probability. A logistic model becomes multinomial."""
    if isinstance(learner, GeneralisedLinear) and learner.family(np.arange(2.0)) is BINOMIAL:
        return lambda task: fit_multinomial(task, learner.design(task), len(arms))
    return partial(_fit_each_against_the_rest, {}, learner.fit, arms)


def _fit_each_against_the_rest(
    refitters: Mapping[int, Fitter], fitter: Fitter, arms: Sequence[str], task: Task
) -> Fit:
    """A model of being in each arm, with the predictions scaled to sum to 1."""
    fits = [
        refitters.get(arm, fitter)(
            replace(task, target=(task.target == arm).astype(float), seed=task.seed.child(arm))
        )
        for arm in range(len(arms))
    ]
    scaled = _Scaled(fits, [fit.influence for fit in fits if fit.influence])
    kept = {arm: fit.refit for arm, fit in enumerate(fits) if fit.refit}
    return Fit(
        scaled.predict,
        flags=tuple(flag for fit in fits for flag in fit.flags),
        details={name: fit.details for name, fit in zip(arms, fits, strict=True) if fit.details},
        refit=partial(_fit_each_against_the_rest, kept, fitter, arms),
        influence=scaled if len(scaled.influences) == len(arms) else None,
    )


@dataclass(frozen=True, eq=False)
class _Scaled:
    fits: list[Fit]
    influences: list[Influence]

    def predict(self, table: Table) -> Floats:
        return self._evaluated(table)[0]

    def on(self, table: Table, derivatives: Floats, se: SeForm) -> Floats:
        p, total = self._evaluated(table)
        in_each = (derivatives - (derivatives * p).sum(axis=-2, keepdims=True)) / total
        parts = [each.on(table, in_each[:, arm], se) for arm, each in enumerate(self.influences)]
        return np.asarray(np.sum(parts, axis=0))

    def leverage(self) -> Floats:
        return np.asarray(np.max([each.leverage() for each in self.influences], axis=0))

    def _evaluated(self, table: Table) -> tuple[Floats, Floats]:
        each = np.array([fit.predict(table) for fit in self.fits])
        total = each.sum(axis=0)
        return each / total, total
