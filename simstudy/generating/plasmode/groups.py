"""Share a cohort's columns among the confounders, the instruments and the risk factors."""

from collections.abc import Mapping, Sequence

from simstudy.core.errors import SettingError
from simstudy.generating.plasmode.settings import Plasmode
from simstudy.reading.sheet import key

Groups = Mapping[str, Sequence[str]]


def groups_of(
    spec: Plasmode,
    named: Groups,
    covariates: Sequence[str],
    roles: Sequence[str],
    available: Sequence[str],
) -> Groups:
    """The columns of each group: first those that are named, then those that are counted.

    named: each group's `names`, with their patterns spelt out.
    roles: the treatment and the outcome, which no group may hold.
    """
    spelt = {key(name): name for name in covariates}
    groups, owners = {}, dict.fromkeys(map(key, roles), "the treatment or the outcome")
    for group, names in named.items():
        groups[group] = tuple(spelt.get(key(name), name) for name in names)
        among = f"among the {group}"
        for name in names:
            if (owner := owners.setdefault(key(name), among)) != among:
                problem = f"{name} is already {owner}. Remove it here."
                raise SettingError(problem, "generate", "plasmode", group)
    free = set(map(key, available)) - set(owners)
    pool = [name for name in covariates if key(name) in free]
    pool.sort(key=lambda name: spec.stream.child("group", key(name)).integer())
    for group, members in spec.groups.items():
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
