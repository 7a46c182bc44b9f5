"""Add to an estimate how many follow each regime, and whether they are enough."""

from dataclasses import replace

import numpy as np

from simstudy.analysis.apply import Applied
from simstudy.core.estimate import Estimate
from simstudy.diagnostics import support
from simstudy.diagnostics.followers import followers_rows, too_few_follow
from simstudy.estimators.over_periods.weights import PeriodWeights
from simstudy.periods.histories import Histories


def with_followers(
    estimate: Estimate, data: Histories, applied: Applied, arms: tuple[int, ...]
) -> Estimate:
    """Add the table of followers and its flags. It replaces the weights, which vary by period."""
    rows = list(followers_rows(PeriodWeights.of(data, applied.fits[0]), arms))
    notes = list(support.counts(estimate.details))
    if spread := estimate.details.get("weights"):
        notes.append(f"the weights have mean {spread['mean']:.2f}, and reach {spread['most']:.3g}")
    influence = applied.joint.influence if applied.joint else None
    ses = [
        np.nan if influence is None else float(np.linalg.norm(influence[0, arm])) for arm in arms
    ]
    return replace(
        estimate,
        weights=None,
        flags=(*estimate.flags, *support.events(data, arms), *too_few_follow(rows)),
        notes=(*estimate.notes, *notes),
        details={**estimate.details, "followers": rows, "mean_ses": ses},
    )
