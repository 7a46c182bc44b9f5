"""Where each arm's propensity scores lie."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.diagnostics.characteristics import weighted_quantiles
from simstudy.weighting.score import finite_logit

FEWEST_BINS, MOST_BINS = 10, 60


class OverlapRow(NamedTuple):
    """One arm's propensity scores.

    `counts` are of the rows between `edges`, which are logits and the same for every arm.
    """

    arm: str
    lowest: float
    median: float
    highest: float
    edges: Floats
    counts: Floats


def overlap_rows(
    datasets: Sequence[Data], score: Sequence[Floats], compared: int = 1
) -> Iterator[OverlapRow]:
    """A row for the `compared` arm and one for the reference, from all the data sets together."""
    bins = int(np.clip(3 * np.sqrt(min(map(len, datasets[0].arms))), FEWEST_BINS, MOST_BINS))
    by_arm = {
        arm: np.concatenate([g[data.arms[arm]] for data, g in zip(datasets, score, strict=True)])
        for arm in (compared, 0)
    }
    logits = finite_logit(np.concatenate(list(by_arm.values())))
    margin = max(np.ptp(logits) / bins / 2, 0.01)
    edges = np.linspace(logits.min() - margin, logits.max() + margin, bins + 1)
    for arm, scores in by_arm.items():
        weights = np.concatenate([data.sampling_weights[data.arms[arm]] for data in datasets])
        counts = np.histogram(finite_logit(scores), edges)[0] / len(datasets)
        order = np.argsort(scores)
        (median,) = weighted_quantiles(scores[order], weights[order], np.array([0.5]))
        yield OverlapRow(
            datasets[0].arm_names[arm], scores.min(), median, scores.max(), edges, counts
        )
