"""Damped Newton steps up a concave log-likelihood. Each caller has its own rule for stopping."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.errors import FitError
from simstudy.kernels.cholesky import every, factorise, solve

MOST_STEPS = 100
LEVEL_MOVE, LEVEL_GAIN = 0.1, 1e-7
"""A likelihood has levelled off where a move longer than the first gains less than the second."""


class LikelihoodPoint(Protocol):
    """A log-likelihood and its derivatives. Each is read only where needed, so may be lazy."""

    @property
    def log_likelihood(self) -> float: ...
    @property
    def score(self) -> Floats: ...
    @property
    def information(self) -> Floats: ...


AnyPoint = TypeVar("AnyPoint", bound=LikelihoodPoint)


@dataclass(frozen=True, eq=False)
class Position(Generic[AnyPoint]):
    """Where the search stands, and its next whole step.

    `lower` is the information's Cholesky factor, with zeros for each aliased column.
    """

    coefficients: Floats
    predictor: Floats
    point: AnyPoint
    lower: Floats
    predictor_of: Callable[[Floats], Floats]

    @cached_property
    def step(self) -> Floats:
        return solve(self.lower, self.point.score)

    @cached_property
    def change(self) -> Floats:
        """The step's change in each row's linear predictor."""
        return self.predictor_of(self.step)

    @cached_property
    def move(self) -> float:
        return float(np.abs(self.change).max())

    @property
    def is_level(self) -> bool:
        """Whether the predictor would go on moving for no gain, so that there is no maximum."""
        return self.move > LEVEL_MOVE and bool(self.point.score.dot(self.step) < LEVEL_GAIN)


def newton_steps(
    evaluate: Callable[[Floats, Floats], AnyPoint],
    predictor_of: Callable[[Floats], Floats],
    start: Floats,
    sure_move: float,
    longest_move: float = math.inf,
) -> Iterator[Position[AnyPoint]]:
    """Each position from `start`. Raises FitError when asked for more than `MOST_STEPS`.

    `evaluate` takes the coefficients and their linear predictor. A step is cut to `longest_move`,
    and then halved until it gains, or is within the `sure_move` that is known to.
    """
    coefficients, predictor, kept = start, predictor_of(start), every(len(start))
    point = evaluate(coefficients, predictor)
    for _ in range(MOST_STEPS):
        lower = factorise(point.information, kept)
        here = Position(coefficients, predictor, point, lower, predictor_of)
        yield here
        kept, step, change, move = lower.diagonal() > 0, here.step, here.change, here.move
        if move > longest_move:
            share = longest_move / move
            step, change, move = share * step, share * change, longest_move
        with np.errstate(all="ignore"):  # a step that overflows is halved
            while True:
                trial = coefficients + step, predictor + change
                reached = evaluate(*trial)
                is_long = sure_move < move < math.inf
                if not is_long or reached.log_likelihood >= point.log_likelihood:
                    break
                step, change, move = step / 2, change / 2, move / 2
        (coefficients, predictor), point = trial, reached
    raise FitError(f"the model did not converge in {MOST_STEPS} steps")
