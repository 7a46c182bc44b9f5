"""Weights from the product, over the periods, of each person's chance of what happened to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.errors import FitError
from simstudy.estimators.fits import Fits
from simstudy.estimators.over_periods.models import PeriodModel, fit_period
from simstudy.learners.base import Learner, Task
from simstudy.periods.histories import Histories
from simstudy.periods.timeline import Decision

LEAST_CHANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Chances:
    """Each row's chance of its own value of one decision; 1 where that was certain.

    `slopes` are the derivatives of their logarithms in the model's predictions.
    """

    values: Floats
    slopes: Floats | float = 0.0
    model: PeriodModel | None = None


@dataclass(frozen=True, eq=False)
class PeriodWeights:
    """1 / G, where G is the product of the chances up to a decision (Robins 1997).

    A person has the same weight under every regime that they follow. `limits` cut G. `floors` has
    the least chance, in any one period, of no treatment and of treatment.
    """

    data: Histories
    chances: Sequence[Chances]
    limits: tuple[float, float] | None = None
    floors: Sequence[float] | None = None

    @classmethod
    def of(
        cls,
        data: Histories,
        fits: Fits,
        limits: tuple[float, float] | None = None,
        floors: Sequence[float] | None = None,
        models: Mapping[str, Learner] | None = None,
    ) -> "PeriodWeights":
        """Fit the models `g` and `c`. Without `c`, censoring is taken to be at random."""
        models = fits.models if models is None else models
        chances = [
            _shared_chances(fits, models, "c" if each.is_censoring else "g", each)
            for each in data.decisions
        ]
        return cls(data, chances, limits, floors)

    def after(self, decision: Decision) -> Floats:
        """Each row's weight once that decision is made, times its sampling weight."""
        data = self.data
        product = self._cut_products[data.decisions.index(decision)]
        return np.asarray(data.uncensored(decision) * data.sampling_weights / product)

    @cached_property
    def values(self) -> Floats:
        return self.after(self.data.decisions[-1])

    @property
    def leverage(self) -> float:
        return 0.0

    @property
    def details(self) -> dict[str, int]:
        if not (self.limits or self.floors):
            return {}
        cut = self._cut_products[-1] > np.prod([each.values for each in self.chances], axis=0)
        count = int(np.count_nonzero(cut & self.data.in_arm.any(axis=0)))
        return {"rows_cut": count} if count else {}

    @property
    def models(self) -> list[PeriodModel]:
        return [each.model for each in self.chances if each.model]

    def influence(self, derivatives: Floats) -> Floats:
        """Each row's influence through the models, given estimates' derivatives in log `values`."""
        return self.influence_by_decision({self.data.decisions[-1]: derivatives})

    def influence_by_decision(self, derivatives: Mapping[Decision, Floats]) -> Floats:
        """The same for derivatives in the logarithms of the weights `after` these decisions."""
        total, later = np.zeros((2, *next(iter(derivatives.values())).shape))
        for index, decision in reversed(list(enumerate(self.data.decisions))):
            if decision in derivatives:  # a product that is cut does not move with the models
                is_uncut = self._cut_products[index] == self._products[index]
                later += derivatives[decision] * is_uncut
            chances = self.chances[index]
            if chances.model and chances.model.parametric:
                slopes = chances.slopes * (self._floored[index] == chances.values)
                total -= chances.model.fitted().influence(self.data, later * slopes, "stacked")
        return np.asarray(total)

    @cached_property
    def _floored(self) -> list[Floats]:
        return [
            np.maximum(each.values, np.take(self.floors, self.data[decision.column].astype(int)))
            if self.floors and not decision.is_censoring
            else each.values
            for each, decision in zip(self.chances, self.data.decisions, strict=True)
        ]

    @cached_property
    def _products(self) -> Floats:
        return np.asarray(np.cumprod(self._floored, axis=0), dtype=float)

    @cached_property
    def _cut_products(self) -> Floats:
        return self._products if self.limits is None else self._products.clip(*self.limits)


def _shared_chances(
    fits: Fits, models: Mapping[str, Learner], role: str, decision: Decision
) -> Chances:
    if role not in models:
        return Chances(np.ones(fits.data.n))
    learner = models[role]
    key = Chances, decision, learner.fingerprint, fits.cross_fit(learner)
    return fits.shared_fits.once(key, lambda: _chances(fits, role, learner, decision))


def _chances(fits: Fits, role: str, learner: Learner, decision: Decision) -> Chances:
    data = fits.shared_fits.data
    assert isinstance(data, Histories)
    value, rows = data[decision.column], data.at_risk(decision)
    if not decision.is_censoring and decision.period.number > 1:
        previous = data[f"{data.timeline.treatment}{decision.period.number - 1}"]
        for lasting in data.lasting_treatments:
            rows = rows & (previous != lasting)
    if value[rows].all() or not value[rows].any():
        return Chances(np.ones(data.n))
    task = Task(
        data,
        value,
        data.known_before(decision.position),
        fits.shared_fits.seed.child(role, learner.learner, decision.position),
        weights=data.sampling.weights,
        period=decision.period,
    )
    model, fitted = fit_period(fits, f"{role} of {decision.column}", learner, task, rows)
    predicted = fitted.predict(data)
    if predicted[rows].min() < 0 or predicted[rows].max() > 1 + 1e-12:
        raise FitError(
            f"{model.name}: some predictions lie outside 0 to 1; use a learner of probabilities"
        )
    chances = np.where(rows, np.where(value == 1, predicted, 1 - predicted), 1.0)
    chances = chances.clip(LEAST_CHANCE, 1)
    return Chances(chances, rows * (2 * value - 1) / chances, model)
