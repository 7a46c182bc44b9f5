"""The models of one period: of its treatment, of its censoring, and of what follows them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from simstudy.core.data import Bools
from simstudy.core.errors import FitError
from simstudy.core.means import Means
from simstudy.estimators.fits import Fits
from simstudy.estimators.shared_fits import FitKey
from simstudy.learners.base import Learner, Task
from simstudy.learners.fitted import FittedModel
from simstudy.periods.histories import Histories

KEPT_CELLS = 2**23
"""The most rows, times columns, times periods for which every period's model matrix is kept."""


@dataclass(frozen=True, eq=False)
class PeriodModel:
    """What is kept of a fit. In a large data set, `fitted` fits it again to give its influence.

    That doubles the time, and holds one model matrix in memory in place of one for each period.
    """

    name: str
    fitted: Callable[[], FittedModel]
    parametric: bool
    flags: tuple[str, ...]
    details: Mapping[str, Any]


def fit_period(
    fits: Fits, name: str, learner: Learner, task: Task, rows: Bools, purpose: str = ""
) -> tuple[PeriodModel, FittedModel]:
    """Fit the task, whose table is the whole data set, to some rows. It predicts for all of them.

    `name` is the model's in messages. `purpose` tells it from other fits of that name.
    """
    data = task.table
    assert isinstance(data, Histories)
    if not rows.any():
        raise FitError(f"{name}: no one is left to fit it to")
    key = FitKey(learner.fingerprint, f"{name} {purpose}", fits.cross_fit(learner))
    is_large = data.n * len(data.columns) * data.timeline.count > KEPT_CELLS

    def fit() -> FittedModel:
        own = replace(task, table=data.as_whole()) if is_large else task
        try:
            return fits.shared_fits.fit(key, learner.fit, own, rows)
        except FitError as error:
            raise FitError(f"{name}: {error}") from error

    model = fit()
    fitted = fit if is_large and model.parametric else _keeping(model)
    return PeriodModel(name, fitted, model.parametric, model.flags, model.details), model


def _keeping(model: FittedModel) -> Callable[[], FittedModel]:
    return lambda: model


def with_models(means: Means, models: Sequence[PeriodModel]) -> Means:
    """The means with the flags and choices of the models behind them."""
    flags = (f"{model.name}: {flag}" for model in models for flag in model.flags)
    chosen = {model.name: model.details for model in models if model.details}
    return replace(
        means,
        flags=tuple(dict.fromkeys((*means.flags, *flags))),
        details={**means.details, **({"period_models": chosen} if chosen else {})},
    )
