"""The true hazard ratio: what a Cox model finds when every row is seen under both treatments.

It is marginal. Where hazards are not proportional it is an average over follow-up, and so
depends on the censoring, as the estimates do.
"""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.errors import FitError
from simstudy.estimators.cox import cox
from simstudy.generating.generate import Draw
from simstudy.study.results import Truth

ROWS_A_FIT = 1_000_000


def potential_follow_up(draw: Draw, treatment: str, time: str, event: str) -> Floats:
    """Five rows: the treatment; the time and event without it; and the time and event with it."""
    arms = [draw.under({treatment: arm}).table for arm in (0, 1)]
    return np.array([draw.table[treatment], *(arm[name] for arm in arms for name in (time, event))])


def fitted_truth(follow_up: Floats, in_treated: bool) -> Truth:
    """A row's two copies are one cluster, so the robust SE is the Monte Carlo SE."""
    treated, without, with_ = follow_up[0] == 1, follow_up[1:3], follow_up[3:]
    crude, (time, event) = None, np.where(treated, with_, without)
    with suppress(FitError):
        crude = cox(time, event, treated).log_ratio
    if in_treated:
        without, with_ = without[:, treated], with_[:, treated]
    if np.array_equal(without, with_):
        return Truth(value=0.0, crude=crude)
    n, (time, event) = without.shape[1], np.hstack([without, with_])
    fit = cox(time, event, np.repeat([False, True], n), clusters=np.tile(np.arange(n), 2))
    return Truth(value=fit.log_ratio, mcse=fit.se, crude=crude)


def mean_truth(parts: Sequence[Truth]) -> dict[str, float | None]:
    """The fields of a `Truth` from equal and independent draws."""
    crudes = [part.crude for part in parts if part.crude is not None]
    return {
        "value": float(np.mean([part.value for part in parts])),
        "mcse": math.hypot(*(part.mcse for part in parts)) / len(parts),
        "crude": float(np.mean(crudes)) if crudes else None,
    }
