"""How long each arm was followed, and how its follow-up ended."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simstudy.core.data import Data, Floats


class FollowUpRow(NamedTuple):
    """One arm's unweighted counts. `rate` is the events in each unit of person-time."""

    arm: str
    rows: float
    events: float
    competing_events: float
    censored: float
    person_time: float
    rate: float


def follow_up_rows(datasets: Sequence[Data], cause: int) -> list[FollowUpRow]:
    """A row for each arm, averaged over any imputations."""

    def counts(data: Data, arm: int) -> Floats:
        y, time = data.y[data.arms[arm]], data.times[data.arms[arm]]
        events, censored = np.count_nonzero(y == cause), np.count_nonzero(y == 0)
        return np.array([len(y), events, len(y) - events - censored, censored, time.sum()])

    rows = []
    for arm, name in enumerate(datasets[0].arm_names):
        means = np.mean([counts(data, arm) for data in datasets], axis=0)
        rate = means[1] / means[-1] if means[-1] else np.nan
        rows.append(FollowUpRow._make([name, *means.tolist(), float(rate)]))
    return rows


def number_at_risk(data: Data, arm: int, times: Floats) -> Floats:
    """The arm's rows that are followed until each of these times, or longer."""
    ordered = np.sort(data.times[data.arms[arm]])
    return np.asarray(len(ordered) - ordered.searchsorted(times), dtype=float)
