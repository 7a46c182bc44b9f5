"""A model for an outcome with a point mass at one end of its range."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import ValidationInfo, model_validator

from simstudy.core.data import Floats, Table
from simstudy.core.errors import FitError, Location
from simstudy.core.settings import Number
from simstudy.learners.base import AnyLearner, Fit, Fitter, Learner, Task
from simstudy.learners.per_arm import fitter_of


class TwoPart(Learner):
    """E[Y] = mass +/- P(Y != mass) E[|Y - mass| given Y != mass] (Duan et al. 1983).

    `off_mass` models the probability and `distance` the mean. By default they are a logistic and
    a gamma model with this learner's formula.
    """

    mass: Number = 0
    off_mass: AnyLearner
    distance: AnyLearner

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

    def members(self) -> Mapping[Location, Learner]:
        return {("off_mass",): self.off_mass, ("distance",): self.distance}

    def fit(self, task: Task) -> Fit:
        return self._fit(fitter_of(self.off_mass), fitter_of(self.distance), task)

    def _fit(self, fit_chance: Fitter, fit_distance: Fitter, task: Task) -> Fit:
        gap = task.target - self.mass
        if gap.min() < 0 < gap.max():
            raise FitError(f"values lie on both sides of the mass at {self.mass:g}; set `mass`")
        off = np.flatnonzero(gap)
        if not len(off):
            raise FitError(f"every value is at the mass, {self.mass:g}")
        sign = float(np.sign(gap[off[0]]))
        chance = fit_chance(replace(task, target=(gap != 0).astype(float)))
        distance = fit_distance(replace(task, target=np.abs(gap)).take(off))

        def predict(table: Table) -> Floats:
            return self.mass + sign * chance.predict(table) * distance.predict(table)

        def influence(table: Table, shares: Floats, robust: bool) -> Floats:
            """The product rule, always on the sandwich: the parts have no joint model variance."""
            assert chance.influence
            assert distance.influence
            total = chance.influence(table, sign * shares * distance.predict(table), True)
            total[off] += distance.influence(table, sign * shares * chance.predict(table), True)
            return total

        parametric = chance.influence and distance.influence
        return Fit(
            predict,
            chance.flags + distance.flags,
            refit=partial(self._fit, chance.refit or fit_chance, distance.refit or fit_distance),
            influence=influence if parametric else None,
        )
