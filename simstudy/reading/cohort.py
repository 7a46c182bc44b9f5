"""From a data file to a table: its columns chosen, converted, derived and filtered."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from simstudy.core.data import Bools, Ints, Table
from simstudy.core.errors import InputError, Location, SettingError
from simstudy.formula.expression import Expression
from simstudy.reading import derived, files, labels
from simstudy.reading.data_file import DataFile
from simstudy.reading.labels import TRUTH, Column, label_key
from simstudy.reading.missing_codes import check_codes, sees_to_codes
from simstudy.reading.remedies import IN_CONFIG, Remedies
from simstudy.reading.sheet import Choose, Header, Sheet, key

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Cohort:
    """The rows that passed the filter. `lines` has the line or row of each in the file."""

    table: Table
    lines: Ints
    rows_read: int
    notes: tuple[str, ...]
    derived_from: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each derived column of `table`, the file's columns that it is computed from."""

    @cached_property
    def digest(self) -> str:
        """Equal for equal content, whatever the file's format and its order of columns."""
        digest = hashlib.sha256()
        for name in sorted(self.table.columns):
            values = self.table[name] + 0.0  # one bit pattern for zero, and one for gaps
            values[np.isnan(values)] = np.nan
            digest.update(json.dumps([name, len(values), self.table.levels.get(name)]).encode())
            digest.update(values.astype("<f8", copy=False).data)
        return digest.hexdigest()


def column_names(spec: DataFile, frame: "pd.DataFrame | None" = None) -> tuple[str, ...]:
    """The file's columns and then the derived ones. Only the start of a CSV file is read."""
    return _all_names(spec, _read(spec, frame, lambda header: [], head_only=True).header)


def load(
    spec: DataFile,
    names: Collection[str] | None,
    frame: "pd.DataFrame | None" = None,
    *,
    numeric: Collection[str] = (),
    remedies: Remedies = IN_CONFIG,
) -> Cohort:
    """The columns called `names` (None: all), of which those in `numeric` must be numbers."""
    sheet = _read(spec, frame, lambda header: _needed(spec, names, header))
    rows = len(sheet.lines)
    if not rows:
        raise InputError(f"{sheet.header.source} has column names but no rows of data.")
    columns = dict(_converted(spec, sheet, set(map(key, numeric)), remedies))
    notes = [*sheet.notes, *(note for column in columns.values() for note in column.notes)]
    undefined = _derive(spec, columns, rows, set(map(key, numeric)))
    kept = _filter(spec, columns, rows, notes)
    for name, faulty in undefined.items():
        if (faulty & kept).any():
            place = sheet.header.place(sheet.lines[(faulty & kept).argmax()])
            raise SettingError(
                f"{name} is infinite or undefined for {place}. Filter out such rows, or give "
                "them a value or NA with ifelse().",
                *("derive", name),
            )
    if not kept.all():
        for word, column in columns.items():  # in place, so that no second table is ever held
            columns[word] = replace(column, values=column.values[kept])
    wanted = {
        name: labels.without_unused_levels(columns[key(name)])
        for name in (_all_names(spec, sheet.header) if names is None else names)
    }
    lines, made = sheet.lines[kept], set(map(key, spec.derive))
    inputs = {name: columns[key(name)] for name in _unguarded_inputs(spec, columns)}
    numbers = {name: column for name, column in inputs.items() if not column.levels}
    for name, column in (numbers | wanted).items():
        if key(name) not in made:
            notes += check_codes(name, column, spec.codes_of(name), sheet.header, lines, remedies)
    table = Table(
        {name: column.values for name, column in wanted.items()},
        np.arange(kept.sum()),
        {name: column.levels for name, column in wanted.items() if column.levels},
    )
    sources = derived_from(spec, _all_names(spec, sheet.header))
    by_key = {key(name): inputs for name, inputs in sources.items()}
    asked = {name: by_key[key(name)] for name in wanted if key(name) in by_key}
    return Cohort(table, lines, rows, tuple(notes), asked)


def derived_from(spec: DataFile, columns: Collection[str]) -> dict[str, tuple[str, ...]]:
    """For each derived column, the file's columns that it is computed from, directly or not.

    `columns` is from `column_names`, whose spelling the result has. A derived column that replaces
    one of the file's is among its own sources if it uses the old values.
    """
    spelt = {key(name): name for name in columns}
    sources: dict[str, tuple[str, ...]] = {}
    for name, expression in spec.derive.items():
        inputs = (spelt.get(key(each), each) for each in derived.inputs(expression, spelt))
        found = [source for each in inputs for source in sources.get(each, (each,))]
        sources[spelt[key(name)]] = tuple(dict.fromkeys(found))
    return sources


def _read(
    spec: DataFile, frame: "pd.DataFrame | None", choose: Choose, head_only: bool = False
) -> Sheet:
    from simstudy.reading import typed

    if frame is not None:
        return typed.read_pandas("the DataFrame", frame, spec, choose)
    if spec.file is None:
        raise SettingError("name the data file, as in `file: cohort.csv`.", "file")
    return files.read_sheet(spec.file, spec, choose, head_only=head_only)


def _all_names(spec: DataFile, header: Header) -> tuple[str, ...]:
    return (*header.named, *(name for name in spec.derive if name not in header))


def _needed(spec: DataFile, names: Collection[str] | None, header: Header) -> list[int]:
    """The positions of the columns to read, once every name in the settings is known to exist."""
    needed: list[str] = []
    made: dict[str, str] = {}

    def in_file(used: Iterable[str], *location: str) -> list[str]:
        rest = [name for name in used if key(name) not in made]
        for name in rest:
            if name not in header:
                message = header.lacks(name, list(made.values()))
                raise SettingError(message, *location) if location else InputError(message)
        return rest

    in_file(spec.missing_codes, "missing_codes")
    in_file(spec.dates, "dates")
    for name, expression in spec.derive.items():
        inputs = derived.inputs(expression, header)
        needed += in_file(inputs, "derive", name)
        if name in header and name not in header.names and key(name) not in map(key, inputs):
            raise SettingError(
                f"this would replace the column {header.names[header.position(name)]}, since "
                "letter case is ignored. Choose another name, or spell it as the file does.",
                *("derive", name),
            )
        made[key(name)] = name
    in_file(spec.categorical, "categorical")
    if spec.filter:
        needed += in_file(derived.inputs(spec.filter, header), "filter")
    needed += in_file(header.named if names is None else names)
    # With no column to read, one is still needed to count the rows.
    return sorted({header.position(name) for name in needed or header.named[:1]})


def _converted(
    spec: DataFile, sheet: Sheet, numeric: set[str], remedies: Remedies
) -> Iterator[tuple[str, Column]]:
    from simstudy.reading.columns import Request, convert

    formats = {key(name): pattern for name, pattern in spec.dates.items()}
    categorical = set(map(key, spec.categorical))
    if both := [name for name in spec.categorical if key(name) in numeric]:
        raise SettingError(f"{both[0]} must hold numbers. Take it off this list.", "categorical")
    numeric = numeric - set(map(key, spec.derive))
    for position, cells in sheet.columns:
        name = sheet.header.names[position]
        word = key(name)
        request = Request(
            name,
            sheet.header,
            sheet.lines,
            sheet.notation,
            codes=spec.codes_of(name),
            numeric=word in numeric,
            categorical=word in categorical,
            date_format=formats.get(word),
            remedies=remedies,
        )
        yield word, convert(cells, request)


def _unguarded_inputs(spec: DataFile, columns: Mapping[str, Column]) -> list[str]:
    """The columns that `derive` and `filter` use, but for those whose gaps they see to."""
    used, guarded = list[str](), set[str]()
    for expression in filter(None, (*spec.derive.values(), spec.filter)):
        used += (names := derived.inputs(expression, columns))
        if sees_to_codes(expression):
            guarded.update(map(key, names))
    return [name for name in used if key(name) not in guarded]


def _evaluate(
    expression: Expression, columns: Mapping[str, Column], rows: int, location: Location
) -> Column:
    try:
        return derived.evaluate(expression, columns, rows)
    except InputError as error:
        raise SettingError(str(error), *location) from None


def _derive(
    spec: DataFile, columns: dict[str, Column], rows: int, numeric: set[str]
) -> dict[str, Bools]:
    """Add the derived columns, and return the rows where each has no value though its inputs do."""
    undefined = {}
    for name, expression in spec.derive.items():
        column = _evaluate(expression, columns, rows, ("derive", name))
        unexplained = np.isnan(column.values) & ("NA" not in expression.names)
        for word in columns.keys() & map(key, derived.inputs(expression, columns)):
            unexplained &= ~np.isnan(columns[word].values)
        undefined[name] = unexplained | np.isinf(column.values)
        if column.levels and key(name) in numeric:
            if not all(label_key(level) in TRUTH for level in column.levels):
                raise SettingError(f"{name} must hold numbers, not labels.", "derive", name)
            truths = [TRUTH[label_key(level)] for level in column.levels]
            column = Column(labels.look_up(column.values, truths))
        elif not column.levels and key(name) in map(key, spec.categorical):
            column = labels.as_categories(column.values)
        columns[key(name)] = column
    return undefined


def _filter(spec: DataFile, columns: Mapping[str, Column], rows: int, notes: list[str]) -> Bools:
    if spec.filter is None:
        return np.ones(rows, bool)
    test = _evaluate(spec.filter, columns, rows, ("filter",))
    kept, failed, gaps = test.values == 1, (test.values == 0).sum(), np.isnan(test.values).sum()
    if test.levels or kept.sum() + failed + gaps < rows:
        raise SettingError("a filter must be true or false, as in `age >= 65`.", "filter")
    counts = f"{failed:,} failed it, and {gaps:,} had a gap where it looked"
    if not kept.any():
        raise SettingError(f"the filter keeps no row: {counts}.", "filter")
    notes.append(f"The filter kept {kept.sum():,} of {rows:,} rows: {counts}.")
    return np.asarray(kept)
