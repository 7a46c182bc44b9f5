"""Greedy k:1 caliper matching, on a propensity or disease risk score."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from simstudy.core.data import Data, Floats, Ints, is_binary
from simstudy.core.errors import FitError
from simstudy.core.means import Means
from simstudy.core.settings import AnyCase, Count, Number
from simstudy.estimands.base import Estimand
from simstudy.estimators.base import Role
from simstudy.estimators.fits import Fits
from simstudy.estimators.matched import MatchingEstimator, matched_influence, unmatched_flags
from simstudy.estimators.outcome_model import OutcomeModel
from simstudy.learners.base import Learner
from simstudy.weighting.distances import exact_groups
from simstudy.weighting.greedy import MatchedSets, Order
from simstudy.weighting.populations import TREATED
from simstudy.weighting.score import finite_logit
from simstudy.weighting.trend import MatchedTrend, spline_terms

FEWEST_SETS = 2


class GreedyMatching(MatchingEstimator):
    """The contrast of the treated with their nearest controls.

    In each of `matches` rounds, every treated row takes the nearest control that is left, if it
    is within the caliper (Austin 2011). A control weighs 1 / (controls in its set). The `robust` SE
    is the HC0 sandwich clustered by set (Abadie and Spiess 2022), where no control is shared.
    """

    score: Annotated[Literal["propensity", "disease_risk", "unexposed_risk"], AnyCase] = (
        "propensity"
    )
    """g; or the outcome expected without treatment, by Q fitted to everyone or to the controls."""
    matches: Annotated[Count, Field(le=1000)] = 5
    """The most controls for each treated row."""
    caliper: Annotated[Number, Field(ge=0)] = 0.2
    """The greatest distance between a treated row and its control."""
    caliper_scale: Annotated[Literal["logit_sd", "sd", "probability"], AnyCase] = "logit_sd"
    """Measure distance in SDs of the score's logit, in SDs of the score, or in its own units.
    A risk score that is not a probability has no logit, and `logit_sd` then means `sd`."""
    order: Annotated[Order, AnyCase] = "random"
    """Which treated rows choose first: at random, by score, or as the data list them."""
    share_controls: bool = True
    """A treated row with no free control within the caliper shares the nearest ones. If false it is
    left out, and the effect is that in the rest."""
    weighted: bool = True
    """If false every matched row counts once, which is biased where sets differ in size."""

    revision = 2
    populations = (TREATED,)
    weights_only = True
    weights_by_censoring = True
    bootstrap_refusal = (
        "the bootstrap is not valid for greedy matching: a resample's copies of one control undo "
        "matching without replacement."
    )
    proper_name = "Greedy matching"
    words = (
        "greedy matching of up to {matches} controls to each treated row on {score}, within a "
        "caliper of {caliper} {caliper_scale}"
    )
    option_words: ClassVar[Mapping[str, str]] = {
        "score=propensity": "the propensity score",
        "score=disease_risk": "a disease risk score",
        "score=unexposed_risk": "a disease risk score fitted to the controls",
        "caliper_scale=logit_sd": "SDs of its logit (or of the score, if it has no logit)",
        "caliper_scale=sd": "SDs",
        "caliper_scale=probability": "in its own units",
        "share_controls=False": "no control used twice",
        "weighted=False": "every matched row counted once",
        "se=robust": "a sandwich estimator clustered by matched set, with normal intervals",
    }

    def roles(self, estimand: Estimand) -> tuple[Role, ...]:
        return ("g",) if self.score == "propensity" else ("q",)

    def refusal(self, estimand: Estimand) -> str | None:
        if len(estimand.outcomes) > 1 and self.score != "propensity":
            return (
                f"{estimand.name} needs matched sets that suit both outcomes, and each has a risk "
                "score of its own. Use `score: propensity`."
            )
        return super().refusal(estimand)

    def remarks(self, models: Mapping[str, Learner]) -> Iterator[str]:
        yield from super().remarks(models)
        if self.share_controls:
            yield "a treated row with no free control in the caliper shares the nearest ones"

    def estimate(self, data: Data, fits: Fits) -> Means:
        score = self._score(fits.of_main_outcome())  # so that every outcome has the same sets
        options = self.matches, self.caliper, self.caliper_scale, self.order, self.share_controls
        groups = exact_groups(data, self.exact)
        scaled, sets = fits.shared(
            (MatchedSets, options, self.exact), score, lambda: self._find(score, groups, fits)
        )
        weights = sets.weights if self.weighted else (sets.weights > 0).astype(float)
        means = fits.summarised(weights)
        assert means.influence is not None
        if fits.stacks or sets.sharing:
            trend = fits.shared(
                (MatchedTrend, self.weighted),
                sets,
                lambda: MatchedTrend.of(
                    data, spline_terms(scaled, weights), weights, data.a * weights, groups
                ),
            )
            on_g = self.score == "propensity"
            influence = matched_influence(trend.split(means.influence), fits, on_g)
            if not on_g and fits.stacks and fits.is_main_outcome and fits.estimand.summary.is_mean:
                influence[0] += self._through_risk_score(weights, fits)
            means = replace(means, influence=influence, leverage=trend.leverage)
        else:
            means = replace(means, clusters=sets.sets)
        details = {**sets.counts, "caliper_width": sets.width, **means.details}
        means = replace(means, weights=weights, sets=lambda: sets.sets)
        return replace(means, score=score, flags=_flags(sets), details=details)

    def _score(self, fits: Fits) -> Floats:
        if self.score == "propensity":
            return fits.g()
        q = self._risk_model(fits)
        return fits.shared("risk score", q, lambda: q[0])

    def _risk_model(self, fits: Fits) -> OutcomeModel:
        return fits.q(per_arm=False) if self.score == "disease_risk" else fits.q(only_arm=0)

    def _through_risk_score(self, weights: Floats, fits: Fits) -> Floats:
        """Each row's influence on the controls' mean, through the fit of the risk score.

        Matching on Q moves that mean as regression on Q would.
        """
        controls, treated = fits.data.in_arm * weights
        difference = treated / treated.sum() - controls / controls.sum()
        return self._risk_model(fits).influence(0, difference)

    def _find(self, score: Floats, groups: Ints | None, fits: Fits) -> tuple[Floats, MatchedSets]:
        """The score on the scale that is matched, and the sets."""
        data = fits.of_main_outcome().data
        of_events = self.score == "propensity" or is_binary(data.y)
        if self.caliper_scale == "logit_sd" and of_events and 0 <= score.min() <= score.max() <= 1:
            score = finite_logit(score)
        width = self.caliper * (1 if self.caliper_scale == "probability" else score.std(ddof=1))
        sets = MatchedSets.find(
            score,
            data.arms,
            self.matches,
            float(width),
            self.order,
            fits.seed,
            self.share_controls,
            groups,
        )
        if (matched := sets.counts["treated_matched"]) < FEWEST_SETS:
            who = "only one" if matched else "no"
            raise FitError(f"{who} treated row has a control within the caliper")
        return score, sets


def _flags(sets: MatchedSets) -> tuple[str, ...]:
    unmatched, treated = sets.counts["treated_unmatched"], len(sets.arms[1])
    return unmatched_flags(unmatched, treated, "treated rows have no match")
