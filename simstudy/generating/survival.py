"""A time to an event, drawn from its hazard."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import model_validator
from scipy import special

from simstudy.core.data import Floats, Table, is_finite
from simstudy.core.errors import SettingError
from simstudy.core.settings import AnyCase
from simstudy.generating.variable import (
    FINITE,
    NOT_NEGATIVE,
    POSITIVE,
    ZERO,
    Given,
    Variable,
    checked,
)

BASELINE_HAZARDS = {
    "exponential": "rate",
    "weibull": "rate*shape*t^(shape - 1)",
    "gompertz": "rate*exp(shape*t)",
}


class Survival(Variable):
    """The time of an event whose hazard is the baseline's times exp(log_hazard_ratio).

    It is the time at which the cumulative hazard reaches a standard exponential draw, and is
    infinite where that never happens.
    """

    baseline: Annotated[Literal["exponential", "weibull", "gompertz"], AnyCase] = "exponential"
    """Their hazards at time t are `rate`, `rate*shape*t^(shape - 1)` and `rate*exp(shape*t)`."""
    rate: Given
    """The factor in front of the baseline hazard."""
    shape: Given | None = None
    """How the hazard changes with time. A Gompertz shape may be negative."""
    log_hazard_ratio: Given = ZERO
    """The linear predictor, as in `-0.5*A + log(1.8)*X`."""

    unbounded = True

    @model_validator(mode="after")
    def _shape_goes_with_baseline(self) -> Self:
        if (self.shape is None) != (self.baseline == "exponential"):
            problem = "`shape` goes with `baseline: weibull` or `baseline: gompertz`."
            raise SettingError(f"{problem} Give both or neither.", "shape")
        return self

    def equation(self, name: str) -> str:
        hazard = f"{BASELINE_HAZARDS[self.baseline]}*exp(log_hazard_ratio)"
        return f"{super().equation(name)}, with hazard {hazard}"

    def arguments(self, table: Table) -> tuple[Floats, ...]:
        ratio = np.exp(checked(self.log_hazard_ratio, FINITE, table, "log_hazard_ratio"))
        rate = checked(self.rate, NOT_NEGATIVE, table, "rate") * ratio
        if not is_finite(rate):
            raise SettingError("this makes the hazard too large to hold.", "log_hazard_ratio")
        if self.shape is None:
            return rate, np.array(1.0)
        allowed = FINITE if self.baseline == "gompertz" else POSITIVE
        return rate, checked(self.shape, allowed, table, "shape")

    def draw(self, rng: Generator, n: int, *arguments: Floats) -> Any:
        return self._time_at(rng.standard_exponential(n), *arguments)

    def from_normal(self, z: Floats, *arguments: Floats) -> Any:
        return self._time_at(-special.log_ndtr(-z), *arguments)

    def expectation(self, *arguments: Floats) -> Any:
        rate, shape = arguments
        if self.baseline != "gompertz":
            return rate ** (-1 / shape) * special.gamma(1 + 1 / shape)
        # exp(x) E1(x) / shape. Before exp overflows, the asymptotic series takes over.
        x = rate / np.abs(shape)
        series = (1 - 1 / x + 2 / x**2 - 6 / x**3) / rate
        mean = np.where(x < 600, np.exp(x) * special.exp1(x) / shape, series)
        return np.where((shape < 0) | (rate == 0), np.inf, mean)

    def _time_at(self, cumulative_hazard: Floats, rate: Floats, shape: Floats) -> Any:
        at_constant_rate = cumulative_hazard / rate
        if self.baseline != "gompertz":
            return at_constant_rate ** (1 / shape)
        time = np.log1p(np.maximum(shape * at_constant_rate, -1)) / shape
        return np.where(shape == 0, at_constant_rate, time)
