"""Bias-corrected matching."""

from simstudy.estimators.fits import Fits
from simstudy.estimators.matching import Matching
from simstudy.estimators.outcome_model import OutcomeModel, outcome_task
from simstudy.learners.default_outcome import DefaultOutcomeModel, separable_covariates


class Bcm(Matching):
    """Matching in which a match j stands in for row i with Y_j + Q(W_i) - Q(W_j).

    Q is the outcome model for j's arm (Abadie and Imbens 2011).
    """

    per_arm: bool | None = None
    """Fit Q in each arm, or else pooled. By default it is fitted in each arm unless one is small,
    or lacks some level of a covariate."""

    uses = ("q", "g")
    weights_only = False
    proper_name = "BCM"
    words = (
        "bias-corrected matching: {matches}:1 matching with replacement on {distance}, after "
        "which the outcome model adjusts each match for the differences that remain"
    )

    def correction(self, fits: Fits) -> OutcomeModel:
        if self.per_arm is not None or isinstance(fits.models["q"], DefaultOutcomeModel):
            return fits.q(self.per_arm)
        separable = separable_covariates(outcome_task(fits.data, fits.seed))
        return fits.q(True if separable == fits.data.covariates else None)
