"""Spell out the patterns and the groups of columns that a config names, once those are known."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from simstudy.config.derived_roles import check_outcome_is_free, relatives
from simstudy.config.designs import SamplingColumns
from simstudy.config.model import Config
from simstudy.config.timeline import timeline_of
from simstudy.core.errors import InputError, SettingError, located
from simstudy.core.settings import Settings
from simstudy.estimands.outcome import Outcome
from simstudy.formula.syntax import Chain, Name, Node, Number, substituted
from simstudy.formula.terms import Formula
from simstudy.formula.vectors import Parameters, names_in
from simstudy.reading.sheet import key

WILDCARD = "*"


def with_patterns_expanded(config: Config, columns: Sequence[str]) -> Config:
    """The config with each pattern replaced by the columns that fit it.

    A pattern skips columns that have another role, or that `derive` ties to one.
    """
    taken = [*_roles(config), *relatives(config, columns, _roles(config))]
    taken += SamplingColumns.of(config).named.values()
    with located("negative_controls"):
        controls = _controls(config.negative_controls, columns, taken)
    of_controls = [name for control in controls for name in control.columns]
    taken += [*of_controls, *relatives(config, columns, of_controls)]
    taken += config.prescriptions.cohort_columns if config.prescriptions else ()
    with located("covariates"):
        covariates = expanded(config.covariates, columns, taken, config.parameters)
    found = {"covariates": covariates, "negative_controls": controls}
    config = config.model_copy(update={name: value for name, value in found.items() if value})
    check_outcome_is_free(config, columns)
    return config


def notes_on_patterns(written: Config, config: Config, columns: Sequence[str]) -> list[str]:
    """Notes that name the columns which a pattern skipped because of `derive`."""
    roles = [*_roles(config), *(name for each in config.negative_controls for name in each.columns)]
    patterns = [_regex(name) for name in written.covariates if _is_pattern(name, columns)]
    left_out = [
        name
        for name in _without(relatives(config, columns, roles), config.covariates)
        if any(pattern.fullmatch(key(name)) for pattern in patterns)
    ]
    if not left_out:
        return []
    return [
        f"The pattern in `covariates` leaves out {', '.join(left_out)}, which `derive` ties to an "
        "outcome or the treatment. To adjust for one that was measured before treatment, name it "
        "beside the pattern."
    ]


def _roles(config: Config) -> list[str]:
    roles = [*config.treatment.columns, *config.outcome.columns]
    if config.periods and (timeline := timeline_of(config)):
        names = [timeline.treatment, timeline.outcome, *filter(None, [timeline.censored])]
        roles += [*names, *(column for name in names for column in timeline.columns(name))]
        roles += filter(None, [config.periods.id, config.periods.time])
    return roles


def expanded(
    names: Sequence[str],
    columns: Sequence[str],
    taken: Iterable[str] = (),
    parameters: Parameters | None = None,
) -> tuple[str, ...]:
    """Replace each pattern, or range such as X1..X10, by its columns. None is listed twice."""
    plain = {}
    for index, name in enumerate(names):
        if not _is_pattern(name, columns):
            is_range = ".." in name and key(name) not in map(key, columns)
            with located(index):
                plain[name] = names_in(name, parameters or {}) if is_range else [name]
    free = _without(columns, [*taken, *(name for each in plain.values() for name in each)])
    found: list[str] = []
    for index, name in enumerate(names):
        with located(index):
            found += plain[name] if name in plain else _matches(name, free).values()
    return tuple(dict.fromkeys(found))


def _is_pattern(name: str, columns: Collection[str]) -> bool:
    """Whether the name has a star, and is not itself the name of a column."""
    return WILDCARD in name and key(name) not in map(key, columns)


def _without(columns: Sequence[str], taken: Iterable[str]) -> list[str]:
    """The columns that are not taken. Case is ignored, unless a column has the exact name."""
    exact = set(taken)
    words = set(map(key, exact - set(columns)))
    return [name for name in columns if name not in exact and key(name) not in words]


def _regex(pattern: str) -> re.Pattern[str]:
    first, *middle, last = map(re.escape, key(pattern).split(WILDCARD))
    # Atomic groups never backtrack, so many stars cost no more than one.
    return re.compile(first + "".join(f"(?>(.*?){part})" for part in middle) + f"(.*){last}")


def _matches(pattern: str, columns: Sequence[str]) -> dict[tuple[str, ...], str]:
    """The columns that fit, by the texts that the stars stand for."""
    fits, found = _regex(pattern), dict[tuple[str, ...], str]()
    for name in columns:
        if match := fits.fullmatch(key(name)):  # T and t may both be columns
            found[(*match.groups(), name) if match.groups() in found else match.groups()] = name
    if not found:
        raise InputError(f"no column without another role fits the pattern '{pattern}'.")
    return found


def _controls(
    controls: Sequence[Outcome], columns: Sequence[str], taken: Sequence[str]
) -> tuple[Outcome, ...]:
    free, found = _without(columns, taken), dict[str, Outcome]()
    for index, control in enumerate(controls):
        with located(index):
            found |= {each.main: each for each in _fitting(control, columns, free)}
    return tuple(found.values())


def _fitting(control: Outcome, columns: Sequence[str], free: Sequence[str]) -> list[Outcome]:
    """The negative controls that fit one pattern.

    A time and an event are a pair if their stars stand for the same text.
    """
    if not _is_pattern(control.main, columns):
        return [control]
    events = _matches(control.main, free)
    if control.time is None:
        return [Outcome(column=name) for name in events.values()]
    times = dict.fromkeys(events, control.time)
    if _is_pattern(control.time, columns):
        times = _matches(control.time, free)
    for stars, event in events.items():
        if stars not in times:
            raise SettingError(f"no column that fits '{control.time}' goes with {event}.", "time")
    return [Outcome(time=times[stars], event=event) for stars, event in events.items()]


def with_groups_expanded(config: Config, groups: Mapping[str, Sequence[str]]) -> Config:
    """Replace a group's name by the sum of its columns in every formula, but not in its text."""
    sums = {name: _sum_of(members) for name, members in groups.items()}
    done: dict[int, Any] = {}  # a model that several scenarios share must stay one object

    def visit(value: Any) -> Any:
        match value:
            case Formula():
                return replace(value, tree=substituted(value.tree, sums))
            case Settings():
                if id(value) not in done:
                    fields = {name: visit(each) for name, each in value}
                    done[id(value)] = type(value).model_construct(value.model_fields_set, **fields)
                return done[id(value)]
            case dict():
                return {name: visit(each) for name, each in value.items()}
            case tuple():
                return tuple(map(visit, value))
        return value

    return visit(config)  # type: ignore[no-any-return]


def _sum_of(names: Sequence[str]) -> Node:
    """The formula `1 + a + b + ...`. The intercept adds no term, and lets a group be empty."""
    return Chain(("+",) * len(names), (Number(1), *map(Name, names))) if names else Number(1)
