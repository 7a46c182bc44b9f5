"""The hazard ratio of a 0/1 exposure, by Cox's partial likelihood."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from simstudy.core.data import Bools, Floats, Ints, is_binary, read_only
from simstudy.core.errors import FitError
from simstudy.kernels.cox import count_up_to, gained_while_at_risk, weight_at_risk
from simstudy.kernels.fluctuation import logistic_epsilon

Ties = Literal["efron", "breslow"]
GROUPS = ("unexposed", "exposed")


@dataclass(frozen=True, eq=False)
class CoxFit:
    """`model_se` is from the information. The squares of `influence` sum to the sandwich."""

    log_ratio: float
    influence: Floats
    model_se: float
    events: tuple[int, int]
    """The number among the unexposed, then among the exposed."""


def cox(
    time: Floats,
    event: Floats | Bools,
    exposed: Floats | Bools,
    *,
    start: Floats | None = None,
    weights: Floats | None = None,
    strata: Ints | None = None,
    ties: Ties = "efron",
) -> CoxFit:
    """Fit hazard(t) = baseline(t) exp(b x) to rows at risk in (start, time] (Cox 1972).

    A row's influence is its weighted score residual over the information (Lin and Wei 1989).
    Strata are numbered from 0. A row of weight 0 is as good as absent.
    """
    check_follow_up(time, event)
    if start is not None and not (start < time).all():
        raise FitError("some rows do not start before they stop")
    weights = np.ones(len(time)) if weights is None else weights
    weights, exposed = _for_kernels(weights), exposed == 1
    cases = np.flatnonzero((event == 1) & (weights > 0))
    if not len(cases):
        raise FitError("there are no events")
    first, last, times = _spans(start, time, cases, strata)
    arm, when = exposed[cases].astype(np.intp), last[cases] - 1
    at_risk = weight_at_risk(first, last, exposed, weights, times)
    failing = sums_by(arm * times + when, weights[cases], 2 * times).reshape(2, times)
    _require_maximum(at_risk, failing)

    factors = _Factors.of(at_risk, failing, np.bincount(when), ties)
    log_ratio = factors.maximum()
    information, running, at_event = factors.residual_terms(log_ratio)
    residuals = gained_while_at_risk(first, last, exposed, running)
    residuals[cases] += at_event[arm, when]
    residuals *= weights / information
    events = (len(cases) - int(arm.sum()), int(arm.sum()))
    return CoxFit(log_ratio, residuals, 1 / math.sqrt(information), events)


@dataclass(frozen=True, eq=False)
class _Factors:
    """The factors of the partial likelihood, one for each event.

    Of m tied events, the l-th takes l / m of each out of the risk set (Efron 1977), and each has
    their mean weight. The exposed then hold p = expit(b + log(R1 / R0)) of the hazard, so the fit
    is a logistic regression with an offset, and needs no further pass over the rows.
    """

    when: Ints
    tied: Ints
    """For each event time, its number of factors."""
    removed: Floats
    weights: Floats
    exposed_share: Floats
    at_risk: Floats
    log_odds: Floats

    @classmethod
    def of(cls, at_risk: Floats, failing: Floats, tied: Ints, ties: Ties) -> "_Factors":
        when, total = np.repeat(np.arange(len(tied)), tied), failing.sum(axis=0)
        removed = np.zeros(len(when))
        if ties == "efron":
            removed = (np.arange(len(when)) - (tied.cumsum() - tied)[when]) / tied[when]
        left = at_risk.take(when, axis=1) - removed * failing.take(when, axis=1)
        with np.errstate(divide="ignore"):  # one group may have nobody at risk
            log_odds = np.log(left[1] / left[0])
        weights, share = (total / tied)[when], (failing[1] / total)[when]
        return cls(when, tied, removed, weights, share, left, log_odds)

    def maximum(self) -> float:
        ones = np.ones(len(self.when))
        log_ratio = logistic_epsilon(self.exposed_share, self.log_odds, ones, self.weights)
        if math.isnan(log_ratio):
            raise FitError("the Cox model did not converge")
        return log_ratio

    def residual_terms(self, log_ratio: float) -> tuple[float, Floats, Floats]:
        """The information, and the two parts of a score residual by exposure x and event time.

        While at risk a row gains -(x - p) exp(b x) dH, given as a running sum. At its own event
        it gains x - mean(p), and gets back the part of that time for which it was taken out.
        """
        ratio, p = math.exp(log_ratio), expit(log_ratio + self.log_odds)
        hazard = self.weights / (self.at_risk[0] + ratio * self.at_risk[1])
        running, at_event = np.zeros((2, len(self.tied) + 1)), np.empty((2, len(self.tied)))
        for x in (0, 1):
            expected = (x - p) * ratio**x * hazard
            running[x, 1:] = -sums_by(self.when, expected).cumsum()
            own = (x - p) / self.tied[self.when] + self.removed * expected
            at_event[x] = sums_by(self.when, own)
        return float(self.weights @ (p * (1 - p))), running, at_event


def sums_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, values, size), dtype=float)


def _spans(
    start: Floats | None, stop: Floats, cases: Ints, strata: Ints | None
) -> tuple[Ints, Ints, int]:
    """How many event times each row's start and stop have reached, and how many there are."""
    grid = np.unique(stop[cases]).astype(float)
    last = count_up_to(grid, _for_kernels(stop))
    first = np.zeros_like(last) if start is None else count_up_to(grid, _for_kernels(start))
    if strata is None:
        return first, last, len(grid)
    shift = strata * (len(grid) + 1.0)  # laid end to end, strata share no risk set
    return _spans(first + shift, last + shift, cases, None)


def check_follow_up(time: Floats, event: Floats | Bools) -> None:
    if not is_binary(np.asarray(event)):
        raise FitError("the event must be 1, or 0 where follow-up ended without one")
    if not (time >= 0).all():
        raise FitError("some follow-up times are negative or missing")


def _require_maximum(at_risk: Floats, failing: Floats) -> None:
    """The likelihood is monotone unless each group has an event while the other is at risk."""
    for arm, group in enumerate(GROUPS):
        if not failing[arm].any():
            raise FitError(f"there are no events among the {group}, so no finite hazard ratio")
    for arm, group in enumerate(GROUPS):
        if not at_risk[1 - arm, failing[arm] > 0].any():
            raise FitError(
                f"the {group} have events only when none of the {GROUPS[1 - arm]} is at risk, "
                "so there is no finite hazard ratio"
            )


def _for_kernels(values: Floats) -> Floats:
    """One array type whatever is given, so that each kernel compiles once."""
    return read_only(np.ascontiguousarray(values, dtype=float).view())
