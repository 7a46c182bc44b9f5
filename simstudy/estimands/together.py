"""Estimands at several times, for which an estimator is called once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from simstudy.core.means import Means
from simstudy.estimands.base import Estimand
from simstudy.estimands.curves import Curves, CurveSummary
from simstudy.estimands.summaries import Summary


@dataclass(frozen=True, kw_only=True)
class Together(Estimand):
    """Several summaries of the arms' curves, estimated at once. It has no contrast of its own."""

    curves: Curves

    @property
    def summary(self) -> Summary:
        return self.curves

    @property
    def estimated_arms(self) -> tuple[int, ...]:
        return super().estimated_arms * len(self.curves.summaries)


def measured_for(estimand: Estimand) -> Estimand:
    """What an estimator is asked for, in order to estimate this."""
    if not isinstance(estimand.summary, CurveSummary):
        return estimand
    return estimand.as_kind(Together, curves=Curves(_summaries(estimand)))


def own_part(means: Means, estimand: Estimand) -> Means:
    """Pick this estimand's means out of those of `measured_for(estimand)`."""
    if not isinstance(estimand.summary, CurveSummary):
        return means
    summaries, width = _summaries(estimand), len(estimand.estimated_arms)
    start = width * summaries.index(estimand.summary)
    feasible = replace(means, values=Curves(summaries).feasible(means.values))
    return feasible.take(slice(start, start + width))


def sharing_passes(estimands: Sequence[Estimand]) -> list[Estimand]:
    """Tell each estimand of a curve, by `beside`, which others are estimated with it."""
    groups: dict[object, dict[Summary, None]] = {}
    for each in estimands:
        if isinstance(each.summary, CurveSummary):
            groups.setdefault(each.population, {})[each.summary] = None
    beside = {population: tuple(sorted(own, key=repr)) for population, own in groups.items()}
    return [
        replace(each, beside=beside[each.population])
        if isinstance(each.summary, CurveSummary)
        else each
        for each in estimands
    ]


def _summaries(estimand: Estimand) -> tuple[CurveSummary, ...]:
    """The summaries that are estimated together, for this estimand's own cause.

    A negative control's cause may differ from the main outcome's.
    """
    cause, asked = estimand.outcome.cause or 1, estimand.beside or (estimand.summary,)
    curves = (each for each in asked if isinstance(each, CurveSummary))
    return tuple(each if each.cause == cause else replace(each, cause=cause) for each in curves)
