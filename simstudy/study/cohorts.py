"""From a config's `data` to a process that resamples its rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from simstudy.analysis.imputation_model import ImputationModel
from simstudy.analysis.missing_values import complete, rows_missing
from simstudy.config.data_source import DataSource
from simstudy.config.derived_roles import relatives
from simstudy.config.model import Config
from simstudy.config.names import (
    expanded,
    notes_on_patterns,
    with_groups_expanded,
    with_patterns_expanded,
)
from simstudy.config.requests import columns_used
from simstudy.core.data import TWO_ARMS, Data, Table
from simstudy.core.errors import FitError, Location, SettingError, located, unknown
from simstudy.core.seeds import Seed, digest
from simstudy.core.threads import one_thread
from simstudy.formula.functions import CONSTANTS
from simstudy.generating.plasmode.drawing import plasmode_process, real_columns
from simstudy.generating.plasmode.groups import Groups, groups_of
from simstudy.generating.plasmode.settings import DROPOUT_TIME, Plasmode
from simstudy.generating.population import SourceCohort
from simstudy.generating.process import Process
from simstudy.generating.synthetic import LABEL, stand_in
from simstudy.reading.arms import code_arms
from simstudy.reading.cohort import column_names, load
from simstudy.reading.origins import Origin
from simstudy.reading.sheet import key
from simstudy.reading.treatment import code_treatment

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False)
class Cohorts:
    """What one plan has read, so that the cells of a grid read each cohort once."""

    _frames: "dict[str, pd.DataFrame]" = field(default_factory=dict)
    _populations: dict[str, SourceCohort] = field(default_factory=dict)

    def resampling(self, config: Config) -> tuple[Config, Process]:
        """The config with its patterns and groups spelt out, and its process."""
        spec, generate = config.data, config.generate
        assert spec is not None
        assert generate is not None
        with located("data"):
            roles = (*config.treatment.columns, *config.outcome.columns)
            available = column_names(spec, self._frame(spec), roles)
        drawn = {key(name): name for name in generate.variables}
        columns = [*(drawn.get(key(name), name) for name in available), *generate.variables]
        written, columns = config, list(dict.fromkeys(columns))
        config = with_patterns_expanded(written, columns)
        groups = _groups(generate.plasmode, config, available) if generate.plasmode else {}
        config = with_groups_expanded(config, groups)
        assert config.generate is not None
        names = _needed(config, groups, available)
        identity = repr((spec, names, config.missing, config.treatment, config.outcome))
        if identity not in self._populations:
            self._populations[identity] = self._read(config, spec, names)
        population = self._populations[identity]
        notes = (*population.notes, *notes_on_patterns(written, config, columns))
        population = replace(population, notes=notes)
        if generate.plasmode is None:
            return config, Process(generate, population=population)
        with one_thread():
            cause = config.outcome.cause
            process = plasmode_process(config.generate, _roles(config), groups, population, cause)
        if config.outcome.time:
            truth = config.truth.model_copy(update={"censoring": (DROPOUT_TIME,)})
            config = config.model_copy(update={"truth": truth})
        return config, process

    def _frame(self, spec: DataSource) -> "pd.DataFrame | None":
        if spec.synthetic is None:
            return None
        if (identity := repr(spec.synthetic)) not in self._frames:
            self._frames[identity] = stand_in(spec.synthetic).cohort
        return self._frames[identity]

    def _read(self, config: Config, spec: DataSource, names: Sequence[str]) -> SourceCohort:
        treatment, outcomes = config.treatment, config.outcome.columns
        with located("data"):
            cohort = load(spec, names, self._frame(spec), numeric=set(outcomes) & set(names))
        table = cohort.table
        if treatment.column in names:
            with located("treatment"):
                if treatment.reference:
                    table = code_arms(table, treatment.column, treatment.reference)
                else:
                    table = code_treatment(table, treatment.column, treatment.treated)
        table, notes = _completed(table, config, cohort.origins)
        source = "the synthetic cohort" if spec.synthetic else spec.file and spec.file.name
        missing = config.missing.model_dump(exclude={"terms"}) if config.missing and notes else None
        if missing and missing["imputations"]:  # the sources of derived columns have a say too
            missing["imputed"] = replace(cohort, table=table).digest
        return SourceCohort(
            table,
            digest([cohort.digest, treatment.treated, missing]),
            equations=(f"rows: drawn with replacement from the {table.n:,} of {source}",),
            notes=(*([LABEL] if spec.synthetic else []), *cohort.notes, *notes),
        )


def _roles(config: Config) -> tuple[str, ...]:
    """The treatment, the outcome, and any time that goes with it."""
    return config.treatment.column, config.outcome.main, *filter(None, [config.outcome.time])


def _groups(spec: Plasmode, config: Config, available: Sequence[str]) -> Groups:
    named, taken = {}, [*_roles(config), *relatives(config, available, _roles(config))]
    for name, group in spec.groups.items():
        with located("generate", "plasmode", name):
            named[name] = expanded(group.names, available, taken, config.parameters)
    return groups_of(spec, named, config.covariates, _roles(config), available)


def _needed(config: Config, groups: Groups, available: Sequence[str]) -> list[str]:
    """The cohort's columns that the generator or the analysis reads."""
    assert config.generate is not None
    generate, used = config.generate, columns_used(config)
    for _, place, learner in generate.plasmode.models() if generate.plasmode else ():
        for option, name in learner.named_columns():
            used.setdefault(name, (*place, *option))
    places: dict[str, Location] = {}
    drawn = set(_roles(config)) if generate.plasmode else set()
    drawn.update(generate.clusters.columns if generate.clusters else ())
    for name, variable in generate.variables.items():
        for expression in filter(None, (*variable.expressions().values(), variable.missing)):
            earlier = (each for each in expression.names if each not in drawn)
            places |= dict.fromkeys(earlier, ("generate", "variables", name))
        drawn.add(name)
    places |= {name: place for name, place in used.items() if name not in drawn}
    if generate.sample and generate.sample.by not in drawn:
        places[generate.sample.by] = ("generate", "sample", "by")
    potential = (name for name in config.truth.potential_outcomes or () if name not in drawn)
    places |= dict.fromkeys(potential, ("truth", "potential_outcomes"))
    for group, members in groups.items():
        places |= dict.fromkeys(members, ("generate", "plasmode", group))
    if generate.plasmode:
        real = real_columns(generate.plasmode, _roles(config), available)
        places |= {name: used[name] for name in real}
    return _in_cohort(places, available, drawn)


def _in_cohort(
    places: Mapping[str, Location], available: Sequence[str], drawn: Iterable[str]
) -> list[str]:
    known, spellings = set(map(key, available)), dict[str, str]()
    for name, place in places.items():
        if key(name) in known:
            if (first := spellings.setdefault(key(name), name)) != name:
                raise SettingError(f"{name} and {first} are one column. Spell it one way.", *place)
        elif name not in CONSTANTS and name not in drawn:
            raise SettingError(unknown("column", name, available), *place)
    return list(spellings.values())


def _completed(
    table: Table, config: Config, origins: Mapping[str, Origin]
) -> tuple[Table, list[str]]:
    """Make the cohort complete: drop the rows with missing values, or impute them once.

    The analysis models' terms play no part, or adding a scenario would change the truth.
    """
    treatment, outcome = _roles(config)[:2]
    roles = {name: np.zeros(table.n) for name in (treatment, outcome)}  # they may not be real
    data = Data(
        roles | dict(table.columns),
        table.ids,
        table.levels,
        treatment=treatment,
        outcome=outcome,
        covariates=tuple(name for name in table.columns if name not in roles),
        arm_names=table.levels.get(treatment, TWO_ARMS),
    )
    if not (by_column := rows_missing(data)):
        return table, []
    count = np.any(list(by_column.values()), axis=0).sum()
    incomplete = f"{count:,} of the cohort's {table.n:,} rows"
    counts = "".join(f"\n  {name}: {rows.sum():,}" for name, rows in by_column.items())
    missing = config.missing
    if missing and missing.way in ("weight", "full"):  # neither completes a cohort
        missing = None
    if missing is None or (count == table.n and not missing.imputations):
        or_drop = " or `missing: drop`" if count < table.n else ""
        raise SettingError(
            f"{incomplete} have a missing value. By column:{counts}\n"
            f"Add `missing: {{imputations: 5}}`{or_drop}, or leave those columns out.",
            "data",
        )
    if missing.imputations:
        missing = missing.model_copy(update={"imputations": 1})
    model = ImputationModel(config.outcome, origins=origins)
    try:
        with one_thread():
            (data,) = complete(data, missing, Seed("cohort"), False, model=model)
    except FitError as error:
        raise SettingError(f"{error}. Leave that column out.", "missing") from None
    fate = "were imputed once" if missing.imputations else "were dropped"
    table = replace(table, columns={name: data[name] for name in table.columns}, ids=data.ids)
    return table, [f"{incomplete} had a missing value and {fate}, before any were resampled."]
