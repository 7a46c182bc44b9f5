"""The settings of a study or an analysis."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationInfo, field_validator, model_validator

from simstudy.config.data_source import DataSource
from simstudy.config.periods import Periods
from simstudy.config.tables import Tables
from simstudy.core.errors import InputError, SettingError, located
from simstudy.core.settings import (
    AnyCase,
    Count,
    Integer,
    Number,
    Positive,
    Settings,
    Several,
    Text,
)
from simstudy.estimands.options import (
    EstimandOptions,
    PopulationName,
    StatedTruth,
    Thresholds,
    Times,
)
from simstudy.estimands.outcome import Outcome
from simstudy.estimators.missing import Missing
from simstudy.estimators.registry import AnyEstimator
from simstudy.formula.expression import Expression, ExpressionSetting
from simstudy.generating.plasmode.settings import Generation
from simstudy.learners.censoring import LearnerOrNone
from simstudy.learners.registry import AnyLearner
from simstudy.reading.prescriptions import Prescriptions

MOST_REPLICATIONS = 10_000_000


class Treatment(Settings):
    """A column's name, or these keys."""

    column: Text
    """The column that holds it."""
    treated: Text | None = None
    """The label of the treated, where the column is not 0/1."""
    reference: Text | None = None
    """For two or more arms: the label of the one that each of the others is compared with."""

    shorthand = "column"

    @property
    def columns(self) -> tuple[str, ...]:
        """Its column, unless the config has no treatment."""
        return (self.column,) if self.column else ()

    @model_validator(mode="after")
    def _one_label(self) -> Self:
        if self.treated and self.reference:
            raise SettingError("give `treated` or `reference`, not both.", "reference")
        return self


class Scenario(Settings):
    title: Text | None = None
    """Its heading in tables."""
    q: AnyLearner | None = None
    """The outcome model; by default a main-terms `glm`, in each arm as far as the data allow.
    For a time to an event it is `cox`."""
    q_cost: AnyLearner | None = None
    """For net benefit, the model of cost; by default `q`."""
    g: AnyLearner | None = None
    """The treatment model; by default logistic on main terms."""
    c: LearnerOrNone | None = None
    """The model of censoring; by default `cox` on the treatment and covariates. `none` takes
    censoring to depend on the arm alone. For `missing: weight` it is the model of the outcome's
    being observed, by default logistic."""
    missing: Missing | None = None
    """Instead of the config's way of handling missing values."""
    estimators: Annotated[Several[AnyEstimator], Field(min_length=1, max_length=200)]
    """In table order: each a method's name, or `{method: ...}` with its options."""


class TruthOptions(Settings):
    draws: Annotated[Integer, Field(ge=10_000, le=1_000_000_000)] | None = None
    """Rows drawn to compute the true value. By default a million, or fewer if they give a Monte
    Carlo SE of 0.001 SDs of the outcome."""
    potential_outcomes: tuple[Text, Text] | None = None
    """Where the user's code draws the outcome: its columns for no treatment and for treatment."""
    value: StatedTruth | None = None
    """The true value, if it is known and cannot be computed; a ratio as it is, not its log. Among
    several estimands, it is that of `coefficient`."""
    censoring: Several[Text] | None = None
    """For a time to an event: the variables that end follow-up early, which the truth removes; or
    `none`."""

    @field_validator("censoring", mode="after")
    @classmethod
    def _none_is_empty(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return () if [name.casefold() for name in names] == ["none"] else names


class Diagnostics(Settings):
    """`true`, or these options."""

    folds: Annotated[Integer, Field(ge=0, le=100)] = 5
    """For the Brier scores, each of which costs this many more fits; 0 for none."""
    sd: Annotated[Literal["pooled", "treated", "controls", "weighted"], AnyCase] = "pooled"
    """The denominator of a standardised mean difference, in `estimate` too: the unadjusted SD of
    the arms pooled, of the treated or of the controls; or that of all rows under the first
    weighting."""

    @field_validator("folds")
    @classmethod
    def _not_one(cls, folds: int) -> int:
        if folds == 1:
            raise ValueError("give 2 or more folds, or 0 for no Brier scores.")
        return folds


class Published(Settings):
    file: str
    """A CSV of published measures, relative to this config."""
    where: dict[str, str] = Field(default_factory=dict)
    """Keep the rows with these values in these columns."""

    shorthand = "file"


class Config(Settings):
    """All the settings of a study or an analysis."""

    # Fields are validated in this order, so that later ones can use the names in earlier ones.
    extends: Several[str] = ()
    """Configs to start from, relative to this one. Mappings merge and lists replace."""
    title: Text | None = None
    """Heads the tables; by default the file's name."""
    aim: str = ""
    """Opens the report."""
    notes: tuple[str, ...] = ()
    """Printed under every table."""
    seed: Integer = 1
    """Every random number derives from it."""
    replications: Annotated[Count, Field(le=MOST_REPLICATIONS)] = 1000
    """The number of simulated data sets in each grid cell."""
    parameters: dict[str, Number] = Field(default_factory=dict)
    """Names for use in expressions and options. Each is a number, an expression of those above it,
    or `{solve: EQUATION}`."""
    grid: dict[str, Any] = Field(default_factory=dict)
    """Values of `n`, of parameters or of any dotted path; or labels, each with such values that go
    together. Every combination is run."""
    models: dict[str, AnyLearner] = Field(default_factory=dict)
    """Learners by name, for scenarios and a plasmode to use."""
    data: DataSource | None = None
    """The data to analyse; or with `generate`, the cohort whose rows a study resamples."""
    generate: Generation | None = None
    """How a study simulates each data set."""
    treatment: Treatment = Field(default_factory=lambda: Treatment.model_construct(column=""))
    """A 0/1 column, or one of arms with their `reference`. A `coefficient` needs none."""
    outcome: Outcome
    """A column, or a pair of them."""
    covariates: Several[Text] = ()
    """Names, ranges such as X1..X10, or patterns in which * stands for any text."""
    periods: Periods | None = None
    """For a treatment that changes over time."""
    censored: Text | None = None
    """With `periods`: the varying variable that is 1 when a person is lost to follow-up."""
    regimes: dict[Text, ExpressionSetting] = Field(default_factory=dict, max_length=20)
    """With `periods`: by name, rules that give each period's treatment, as 0, 1 or a condition.
    Each is compared with the first. By default they are `never` and `always`."""
    cluster: Text | None = None
    """The column that groups rows which are not independent, such as a hospital's patients."""
    sampling_weights: Text | None = None
    """The column that says how much of the population each row stands for."""
    sampling_strata: Text | None = None
    """The column of strata within which clusters, or else rows, were sampled."""
    subgroups: Annotated[Several[Text], Field(max_length=50)] = ()
    """Columns for each of whose values the analysis is repeated, with a test of interaction."""
    negative_controls: Several[Outcome] = ()
    """For `estimate`: outcomes that treatment does not affect, to calibrate by. * is any text."""
    calibration: Literal["integrated", "plug_in"] = "integrated"
    """Whether calibration allows for doubt about the controls' mean and SD of bias, or takes the
    likeliest as known."""
    prescriptions: Prescriptions | None = None
    """For a hazard ratio in `estimate`: exposure that varies in time."""
    estimand: Annotated[Several[EstimandOptions], Field(min_length=1, max_length=100)] = (
        EstimandOptions(name="ate"),
    )
    """What to estimate: one or several, which all share the data sets and the fits."""
    population: PopulationName | None = None
    """Whom the estimands are for: `all`, `treated`, `controls`, `overlap` or `matched`. By default
    everyone, where the method allows."""
    thresholds: Thresholds = ()
    """For net benefit: what a QALY is worth."""
    at: Times = ()
    """For a time to an event: the times up to which it is taken."""
    level: Annotated[Number, Field(ge=0.5, lt=1)] = 0.95
    """The confidence level of the intervals."""
    missing: Missing | None = None
    """What to do about missing values. Without it, one is an error."""
    defaults: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Options for a method wherever it is listed."""
    scenarios: Annotated[dict[Text, Scenario], Field(min_length=1, max_length=200)]
    """By name: models, and the estimators that use them. All see the same data."""
    time_limit: Annotated[Positive, Field(le=1e7)] | None = None
    """Seconds that one estimator may take on one data set."""
    diagnostics: Diagnostics | None = None
    """`true` makes a study record covariate balance and cross-validated Brier scores."""
    truth: TruthOptions = TruthOptions()
    """How the true value is found."""
    published: Published | None = None
    """Published results for the report to set beside ours."""
    tables: Tables = Tables()
    """What the tables of performance show."""
    variance_decimals: Annotated[Integer, Field(ge=0, le=12)] | None = None
    """For the tables; by default 3, or what the variances' size needs."""

    @field_validator("notes", mode="before")
    @classmethod
    def _one_note(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("diagnostics", mode="before")
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        if isinstance(given, str | bool):
            return {} if _YES_OR_NO.validate_python(given) else None
        return given

    @field_validator("parameters", mode="before")
    @classmethod
    def _evaluate_parameters(cls, given: Any, info: ValidationInfo) -> Any:
        values = _names(info, "parameters")
        for name, text in given.items() if isinstance(given, Mapping) else ():
            with located(name):
                if not isinstance(text, str):
                    raise InputError("expected one number. Several values belong under `grid`.")
                expression = Expression.parse(text, values)
                expression.check_names((), values)
                values[name] = float(expression.evaluate())
                if not np.isfinite(values[name]):
                    raise InputError(f"'{text}' is not a finite number.")
        return values if isinstance(given, Mapping) else given

    @field_validator("models", mode="wrap")
    @classmethod
    def _models_in_order(cls, given: Any, validate: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, Mapping):
            return validate(given)
        models = _names(info, "models")
        for name, options in given.items():
            models |= validate({name: options})
        return models

    @field_validator("defaults", mode="after")
    @classmethod
    def _defaults_are_options(cls, given: dict[str, dict[str, Any]], info: ValidationInfo) -> Any:
        # Checked here so that an error points at these lines, not at the method's first use.
        by_method = {name: {**options, "method": name} for name, options in given.items()}
        _ESTIMATORS_BY_NAME.validate_python(by_method, context=info.context)
        _names(info, "defaults").update(given)
        return given


_YES_OR_NO = TypeAdapter(bool)
_ESTIMATORS_BY_NAME = TypeAdapter(dict[str, AnyEstimator])


def _names(info: ValidationInfo, kind: str) -> dict[str, Any]:
    assert info.context is not None
    return info.context.setdefault(kind, {})  # type: ignore[no-any-return]
