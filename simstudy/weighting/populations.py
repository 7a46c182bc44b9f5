"""Whom an effect is averaged over. Each population tilts the sample by a function of the score.

Here g has a row for each arm, with every person's probability of being in it (Li, Morgan and
Zaslavsky 2018).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Floats


@dataclass(frozen=True)
class Population:
    """The people whom an effect is averaged over: everyone, unless a subclass says otherwise."""

    name: str = "all"
    words: str = ""
    """How an estimand's label ends."""
    request: str = "in everyone (`population: all`)"
    """How a remedy names it."""

    @property
    def needs_score(self) -> bool:
        """Whether membership depends on the propensity score."""
        return False

    @property
    def untrimmed(self) -> "Population":
        """What it is before any rows are dropped by their score."""
        return self

    def in_comparison(self, arm: int, arm_names: Sequence[str]) -> "Population":
        """Whom it means when that arm is compared with the reference."""
        return self

    def is_arm(self, arm: int) -> bool:
        """Whether it is that arm's own rows, which then need no weights."""
        return False

    def members(self, treatment: Floats) -> Floats:
        """Each row's weight in a population that does not need the score."""
        return np.ones(len(treatment))

    def tilt(self, g: Floats) -> Floats:
        """The chance of belonging, given the covariates, up to a constant."""
        return np.ones(g.shape[1])

    def tilt_slopes(self, g: Floats) -> Floats | float:
        """The derivatives of log(tilt) in each arm's probability."""
        return 0.0

    def bounds_weights_of(self, arm: int) -> bool:
        """Whether that arm's weights stay at or below 1 however small its probability is."""
        return False


@dataclass(frozen=True)
class OneArm(Population):
    """Those who were in one arm."""

    arm: int = 1

    def in_comparison(self, arm: int, arm_names: Sequence[str]) -> Population:
        """With several arms, the treated are those of the arm that is compared."""
        if self.arm == 0 or len(arm_names) == 2:
            return self
        name = f"given {arm_names[arm]}"
        return OneArm(name, f"in those {name}", self.request, arm)

    def is_arm(self, arm: int) -> bool:
        return arm == self.arm

    def members(self, treatment: Floats) -> Floats:
        return np.asarray(treatment == self.arm, dtype=float)

    def tilt(self, g: Floats) -> Floats:
        return np.asarray(g[self.arm])

    def tilt_slopes(self, g: Floats) -> Floats:
        slopes = np.zeros(g.shape)
        slopes[self.arm] = 1 / g[self.arm]
        return slopes

    def bounds_weights_of(self, arm: int) -> bool:
        return arm == self.arm


@dataclass(frozen=True)
class Overlap(Population):
    """The overlap population: tilted by 1 / sum(1 / g), which for two arms is g (1 - g)."""

    @property
    def needs_score(self) -> bool:
        return True

    def tilt(self, g: Floats) -> Floats:
        return np.asarray(1 / (1 / g).sum(axis=0))

    def tilt_slopes(self, g: Floats) -> Floats:
        return self.tilt(g) / g**2

    def bounds_weights_of(self, arm: int) -> bool:
        return True


@dataclass(frozen=True)
class Matched(Overlap):
    """Tilted by min(g, 1 - g): those whom 1:1 matching would keep (Li and Greene 2013)."""

    def tilt(self, g: Floats) -> Floats:
        return np.asarray(g.min(axis=0))

    def tilt_slopes(self, g: Floats) -> Floats:
        return np.asarray(np.equal.outer(np.arange(len(g)), g.argmin(axis=0)) / g)


ALL = Population()
TREATED = OneArm(
    "treated", "in the treated", "in the treated (`estimand: att`, or `population: treated`)", arm=1
)
CONTROLS = OneArm("controls", "in the controls", "in the controls (`population: controls`)", arm=0)
OVERLAP = Overlap(
    "overlap",
    "in the overlap population",
    "where the arms overlap (`estimand: ato`, or `population: overlap`)",
)
MATCHED = Matched(
    "matched", "in the matched population", "in those who can be matched (`population: matched`)"
)
POPULATIONS = {each.name: each for each in (ALL, TREATED, CONTROLS, OVERLAP, MATCHED)}
