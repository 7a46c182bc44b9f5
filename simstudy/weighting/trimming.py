"""The part of a population whose score is not extreme."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from simstudy.core.data import Bools, Floats
from simstudy.core.settings import as_number
from simstudy.weighting.populations import ALL, Population

Limit = float | Literal["crump"]


def validate_limit(given: Any) -> Limit:
    if str(given).casefold() == "crump":
        return "crump"
    if (limit := as_number(str(given))) is None or not 0 < limit < 0.5:
        raise ValueError("give a limit above 0 and below 0.5, such as 0.1, or `crump`.")
    return float(limit)


@dataclass(frozen=True)
class Trimmed(Population):
    """Those of the `whole` population whose chance of every arm is above a limit.

    No estimator sees it: each is given the rows that are `kept`, and the `whole` population.
    """

    whole: Population = ALL
    limit: Limit = 0.1

    @classmethod
    def of(cls, whole: Population, limit: Limit) -> "Trimmed":
        how = "trimmed at Crump's limit" if limit == "crump" else f"trimmed at {limit:.12g}"
        name = how if whole == ALL else f"{whole.name}, {how}"
        return cls(name, f"{whole.words} {how}".strip(), whole.request, whole, limit)

    @property
    def needs_score(self) -> bool:
        return True

    @property
    def untrimmed(self) -> Population:
        return self.whole

    def in_comparison(self, arm: int, arm_names: Sequence[str]) -> Population:
        return Trimmed.of(self.whole.in_comparison(arm, arm_names), self.limit)

    def kept(self, g: Floats, weights: Floats) -> tuple[Bools, float]:
        """Which rows stay, and the limit. `weights` are the sampling weights."""
        limit = crump_limit(g[1], weights) if self.limit == "crump" else self.limit
        return g.min(axis=0) > limit, limit


def crump_limit(g: Floats, weights: Floats) -> float:
    """The limit that minimises the variance of the effect in the rows kept (Crump et al. 2009).

    With v = 1 / (g (1 - g)), it keeps the most rows whose largest v is within twice their mean.
    """
    v = 1 / np.maximum(g * (1 - g), 1e-150)
    order = np.argsort(v)
    v, weights = v[order], weights[order]
    bounds = 2 * np.cumsum(weights * v) / np.cumsum(weights)
    last = np.flatnonzero(v <= bounds)[-1]
    return 0.0 if last == len(v) - 1 else 0.5 - math.sqrt(0.25 - 1 / bounds[last])
