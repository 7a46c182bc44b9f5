"""An outcome model's predictions under each treatment."""

from collections.abc import Sequence

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.core.means import SeForm
from simstudy.core.records import record
from simstudy.core.seeds import Seed
from simstudy.learners.base import Task
from simstudy.learners.fitted import FittedModel


@record
class OutcomeModel:
    """A fitted Q.

    `model[a]` is every row's predicted outcome under treatment a; `values` has all of `arms`.
    """

    arms: Sequence[int]
    values: Floats
    fitted: FittedModel
    data: Data

    @classmethod
    def of(cls, fitted: FittedModel, data: Data, arms: Sequence[int]) -> "OutcomeModel":
        return cls(arms, fitted.predict_each([data.under(arm) for arm in arms]), fitted, data)

    def __getitem__(self, arm: int) -> Floats:
        return self.values[self.arms.index(arm)]  # type: ignore[no-any-return]

    @property
    def parametric(self) -> bool:
        return self.fitted.parametric

    @property
    def residuals(self) -> Floats:
        return residuals_by_arm(self.data, self.arms, self.values)

    def influence(self, arm: int, derivatives: Floats, se: SeForm = "stacked") -> Floats:
        """Each row's influence, through the fit, on an estimate with these derivatives in Q(arm).

        It is 0 for a flexible model.
        """
        return self.fitted.influence(self.data.under(arm), derivatives, se)

    def influence_on_each(self, derivatives: Sequence[Floats] | Floats, se: SeForm) -> Floats:
        """Each row's influence, through the fit, on each arm's mean."""
        pairs = zip(self.arms, derivatives, strict=True)
        return np.array([self.influence(arm, its, se) for arm, its in pairs])

    def influence_on_corrected(self, of_values: Floats, of_residuals: Floats) -> Floats:
        """Each row's influence, through the fit, on means that also use the `residuals`."""
        return self.influence_on_each(of_values - of_residuals, "stacked")


def outcome_task(data: Data, seed: Seed, one_arm: bool = False) -> Task:
    """Predict Y from the treatment and covariates, or within `one_arm` from the covariates."""
    treatment = None if one_arm else data.treatment
    return Task(data, data.y, data.covariates, seed, treatment, data.sampling.weights)


def residuals_by_arm(data: Data, arms: Sequence[int], predictions: Floats) -> Floats:
    """Y less each arm's predictions, in that arm's rows, and 0 in the others."""
    residuals = np.zeros(predictions.shape)
    for index, arm in enumerate(arms):
        rows = data.arms[arm]
        residuals[index][rows] = (data.y - predictions[index])[rows]
    return residuals
