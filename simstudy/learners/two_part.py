"""A model for an outcome with a point mass at one end of its range."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import ValidationInfo, model_validator

from simstudy.core.data import Floats, Ints, Table, extremes
from simstudy.core.errors import FitError, Location
from simstudy.core.means import SeForm
from simstudy.core.records import record
from simstudy.core.settings import Number
from simstudy.learners.base import Fit, Fitter, Influence, Learner, Member, Task
from simstudy.learners.per_arm import fitter_of


class TwoPart(Learner):
    """E[Y] = mass +/- P(Y != mass) E[|Y - mass| given Y != mass] (Duan et al. 1983).

    `off_mass` models the probability and `distance` the mean. By default they are a logistic and
    a gamma model with this learner's formula.
    """

    mass: Number = 0
    """The value at which the outcome piles up."""
    off_mass: Member
    """The model of whether it differs from that; by default `logistic`."""
    distance: Member
    """The model of how far; by default `gamma`."""

    words = (
        "a two-part model: {off_mass} for whether the value differed from {mass}, and {distance} "
        "for how far"
    )

    @model_validator(mode="before")
    @classmethod
    def _default_parts(cls, given: Any, info: ValidationInfo) -> Any:
        models = (info.context or {}).get("models", {})  # which have formulas of their own
        for key, default in {"off_mass": "logistic", "distance": "gamma"}.items():
            part = given.get(key) or default
            if given.get("formula") and isinstance(part, str) and part not in models:
                part = {"learner": part}
            if given.get("formula") and isinstance(part, Mapping):
                part = {"formula": given["formula"], **part}
            given = {**given, key: part}
        return given

    @property
    def parametric(self) -> bool:
        return self.off_mass.parametric and self.distance.parametric

    def members(self) -> Mapping[Location, Learner]:
        return {("off_mass",): self.off_mass, ("distance",): self.distance}

    def check_target(self, target: Floats) -> None:
        least, most = extremes(target)
        if least < self.mass < most:
            raise FitError(f"values lie on both sides of the mass at {self.mass:g}; set `mass`")

    def fit(self, task: Task) -> Fit:
        return self._fit(fitter_of(self.off_mass), fitter_of(self.distance), task)

    def _fit(self, fit_chance: Fitter, fit_distance: Fitter, task: Task) -> Fit:
        self.check_target(task.target)
        excess = task.target - self.mass
        is_off = excess != 0
        off = is_off.nonzero()[0]
        if not len(off):
            raise FitError(f"every value is at the mass, {self.mass:g}")
        sign = 1.0 if excess[off[0]] > 0 else -1.0
        chance = fit_chance(replace(task, target=is_off.astype(float)))
        distance = fit_distance(replace(task, target=np.abs(excess)).take(off))

        def predict(table: Table) -> Floats:
            return self.mass + sign * chance.predict(table) * distance.predict(table)

        parametric = chance.influence and distance.influence
        return Fit(
            predict,
            chance.flags + distance.flags,
            refit=partial(self._fit, chance.refit or fit_chance, distance.refit or fit_distance),
            influence=_ProductInfluence(chance, distance, sign, off) if parametric else None,
        )


@record
class _ProductInfluence:
    """The product rule. `distance` is fitted to the rows `off` the mass."""

    chance: Fit
    distance: Fit
    sign: float
    off: Ints

    def on(self, table: Table, derivatives: Floats, se: SeForm) -> Floats:
        se = "robust" if se == "classical" else se  # the parts have no joint model variance
        (of_chance, of_distance), signed = self._parts, self.sign * derivatives
        total = of_chance.on(table, signed * self.distance.predict(table), se)
        total[..., self.off] += of_distance.on(table, signed * self.chance.predict(table), se)
        return total

    def leverage(self) -> Floats:
        of_chance, of_distance = self._parts
        leverage = of_chance.leverage().copy()
        leverage[self.off] = np.maximum(leverage[self.off], of_distance.leverage())
        return leverage

    @property
    def _parts(self) -> tuple[Influence, Influence]:
        assert self.chance.influence
        assert self.distance.influence
        return self.chance.influence, self.distance.influence
