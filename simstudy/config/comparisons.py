"""Repeat the entries for each arm and subgroup, which are known only once the data are."""

from collections.abc import Sequence
from dataclasses import replace

from simstudy.config.model import Config
from simstudy.config.requests import DEFAULT_G, Listed
from simstudy.core.data import Table
from simstudy.core.errors import SettingError, located
from simstudy.estimands.base import Estimand
from simstudy.estimands.subgroup import Subgroup, subgroups_of
from simstudy.estimators.base import Estimator
from simstudy.learners.multinomial import Multinomial

DEFAULT_G_OF_ARMS = Multinomial(learner="multinomial")


def for_each_subgroup(entries: Sequence[Listed], subgroups: Sequence[Subgroup]) -> list[Listed]:
    """Each entry for the whole sample, and then for each of any subgroups."""
    if not subgroups:
        return list(entries)
    return [
        replace(
            each,
            keys={**each.keys, "subgroup": subgroup.label if subgroup else "all"},
            request=replace(
                each.request, estimand=replace(each.request.estimand, subgroup=subgroup)
            ),
        )
        for subgroup in (None, *subgroups)
        for each in entries
    ]


def subgroups_in(table: Table, config: Config) -> list[Subgroup]:
    found = []
    for index, column in enumerate(config.subgroups):
        with located("subgroups", index):
            found += subgroups_of(table, column)
    return list(dict.fromkeys(found))


def for_each_comparison(entries: Sequence[Listed], arm_names: tuple[str, ...]) -> list[Listed]:
    """Each entry once for every arm but the reference, which is the first of `arm_names`."""
    for entry in entries:
        if refusal := arms_refusal(entry.request.estimator, entry.request.estimand, arm_names):
            raise SettingError(refusal, *entry.location)
    return [_compared(each, arm_names, arm) for arm in range(1, len(arm_names)) for each in entries]


def arms_refusal(estimator: Estimator, estimand: Estimand, arm_names: Sequence[str]) -> str | None:
    """Why the estimator cannot compare these arms, if so."""
    if len(arm_names) == 2:
        return None
    remedy = f"there are {len(arm_names)}. Keep two with `filter`."
    if not estimator.takes_several_arms:
        return f"{estimator.method} compares two arms, and {remedy}"
    if len(estimand.arms) < 2:
        return f"{estimand.name} is for two arms, and {remedy}"
    if estimator.trim == "crump":
        return "`trim: crump` is for two arms. Give a limit, such as 0.05."
    return estimator.refusal(replace(estimand, arm_names=tuple(arm_names)))


def _compared(entry: Listed, arm_names: tuple[str, ...], arm: int) -> Listed:
    request = entry.request
    models = request.models
    if len(arm_names) > 2 and models.get("g") is DEFAULT_G:
        models = {**models, "g": DEFAULT_G_OF_ARMS}
    population = request.estimand.population.in_comparison(arm, arm_names)
    estimand = replace(request.estimand, arm_names=arm_names, arm=arm, population=population)
    return replace(
        entry,
        keys={**entry.keys, "comparison": f"{arm_names[arm]} vs {arm_names[0]}"},
        request=replace(request, models=models, estimand=estimand),
    )
