"""What a config asks to be estimated: each estimator with its models, outcome and estimand."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from simstudy.config.model import Config, Outcome, Scenario
from simstudy.core.errors import InputError, Location, unknown
from simstudy.core.estimand import Estimand
from simstudy.core.seeds import digest
from simstudy.estimators.base import Estimator
from simstudy.learners.base import Learner
from simstudy.learners.glm import Glm, Logistic

DEFAULT_Q, DEFAULT_G = Glm(learner="glm"), Logistic(learner="logistic")


@dataclass(frozen=True, eq=False)
class Request:
    """`models` holds only those that the estimator uses, under `q`, `q_cost` and `g`.

    For a negative control, `main_outcome` is the outcome whose matched sets it shares.
    """

    estimator: Estimator
    models: dict[str, Learner]
    estimand: Estimand
    outcome: Outcome
    main_outcome: Outcome | None = None

    def content(self) -> dict[str, Any]:
        return {
            "estimator": self.estimator.content(),
            **{role: model.content() for role, model in self.models.items()},
            "estimand": asdict(self.estimand),
            "outcome": self.outcome.model_dump(exclude_none=True),
        }

    @cached_property
    def method_key(self) -> str:
        """The same for requests that differ only in their threshold."""
        return digest({**self.content(), "estimand": self.estimand.in_treated})

    def describe(self) -> str:
        names = {"q": "Q", "q_cost": "Q for cost", "g": "g"}
        models = (f"{names[role]}: {model.describe()}" for role, model in self.models.items())
        return "; ".join([self.estimator.describe(), *models])


@dataclass(frozen=True, eq=False)
class Listed:
    """A request under the names that its results carry. `keys` tell apart its several targets."""

    scenario: str
    name: str
    keys: dict[str, int | float | str]
    request: Request
    location: Location


def listed(config: Config) -> Iterator[Listed]:
    for threshold in config.thresholds or (None,):
        keys: dict[str, int | float | str] = {}
        if threshold is not None:
            keys["threshold"] = int(threshold) if threshold.is_integer() else threshold
        for scenario_name, scenario in config.scenarios.items():
            for position, estimator in enumerate(scenario.estimators):
                models = _models(estimator, scenario, config)
                estimand = _estimand(config, estimator, threshold)
                request = Request(estimator, models, estimand, config.outcome)
                location = ("scenarios", scenario_name, "estimators", position)
                yield Listed(scenario_name, estimator.title, keys, request, location)


def select(
    entries: Sequence[Listed], scenarios: Sequence[str], names: Sequence[str]
) -> list[Listed]:
    """Those in the named scenarios and with the named estimators; no names means all."""
    for option, wanted in (("scenario", scenarios), ("estimator", names)):
        known = [entry.scenario if option == "scenario" else entry.name for entry in entries]
        for name in wanted:
            if name not in known:
                hint = " Repeat the option for several." * ("," in name)
                raise InputError(f"--{option}: {unknown(option, name, known)}{hint}")
        entries = [
            entry for entry, its in zip(entries, known, strict=True) if its in (wanted or known)
        ]
    return list(entries)


def columns_used(config: Config) -> dict[str, Location]:
    """Every column that the analysis reads, with the first place that names it."""
    used: dict[str, Location] = {config.treatment.column: ("treatment",)}
    mentions = [
        *((name, ("outcome",)) for name in config.outcome.columns),
        *((name, ("covariates", index)) for index, name in enumerate(config.covariates)),
    ]
    for place, method in _analysis_methods(config):
        mentions += [(name, (*place, *option)) for option, name in method.named_columns()]
    for name, place in mentions:
        used.setdefault(name, place)
    return used


def side_columns(config: Config) -> dict[str, Location]:
    """Those of negative controls and prescriptions. A gap in them neither drops nor imputes."""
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


def _models(estimator: Estimator, scenario: Scenario, config: Config) -> dict[str, Learner]:
    models: dict[str, Learner] = {}
    if "q" in estimator.roles():
        models["q"] = estimator.q or scenario.q or DEFAULT_Q
        if config.outcome.cost:
            models["q_cost"] = estimator.q_cost or estimator.q or scenario.q_cost or models["q"]
    if "g" in estimator.roles():
        models["g"] = estimator.g or scenario.g or DEFAULT_G
    return models


def _estimand(config: Config, estimator: Estimator, threshold: float | None) -> Estimand:
    match config.estimand:
        case "ate" | "att":
            return Estimand("difference", in_treated=config.estimand == "att")
        case contrast:
            population = config.population or estimator.default_population
            return Estimand(contrast, population == "treated", threshold)
