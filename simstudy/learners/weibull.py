"""The Weibull and exponential models of a time to an event."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from simstudy.core.data import Bools, Floats
from simstudy.core.errors import FitError
from simstudy.learners.base import Task
from simstudy.learners.hazard import CentredDesign, FittedHazard, HazardLearner, maximise

PIECES = 5000
"""The baseline is laid out in this many even pieces of time, and as many of the observed times."""


class _WeibullLikelihood(NamedTuple):
    log_likelihood: float
    score: Floats
    information: Floats
    scores: Floats


class Weibull(HazardLearner):
    """The cumulative hazard is t^shape exp(a + x'b), fitted by maximum likelihood."""

    fits_shape: ClassVar[bool] = True

    words = "Weibull regression"

    def fit_hazard(self, task: Task, time: Floats, leaves_first: Bools | None) -> FittedHazard:
        event, weights = task.target, np.ones(len(time)) if task.weights is None else task.weights
        if (time[event == 1] <= 0).any():
            raise FitError(f"{self.learner} needs event times above 0; cox allows for a time of 0")
        terms, followed = CentredDesign.fit(task.design(self.formula), task.table), time > 0
        unit, scale = time.mean(), 1 / weights.mean()  # the tolerances are for a mean weight of 1
        log_time = np.log(np.where(followed, time / unit, 1))
        x = np.vstack([terms.x, np.ones(len(time)), *([log_time] if self.fits_shape else [])])

        def evaluate(coefficients: Floats, eta: Floats) -> _WeibullLikelihood:
            """The likelihood at b, a and shape - 1, in which it is concave."""
            expected = weights * followed * np.exp(eta + log_time)
            value = (weights * event).dot(eta) - expected.sum()
            scores, information = x * (weights * event - expected), (x * expected).dot(x.T)
            if self.fits_shape:
                shape = 1 + coefficients[-1]
                value += weights.dot(event) * np.log(shape)
                scores[-1] += weights * event / shape
                information[-1, -1] += weights.dot(event) / shape**2
            return _WeibullLikelihood(
                scale * value, scale * scores.sum(axis=1), scale * information, scores
            )

        start, width = np.zeros(len(x)), len(terms.centre)
        start[width] = np.log(weights.dot(event) * unit / weights.dot(time))
        maximum, point = maximise(evaluate, x, start)
        maximum = maximum._replace(covariance=scale * maximum.covariance)

        shares = np.linspace(0, 1, PIECES + 1)
        observed = np.interp(shares, np.linspace(0, 1, len(time)), np.sort(time))
        edges = np.union1d(shares * time.max(), observed)
        shape = 1 + maximum.coefficients[-1] if self.fits_shape else 1
        cumulative = np.exp(maximum.coefficients[width]) * (edges / unit) ** shape
        jumps = np.diff(cumulative)
        by_shape = np.diff(cumulative * np.log(np.maximum(edges / unit, 1e-300)))
        slopes = np.zeros((len(x), len(jumps)))
        slopes[width] = 1
        slopes[width + 1 :] = by_shape / np.maximum(jumps, 1e-300)
        middles = (edges[1:] + edges[:-1]) / 2
        return FittedWeibull(terms, maximum, middles, jumps, point.scores, slopes)


class Exponential(Weibull):
    """The hazard is exp(a + x'b) at all times."""

    revision = 2
    fits_shape = False
    words = "exponential regression"


@dataclass(frozen=True, eq=False)
class FittedWeibull(FittedHazard):
    """A fitted model. `slopes` has the derivatives of the log jumps in each coefficient."""

    row_scores: Floats
    slopes: Floats

    def scores(self, directions: Floats) -> Floats:
        return np.asarray(directions.dot(self.row_scores))

    def through_baseline(self, by_jump: Floats) -> tuple[Floats, float]:
        return by_jump.dot(self.slopes.T), 0.0
