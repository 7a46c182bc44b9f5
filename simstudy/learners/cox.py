"""Cox's proportional hazards model, by partial likelihood."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from simstudy.core.data import Bools, Floats
from simstudy.kernels.cox import factor_sums
from simstudy.learners.base import Task
from simstudy.learners.hazard import CentredDesign, FittedHazard, HazardLearner, Maximum, maximise
from simstudy.learners.risk_sets import GroupRiskSets, RiskSets

Ties = Literal["efron", "breslow"]


class Cox(HazardLearner):
    """hazard(t) = baseline(t) exp(x'b), with any baseline (Cox 1972).

    Its curves are product limits of Breslow's hazard, so it takes ties as Breslow (1974) does.
    """

    words = "Cox regression"

    def fit_hazard(self, task: Task, time: Floats, leaves_first: Bools | None) -> FittedHazard:
        sets = RiskSets.of(time, task.target == 1, task.weights)
        if leaves_first is not None:
            sets = sets.without_risk_at_the_end(leaves_first, time)
        terms = CentredDesign.fit(task.design(self.formula), task.table)
        maximum, point = solve_cox(sets, terms.x, "breslow")
        return FittedCox(terms, maximum, sets.times, point.sums[0], sets, point)


@dataclass(frozen=True, eq=False)
class PartialLikelihood:
    """Cox's likelihood and its derivatives at some coefficients, with the sums behind them.

    `ratios` are the hazard ratios r. `sums` is as in `factor_sums`, and starts with the baseline's
    jumps. `events` is the cases' weight.
    """

    log_likelihood: float
    score: Floats
    information: Floats
    ratios: Floats
    sums: Floats
    events: Floats

    def residual_terms(
        self, sets: RiskSets | GroupRiskSets, x: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The parts of the score residuals (Lin and Wei 1989), by row of `x` and event time.

        With these as a, b and c, a row gains r (a - x sums[0]) at each time when it is at risk. At
        its own event it gains x - c, and gets back r (x sums[1] - b) for the factors that it left.
        """
        at_risk, failing = sets.sums_at_risk(x, self.ratios), sets.sums_failing(x, self.ratios)
        sums = self.sums
        return (
            at_risk * sums[2] - failing * sums[3],
            at_risk * sums[3] - failing * sums[4],
            (at_risk * sums[0] - failing * sums[1]) / self.events,
        )

    def scores(self, sets: RiskSets, x: Floats, directions: Floats) -> Floats:
        """Each row's weighted score residuals, times each row of `directions`."""
        x = directions.dot(x)
        a, b, c = self.residual_terms(sets, x)
        expected = sets.totals(self.sums[:1], -self.sums[1:2])
        scores = self.ratios * (sets.totals(a, -b) - x * expected)
        scores[:, sets.cases] += sets.weights[sets.cases] * (x[:, sets.cases] - c[:, sets.when])
        return np.asarray(scores)


def solve_cox(
    sets: RiskSets | GroupRiskSets, x: Floats, ties: Ties, start: Floats | None = None
) -> tuple[Maximum, PartialLikelihood]:
    """Maximise the partial likelihood. `x` has a row for each term.

    Of m tied events, Efron's (1977) l-th factor takes l / m of each out of the risk set, and has
    their mean weight. Breslow's takes none out.
    """
    ones = np.ones((1, x.shape[1]))
    events = sets.sums_failing(ones, ones[0])[0]
    case_weights = sets.totals(np.zeros((1, len(events))), np.ones((1, len(events))))[0]
    total = x.dot(case_weights)
    factors = sets.tied if ties == "efron" else np.ones_like(sets.tied)
    # The tolerances are for a mean weight of 1.
    scale = sets.tied.sum() / events.sum() if len(events) else 1.0

    def evaluate(coefficients: Floats, log_ratios: Floats) -> PartialLikelihood:
        ratios = np.exp(log_ratios)
        at_risk, failing = sets.sums_at_risk(ones, ratios), sets.sums_failing(ones, ratios)
        sums = factor_sums(at_risk[0], failing[0], events, factors)
        expected = ratios * sets.totals(sums[:1], -sums[1:2])[0]
        s = sets.sums_at_risk(x, ratios)
        squares = _gram(x, expected)
        information = squares - _gram(s, sums[2])
        if (factors > 1).any():
            d = sets.sums_failing(x, ratios)
            crossed = (s * sums[3]).dot(d.T)
            information += crossed + crossed.T - _gram(d, sums[4])
        # A term that is constant within every risk set leaves only rounding error.
        varies = information.diagonal() > 1e-12 * squares.diagonal()
        return PartialLikelihood(
            scale * float(coefficients.dot(total) - sums[5].sum()),
            scale * (total - x.dot(expected)),
            scale * information * varies,
            *(ratios, sums, events),
        )

    start = np.zeros(len(x)) if start is None else start
    maximum, point = maximise(evaluate, x, start)
    return maximum._replace(covariance=scale * maximum.covariance), point


def _gram(x: Floats, weights: Floats) -> Floats:
    """x W x'. As the product of one matrix with itself, it takes half the work."""
    scaled = x * np.sqrt(np.maximum(weights, 0))  # rounding can leave a weight just below 0
    return np.asarray(scaled.dot(scaled.T))


@dataclass(frozen=True, eq=False)
class FittedCox(FittedHazard):
    sets: RiskSets
    point: PartialLikelihood

    def scores(self, directions: Floats) -> Floats:
        return self.point.scores(self.sets, self.terms.x, directions)

    def through_baseline(self, by_jump: Floats) -> tuple[Floats, Floats]:
        """The gradients, and the direct influence, through the baseline's jumps.

        A jump is the cases' weight over the sum of the hazard ratios at risk.
        """
        point, sets = self.point, self.sets
        per_risk = by_jump * point.sums[0] / point.events
        direct = -point.ratios * sets.totals(per_risk, np.zeros(by_jump.shape))
        gradient = direct.dot(self.terms.x.T)
        direct[:, sets.cases] += sets.weights[sets.cases] * (by_jump / point.events)[:, sets.when]
        return gradient, direct
