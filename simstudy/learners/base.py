"""What a learner is given, and what it gives back."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import field, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Protocol, runtime_checkable

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from simstudy.core.data import Floats, Ints, Table, is_binary, is_finite
from simstudy.core.errors import FitError, Location
from simstudy.core.means import SeForm
from simstudy.core.phrases import Phrased
from simstudy.core.records import record
from simstudy.core.seeds import Seed, digest
from simstudy.core.settings import Method, described
from simstudy.formula.design import Design
from simstudy.formula.periods import Period, terms_in
from simstudy.formula.terms import Formula, FormulaSetting, Terms, expand


@record
class Task:
    """What a learner is asked to do: predict `target` from `table`.

    `predictors` are the main terms of a model without a formula. `treatment` is set for a pooled
    outcome model, and then enters any formula that lacks it.
    """

    table: Table
    target: Floats
    predictors: tuple[str, ...]
    seed: Seed
    treatment: str | None = None
    weights: Floats | None = None
    """Each row's weight in the loss, if they differ."""

    @property
    def relative_weights(self) -> Floats | None:
        """The weights scaled to a mean of 1, so that their units change no penalty or leaf size."""
        return None if self.weights is None else self.weights / self.weights.mean()

    period: Period | None = None
    """Where the treatment changes over time, the period that a formula is spelt out for."""
    holds_risks: bool = False
    """Whether the target is the chance of a 0/1 outcome, to be modelled as that outcome is."""

    def terms(self, formula: Formula | None) -> Terms:
        if self.period is None or formula is None:
            return expand(formula, self.predictors, self.treatment)
        return terms_in(self.period, formula, self.predictors, self.treatment)

    def design(self, formula: Formula | None, pairwise: bool = False) -> Design:
        """The model's columns, without an intercept."""
        return Design.fit(self.terms(formula), self.table, pairwise)

    def take(self, rows: Ints, **changes: Any) -> "Task":
        """The task for some of its rows, with any other fields changed too."""
        table, target = self.table.take(rows), self.target[rows]
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, table=table, target=target, weights=weights, **changes)


class Influence(Protocol):
    """How each fitted row moves a parametric model's coefficients, and so whatever it predicts."""

    def on(self, table: Table, derivatives: Floats, se: SeForm) -> Floats:
        """Each fitted row's influence on an estimate with these derivatives in `predict(table)`.

        The last axis of `derivatives` is the table's rows, and that of the result the fitted rows.
        """

    def leverage(self) -> Floats:
        """Each fitted row's share in its own prediction; with clusters, its cluster's share."""


@runtime_checkable
class TargetInfluence(Protocol):
    """The influence of a model whose target may itself be an estimate."""

    def in_target(self, table: Table, derivatives: Floats) -> Floats:
        """From an estimate's derivatives in `predict(table)` to those in the fitted target."""


@record
class Fit:
    """A fitted model.

    flags: reasons to count a result that uses this fit apart from the clean ones.
    details: what the fit chose, such as a number of trees.
    refit: fits new rows with those choices kept, where a bootstrap can save work by it.
    influence: for a parametric model, its sampling error.
    """

    predict: Callable[[Table], Floats]
    flags: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    refit: "Fitter | None" = None
    influence: Influence | None = None


Fitter = Callable[[Task], Fit]


def columns_named_in(options: Method) -> Iterator[tuple[Location, str]]:
    for key, value in options:
        if isinstance(value, Formula):
            yield from (((key,), name) for name in value.names)
        elif key == "folds" and isinstance(value, str):
            yield (key,), value


def finite(predictions: Floats) -> Floats:
    if not is_finite(predictions):
        raise FitError("some predictions are not finite numbers")
    return predictions


class Learner(Phrased):
    """The options of a learner, and the function that fits it."""

    learner: str
    formula: FormulaSetting | None = None
    """The model's terms; by default the covariates."""
    per_arm: bool = False
    """Fit an outcome model in each arm apart."""

    gives_probabilities: ClassVar[bool] = False
    """Whether predictions of a 0/1 target stay within [0, 1]."""

    option_words: ClassVar[Mapping[str, str]] = {
        "formula": "the terms {}",
        "per_arm": "a separate fit in each arm",
        "folds": "cross-validation (folds: {})",
        "settings": "the settings {}",
        "search": "a cross-validated search of {}",
    }

    @abstractmethod
    def fit(self, task: Task) -> Fit: ...

    def content(self) -> dict[str, Any]:
        return {**super().content(), "learner": self.learner}

    def describe(self) -> str:
        """The learner and its chosen options, for reports."""
        return described(self.learner, self, skip={"learner"})

    def phrase(self, target: Floats | None = None) -> str:
        """The learner and its options, to follow "estimated by"."""
        phrase = self._phrase(f"the learner {self.learner}", {"learner", "code"})
        return phrase.replace("{regression}", self.regression_words(target))

    def regression_words(self, target: Floats | None) -> str:
        """The words for `{regression}`, in a learner whose family depends on its target."""
        if target is None:
            return "linear or logistic regression"
        return "logistic regression" if is_binary(target) else "linear regression"

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that decides its predictions on given rows."""
        return digest({**self.content(), "per_arm": None})

    @property
    def parametric(self) -> bool:
        """Whether its fits know their influence. A learner that is not parametric is flexible."""
        return False

    @property
    def tuned_once(self) -> bool:
        """Whether a study should search on one data set, and use that fit's `refit` for all."""
        return False

    def check_takes_weights(self) -> None:
        """Raises InputError if its fit cannot weight the rows."""

    def check_target(self, target: Floats) -> None:
        """Raises FitError if it cannot model values like these, whatever the predictors."""

    def members(self) -> "Mapping[Location, Learner]":
        """The learners that this one wraps, by their place among its options."""
        return {}

    def named_columns(self) -> Iterator[tuple[Location, str]]:
        """The columns that its own options name, each with the option's place."""
        return columns_named_in(self)

    def walk(self, *location: str | int) -> "Iterator[tuple[Location, Learner]]":
        """This learner and all within it."""
        yield location, self
        for place, member in self.members().items():
            yield from member.walk(*location, *place)


def _validate_member(given: Any, info: ValidationInfo) -> Learner:
    """The registry imports the learners, so it hands them its validator through the context."""
    assert info.context is not None
    return info.context["validate_learner"](given, info)  # type: ignore[no-any-return]


Member = Annotated[Learner, PlainValidator(_validate_member), PlainSerializer(Learner.content)]
"""A learner among the options of another."""
