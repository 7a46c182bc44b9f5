"""Refuse a model of the outcome that cannot be fitted to that kind of outcome."""

from collections.abc import Iterable

import numpy as np

from simstudy.config.model import Config
from simstudy.config.requests import Listed, model_location
from simstudy.core.data import Floats, Table
from simstudy.core.errors import FitError, SettingError
from simstudy.learners.base import Learner

PARTS = 10
"""A model is refused if it fits none of this many parts of the rows. A few values beyond its range
may be trimmed, dropped or absent from most replicates, so those fail only where they are met."""


def check_outcome_models(config: Config, entries: Iterable[Listed], table: Table) -> None:
    """`table` has the user's data, or a study's first rows."""
    if config.periods:  # the outcome is then rescaled for its models
        return
    uses = {
        (id(entry.request.models[role]), column): (entry, role)
        for entry in entries
        for column, role in entry.request.estimand.outcomes.items()
        if role in entry.request.models
    }
    for (_, column), (entry, role) in uses.items():
        y = table[column]
        if entry.request.estimand.arms == (1,):
            y = y[table[config.treatment.column] == 1]
        y = y[~np.isnan(y)]
        model = entry.request.models[role]
        parts = (y[start::PARTS] for start in range(min(PARTS, len(y))))
        if len(y) and all(_misfit(model, part) for part in parts):
            problem = f"as {role}, this cannot model {column}: {_misfit(model, y)}."
            raise SettingError(
                f"{problem} Name another learner.", *model_location(config, entry, role)
            )


def _misfit(model: Learner, y: Floats) -> str | None:
    try:
        model.check_target(y)
    except FitError as error:
        return str(error)
    return None
