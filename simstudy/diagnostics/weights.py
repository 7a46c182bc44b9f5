"""How evenly a weighting or matching uses each arm's rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.diagnostics.arms import arm_names


class WeightsRow(NamedTuple):
    """One arm's weights.

    `largest` is the largest weight in any data set, and `largest_id` is the id of its row.
    """

    arm: str
    rows: float
    effective_size: float
    largest: float
    largest_share_pct: float
    largest_id: int


def effective_size(weights: Floats) -> float:
    """The effective sample size of one arm's weights: (Σw)²/Σw² (Kish 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def weights_rows(datasets: Sequence[Data], weighting: Sequence[Floats]) -> Iterator[WeightsRow]:
    """A row for each arm. Its counts are averaged over the data sets."""
    for arm, name in arm_names(datasets[0]).items():
        each = []
        for data, all_weights in zip(datasets, weighting, strict=True):
            rows = data.arms[arm]
            weights = all_weights[rows]
            largest, row = weights.max(), data.ids[rows[weights.argmax()]]
            # Matching's running sums leave rounding error where a row is never used.
            used = int(np.count_nonzero(weights > 1e-9 * largest))
            share = 100 * largest / weights.sum()
            each.append(WeightsRow(name, used, effective_size(weights), largest, share, row))
        yield max(each, key=lambda one: one.largest)._replace(
            rows=float(np.mean([one.rows for one in each])),
            effective_size=float(np.mean([one.effective_size for one in each])),
        )
