"""Numbers that may be codes for a missing value, though nobody has said so."""

import re

import numpy as np

from simstudy.core.data import Bools, Floats, Ints
from simstudy.reading.labels import ParsedColumn

_CODE = re.compile(r"-[1-9]|-?([7-9]|([6-9])\2+|9[5-8]|9+9[1-9]|9+\.9+)")
_MISSING_LABEL = re.compile(
    r"(?i)missing|unknown|refused|inconclusive|indeterminate|undetermined|declined|no answer"
    r"|(n.t|not) know|not (applicable|asked|stated|recorded|answered|available|ascertained|done)"
    r"|inapplicable|^(n/?a|dk)$"
)
SURPRISE = 7
"""A tail gives a jump of this many times its scale once in exp(7), or about 1,000, columns."""
MOST_CODES = 12
"""Codes lie at the ends of a column's range, so only this many values at each end are suspects."""
STEPS_COMPARED, LEAST_JUMP = 2, 1.5
"""A jump must be this many times the smaller of the steps just below it."""
TAIL_SHARE, FEWEST_IN_TAIL = 0.1, 5
"""The rows from which the tail's scale is estimated."""
TOP_OF_SCALE, SHARE_OF_ANSWER = 9, 1 / 3
"""A value of one digit that so many rows have is an answer on a scale, and not a code."""
LOPSIDED = 3
"""A scale about 0 reaches at most this many times as far above it as below, in values and rows."""
CHANCE_ROWS = 5
"""In a tail that thins out below 0, the rows at -1 are within this many of twice those at 0."""


def likely_codes(column: ParsedColumn) -> list[float]:
    """The values that their labels call missing, or that look like codes and stand apart."""
    values, labels = column.values, column.labels
    if column.levels or column.dated:
        return []
    codes = [code for code in labels if _MISSING_LABEL.search(labels[code]) and code in values]
    ends = (np.fmin.reduce(values), np.fmax.reduce(values))
    if column.coded or not any(end in labels or _CODE.fullmatch(f"{end:.15g}") for end in ends):
        return codes
    found, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    end_in_nine = (np.floor(found) % 10 == 9).all()
    if end_in_nine and not all(_CODE.fullmatch(f"{x:g}") for x in found):
        return codes  # they are prices
    suspect = np.zeros(len(found), bool)
    mostly_unlabelled = len(labels) < len(found) / 2
    for at in {*range(len(found))[:MOST_CODES], *range(len(found))[-MOST_CODES:]}:
        named = found[at] in labels and mostly_unlabelled
        suspect[at] = named or bool(_CODE.fullmatch(f"{found[at]:.15g}"))
    high = _beyond_the_tail(found, counts, suspect & (found > 0))
    rest = slice(len(found) - len(high))
    found, counts, suspect = found[rest], counts[rest], suspect[rest]
    low = -_beyond_the_tail(-found[::-1], counts[::-1], (suspect & (found < 0))[::-1])
    if _sign_is_impossible(found, counts, suspect):
        low = found[found < 0]
    return sorted({*codes, *low.tolist(), *high.tolist()})


def _sign_is_impossible(found: Floats, counts: Ints, suspect: Bools) -> bool:
    """Whether the only negative values are suspects, and do not carry on a scale through 0."""
    rows = dict(zip(found[suspect | (found == 0)], counts[suspect | (found == 0)], strict=True))
    below, above = counts[found < 0].sum(), counts[found > 0].sum()
    tail = {0, -1, -2} <= rows.keys() and rows[-1] <= 2 * rows[0] + CHANCE_ROWS
    about_zero = found[-1] <= -LOPSIDED * found[0] and above <= LOPSIDED * below
    balanced = {0, -1} <= rows.keys() and about_zero
    minority = below < counts.sum() / 2 and (found >= 0).sum() > 1
    return bool(below and minority and suspect[found < 0].all() and not (tail or balanced))


def _beyond_the_tail(found: Floats, counts: Ints, suspect: Bools) -> Floats:
    """The suspects at the top of the sorted values, from the first jump that no tail explains.

    On a log scale the jump must be wider than the last steps below it, and sqrt(k) jump / s above
    SURPRISE, where k rows lie beyond it and s is the scale of a Pareto tail: the mean excess of the
    top tenth of the other rows (Hill 1975). It is near 0 where many rows share the top value.
    """
    lowest = len(found) - int(np.argmin([*suspect[::-1], False]))
    for at in range(max(lowest, 2), len(found)):
        logs, beyond = np.log1p(found[: at + 1] - min(found[0], 0)), counts[at:].sum()
        *steps, jump = np.diff(logs)[-STEPS_COMPARED - 1 :]
        is_answer = abs(found[at]) <= TOP_OF_SCALE and beyond / counts.sum() >= SHARE_OF_ANSWER
        if is_answer or jump <= LEAST_JUMP * min(steps):
            continue
        in_tail = max(int(TAIL_SHARE * counts[:at].sum()), FEWEST_IN_TAIL)
        tail = np.repeat(logs[:at], counts[:at])[-in_tail - 1 :]
        scale = (tail - tail[0]).mean() + min(steps) / np.sqrt(counts[at - 1])
        if np.sqrt(beyond) * jump > SURPRISE * scale:
            return found[at:]
    return found[:0]
