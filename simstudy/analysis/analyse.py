"""From one data set to a result for each request. Studies and real data both come through here.

The wrappers compose in one order: imputation, bootstrap or repeats, trimming, estimand, estimator,
cross-fitting.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from typing import Literal

from simstudy.analysis.apply import apply, bare_estimate
from simstudy.analysis.clock import Clock
from simstudy.analysis.diagnose import with_diagnostics, with_support_checked
from simstudy.analysis.failure import Failure, attempt
from simstudy.analysis.repeated import Attempts, with_repeats
from simstudy.analysis.trimmed import on_rows_kept
from simstudy.config.model import Diagnostics
from simstudy.config.requests import Request
from simstudy.core.data import Data
from simstudy.core.estimate import Estimate
from simstudy.core.memory import reuse_freed_arrays
from simstudy.core.records import record
from simstudy.core.seeds import Seed
from simstudy.core.threads import Mapper
from simstudy.estimators.shared_fits import FitKey, SharedFits
from simstudy.inference.bootstrap import resample, with_bootstrap_se
from simstudy.inference.interaction import Interaction
from simstudy.inference.intervals import interval
from simstudy.inference.pooling import pool
from simstudy.learners.base import Fitter

NO_SE = "no SE: for this model it needs `bootstrap`"


@record
class Conditions:
    """The settings that apply to every request.

    tuned: the models whose settings were chosen beforehand, on other data.
    check_support: whether to flag a result that the data cannot support.
    cluster_seed: draws the bootstrap's clusters, so that subgroups are resampled together.
    """

    level: float = 0.95
    time_limit: float | None = None
    tuned: Mapping[FitKey, Fitter] = field(default_factory=dict)
    diagnostics: Diagnostics | None = None
    check_support: bool = False
    cluster_seed: Seed | None = None


@record
class Result:
    """An estimate with its interval, or a failure.

    `parts` has the estimate on each data set, and `pooled` that of them all. The first of a
    column's subgroups has the test of `interaction` between them.
    """

    estimate: float = math.nan
    se: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    status: Literal["ok", "flagged", "failed"] = "failed"
    message: str = ""
    parts: tuple[Estimate, ...] = ()
    pooled: Estimate | None = None
    failure: Failure | None = None
    interaction: Interaction | None = None

    @classmethod
    def failed(cls, failure: Failure) -> "Result":
        return cls(message=failure.reason, failure=failure)


def analyse(
    datasets: Sequence[Data],
    requests: Sequence[Request],
    seed: Seed,
    conditions: Conditions | None = None,
    mapper: Mapper = map,
) -> list[Result]:
    """Estimate each request on `datasets`: one complete data set, or its several imputations."""
    reuse_freed_arrays()
    conditions, by_dataset = conditions or Conditions(), []
    for index, data in enumerate(datasets):
        shared = SharedFits(data.as_whole(), seed.child(index), conditions.tuned)
        by_dataset.append(_estimates(shared, requests, conditions, mapper))
        shared.close()
        if len(datasets) > 1:  # a row stores the details of its first data set
            conditions = replace(conditions, diagnostics=None, check_support=False)
    # Each covariate and the two arms use up about one degree of freedom.
    complete_df = max(datasets[0].n - len(datasets[0].covariates) - 2, 1)
    return [
        _result([each[request] for each in by_dataset], complete_df, conditions.level)
        for request in requests
    ]


def _estimates(
    shared: SharedFits, requests: Sequence[Request], conditions: Conditions, mapper: Mapper
) -> Attempts:
    """Estimate each request on one complete data set, with any repeats and bootstrap."""
    clocks = {request: Clock(conditions.time_limit) for request in requests}
    groups: dict[Hashable, list[Request]] = {}
    for request in requests:
        groups.setdefault(request.means_key, []).append(request)

    def checked(request: Request, fits: SharedFits) -> Estimate:
        estimate = apply(request, fits, conditions.level)
        if conditions.check_support:
            estimate = with_support_checked(estimate, request, fits)
        if conditions.diagnostics:
            estimate = with_diagnostics(estimate, request, fits, conditions.diagnostics)
        return estimate

    def first(request: Request) -> Estimate | Failure:
        return attempt(partial(on_rows_kept, checked, request, shared), clocks[request])

    def again(request: Request, fits: SharedFits) -> Estimate | Failure:
        unchecked = partial(apply, level=conditions.level)
        return attempt(partial(on_rows_kept, unchecked, request, fits), clocks[request])

    def of_group(key: Hashable) -> Attempts:
        found = {each: first(each) for each in groups[key]}
        shared.forget(key)  # to free its influence values
        return found

    results = {key: each for found in mapper(of_group, groups) for key, each in found.items()}
    results = with_repeats(results, again, shared, mapper)
    resampled = {
        request: result
        for request, result in results.items()
        if request.estimator.bootstrap and isinstance(result, Estimate)
    }
    if not resampled:
        return results
    draws = conditions.cluster_seed or shared.seed
    return results | _bootstrap(resampled, shared, draws, clocks, mapper)


def _bootstrap(
    estimates: Mapping[Request, Estimate],
    original: SharedFits,
    draws: Seed,
    clocks: Mapping[Request, Clock],
    mapper: Mapper,
) -> Attempts:
    """Add bootstrap SEs. All the requests share the resamples, and their fits."""

    def on_resample(index: int) -> Attempts:
        seed = original.seed.child("resample", index)
        data = resample(original.data, draws.child("resample", index))
        by_refit = {
            "learners": SharedFits(data, seed, inherited=original.refitters),
            "everything": SharedFits(data, seed, inherited=original.inherited),
        }
        found: Attempts = {}
        for request in estimates:
            if index < request.estimator.bootstrap:
                fits = by_refit[request.estimator.bootstrap_refit]
                work = partial(on_rows_kept, bare_estimate, request, fits)
                found[request] = _without_arrays(attempt(work, clocks[request]))
        for fits in by_refit.values():
            fits.close()
        return found

    def with_se(request: Request) -> Estimate | Failure:
        own = [each[request] for each in resamples if request in each]
        failures = [each for each in own if isinstance(each, Failure)]
        return next((each for each in failures if each.transient), None) or with_bootstrap_se(
            estimates[request],
            [each if isinstance(each, Estimate) else None for each in own],
            [each.reason for each in failures],
            original.data.sampling.df,
        )

    resamples = list(mapper(on_resample, range(max(r.estimator.bootstrap for r in estimates))))
    return {request: with_se(request) for request in estimates}


def _without_arrays(found: Estimate | Failure) -> Estimate | Failure:
    """Drop a resample's arrays and traceback, as there may be thousands of resamples."""
    if isinstance(found, Failure):
        return replace(found, error=None)
    return Estimate(found.value, effects=found.effects)


def _result(attempts: list[Estimate | Failure], complete_df: int, level: float) -> Result:
    """Pool one request's estimates over the imputations, and add the interval and status."""
    for each in attempts:
        if isinstance(each, Failure):
            return Result.failed(each)
    parts = tuple(each for each in attempts if isinstance(each, Estimate))
    pooled = pool(parts, complete_df) if len(parts) > 1 else parts[0]
    low, high = interval(pooled, level)
    flags = "; ".join(dict.fromkeys(flag for part in parts for flag in part.flags))
    message = flags or (NO_SE if math.isnan(low) else "; ".join(parts[0].notes))
    status: Literal["ok", "flagged"] = "flagged" if flags else "ok"
    return Result(float(pooled.value), float(pooled.se), low, high, status, message, parts, pooled)
