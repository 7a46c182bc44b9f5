"""Analyse only the rows whose score is not extreme."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.config.requests import Request
from simstudy.core.data import Ints
from simstudy.core.errors import FitError
from simstudy.core.estimate import Estimate
from simstudy.estimators.fits import Fits
from simstudy.estimators.shared_fits import SharedFits
from simstudy.weighting.trimming import Trimmed


def on_rows_kept(
    work: Callable[[Request, SharedFits], Estimate], request: Request, shared: SharedFits
) -> Estimate:
    """Run `work` on all rows, or for a trimmed population on those that g keeps.

    Every model is then fitted again to those rows, and their choice is taken as fixed.
    """
    estimand, estimator, data = request.estimand, request.estimator, shared.data
    if not isinstance(population := estimand.population, Trimmed):
        return work(request, shared)
    fits = Fits(shared, data, estimand, request.models, estimator.folds_for, None, shared.seed)
    g = fits.g(estimand.arm)

    def trim() -> tuple[Ints, float, SharedFits]:
        kept, limit = population.kept(fits.score().probabilities, data.sampling_weights)
        if not len(rows := np.flatnonzero(kept)):
            raise FitError(f"no row has a g between {limit:g} and {1 - limit:g}. Lower `trim`")
        return rows, limit, shared.of_rows(rows, shared.seed.child("trim"))

    rows, limit, of_kept = fits.shared((Trimmed, population.limit), fits.g(), trim)
    found = work(replace(request, estimand=replace(estimand, population=population.whole)), of_kept)

    def in_all_rows(values: NDArray[Any]) -> NDArray[Any]:
        spread = np.zeros(data.n, values.dtype)
        spread[rows] = values
        return spread

    sets = found.sets
    trimmed = data.n - len(rows)
    note = f"trimming at {limit:.3g} left out {trimmed:,} of {data.n:,} rows"
    return replace(
        found,
        weights=None if found.weights is None else in_all_rows(found.weights),
        sets=None if sets is None else lambda: in_all_rows(sets()),
        score=g,
        kept_rows=rows,
        notes=(note, *found.notes),
        details={**found.details, "trim_limit": limit, "rows_trimmed": trimmed},
    )
