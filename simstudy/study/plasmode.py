"""Turn a `plasmode` block into ordinary variables.

Each row's linear predictors are worked out once, and become columns of the cohort.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from simstudy.config.model import Config
from simstudy.config.names import expanded
from simstudy.config.plasmode import GROUPS, Dependence, DrawnOutcome, Group, Plasmode
from simstudy.config.requests import DEFAULT_Q
from simstudy.core.data import Floats, Table, is_binary
from simstudy.core.errors import FitError, SettingError, located, unknown
from simstudy.core.seeds import Seed, digest
from simstudy.formula.expression import Expression
from simstudy.formula.syntax import Name, parse, substituted
from simstudy.generating.distributions import Bernoulli, Computed, Normal, Variable
from simstudy.generating.population import Population
from simstudy.generating.process import Process
from simstudy.generating.synthetic import solve_intercept
from simstudy.learners.base import Task, finite
from simstudy.learners.per_arm import fitter_of
from simstudy.reading.sheet import key

TREATMENT_LOGIT, BASELINE, RESIDUAL = "plasmode_logit_g", "plasmode_baseline", "plasmode_residual"
LEAST_RISK = 1e-6
"""Fitted probabilities are kept this far from 0 and 1, so that they have a logit."""
KEPT_TREATMENT = (
    "Each row keeps its real treatment, so its true propensity is 0 or 1, and weighting may look "
    "biased when it is not."
)

Groups = Mapping[str, Sequence[str]]


def groups_of(config: Config, available: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The columns of each group: first those that are named, then those that are counted."""
    spec, roles = _block(config), (config.treatment.column, config.outcome.main)
    asked: dict[str, Group] = {name: getattr(spec, name) or Group() for name in GROUPS}
    spelt = {key(name): name for name in config.covariates}
    groups, owners = {}, dict.fromkeys(map(key, roles), "the treatment or the outcome")
    for group, members in asked.items():
        with located("generate", "plasmode", group):
            named = expanded(members.names, available, roles)
            groups[group] = tuple(spelt.get(key(name), name) for name in named)
            for name in named:
                if (owner := owners.setdefault(key(name), f"among the {group}")) != (
                    f"among the {group}"
                ):
                    raise SettingError(f"{name} is already {owner}. Remove it here.")
    free = set(map(key, available)) - set(owners)
    pool = [name for name in config.covariates if key(name) in free]
    pool.sort(key=lambda name: _seed(spec).child("group", key(name)).integer())
    for group, members in asked.items():
        if members.count > len(pool):
            raise SettingError(
                f"this asks for {members.count} covariates, and {len(pool)} are left to choose "
                "from. Ask for fewer, or list more under `covariates`.",
                *("generate", "plasmode", group),
            )
        groups[group] += tuple(sorted(pool[: members.count]))
        del pool[: members.count]
    if spec.confounders is None:
        groups["confounders"] = tuple(sorted(pool))
    return groups


def real_columns(config: Config, available: Sequence[str]) -> list[str]:
    """Whichever of the real treatment and outcome a model, or a default, rests on."""
    treatment, outcome = _block(config).treatment, _block(config).outcome
    of_treatment = treatment.fitted or not treatment.prevalence or outcome.fitted
    of_outcome = outcome.fitted or (outcome.rate is None and outcome.mean is None)
    wanted = {}
    if of_treatment:
        wanted[config.treatment.column] = "treatment", "`prevalence`"
    if of_outcome:
        wanted[config.outcome.main] = "outcome", "`rate` or `mean`"
    for name, (role, target) in wanted.items():
        if key(name) not in map(key, available):
            raise SettingError(
                f"{unknown('column', name, available)} To do without a real {role}, give "
                f"`generate.plasmode` coefficients in place of models, and {target}.",
                role,
            )
    return list(wanted)


@dataclass(frozen=True, eq=False)
class _Real:
    """The cohort, and the names that its treatment and outcome have or will have."""

    table: Table
    treatment: str
    outcome: str
    seed: Seed


@dataclass(frozen=True, eq=False)
class _Predictor:
    """Each row's linear predictor without treatment, up to a constant."""

    values: Floats
    text: str
    residuals: Floats | None = None
    flags: tuple[str, ...] = ()


def prepared(config: Config, groups: Groups, population: Population) -> tuple[Config, Process]:
    """The config with the treatment and the outcome among its `variables`, and their process."""
    spec, table = _block(config), population.table
    real = _Real(table, config.treatment.column, config.outcome.main, _seed(spec))
    variables: dict[str, Variable] = {}
    predictors: dict[str, _Predictor] = {}
    if spec.treatment.observed:
        g = table[real.treatment]
    else:
        with located("generate", "plasmode", "treatment"):
            predictors[TREATMENT_LOGIT] = _treatment(spec, groups, real)
        g = expit(predictors[TREATMENT_LOGIT].values)
        chance = _expression(f"expit({TREATMENT_LOGIT})", real)
        variables[real.treatment] = Bernoulli.model_construct(distribution="bernoulli", p=chance)
    with located("generate", "plasmode", "outcome"):
        predictors[BASELINE], variables[real.outcome] = _outcome(spec.outcome, groups, real, g)
    residuals = predictors[BASELINE].residuals
    members = {name: list(columns) for name, columns in groups.items()}
    population = Population(
        table,
        digest([population.digest, spec.content(), members]),
        {name: predictor.values for name, predictor in predictors.items()},
        {} if residuals is None or spec.outcome.sd else {RESIDUAL: residuals},
        (
            *population.equations,
            *(f"{name}: {', '.join(columns)}" for name, columns in groups.items() if columns),
            *(f"{name} = {predictor.text}" for name, predictor in predictors.items()),
        ),
        (
            *population.notes,
            *[KEPT_TREATMENT] * spec.treatment.observed,
            *(flag for predictor in predictors.values() for flag in predictor.flags),
        ),
    )
    assert config.generate is not None
    generate = config.generate.model_copy(
        update={"plasmode": None, "variables": variables | config.generate.variables}
    )
    process = Process(generate, population=population)
    return config.model_copy(update={"generate": generate}), process


def _treatment(spec: Plasmode, groups: Groups, real: _Real) -> _Predictor:
    causes = (*groups["confounders"], *groups["instruments"])
    predictor = _predictor(spec.treatment, causes, real, real.treatment, binary=True)
    prevalence = spec.treatment.prevalence or float(real.table[real.treatment].mean())
    return _shifted(predictor, lambda values: expit(values).mean(), prevalence)


def _outcome(
    spec: DrawnOutcome, groups: Groups, real: _Real, g: Floats
) -> tuple[_Predictor, Variable]:
    binary = _is_event(spec, real)
    causes = (*groups["confounders"], *groups["risk_factors"])
    predictor = _predictor(spec, causes, real, real.outcome, binary)
    if spec.odds_ratio:
        text = f"expit({BASELINE} + log({spec.odds_ratio!r})*{{A}})"
    elif binary:
        text = f"min(max(expit({BASELINE}) + {spec.difference!r}*{{A}}, 0), 1)"
    else:
        text = f"{BASELINE} + {spec.difference!r}*{{A}}"
    mean = _expression(text, real)

    def overall(values: Floats) -> float:
        arms = ({BASELINE: values, real.treatment: np.array(arm)} for arm in (0.0, 1.0))
        y0, y1 = (mean.evaluate(Table(columns, real.table.ids)) for columns in arms)
        return float(np.mean(y0 + g * (y1 - y0)))

    target = spec.rate or spec.mean
    predictor = _shifted(
        predictor, overall, float(real.table[real.outcome].mean()) if target is None else target
    )
    if binary:
        return predictor, Bernoulli.model_construct(distribution="bernoulli", p=mean)
    if spec.sd:
        sd = Expression.parse(repr(spec.sd))
        return predictor, Normal.model_construct(distribution="normal", mean=mean, sd=sd)
    if predictor.residuals is None:
        raise SettingError("without a fitted model there are no residuals. Give the noise's `sd`.")
    value = _expression(f"{text} + {RESIDUAL}", real)
    return predictor, Computed.model_construct(distribution="computed", value=value)


def _is_event(spec: DrawnOutcome, real: _Real) -> bool:
    said = bool(spec.odds_ratio or spec.rate)
    if real.outcome not in real.table.columns:
        return said
    binary = is_binary(real.table[real.outcome])
    if said and not binary:
        raise SettingError(
            f"`odds_ratio` and `rate` are for a 0/1 outcome, and {real.outcome} has other values. "
            "Use `difference` and `mean`."
        )
    return binary and not spec.sd and spec.mean is None


def _predictor(
    spec: Dependence, causes: tuple[str, ...], real: _Real, target: str, binary: bool
) -> _Predictor:
    if not spec.fitted:
        return _from_coefficients(spec, causes, real.table, real.seed.child(key(target)))
    table, learner = real.table, spec.model or DEFAULT_Q
    treatment = None if target == real.treatment else real.treatment
    task = Task(table, table[target], causes, real.seed.child(key(target)), treatment)
    try:
        fit = fitter_of(learner, learner.per_arm)(task)
        # The real effect is fitted so that it can be left out.
        values = finite(fit.predict(table.assign(real.treatment, np.zeros(table.n))))
        residuals = None if binary else table[target] - finite(fit.predict(table))
    except FitError as error:
        raise SettingError(f"this cannot be fitted to the real data: {error}.", "model") from None
    return _Predictor(
        logit(values.clip(LEAST_RISK, 1 - LEAST_RISK)) if binary else values,
        f"{'the logit of ' * binary}{learner.describe()}, fitted to the real {target}"
        + " and predicted without treatment" * bool(treatment),
        None if residuals is None else residuals - residuals.mean(),
        tuple(f"The model fitted to the real {target} was flagged: {flag}." for flag in fit.flags),
    )


def _from_coefficients(
    spec: Dependence, causes: Sequence[str], table: Table, seed: Seed
) -> _Predictor:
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
    return _Predictor(total, " + ".join(terms) or "0")


def _terms(table: Table, names: Sequence[str]) -> Iterator[tuple[str, Floats]]:
    for name in names:
        if name not in table.levels:
            yield name, table[name]
        for code, level in enumerate(table.levels.get(name, ())):
            yield f"{name} = {level}", (table[name] == code).astype(float)


def _shifted(predictor: _Predictor, mean: Callable[[Floats], float], target: float) -> _Predictor:
    shift = solve_intercept(lambda shift: mean(predictor.values + shift), target)
    if math.isnan(shift):
        raise SettingError(f"no intercept gives a mean of {target:g}. Choose a smaller effect.")
    text = f"{shift:.4g} + {predictor.text}".replace("+ -", "- ")
    return replace(predictor, values=predictor.values + shift, text=text)


def _expression(template: str, real: _Real) -> Expression:
    """`{A}` stands for the treatment, whose name is the user's text and so is never parsed."""
    tree = substituted(parse(template.format(A="A")), {"A": Name(real.treatment)})
    return Expression.checked(tree, template.format(A=real.treatment))


def _block(config: Config) -> Plasmode:
    assert config.generate is not None
    assert config.generate.plasmode is not None
    return config.generate.plasmode


def _seed(spec: Plasmode) -> Seed:
    return Seed("plasmode").child(spec.seed)
