"""Collaborative targeted maximum likelihood estimation."""

from typing import Annotated, Literal

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.core.means import Means
from simstudy.core.settings import AnyCase, Interval, ProbabilityInterval
from simstudy.estimands.base import Estimand
from simstudy.estimators.aipw import unbiased_if_robust
from simstudy.estimators.base import Estimator
from simstudy.estimators.ctmle_scores import Scores
from simstudy.estimators.ctmle_search import Candidate, Search
from simstudy.estimators.fits import Fits
from simstudy.estimators.outcome_model import residuals_by_arm
from simstudy.estimators.tmle import Clip, logistic_path
from simstudy.formula.terms import FormulaSetting
from simstudy.learners.folds import Folds, splits
from simstudy.learners.solved_glm import SEPARATION
from simstudy.weighting.populations import ALL


class Ctmle(Estimator):
    """TMLE whose g holds only the terms that help to correct Q (van der Laan and Gruber 2010).

    Terms enter a logistic g one at a time. Each g gives logit Q* = logit Q + epsilon h, with
    h = A / g - (1 - A) / (1 - g), and the number of terms is that with the least cross-validated
    error of Q*. The scenario's g is not used, and `cross_fit` applies to Q alone.

    The `robust` SE is from the influence curve, with a term for the fitting of g. It is too small
    where strong predictors of treatment are left out of g, since the estimate then rests on Q.
    """

    order: Annotated[Literal["greedy", "listed"], AnyCase] = "greedy"
    """Add the term that lowers the loss most, or the next one listed (interactions last)."""
    terms: FormulaSetting | None = None
    """The candidates for g; by default the covariates. A categorical term enters whole."""
    loss: Annotated[Literal["log_likelihood", "squared_error"], AnyCase] = "log_likelihood"
    """What ranks the terms and chooses their number. Epsilon always maximises the likelihood; for a
    skewed outcome that can raise the squared error, which then rejects a confounder."""
    folds: Folds = 5
    """For choosing the number of terms."""
    truncate: ProbabilityInterval = (0.025, 0.975)
    """Cut g to these limits."""
    bounds: Interval | None = None
    """The main outcome's limits; by default its observed range."""
    clip: Clip | None = None
    """The first Q stays this share of the range inside the bounds; by default as for `tmle`."""

    uses = ("q",)
    populations = (ALL,)
    gains_by_cross_fitting = True
    formula_role = "g"
    proper_name = "C-TMLE"
    words = (
        "collaborative targeted maximum likelihood estimation, which chooses the terms of a "
        "logistic propensity score by cross-validation"
    )

    def refusal(self, estimand: Estimand) -> str | None:
        if estimand.is_ratio:
            return f"ctmle does not estimate {estimand.name}."
        return super().refusal(estimand)

    def estimate(self, data: Data, fits: Fits) -> Means:
        q, arms, path = fits.q(), list(fits.arms), logistic_path(data, fits, self.bounds, self.clip)
        # The mean under treatment is the effect on an outcome that is surely 0 without it.
        y, start = (
            np.where(data.a >= arms[0], path.scaled(data.y), 0),
            np.full((2, data.n), -np.inf),
        )
        start[arms] = path.eta(q.values)
        greedy, squared = self.order == "greedy", self.loss == "squared_error"
        search = Search(y, data.a, start, self._scores(data, fits), greedy, squared)

        errors = self._cross_validated_errors(search, data, fits)
        size = np.flatnonzero(errors == errors.min())[-1]
        chosen = search.sequence(np.ones(data.n))[size]
        targeted = path.q(chosen.logits[arms])
        return Means(
            targeted.mean(axis=1),
            _influence(data, fits, targeted, chosen),
            score=chosen.score.g,
            flags=(f"g: {SEPARATION}",) if chosen.score.separated else (),
            details={
                "g": {"terms": [search.scores.names[term] for term in chosen.terms]},
                "cross_validated_error": (errors * (path.width**2 if squared else 1)).tolist(),
            },
        )

    def _scores(self, data: Data, fits: Fits) -> Scores:
        """The candidate scores. They are fitted to all rows, so folds and outcomes share them."""
        key = ("ctmle", self.terms.tree if self.terms else None, self.truncate)
        return fits.shared(key, data.a, lambda: Scores.of(data, self.terms, self.truncate))

    def _cross_validated_errors(self, search: Search, data: Data, fits: Fits) -> Floats:
        """The error for each number of terms. Every fold builds a sequence of its own."""
        errors = np.zeros(len(search.scores.names) + 1)
        for rows, _ in splits(self.folds, data, fits.seed, data.a):
            training = np.zeros(data.n)
            training[rows] = 1
            errors += [candidate.held_out_error for candidate in search.sequence(training)]
        return errors


def _influence(data: Data, fits: Fits, targeted: Floats, chosen: Candidate) -> Floats:
    """The efficient influence, plus that through g's coefficients and, if stacked, through Q's."""
    g, arms, target = chosen.score.g, list(fits.arms), fits.target()
    shares = data.in_arm[arms] * np.abs(chosen.score.h[arms]) / data.n
    corrections = shares * residuals_by_arm(data, arms, targeted)
    influence = corrections + target.deviations(
        targeted, targeted.mean(axis=1) + corrections.sum(axis=1)
    )
    for index, arm in enumerate(arms if chosen.terms else ()):
        through_g = chosen.score.influence(data.a, (g - arm) * corrections[index])
        influence[index] += through_g - through_g.mean()
    if fits.stacks:
        influence += fits.q().influence_on_each(target.shares - shares, "stacked")
    return unbiased_if_robust(influence, fits)
