"""Add to an estimate how many follow each regime, and whether they are enough."""

from dataclasses import replace

from simstudy.core.estimate import Estimate
from simstudy.diagnostics import support
from simstudy.diagnostics.followers import followers_rows, too_few_follow
from simstudy.estimators.fits import Fits
from simstudy.estimators.over_periods.weights import PeriodWeights
from simstudy.periods.histories import Histories


def with_followers(
    estimate: Estimate, data: Histories, fits: Fits, arms: tuple[int, ...]
) -> Estimate:
    """Their table takes the place of one weight for each row, which no single period has."""
    rows = list(followers_rows(PeriodWeights.of(data, fits), arms))
    notes = list(support.counts(estimate.details))
    if spread := estimate.details.get("weights"):
        notes.append(f"the weights have mean {spread['mean']:.2f}, and reach {spread['most']:.3g}")
    return replace(
        estimate,
        weights=None,
        flags=(*estimate.flags, *support.events(data, arms), *too_few_follow(rows)),
        notes=(*estimate.notes, *notes),
        details={**estimate.details, "followers": rows},
    )
