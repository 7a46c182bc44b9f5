"""Iterated conditional expectations: regress backward in time, each time under the regime."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from simstudy.core.data import Bools, Floats, is_binary
from simstudy.core.means import SeForm
from simstudy.estimators.fits import Fits
from simstudy.estimators.over_periods.models import PeriodModel, fit_period
from simstudy.learners.base import Learner, Task
from simstudy.learners.glm import Logistic, Probit
from simstudy.periods.histories import Histories
from simstudy.periods.timeline import Decision


class Stage(NamedTuple):
    """Decisions that follow each other with nothing measured between them. Each has one Q."""

    first: Decision
    last: Decision
    treatment: Decision | None
    """The latest so far."""


def stages(data: Histories) -> list[Stage]:
    found: list[Stage] = []
    treatment = None
    for decision in data.decisions:
        treatment = treatment if decision.is_censoring else decision
        adjoins = bool(found) and found[-1].last.position + 1 == decision.position
        found.append(Stage(found.pop().first if adjoins else decision, decision, treatment))
    return found


@dataclass(frozen=True, eq=False)
class Step:
    """One stage's regression of `response`, and its predictions `q` under the regime.

    `updated` is `q` after any targeting. Those not `at_risk` have had the event, or were censored.
    """

    stage: Stage
    model: PeriodModel
    at_risk: Bools
    response: Floats
    q: Floats
    updated: Floats
    leverage: Floats | float


Update = Callable[[Step], Floats]


@dataclass(frozen=True, eq=False)
class Iterated:
    """The regressions of one regime, in order of time (Bang and Robins 2005).

    The models are fitted to (response - low) / width, which lets a logistic model fit any outcome.
    """

    data: Histories
    arm: int
    steps: Sequence[Step]
    width: float

    @classmethod
    def of(cls, data: Histories, fits: Fits, arm: int, update: Update | None = None) -> "Iterated":
        learner, outcome, steps = fits.models["q"], data.y, list[Step]()
        low, width = _scale(learner, outcome)
        response, of_risks = outcome, is_binary(outcome)
        for stage in reversed(stages(data)):
            at_risk = data.at_risk(stage.first)
            task = _task(data, fits, learner, stage, (response - low) / width)
            task = replace(task, holds_risks=of_risks)
            rows = (
                data.following(arm, stage.last) if learner.per_arm else data.uncensored(stage.last)
            )
            purpose = f"for {data.outcome} in arm {arm}, {'targeted' if update else 'plain'}"
            name = f"Q after {stage.last.column}"
            model, fitted = fit_period(fits, name, learner, task, at_risk & rows, purpose)
            q = low + width * fitted.predict(data.under(arm))
            leverage = fitted.leverage if fits.se == "corrected" else 0.0
            step = Step(stage, model, at_risk, response, q, q, leverage)
            steps.insert(0, replace(step, updated=update(step)) if update else step)
            response = np.where(at_risk, steps[0].updated, outcome)
        return cls(data, arm, steps, width)

    @property
    def predictions(self) -> Floats:
        """Each row's expected outcome under the regime, given its baseline."""
        return self.steps[0].updated

    def through_model(self, step: Step, derivatives: Floats, se: SeForm) -> tuple[Floats, Floats]:
        """Pass an estimate's derivatives in a step's `q` back through that step's fit.

        Returns each row's influence, and the derivatives in the step's `response`. Both are 0 for a
        flexible model.
        """
        if not step.model.parametric:
            return np.zeros(self.data.n), np.zeros(self.data.n)
        fitted, table = step.model.fitted(), self.data.under(self.arm)
        influence = self.width * fitted.influence(table, derivatives, se)
        if step is self.steps[-1]:
            return influence, np.zeros(self.data.n)
        return influence, fitted.in_target(table, derivatives)


def greatest_leverage(regimes: Sequence[Iterated]) -> Floats | float:
    leverage: Floats | float = 0.0
    for step in _steps(regimes):
        leverage = np.maximum(leverage, step.leverage)
    return leverage


def models_of(regimes: Sequence[Iterated]) -> list[PeriodModel]:
    return [step.model for step in _steps(regimes)]


def _steps(regimes: Sequence[Iterated]) -> Iterator[Step]:
    return (step for regime in regimes for step in regime.steps)


def _scale(learner: Learner, outcome: Floats) -> tuple[float, float]:
    low, high = float(outcome.min()), float(outcome.max())
    if isinstance(learner, Logistic | Probit) and (low < 0 or high > 1):
        return low, high - low
    return 0.0, 1.0


def _task(data: Histories, fits: Fits, learner: Learner, stage: Stage, target: Floats) -> Task:
    """One stage's task. A formula is spelt out for the period of the latest treatment."""
    timeline = data.timeline
    treatment = stage.treatment.column if stage.treatment else None
    known = data.known_before(stage.last.position + 1)
    period = stage.treatment.period if stage.treatment else timeline.period(0)
    since = tuple(
        name for name in known if timeline.position(name) > timeline.position(treatment or "")
    )
    if learner.per_arm:  # among followers it is a predictor like any other, and may be constant
        treatment = None
    return Task(
        data,
        target,
        tuple(name for name in known if name != treatment),
        fits.shared_fits.seed.child("q", learner.learner, stage.last.position),
        treatment,
        data.sampling.weights,
        period=replace(period, since=since),
    )
