"""Stratification on the propensity score."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from simstudy.core.data import Data
from simstudy.core.means import Means
from simstudy.core.settings import Count
from simstudy.estimands.base import Estimand
from simstudy.estimators.base import Estimator
from simstudy.estimators.fits import Fits
from simstudy.estimators.matched import matched_influence, unmatched_flags
from simstudy.weighting.populations import ALL, CONTROLS, TREATED
from simstudy.weighting.strata import Strata


class Stratification(Estimator):
    """The mean of the arms' contrasts within strata of g (Rosenbaum and Rubin 1984).

    Each stratum counts by its share of the population. The `robust` SE is the HC0 sandwich with
    those weights known. `stacked` allows for the strata's sizes, and `corrected` for g's fit too.
    """

    strata: Count | None = None
    """How many strata, at the population's quantiles of g. One that lacks an arm is left out. By
    default there are sqrt(n), and one with under 2 rows of an arm is joined to the next."""

    uses = ("g",)
    populations = (ALL, TREATED, CONTROLS)
    weights_only = True
    weights_by_censoring = True
    takes_row_weights = True
    proper_name = "Stratification"
    words = "stratification at quantiles of the propensity score"
    option_words: ClassVar[Mapping[str, str]] = {
        "strata": "{} strata",
    }

    def refusal(self, estimand: Estimand) -> str | None:
        if len(estimand.arms) < 2:
            return f"{self.method} does not estimate {estimand.name}."
        return super().refusal(estimand)

    def estimate(self, data: Data, fits: Fits) -> Means:
        g, members, arms = fits.g(), fits.target().weights, data.a.astype(np.intp)
        strata = fits.shared(
            (Strata, self.strata, fits.estimand.population),
            g,
            lambda: Strata.of(g, arms, members, data.sampling_weights, self.strata),
        )
        means = fits.summarised(strata.values)
        assert means.influence is not None
        if fits.stacks:
            within, between = strata.split(means.influence)
            influence = matched_influence((within, between), fits, on_g=fits.se == "corrected")
            means = replace(means, influence=influence, leverage=strata.shares_of_cell)
        left_out, size = strata.counts["rows_outside_strata"], int(np.count_nonzero(members))
        flags = unmatched_flags(left_out, size, "rows lie in strata that lack an arm")
        means = replace(means, weights=strata.values, sets=lambda: strata.numbers + 1)
        return replace(means, flags=flags, details=strata.counts)
