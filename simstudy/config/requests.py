"""What a config asks to be estimated: each estimator with its models, outcome and estimand."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from simstudy.config.designs import SamplingColumns, design_refusal, missing_refusal
from simstudy.config.estimands import asked_for, estimands_of
from simstudy.config.model import Config, Scenario
from simstudy.config.timeline import columns_in_periods, periods_refusal, timeline_of
from simstudy.core.data import FITTED_SCORE
from simstudy.core.errors import InputError, Location, SettingError, unknown
from simstudy.core.seeds import digest
from simstudy.estimands.base import Estimand
from simstudy.estimands.subgroup import Subgroup
from simstudy.estimands.together import measured_for
from simstudy.estimators.base import Estimator
from simstudy.estimators.fits import POOLED_DEFAULT
from simstudy.estimators.missing import Missing
from simstudy.learners.base import Learner
from simstudy.learners.cox import Cox
from simstudy.learners.default_outcome import DefaultOutcomeModel
from simstudy.learners.glm import Logistic

DEFAULT_Q, DEFAULT_G = DefaultOutcomeModel(learner="default"), Logistic(learner="logistic")
DEFAULT_HAZARD = Cox(learner="cox")
Keys = dict[str, int | float | str]


class View(NamedTuple):
    """Which of a data set's rows a request sees, and what is done about their missing values."""

    missing: Missing | None = None
    subgroup: Subgroup | None = None


@dataclass(frozen=True, eq=False)
class Request:
    """An estimator, an estimand, and the models that it uses by role: `q`, `q_cost`, `g`, `c`."""

    estimator: Estimator
    models: dict[str, Learner]
    estimand: Estimand
    missing: Missing | None = None

    @cached_property
    def view(self) -> View:
        return View(self.missing, self.estimand.subgroup)

    @property
    def weights_missing(self) -> bool:
        return self.missing is not None and self.missing.way == "weight"

    @cached_property
    def family_key(self) -> str:
        """A key shared by requests that differ only in the level of one column's subgroups."""
        subgroup, whole = self.estimand.subgroup, replace(self.estimand, subgroup=None)
        column = subgroup.column if subgroup else None
        return digest([self._method_content, whole.content(), repr(self.missing), column])

    def content(self) -> dict[str, Any]:
        content = {**self._method_content, "estimand": self.estimand.content()}
        if len(self.estimand.beside) > 1:  # a curve is kept from turning back between these
            content["beside"] = [repr(each) for each in self.estimand.beside]
        return content

    @cached_property
    def means_key(self) -> Hashable:
        """A key shared by requests whose estimands are contrasts of the same means."""
        needs = self.estimator.needs_of(measured_for(self.estimand))
        return digest([self._method_content, repr(needs)])

    @cached_property
    def _method_content(self) -> dict[str, Any]:
        models = {role: model.content() for role, model in self.models.items()}
        return {"estimator": self.estimator.content(), **models}

    def describe(self) -> str:
        names = {"q": "Q", "q_cost": "Q for cost", "g": "g", "c": "censoring"}
        names |= {"c": "being observed"} if self.weights_missing else {}
        models = (f"{names[role]}: {model.describe()}" for role, model in self.models.items())
        return "; ".join([self.estimator.describe(), *models, *self.estimator.remarks(self.models)])


@dataclass(frozen=True, eq=False)
class Listed:
    """A request under the names that its results carry. `keys` tell apart its several targets."""

    scenario: str
    name: str
    keys: Keys
    request: Request
    location: Location


def listed(config: Config) -> list[Listed]:
    """Each estimator for each estimand that it has, in the order of the estimands."""
    return list(_paired(_Same(config))[0])


def notes_on(config: Config, entries: Sequence[Listed]) -> list[str]:
    """The notes for every table: what was done to the estimates, and what is left out."""
    by_remark: dict[str, dict[str, None]] = {}
    ways = {entry.request.missing for entry in entries}
    for entry in entries:
        estimator = entry.request.estimator
        if (missing := entry.request.missing) and len(ways) > 1:
            label = estimator.printed_name
            name = f"{entry.scenario}/{label}" if len(config.scenarios) > 1 else label
            by_remark.setdefault(missing.describe(), {})[name] = None
        for remark in estimator.remarks(entry.request.models):
            by_remark.setdefault(remark, {})[estimator.printed_name] = None
    chosen = {(entry.scenario, entry.name) for entry in entries}
    left_out = (
        why for scenario, name, why in _paired(_Same(config))[1] if (scenario, name) in chosen
    )
    has_own_se = config.cluster and "classical" in {each.request.estimator.se for each in entries}
    return [
        *filter(None, [SamplingColumns.of(config).note()]),
        *(["A model's own SE allows for clusters only in a mixed model."] if has_own_se else []),
        *(f"In {', '.join(labels)}, {remark}." for remark, labels in by_remark.items()),
        *(f"Left out of some tables, as {why}" for why in dict.fromkeys(left_out)),
    ]


@dataclass(frozen=True)
class _Same:
    """A key for a cache. A config is frozen, but holds dicts, so is known by its identity."""

    config: Config

    def __hash__(self) -> int:
        return id(self.config)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.config is self.config


@lru_cache(maxsize=4)  # a dozen checks ask for the entries of each grid cell in turn
def _paired(same: _Same) -> tuple[list[Listed], list[tuple[str, str, str]]]:
    """The entries; and each scenario and estimator that lacks an estimand, with the reason."""
    config = same.config
    by_estimand: dict[Estimand, list[tuple[str, Request, Location]]] = {}
    lacking = []
    for name, scenario in config.scenarios.items():
        for position, estimator in enumerate(scenario.estimators):
            location = ("scenarios", name, "estimators", position)
            missing = estimator.missing or scenario.missing or config.missing
            refusals = refusals_of(estimator, config, missing)
            if all(refusals.values()):
                raise SettingError(str(next(iter(refusals.values()))), *location)
            for estimand, refusal in refusals.items():
                own = by_estimand.setdefault(estimand, [])
                if refusal:
                    lacking.append((name, estimator.title, refusal))
                else:
                    models = _models(estimator, scenario, estimand, missing, config)
                    own.append((name, Request(estimator, models, estimand, missing), location))
    keys = _keys(config, list(by_estimand))
    entries = [
        Listed(scenario, request.estimator.title, keys[estimand], request, location)
        for estimand, own in by_estimand.items()
        for scenario, request, location in own
    ]
    return entries, lacking


def refusals_of(
    estimator: Estimator, config: Config, missing: Missing | None
) -> dict[Estimand, str | None]:
    """For each estimand that it is asked for, why it has no valid estimate and SE, if so."""
    return {
        each: periods_refusal(estimator, each, config, missing)
        or estimator.refusal(each)
        or design_refusal(estimator, config)
        or missing_refusal(estimator, each, missing)
        for each in estimands_of(estimator, config)
    }


def _keys(config: Config, estimands: Sequence[Estimand]) -> dict[Estimand, Keys]:
    """The keys that tell each estimand from the others, such as its `threshold`."""
    asked = [each for _, each in asked_for(config)]
    names = {each.name for each in estimands}
    shown = {
        "estimand": len(names) > 1 or len(config.estimand) > 1,
        "term": any(each.term for each in estimands),
        "population": bool(config.population)
        or any(each.population for each in asked)
        or len({(each.name, each.population) for each in estimands}) > len(names),
    }

    def keys(estimand: Estimand) -> Keys:
        words = {"estimand": estimand.name, "population": estimand.population.name}
        words |= {"term": estimand.term} if estimand.term else {}
        numbers = {"at": estimand.at, "threshold": estimand.threshold}
        names = estimand.arm_names
        of_regimes = {"comparison": f"{names[estimand.arm]} vs {names[0]}"}
        return {
            **{key: word for key, word in words.items() if shown[key]},
            **{key: int(x) if x.is_integer() else x for key, x in numbers.items() if x is not None},
            **(of_regimes if config.periods and estimand.arms else {}),
        }

    return {each: keys(each) for each in estimands}


def treated_outcomes_only(requests: Iterable[Request]) -> bool:
    """Whether no estimand needs the outcomes of controls, which are then hidden."""
    return all(request.estimand.arms == (1,) for request in requests)


def select(
    entries: Sequence[Listed], scenarios: Sequence[str], names: Sequence[str]
) -> list[Listed]:
    """The entries of the named scenarios and estimators. No names means all."""
    for option, wanted in (("scenario", scenarios), ("estimator", names)):
        known = [entry.scenario if option == "scenario" else entry.name for entry in entries]
        for name in wanted:
            if name not in known:
                hint = " Repeat the option for several." if "," in name else ""
                raise InputError(f"--{option}: {unknown(option, name, known)}{hint}")
        entries = [
            entry for entry, its in zip(entries, known, strict=True) if its in (wanted or known)
        ]
    return list(entries)


def columns_used(config: Config) -> dict[str, Location]:
    """Every column that the analysis reads, with the first place that names it."""
    used: dict[str, Location] = dict.fromkeys(config.treatment.columns, ("treatment",))
    mentions = [
        *((name, ("outcome",)) for name in config.outcome.columns),
        *((name, ("covariates", index)) for index, name in enumerate(config.covariates)),
    ]
    for place, method in _analysis_methods(config):
        mentions += [(name, (*place, *option)) for option, name in method.named_columns()]
    mentions += [(name, (setting,)) for setting, name in SamplingColumns.of(config).named.items()]
    mentions += [(name, ("subgroups", index)) for index, name in enumerate(config.subgroups)]
    if timeline := timeline_of(config):
        mentions = columns_in_periods(mentions, timeline)
    for name, place in mentions:
        if name != FITTED_SCORE:
            used.setdefault(name, place)
    return used


def columns_modelled(config: Config) -> dict[str, Location]:
    """The columns that models and imputations see, without those that only label groups of rows."""
    labels = ("cluster", "sampling_strata", "subgroups")
    return {name: place for name, place in columns_used(config).items() if place[0] not in labels}


def side_columns(config: Config) -> dict[str, Location]:
    """The columns of negative controls and prescriptions.

    A missing value in them causes no row to be dropped or imputed.
    """
    found: dict[str, Location] = {}
    for control in config.negative_controls:
        found |= dict.fromkeys(control.columns, ("negative_controls",))
    if config.prescriptions:
        found |= dict.fromkeys(config.prescriptions.cohort_columns, ("prescriptions",))
    return found


def methods_in(config: Config) -> Iterator[tuple[Location, Estimator | Learner]]:
    """Each estimator and each learner in use, once, with its place in the config."""
    yield from _analysis_methods(config)
    if config.generate and config.generate.plasmode:
        yield from ((place, learner) for _, place, learner in config.generate.plasmode.models())


def _analysis_methods(config: Config) -> Iterator[tuple[Location, Estimator | Learner]]:
    seen = set()
    for entry in listed(config):
        models = entry.request.models
        learners = (
            found
            for role in models
            for found in models[role].walk(*model_location(config, entry, role))
        )
        methods: list[tuple[Location, Estimator | Learner]] = [
            (entry.location, entry.request.estimator),
            *learners,
        ]
        for place, method in methods:
            if place not in seen:
                seen.add(place)
                yield place, method


def model_location(config: Config, entry: Listed, role: str) -> Location:
    model = entry.request.models[role]
    for name, defined in config.models.items():
        if defined is model:
            return ("models", name)
    own = getattr(entry.request.estimator, role) is model
    return (*entry.location, role) if own else ("scenarios", entry.scenario, role)


def _models(
    estimator: Estimator,
    scenario: Scenario,
    estimand: Estimand,
    missing: Missing | None,
    config: Config,
) -> dict[str, Learner]:
    """The learner for each role: the estimator's own, else the scenario's, else the default."""
    of_time = estimator.predicts_curve_for(estimand)
    default_q = DEFAULT_HAZARD if of_time else estimator.default_q or DEFAULT_Q
    if config.periods and config.periods.count > 1:  # a history has too many arms to fit in each
        default_q = POOLED_DEFAULT
    roles, q = estimator.roles(estimand), estimator.q or scenario.q or default_q
    of_outcomes = {"q": q, "q_cost": estimator.q_cost or estimator.q or scenario.q_cost or q}
    models = {role: of_outcomes[role] for role in estimand.outcomes.values() if "q" in roles}
    has_score_term = "q" in roles and q.formula and FITTED_SCORE in q.formula.names
    if "g" in roles or estimator.trim or has_score_term:
        models["g"] = estimator.g or scenario.g or DEFAULT_G
    c = estimator.model_of_censoring(scenario.c)
    c = c or (DEFAULT_G if config.censored else DEFAULT_HAZARD)
    weights_times = estimand.summary.is_censored and estimator.weights_by_censoring
    if (weights_times or (config.censored and "g" in roles)) and isinstance(c, Learner):
        models["c"] = c
    if missing and missing.way == "weight" and estimator.missing_outcomes == "weighted":
        named = estimator.model_of_censoring(scenario.c)
        models["c"] = named if isinstance(named, Learner) else DEFAULT_G
    return models
