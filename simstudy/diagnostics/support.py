"""Whether the data can support an estimate. Each check yields its reasons to doubt one.

The limits are set so that an ordinary analysis passes: they mark results that should not be used,
not those that could be better.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from simstudy.core.data import Data, Floats, is_binary
from simstudy.diagnostics.balance import balance
from simstudy.diagnostics.weights import effective_size
from simstudy.learners.base import Learner
from simstudy.weighting.populations import POPULATIONS, Population

UNLIKELY = 0.1
"""A row is unlike an arm if its chance of that arm is under this share of the usual chance."""
MOST_UNLIKE_SHARE, FEWEST_COUNTERPARTS = 0.1, 10
LEAST_EFFECTIVE_SIZE = 10
MOST_CUT_SHARE = 0.1
MOST_ONE_SIDED_SHARE = 0.02
MOST_IMBALANCE, CHANCE_SES = 0.25, 3.5


def overlap(
    data: Data, g: Floats | None, population: Population, arms: Sequence[int]
) -> Iterator[str]:
    """Flag it if much of the population has no counterparts in some arm.

    `g` is None where the covariates separate the arms.
    """
    if g is None:
        yield "unusable: the covariates separate the arms, so no row has a counterpart"
    elif problem := _lack_of_overlap(data, g, population, arms):
        usable = [
            each.name
            for each in POPULATIONS.values()
            if len(arms) > 1
            and not _lack_of_overlap(data, g, each.in_comparison(arms[-1], data.arm_names), arms)
        ]
        remedy = f"Estimate the effect {POPULATIONS[usable[0]].request}" if usable else ""
        yield f"unusable: no overlap, as {problem}. {remedy or 'Narrow the rows with a filter'}"


def _lack_of_overlap(data: Data, g: Floats, population: Population, arms: Sequence[int]) -> str:
    members = population.tilt(g) if population.needs_score else population.members(data.a)
    for arm in arms:
        if not population.bounds_weights_of(arm):
            unlike = g[arm] < UNLIKELY * len(data.arms[arm]) / data.n
            share, counterparts = (
                members[unlike].sum() / members.sum(),
                unlike[data.arms[arm]].sum(),
            )
            if share > MOST_UNLIKE_SHARE and counterparts < FEWEST_COUNTERPARTS * share / UNLIKELY:
                few, name = f"only {counterparts}" if counterparts else "no", data.arm_names[arm]
                return f"{share:.0%} of the population resembles {few} {name} rows"
    return ""


def levels(data: Data, population: Population, arms: Sequence[int]) -> Iterator[str]:
    """Flag each level of a covariate that the population has and an arm lacks."""
    if population.needs_score:
        return
    members = population.members(data.a)
    for name in data.covariates:
        if name not in data.levels and not is_binary(data[name]):
            continue
        codes = data[name].astype(np.intp)
        shares = np.bincount(codes, members) / members.sum()
        for arm in arms:
            absent = shares * (np.bincount(codes[data.arms[arm]], minlength=len(shares)) == 0)
            # Where the arm is small, a rare level may be absent by chance.
            if absent.sum() > MOST_ONE_SIDED_SHARE and absent.max() * len(data.arms[arm]) > 3:
                code = int(absent.argmax())
                level = data.levels[name][code] if name in data.levels else code
                yield (
                    f"no {data.arm_names[arm]} row has {name} = {level}, though "
                    f"{absent[code]:.0%} of the population does. Filter that level out, or join it "
                    "to another"
                )


def effective_sizes(data: Data, weights: Floats, arms: Sequence[int]) -> Iterator[str]:
    for arm in arms:
        rows = data.arms[arm]
        size = effective_size(weights[rows])
        if size < min(LEAST_EFFECTIVE_SIZE, len(rows) / 3):
            yield (
                f"unusable: the {len(rows):,} {data.arm_names[arm]} rows have an effective size of "
                f"{size:.1f}. Overlap weights (`ato`) avoid extreme weights"
            )


def imbalance(data: Data, weights: Floats, arms: Sequence[int]) -> Iterator[str]:
    """Flag a covariate that differs between the weighted arms, by much and beyond chance."""
    if len(arms) < 2 or not data.covariates:
        return
    names, differences = balance(data, [weights])
    sizes = np.abs(differences[1])
    chance = sum(1 / effective_size(weights[data.arms[arm]]) for arm in arms) ** 0.5
    if sizes.max() > max(MOST_IMBALANCE, CHANCE_SES * chance):
        yield (
            f"{names[sizes.argmax()]} still differs by {sizes.max():.2f} SDs between the arms. Add "
            "terms to g, or use tmle, which also models the outcome"
        )


def flexible_score(g: Learner, method: str) -> Iterator[str]:
    if not g.parametric:
        yield f"{method} on a flexible score ({g.learner}) is often biased. Use tmle, or a GLM"


def rows_cut(data: Data, details: Mapping[str, Any]) -> Iterator[str]:
    if (cut := details.get("rows_cut", 0)) > MOST_CUT_SHARE * data.n:
        yield (
            f"g was cut or floored in {cut:,} of {data.n:,} rows, so the weights do not balance "
            "the arms. Overlap weights (`ato`) need no cut"
        )


def events(data: Data, arms: Sequence[int]) -> Iterator[str]:
    for arm in arms if data.episodes is None else ():
        y = data.y[data.arms[arm]]
        if not y.any():
            yield f"the {data.arm_names[arm]} arm has no events, so only the interval is of use"


def counts(details: Mapping[str, Any]) -> Iterator[str]:
    """Notes on how many rows were cut, capped or left unmatched, however few."""
    for key, what in {
        "rows_cut": "rows with g cut or floored",
        "rows_capped": "rows with a capped weight",
        "rows_outside_strata": "rows in strata that lack an arm",
        "rows_unmatched": "rows without an exact match",
        "treated_sharing_controls": "treated rows that share controls",
        "treated_unmatched": "treated rows without a match",
    }.items():
        if count := details.get(key):
            yield f"{what}: {count:,}"
