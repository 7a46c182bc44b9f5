"""The true values of estimands, from the potential outcomes of one large draw.

Each is what its own summary and contrast give when every row is seen under every treatment.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from simstudy.config.model import TruthOptions
from simstudy.core.data import TWO_ARMS, Data, Floats, Table, is_binary, is_finite
from simstudy.core.errors import FitError, SettingError
from simstudy.core.estimate import Estimate
from simstudy.core.memory import reuse_freed_arrays
from simstudy.core.seeds import Seed, digest
from simstudy.core.threads import Mapper
from simstudy.estimands.base import Estimand
from simstudy.estimands.risk import Risk
from simstudy.estimands.subgroup import Subgroup
from simstudy.formula.expression import Expression
from simstudy.generating.draw import Draw
from simstudy.generating.process import Process
from simstudy.generating.rarity import may_hide_rare_rows
from simstudy.inference.influence import JointMeans
from simstudy.periods.timeline import Timeline
from simstudy.study.potential_outcomes import PotentialOutcomes
from simstudy.study.results import Truth
from simstudy.study.score_density import binned, density

REVISION = 4
MOST_ROWS, PRECISION = 1_000_000, 0.001
"""By default, drawing stops at these rows, or at a Monte Carlo SE of this many outcome SDs."""
CRUDE_SE_RATIO = 2
"""The crude value's SE may be this many times that, as in a plain comparison of `MOST_ROWS`."""
DRAW_CELLS, MOST_ROWS_A_DRAW = 1_000_000, 100_000
FEWEST_ROWS_A_BATCH = 50_000
"""A ratio is computed in each batch, and has no bias to speak of in one this large."""
ROUNDING = 1e-12
"""Effects that vary by less than this share of the outcome's size are constant."""
RATIO_ROUNDING = 1e-8


@dataclass(frozen=True, eq=False)
class TruthTarget:
    """An estimand in a process. Its truth does not depend on the study's seed."""

    process: Process
    treatment: str
    estimand: Estimand
    options: TruthOptions
    sampling_weights: str | None = None
    """With them, the truth is that of the population which the rows stand for."""
    timeline: Timeline | None = None

    @property
    def key(self) -> str:
        process = self.process.content(), self.process.fixed_size
        roles = self.treatment, self.estimand.content(), *filter(None, [self.sampling_weights])
        roles += (self.timeline.content(),) if self.timeline else ()
        return digest([REVISION, process, roles, self.options.model_dump(exclude_defaults=True)])


class _Part(NamedTuple):
    """One estimand in one batch.

    `sums` has the squares and products of two things, summed over the independent units: a unit's
    influence on `size * value`, and its share of `size`, which is the population's weight.
    """

    size: float
    value: float
    sums: Floats
    crude: Estimate
    within_rows: tuple[float, float]
    """The least and greatest effect in one row, if rows have effects of their own."""
    rounding: float
    means: tuple[float, ...] | None


class _Batch(NamedTuple):
    parts: list[_Part]
    arm_sizes: Floats
    g_counts: Floats
    enough: Sequence[float] = ()
    """For each estimand, a Monte Carlo SE at which drawing may stop."""


def compute(targets: Sequence[TruthTarget], mapper: Mapper = map) -> list[Truth]:
    """The truths of estimands that share a process, an outcome and all options but a value.

    Either all of them are of the outcome's mean, or none is.
    """
    reuse_freed_arrays()
    unstated = [each for each in targets if each.options.value is None]
    computed = iter(_computed(unstated, mapper) if unstated else ())
    return [
        next(computed) if (value := each.options.value) is None else _stated(value, each.estimand)
        for each in targets
    ]


def _computed(targets: Sequence[TruthTarget], mapper: Mapper) -> list[Truth]:
    first = targets[0]
    process, options = first.process, first.options
    rows = rows_a_draw(process, options.draws or FEWEST_ROWS_A_BATCH)
    count = math.ceil((options.draws or MOST_ROWS) / rows)

    def batch(numbers: Sequence[int]) -> _Batch:
        draws = [numbered_draw(process, int(number), rows) for number in numbers]
        for target in targets:
            check_roles(target, draws[0])
        whole = process.fixed_size is not None
        if first.timeline:
            drawn = PotentialOutcomes.of_regimes(draws, first.timeline, first.estimand, whole)
        else:
            drawn = PotentialOutcomes.of(draws, first.treatment, first.estimand, options, whole)
        if name := first.sampling_weights:
            drawn = replace(drawn, weights=np.concatenate([draw.table[name] for draw in draws]))
        subgroups = dict.fromkeys(target.estimand.subgroup for target in targets)
        found = _summarise(
            targets, drawn, {each: _within(each, drawn, draws) for each in subgroups}
        )
        if numbers[0] == 0 and _may_stop_early(first, draws[0]):
            return found._replace(enough=[_enough(each.estimand, drawn, draws) for each in targets])
        return found

    batch_count = max(count // math.ceil(FEWEST_ROWS_A_BATCH / rows), 1)
    numbers, batches = np.array_split(np.arange(count), batch_count), list[_Batch]()

    def first_batches(how_many: int) -> list[_Batch]:
        batches.extend(mapper(batch, numbers[len(batches) : how_many]))
        return batches[:how_many]

    try:
        return [
            _precise_truth(target, index, first_batches, len(numbers))
            for index, target in enumerate(targets)
        ]
    except FitError as error:
        raise SettingError(f"{error}.", "estimand") from None


def _precise_truth(
    target: TruthTarget, index: int, first_batches: Callable[[int], list[_Batch]], most: int
) -> Truth:
    """One target's truth, from as many batches as its own precision needs.

    It is therefore the same whichever estimands share the draw.
    """
    used = first_batches(most if target.options.draws else 1)
    enough = used[0].enough[index] if used[0].enough else None
    while True:
        found = _truth(target, used, index)
        if target.timeline:  # its rows were put in their arms by turns
            found = found.model_copy(update=dict.fromkeys(("crude", "treated_share", "g_density")))
        se = found.mcse
        if not (target.timeline or target.estimand.outcome.time):  # theirs would take every row
            se = max(se, (found.crude_mcse or 0) / CRUDE_SE_RATIO)
        if len(used) == most or (enough and se <= enough):
            return found
        needed = len(used) * (se / enough) ** 2 if enough else math.inf
        used = first_batches(math.ceil(min(most, max(len(used) + 1, needed))))


def rows_a_draw(process: Process, most: int) -> int:
    return process.fixed_size or min(max(DRAW_CELLS // process.width, 1000), MOST_ROWS_A_DRAW, most)


def numbered_draw(process: Process, number: int, rows: int) -> Draw:
    return process.draw(Seed("truth").child(number), rows)


def _may_stop_early(target: TruthTarget, draw: Draw) -> bool:
    """Whether drawing may stop once the SE is small.

    It may not if a rare subgroup could still be unseen, as no SE would show its effect.
    """
    process, options = target.process, target.options
    unseen = process.generate.function or (process.population and options.potential_outcomes)
    return not (options.draws or unseen or may_hide_rare_rows(draw))


@np.errstate(all="ignore")
def _enough(estimand: Estimand, drawn: PotentialOutcomes, draws: Sequence[Draw]) -> float:
    """The Monte Carlo SE to stop at. A crude SE gives the outcome's SD on the estimand's scale."""
    if estimand.is_ratio:
        return PRECISION
    as_drawn = {
        name: np.concatenate([draw.table[name] for draw in draws])
        for name in estimand.outcome.columns
    }
    data = replace(drawn, observed=drawn.observed | as_drawn).as_observed
    try:
        se = _means(estimand, data, np.ones(data.n)).estimate(estimand).se
    except FitError:
        return 0.0
    sd = se / math.sqrt(sum(1 / len(data.arms[arm]) for arm in estimand.arms))
    return PRECISION * sd if math.isfinite(sd) else 0.0


def _truth(target: TruthTarget, batches: Sequence[_Batch], index: int) -> Truth:
    arm_sizes = np.sum([each.arm_sizes for each in batches], axis=0)
    # Cells with the same g then have the same density, wherever their drawing stopped.
    of_g = batches if target.options.draws else batches[:1]
    of_treatment = {
        "treated_share": float(arm_sizes[1] / arm_sizes.sum()),
        "g_density": density(np.sum([each.g_counts for each in of_g], axis=0)),
    }
    if len(arm_sizes) > 2:  # those describe a treated arm beside its controls
        of_treatment = {}
    return Truth(
        **_combine(target.estimand, [each.parts[index] for each in batches]), **of_treatment
    )


def check_roles(target: TruthTarget, draw: Draw) -> None:
    """Refuse a treatment, outcome, subgroup or weight for which no truth can be computed."""
    table, outcome = draw.table, target.estimand.outcome
    treatment, names = target.treatment, target.estimand.arm_names
    _check_periods(target.timeline, table)
    has_arms = names != TWO_ARMS and treatment in table.levels
    is_coded = not treatment or (table.is_numeric(treatment) and is_binary(table[treatment]))
    if not (has_arms or is_coded):
        raise SettingError(
            f"{treatment} takes values other than 0 and 1. For several arms, draw it with "
            f"`levels`, and write `treatment: {{column: {treatment}, reference: LEVEL}}`. For a "
            "dose, remove `treatment`, and make it the `term` of `estimand: coefficient`.",
            "treatment",
        )
    if target.options.potential_outcomes and len(names) > 2:
        raise SettingError("this is for two arms. Remove it.", "truth", "potential_outcomes")
    for name in outcome.columns:
        if not table.is_numeric(name):
            raise SettingError(f"{name} holds labels, and an outcome must be a number.", "outcome")
    if problem := target.estimand.outcome_problem(table[outcome.main]):
        raise SettingError(f"{problem}.", "estimand")
    subgroup = target.estimand.subgroup
    if subgroup and target.options.value is None:
        for name in {treatment, *outcome.columns} & target.process.generate.behind(
            [subgroup.column]
        ):
            problem = f"{subgroup.column} depends on {name}, so its subgroups have no true effect."
            raise SettingError(f"{problem} Choose a column from before treatment.", "subgroups")
    if (weights := target.sampling_weights) and target.options.value is None:
        # The truth takes the outcome's mean and the true score as they were drawn, unweighted.
        scored = [target.treatment] if target.estimand.population.needs_score else []
        for name in {*outcome.columns, *scored} & target.process.generate.behind([weights]):
            raise SettingError(
                f"{weights} depends on {name}, so the truth cannot be computed. State it, as in "
                "`truth: {value: 2}`.",
                "sampling_weights",
            )


def _check_periods(timeline: Timeline | None, table: Table) -> None:
    for name in (*timeline.rules[0], *timeline.endings) if timeline else ():
        if not (table.is_numeric(name) and is_binary(table[name])):
            raise SettingError(f"{name} takes values other than 0 and 1.", "periods", "varying")


def _stated(stated: Expression, estimand: Estimand) -> Truth:
    value = float(stated.evaluate())
    if estimand.is_ratio and value <= 0:
        raise SettingError("give the ratio itself, which is above 0.", "truth", "value")
    return Truth(value=math.log(value) if estimand.is_ratio else value)


def _within(
    subgroup: Subgroup | None, drawn: PotentialOutcomes, draws: Sequence[Draw]
) -> PotentialOutcomes:
    """The same rows, of which only the subgroup's have any weight."""
    if subgroup is None:
        return drawn
    members = np.concatenate([subgroup.members(draw.table) for draw in draws])
    if not members.any():
        raise SettingError(f"no one has {subgroup.label}, so it has no true effect.", "subgroups")
    return replace(drawn, weights=drawn.weights * members)


@np.errstate(all="ignore")
def _summarise(
    targets: Sequence[TruthTarget],
    drawn: PotentialOutcomes,
    by_subgroup: Mapping[Subgroup | None, PotentialOutcomes],
) -> _Batch:
    arm_sizes = np.array([len(rows) for rows in drawn.as_observed.arms], dtype=float)
    for target in targets:
        if not arm_sizes[list(target.estimand.arms)].all():
            if len(arm_sizes) > 2:
                name = drawn.arm_names[arm_sizes.argmin()]
                raise SettingError(f"no one is in the {name} arm. Change its p.", "treatment")
            who = "everyone" if arm_sizes[1] else "no one"
            raise SettingError(f"{who} is treated. Change its p.", "treatment")
        if target.estimand.outcome.time:
            drawn.check_follow_up(target.estimand.at, target.options)
    return _Batch(
        [_part(target, by_subgroup[target.estimand.subgroup]) for target in targets],
        arm_sizes,
        binned(drawn.g),
    )


def _part(target: TruthTarget, drawn: PotentialOutcomes) -> _Part:
    estimand = target.estimand
    members = drawn.members(estimand.population) * drawn.weights
    joint = _means(estimand, drawn.in_every_arm, np.tile(members, len(drawn.by_arm)))
    estimate = joint.estimate(estimand)
    assert estimate.influence is not None
    # A row's copies share their random numbers, so are one unit.
    by_unit = np.array([estimate.influence.reshape(-1, len(members)).sum(axis=0), members])
    by_unit[0] *= members.sum()
    if drawn.units is not None:
        by_unit = np.array([np.bincount(drawn.units, values) for values in by_unit])
    y = np.array([[drawn.by_arm[arm][name] for arm in estimand.arms] for name in estimand.outcomes])
    weights = np.array(estimand.outcome_weights)
    within = weights.dot([estimand.contrast(by_arm.T)[0] for by_arm in y])
    within = within[np.broadcast_to(drawn.weights, within.shape) > 0]
    if not estimand.summary.is_mean:  # then only identical arms are known to have no effect
        same = all(
            np.array_equal(drawn.by_arm[0][name], y1) for name, y1 in drawn.by_arm[-1].items()
        )
        within = np.array([0 if same else math.nan])
    rounding = ROUNDING * float(np.abs(weights).dot(np.abs(y).max(axis=(1, 2))))
    return _Part(
        members.sum(),
        estimate.value,
        by_unit.dot(by_unit.T),
        _crude(target, drawn),
        (within.min(), within.max()),
        RATIO_ROUNDING if estimand.is_ratio else rounding,
        estimate.means,
    )


def _chances_stand_for_arms(target: TruthTarget, drawn: PotentialOutcomes) -> bool:
    """Whether the treatment that was drawn tells nothing of a row that its true g does not."""
    given = [*filter(None, [target.sampling_weights]), *(target.options.potential_outcomes or ())]
    if target.timeline:
        return False
    return target.treatment not in target.process.generate.behind(given) and drawn.is_consistent


def _crude(target: TruthTarget, drawn: PotentialOutcomes) -> Estimate:
    """The unadjusted comparison of the arms, and its Monte Carlo SE.

    Where it can be, each row is put in every arm, weighted by its true chance of that arm. This
    has the same limit, without the noise of the treatment's draw.
    """
    estimand, everyone = target.estimand, np.ones(len(drawn.a)) * drawn.weights
    data, weights = drawn.as_observed, everyone
    if _chances_stand_for_arms(target, drawn):
        data, weights = drawn.in_every_arm, (drawn.g * everyone).ravel()
    try:
        crude = _means(estimand, data, weights).estimate(estimand)
    except FitError:
        return Estimate(math.nan)
    assert crude.influence is not None
    influence = crude.influence.reshape(-1, len(everyone)).sum(axis=0)
    if drawn.units is not None:
        influence = np.bincount(drawn.units, influence)
    return Estimate(crude.value, math.sqrt(influence.dot(influence)))


def _means(estimand: Estimand, data: Data, weights: Floats) -> JointMeans:
    found = [
        estimand.summary.weighted(replace(data, outcome=column), weights, estimand.arms)
        for column in estimand.outcomes
    ]
    values, influence = zip(*((each.values, each.influence) for each in found), strict=True)
    return JointMeans(np.array(values), np.array(influence))


def _combine(estimand: Estimand, parts: Sequence[_Part]) -> dict[str, Any]:
    sizes = np.array([part.size for part in parts])
    value = float(np.average([part.value for part in parts], weights=sizes))
    offsets = [np.array([1, part.value - value]) for part in parts]
    variance = sum(each @ part.sums @ each for each, part in zip(offsets, parts, strict=True))
    mcse = math.sqrt(max(variance, 0)) / sizes.sum()
    constant = _constant_effect(parts)
    if constant is not None and (estimand.collapsible or constant == 0):
        value, mcse = constant, 0.0
    crude = float(np.mean([part.crude.value for part in parts]))
    crude_mcse = math.hypot(*(part.crude.se for part in parts)) / len(parts)
    risks = None
    if isinstance(estimand.summary, Risk) or (estimand.at and estimand.summary.is_mean):
        risks = np.average(np.array([part.means for part in parts]), 0, sizes).tolist()
    return {
        "risks": risks,
        "value": value,
        "mcse": mcse,
        "crude": crude if math.isfinite(crude) else None,
        "crude_mcse": crude_mcse if math.isfinite(crude_mcse) else None,
        "conditional": None if estimand.collapsible else constant,
    }


def _constant_effect(parts: Sequence[_Part]) -> float | None:
    """The effect, without its rounding error, if every row has the same."""
    ranges, noise = np.array([p.within_rows for p in parts]), max(p.rounding for p in parts)
    if not is_finite(ranges) or np.ptp(ranges) > noise:
        return None
    return round(float(ranges.mean()), -math.ceil(math.log10(noise or 1))) + 0.0
