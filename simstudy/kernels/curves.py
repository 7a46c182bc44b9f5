"""Take rows through the steps of fitted hazards: for censoring weights, and for predicted curves.

At a step a row has the chance x / (1 + bend x) of its event, where x = its ratio times the size.
Each pass forward has a pass back, which gives the derivatives that a standard error needs.
"""

from typing import NamedTuple

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.kernels.jit import kernel

MOST_CHANCE = 0.95
"""Of censoring at one time. With ties, a Cox model's chance can exceed 1."""
BLOCK = 1024
"""Weights go through all the steps this many at a time, so as to stay in the cache."""
FAST = {"reassoc", "contract", "nsz"}


class Steps(NamedTuple):
    """A hazard's `ratios` by row, and its `sizes` and `bends` by step.

    For curves each has a row for each cause, the event's first, and then one for any censoring.
    """

    ratios: Floats
    sizes: Floats
    bends: Floats


class Derivatives(NamedTuple):
    """Some estimates' derivatives in the logarithms of `Steps.ratios` and of `Steps.sizes`."""

    by_row: Floats
    by_step: Floats


@kernel(fastmath=FAST)
def _censoring(x: float, bend: float) -> tuple[float, float, float]:
    """The chance c of censoring at a step, its odds, and the slope of log c in log x."""
    divisor = max(1 + bend * x, x / MOST_CHANCE)
    inverse = 1 / divisor
    return x * inverse, x / (divisor - x), inverse if divisor > x / MOST_CHANCE else 0.0


@kernel(fastmath=FAST)
def grow_weights(weights: Floats, censoring: Steps, passing: Ints) -> Floats:
    """Turn `weights` into those at the end of follow-up. Returns their growth at each step.

    The rows are in descending order of follow-up, so the first `passing[k]` pass step k. There a
    row's weight is divided by 1 - c, to stand in for the rows that are censored.
    """
    ratios, sizes, bends = censoring
    growth = np.zeros(len(sizes))
    for start in range(0, len(weights), BLOCK):
        w, r = weights[start : start + BLOCK], ratios[start : start + BLOCK]
        for k in range(len(sizes)):
            size, bend, total = sizes[k], bends[k], 0.0
            for i in range(min(passing[k] - start, len(w))):
                _, odds, _ = _censoring(r[i] * size, bend)
                gain = w[i] * odds
                w[i] += gain
                total += gain
            growth[k] += total
    return growth


@kernel(fastmath=FAST)
def weight_derivatives(
    final_weights: Floats, censoring: Steps, passing: Ints, running: Floats, totals: Floats
) -> Derivatives:
    """Go back over the steps, for estimates that gain `running[j, k]` per weight before step k.

    `totals` starts as each row's gain had it always its final weight, and ends as its true gain.
    """
    ratios, sizes, bends = censoring
    by_row, by_step = np.zeros(totals.shape), np.zeros(running.shape)
    gain, after, slope = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    for start in range(0, len(ratios), BLOCK):
        stop = start + BLOCK
        w, r = final_weights[start:stop].copy(), ratios[start:stop]
        for k in range(len(sizes) - 1, -1, -1):
            size, bend, count = sizes[k], bends[k], min(passing[k] - start, len(w))
            if count <= 0:
                continue
            for i in range(count):
                chance, odds, log_slope = _censoring(r[i] * size, bend)
                slope[i], after[i], gain[i] = odds * log_slope, w[i], w[i] * chance
                w[i] -= gain[i]
            for j in range(len(running)):
                before, total = running[j, k], 0.0
                own, derivatives = totals[j, start:stop], by_row[j, start:stop]
                for i in range(count):
                    derivative = slope[i] * (own[i] - after[i] * before)
                    own[i] -= gain[i] * before
                    derivatives[i] += derivative
                    total += derivative
                by_step[j, k] += total
    return Derivatives(by_row, by_step)


class Followed(NamedTuple):
    """Some rows, to be taken along their predicted curves.

    passed: the number of steps before a row's own time.
    exposed: the number of steps at which it is at risk of censoring.
    censored_at: the step at which it is censored, or -1.
    """

    mass: Floats
    weights: Floats
    passed: Ints
    exposed: Ints
    censored_at: Ints


class Course(NamedTuple):
    """By step and row: h P in `events`, and as before each step P in `masses` and 1 / G."""

    events: Floats
    masses: Floats
    inverses: Floats


@kernel(fastmath=FAST)
def _event_chances(steps: Steps, causes: int, k: int, out: Floats) -> None:
    """Fill `out[cause]` with each row's chance, and `out[2 + cause]` with its slope in log x."""
    for cause in range(causes):
        size, bend, r = steps.sizes[cause, k], steps.bends[cause, k], steps.ratios[cause]
        chance, slope = out[cause], out[2 + cause]
        for i in range(len(r)):
            x = r[i] * size
            inverse = 1 / (1 + bend * x) if bend else 1.0
            chance[i] = min(x * inverse, 1.0)
            slope[i] = x * inverse * inverse if x * inverse < 1 else 0.0


@kernel(fastmath=FAST)
def forward(steps: Steps, causes: int, rows: Followed, course: Course) -> None:
    """Fill in the course of each row's predicted curve, or of its doubly robust residual.

    At a step a row has the chances h of the event and s of no event of any cause, and then c of
    censoring. The mass P that is still to have an event starts at `mass`, and a summary's total is

        total += gain h P,    P = s P + weight (censored here - c at risk here) / G,

    where G is the chance of no earlier censoring. With a mass of 1 and no weight the total is the
    prediction. With a mass of -1 and a weight of 1 it is the residual, but for the row's own event.
    """
    ratios, sizes, bends = steps
    mass, weights, passed, exposed, censored_at = rows
    events, masses, inverses = course
    chances = np.zeros((4, len(mass)))
    event, other = chances[0], chances[1]
    # A loop that read one row of an array and wrote the next would not be vectorised.
    left, inverse = mass.copy(), np.ones(len(mass))
    for k in range(sizes.shape[1]):
        _event_chances(steps, causes, k, chances)
        for i in range(len(mass)):
            masses[k, i], events[k, i] = left[i], left[i] * event[i]
            left[i] *= max(1 - event[i] - other[i], 0.0)
        if len(ratios) > causes:
            size, bend, r = sizes[causes, k], bends[causes, k], ratios[causes]
            for i in range(len(mass)):
                c, odds, _ = _censoring(r[i] * size, bend)
                old = inverses[k, i] = inverse[i]
                new = inverse[i] = old * (1 + odds) if k < passed[i] else old
                expected = c * (1 + 2 * bend * c) * old if k < exposed[i] else 0.0
                left[i] += weights[i] * ((new if k == censored_at[i] else 0.0) - expected)
    for i in range(len(mass)):
        masses[-1, i], inverses[-1, i] = left[i], inverse[i]


@kernel(fastmath=FAST)
def backward(  # noqa: C901 (each innermost loop must stay plain, to be vectorised)
    steps: Steps, causes: int, rows: Followed, course: Course, gains: Floats, later: Floats
) -> Derivatives:
    """The derivatives of the totals of `forward`, by model and summary.

    Summary j gains `gains[j, k]` from an event at step k. `later` starts as the weighted gain from
    each row's own event, and gathers all that is divided by the G of an earlier step.
    """
    ratios, sizes, bends = steps
    _, weights, passed, exposed, censored_at = rows
    _, masses, inverses = course
    count, censored = len(weights), len(ratios) > causes
    by_row = np.zeros((len(ratios), len(gains), count))
    by_step = np.zeros((len(ratios), len(gains), sizes.shape[1]))
    chances, parts = np.zeros((4, count)), np.zeros((7, count))
    event, other, event_slope, other_slope = chances[0], chances[1], chances[2], chances[3]
    surviving, direct, by_event, by_other = parts[0], parts[1], parts[2], parts[3]
    added, of_future, of_later = parts[4], parts[5], parts[6]
    futures = np.zeros((len(gains), count))  # the expected gain, given no event so far
    has_future = np.zeros(len(gains), np.bool_)
    for k in range(sizes.shape[1] - 1, -1, -1):
        _event_chances(steps, causes, k, chances)
        mass = masses[k]
        for i in range(count):
            surviving[i] = max(1 - event[i] - other[i], 0.0)
            direct[i] = mass[i] * event_slope[i]
            by_event[i] = direct[i] if surviving[i] > 0 else 0.0
            by_other[i] = mass[i] * other_slope[i] if surviving[i] > 0 else 0.0
        if censored:
            size, bend, r = sizes[causes, k], bends[causes, k], ratios[causes]
            old, new = inverses[k], inverses[k + 1]
            for i in range(count):
                c, odds, log_slope = _censoring(r[i] * size, bend)
                observed = weights[i] * new[i] if k == censored_at[i] else 0.0
                at_risk = weights[i] * old[i] if k < exposed[i] else 0.0
                of_later[i] = odds * log_slope if k < passed[i] else 0.0
                of_future[i] = observed * of_later[i] - at_risk * c * log_slope * (1 + 4 * bend * c)
                added[i] = observed - at_risk * c * (1 + 2 * bend * c)
        for j in range(len(gains)):
            future, gain = futures[j], gains[j, k]
            if censored:
                total, derivatives, its_later = 0.0, by_row[causes, j], later[j]
                for i in range(count):
                    derivative = of_later[i] * its_later[i] + of_future[i] * future[i]
                    its_later[i] += added[i] * future[i]
                    derivatives[i] += derivative
                    total += derivative
                by_step[causes, j, k] = total
            has_future[j] |= gain != 0
            if not has_future[j]:
                continue
            if causes > 1 and sizes[1, k]:
                total, derivatives = 0.0, by_row[1, j]
                for i in range(count):
                    derivatives[i] -= by_other[i] * future[i]
                    total -= by_other[i] * future[i]
                by_step[1, j, k] = total
            total, derivatives = 0.0, by_row[0, j]
            for i in range(count):
                derivative = gain * direct[i] - by_event[i] * future[i]
                future[i] = gain * event[i] + surviving[i] * future[i]
                derivatives[i] += derivative
                total += derivative
            by_step[0, j, k] = total
    return Derivatives(by_row, by_step)
