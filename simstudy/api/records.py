"""Read the user's records for an analysis, and refuse those that it cannot use."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from simstudy.analysis.missing_values import rows_missing
from simstudy.analysis.sampled import with_sampling
from simstudy.analysis.views import within
from simstudy.api.histories import FileOfPeriods
from simstudy.api.question import Question, Resolved, columns_listed
from simstudy.config.coefficients import check_terms
from simstudy.config.comparisons import (
    arms_refusal,
    for_each_comparison,
    for_each_subgroup,
    subgroups_in,
)
from simstudy.config.consistency import check_available, check_model_sizes, lacks_covariates
from simstudy.config.designs import SamplingColumns
from simstudy.config.model import Config
from simstudy.config.names import notes_on_patterns, with_patterns_expanded
from simstudy.config.outcome_models import check_outcome_models
from simstudy.config.requests import (
    columns_modelled,
    columns_used,
    listed,
    side_columns,
    treated_outcomes_only,
)
from simstudy.core.data import Data, Episodes, Table, names_of_arms
from simstudy.core.errors import InputError, Location, SettingError, located
from simstudy.formula.design import MOST_LEVELS
from simstudy.generating.synthetic import LABEL, StandIn, stand_in
from simstudy.periods.histories import Histories
from simstudy.reading.arms import code_arms
from simstudy.reading.cohort import Cohort, column_names, load
from simstudy.reading.data_file import DataFile
from simstudy.reading.prescriptions import read_episodes
from simstudy.reading.remedies import Remedies
from simstudy.reading.sheet import Header
from simstudy.reading.treatment import code_treatment, labels_of_arms


@dataclass(frozen=True, eq=False)
class Records:
    """The user's data, as read. `missing_counts` has the missing values in each column of `data`.

    `config` names every column in full. Negative controls are in `cohort`, and not in `data`.
    """

    config: Config
    cohort: Cohort
    data: Data
    missing_counts: dict[str, int]
    incomplete: int

    @property
    def arm_labels(self) -> dict[str, str]:
        """What the file calls each arm, if the user named the treated one."""
        treatment, table = self.config.treatment, self.cohort.table
        if not treatment.treated or isinstance(self.data, Histories):
            return {}
        return labels_of_arms(table, treatment.column, treatment.treated)


def read_records(question: Question, resolved: Resolved) -> Records:
    config, spec = resolved.source.config, resolved.source.config.data
    assert spec is not None
    with resolved.source.placing_errors():
        check_available(config)
        made = stand_in(spec.synthetic) if spec.synthetic and question.frame is None else None
        question = replace(question, frame=made.cohort) if made else question
        of_periods, roles = (
            FileOfPeriods.of(config),
            (*config.treatment.columns, *config.outcome.columns),
        )
        columns = _column_names(spec, question, of_periods.in_file(roles) if of_periods else roles)
        config = with_patterns_expanded(config, columns)
        used, read = columns_modelled(config), columns_used(config) | side_columns(config)
        labels = [name for name in columns_used(config) if name not in used]
        spec = spec.model_copy(update={"categorical": (*spec.categorical, *labels)})
        read = of_periods.to_read(read) if of_periods else read
        _check_columns(spec, read, columns, question)
        if lacks_covariates(config):
            raise InputError(
                f"name the covariates to adjust for, with {question.spelt('covariates')} or in the "
                f"config; `covariates: []` means none. {columns_listed(spec, question)}"
            )
        check_model_sizes(config)
        check_terms(config)
        outcomes = [
            name for each in (config.outcome, *config.negative_controls) for name in each.columns
        ]
        outcomes = list(of_periods.numeric) if of_periods else outcomes
        remedies = Remedies(as_options=question.in_shell and question.config is None)
        with _under_data(question):
            cohort = load(spec, read, question.frame, numeric=outcomes, remedies=remedies)
        cohort = of_periods.people(cohort) if of_periods else cohort
        episodes, notes = _episodes(config, cohort.table, made)
        notes += notes_on_patterns(resolved.source.config, config, columns)
        cohort = replace(cohort, notes=(*([LABEL] if made else []), *cohort.notes, *notes))
        table = (
            cohort.table if of_periods else _with_treatment_coded(cohort.table, config, question)
        )
        _check_levels(table, used)
        for estimand in dict.fromkeys(entry.request.estimand for entry in resolved.entries):
            if problem := estimand.outcome_problem(table[config.outcome.main]):
                if config.outcome.time:
                    raise SettingError(f"{problem}.", "outcome")
                raise SettingError(f"{problem}. Make one with `derive`, or use `ate`.", "estimand")
        check_outcome_models(config, resolved.entries, table)
    data = Data(
        {name: table[name] for name in (*used, *config.subgroups)},
        table.ids,
        table.levels,
        treatment=config.treatment.column,
        outcome=config.outcome.main,
        covariates=config.covariates,
        time=config.outcome.time,
        episodes=episodes,
        arm_names=names_of_arms(table, config.treatment.column, bool(config.treatment.reference)),
    )
    with resolved.source.placing_errors():
        data = with_sampling(data, table, SamplingColumns.of(config))
    data = Histories.of(data, of_periods.timeline) if of_periods else data
    if data.n < table.n:
        note = f"{table.n - data.n:,} rows have a sampling weight of 0, and were left out."
        cohort = replace(cohort, notes=(*cohort.notes, note))
    for name in config.subgroups:
        if count := np.count_nonzero(np.isnan(data[name])) if name not in used else 0:
            note = f"{count:,} rows have no value of {name}, so are in none of its subgroups."
            cohort = replace(cohort, notes=(*cohort.notes, note))
    by_column = rows_missing(
        within(data, None, used), treated_outcomes_only(entry.request for entry in listed(config))
    )
    counts = {name: int(rows.sum()) for name, rows in by_column.items()}
    records = Records(
        config, cohort, data, counts, int(np.any(list(by_column.values()), axis=0).sum())
    )
    if by_column and any(entry.request.missing is None for entry in resolved.entries):
        raise InputError(_missing_values_message(records, question))
    return records


def for_arms_and_subgroups(resolved: Resolved, records: Records) -> Resolved:
    """Repeat the entries for each subgroup and comparison that the records have."""
    config, arms, entries, notes = records.config, records.data.arm_names, resolved.entries, []
    refusals = [
        arms_refusal(each.request.estimator, each.request.estimand, arms) for each in entries
    ]
    if resolved.by_default and not all(refusals):
        entries = [each for each, refusal in zip(entries, refusals, strict=True) if not refusal]
        notes = [f"Left out, as {why}" for why in dict.fromkeys(filter(None, refusals))]
    with resolved.source.placing_errors():
        entries = for_each_subgroup(entries, subgroups_in(records.data, config))
        if config.treatment.reference:
            entries = for_each_comparison(entries, arms)
    return replace(resolved, entries=entries, notes=[*resolved.notes, *notes])


@contextmanager
def _under_data(question: Question) -> Iterator[None]:
    """Put `data` in front of the location of any error from the reader."""
    try:
        yield
    except SettingError as error:
        if error.location == ("file",) and question.config is None:
            raise InputError(str(error)) from None
        raise SettingError(str(error), "data", *error.location) from None


def _episodes(
    config: Config, cohort: Table, made: StandIn | None
) -> tuple[Episodes | None, list[str]]:
    spec = config.prescriptions
    if spec is None:
        return None, []
    with located("prescriptions"):
        return read_episodes(spec, cohort, made.prescriptions if made and not spec.file else None)


def _column_names(spec: DataFile, question: Question, wanted: Collection[str]) -> tuple[str, ...]:
    if question.frame is None and spec.file and not spec.file.exists() and question.config:
        raise SettingError(
            f"there is no file {spec.file}. Correct this, or point at your copy with --data FILE.",
            *("data", "file"),
        )
    with _under_data(question):
        return column_names(spec, question.frame, wanted)


def _check_columns(
    spec: DataFile, used: dict[str, Location], columns: tuple[str, ...], question: Question
) -> None:
    known = Header("the table", columns)
    spellings: dict[str, str] = {}
    for name, place in used.items():
        if name not in known:
            with located(*place):
                load(spec, [name], question.frame)  # stops at the header, and says what is there
        # Otherwise `y` could enter a model of `Y` unnoticed.
        elif (first := spellings.setdefault(known.spelt(name), name)) != name:
            raise SettingError(f"{name} and {first} are one column. Spell it one way.", *place)


def _with_treatment_coded(table: Table, config: Config, question: Question) -> Table:
    treatment = config.treatment
    if not treatment.column:
        return table
    try:
        if treatment.reference:
            return code_arms(table, treatment.column, treatment.reference)
        return code_treatment(table, treatment.column, treatment.treated)
    except InputError as error:
        values = table[treatment.column]
        count, hint = len(np.unique(values[~np.isnan(values)])), ""
        if count == 2 and not (treatment.treated or treatment.reference):
            hint = f" Or give it with {question.spelt('treated')}."
        elif count > 2 and not treatment.reference:
            hint = f" Or compare each with one of them, named by {question.spelt('reference')}."
        raise SettingError(f"{error}{hint}", "treatment") from None


def _check_levels(table: Table, used: dict[str, Location]) -> None:
    for name, levels in table.levels.items():
        if name in used and len(levels) > MOST_LEVELS:
            raise SettingError(
                f"{name} has {len(levels):,} different labels, and a category may have "
                f"{MOST_LEVELS:,}. Leave out an identifier, or group its labels with `derive`.",
                *used[name],
            )


def _missing_values_message(records: Records, question: Question) -> str:
    counts = "".join(f"\n  {name}: {count:,}" for name, count in records.missing_counts.items())
    option = question.spelt("missing") + (" " if question.in_shell else "")
    drop = "drop" if question.in_shell else "'drop'"
    return (
        f"{records.incomplete:,} of {records.data.n:,} rows have a missing value. "
        f"By column:{counts}\n"
        f"Impute them five times with {option}5, or leave those rows out with {option}{drop}. In "
        "a config, write `missing: {imputations: 5}` or `missing: drop`."
    )
