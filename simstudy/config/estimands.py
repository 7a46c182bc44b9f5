"""From a config's `estimand`, `population`, `thresholds` and `at` to the estimands themselves."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from simstudy.config.model import Config, TruthOptions
from simstudy.config.timeline import timeline_of, under_regimes
from simstudy.core.errors import Location, SettingError
from simstudy.estimands.base import Estimand
from simstudy.estimands.options import EstimandOptions
from simstudy.estimands.outcome import OUTCOME_FORMS
from simstudy.estimands.registry import ESTIMANDS
from simstudy.estimands.together import sharing_passes
from simstudy.estimators.base import Estimator
from simstudy.weighting.populations import ALL, POPULATIONS
from simstudy.weighting.trimming import Trimmed

EXAMPLES = {
    "thresholds": "`thresholds: [20000]`",
    "at": "the times up to which it is taken, as in `at: [1, 5]`. hazard_ratio needs none",
}


def estimands_of(estimator: Estimator, config: Config) -> list[Estimand]:
    """The estimands that an estimator is asked for: one for each threshold and time."""
    found = []
    for asked in estimator.estimand or config.estimand:
        kind, stated = asked.kind, asked.population or config.population
        population = kind.own_population or (POPULATIONS[stated] if stated else ALL)
        if kind.adapts_population and not (stated or population in estimator.populations):
            population = estimator.populations[0]
        if estimator.trim:
            population = Trimmed.of(population, estimator.trim)
        thresholds, times = (_values(asked, config, option) or [None] for option in EXAMPLES)
        own: dict[str, Any] = {"ties": asked.ties} if asked.ties else {}
        if "term" in kind.options:
            own["term"] = dict(estimator).get("term") or asked.term
        own["stated_truth"] = asked.truth
        found += [
            kind(asked.name, config.outcome, population, threshold, at, **own)
            for threshold, at in product(thresholds, times)
        ]
    timeline = timeline_of(config)
    return under_regimes(found, timeline) if timeline else sharing_passes(found)


def truth_options(config: Config, estimand: Estimand) -> TruthOptions:
    """With its own stated value. Beside a coefficient, the config's value is the coefficient's."""
    value = estimand.stated_truth
    has_coefficient = any(asked.kind.is_of_a_model for _, asked in asked_for(config))
    if value is None and estimand.is_of_a_model == has_coefficient:
        return config.truth
    return config.truth.model_copy(update={"value": value})


def check_estimands(config: Config) -> None:
    everywhere = list(asked_for(config))
    for place, asked in everywhere:
        if config.outcome.form not in asked.kind.outcome_forms:
            form = asked.kind.outcome_forms[0]
            raise SettingError(
                f"`estimand: {asked.name}` needs `outcome: {OUTCOME_FORMS[form]}`."
                + _estimands_for(config.outcome.form),
                "outcome",
            )
        if refusal := asked.kind.outcome_refusal(config.outcome):
            raise SettingError(refusal, *place)
        if asked.at and not _has_times(config):
            raise SettingError("`at` is for a time to an event. Remove it.", *place)
        for option, required in _options(asked, config).items():
            if required and not _values(asked, config, option):
                raise SettingError(f"{asked.name} needs {EXAMPLES[option]}.", *place)
    for option in EXAMPLES:
        if getattr(config, option) and not any(
            option in _options(a, config) for _, a in everywhere
        ):
            raise SettingError("no estimand here takes this. Remove it.", option)
    own = {asked.name: asked.kind.own_population for _, asked in everywhere}
    if config.population and all(each and each.name != config.population for each in own.values()):
        name, population = next((name, each.name) for name, each in own.items() if each)
        raise SettingError(f"{name} is always for {population}. Remove this.", "population")


def asked_for(config: Config) -> Iterator[tuple[Location, EstimandOptions]]:
    """Each estimand that some estimator is asked for, with its place in the config."""
    for name, scenario in config.scenarios.items():
        for position, estimator in enumerate(scenario.estimators):
            owner = ("scenarios", name, "estimators", position) if estimator.estimand else ()
            yield from (((*owner, "estimand"), a) for a in estimator.estimand or config.estimand)


def _options(asked: EstimandOptions, config: Config) -> dict[str, bool]:
    """The options that an estimand takes for this outcome, and whether each is required."""
    options = asked.kind.options.items()
    return {
        name: required and not config.periods
        for name, required in options
        if name != "at" or _has_times(config)
    }


def _has_times(config: Config) -> bool:
    timeline = timeline_of(config)
    return timeline.has_events if timeline else config.outcome.time is not None


def _values(asked: EstimandOptions, config: Config, option: str) -> tuple[float, ...]:
    if option not in _options(asked, config):
        return ()
    return getattr(asked, option) or getattr(config, option)  # type: ignore[no-any-return]


def _estimands_for(form: tuple[str, ...]) -> str:
    names = [name for name, kind in ESTIMANDS.items() if form in kind.outcome_forms]
    return f" For this outcome, choose from: {', '.join(names)}."
