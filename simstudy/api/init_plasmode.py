"""Write a plasmode study for the user's own file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from simstudy.api.init import Written, config_path, write_starter
from simstudy.config.names import expanded
from simstudy.core.data import is_binary
from simstudy.core.errors import InputError, unknown
from simstudy.reading.cohort import column_names, load
from simstudy.reading.data_file import DataFile
from simstudy.reading.files import read_frame
from simstudy.reading.sheet import Header
from simstudy.reading.treatment import code_treatment

MANY_ROWS = 20_000
"""With more in each data set, the study takes over a few minutes."""
MOST_LABELS = 50
EFFECT_IN_SDS = 0.2
STARTER_ESTIMANDS = ("ate", "att", "atc", "ato", "risk_ratio", "odds_ratio")


def init_plasmode(
    name: str,
    file: Path,
    treatment: str,
    outcome: str,
    treated: str | None = None,
    covariates: Sequence[str] = (),
    folder: Path = Path(),
    estimands: Sequence[str] = (),
) -> Written:
    """Write the config. Problems that the user can mend in it give notes, and not errors."""
    target, spec = config_path(name, folder), DataFile(file=file)
    columns = column_names(spec, wanted=(treatment, outcome))
    treatment, outcome = (_spelt(role, columns) for role in (treatment, outcome))
    chosen = [_spelt(each, columns) for each in expanded(covariates, columns, (treatment, outcome))]
    if len({treatment, outcome, *chosen}) < len(set(chosen)) + 2:
        raise InputError("the treatment, the outcome and the covariates must be different columns.")
    for estimand in estimands:
        if estimand.casefold() not in STARTER_ESTIMANDS:
            raise InputError(f"--estimand: {unknown('estimand', estimand, STARTER_ESTIMANDS)}")
    notes: list[str] = []
    rows = _check_treatment(spec, treatment, treated, notes)
    chosen = chosen or _likely_covariates(file, columns, (treatment, outcome), notes)
    if not chosen:
        raise InputError(f"{file} has no column to adjust for. Name some with --covariates.")
    difference = _difference(spec, outcome, notes)
    _count_missing(spec, [treatment, outcome, *chosen], notes)
    if rows > MANY_ROWS:
        notes.append(f"Each data set has {rows:,} rows, as yours does. Lower `n` for a quick look.")
    return write_starter(
        "plasmode.yaml",
        target,
        notes,
        file=str(file if folder == Path() else file.absolute()),
        file_name=file.name[:150],
        treatment=treatment,
        treated=treated,
        outcome=outcome,
        covariates=dict.fromkeys(chosen),
        n=rows,
        estimands=[each.casefold() for each in estimands] or ["ate"],
        difference=difference,
    )


def _spelt(name: str, columns: Sequence[str]) -> str:
    known = Header("", columns)
    if name not in known:
        raise InputError(unknown("column", name, columns))
    return known.spelt(name)


def _check_treatment(spec: DataFile, column: str, treated: str | None, notes: list[str]) -> int:
    """Check that the treatment can be coded, and return the number of rows."""
    table = load(spec.model_copy(update={"categorical": (column,)}), [column]).table
    try:
        code_treatment(table, column, treated)
    except InputError as error:
        if len(table.levels.get(column, ())) <= 2:
            raise InputError(f"{error} Here, the option for that label is --treated.") from None
        notes.append(f"Before it can run: {error}")
    return table.n


def _likely_covariates(
    file: Path, columns: Sequence[str], roles: Sequence[str], notes: list[str]
) -> list[str]:
    """All other columns, but for constants, copies of the treatment, identifiers and free text."""
    import pandas as pd

    frame, kept, left_out = read_frame(file, columns), list[str](), list[str]()
    for name in (str(each) for each in frame if each not in roles):
        distinct = pd.Series(frame[name].dropna().unique()).astype(str)
        distinct = distinct[distinct != ""]
        numbers = pd.to_numeric(distinct.str.replace(",", "."), errors="coerce")
        labels = numbers.isna().mean() > 0.5
        counter = len(distinct) == len(frame) and (numbers % 1 == 0).all()
        usable = len(distinct) > 1 and not counter and not (labels and len(distinct) > MOST_LABELS)
        copy = len(distinct) == 2 and len(frame[[name, roles[0]]].drop_duplicates()) == 2
        (kept if usable and not copy else left_out).append(name)
    notes.append(
        f"{len(kept)} columns are listed as covariates. Remove any measured after treatment."
    )
    if left_out:
        notes.append(
            "Left out as constants, copies of the treatment, identifiers or free text: "
            f"{', '.join(left_out)}."
        )
    return kept


def _count_missing(spec: DataFile, names: Sequence[str], notes: list[str]) -> None:
    """Note any missing values. The user must decide, as dropping rows could lose most of them."""
    try:
        table = load(spec, names).table
    except InputError as error:
        if not any(str(error) in note for note in notes):
            notes.append(f"Before it can run: {error}")
        return
    missing = {name: np.isnan(table[name]) for name in names}
    if incomplete := np.any(list(missing.values()), axis=0).sum():
        worst = max(missing, key=lambda name: missing[name].sum())
        notes.append(
            f"Before it can run: {incomplete:,} of {table.n:,} rows have a missing value, "
            f"{missing[worst].sum():,} of them in {worst}. Choose one of the lines on missing "
            "values in the config, or leave such columns out."
        )


def _difference(spec: DataFile, outcome: str, notes: list[str]) -> str | None:
    """A small effect in the outcome's units, or None for a 0/1 outcome."""
    try:
        values = load(spec, [outcome], numeric=[outcome]).table[outcome]
    except InputError as error:
        notes.append(f"Before it can run: {error} Then choose the effect under `generate`.")
        return "0"
    values = values[~np.isnan(values)]
    if len(np.unique(values)) < 2:
        raise InputError(f"the outcome {outcome} does not vary. Name another.")
    # With a mean near its lower limit, as for a rare cost, a larger effect would not fit.
    size = min(EFFECT_IN_SDS * values.std(), (values.mean() - values.min()) / 2)
    return None if is_binary(values) else f"{float(f'{size:.2g}'):g}"
