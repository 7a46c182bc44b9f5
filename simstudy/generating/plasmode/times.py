"""Draw a plasmode's times to an event from hazards fitted to the real follow-up.

The event, any competing events and censoring each have a model (Franklin and others 2014).
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.special import log_ndtr

from simstudy.core.data import Bools, Floats, Table
from simstudy.core.errors import FitError, SettingError
from simstudy.formula.expression import Expression
from simstudy.generating.plasmode.predictors import (
    Predictor,
    RealData,
    linear_predictor,
    shifted,
    with_treatment,
)
from simstudy.generating.plasmode.settings import DROPOUT_TIME, DrawnOutcome
from simstudy.generating.variable import FINITE, Computed, Given, Variable, checked
from simstudy.learners.base import Task
from simstudy.learners.cox import Cox
from simstudy.learners.hazard import FittedHazard, HazardLearner

EVENT_TIME, RIVAL_TIME = "plasmode_event_time", "plasmode_competing_time"
DEFAULT_MODEL = Cox(learner="cox")


class FittedTime(Variable):
    """The first of `times` by which the cumulative hazard reaches a standard exponential draw."""

    log_hazard_ratio: Given
    times: tuple[float, ...] = Field(exclude=True, repr=False)
    cumulative_hazard: tuple[float, ...] = Field(exclude=True, repr=False)

    unbounded = True

    def expressions(self) -> dict[Any, Expression]:
        return {("log_hazard_ratio",): self.log_hazard_ratio}

    def equation(self, name: str) -> str:
        if not self.times:
            return f"{name} is never reached, as no real row ends that way"
        return f"{name} has the fitted baseline hazard, times exp({self.log_hazard_ratio.text})"

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        return (checked(self.log_hazard_ratio, FINITE, table, "log_hazard_ratio"),)

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return self._time_at(rng.standard_exponential(n) * np.exp(-arguments[0]))

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        return self._time_at(-log_ndtr(-z) * np.exp(-arguments[0]))

    def expectation(self, *arguments: Floats) -> Any:
        return np.full(arguments[0].shape, math.inf)  # some rows never have the event

    def _time_at(self, hazard: Floats) -> Floats:
        return np.append(self.times, math.inf)[np.searchsorted(self.cumulative_hazard, hazard)]


def drawn_times(
    spec: DrawnOutcome, causes: tuple[str, ...], real: RealData, g: Floats
) -> tuple[dict[str, Predictor], dict[str, Variable]]:
    """Each ending's log hazard ratio without treatment; and the variables, the outcome's last."""
    assert real.time is not None
    assert spec.hazard_ratio is not None
    time, status, cause = real.table[real.time], real.table[real.outcome], real.cause or 1
    if time.min() < 0 or not (status == cause).any():
        raise SettingError(f"this needs real events in {real.outcome}, and no negative time.")
    end = float(time.max())
    endings = {
        EVENT_TIME: status == cause,
        RIVAL_TIME: (status > 0) & (status != cause),
        DROPOUT_TIME: (status == 0) & (time < end),
    }
    predictors, variables = {}, dict[str, Variable]()
    for name, ended in endings.items():
        learner = (spec.model or DEFAULT_MODEL) if name == EVENT_TIME else DEFAULT_MODEL
        first = status > 0 if name == DROPOUT_TIME else None
        column, times, cumulative = name.replace("_time", "_log_hazard"), [], []
        template = "0"
        if ended.any():
            model = _fitted(learner, causes, real, ended, first)
            times, cumulative = model.times.tolist(), model.jumps.cumsum().tolist()
            predictors[column], effect = _without_treatment(model, learner, real)
            if name == EVENT_TIME:
                effect = math.log(spec.hazard_ratio)
                predictors[column] = _of_event(spec, predictors[column], model, causes, real, g)
            template = f"{column} + {effect:.6g}*{{A}}".replace("+ -", "- ")
        variables[name] = FittedTime.model_construct(
            distribution="fitted",
            log_hazard_ratio=with_treatment(template, real),
            times=tuple(times),
            cumulative_hazard=tuple(cumulative),
        )
    followed = f"min({EVENT_TIME}, {RIVAL_TIME}, {DROPOUT_TIME}, {end!r})"
    rival = f"{cause + 1}*({RIVAL_TIME} <= {followed})"
    ending = f"ifelse({EVENT_TIME} <= {followed}, {cause}, {rival})"
    for name, text in ((real.time, followed), (real.outcome, ending)):
        value = Expression.parse(text)
        variables[name] = Computed.model_construct(distribution="computed", value=value)
    return predictors, variables


def _fitted(
    learner: object, causes: tuple[str, ...], real: RealData, ended: Bools, first: Bools | None
) -> FittedHazard:
    if not isinstance(learner, HazardLearner) or learner.per_arm:
        raise SettingError("use cox, weibull or exponential, for both arms together.", "model")
    task = Task(real.table, ended.astype(float), causes, real.seed, real.treatment)
    try:
        return learner.fit_hazard(task, real.table[str(real.time)], first)
    except FitError as error:
        raise SettingError(f"this cannot be fitted to the real data: {error}.", "model") from None


def _without_treatment(
    model: FittedHazard, learner: Any, real: RealData
) -> tuple[Predictor, float]:
    """The log hazard ratios without treatment, and the mean that treatment adds to them."""
    untreated, treated = (
        np.log(model.ratios(real.table.assign(real.treatment, np.full(real.table.n, arm))))
        for arm in (0.0, 1.0)
    )
    text = f"{learner.describe()}, fitted to the real {real.time} and predicted without treatment"
    flags = tuple(f"A model fitted to the real {real.time} was flagged: {f}." for f in model.flags)
    return Predictor(untreated, text, flags=flags), float(np.mean(treated - untreated))


def _of_event(
    spec: DrawnOutcome,
    fitted: Predictor,
    model: FittedHazard,
    causes: tuple[str, ...],
    real: RealData,
    g: Floats,
) -> Predictor:
    """The event's predictor, shifted so that its risk by the end is `rate`, or else the real risk.

    That is the risk had nothing else ended follow-up.
    """
    total, ratio = model.jumps.sum(), spec.hazard_ratio or 1.0

    def risk(values: Floats) -> float:
        hazard = total * np.exp(values)
        return float(1 - np.mean((1 - g) * np.exp(-hazard) + g * np.exp(-ratio * hazard)))

    own = fitted if spec.fitted else linear_predictor(spec, causes, real, real.outcome, False)
    real_risk = float(1 - np.exp(-total * model.ratios(real.table)).mean())
    return shifted(own, risk, spec.rate or real_risk)
