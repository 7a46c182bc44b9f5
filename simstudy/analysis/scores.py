"""How well an estimator's weights balance the covariates, and how well its models predict."""

from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.analysis.fits import FitKey, SharedFits
from simstudy.config.model import Diagnostics
from simstudy.config.requests import Request
from simstudy.core.errors import FitError
from simstudy.core.estimate import Estimate
from simstudy.diagnostics.balance import balance
from simstudy.estimators.base import outcome_task
from simstudy.estimators.greedy_matching import GreedyMatching
from simstudy.learners.base import Learner, Task
from simstudy.learners.per_arm import fitter_of
from simstudy.learners.tuning import cross_validated_brier

DECIMALS = 4


def with_diagnostics(
    estimate: Estimate, request: Request, memory: SharedFits, options: Diagnostics
) -> Estimate:
    """`asmd` has each covariate's absolute standardised difference, before and then after."""
    found = balance(memory.data, [] if estimate.weights is None else [estimate.weights])
    sizes = np.abs(found.standardised_differences).round(DECIMALS)
    used = memory.used_by[request.method_key] if options.folds else {}
    diagnostics: dict[str, Any] = {
        "asmd": dict(zip(found.names, sizes.T.tolist(), strict=True)),
        "brier": {
            role: _brier(request.models[role], used[role], memory, options.folds)
            for role in sorted(used)
        },
    }
    if isinstance(request.estimator, GreedyMatching):
        (model,) = (request.models[role] for role in request.estimator.roles())
        diagnostics |= {"score": request.estimator.score, "learner": model.learner}
    return replace(estimate, details={**estimate.details, "diagnostics": diagnostics})


def _brier(learner: Learner, key: FitKey, memory: SharedFits, folds: int) -> float | None:
    """With the settings that the model chose on all rows, and the same folds for every learner."""
    data, seed = memory.data, memory.seed.child("brier")
    task = (
        outcome_task(data, key.arms, seed)
        if key.arms
        else Task(data, data.a, data.covariates, seed)
    )
    fitted = key._replace(fold=0) if key.cross_fit else key
    fitter = memory.refitters.get(fitted) or fitter_of(learner, key.per_arm)
    try:
        return memory.once(("brier", key), lambda: cross_validated_brier(fitter, task, folds))
    except FitError:  # the estimate stands, though some fold cannot be fitted
        return None
