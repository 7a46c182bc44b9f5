"""Where each arm's propensity scores lie."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.diagnostics.arms import arm_names

FEWEST_BINS, MOST_BINS = 10, 400


class OverlapRow(NamedTuple):
    """`density` is in equal bins over [0, 1], the same for every arm."""

    arm: str
    lowest: float
    median: float
    highest: float
    density: Floats


def overlap_rows(datasets: Sequence[Data], score: Sequence[Floats]) -> Iterator[OverlapRow]:
    """A row for each arm, from its scores in all the data sets together."""
    # About the root of the smallest arm's size, across the range where the scores lie.
    smallest = min(map(len, datasets[0].arms))
    reach = max(np.ptp(np.concatenate(score)), 0.01)
    bins = int(np.clip(1.5 * np.sqrt(smallest) / reach, FEWEST_BINS, MOST_BINS))
    for arm, name in arm_names(datasets[0]).items():
        pairs = zip(datasets, score, strict=True)
        scores = np.concatenate([values[data.arms[arm]] for data, values in pairs])
        weights = np.concatenate([data.sampling_weights[data.arms[arm]] for data in datasets])
        density = np.histogram(scores, bins, (0, 1), weights=weights)[0] * bins / weights.sum()
        yield OverlapRow(name, scores.min(), _median(scores, weights), scores.max(), density)


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    below = weights[order].cumsum()
    middle = [below.searchsorted(below[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middle]].mean())
