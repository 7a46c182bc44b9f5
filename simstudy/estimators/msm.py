"""Marginal structural models."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, ClassVar, Literal

import numpy as np

from simstudy.core.data import Data, Floats, Ints, Table, is_finite
from simstudy.core.errors import FitError
from simstudy.core.means import Means
from simstudy.core.sampling import Sampling
from simstudy.core.settings import AnyCase
from simstudy.estimands.base import Estimand
from simstudy.estimators.base import Role
from simstudy.estimators.fits import POOLED_DEFAULT, Fits
from simstudy.estimators.over_periods.models import with_models
from simstudy.estimators.over_periods.weights import PeriodWeights
from simstudy.estimators.weighted import WeightedEstimator
from simstudy.formula.design import Design
from simstudy.formula.expression import Expression
from simstudy.formula.periods import PERIOD
from simstudy.formula.syntax import Call, Name, Node
from simstudy.formula.terms import Factor, Formula, FormulaSetting, Terms, expand
from simstudy.learners.base import Learner, Task
from simstudy.learners.glm import Logistic
from simstudy.learners.solved_glm import SolvedGlm
from simstudy.periods.histories import Histories
from simstudy.periods.timeline import Decision, Timeline


class Msm(WeightedEstimator):
    """A regression of the outcome on the history of treatment, with inverse probability weights.

    A weight is the product over periods of P(A | earlier A) / P(A | the whole history), and of the
    same for staying uncensored (Robins, Hernan and Brumback 2000). The model is logistic for a 0/1
    outcome. For an event it is of the hazard, with an intercept for each period.
    """

    terms: FormulaSetting | None = None
    """The model's terms; by default `cumsum(A)`. The estimate is the coefficient of the first."""
    weights: Annotated[Literal["stabilised", "unstabilised", "none"], AnyCase] = "stabilised"
    """`unstabilised` has no numerator. `none` makes it an ordinary regression, for comparison."""

    uses = ("g",)
    gives_coefficient = True
    options_over_periods = ("terms", "weights", "truncate")
    needs_periods = True
    proper_name = "MSM"
    words = "a marginal structural model, fitted with inverse probability weights"
    option_words: ClassVar[Mapping[str, str]] = {
        "weights=none": "no weights, which makes it an ordinary regression",
        "weights": "{} weights",
    }

    def roles(self, estimand: Estimand) -> tuple[Role, ...]:
        return () if self.weights == "none" else self.uses

    def refusal_over(self, timeline: Timeline) -> str | None:
        named = self.terms.names if self.terms and self._weighs else ()
        for name in named:
            is_late = timeline.position(name) > timeline.position(f"{timeline.treatment}1")
            is_treatment = name in (timeline.treatment, *timeline.columns(timeline.treatment))
            if not is_treatment and (is_late or name in timeline.varying):
                return f"treatment may change {name}, so it cannot be among the `terms` of an msm."
        return None

    def estimate(self, data: Data, fits: Fits) -> Means:
        assert isinstance(data, Histories)
        below = PeriodWeights.of(data, fits, self.truncate)
        numerators = _numerators(data, fits) if self.weights == "stabilised" else {}
        above = PeriodWeights.of(data, fits, models=numerators)
        records = _records(data)
        weights = [
            below.after(last)[rows] / above.after(last)[rows] * data.sampling_weights[rows]
            for last, rows in records.items()
        ]
        people, all_weights = np.concatenate(list(records.values())), np.concatenate(weights)
        model = self._fitted(data, fits, records, all_weights)
        if not model.solution.kept[1]:
            raise FitError("the model's first term does not vary")
        value, of_records = model.coefficient(1, fits.se or "stacked")
        influence = np.bincount(people, of_records, data.n).astype(float)
        if fits.stacks:
            by_decision = _by_decision(records, of_records, data.n)
            influence += below.influence_by_decision(by_decision)
            influence -= above.influence_by_decision(by_decision)
        leverage = np.zeros(data.n)
        if fits.se == "corrected":
            np.maximum.at(leverage, people, model.leverage())
        spread = {"mean": float(all_weights.mean()), "most": float(all_weights.max())}
        flags, details = model.as_fit().flags, {"weights": spread} if self._weighs else {}
        means = Means(np.array([value]), influence[None], leverage, flags=flags, details=details)
        heaviest = np.zeros(data.n)  # each person's, for the degrees of freedom
        np.maximum.at(heaviest, people, all_weights)
        return with_models(replace(means, weights=heaviest), below.models)

    @property
    def _weighs(self) -> bool:
        return self.weights != "none"

    def _fitted(
        self, data: Histories, fits: Fits, records: dict[Decision, Ints], weights: Floats
    ) -> SolvedGlm:
        timeline = data.timeline
        formula = self.terms or Formula(Call("cumsum", (Name(timeline.treatment),)))
        terms, table = _as_records(expand(formula, data.measured, None), data, records)
        outcomes = timeline.columns(timeline.outcome)
        y = np.concatenate(
            [data[y][rows] for y, rows in zip(outcomes, records.values(), strict=True)]
        )
        design = Design.fit(terms, table)
        if len(design.term_columns(table)[0]) != 1:
            raise FitError("the model's first term must have one coefficient")
        task = Task(table, y, (), fits.seed, weights=weights)
        return SolvedGlm.of(POOLED_DEFAULT.family(y), task, design)


def _numerators(data: Histories, fits: Fits) -> dict[str, Learner]:
    """The models of treatment and of censoring given the latest treatment alone."""
    timeline, treatment = data.timeline, Name(data.timeline.treatment)
    previous = Call("lag", (treatment,))
    censoring_is_first = timeline.decisions[0].is_censoring
    latest = {"g": previous, "c": previous if censoring_is_first else treatment}
    return {role: _logistic_on(tree) for role, tree in latest.items() if role in fits.models}


@lru_cache(maxsize=16)
def _logistic_on(tree: Node) -> Logistic:
    return Logistic.model_construct(learner="logistic", formula=Formula(tree))


def _records(data: Histories) -> dict[Decision, Ints]:
    """For each of the outcome's columns, the last decision before it and who has a value of it."""
    timeline, records = data.timeline, {}
    for column in timeline.columns(timeline.outcome):
        last = [each for each in data.decisions if each.position < timeline.position(column)][-1]
        records[last] = np.flatnonzero(data.at_risk(last) & data.uncensored(last))
    return records


def _as_records(
    terms: Terms, data: Histories, records: dict[Decision, Ints]
) -> tuple[Terms, Table]:
    """The terms with an intercept for each period, and a table with a column for each factor."""
    timeline = data.timeline
    periods = [each.period for each in records]
    written = [*terms.factors, Factor(Expression(Name(PERIOD)), "categorical")]
    columns, factors = {}, []
    for index, factor in enumerate(written):
        spelt = [period.expression(factor.expression) for period in periods]
        levels = {data.levels.get(Factor(each).column or "") for each in spelt if each.names}
        if len(levels) > 1:
            raise FitError("a categorical term must have the same levels in every period")
        kind = "categorical" if any(levels) else factor.kind
        parts = (
            _values(each, data)[rows] for each, rows in zip(spelt, records.values(), strict=True)
        )
        columns[f"x{index}"] = np.concatenate(list(parts))
        factors.append(replace(factor, expression=Expression(Name(f"x{index}")), kind=kind))
    intercepts = [(len(factors) - 1,)] if timeline.has_events else []
    people = np.concatenate(list(records.values()))
    clusters = people if data.sampling.clusters is None else data.sampling.clusters[people]
    table = Table(columns, people, sampling=Sampling(clusters=clusters))
    return Terms(tuple(factors), (*terms.products, *intercepts)), table


def _values(expression: Expression, data: Histories) -> Floats:
    column = Factor(expression).column
    values = data[column] if column else expression.column(data)
    if not is_finite(values):
        raise FitError(f"the term {expression.text} is not a finite number in every row")
    return values


def _by_decision(records: dict[Decision, Ints], values: Floats, n: int) -> dict[Decision, Floats]:
    """The records' values, with one for each person under each decision."""
    parts = np.split(values, np.cumsum([len(rows) for rows in records.values()])[:-1])
    pairs = zip(records.items(), parts, strict=True)
    return {last: np.bincount(rows, part, n).astype(float) for (last, rows), part in pairs}
