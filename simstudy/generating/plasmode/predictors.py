"""Each cohort row's linear predictor, from a model of the real data or from coefficients."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from simstudy.core.data import Floats, Table, is_binary
from simstudy.core.errors import FitError, SettingError, unknown
from simstudy.core.seeds import Seed
from simstudy.formula.expression import Expression
from simstudy.formula.syntax import Name, parse, substituted
from simstudy.generating.plasmode.settings import Dependence
from simstudy.generating.roots import root
from simstudy.learners.base import Task, finite
from simstudy.learners.glm import Glm
from simstudy.learners.per_arm import fitter_of
from simstudy.reading.sheet import key

DEFAULT_MODEL = Glm(learner="glm")
LEAST_RISK = 1e-6
"""Fitted probabilities are kept this far from 0 and 1, so that they have a logit."""


@dataclass(frozen=True, eq=False)
class RealData:
    """The cohort, and the names that its treatment and outcome have or will have."""

    table: Table
    treatment: str
    outcome: str
    seed: Seed
    time: str | None = None
    cause: int | None = None


@dataclass(frozen=True, eq=False)
class Predictor:
    """Each row's linear predictor without treatment, up to a constant."""

    values: Floats
    text: str
    residuals: Floats | None = None
    flags: tuple[str, ...] = ()


def linear_predictor(
    spec: Dependence, causes: tuple[str, ...], real: RealData, target: str, binary: bool
) -> Predictor:
    if not spec.fitted:
        return _from_coefficients(spec, causes, real.table, real.seed.child(key(target)))
    table, learner = real.table, spec.model or DEFAULT_MODEL
    treatment = None if target == real.treatment else real.treatment
    task = Task(table, table[target], causes, real.seed.child(key(target)), treatment)
    try:
        fit = fitter_of(learner, learner.per_arm)(task)
        # The real effect is fitted so that it can be left out.
        values = finite(fit.predict(table.assign(real.treatment, np.zeros(table.n))))
        residuals = None if binary else table[target] - finite(fit.predict(table))
    except FitError as error:
        raise SettingError(f"this cannot be fitted to the real data: {error}.", "model") from None
    text = f"{learner.describe()}, fitted to the real {target}"
    if treatment:
        text += " and predicted without treatment"
    return Predictor(
        logit(values.clip(LEAST_RISK, 1 - LEAST_RISK)) if binary else values,
        f"the logit of {text}" if binary else text,
        None if residuals is None else residuals - residuals.mean(),
        tuple(f"The model fitted to the real {target} was flagged: {flag}." for flag in fit.flags),
    )


def _from_coefficients(
    spec: Dependence, causes: Sequence[str], table: Table, seed: Seed
) -> Predictor:
    given = {key(name): value for name, value in spec.coefficients.items()}
    total, names, terms = np.zeros(table.n), [], []
    for name, values in _terms(table, causes):
        names.append(name)
        coefficient = given.get(key(name), 0.0)
        if spec.range and key(name) not in given:
            unit = 1.0 if is_binary(values) else float(values.std()) or math.inf
            coefficient = seed.child(key(name)).generator().uniform(*spec.range) / unit
        if coefficient:
            total += coefficient * values
            terms.append(f"{coefficient:.4g}*{name}")
    for name in spec.coefficients:
        if key(name) not in map(key, names):
            problem = unknown("term among the groups that affect it:", name, names)
            raise SettingError(problem, "coefficients", name)
    return Predictor(total, " + ".join(terms) or "0")


def _terms(table: Table, names: Sequence[str]) -> Iterator[tuple[str, Floats]]:
    for name in names:
        if name not in table.levels:
            yield name, table[name]
        for code, level in enumerate(table.levels.get(name, ())):
            yield f"{name} = {level}", (table[name] == code).astype(float)


def shifted(predictor: Predictor, mean: Callable[[Floats], float], target: float) -> Predictor:
    """Add to the predictor the intercept that makes `mean` of it equal `target`."""
    shift = root(lambda shift: mean(predictor.values + shift) - target)
    if math.isnan(shift):
        raise SettingError(f"no intercept gives a mean of {target:g}. Choose a smaller effect.")
    text = f"{shift:.4g} + {predictor.text}".replace("+ -", "- ")
    return replace(predictor, values=predictor.values + shift, text=text)


def with_treatment(template: str, real: RealData) -> Expression:
    """Parse a template in which `{A}` stands for the treatment.

    The treatment's name is the user's text, so is never parsed.
    """
    tree = substituted(parse(template.format(A="A")), {"A": Name(real.treatment)})
    return Expression.checked(tree, template.format(A=real.treatment))
