"""What every kind of matching shares."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from simstudy.core.data import Floats
from simstudy.core.errors import Location
from simstudy.core.settings import Several, Text
from simstudy.estimands.base import Estimand
from simstudy.estimators.base import Estimator
from simstudy.estimators.fits import Fits

MOST_UNMATCHED_SHARE = 0.05
"""With more of the population than this left out, the result is flagged."""


class MatchingEstimator(Estimator):
    exact: Several[Text] = ()
    """Match only rows that agree in these columns. A row with no such match is left out."""

    robust_se_takes_clusters = False
    option_words: ClassVar[Mapping[str, str]] = {
        "se=corrected": (
            "an influence function that allows for the matching and any fitted score, with a "
            "small-sample correction and t intervals"
        ),
        "se=stacked": (
            "an influence function that allows for the matching and any fitted score, with normal"
            " intervals"
        ),
    }

    def refusal(self, estimand: Estimand) -> str | None:
        if len(estimand.arms) < 2:
            return f"{self.method} does not estimate {estimand.name}."
        if outcomes := [name for name in self.exact if name in estimand.outcome.columns]:
            return f"{self.method} cannot match on the outcome. Remove {outcomes[0]} from `exact`."
        return super().refusal(estimand)

    def named_columns(self) -> Iterator[tuple[Location, str]]:
        yield from super().named_columns()
        yield from ((("exact", index), name) for index, name in enumerate(self.exact))


def matched_influence(parts: tuple[Floats, Floats], fits: Fits, on_g: bool) -> Floats:
    """A matched comparison's influence values, from the residuals' part and the trend's.

    Matching on g acts like weighting by it. So the fit of g bears on the residuals about the trend
    as it would through inverse probability weights, which gives the adjustment of Abadie and Imbens
    (2016) in a form that is never negative.
    """
    of_residuals, of_trend = parts
    through_g = fits.inverse_probabilities().influence(of_residuals) if on_g else 0.0
    return of_residuals + of_trend + through_g


def unmatched_flags(count: int, total: int, what_of_them: str) -> tuple[str, ...]:
    if count <= MOST_UNMATCHED_SHARE * total:
        return ()
    return (f"{count} of {total} {what_of_them}; the effect is in the rest",)
