"""From a data set with gaps to complete ones."""

from functools import partial

import numpy as np

from simstudy.analysis.imputation_model import ImputationModel
from simstudy.config.model import Missing
from simstudy.core.data import Bools, Data
from simstudy.core.errors import InputError
from simstudy.core.seeds import Seed
from simstudy.core.threads import Mapper


def hide_untreated_outcomes(data: Data) -> Data:
    """For `mean_treated`, so that no estimator can use what would not be seen."""
    return data.assign(data.outcome, np.where(data.a == 1, data.y, np.nan))


def gaps(data: Data, treated_outcomes_only: bool = False) -> dict[str, Bools]:
    """The rows with a gap, for each column that has any."""
    found = {name: np.isnan(column) for name, column in data.columns.items()}
    if treated_outcomes_only:
        found[data.outcome] &= data.a != 0
    return {name: rows for name, rows in found.items() if rows.any()}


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
    if missing is None or not (holes := gaps(data, treated_outcomes_only)):
        return [data]
    if missing.imputations is None:
        return [data.take(np.flatnonzero(~np.any(list(holes.values()), axis=0)))]
    if treated_outcomes_only and data.treatment in holes:
        raise InputError(
            f"{data.treatment} has gaps, and for `mean_treated` it says whose outcome is seen, so "
            "cannot be imputed. Remove those rows with `filter`, or use `missing: drop`."
        )

    from simstudy.analysis.imputation import impute

    seeds = [seed.child("imputation", index) for index in range(missing.imputations)]
    return list(mapper(partial(impute, data, holes, missing, model or ImputationModel()), seeds))
