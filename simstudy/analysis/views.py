"""Analyse each request on its own view of a data set: a subgroup, with missing values seen to."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from simstudy.analysis.analyse import Conditions, Result, analyse
from simstudy.analysis.failure import Failure
from simstudy.config.requests import Request, View
from simstudy.core.data import Data
from simstudy.core.seeds import Seed
from simstudy.core.threads import Mapper
from simstudy.estimands.subgroup import Subgroup
from simstudy.inference.interaction import Interaction, wald_test


def analyse_views(
    datasets_of: Callable[[View], Sequence[Data] | Failure],
    requests: Sequence[Request],
    seed: Seed,
    conditions: Conditions,
    mapper: Mapper = map,
) -> list[Result]:
    """Analyse each request on its view. Those with the same view share data sets and fits."""
    by_view: dict[View, list[Request]] = {}
    for request in requests:
        by_view.setdefault(request.view, []).append(request)
    results: dict[Request, Result] = {}
    clustered = False
    for view, own in by_view.items():
        if isinstance(datasets := datasets_of(view), Failure):
            results |= dict.fromkeys(own, Result.failed(datasets))
        else:
            clustered = datasets[0].sampling.clusters is not None
            together = seed.child("clusters") if clustered and view.subgroup else None
            its = replace(conditions, cluster_seed=together)
            found = analyse(datasets, own, seed_of(view, seed), its, mapper)
            results |= zip(own, found, strict=True)
    for family in families(requests):
        by_level = {each.estimand.subgroup: results[each] for each in family}
        test = _interaction(family[0], list(by_level.values()), clustered)
        first = [each for each in family if each.view == family[0].view]
        results |= {each: replace(results[each], interaction=test) for each in first}
    return [results[request] for request in requests]


def seed_of(view: View, seed: Seed) -> Seed:
    return seed.child("subgroup", view.subgroup.label) if view.subgroup else seed


def within(data: Data, subgroup: Subgroup | None, columns: Collection[str]) -> Data:
    """The subgroup's rows of these columns, so that no other decides what is dropped or imputed."""
    if subgroup:
        data = data.take(np.flatnonzero(subgroup.members(data)))
    elif all(name in columns for name in data.columns):
        return data
    return replace(data, columns={name: data[name] for name in data.columns if name in columns})


def families(requests: Sequence[Request]) -> list[list[Request]]:
    """The sets of requests that differ only in the level of one column's subgroups."""
    found: dict[str, list[Request]] = {}
    for request in requests:
        if request.estimand.subgroup and not request.estimand.is_auxiliary:
            found.setdefault(request.family_key, []).append(request)
    return list(found.values())


def _interaction(request: Request, results: Sequence[Result], clustered: bool) -> Interaction:
    assert request.estimand.subgroup is not None
    by, estimates = request.estimand.subgroup.column, [r.pooled for r in results if r.pooled]
    untested = Interaction(by, math.nan, len(results) - 1, math.nan)
    if len(estimates) < len(results):
        return untested
    if not clustered:
        return wald_test(by, estimates, None)
    kept = [[part.influence for part in r.parts if part.influence is not None] for r in results]
    if not all(kept):
        return untested
    # A subgroup with no missing value has one data set, where the others have several.
    count = max(map(len, kept))
    influence = [np.hstack([own[at % len(own)] for at in range(count)]) for own in kept]
    return wald_test(by, estimates, np.array(influence) / math.sqrt(count))
