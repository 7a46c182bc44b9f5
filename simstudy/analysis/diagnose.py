"""Add to an estimate what the diagnostics find: whether the data support it, balance, and fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.analysis.apply import applied_means
from simstudy.analysis.followers import with_followers
from simstudy.config.model import Diagnostics
from simstudy.config.requests import DEFAULT_G, Request
from simstudy.core.data import Floats
from simstudy.core.errors import FitError, depends_on_machine
from simstudy.core.estimate import Estimate
from simstudy.diagnostics import support
from simstudy.diagnostics.balance import balance
from simstudy.estimators.fits import Fits, Used
from simstudy.estimators.greedy_matching import GreedyMatching
from simstudy.estimators.shared_fits import SharedFits
from simstudy.learners.tuning import cross_validated_brier
from simstudy.periods.histories import Histories

DECIMALS = 4


def with_support_checked(estimate: Estimate, request: Request, shared: SharedFits) -> Estimate:
    """Flag the estimate, with the reason and a remedy, if the data cannot support it."""
    if request.estimand.is_auxiliary:
        return estimate
    fits = applied_means(request, shared).fits[0]
    data, estimand, estimator = fits.data, request.estimand, request.estimator
    if isinstance(data, Histories):
        return with_followers(estimate, data, applied_means(request, shared), estimand.arms)
    flags, notes = list(support.events(data, estimand.arms)), list(support.counts(estimate.details))
    adjusts = fits.used.keys() - {"c"} or estimate.weights is not None
    if adjusts and fits.is_main_outcome:  # an unadjusted comparison claims no overlap
        population, arms = estimand.population, estimand.arms
        flags += shared.once(
            ("overlap", population, arms, id(estimate.score) if "g" in fits.used else None),
            lambda: list(support.overlap(data, _probabilities(fits), population, arms)),
        )
        flags += shared.once(
            ("levels", population, arms), lambda: list(support.levels(data, population, arms))
        )
        flags += support.rows_cut(data, estimate.details)
        if estimate.weights is not None:
            flags += support.effective_sizes(data, estimate.weights, arms)
        weights_alone = set(fits.used) <= {"g", "c"} and not estimator.models_outcome_itself
        if weights_alone and estimate.weights is not None:
            flags += support.imbalance(data, estimate.weights, arms)
        if weights_alone and estimate.weights is not None and "g" in fits.used:
            flags += support.flexible_score(request.models["g"], estimator.method)
    return replace(estimate, flags=(*estimate.flags, *flags), notes=(*estimate.notes, *notes))


def _probabilities(fits: Fits) -> Floats | None:
    """Each arm's probability, by the estimator's g or the default. None if g cannot be fitted."""
    if "g" not in fits.used:
        fits = replace(fits, models={"g": DEFAULT_G}, used={})
    try:
        return fits.score().probabilities
    except FitError as error:
        if depends_on_machine(error):
            raise
        return None


def with_diagnostics(
    estimate: Estimate, request: Request, shared: SharedFits, options: Diagnostics
) -> Estimate:
    """Add covariate balance and Brier scores to the estimate's details.

    `asmd` has each covariate's absolute standardised mean difference, before and then after
    weighting.
    """
    if isinstance(shared.data, Histories):  # they have the table of followers instead
        nothing: dict[str, Any] = {"asmd": {}, "brier": {}}
        return replace(estimate, details={**estimate.details, "diagnostics": nothing})
    found = balance(shared.data, [] if estimate.weights is None else [estimate.weights], options.sd)
    sizes = np.abs(found.standardised_differences).round(DECIMALS)
    used = applied_means(request, shared).fits[0].used if options.folds else {}
    diagnostics: dict[str, Any] = {
        "asmd": dict(zip(found.names, sizes.T.tolist(), strict=True)),
        "brier": {
            name.lower(): _brier(used[name], shared, options.folds)
            for name in sorted(used, key=str.lower)
        },
    }
    if isinstance(request.estimator, GreedyMatching):
        (role,) = request.estimator.roles(request.estimand)
        diagnostics |= {"score": request.estimator.score, "learner": request.models[role].learner}
    return replace(estimate, details={**estimate.details, "diagnostics": diagnostics})


def _brier(used: Used, shared: SharedFits, folds: int) -> float | None:
    """A model's cross-validated Brier score.

    It keeps the settings that it chose on all rows, and every learner gets the same folds.
    """
    key, task = used.key, replace(used.task, seed=shared.seed.child("brier"))
    if key.target == shared.data.treatment and len(shared.data.arms) > 2:
        return None  # the score is of one probability
    if (rows := shared.usable(key, task)) is not None:
        task = task.take(rows)
    fitter = shared.refitters.get(key._replace(fold=0) if key.cross_fit else key, used.fitter)
    try:
        return shared.once(("brier", key), lambda: cross_validated_brier(fitter, task, folds))
    except FitError as error:
        if depends_on_machine(error):
            raise
        return None  # the estimate stands, though some fold cannot be fitted
