"""The `generate.plasmode` block: how to draw a treatment and an outcome on a cohort's rows."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from simstudy.core.errors import Location, SettingError
from simstudy.core.seeds import Seed
from simstudy.core.settings import (
    AnyCase,
    Integer,
    Interval,
    Method,
    Number,
    Positive,
    Settings,
    Several,
    Text,
    as_number,
)
from simstudy.formula.expression import ExpressionSetting
from simstudy.generating.generate import Generate
from simstudy.generating.synthetic import Share
from simstudy.generating.variable import Variable
from simstudy.learners.base import Learner
from simstudy.learners.registry import AnyLearner

DROPOUT_TIME = "plasmode_dropout_time"
"""The variable that censors a drawn time to an event, which the truth removes."""


class Group(Settings):
    """Some covariates: a count, as in `50`, or names and patterns, as in `[age, "x*"]`."""

    count: Annotated[Integer, Field(ge=0)] = 0
    """Choose this many at random from the covariates that no group names."""
    names: Several[Text] = ()
    """Columns of the cohort. One that is not under `covariates` is hidden from the analysis."""

    @model_validator(mode="before")
    @classmethod
    def _count_or_names(cls, given: Any) -> Any:
        if isinstance(given, Mapping | cls):
            return given
        return {"names": given} if as_number(str(given)) is None else {"count": given}


class Dependence(Settings):
    """How a variable depends on the covariates. By default, by a GLM fitted to the real data."""

    model: AnyLearner | None = None
    """A learner to fit to the real data, in place of coefficients."""
    coefficients: dict[str, Number] = Field(default_factory=dict)
    """By column, or for a category by `column = level`; on the logit scale for a 0/1 variable."""
    range: Interval | None = None
    """Draw the other coefficients uniformly from here; for each SD of a column that is not 0/1."""

    @property
    def fitted(self) -> bool:
        return not (self.coefficients or self.range)

    @model_validator(mode="after")
    def _fitted_or_given(self) -> Self:
        if self.model and not self.fitted:
            raise SettingError("give a `model`, or `coefficients` and `range`; not both.", "model")
        return self


class DrawnTreatment(Dependence):
    """How the treatment is simulated. It depends on the confounders and the instruments."""

    prevalence: Share | None = None
    """The share treated; by default that in the real data."""
    observed: bool = False
    """Keep each row's real treatment. Weighting may then look biased when it is not."""

    @model_validator(mode="after")
    def _drawn_or_kept(self) -> Self:
        if self.observed and (self.model or self.prevalence or not self.fitted):
            raise SettingError("a treatment that is kept takes no other option.", "observed")
        return self


class DrawnOutcome(Dependence):
    """How the outcome is simulated, from the treatment, the confounders and the risk factors."""

    difference: Number | None = None
    """The effect, added to each row's mean. A risk is then cut to between 0 and 1."""
    odds_ratio: Positive | None = None
    """The effect on a 0/1 outcome, conditional on the covariates."""
    hazard_ratio: Positive | None = None
    """The effect on a time to an event, conditional on the covariates."""
    rate: Share | None = None
    """For a 0/1 outcome, the share with the event; for a time, the risk by the end of follow-up
    had nothing else ended it. By default that in the real data."""
    mean: Number | None = None
    """For a continuous outcome, its mean; by default that in the real data."""
    sd: Positive | None = None
    """For a continuous outcome, add normal noise of this SD, in place of `noise`."""
    noise: Annotated[Literal["like_real", "residuals"], AnyCase] = "like_real"
    """For a continuous outcome: draw the real values, so as to keep their range, zeros and skew; or
    add the model's resampled residuals to each row's mean."""
    variation: ExpressionSetting | None = None
    """Added to each row's `difference` or log odds ratio, less its mean. It may use covariates, and
    `prognosis` and `propensity`: a row's ranks, from -1 to 1, in its untreated mean and in g."""

    @model_validator(mode="after")
    def _one_effect_and_one_kind(self) -> Self:
        if (self.difference, self.odds_ratio, self.hazard_ratio).count(None) != 2:
            raise SettingError(
                "choose the effect, with either `difference` or `odds_ratio`; or for a time to an "
                "event, `hazard_ratio`."
            )
        if self.hazard_ratio and self.variation:
            raise SettingError("a hazard ratio is the same in every row. Remove this.", "variation")
        if self.sd and "noise" in self.model_fields_set:
            raise SettingError("`sd` gives normal noise. Remove one of the two.", "noise")
        if self.hazard_ratio and (self.sd or self.mean is not None):
            raise SettingError("`mean` and `sd` are not for a time to an event. Remove them.")
        if (self.odds_ratio or self.rate) and (self.sd or self.mean is not None):
            raise SettingError(
                "`odds_ratio` and `rate` are for a 0/1 outcome, and `mean` and `sd` for a "
                "continuous one. Keep one kind."
            )
        return self


class Plasmode(Method):
    """A formula may name each group, as in `confounders + risk_factors`."""

    confounders: Group | None = None
    """They affect both treatment and outcome; by default all covariates in no other group."""
    instruments: Group = Group()
    """They affect only the treatment."""
    risk_factors: Group = Group()
    """They affect only the outcome."""
    seed: Integer = 1
    """Chooses the groups and the coefficients, which the study's own seed leaves alone."""
    treatment: DrawnTreatment = DrawnTreatment()
    """How the treatment is drawn."""
    outcome: DrawnOutcome
    """How the outcome is drawn, and the effect on it."""

    @property
    def groups(self) -> dict[str, Group]:
        return {
            "confounders": self.confounders or Group(),
            "instruments": self.instruments,
            "risk_factors": self.risk_factors,
        }

    @property
    def stream(self) -> Seed:
        return Seed("plasmode").child(self.seed)

    def models(self) -> Iterator[tuple[str, Location, Learner]]:
        """Each learner within it, with its role and its place in the config."""
        for role, key, part in (("g", "treatment", self.treatment), ("q", "outcome", self.outcome)):
            for place, learner in part.model.walk(key, "model") if part.model else ():
                yield role, ("generate", "plasmode", *place), learner


class Generation(Generate):
    """How a study simulates its data sets.

    With `data`, each data set starts as `n` of its rows, drawn with replacement.
    """

    plasmode: Plasmode | None = None
    """Draws the treatment and the outcome on those rows, before any `variables`."""

    def starting_with(self, variables: Mapping[str, Variable]) -> Generate:
        """The ordinary settings in which these variables take the plasmode's place."""
        fields = {name: getattr(self, name) for name in Generate.model_fields}
        fields["variables"] = {**variables, **self.variables}
        return Generate.model_construct(**fields)
