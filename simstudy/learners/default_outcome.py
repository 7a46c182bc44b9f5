"""The outcome model of a config that names none."""

from functools import lru_cache

import numpy as np

from simstudy.core.data import Floats, Ints, is_binary
from simstudy.core.errors import FitError
from simstudy.formula.design import Design
from simstudy.formula.syntax import Chain, Name
from simstudy.formula.terms import EVERY_PREDICTOR, Formula
from simstudy.learners.base import Fit, Task
from simstudy.learners.glm import Glm
from simstudy.learners.likelihood import POISSON
from simstudy.learners.solved_glm import SolvedGlm

ROWS_PER_COEFFICIENT = 5
"""Or, for a 0/1 outcome, events and non-events. With fewer in some arm, the arms share slopes."""
FEWEST_ROWS_IN_LEVEL, FEWEST_EVENTS_IN_LEVEL = 3, 2


class DefaultOutcomeModel(Glm):
    """A main-terms `glm` in each arm, as far as the data allow.

    A pooled model is biased where the effect varies. So each covariate has a slope in each arm,
    unless the smallest arm is too small for that. A covariate with a level that is rare in some arm
    keeps one slope, since that arm has nothing to predict the level from.

    Whole numbers from 0 may be counts or scores, so get a Poisson model if that fits them better.
    """

    words = "{regression}, fitted in each arm as far as the arms' sizes allowed"

    def regression_words(self, target: Floats | None) -> str:
        if target is None or not _may_be_counts(target):
            return super().regression_words(target)
        return "the better fitting of linear and Poisson regression"

    def fit(self, task: Task) -> Fit:
        fit, y = super().fit(task), task.target
        if not _may_be_counts(y):
            return fit
        try:
            poisson = SolvedGlm.of(POISSON, task, self.design(task)).as_fit()
        except FitError:
            return fit
        linear_error, poisson_error = (
            np.average((y - each.predict(task.table)) ** 2, weights=task.weights)
            for each in (fit, poisson)
        )
        return poisson if poisson_error < linear_error and poisson.flags == fit.flags else fit

    def design(self, task: Task) -> Design:
        if task.treatment is None:
            return super().design(task)
        return task.design(_with_slopes_by_arm(task.treatment, separable_covariates(task)))

    def describe(self) -> str:
        return "glm (Poisson for counts), in each arm if the arms are large enough"


def _may_be_counts(y: Floats) -> bool:
    return bool(y.min() >= 0 and y.max() > 1 and (y == y.round()).all())


def separable_covariates(task: Task) -> tuple[str, ...]:
    """The predictors whose slopes each arm can estimate alone; none if an arm is too small."""
    table, treatment = task.table, task.table[str(task.treatment)]
    groups, fewest = treatment, FEWEST_ROWS_IN_LEVEL
    if is_binary(task.target):
        groups, fewest = 2 * treatment + task.target, FEWEST_EVENTS_IN_LEVEL
    count = (int(treatment.max()) + 1) * (1 if groups is treatment else 2)
    members = [np.flatnonzero(groups == group) for group in range(count)]
    smallest = min(map(len, members))
    if smallest < ROWS_PER_COEFFICIENT:
        return ()
    widths = {
        name: _width_if_common(table[name], members, name in table.levels, fewest)
        for name in task.predictors
    }
    if smallest < ROWS_PER_COEFFICIENT * (1 + sum(widths.values())):
        return ()
    return tuple(name for name, width in widths.items() if width)


def _width_if_common(values: Floats, groups: list[Ints], categorical: bool, fewest: int) -> int:
    """The covariate's number of columns if each group has `fewest` rows of each level, or else 0.

    A number counts as two levels: its commonest value may be its least or its greatest.
    """
    if categorical:
        codes = values.astype(np.intp)
        present = np.bincount(codes) > 0
        least = min(
            np.bincount(codes[rows], minlength=len(present))[present].min() for rows in groups
        )
        return int(present.sum()) - 1 if least >= fewest else 0
    for rows in groups:
        first = values[rows[: 4 * fewest]].tolist()
        if len(set(first)) > fewest:  # it takes many values, which settles it without a full pass
            continue
        own = values[rows]
        if min(np.count_nonzero(own > own.min()), np.count_nonzero(own < own.max())) < fewest:
            return 0
    return 1


@lru_cache(maxsize=64)
def _with_slopes_by_arm(treatment: str, covariates: tuple[str, ...]) -> Formula | None:
    if not covariates:
        return None
    products = [Chain((":",), (Name(treatment), Name(name))) for name in covariates]
    return Formula(Chain(("+",) * len(products), (Name(EVERY_PREDICTOR), *products)))
