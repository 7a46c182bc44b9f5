"""Draw a plasmode's 0/1 or continuous outcome."""

from dataclasses import replace

import numpy as np

from simstudy.core.data import Floats, Table, is_binary
from simstudy.core.errors import SettingError
from simstudy.formula.expression import Expression
from simstudy.generating.continuous import Normal
from simstudy.generating.discrete import Bernoulli
from simstudy.generating.plasmode.noise import LikeReal, StepFunction, baseline_limits
from simstudy.generating.plasmode.predictors import (
    Predictor,
    RealData,
    linear_predictor,
    shifted,
    with_treatment,
)
from simstudy.generating.plasmode.settings import DrawnOutcome
from simstudy.generating.plasmode.variation import effect_variation
from simstudy.generating.variable import Computed, Variable

BASELINE, VARIATION, RESIDUAL = "plasmode_baseline", "plasmode_variation", "plasmode_residual"


def drawn_outcome(
    spec: DrawnOutcome, causes: tuple[str, ...], real: RealData, g: Floats
) -> tuple[dict[str, Predictor], Variable]:
    """The columns that the outcome depends on, and its variable. `g` is the chance of treatment."""
    binary = _is_event(spec, real)
    baseline = linear_predictor(spec, causes, real, real.outcome, binary)
    if not (binary or spec.sd) and baseline.residuals is None:
        raise SettingError("without a fitted model there are no residuals. Give the noise's `sd`.")
    varying = {}
    if spec.variation:
        values = effect_variation(spec.variation, _covariates(real), baseline.values, g)
        varying[VARIATION] = Predictor(values, f"{spec.variation.text}, less its mean")
    text = _mean_text(spec, binary)
    mean = with_treatment(text, real)

    def by_arm(values: Floats) -> list[Floats]:
        columns = {BASELINE: values} | {name: each.values for name, each in varying.items()}
        arms = (columns | {real.treatment: np.array(arm)} for arm in (0.0, 1.0))
        return [mean.evaluate(Table(columns, real.table.ids)) for columns in arms]

    def overall(values: Floats) -> float:
        y0, y1 = by_arm(values)
        return float(np.mean(y0 + g * (y1 - y0)))

    target = spec.rate or spec.mean
    target = float(real.table[real.outcome].mean()) if target is None else target
    continuous = not (binary or spec.sd or is_binary(real.table[real.outcome]))
    if continuous and spec.noise == "like_real":
        effect = by_arm(np.zeros(real.table.n))[1]
        baseline, steps = _like_real(baseline, effect, real.table[real.outcome], g, target)
        variable = LikeReal.model_construct(distribution="like_real", mean=mean, steps=steps)
        return {BASELINE: baseline, **varying}, variable
    predictors = {BASELINE: shifted(baseline, overall, target), **varying}
    if binary:
        return predictors, Bernoulli.model_construct(distribution="bernoulli", p=mean)
    if spec.sd:
        sd = Expression.parse(repr(spec.sd))
        return predictors, Normal.model_construct(distribution="normal", mean=mean, sd=sd)
    value = with_treatment(f"{text} + {RESIDUAL}", real)
    return predictors, Computed.model_construct(distribution="computed", value=value)


def _covariates(real: RealData) -> Table:
    roles = (real.treatment, real.outcome)
    columns = {name: values for name, values in real.table.columns.items() if name not in roles}
    return replace(real.table, columns=columns)


def _mean_text(spec: DrawnOutcome, binary: bool) -> str:
    effect = f"log({spec.odds_ratio!r})" if spec.odds_ratio else repr(spec.difference)
    if spec.variation:
        effect = f"({effect} + {VARIATION})"
    if spec.odds_ratio:
        return f"expit({BASELINE} + {effect}*{{A}})"
    if binary:
        return f"min(max(expit({BASELINE}) + {effect}*{{A}}, 0), 1)"
    return f"{BASELINE} + {effect}*{{A}}"


def _like_real(
    baseline: Predictor, effect: Floats, real: Floats, g: Floats, target: float
) -> tuple[Predictor, StepFunction]:
    """The baseline, kept within the real range and moved to the target mean; and the noise."""
    low, high = baseline_limits(real, effect)
    of_effect = float(np.mean(g * effect))

    def with_mean(mean: float) -> Predictor:
        if not low.mean() < mean - of_effect < high.mean():
            raise SettingError(
                f"a mean of {mean:.4g} with this effect does not fit in the real outcome's range, "
                f"{real.min():g} to {real.max():g}. Change those, or choose `noise: residuals`."
            )
        moved = shifted(baseline, lambda values: values.clip(low, high).mean() + of_effect, mean)
        text = f"{moved.text}, kept within the real range"
        return Predictor(moved.values.clip(low, high), text, flags=moved.flags)

    as_real = with_mean(float(real.mean())).values
    steps = StepFunction.fitted(real, np.r_[as_real, as_real + effect], np.r_[1 - g, g])
    return with_mean(target), steps


def _is_event(spec: DrawnOutcome, real: RealData) -> bool:
    said = bool(spec.odds_ratio or spec.rate)
    if real.outcome not in real.table.columns:
        return said
    binary = is_binary(real.table[real.outcome])
    if said and not binary:
        raise SettingError(
            f"`odds_ratio` and `rate` are for a 0/1 outcome, and {real.outcome} has other values. "
            "Use `difference` and `mean`."
        )
    return binary and not spec.sd and spec.mean is None
