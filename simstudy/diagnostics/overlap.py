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
        lowest, median, highest = np.quantile(scores, [0, 0.5, 1])
        density = np.histogram(scores, bins, (0, 1))[0] * bins / len(scores)
        yield OverlapRow(name, lowest, median, highest, density)
