"""An estimand as a config asks for it."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from simstudy.core.errors import InputError, SettingError, unknown
from simstudy.core.settings import AnyCase, Number, Positive, Settings, Several, Text
from simstudy.estimands.base import Estimand
from simstudy.estimands.registry import ESTIMANDS
from simstudy.formula.expression import Expression, ExpressionSetting
from simstudy.formula.terms import Formula, expand
from simstudy.learners.cox import Ties
from simstudy.weighting.populations import POPULATIONS


def _one_of(kind: str, registry: Mapping[str, object]) -> Any:
    def known(name: str) -> str:
        if name not in registry:
            raise SettingError(unknown(kind, name, registry))
        return name

    return AfterValidator(known)


def _each_once(values: tuple[float, ...]) -> tuple[float, ...]:
    if len(set(values)) < len(values):
        raise SettingError("list each value once.")
    return values


def _one_term(text: str) -> str:
    if len(expand(Formula.parse(text), (), None).products) != 1:
        raise InputError("name one term, such as X or A:X.")
    return text


def _a_number(value: Expression) -> Expression:
    value.check_names(())
    if not np.isfinite(value.evaluate()):
        raise InputError("this is not a finite number.")
    return value


TermText = Annotated[Text, AfterValidator(_one_term)]
StatedTruth = Annotated[ExpressionSetting, AfterValidator(_a_number)]
PopulationName = Annotated[str, AnyCase, _one_of("population", POPULATIONS)]
Thresholds = Annotated[Several[Annotated[Number, Field(ge=0)]], AfterValidator(_each_once)]
Times = Annotated[Several[Positive], AfterValidator(_each_once)]


class EstimandOptions(Settings):
    """An estimand's name, or these keys. Those left out are taken from the top level."""

    name: Annotated[str, AnyCase, _one_of("estimand", ESTIMANDS)]
    """Which estimand this is."""
    population: PopulationName | None = None
    """Whom it is for: `all`, `treated`, `controls`, `overlap` or `matched`."""
    thresholds: Thresholds = ()
    """For net benefit: what a QALY is worth."""
    at: Times = ()
    """For a time to an event: the times up to which it is taken."""
    ties: Annotated[Ties, AnyCase] | None = None
    """For a Cox model: `efron`, the default as in R, or `breslow`, as in Stata and SAS."""
    term: TermText | None = None
    """For a coefficient: whose it is, as in `X` or `A:X`; by default the treatment's."""
    truth: StatedTruth | None = None
    """In a study, its true value, instead of `truth.value` or the computed one."""

    shorthand = "name"

    @property
    def kind(self) -> type[Estimand]:
        return ESTIMANDS[self.name]

    @model_validator(mode="after")
    def _only_its_own_options(self) -> Self:
        own = self.kind.own_population
        if own and self.population not in (None, own.name):
            raise SettingError(f"{self.name} is always for {own.name}. Remove this.", "population")
        for option in ("thresholds", "at", "ties", "term"):
            if getattr(self, option) and option not in self.kind.options:
                raise SettingError(f"{self.name} does not take this. Remove it.", option)
        return self
