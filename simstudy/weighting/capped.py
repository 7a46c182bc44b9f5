"""Weights that are capped at a quantile."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simstudy.core.data import Bools, Data, Floats, read_only
from simstudy.core.records import record
from simstudy.weighting.base import Weights
from simstudy.weighting.quantiles import RankedValues


@record
class CappedWeights:
    """min(w, cap), as by WeightIt's `trim`. The SE takes the cap as fixed."""

    values: Floats
    original: Weights
    below_cap: Bools
    details: Mapping[str, Any]

    @classmethod
    def of(
        cls, original: Weights, data: Data, arms: Sequence[int], quantile: float
    ) -> "CappedWeights":
        """Cap the weights at their quantile over `arms`. Sampling weights are never capped."""
        rows, base = data.in_arm[list(arms)].any(axis=0), data.sampling_weights
        own = original.values / base
        cap = RankedValues.of(own[rows], base[rows]).nearest(quantile)
        capped, below = rows & (own > cap), ~rows | (own < cap)
        details = {**original.details, "cap": cap, "rows_capped": int(capped.sum())}
        return cls(
            read_only(np.where(capped, cap * base, original.values)), original, below, details
        )

    @property
    def leverage(self) -> Floats | float:
        return self.original.leverage

    def influence(self, derivatives: Floats) -> Floats | float:
        return self.original.influence(derivatives * self.below_cap)
