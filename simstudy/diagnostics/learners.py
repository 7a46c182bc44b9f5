"""What a fitted model chose, such as a super learner's weights or a tuned model's settings."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.data import TWO_ARMS

MODELS = ("Q", "g")
"""The keys of an estimate's details under which its models' details stand."""
ALL_ARMS = "both"
Details = Mapping[str, Any]


class LearnerRow(NamedTuple):
    """One number that a fit chose. `learner` names a super learner's member, or is empty."""

    arm: str
    learner: str
    quantity: str
    value: float


def learner_rows(details: Sequence[Details], arms: Collection[str]) -> Iterator[LearnerRow]:
    """A row for each number in one model's details, averaged over the data sets.

    It is NaN if a data set lacks it, as when a member of the super learner failed there.
    """
    each = [
        {(arm, *path): value for arm, fit in fits(one, arms) for path, value in _numbers(fit)}
        for one in details
    ]
    for path in dict.fromkeys(path for one in each for path in one):
        arm, quantity, *member = path
        mean = float(np.mean([one.get(path, np.nan) for one in each]))
        yield LearnerRow(arm, " ".join(member), quantity, mean)


def fits(details: Details, arms: Collection[str] = TWO_ARMS) -> Iterator[tuple[str, Details]]:
    """The details of the fit to all arms, and then those of each fit to one arm."""
    yield ALL_ARMS, {key: value for key, value in details.items() if key not in arms}
    yield from ((key, value) for key, value in details.items() if key in arms)


def fit_title(model: str, arm: str) -> str:
    return model if arm == ALL_ARMS else f"{model}, {arm} arm"


def _numbers(details: Details, *path: str) -> Iterator[tuple[tuple[str, ...], float]]:
    for key, value in details.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, *path, key)
        elif isinstance(value, int | float):
            yield (*path, key), value
