"""Matched sets by greedy k:1 caliper matching."""

from typing import Literal

import numpy as np

from simstudy.core.data import Floats, Ints, read_only
from simstudy.core.records import cached_property, record
from simstudy.core.seeds import Seed
from simstudy.core.sorting import stable_order
from simstudy.kernels.greedy import take_in_rounds
from simstudy.kernels.neighbours import nearest_windows
from simstudy.weighting.distances import set_apart
from simstudy.weighting.windows import Windows

Order = Literal["random", "largest", "smallest", "data"]


@record
class MatchedSets:
    """Sets of one treated row and its controls, in which any number of outcomes can be compared."""

    leaders: Ints
    """For every row, the treated row of its set, or -1 if it is in none."""
    arms: tuple[Ints, ...]
    width: float
    """The caliper, on the scale that was matched."""
    sharing: Windows | None = None
    """The treated rows that found no free control, and the controls that they share."""

    @classmethod
    def find(
        cls,
        score: Floats,
        arms: tuple[Ints, ...],
        matches: int,
        width: float,
        order: Order,
        seed: Seed,
        share_controls: bool = False,
        groups: Ints | None = None,
    ) -> "MatchedSets":
        """Match greedily on the score. With `groups`, a set holds rows of one group only."""
        rng, reach = seed.generator(), min(width, 2 * np.ptp(score) + 0.5)
        score = set_apart(score, groups, reach)
        controls, by_score = _by_score(arms[0], score, rng), _by_score(arms[1], score, rng)
        pool = np.concatenate([[-np.inf], score[controls], [np.inf]])
        places = np.searchsorted(pool, score[by_score])  # quickest while both are sorted
        turns = _turns(by_score, order, rng)
        treated = by_score[turns]
        taker = take_in_rounds(score[treated], places[turns], pool, matches, float(reach))[1:-1]
        taken = taker >= 0
        leaders, served = np.full(len(score), -1), treated[taker[taken]]
        leaders[controls[taken]] = leaders[served] = served
        left_over = by_score[leaders[by_score] < 0]
        sharing = _nearest(score, left_over, controls, matches, reach) if share_controls else None
        return cls(leaders, arms, width, sharing)

    @cached_property
    def sets(self) -> Ints:
        """Each row's set, numbered from 1; 0 if it is in none."""
        numbers = np.cumsum(self.leaders == np.arange(len(self.leaders)))
        return np.where(self.leaders >= 0, numbers[self.leaders], 0)

    @cached_property
    def weights(self) -> Floats:
        """1 for the matched treated. Their controls share equal totals, and average 1."""
        controls_in_set = np.maximum(np.bincount(self.sets) - 1, 1)
        weights = (self.leaders >= 0) / controls_in_set[self.sets]
        if self.sharing:
            weights[self.sharing.pool] += self.sharing.shares()[0]
            weights[self.sharing.rows] = 1
        controls, treated = self.arms
        weights[treated] = weights[treated] > 0
        if total := weights[controls].sum():
            weights[controls] *= np.count_nonzero(weights[controls]) / total
        return read_only(weights)

    @cached_property
    def counts(self) -> dict[str, int]:
        controls, treated = (int(np.count_nonzero(self.weights[arm])) for arm in self.arms)
        return {
            "treated_matched": treated,
            "treated_unmatched": len(self.arms[1]) - treated,
            "controls_matched": controls,
            "controls_unmatched": len(self.arms[0]) - controls,
            **({"treated_sharing_controls": len(self.sharing.rows)} if self.sharing else {}),
        }


def _nearest(
    score: Floats, treated: Ints, controls: Ints, matches: int, width: float
) -> Windows | None:
    """Up to `matches` nearest controls within the caliper, taken or not. Both go by score."""
    points, pool = score[treated], score[controls]
    start, stop = nearest_windows(points, pool, min(matches, len(pool)), 0.0)
    start = np.maximum(start, pool.searchsorted(points - width))
    stop = np.minimum(stop, pool.searchsorted(points + width, "right"))
    found = start < stop
    bounds = np.array([start[found], stop[found]])
    return Windows(treated[found], controls, bounds) if found.any() else None


def _by_score(rows: Ints, score: Floats, rng: np.random.Generator) -> Ints:
    """Sort rows by score, with ties at random, since the file's order may follow the outcome."""
    shuffled = rng.permutation(rows)
    return shuffled[stable_order(score[shuffled])]


def _turns(treated: Ints, order: Order, rng: np.random.Generator) -> Ints:
    """Positions among the treated, who are sorted by score, in the order that they choose."""
    if order == "data":
        return np.argsort(treated)
    if order == "random":
        return rng.permutation(len(treated))
    return np.arange(len(treated))[:: -1 if order == "largest" else 1]
