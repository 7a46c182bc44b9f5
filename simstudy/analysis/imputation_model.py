"""What imputation must know of the analysis, so as not to work against its models."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from simstudy.config.model import Config
from simstudy.config.requests import listed
from simstudy.core.data import FITTED_SCORE
from simstudy.core.seeds import digest
from simstudy.estimands.outcome import Outcome
from simstudy.estimators.missing import Missing
from simstudy.formula.terms import Factor, Formula, expand
from simstudy.learners.base import Learner
from simstudy.learners.gam import Gam
from simstudy.learners.glm import GeneralisedLinear
from simstudy.reading.origins import Origin

REVISION = 3
"""Raise this when imputed values change."""
Product = tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class ImputationModel:
    """The terms with which to impute. By default, main terms alone.

    outcome: for the outcome's columns beside the data's own, such as a cost or a time.
    compatible: whether a covariate's imputations follow the curves that it has in the terms.
    terms: those of any model's formula, beyond the main terms.
    splines, products: whether some model takes them of all covariates, or is free to.
    origins: how `derive` made the columns.
    """

    outcome: Outcome | None = None
    compatible: bool = False
    terms: tuple[Product, ...] = ()
    splines: bool = False
    products: bool = False
    origins: Mapping[str, Origin] = field(default_factory=dict)

    @classmethod
    def of(
        cls, config: Config, missing: Missing | None, origins: Mapping[str, Origin] | None = None
    ) -> "ImputationModel":
        """Gather the terms of all the config's models, whichever of them are selected to run."""
        if missing is None or not missing.imputations:
            return cls(config.outcome)
        if missing.terms == "main":
            return cls(config.outcome, origins=origins or {})
        learners = [
            learner
            for entry in listed(config)
            for model in entry.request.models.values()
            for _, learner in model.walk()
        ]
        terms = {term for learner in learners for term in _terms_of(learner, config)}
        flexible = any(not each.parametric and not each.members() for each in learners)
        return cls(
            config.outcome,
            compatible=True,
            terms=tuple(sorted(terms, key=lambda term: (len(term), repr(term)))),
            splines=flexible or any(isinstance(each, Gam) for each in learners),
            products=flexible
            or any(isinstance(each, GeneralisedLinear) and each.pairwise for each in learners),
            origins=origins or {},
        )

    def content(self) -> list[Any]:
        """Its part of a store key. A study's replicates have no `origins`."""
        terms = digest(repr(self.terms))
        return [
            REVISION,
            self.outcome.model_dump(exclude_none=True) if self.outcome else None,
            self.compatible,
            terms,
            self.splines,
            self.products,
        ]


def _terms_of(learner: Learner, config: Config) -> Iterator[Product]:
    for formula in (value for _, value in learner if isinstance(value, Formula)):
        terms = expand(formula, config.covariates, config.treatment.column or None)
        for positions in terms.products:
            first, *others = term = sorted((terms.factors[at] for at in positions), key=repr)
            if any(FITTED_SCORE in factor.expression.names for factor in term):
                continue  # it is fitted after imputation
            if others or first.kind != "plain" or first.column is None:
                yield tuple(term)
