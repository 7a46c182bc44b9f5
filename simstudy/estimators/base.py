"""The options that all estimators share, and what each must say of itself."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, PrivateAttr, model_validator

from simstudy.core.data import Data, Floats
from simstudy.core.errors import Location, SettingError
from simstudy.core.estimate import Estimate
from simstudy.core.means import Means, SeForm
from simstudy.core.phrases import Phrased
from simstudy.core.settings import AnyCase, Count, Integer, Several, Text, described
from simstudy.estimands.base import Estimand
from simstudy.estimands.curves import CurveSummary
from simstudy.estimands.options import EstimandOptions
from simstudy.estimators.fits import Fits
from simstudy.estimators.missing import Missing
from simstudy.learners.base import Learner, columns_named_in
from simstudy.learners.censoring import LearnerOrNone
from simstudy.learners.folds import validate_folds
from simstudy.learners.hazard import HazardLearner
from simstudy.learners.registry import AnyLearner
from simstudy.periods.timeline import Timeline
from simstudy.weighting.populations import POPULATIONS, Population
from simstudy.weighting.trimming import Limit, validate_limit

Role = Literal["q", "g"]

PRESENTATION = {"name", "label", "table"}
RESOLVED_APART = {"estimand", "q", "q_cost", "g", "c", "missing"}
"""Options that a scenario or the config may set instead. A `Request` holds their final values."""
AUTO_FOLDS = 5


def _validate_cross_fit(given: Any) -> int | str:
    word = str(given).casefold()
    return {"auto": "auto", "none": "none", "false": "none"}.get(word) or validate_folds(given)


class Estimator(Phrased):
    """The options of a method, and the function that applies it."""

    method: str
    name: Text | None = None
    """Its name in results; by default the method's."""
    label: Text | None = None
    """Its name in printed tables; by default `name`, or else the method's, such as IPTW."""
    table: Text = "main"
    """The title of a separate table to print it in, or `none` to leave it to summary.csv."""
    estimand: Several[EstimandOptions] = ()
    """Instead of the config's estimands."""
    q: AnyLearner | None = None
    """Instead of the scenario's outcome model."""
    q_cost: AnyLearner | None = None
    """For net benefit, the model of cost; by default `q`."""
    g: AnyLearner | None = None
    """Instead of the scenario's treatment model."""
    c: LearnerOrNone | None = None
    """Instead of the scenario's model of censoring, or of a missing outcome."""
    missing: Missing | None = None
    """Instead of the scenario's way of handling missing values."""
    se: Annotated[SeForm, AnyCase] = "corrected"
    """`stacked` allows for the fitting of Q and g, and `corrected` for small samples too. `robust`
    takes the weights as known. `classical`, for regression and matching, assumes one variance;
    for a coefficient it is the model's own."""
    cross_fit: Annotated[int | str, PlainValidator(_validate_cross_fit)] = "auto"
    """Predict each fold from models fitted to the others: a count, a column of fold numbers, or
    `none`. `auto` is 5 folds for a flexible model, in the methods that gain by it."""
    repeats: Annotated[Count, Field(le=1000)] = 1
    """Cross-fit this many times with other folds, and take the median."""
    trim: Annotated[Limit, PlainValidator(validate_limit)] | None = None
    """Keep only the rows with g between this limit and 1 less it, and fit the models again. `crump`
    chooses the limit of least variance. The estimand is then that of the rows kept."""
    bootstrap: Annotated[Integer, Field(ge=0, le=100_000)] = 0
    """Take the SE from this many resamples."""
    bootstrap_refit: Annotated[Literal["learners", "everything"], AnyCase] = "learners"
    """Whether a resample keeps the super learner's weights and tuned settings, or chooses anew."""

    _c_is_from_defaults: bool = PrivateAttr(False)

    uses: ClassVar[tuple[Role, ...]] = ("q", "g")
    populations: ClassVar[Sequence[Population]] = tuple(POPULATIONS.values())
    weights_only: ClassVar[bool] = False
    """Whether it only weights or matches rows, and so can give any summary of the outcome."""
    predicts_curves: ClassVar[bool] = False
    """Whether its Q may be a model of a time to an event."""
    weights_by_censoring: ClassVar[bool] = False
    """Whether it allows for censoring by the model `c`."""
    models_outcome_itself: ClassVar[bool] = False
    """Whether it adjusts by a model of the outcome other than `q`."""
    default_q: ClassVar[Learner | None] = None
    """Its Q where the config names none, if not the usual one."""
    gains_by_cross_fitting: ClassVar[bool] = False
    takes_row_weights: ClassVar[bool] = False
    """Whether each row counts by its sampling weight."""
    takes_several_arms: ClassVar[bool] = False
    missing_outcomes: ClassVar[Literal["refused", "weighted", "predicted"]] = "refused"
    """How it follows `missing: weight`: by the model `c`, or by Q alone."""
    gives_coefficient: ClassVar[bool] = False
    """Whether it estimates a coefficient of its own model, in place of the arms' means."""
    options_over_periods: ClassVar[tuple[str, ...] | None] = None
    """If it has a form for `periods`: those of its own options that apply there."""
    needs_periods: ClassVar[bool] = False
    robust_se_takes_clusters: ClassVar[bool] = True
    has_classical_se: ClassVar[bool] = False
    bootstrap_refusal: ClassVar[str] = ""
    """Why the bootstrap is not valid for it, if so."""
    formula_role: ClassVar[Role] = "q"
    """What a formula among its own options is a model of."""

    proper_name: ClassVar[str] = ""
    """What tables and figures call it. Subclasses do not inherit it."""

    option_words: ClassVar[Mapping[str, str]] = {
        "cross_fit=none": "no cross-fitting",
        "cross_fit": "cross-fitting (folds: {})",
        "repeats": "the median taken over {} random splits",
        "trim=crump": "trimming of the propensity score at Crump's limit",
        "trim": "trimming of rows whose propensity score was within {} of 0 or 1",
        "truncate": "the propensity score truncated at {}",
        "bounds": "the outcome bounded by {}",
        "exact": "exact agreement in {}",
        "se=corrected": (
            "a sandwich estimator that allows for the fitting of any parametric models, with a "
            "small-sample correction and t intervals"
        ),
        "se=stacked": "the sandwich of the stacked estimating equations, with normal intervals",
        "se=robust": "a sandwich estimator that takes any weights as known, with normal intervals",
        "se=classical": "a formula that assumes a constant variance, with normal intervals",
    }

    @property
    def title(self) -> str:
        return self.name or self.method

    @property
    def printed_name(self) -> str:
        return self.label or self.name or vars(type(self)).get("proper_name") or self.method

    def phrase(self) -> str:
        """The method and its options, to follow "estimated by"."""
        of_se = {"se", "bootstrap", "bootstrap_refit"}
        skip = {"method", "code", *of_se, *PRESENTATION, *RESOLVED_APART}
        return self._phrase(f"the method {self.method}", skip)

    def se_phrase(self) -> str:
        """The words that follow "standard errors came from"."""
        if self.bootstrap:
            return f"{self.bootstrap:,} bootstrap resamples"
        return self.option_phrase("se") or f"the {self.se} form"

    @abstractmethod
    def estimate(self, data: Data, fits: Fits) -> Means | Estimate:
        """The means of `data.y` under `fits.arms`, in the estimand's population."""

    def covariance(self, outcomes: Sequence[Fits]) -> Floats | None:
        """The means' covariance, by outcome and arm, for a method without influence values."""
        return None

    def refusal(self, estimand: Estimand) -> str | None:
        """Why it has no valid estimate and SE for this estimand, if so."""
        if self.gives_coefficient:
            only = f"{self.method} takes only `estimand: coefficient`."
            return None if estimand.is_of_a_model else only
        if estimand.is_of_a_model:
            return f"{self.method} does not estimate {estimand.name}. Use `method: coefficient`."
        if not (estimand.summary.is_mean or self.weights_only or self.predicts_curve_for(estimand)):
            either = len(estimand.outcome_forms) > 1 and estimand.outcome.time
            of_what = " for a time to an event" if either else ""
            return f"{self.method} does not estimate {estimand.name}{of_what}."
        if estimand.population.untrimmed not in self.populations:
            offered = " or ".join(each.request for each in self.populations)
            whom = estimand.population.untrimmed.words or "in everyone"
            return f"{self.method} does not estimate {estimand.name} {whom}, only {offered}."
        return None

    def refusal_over(self, timeline: Timeline) -> str | None:
        """Why its options are not valid for these periods, if so."""
        return None

    def model_of_censoring(self, of_scenario: Learner | str | None) -> Learner | str | None:
        """The model `c`: its own, else the scenario's, else that in the config's `defaults`."""
        return (of_scenario or self.c) if self._c_is_from_defaults else (self.c or of_scenario)

    def predicts_curve_for(self, estimand: Estimand) -> bool:
        """Whether its Q, for this estimand, is a model of a time to an event."""
        return self.predicts_curves and isinstance(estimand.summary, CurveSummary)

    def needs_of(self, estimand: Estimand) -> Hashable:
        """The parts of an estimand that decide its means. Estimands that agree share one call."""
        return estimand.outcome, estimand.summary, estimand.population, estimand.estimated_arms

    def roles(self, estimand: Estimand) -> tuple[Role, ...]:
        """The models that it uses. Only they decide its results, and when those are recomputed."""
        return self.uses

    def folds_for(self, learner: Learner) -> int | str | None:
        """How that model is cross-fitted, if at all."""
        if isinstance(learner, HazardLearner):
            return None
        if self.cross_fit == "auto":
            return AUTO_FOLDS if self.gains_by_cross_fitting and not learner.parametric else None
        return None if self.cross_fit == "none" else self.cross_fit

    def repeats_for(self, models: Mapping[str, Learner]) -> int:
        """How many times to cross-fit: once if no model has folds, as all would be the same."""
        return self.repeats if self.repeats > 1 and any(map(self.folds_for, models.values())) else 1

    def remarks(self, models: Mapping[str, Learner]) -> Iterator[str]:
        """Notes for the tables on what it did, beyond what its options show."""
        flexible = [role for role, model in models.items() if self.folds_for(model)]
        if flexible and self.cross_fit == "auto":
            yield f"flexible models are cross-fitted in {AUTO_FOLDS} folds"
        if self.repeats_for(models) < self.repeats:
            yield "no model is cross-fitted, so there is nothing to repeat"

    def named_columns(self) -> Iterator[tuple[Location, str]]:
        """The columns that its own options name, each with the option's place."""
        yield from columns_named_in(self)
        if isinstance(self.cross_fit, str) and self.cross_fit not in ("auto", "none"):
            yield ("cross_fit",), self.cross_fit

    def content(self) -> dict[str, Any]:
        left_out = (
            PRESENTATION | RESOLVED_APART | (set() if self.bootstrap else {"bootstrap_refit"})
        )
        return {key: value for key, value in super().content().items() if key not in left_out}

    def describe(self) -> str:
        return described(self.method, self, skip={"method", *PRESENTATION, *RESOLVED_APART})

    @model_validator(mode="after")
    def _has_folds_to_repeat(self) -> Self:
        by_default = self.cross_fit == "auto" and self.gains_by_cross_fitting
        if self.repeats > 1 and not (by_default or isinstance(self.cross_fit, int)):
            raise SettingError("this needs random folds, as from `cross_fit: 5`.", "repeats")
        if self.repeats > 1 and self.bootstrap:
            raise SettingError("each resample has new folds already. Remove this.", "repeats")
        return self

    @model_validator(mode="after")
    def _valid_se(self) -> Self:
        if self.se == "classical" and not self.has_classical_se:
            raise SettingError(f"{self.method} has no classical SE. Use `robust`.", "se")
        if self.bootstrap and self.bootstrap_refusal:
            remedy = "Remove it; the method has an SE of its own."
            raise SettingError(f"{self.bootstrap_refusal} {remedy}", "bootstrap")
        if self.bootstrap == 1:
            raise SettingError(
                "give the number of resamples, such as 200; 0 for none.", "bootstrap"
            )
        return self
