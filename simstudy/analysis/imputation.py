"""Multiple imputation by chained equations, with predictive mean matching."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from simstudy.analysis.chain import ChainedEquations
from simstudy.analysis.imputation_model import ImputationModel
from simstudy.analysis.imputation_terms import ROWS_PER_NAMED_COLUMN, further_blocks, main_width
from simstudy.analysis.sources import DerivedColumn, with_sources
from simstudy.core.data import TRUE_SCORE, Bools, Data, Ints
from simstudy.core.errors import FitError
from simstudy.core.seeds import Seed
from simstudy.estimators.missing import Missing

ROWS_PER_PREDICTOR = 10
"""Arms with this many observed rows for each predictor are imputed apart."""
COMPATIBLE_STEPS = 2
"""A curved covariate's new values depend on its old ones, so it takes more steps in a round."""


def impute(
    data: Data, missing: Mapping[str, Bools], options: Missing, model: ImputationModel, seed: Seed
) -> Data:
    """One completed data set (van Buuren and Groothuis-Oudshoorn 2011).

    Each column with `missing` rows is predicted in turn from all the others. Where the arms are
    large enough each is imputed apart, which keeps any interaction with treatment and unequal
    spread. A derived column is computed from its imputed sources, and is itself imputed only in
    the rows where they leave it without a value.
    """
    if TRUE_SCORE in data.columns:  # which no real analysis could impute from
        seen = {name: data[name] for name in data.columns if name != TRUE_SCORE}
        completed = impute(replace(data, columns=seen), missing, options, model, seed)
        return completed.assign(TRUE_SCORE, data[TRUE_SCORE])
    _refuse_unseen(data, missing)
    if model.outcome and model.outcome.time in data.columns:
        data = replace(data, time=model.outcome.time)
    widened, computed = with_sources(data, model.origins)
    sources = {
        name: np.isnan(widened[name]) for name in widened.columns if name not in data.columns
    }
    to_draw = {
        name: rows
        for name, rows in {**missing, **sources}.items()
        if rows.any() and name not in computed
    }
    _refuse_unseen(widened, to_draw)
    drawn = _drawn(widened, to_draw, computed, options, model, seed)
    left = {}
    for name, rows in missing.items():
        values = computed[name].values(drawn) if name in computed else drawn[name]
        data = data.assign(name, np.where(rows, values, data[name]))
        if (undefined := rows & np.isnan(values)).any():
            left[name] = undefined
    return _drawn(data, left, {}, options, model, seed.child("undefined"))


def _drawn(
    data: Data,
    missing: Mapping[str, Bools],
    computed: Mapping[str, DerivedColumn],
    options: Missing,
    model: ImputationModel,
    seed: Seed,
) -> Data:
    if not missing:
        return data
    rng, filled = seed.generator(), {name: data[name].copy() for name in missing}
    outcomes = _outcomes(data, computed, model)
    fewest_in_arm = min(int((~each[rows]).sum()) for each in missing.values() for rows in data.arms)
    strata = _strata(data, fewest_in_arm)
    by_arm = len(strata) == 1 and fewest_in_arm >= ROWS_PER_NAMED_COLUMN * main_width(data)
    for rows in strata:
        part, its_outcomes = data.take(rows), outcomes
        if np.isnan(part.y).all():  # `mean_treated` hides the controls' outcomes
            hidden = {data.outcome, *outcomes}
            part = replace(part, columns={k: part[k] for k in part.columns if k not in hidden})
            its_outcomes = []
        its_missing = {
            name: each[rows]
            for name, each in missing.items()
            if name in part.columns and each[rows].any()
        }
        if not its_missing:
            continue
        its_computed = {name: each for name, each in computed.items() if name in part.columns}
        chain = ChainedEquations(part, its_missing, its_computed, rng)
        if model.compatible:
            seen = min(np.count_nonzero(~each) for each in its_missing.values())
            chain.add(further_blocks(chain.data, model, int(seen), by_arm))
        _run(chain, options, its_outcomes if model.compatible else [])
        for name in its_missing:
            filled[name][rows] = chain.data[name]
    return replace(data, columns={**data.columns, **filled})


def _run(chain: ChainedEquations, options: Missing, outcomes: list[str]) -> None:
    curved = {
        name
        for name in chain.missing
        if outcomes and name not in outcomes and chain.is_curved(name)
    }
    independent_rounds = len(chain.missing) == 1 and not curved
    for iteration in range(1 if independent_rounds else options.iterations):
        for name in chain.missing:
            if name in curved:
                for step in range(COMPATIBLE_STEPS):
                    chain.redraw_compatibly(name, outcomes, first=iteration == step == 0)
            else:
                chain.redraw(name, options.donors)


def _outcomes(
    data: Data, computed: Mapping[str, DerivedColumn], model: ImputationModel
) -> list[str]:
    """The outcome's columns; for a derived one, those of its sources that are no covariate's."""

    def sources(*names: str) -> list[str]:
        found = (computed[name].sources if name in computed else [name] for name in names)
        return list(dict.fromkeys(source for each in found for source in each))

    explaining = sources(data.treatment, *data.covariates)
    named = model.outcome.columns if model.outcome else [data.outcome]
    return [name for name in sources(*named) if name not in explaining]


def _refuse_unseen(data: Data, missing: Mapping[str, Bools]) -> None:
    """Refuse a column that is missing in a whole arm.

    Imputing it from the other arm would assume that the arms do not differ.
    """
    for name, unseen in missing.items():
        if unseen.all():
            raise FitError(f"{name} has no observed value to impute from")
        for arm, rows in zip(data.arm_names, data.arms, strict=True):
            if len(rows) and unseen[rows].all():
                raise FitError(f"{name} has no observed value in the {arm} arm to impute from")


def _strata(data: Data, fewest_in_arm: int) -> tuple[Ints, ...]:
    if not np.isnan(data.a).any():
        outcome_hidden = np.isnan(data.y[data.arms[0]]).all()
        if outcome_hidden or fewest_in_arm >= ROWS_PER_PREDICTOR * main_width(data):
            return data.arms
    return (np.arange(data.n),)
