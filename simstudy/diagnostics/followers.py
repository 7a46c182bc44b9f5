"""How many still follow each regime in each period, and how evenly they are weighted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simstudy.diagnostics.weights import effective_size
from simstudy.estimators.over_periods.weights import PeriodWeights

FEWEST_FOLLOWERS = 20
LEAST_EFFECTIVE_SIZE = 10


class FollowersRow(NamedTuple):
    """Those still at risk, uncensored and on one regime, after one period's decisions."""

    regime: str
    period: int
    followers: float
    effective_size: float
    smallest_weight: float
    median_weight: float
    largest_weight: float


def followers_rows(weighting: PeriodWeights, arms: Sequence[int]) -> Iterator[FollowersRow]:
    data = weighting.data
    last_of_period = {each.period.number: each for each in data.decisions}
    for arm in arms:
        for number, last in last_of_period.items():
            weights = weighting.after(last)[data.following(arm, last) & data.at_risk(last)]
            spread = [0.0] * 4
            if len(weights):
                spread = [effective_size(weights), *np.quantile(weights, [0, 0.5, 1]).tolist()]
            yield FollowersRow(data.arm_names[arm], number, len(weights), *spread)


def too_few_follow(rows: Sequence[FollowersRow]) -> Iterator[str]:
    """Flag, for each regime, the first period in which too few follow it."""
    first: dict[str, FollowersRow] = {}
    for row in rows:
        if row.followers < FEWEST_FOLLOWERS or row.effective_size < LEAST_EFFECTIVE_SIZE:
            first.setdefault(row.regime, row)
    for row in first.values():
        size = f", with an effective size of {row.effective_size:.1f}"
        yield (
            f"only {row.followers:,} follow the regime {row.regime} in period {row.period}"
            f"{size if row.followers >= FEWEST_FOLLOWERS else ''}. Use fewer periods, or a regime "
            "nearer to what was done"
        )
