"""Spell out a config that has `periods`, and say what cannot go with them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from simstudy.config.model import Config
from simstudy.config.periods import SpeltOutPeriods
from simstudy.core.errors import InputError, Location, SettingError, located
from simstudy.estimands.base import Estimand
from simstudy.estimands.outcome import Outcome
from simstudy.estimators.base import Estimator
from simstudy.estimators.missing import Missing
from simstudy.formula.expression import Expression
from simstudy.formula.functions import CONSTANTS, ONLY_IN_PERIODS
from simstudy.formula.periods import PERIOD, looks_back
from simstudy.formula.syntax import Name, Node, walk
from simstudy.formula.terms import Formula
from simstudy.generating.periods import in_each_period
from simstudy.learners.base import Learner
from simstudy.learners.boosting import Boosting
from simstudy.learners.oracle import Oracle
from simstudy.learners.two_part import TwoPart
from simstudy.periods.timeline import Timeline
from simstudy.weighting.populations import ALL

DEFAULT_REGIMES = {"never": Expression.parse("0"), "always": Expression.parse("1")}


def timeline_of(config: Config) -> Timeline | None:
    periods = config.periods
    if not isinstance(periods, SpeltOutPeriods):
        return None
    roles = periods.treatment, periods.outcome, config.censored
    return Timeline(periods.count, periods.varying, *roles, config.regimes or DEFAULT_REGIMES)


def spelt_out(config: Config) -> Config:
    """The config with each period's variables written out.

    Its `treatment` becomes the first period's column, and its `outcome` the last period's.
    """
    if config.periods is None:
        for key in ("censored", "regimes"):
            if getattr(config, key):
                raise SettingError("this needs `periods`.", key)
        return config
    for place, what in _not_with_periods(config):
        raise SettingError(f"{what} cannot go with `periods`. Remove it.", *place)
    periods = SpeltOutPeriods.model_construct(
        **dict(config.periods), treatment=config.treatment.column, outcome=config.outcome.main
    )
    timeline = timeline_of(config.model_copy(update={"periods": periods}))
    assert timeline is not None
    _check_roles(config, timeline)
    _check_regimes(timeline)
    generate = config.generate
    if generate and (config.truth.value is None or generate.variables.keys() & timeline.varying):
        with located("generate", "variables"):
            variables = in_each_period(generate.variables, timeline)
        generate = generate.model_copy(update={"variables": variables})
    first = timeline.columns(timeline.treatment)[0]
    return config.model_copy(
        update={
            "periods": periods,
            "generate": generate,
            "treatment": config.treatment.model_copy(update={"column": first}),
            "outcome": Outcome(column=timeline.columns(timeline.outcome)[-1]),
        }
    )


def _not_with_periods(config: Config) -> Iterator[tuple[Location, str]]:
    generate, treatment = config.generate, config.treatment
    found: dict[Location, tuple[object, str]] = {
        ("outcome",): (config.outcome.column is None, "an outcome of two columns"),
        ("treatment",): (treatment.treated or treatment.reference, "a treatment that is not 0/1"),
        ("negative_controls",): (config.negative_controls, "this"),
        ("prescriptions",): (config.prescriptions, "this"),
        ("truth", "potential_outcomes"): (config.truth.potential_outcomes, "this"),
        ("generate", "plasmode"): (generate and generate.plasmode, "this"),
        ("generate", "sample"): (generate and generate.sample, "this"),
        ("periods", "id"): (generate and config.periods and config.periods.id, "in a study, this"),
    }
    return ((place, what) for place, (is_given, what) in found.items() if is_given)


def _check_roles(config: Config, timeline: Timeline) -> None:
    varying = timeline.varying
    for key, name in {"treatment": timeline.treatment, "censored": timeline.censored}.items():
        if name and name not in varying:
            raise SettingError(f"list {name} in `periods.varying`, in its place in a period.", key)
    roles = [timeline.treatment, timeline.outcome, *filter(None, [timeline.censored])]
    for index, name in enumerate(config.covariates):
        if name in roles or any(name in timeline.columns(each) for each in roles):
            raise SettingError(f"{name} has another role. Remove it here.", "covariates", index)
    if len(set(roles)) < len(roles):
        raise SettingError("the treatment, outcome and `censored` need a name each.", "periods")
    if timeline.has_events and varying.index(timeline.outcome) < varying.index(timeline.treatment):
        raise SettingError("the outcome must come after the treatment.", "periods", "varying")
    if PERIOD in (*config.parameters, *varying, *config.covariates):
        raise SettingError(f"`{PERIOD}` is now the period's number. Rename yours.", "periods")
    for name in (
        *config.subgroups,
        config.cluster,
        config.sampling_weights,
        config.sampling_strata,
    ):
        if name in varying or name in timeline.positions:
            raise SettingError(f"{name} varies, so cannot group or weight people.", "periods")


def _check_regimes(timeline: Timeline) -> None:
    if len(timeline.regimes) < 2:
        raise SettingError("give two or more. Each is compared with the first.", "regimes")
    for name, rule in timeline.regimes.items():
        with located("regimes", name):
            _check_known(rule.tree, timeline, timeline.treatment)
            if not rule.names and not looks_back(rule.tree) and rule.evaluate() not in (0, 1):
                raise InputError("a regime is 0, 1, or a condition such as `L > 0.2`.")


def check_learner_in_time(config: Config, learner: Learner, role: str, place: Location) -> None:
    if config.periods and role == "q" and isinstance(learner, Boosting):
        raise SettingError(
            "boosting is only for 0s and 1s, and with `periods` q is fitted to predictions. Name "
            "another learner.",
            *place,
        )
    if config.periods and isinstance(learner, Oracle | TwoPart):
        raise SettingError(f"{learner.learner} cannot go with `periods`. Name another.", *place)


def check_formula_in_time(config: Config, formula: Formula, role: str, place: Location) -> None:
    """Refuse a formula that uses what is not known by the time of what it predicts."""
    with located(*place):
        if (timeline := timeline_of(config)) is None:
            if looks_back(formula.tree):
                raise InputError(ONLY_IN_PERIODS)
            return
        modelled = {"g": timeline.treatment, "c": timeline.censored}.get(role, timeline.outcome)
        if formula.response not in (None, modelled):
            raise InputError(f"as {role}, this models {modelled}, not {formula.response}.")
        is_of_outcome = modelled == timeline.outcome
        limit = timeline.treatment if is_of_outcome else str(modelled)
        is_fitted_once = place[-1] == "terms" and not timeline.has_events  # after the last period
        first = timeline.count if is_fitted_once else 1
        _check_known(formula.tree, timeline, limit, is_of_outcome, first)


def _check_known(
    tree: Node, timeline: Timeline, limit: str, inclusive: bool = False, first: int = 1
) -> None:
    for period in map(timeline.period, range(first, timeline.count + 1)):
        last = period.column(limit)
        for name in (each.name for each in walk(period.tree(tree)) if isinstance(each, Name)):
            if name in (*timeline.endings, timeline.outcome):
                raise InputError(
                    f"{name} is the outcome or ends follow-up, so cannot be used here."
                )
            if timeline.position(name) >= timeline.position(last) + inclusive:
                raise InputError(
                    f"{name} is not known {'by' if inclusive else 'before'} {last}. Use lag() for "
                    "the previous period's value, or check the order of `periods.varying`."
                )


def columns_in_periods(
    mentions: Sequence[tuple[str, Location]], timeline: Timeline
) -> list[tuple[str, Location]]:
    """The mentions with those of `censored` and the regimes, and a column for each period."""
    own: list[tuple[str | None, Location]] = [
        (timeline.treatment, ("treatment",)),
        (timeline.outcome, ("outcome",)),
        (timeline.censored, ("censored",)),
    ]
    for regime, rule in timeline.regimes.items():
        own += [(name, ("regimes", regime)) for name in rule.names if name not in CONSTANTS]
    named = ((name, place) for name, place in (*own, *mentions) if name != PERIOD)
    return [(column, place) for name, place in named for column in timeline.columns(name)]


def under_regimes(estimands: Sequence[Estimand], timeline: Timeline) -> list[Estimand]:
    """Each estimand for every regime but the first, and of the outcome's column at its time."""
    names, outcomes, found = tuple(timeline.regimes), timeline.columns(timeline.outcome), []
    for arm in range(1, len(names)):
        for each in estimands:
            if each.at and (each.at > timeline.count or not each.at.is_integer()):
                raise SettingError(f"give periods, from 1 to {timeline.count}.", "at")
            outcome = Outcome(column=outcomes[int(each.at or 0) - 1])
            compared = replace(each, outcome=outcome, arm_names=names, arm=arm)
            found.append(each if each.is_of_a_model else compared)
    return list(dict.fromkeys(found))


def periods_refusal(
    estimator: Estimator, estimand: Estimand, config: Config, missing: Missing | None
) -> str | None:
    """Why the estimator has no valid estimate with the config's periods, or without any."""
    method, timeline = estimator.method, timeline_of(config)
    if timeline is None:
        return f"{method} needs `periods`." if estimator.needs_periods else None
    if estimator.options_over_periods is None:
        return (
            f"{method} is for a treatment given once. With `periods`, use iptw, regression or tmle."
        )
    usual = {*Estimator.model_fields, *estimator.options_over_periods} - {"trim"}
    for option in estimator.model_dump(exclude_defaults=True):
        if option not in usual:
            return f"with `periods`, {method} does not take `{option}`."
    if missing and missing.way not in ("drop", "full"):
        return "with `periods`, only `missing: drop` is offered. For dropout, use `censored`."
    if estimator.se == "classical":
        return "with `periods` there is no classical SE. Use `se: robust`."
    if estimand.population != ALL or len(estimand.arms) == 1:
        return (
            f"with `periods`, regimes are compared in everyone, which the {estimand.label} is not."
        )
    return estimator.refusal_over(timeline)
