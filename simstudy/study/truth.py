"""The true value of an estimand, from both potential outcomes of one large draw."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from simstudy.config.model import Outcome, TruthOptions
from simstudy.core.data import Floats, is_binary
from simstudy.core.errors import FitError, SettingError
from simstudy.core.estimand import Estimand
from simstudy.core.seeds import Seed, digest
from simstudy.core.threads import Mapper
from simstudy.generating.generate import Draw
from simstudy.generating.process import Process
from simstudy.study import hazard
from simstudy.study.results import Truth

REVISION = 1
BLOCK_CELLS = 1_000_000
DENSITY_BINS = 100
ROUNDING = 1e-12
"""Effects that vary by less than this share of the outcome's size are constant."""


@dataclass(frozen=True, eq=False)
class Target:
    """An estimand in a process. Its truth does not depend on the study's seed."""

    process: Process
    treatment: str
    outcome: Outcome
    estimand: Estimand
    options: TruthOptions

    @property
    def key(self) -> str:
        roles = self.treatment, self.outcome.model_dump(), asdict(self.estimand)
        process = self.process.content(), self.process.fixed_size
        return digest([REVISION, process, roles, self.options.model_dump()])


class _Block(NamedTuple):
    """Sums over some rows. The pair of potential outcomes is held as (Y0, Y1 - Y0)."""

    members: float
    means: Floats
    squares: Floats
    arm_sizes: Floats
    arm_totals: Floats
    effect_range: tuple[float, float]
    size: float
    g_counts: Floats


def compute(target: Target, mapper: Mapper = map) -> Truth:
    """Set the treatment to 0 and 1 on the same random numbers, and average the outcome's mean."""
    if target.options.value is not None:
        return _stated(float(target.options.value.evaluate()), target.estimand)
    rows = min(max(BLOCK_CELLS // target.process.width, 1000), 100_000, target.options.draws)
    rows = target.process.fixed_size or rows
    count = -(-target.options.draws // rows)

    def draw(index: int) -> Draw:
        return target.process.draw(Seed("truth").child(index), rows)

    def block(index: int) -> _Block:
        return _summarise(target, draw(index))

    def follow_up(index: int) -> Floats:
        time, event = str(target.outcome.time), target.outcome.main
        return hazard.potential_follow_up(draw(index), target.treatment, time, event)

    try:
        truth = _combine(target.estimand, list(mapper(block, range(count))))
        if target.estimand.contrast != "hazard_ratio":
            return truth
        batches = np.array_split(np.arange(count), -(-count * rows // hazard.ROWS_A_FIT))
        draws = (np.hstack(list(mapper(follow_up, batch.tolist()))) for batch in batches)
        fits = [hazard.fitted_truth(each, target.estimand.in_treated) for each in draws]
        return truth.model_copy(update=hazard.mean_truth(fits))
    except FitError as error:
        raise SettingError(f"{error}.", "estimand") from None


def _stated(value: float, estimand: Estimand) -> Truth:
    if estimand.is_ratio and value <= 0:
        raise SettingError("give the ratio itself, which is above 0.", "truth", "value")
    return Truth(value=np.log(value) if estimand.is_ratio else value)


def check_roles(target: Target, draw: Draw) -> None:
    table = draw.table
    if not table.is_numeric(target.treatment) or not is_binary(table[target.treatment]):
        raise SettingError(f"{target.treatment} takes values other than 0 and 1.", "treatment")
    for name in target.outcome.columns:
        if not table.is_numeric(name):
            raise SettingError(f"{name} holds labels, and an outcome must be a number.", "outcome")
    if problem := target.estimand.outcome_problem(target.outcome.main, table[target.outcome.main]):
        raise SettingError(f"{problem}.", "estimand")


def _mean_outcome(target: Target, draw: Draw, arm: int) -> Floats:
    if target.options.potential_outcomes:
        return draw.table[target.options.potential_outcomes[arm]]  # treatment may depend on them
    draw = draw.under({target.treatment: arm})
    mean = draw.mean_of(target.outcome.main)
    if target.estimand.threshold is None:
        return mean
    return target.estimand.threshold * mean - draw.mean_of(str(target.outcome.cost))


def _summarise(target: Target, draw: Draw) -> _Block:
    check_roles(target, draw)
    a, g = draw.table[target.treatment], draw.mean_of(target.treatment)
    y0, y1 = (_mean_outcome(target, draw, arm) for arm in (0, 1))
    members = a if target.estimand.in_treated else np.ones(len(a))
    pair = np.array([y0, y1 - y0])
    means = pair @ members / max(members.sum(), 1)
    centred = pair - means[:, None]
    bins = np.minimum(g * DENSITY_BINS, DENSITY_BINS - 1).astype(np.intp)
    if not np.isfinite(pair).all():
        raise SettingError(
            "the outcome is missing or infinite in some rows, so has no true mean.", "outcome"
        )
    within = _within_rows(target.estimand, y0, y1)
    return _Block(
        members=members.sum(),
        means=means,
        squares=(centred * members) @ centred.T,
        arm_sizes=np.array([len(a) - a.sum(), a.sum()]),
        arm_totals=np.array([(1 - a) @ y0, a @ y1]),
        effect_range=(within.min(), within.max()),
        size=max(np.abs(y0).max(), np.abs(y1).max()),
        g_counts=np.array([np.bincount(bins, share, DENSITY_BINS) for share in (1 - g, g)]),
    )


def _within_rows(estimand: Estimand, y0: Floats, y1: Floats) -> Floats:
    """The estimand's contrast for each row alone."""
    if not estimand.is_ratio:
        return y1 if estimand.arms == (1,) else y1 - y0
    with np.errstate(all="ignore"):
        odds = (1 - y0) / (1 - y1) if estimand.contrast == "odds_ratio" else 1.0
        return np.log(y1 / y0 * odds)


def _combine(estimand: Estimand, blocks: Sequence[_Block]) -> Truth:
    def total(field: str) -> Any:
        return sum(getattr(block, field) for block in blocks)

    arm_sizes, members, arms = total("arm_sizes"), total("members"), list(estimand.arms)
    if not arm_sizes[arms].all():
        raise SettingError(
            f"{'every' if arm_sizes[1] else 'no '}one is treated. Change its p.", "treatment"
        )
    means = sum(block.members * block.means for block in blocks) / members
    between = sum(b.members * np.outer(b.means - means, b.means - means) for b in blocks)
    to_arms = np.array([[1.0, 0.0], [1.0, 1.0]])[arms]
    value, gradient = estimand.of_means(to_arms @ means)
    direction = gradient @ to_arms
    mcse = float(np.sqrt(max(direction @ (total("squares") + between) @ direction, 0)) / members)

    constant = _constant_effect(estimand, blocks)
    if constant is not None and (estimand.contrast != "odds_ratio" or constant == 0):
        value, mcse = constant, 0.0
    density = total("g_counts") / np.maximum(total("g_counts").sum(axis=1, keepdims=True), 1)
    deterministic = not density[:, 1:-1].any()
    return Truth(
        value=value,
        mcse=mcse,
        crude=_crude(estimand, total("arm_totals")[arms] / arm_sizes[arms]),
        conditional=constant if estimand.contrast == "odds_ratio" else None,
        treated_share=arm_sizes[1] / arm_sizes.sum(),
        g_density=None if deterministic else (DENSITY_BINS * density).round(5).tolist(),
    )


def _constant_effect(estimand: Estimand, blocks: Sequence[_Block]) -> float | None:
    """The effect, without its rounding error, if every row has the same."""
    ranges = np.array([block.effect_range for block in blocks])
    noise = 1e-8 if estimand.is_ratio else ROUNDING * max(block.size for block in blocks)
    if not np.isfinite(ranges).all() or np.ptp(ranges) > noise:
        return None
    return round(float(ranges.mean()), -int(np.ceil(np.log10(noise or 1)))) + 0.0


def _crude(estimand: Estimand, arm_means: Floats) -> float | None:
    try:
        return estimand.of_means(arm_means)[0]
    except FitError:
        return None
