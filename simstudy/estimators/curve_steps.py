"""Take the rows through one arm's hazards, step by step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.core.data import Data, Floats, Ints
from simstudy.estimands.curves import Curves
from simstudy.estimators.hazards import dropped_out
from simstudy.kernels.curves import Course, Followed, Steps, backward, forward
from simstudy.learners.hazard_steps import HazardSteps

BLOCK = 128
"""Rows go through the steps this many at a time, which bounds the memory."""


@dataclass(frozen=True, eq=False)
class CurveSteps:
    """One arm's hazards on one axis of time, as `kernels/curves.py` takes them."""

    data: Data
    curves: Curves
    models: Sequence[HazardSteps | None]
    causes: int

    def predictions(self) -> Floats:
        rows = np.arange(self.data.n)
        totals = self._totals(rows, np.ones(len(rows)), np.zeros(len(rows)))[0]
        return self.curves.origins[:, None] + totals

    def residuals(self, rows: Ints) -> Floats:
        totals, inverses = self._totals(rows, -np.ones(self.data.n), np.ones(self.data.n))
        return totals + self._own_gains(rows) * inverses

    def influence(self, mass: Floats, weights: Floats) -> Floats:
        """Each row's influence, through the models, on the sum of rows' totals and own gains."""
        shape = len(self.models), len(self.gains)
        by_row, by_step = np.zeros((*shape, self.data.n)), np.zeros((*shape, len(self.times)))
        for rows, steps, followed, course in self._blocks(np.arange(self.data.n), mass, weights):
            later = self._own_gains(rows) * (followed.weights * course.inverses[-1])
            found = backward(steps, self.causes, followed, course, self.gains, later)
            by_row[..., rows] = found.by_row
            by_step += found.by_step
        influence = np.zeros(by_row.shape[1:])
        for model, places, of_rows, of_steps in zip(
            self.models, self._places, by_row, by_step, strict=True
        ):
            if model:
                derivatives = np.zeros((len(self.gains), len(model.times)))
                derivatives[:, : len(places)] = of_steps[:, places]
                influence += model.influence(of_rows, derivatives)
        return influence

    def _totals(self, rows: Ints, mass: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's total by summary, and its 1 / G just before its own time."""
        found = [
            (self.gains.dot(course.events), course.inverses[-1].copy())
            for *_, course in self._blocks(rows, mass, weights)
        ]
        return np.hstack([each[0] for each in found]), np.hstack([each[1] for each in found])

    def _blocks(
        self, rows: Ints, mass: Floats, weights: Floats
    ) -> Iterator[tuple[Ints, Steps, Followed, Course]]:
        """Each block's rows, and what the forward pass takes and leaves. The blocks share space."""
        count, censored = len(self.times), len(self.models) > self.causes
        heights = count, count + 1, count + 1 if censored else 1
        space = [np.empty(height * BLOCK) for height in heights]
        for start in range(0, len(rows), BLOCK):
            own = rows[start : start + BLOCK]
            course = Course._make(
                each[: height * len(own)].reshape(height, len(own))
                for each, height in zip(space, heights, strict=True)
            )
            steps = Steps(self._ratios.take(own, axis=1), *self._sizes)
            followed = Followed(mass[own], weights[own], *self._reach.take(own, axis=1))
            forward(steps, self.causes, followed, course)
            yield own, steps, followed, course

    @cached_property
    def times(self) -> Floats:
        """The times of all the models' steps that matter, after an empty step before time 0."""
        return np.unique(np.concatenate([[-1.0], *self._own_times]))

    @cached_property
    def gains(self) -> Floats:
        gains = np.zeros((len(self.curves.summaries), len(self.times)))
        gains[:, self._places[0]] = self._event_gains[:, : len(self._places[0])]
        return gains

    @cached_property
    def _event_gains(self) -> Floats:
        if (event := self.models[0]) is None:
            return np.zeros((len(self.curves.summaries), 0))
        return event.averaged(self.curves.gains(event.model.times))

    @cached_property
    def _own_times(self) -> list[Floats]:
        """Each model's step times, up to the last that bears on a summary.

        A merged step may lie after the last summary's time, and still hold some gain.
        """
        end = self.curves.end
        if event := self.models[0]:
            end = event.times[self._event_gains.any(axis=0)].max(initial=end)
        return [each.times[each.times <= end] if each else np.empty(0) for each in self.models]

    @cached_property
    def _places(self) -> list[Ints]:
        return [self.times.searchsorted(each) for each in self._own_times]

    @cached_property
    def _sizes(self) -> Floats:
        """The sizes and then the bends, by model and step."""
        found = np.zeros((2, len(self.models), len(self.times)))
        for index, (model, places) in enumerate(zip(self.models, self._places, strict=True)):
            if model:
                found[:, index, places] = model.sizes[: len(places)], model.bends[: len(places)]
        return found

    @cached_property
    def _ratios(self) -> Floats:
        return np.array([each.ratios if each else np.zeros(self.data.n) for each in self.models])

    @cached_property
    def _reach(self) -> Ints:
        """Each row's `passed`, `exposed` and `censored_at`, as `Followed` has them."""
        if len(self.models) == self.causes:
            return np.zeros((3, self.data.n), np.intp)
        dropped, time = dropped_out(self.data), self.data.times
        before, through = self.times.searchsorted(time), self.times.searchsorted(time, "right")
        return np.array([before, np.where(dropped, through, before), dropped * through - 1])

    def _own_gains(self, rows: Ints) -> Floats:
        gains = self.curves.gains(self.data.times[rows])
        return np.where(self.data.y[rows] == self.curves.cause, gains, 0.0)
