"""Apply one request to one complete data set: models, then means, then their contrast."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from simstudy.analysis.missing_values import with_placeholders
from simstudy.config.requests import Request
from simstudy.core.data import Data, Floats, extremes, is_binary
from simstudy.core.errors import FitError
from simstudy.core.estimate import Estimate
from simstudy.core.means import Means, SeForm
from simstudy.core.records import record
from simstudy.estimands.base import Estimand
from simstudy.estimands.together import measured_for, own_part
from simstudy.estimators.fits import Fits
from simstudy.estimators.shared_fits import SharedFits
from simstudy.inference.clusters import by_cluster, cluster_df, cluster_influence
from simstudy.inference.influence import (
    JointMeans,
    by_independent_unit,
    combined,
    design_df,
    square_root,
)
from simstudy.inference.intervals import quantile, risk_interval
from simstudy.periods.histories import Histories

FEWEST_IN_ARM = 2


@record
class Applied:
    """What an estimator found for each outcome, which all estimands of those means share."""

    fits: Sequence[Fits]
    found: Sequence[Means | Estimate]
    joint: JointMeans | None
    """None for a method that gives effects in place of means."""


class _Called(NamedTuple):
    """One call of an estimator for each outcome, and what each summary has taken from it."""

    fits: Sequence[Fits]
    found: Sequence[Means | Estimate]
    applied: dict[Hashable, Applied]


@np.errstate(all="ignore")  # the result is checked instead
def apply(request: Request, shared: SharedFits, level: float = 0.95) -> Estimate:
    """Estimate one request, with its SE. Raises FitError if these data have no estimate."""
    estimand = request.estimand
    estimate, joint, applied = _contrast(request, shared, level)
    interval = estimate.interval or _interval_of_risks(estimate, joint, applied, estimand)
    return _annotated(estimate, applied, estimand, interval)


@np.errstate(all="ignore")
def bare_estimate(request: Request, shared: SharedFits) -> Estimate:
    """The estimate without its interval, weights, flags and details: all that a resample needs."""
    return _contrast(request, shared)[0]


def _contrast(
    request: Request, shared: SharedFits, level: float = 0.95
) -> tuple[Estimate, JointMeans | None, Applied]:
    """The checked estimate, the means that it compares, and what the estimator found."""
    estimand = request.estimand
    for column in estimand.outcomes:
        data = _with_outcome(shared, request, column)
        if problem := _sample_problem(data, request, shared) or estimand.sample_problem(data):
            raise FitError(problem)
    applied = applied_means(request, shared, level)
    joint = _compared(applied, estimand)
    if joint is None:
        estimate = combined(
            [each for each in applied.found if isinstance(each, Estimate)], estimand
        )
    else:
        estimate = joint.estimate(estimand)
    if not math.isfinite(estimate.value):
        raise FitError(f"the estimate is {estimate.value}")
    if estimate.se < 0 or math.isinf(estimate.se):
        raise FitError(f"the SE is {estimate.se}")
    return estimate, joint, applied


def applied_means(request: Request, shared: SharedFits, level: float = 0.95) -> Applied:
    """The arms' means for a request. Requests that need the same means share one call."""
    se = request.estimator.se if not request.estimator.bootstrap else None
    called = shared.once(request.means_key, lambda: _call(request, shared, se, level))
    if (summary := request.estimand.summary) not in called.applied:
        called.applied[summary] = _means(request, called, shared, se)
    return called.applied[summary]


def _call(request: Request, shared: SharedFits, se: SeForm | None, level: float) -> _Called:
    estimator, estimand, models = request.estimator, measured_for(request.estimand), request.models
    seed = shared.seed.child("estimator", estimator.method)
    outcomes = [
        Fits(
            shared,
            _with_outcome(shared, request, column),
            estimand,
            {**models, "q": models[role]} if role in models else models,
            estimator.folds_for,
            se,
            seed,
            level,
        )
        for column, role in estimand.outcomes.items()
    ]
    return _Called(outcomes, [estimator.estimate(fits.data, fits) for fits in outcomes], {})


def _means(request: Request, called: _Called, shared: SharedFits, se: SeForm | None) -> Applied:
    estimator, estimand = request.estimator, request.estimand
    outcomes = [
        fits if fits.estimand is estimand else replace(fits, estimand=estimand)
        for fits in called.fits
    ]
    found = [own_part(each, estimand) if isinstance(each, Means) else each for each in called.found]
    means = [each for each in found if isinstance(each, Means)]
    if not means:
        return Applied(outcomes, [_clustered(each, shared.data) for each in found], None)
    values, influence = np.array([each.values for each in means]), None
    if se and means[0].influence is not None:
        influence = np.array([_by_unit(*pair) for pair in zip(means, outcomes, strict=True)])
    elif se and (covariance := estimator.covariance(outcomes)) is not None:
        influence = square_root(covariance).reshape(*values.shape, -1)
    return Applied(outcomes, found, JointMeans(values, influence))


def _compared(applied: Applied, estimand: Estimand) -> JointMeans | None:
    """The means of the arms that the estimand compares, with their degrees of freedom."""
    joint, means, fits, arms = applied.joint, applied.found[0], applied.fits[0], estimand.arms
    if joint is None or not isinstance(means, Means):
        return None
    if means.df is not None:
        return replace(joint, df=means.df)
    if len(arms) < len(fits.arms):
        influence = None if joint.influence is None else joint.influence[:, arms]
        joint = JointMeans(joint.values[:, arms], influence)
    if fits.se != "corrected":
        return joint
    if fits.data.sampling.clusters is not None:
        return replace(joint, df=cluster_df(means, fits.data, arms))
    # The few events of a rare outcome are allowed for by the interval of a risk, or by its log.
    heavy_tails = not _are_risks(applied.fits)
    return JointMeans(
        joint.values, joint.influence, _design_df(means.weights, fits, arms), heavy_tails
    )


def _by_unit(means: Means, fits: Fits) -> Floats | None:
    """The influence values by row or by cluster, corrected for leverage if the SE asks for it."""
    if fits.stacks and means.influence is not None and means.censoring_influence is not None:
        means = replace(means, influence=means.influence + means.censoring_influence)
    if fits.data.sampling.clusters is None or fits.se == "classical":
        return by_independent_unit(means, _leverage(fits))
    return cluster_influence(means, fits.data, _leverage(fits), of_arms=bool(fits.arms))


def _clustered(found: Means | Estimate, data: Data) -> Means | Estimate:
    """An effect with its rows' influence values summed by cluster, if there are both."""
    if found.influence is None or data.sampling.clusters is None:
        return found
    return replace(found, influence=by_cluster(np.atleast_2d(found.influence), data.sampling))


def _leverage(fits: Fits) -> Floats | float | None:
    if fits.se != "corrected":
        return None
    return fits.used["Q"].model.leverage if "Q" in fits.used else 0.0


def _design_df(weights: Floats | None, fits: Fits, arms: Sequence[int]) -> float:
    def compute() -> float:
        rows = [fits.data.arms[arm] for arm in arms] or [np.arange(fits.data.n)]
        return design_df(fits.data.sampling_weights if weights is None else weights, rows)

    return fits.shared((design_df, fits.data.outcome, arms), weights, compute)


def _are_risks(outcomes: Sequence[Fits]) -> bool:
    """Whether the means are those of one 0/1 outcome."""
    fits = outcomes[0]
    data, summary = fits.data, fits.estimand.summary

    def are_binary() -> bool:
        events = summary.events(data)
        return events is not None and all(is_binary(events[data.arms[a]]) for a in fits.arms)

    key = is_binary, data.outcome, fits.arms, summary
    return len(outcomes) == 1 and fits.shared_fits.once(key, are_binary)


def _with_outcome(shared: SharedFits, request: Request, column: str) -> Data:
    data, time = shared.data, request.estimand.outcome.time
    if request.weights_missing:
        return shared.once((with_placeholders, column), lambda: with_placeholders(data, column))
    if (column, time) == (data.outcome, data.time):
        return data
    return shared.once((Data, column, time), lambda: replace(data, outcome=column, time=time))


def _sample_problem(data: Data, request: Request, shared: SharedFits) -> str | None:
    arms = request.estimand.estimated_arms

    def problem() -> str | None:
        for arm in arms:
            if isinstance(data, Histories) and (of_regime := data.regime_problem(arm)):
                return of_regime
            if (size := len(data.arms[arm])) < FEWEST_IN_ARM:
                return f"the {data.arm_names[arm]} arm {'has one row' if size else 'is empty'}"
            if (clusters := data.sampling.clusters) is not None and not np.ptp(
                clusters[data.arms[arm]]
            ):
                return f"the {data.arm_names[arm]} arm lies in one cluster, so has no SE"
        rows = data.arms[arms[0]] if len(arms) == 1 else slice(None)
        for name in filter(None, (data.outcome, data.time)):
            if count := np.count_nonzero(np.isnan(data[name][rows])):
                return f"{name} has a missing value in {count:,} rows"
        least, most = extremes(data.y[rows])
        if least == most and (data.time is None or not most):
            return f"{data.outcome} is {most:g} in every row" if most else "there are no events"
        return None

    return shared.once((FitError, data.outcome, data.time, arms), problem)


def _annotated(
    estimate: Estimate, applied: Applied, estimand: Estimand, interval: tuple[float, float] | None
) -> Estimate:
    """Add the weights, flags and details of the estimator and of the models that it used."""
    first, fits = applied.found[0], applied.fits[0]
    flags = [
        f"{name}: {flag}"
        for each in applied.fits
        for name, used in each.used.items()
        for flag in used.model.flags
    ]
    if "Q" in fits.used:
        flags += fits.shared_fits.once("stand-ins", lambda: _stand_ins_for_treatment(fits.data))
    details: dict[str, Any] = {
        name: used.model.details for name, used in fits.used.items() if used.model.details
    }
    if estimate.means and estimand.at is not None:  # a study draws its mean curves
        details["means"] = estimate.means
    # Influence values are large, and are kept only for subgroups that may share clusters.
    is_correlated = estimand.subgroup and fits.data.sampling.clusters is not None
    return replace(
        estimate,
        influence=estimate.influence if is_correlated else None,
        interval=interval,
        weights=first.weights,
        sets=first.sets,
        score=fits.g(estimand.arm) if first.score is None and "g" in fits.used else first.score,
        flags=(*flags, *(flag for each in applied.found for flag in each.flags)),
        details={**details, **first.details},
    )


def _interval_of_risks(
    estimate: Estimate, joint: JointMeans | None, applied: Applied, estimand: Estimand
) -> tuple[float, float] | None:
    fits = applied.fits[0]
    if fits.se != "corrected" or estimand.is_ratio or not _are_risks(applied.fits):
        return None
    if joint is None or joint.influence is None:
        return None
    events = estimand.summary.events(fits.data)
    assert events is not None
    by_arm = [events[fits.data.arms[arm]] for arm in estimand.arms]
    sizes = np.array([len(y) if y.min() == y.max() else 0 for y in by_arm], dtype=float)
    signs, reach = estimand.contrast(joint.values[0])[1], quantile(fits.level, estimate.df)
    return risk_interval(joint.values[0], joint.influence[0], sizes, signs, reach)


def _stand_ins_for_treatment(data: Data) -> list[str]:
    """A flag for each covariate that copies the treatment, as no model can tell them apart."""
    controls, treated = data.arms[0], data.arms[-1]
    columns = {name: data.columns[name] for name in data.covariates if len(controls)}
    return [
        f"{name} has one value in the treated and never in controls, so restates the treatment"
        for name, values in columns.items()
        if values[treated[-1]] == (value := values[treated[0]]) != values[controls[0]]
        and not np.count_nonzero((values == value) != data.in_arm[-1])
    ]
