"""Checks between settings, each of which is valid alone."""

from dataclasses import replace

from simstudy.config.coefficients import check_coefficients
from simstudy.config.designs import SamplingColumns
from simstudy.config.estimands import check_estimands, truth_options
from simstudy.config.model import Config
from simstudy.config.names import with_patterns_expanded
from simstudy.config.oracle import check_oracle
from simstudy.config.requests import (
    Listed,
    columns_modelled,
    columns_used,
    listed,
    methods_in,
    model_location,
)
from simstudy.config.timeline import check_formula_in_time, check_learner_in_time
from simstudy.core.code import Code
from simstudy.core.errors import Location, SettingError, located, unknown
from simstudy.estimands.base import Estimand
from simstudy.estimators.base import Estimator
from simstudy.formula.syntax import Name, walk
from simstudy.formula.terms import EVERY_PREDICTOR, Formula, expand
from simstudy.generating.process import Process
from simstudy.learners.base import Learner
from simstudy.learners.hazard import HazardLearner
from simstudy.learners.mean import Mean
from simstudy.learners.mixed import Mixed
from simstudy.learners.oracle import Oracle
from simstudy.weighting.populations import ALL


def check_consistency(config: Config) -> None:
    if config.generate is None and config.data is None:
        raise SettingError("say where the data come from: add `generate` or `data`.")
    _check_roles(config)
    check_estimands(config)
    entries = listed(config)
    check_coefficients(config, entries)
    _check_truth(config, entries)
    _check_plasmode(config)
    _check_controls(config, entries)
    seen = set()
    for entry in entries:
        if (identity := (entry.scenario, entry.name, *entry.keys.values())) in seen:
            raise SettingError(
                f"this scenario already has an estimator named '{entry.name}'. Give one a `name`.",
                *entry.location,
            )
        seen.add(identity)
        if entry.request.missing and entry.request.missing.way == "full" and not config.generate:
            problem = "only a simulation study has the data before any value was hidden."
            raise SettingError(f"`missing: full`: {problem}", *entry.location)
        _check_request(config, entry)
    if config.generate and config.data is None:
        _check_generated_roles(config)
    if config.generate and not config.generate.function and config.data is None:
        spelt_out = with_patterns_expanded(config, [*config.generate.variables])
        check_generated_names(spelt_out, Process(config.generate))


def _check_generated_roles(config: Config) -> None:
    if config.treatment.treated not in (None, "1"):
        raise SettingError(
            "a generated treatment is 1 for the treated. To recode one, compute another variable, "
            "as in {value: \"arm == 'drug'\"}.",
            *("treatment", "treated"),
        )
    if lacks_covariates(config):
        raise SettingError("name the covariates to adjust for; [] means none.", "covariates")


def lacks_covariates(config: Config) -> bool:
    """Whether `covariates` is left out, so that some model would adjust for nothing."""

    def needs_them(method: Estimator | Learner) -> bool:
        if isinstance(method, Learner) and (method.members() or isinstance(method, Mean | Oracle)):
            return False
        options = dict(method)
        formulas = (options[key] for key in ("formula", "terms") if key in options)
        return any(each is None or Name(EVERY_PREDICTOR) in walk(each.tree) for each in formulas)

    unsaid = "covariates" not in config.model_fields_set
    return unsaid and any(needs_them(method) for _, method in methods_in(config))


def check_available(config: Config) -> None:
    """Make the checks that import libraries or run the user's code, which loading never does."""
    for place, method in methods_in(config):
        with located(*place):
            method.check_available()
            if config.sampling_weights and isinstance(method, Learner) and place[0] != "generate":
                method.check_takes_weights()


def check_model_sizes(config: Config) -> None:
    """Refuse a formula of too many terms, which shows only once `.` stands for the covariates."""
    for place, method in methods_in(config):
        for option, formula in method:
            if option in ("formula", "terms") and formula is not None:
                with located(*place, option):
                    expand(formula, config.covariates, None)


def code_in(config: Config) -> list[Code]:
    """All the user's code that running this config would load."""
    holders = [config.generate, *(method for _, method in methods_in(config))]
    found = (value for holder in holders for _, value in holder or () if isinstance(value, Code))
    return list(dict.fromkeys(found))


def check_generated_names(config: Config, process: Process) -> None:
    """Refuse a name that the process neither draws nor starts from."""
    variables, given = process.generate.variables, process.given
    with located("generate"):
        process.generate.check_names(given, config.parameters)
    truths = (truth_options(config, entry.request.estimand) for entry in listed(config))
    told = config.truth.potential_outcomes or all(each.value is not None for each in truths)
    for option in ("potential_outcomes", "censoring"):
        for index, name in enumerate(getattr(config.truth, option) or ()):
            if name not in variables and name not in given:
                problem = unknown("variable", name, [*variables, *given])
                raise SettingError(problem, "truth", option, index)
    # A function's other columns may respond to its treatment in ways that cannot be seen here.
    unseen = config.treatment.columns if process.generate.function else ()
    for name in (*config.outcome.columns, *unseen):
        if name in given and name not in variables and not told:
            raise SettingError(
                f"{name} is not drawn under `variables`, so the true effect cannot be computed. "
                "Add `truth: {potential_outcomes: [Y0, Y1]}` or `truth: {value: 0.4}`.",
                "outcome",
            )
    for name, place in columns_used(config).items():
        if name not in variables and name not in given:
            raise SettingError(unknown("variable", name, [*variables, *given]), *place)
    _check_hidden_values(config, process)


def _check_hidden_values(config: Config, process: Process) -> None:
    variables = process.generate.variables
    ways = {entry.request.missing for entry in listed(config)}
    for name in columns_modelled(config):
        if name in variables and variables[name].missing:
            place = ("generate", "variables", name, "missing")
            remedy = "`missing: drop` or `missing: {imputations: 5}`"
            if None in ways:
                raise SettingError(f"with missing values, a study needs {remedy}.", *place)
            if name not in config.outcome.columns and any(w and w.way == "weight" for w in ways):
                problem = "`missing: weight` is only for the outcome."
                raise SettingError(f"{problem} Use {remedy}.", *place)


def _check_roles(config: Config) -> None:
    """Refuse a column that has two roles."""
    roles = {config.treatment.column: "the treatment"}
    controls = enumerate(config.negative_controls)
    for place, name, role in [
        *((("outcome",), name, "an outcome") for name in config.outcome.columns),
        *((("covariates", i), name, "a covariate") for i, name in enumerate(config.covariates)),
        *((("negative_controls", i), each.main, "a negative control") for i, each in controls),
    ]:
        if name in roles:
            raise SettingError(f"{name} is already {roles[name]}. Remove it here.", *place)
        roles[name] = role
    design = SamplingColumns.of(config).named.items()
    for setting, name in (*design, *(("subgroups", name) for name in config.subgroups)):
        if name in (config.treatment.column, *config.outcome.columns):
            raise SettingError(f"{name} is already {roles[name]}. Remove it here.", setting)


def _check_truth(config: Config, entries: list[Listed]) -> None:
    options = config.truth
    if options.potential_outcomes and config.outcome.column is None:
        raise SettingError(
            "this is for a single outcome. Give `value` instead.", "truth", "potential_outcomes"
        )
    if options.censoring and config.outcome.time is None:
        raise SettingError("this is for a time to an event. Remove it.", "truth", "censoring")
    sharing: dict[int, set[Estimand]] = {}  # by the identity of the value that they share
    for estimand in (entry.request.estimand for entry in entries):
        if (value := truth_options(config, estimand).value) is not None:
            kinds = sharing.setdefault(id(value), set())
            kinds.add(replace(estimand, population=ALL))
            if len(kinds) > 1:
                raise SettingError(
                    "one value cannot be the truth of several estimands, terms, thresholds or "
                    "times. Let it be computed, or list each estimand with its own `truth`.",
                    *(("truth", "value") if value is options.value else ("estimand",)),
                )
        elif estimand.is_of_a_model and config.generate:
            problem = "a coefficient's true value cannot be computed."
            raise SettingError(f"{problem} State it, as in `truth: {{value: 0.5}}`.", "estimand")


def _check_plasmode(config: Config) -> None:
    generate, place = config.generate, ("generate", "plasmode")
    if generate and generate.function and config.data:
        raise SettingError(
            "the rows come from `data` or from this. Keep one.", "generate", "function"
        )
    if generate is None or generate.plasmode is None:
        return
    if config.data is None:
        raise SettingError("name the cohort to resample, as in `data: cohort.csv`.", *place)
    if config.treatment.reference:
        raise SettingError("this draws two arms. Name one with `treated`, not `reference`.", *place)
    if config.outcome.cost:
        raise SettingError("this draws a single outcome. Draw others under `variables`.", *place)
    if bool(config.outcome.time) != bool(generate.plasmode.outcome.hazard_ratio):
        raise SettingError(
            "the effect is `hazard_ratio` for a time to an event, and otherwise `difference` or "
            "`odds_ratio`.",
            *(*place, "outcome"),
        )
    for name in (config.treatment.column, *config.outcome.columns):
        if name in generate.variables:
            raise SettingError("`plasmode` draws this. Remove one.", "generate", "variables", name)
    for role, location, learner in generate.plasmode.models():
        _check_learner(config, learner, role, location)


def _check_controls(config: Config, entries: list[Listed]) -> None:
    for key in ("negative_controls", "prescriptions"):
        if config.generate and getattr(config, key):
            raise SettingError("this is for `estimate`, not for a simulation study.", key)
    if config.prescriptions and not all(entry.request.estimand.takes_episodes for entry in entries):
        raise SettingError("exposure in time needs `estimand: hazard_ratio`.", "prescriptions")
    if config.prescriptions and config.treatment.reference:
        raise SettingError("this is for two arms. Name one with `treated`.", "prescriptions")
    if config.negative_controls and not all(entry.request.estimand.is_ratio for entry in entries):
        raise SettingError(
            "different outcomes share a scale only as ratios. Use the estimand risk_ratio, "
            "odds_ratio or hazard_ratio.",
            "negative_controls",
        )
    for index, control in enumerate(config.negative_controls):
        if control.cost or bool(control.time) != bool(config.outcome.time):
            form = "{time: T, event: D}" if config.outcome.time else "one column"
            raise SettingError(
                f"like the outcome, this must be {form}.", "negative_controls", index
            )


def _check_request(config: Config, entry: Listed) -> None:
    request = entry.request
    for key, value in request.estimator:
        if isinstance(value, Formula):
            _check_formula(config, value, request.estimator.formula_role, (*entry.location, key))
    for role, model in request.models.items():
        _check_kind_of_model(config, entry, role)
        for place, learner in model.walk(*model_location(config, entry, role)):
            _check_learner(config, learner, role, place)
            if learner.tuned_once and learner is not model:
                raise SettingError(
                    "within another learner, tuning is in each replicate. Remove this.",
                    *place,
                    "tune",
                )


def _check_kind_of_model(config: Config, entry: Listed, role: str) -> None:
    request, place = entry.request, model_location(config, entry, role)
    of_time = (role == "c" and not (request.weights_missing or config.periods)) or (
        role == "q" and request.estimator.predicts_curve_for(request.estimand)
    )
    model = request.models[role]
    if of_time and not isinstance(model, HazardLearner):
        raise SettingError(
            f"as {role}, this must model a time to an event. Use cox, weibull or exponential.",
            *place,
        )
    for its_place, learner in () if of_time else model.walk(*place):
        if isinstance(learner, HazardLearner):
            raise SettingError(
                f"{learner.learner} models a time to an event, which {entry.name} does not do "
                f"with {role}. Name another learner.",
                *its_place,
            )


def _check_learner(config: Config, learner: Learner, role: str, place: Location) -> None:
    check_learner_in_time(config, learner, role, place)
    if isinstance(learner, Oracle):
        check_oracle(config, role, place)
    if learner.per_arm and role == "c" and config.periods:
        raise SettingError("with `periods`, c is not fitted in each arm. Remove this.", *place)
    if isinstance(learner, Mixed) and not (learner.groups or config.cluster):
        raise SettingError("a mixed model needs `groups`, or the config's `cluster`.", *place)
    if role == "g" and learner.per_arm:
        raise SettingError("a model of the treatment cannot be fitted in each arm.", *place)
    if learner.formula:
        _check_formula(config, learner.formula, role, (*place, "formula"))


def _check_formula(config: Config, formula: Formula, role: str, place: Location) -> None:
    check_formula_in_time(config, formula, role, place)
    if config.periods:
        return
    treatment = (config.treatment.column,) if role == "g" else ()
    for name in (*config.outcome.columns, *treatment):
        if name in formula.names:
            raise SettingError(f"{name} cannot be a predictor in a model used as {role}.", *place)
    if formula.response not in (None, *(treatment or config.outcome.columns)):
        modelled = " or ".join(treatment or config.outcome.columns)
        raise SettingError(f"as {role}, this models {modelled}, not {formula.response}.", *place)
