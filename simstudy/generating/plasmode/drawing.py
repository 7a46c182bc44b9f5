"""Turn a `plasmode` block into a process with ordinary variables.

Each row's linear predictors are worked out once, and become columns of the cohort.
"""

from collections.abc import Sequence

from scipy.special import expit

from simstudy.core.errors import SettingError, located, unknown
from simstudy.core.seeds import digest
from simstudy.generating.discrete import Bernoulli
from simstudy.generating.plasmode.groups import Groups
from simstudy.generating.plasmode.outcomes import BASELINE, RESIDUAL, drawn_outcome
from simstudy.generating.plasmode.predictors import (
    Predictor,
    RealData,
    linear_predictor,
    shifted,
    with_treatment,
)
from simstudy.generating.plasmode.settings import Generation, Plasmode
from simstudy.generating.plasmode.times import drawn_times
from simstudy.generating.population import SourceCohort
from simstudy.generating.process import Process
from simstudy.generating.variable import Variable
from simstudy.reading.sheet import key

TREATMENT_LOGIT = "plasmode_logit_g"
KEPT_TREATMENT = (
    "Each row keeps its real treatment, so its true propensity is 0 or 1, and weighting may look "
    "biased when it is not."
)


def real_columns(spec: Plasmode, roles: Sequence[str], available: Sequence[str]) -> list[str]:
    """Which of the real treatment and outcome are needed, for a model or for a default."""
    treatment, outcome = spec.treatment, spec.outcome
    fitted = outcome.fitted or outcome.hazard_ratio  # a baseline hazard is always the real one
    of_treatment = treatment.fitted or not treatment.prevalence or fitted
    of_outcome = fitted or (outcome.rate is None and outcome.mean is None)
    wanted = {}
    if of_treatment:
        wanted[roles[0]] = "treatment", "`prevalence`"
    if of_outcome:
        wanted |= dict.fromkeys(roles[1:], ("outcome", "`rate` or `mean`"))
    for name, (role, target) in wanted.items():
        if key(name) not in map(key, available):
            remedy = (
                f"To do without a real {role}, give `generate.plasmode` coefficients in place of "
                f"models, and {target}."
            )
            if outcome.hazard_ratio:
                remedy = "A time to an event is drawn from models of the real one."
            raise SettingError(f"{unknown('column', name, available)} {remedy}", role)
    return list(wanted)


def plasmode_process(
    generation: Generation,
    roles: Sequence[str],
    groups: Groups,
    population: SourceCohort,
    cause: int | None = None,
) -> Process:
    """The process that draws `roles`, ahead of any `variables`: treatment, outcome, any time."""
    spec, table = generation.plasmode, population.table
    assert spec is not None
    real = RealData(table, roles[0], roles[1], spec.stream, roles[2] if roles[2:] else None, cause)
    variables: dict[str, Variable] = {}
    predictors: dict[str, Predictor] = {}
    if spec.treatment.observed:
        g = table[real.treatment]
    else:
        with located("generate", "plasmode", "treatment"):
            predictors[TREATMENT_LOGIT] = _treatment(spec, groups, real)
        g = expit(predictors[TREATMENT_LOGIT].values)
        chance = with_treatment(f"expit({TREATMENT_LOGIT})", real)
        variables[real.treatment] = Bernoulli.model_construct(distribution="bernoulli", p=chance)
    with located("generate", "plasmode", "outcome"):
        causes = (*groups["confounders"], *groups["risk_factors"])
        if real.time:
            of_endings, times = drawn_times(spec.outcome, causes, real, g)
            predictors, variables = predictors | of_endings, variables | times
        else:
            of_outcome, variables[real.outcome] = drawn_outcome(spec.outcome, causes, real, g)
            predictors |= of_outcome
    residuals = predictors[BASELINE].residuals if BASELINE in predictors else None
    members = {name: list(columns) for name, columns in groups.items()}
    notes = [KEPT_TREATMENT] if spec.treatment.observed else []
    population = SourceCohort(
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
            *notes,
            *(flag for predictor in predictors.values() for flag in predictor.flags),
        ),
    )
    return Process(generation.starting_with(variables), population=population)


def _treatment(spec: Plasmode, groups: Groups, real: RealData) -> Predictor:
    causes = (*groups["confounders"], *groups["instruments"])
    predictor = linear_predictor(spec.treatment, causes, real, real.treatment, binary=True)
    prevalence = spec.treatment.prevalence or float(real.table[real.treatment].mean())
    return shifted(predictor, lambda values: expit(values).mean(), prevalence)
