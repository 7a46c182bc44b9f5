"""An estimator that the user wrote."""

import inspect
import json
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from simstudy.core.code import CodeSetting
from simstudy.core.data import Data, Floats
from simstudy.core.errors import FitError, InputError, Location
from simstudy.core.estimate import Estimate
from simstudy.core.means import Means
from simstudy.core.seeds import seeding_globals
from simstudy.core.settings import AnyCase, Several
from simstudy.estimands.base import Estimand
from simstudy.estimators.base import Estimator, Role
from simstudy.estimators.fits import Fits
from simstudy.estimators.outcome_model import OutcomeModel
from simstudy.learners.search_space import Value


class UserEstimator(Estimator):
    """`function(data, fits, **settings)` gives a number, (estimate, SE), `Estimate` or `Means`."""

    code: CodeSetting
    settings: Mapping[str, Value] = Field(default_factory=dict)
    """The function's keyword arguments."""
    models: Several[Annotated[Role, AnyCase]] = ("q", "g")
    """The models that it asks `fits` for. A change to any other does not recompute it."""
    columns: Several[str] = ()
    """Columns that it reads besides the treatment, outcome and covariates."""

    takes_row_weights = True
    option_words: ClassVar[Mapping[str, str]] = {
        "se=corrected": "the method's own code",
        "se=stacked": "the method's own code",
        "se=robust": "the method's own code",
    }

    def roles(self, estimand: Estimand) -> tuple[Role, ...]:
        return self.models

    def refusal(self, estimand: Estimand) -> str | None:
        return None  # `fits.estimand` tells the function what is asked

    def needs_of(self, estimand: Estimand) -> Hashable:
        return estimand.name, super().needs_of(estimand)

    def named_columns(self) -> Iterator[tuple[Location, str]]:
        yield from super().named_columns()
        yield from ((("columns", index), name) for index, name in enumerate(self.columns))

    def check_available(self) -> None:
        try:
            inspect.signature(self.code.load()).bind(None, None, **self.settings)
        except TypeError as error:
            raise InputError(
                f"{self.code.name} is called with (data, fits) and its `settings`, but: {error}."
            ) from None

    def estimate(self, data: Data, fits: Fits) -> Means | Estimate:
        # Only the columns asked for, so that no result depends on what other estimators use.
        roles = (data.treatment, data.outcome, data.time, *data.covariates, *self.columns)
        own = _LabelledData(
            {name: data[name].copy() for name in roles if name},
            data.ids.copy(),
            dict(data.levels),
            **{field.name: getattr(data, field.name) for field in fields(data) if field.kw_only},
        )
        with seeding_globals(fits.seed):
            answer = self.code.load()(own, _OwnCopies(**vars(fits)), **self.settings)
        if isinstance(answer, Means | Estimate):
            json.dumps(answer.details, default=str)  # so that what cannot be stored fails here
            return self._checked(answer, fits) if isinstance(answer, Means) else answer
        try:
            value, se = answer if isinstance(answer, tuple | list) else (answer, None)
            return Estimate(float(value), float("nan" if se is None else se))
        except (TypeError, ValueError):
            raise FitError(
                f"{self.code.name} returned {answer!r:.60}, not a number or (estimate, se)"
            ) from None

    def _checked(self, means: Means, fits: Fits) -> Means:
        values, arms = np.asarray(means.values, dtype=float), len(fits.arms)
        influence = None if means.influence is None else np.asarray(means.influence, dtype=float)
        if values.shape != (arms,) or (
            influence is not None and influence.shape != (arms, fits.data.n)
        ):
            raise FitError(
                f"{self.code.name} must give a mean for each of `fits.arms` ({arms}), and "
                f"influence values of the shape ({arms}, data.n)"
            )
        return replace(means, values=values, influence=influence)


class _LabelledData(Data):
    """Data that give a categorical column as its labels, so that it can be compared with text."""

    def __getitem__(self, name: str) -> Any:
        values = self.columns[name]
        return values if self.is_numeric(name) else np.array(self.levels[name])[values.astype(int)]


class _OwnCopies(Fits):
    """The shared fits, with predictions that the user's code is free to change."""

    def q(self, per_arm: bool | None = None, only_arm: int | None = None) -> OutcomeModel:
        model = super().q(per_arm, only_arm)
        return replace(model, values=model.values.copy())

    def g(self, arm: int = 1) -> Floats:
        return super().g(arm).copy()
