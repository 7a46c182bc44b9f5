"""Find a data set's missing values, and drop, weight for or impute them."""

from dataclasses import replace
from functools import partial

import numpy as np

from simstudy.analysis.imputation_model import ImputationModel
from simstudy.core.data import OBSERVED, Bools, Data
from simstudy.core.errors import FitError, InputError
from simstudy.core.seeds import Seed
from simstudy.core.threads import Mapper
from simstudy.estimators.missing import Missing


def hide_untreated_outcomes(data: Data) -> Data:
    """Hide the controls' outcomes, which `mean_treated` takes to be unseen."""
    return data.assign(data.outcome, np.where(data.a == 1, data.y, np.nan))


def rows_missing(data: Data, treated_outcomes_only: bool = False) -> dict[str, Bools]:
    """The rows with a missing value, for each column that has any."""
    found = {name: np.isnan(column) for name, column in data.columns.items()}
    if treated_outcomes_only:
        found[data.outcome] &= data.a != 0
    return {name: rows for name, rows in found.items() if rows.any()}


def with_placeholders(data: Data, outcome: str) -> Data:
    """The data with this outcome, whose missing values are marked and then filled.

    A placeholder gets no weight. It is an observed value of its own arm, so that it changes neither
    the outcome's range nor whether the arm has events.
    """
    y, observed = data[outcome].copy(), ~np.isnan(data[outcome])
    if observed.all():
        return replace(data, outcome=outcome)
    for name, members in zip(data.arm_names, data.in_arm, strict=True):
        if len(seen := y[members & observed]) < 2:
            raise FitError(f"{outcome} is observed in fewer than 2 rows of the {name} arm")
        y[members & ~observed] = seen[0]
    columns = {**data.columns, outcome: y, OBSERVED: observed.astype(float)}
    return replace(data, columns=columns, outcome=outcome).as_whole()


def complete(
    data: Data,
    missing: Missing | None,
    seed: Seed,
    treated_outcomes_only: bool,
    mapper: Mapper = map,
    model: ImputationModel | None = None,
) -> list[Data]:
    """The data as they are, their complete rows, or their imputations."""
    if treated_outcomes_only:
        data = hide_untreated_outcomes(data)
    if missing is None or not (by_column := rows_missing(data, treated_outcomes_only)):
        return [data]
    if missing.way == "weight":
        outcomes = model.outcome.columns if model and model.outcome else (data.outcome,)
        for name in (name for name in by_column if name not in outcomes):
            raise InputError(
                f"`missing: weight` is only for the outcome, and {name} has missing values too. "
                "Impute them, or leave their rows out with `filter`."
            )
        return [data]
    if missing.imputations is None:
        return [data.take(np.flatnonzero(~np.any(list(by_column.values()), axis=0)))]
    if treated_outcomes_only and data.treatment in by_column:
        raise InputError(
            f"{data.treatment} has missing values. For `mean_treated` it says whose outcome is "
            "seen, so cannot be imputed. Remove those rows with `filter`, or use `missing: drop`."
        )

    from simstudy.analysis.imputation import impute

    seeds = [seed.child("imputation", index) for index in range(missing.imputations)]
    return list(
        mapper(partial(impute, data, by_column, missing, model or ImputationModel()), seeds)
    )
