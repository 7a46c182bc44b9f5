"""Each row's predicted curve and doubly robust residual, and their derivatives.

At step k a row has the chances h of the event and s of no event of any cause, and then the chance c
of censoring. A summary gains `gains[j, k]` from an event at that step. The mass P that is still
to have an event starts at `mass`, and then

    total += gain h P,    P = s P + weight (censored here - c at risk here) / G,

where G is the chance of no earlier censoring. With a mass of 1 and no weight the total is the
prediction. With a mass of -1 and a weight of 1 it is the residual, but for the row's own event.

`ratios`, `sizes` and `bends` have a row for each cause, the event's first, and then for censoring
if that is modelled. `reach` has, for each row, the numbers of steps before its time and at which it
is at risk of censoring, and then the step at which it is censored, or -1.
"""

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.kernels.jit import kernel

MOST_CHANCE = 0.95
"""Of censoring at one time, as for the censoring weights."""
FAST = {"reassoc", "contract", "nsz"}


@kernel(fastmath=FAST)
def _event_chances(ratios: Floats, sizes: Floats, bends: Floats, k: int, out: Floats) -> None:
    """Fill `out[cause]` with each row's chance, and `out[2 + cause]` with its slope in log x."""
    for cause in range(len(ratios)):
        size, bend, r = sizes[cause, k], bends[cause, k], ratios[cause]
        chance, slope = out[cause], out[2 + cause]
        for i in range(len(r)):
            x = r[i] * size
            inverse = 1 / (1 + bend * x) if bend else 1.0
            chance[i] = min(x * inverse, 1.0)
            slope[i] = x * inverse * inverse if x * inverse < 1 else 0.0


@kernel(fastmath=FAST)
def forward(
    ratios: Floats,
    sizes: Floats,
    bends: Floats,
    causes: int,
    reach: Ints,
    mass: Floats,
    weights: Floats,
    masses: Floats,
    events: Floats,
    inverses: Floats,
) -> None:
    """Fill, by step and row, `events` with h P, `masses` with P and `inverses` with 1 / G.

    The last two are as before each step, and so have one more row than there are steps.
    """
    rows = len(mass)
    chances = np.zeros((4, rows))
    event, other, of_causes = chances[0], chances[1], ratios[:causes]
    masses[0], inverses[0] = mass, 1.0
    for k in range(sizes.shape[1]):
        _event_chances(of_causes, sizes, bends, k, chances)
        before, after, gained = masses[k], masses[k + 1], events[k]
        for i in range(rows):
            gained[i] = before[i] * event[i]
            after[i] = before[i] * max(1 - event[i] - other[i], 0.0)
        if len(ratios) > causes:
            size, bend, r = sizes[causes, k], bends[causes, k], ratios[causes]
            old, new = inverses[k], inverses[k + 1]
            passed, exposed, own = reach[0], reach[1], reach[2]
            for i in range(rows):
                x = r[i] * size
                divisor = max(1 + bend * x, x / MOST_CHANCE)
                c = x / divisor
                new[i] = old[i] / (1 - c) if k < passed[i] else old[i]
                expected = c * (1 + 2 * bend * c) * old[i] if k < exposed[i] else 0.0
                after[i] += weights[i] * ((new[i] if k == own[i] else 0.0) - expected)


@kernel(fastmath=FAST)
def backward(  # noqa: C901 (each innermost loop must stay plain, to be vectorised)
    ratios: Floats,
    sizes: Floats,
    bends: Floats,
    causes: int,
    reach: Ints,
    weights: Floats,
    masses: Floats,
    inverses: Floats,
    gains: Floats,
    lengths: Ints,
    later: Floats,
    by_row: Floats,
    by_step: Floats,
) -> None:
    """Add the totals' derivatives in the log ratios and log sizes, by model and summary.

    Summary j gains nothing from `lengths[j]` steps on. `later` starts as the weighted gain from
    each row's own event, and gathers all that is divided by the G of an earlier step.
    """
    rows, censored = len(weights), len(ratios) > causes
    chances, parts = np.zeros((4, rows)), np.zeros((8, rows))
    event, other, event_slope, other_slope = chances[0], chances[1], chances[2], chances[3]
    surviving, direct, by_event, by_other = parts[0], parts[1], parts[2], parts[3]
    added, of_future, of_later, of_causes = parts[4], parts[5], parts[6], ratios[:causes]
    futures = np.zeros((len(gains), rows))  # the expected gain, given no event so far
    for k in range(sizes.shape[1] - 1, -1, -1):
        _event_chances(of_causes, sizes, bends, k, chances)
        mass = masses[k]
        for i in range(rows):
            surviving[i] = max(1 - event[i] - other[i], 0.0)
            direct[i] = mass[i] * event_slope[i]
            by_event[i] = direct[i] if surviving[i] > 0 else 0.0
            by_other[i] = mass[i] * other_slope[i] if surviving[i] > 0 else 0.0
        if censored:
            size, bend, r = sizes[causes, k], bends[causes, k], ratios[causes]
            old, new = inverses[k], inverses[k + 1]
            passed, exposed, own = reach[0], reach[1], reach[2]
            for i in range(rows):
                x = r[i] * size
                divisor = max(1 + bend * x, x / MOST_CHANCE)
                c = x / divisor
                slope = c / divisor if divisor > x / MOST_CHANCE else 0.0
                observed = weights[i] * new[i] if k == own[i] else 0.0
                at_risk = weights[i] * old[i] if k < exposed[i] else 0.0
                of_later[i] = slope / (1 - c) if k < passed[i] else 0.0
                of_future[i] = observed * of_later[i] - at_risk * slope * (1 + 4 * bend * c)
                added[i] = observed - at_risk * c * (1 + 2 * bend * c)
        for j in range(len(gains)):
            future, gain = futures[j], gains[j, k]
            if censored:
                total, derivatives, its_later = 0.0, by_row[causes, j], later[j]
                for i in range(rows):
                    derivative = of_later[i] * its_later[i] + of_future[i] * future[i]
                    its_later[i] += added[i] * future[i]
                    derivatives[i] += derivative
                    total += derivative
                by_step[causes, j, k] += total
            if k >= lengths[j]:
                continue
            if causes > 1 and sizes[1, k]:
                total, derivatives = 0.0, by_row[1, j]
                for i in range(rows):
                    derivatives[i] -= by_other[i] * future[i]
                    total -= by_other[i] * future[i]
                by_step[1, j, k] += total
            total, derivatives = 0.0, by_row[0, j]
            for i in range(rows):
                derivative = gain * direct[i] - by_event[i] * future[i]
                future[i] = gain * event[i] + surviving[i] * future[i]
                derivatives[i] += derivative
                total += derivative
            by_step[0, j, k] += total
