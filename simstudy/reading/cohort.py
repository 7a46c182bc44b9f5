"""From a data file to a table: its columns chosen, converted, derived and filtered."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from simstudy.core.data import Bools, Ints, Table
from simstudy.core.errors import InputError, SettingError, located
from simstudy.reading import derived, files, labels
from simstudy.reading.data_file import DataFile
from simstudy.reading.labels import Column
from simstudy.reading.missing_codes import likely_codes
from simstudy.reading.remedies import (
    IN_CONFIG,
    Answer,
    Remedies,
    UnclearError,
    in_expression,
    listed,
    quoted,
)
from simstudy.reading.sheet import Body, Header, Sheet, key

if TYPE_CHECKING:
    import pandas as pd

_BY_COLUMN = ("missing_codes", "dates", "match_case")
_LISTS = ("categorical", "missing_as_category")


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
            values = self.table[name] + 0.0  # one bit pattern for zero, and one for NaN
            values[np.isnan(values)] = np.nan
            digest.update(json.dumps([name, len(values), self.table.levels.get(name)]).encode())
            digest.update(values.astype("<f8", copy=False).data)
        return digest.hexdigest()


def column_names(
    spec: DataFile, frame: "pd.DataFrame | None" = None, wanted: Collection[str] = ()
) -> tuple[str, ...]:
    """The file's columns and then the derived ones. Only the start of a CSV file is read.

    Any names that are known to be `wanted` help to find the sheet and the row of names.
    """
    return _with_derived(spec, _open(spec, frame, wanted).header).named


def derived_from(spec: DataFile, columns: Collection[str]) -> dict[str, tuple[str, ...]]:
    """For each derived column, the file's columns that it is computed from, directly or not.

    `columns` is from `column_names`, whose spelling the result has. A derived column that replaces
    one of the file's is among its own sources if it uses the old values.
    """
    known, sources = Header("", list(columns)), dict[str, tuple[str, ...]]()
    for name, expression in spec.derive.items():
        inputs = [known.spelt(each) for each in derived.inputs(expression, known) if each in known]
        found = [source for each in inputs for source in sources.get(each, (each,))]
        sources[known.spelt(name)] = tuple(dict.fromkeys(found))
    return sources


def load(
    spec: DataFile,
    names: Collection[str] | None,
    frame: "pd.DataFrame | None" = None,
    *,
    numeric: Collection[str] = (),
    remedies: Remedies = IN_CONFIG,
) -> Cohort:
    """The columns called `names` (None: all), of which those in `numeric` must be numbers."""
    try:
        return _Loader(spec, _open(spec, frame, names or ()), names, numeric).cohort()
    except UnclearError as error:
        raise InputError(error.asked(remedies)) from None


def _open(spec: DataFile, frame: "pd.DataFrame | None", wanted: Collection[str]) -> Sheet:
    from simstudy.reading import typed

    if frame is not None:
        return typed.open_frame("the DataFrame", frame, spec)
    if spec.file is None:
        raise SettingError("name the data file, as in `file: cohort.csv`.", "file")
    expressions = filter(None, (*spec.derive.values(), spec.filter))
    used = [name for expression in expressions for name in derived.inputs(expression, ())]
    return files.open_sheet(
        spec.file, spec, {*map(key, [*wanted, *used])} - {*map(key, spec.derive)}
    )


def _with_derived(spec: DataFile, header: Header) -> Header:
    made = [name for name in spec.derive if name not in header]
    return Header(header.source, [*header.names, *made], header.unit, header.line)


class _Loader:
    """Holds each column under the name that `column_names` gives it."""

    def __init__(
        self, spec: DataFile, sheet: Sheet, names: Collection[str] | None, numeric: Collection[str]
    ) -> None:
        self.spec, self.sheet, self.header = spec, sheet, sheet.header
        self.known = known = _with_derived(spec, sheet.header)
        self.said: dict[str, dict[str, str]] = {}  # by setting: each column, as it is spelt there
        for setting in (*_BY_COLUMN, *_LISTS):
            among = known if setting in _LISTS else sheet.header
            with located(setting):
                self.said[setting] = {among.spelt(name): name for name in getattr(spec, setting)}
        self.needed = self._inputs()
        self.asked = {name: known.spelt(name) for name in (known.named if names is None else names)}
        self.made = {known.spelt(name): name for name in spec.derive}
        self.needed += [name for name in self.asked.values() if name not in self.made]
        self.numeric = {known.spelt(name) for name in numeric if name in known}
        for setting in _LISTS:
            for name in self.numeric & self.said[setting].keys():
                raise SettingError(f"{name} must hold numbers. Take it off this list.", setting)
        self.categorical = {name for setting in _LISTS for name in self.said[setting]}

    def cohort(self) -> Cohort:
        # With no column to read, one is still needed to count the rows.
        positions = sorted(set(map(self.header.position, self.needed or self.header.named[:1])))
        body = self.sheet.read(positions)
        self.lines, rows = body.lines, len(body.lines)
        self.header.check_size(rows, len(positions))
        if not rows:
            raise InputError(f"{self.header.source} has column names but no rows of data.")
        self.read = {
            name: self._convert(name, body) for name in (self.header.names[at] for at in positions)
        }
        notes = [*body.notes, *(note for column in self.read.values() for note in column.notes)]
        self.columns = dict(self.read)
        undefined = {name: self._derive(name) for name in self.spec.derive}
        kept = self._filter(notes)
        for name, faulty in undefined.items():
            if (faulty & kept).any():
                raise SettingError(
                    f"{name} is infinite or undefined for {self._place(faulty & kept)}. Filter "
                    "out such rows, or give them a value or NA with ifelse().",
                    *("derive", name),
                )
        for name in list(self.read):
            self._ask_about_codes(name, self.read.pop(name), kept)
        for name in set(self.asked.values()):  # in place, so that no second table is ever held
            self.columns[name] = self._finished(name, kept)
        wanted = {name: self.columns[spelt] for name, spelt in self.asked.items()}
        table = Table(
            {name: column.values for name, column in wanted.items()},
            np.arange(kept.sum()),
            {name: column.levels for name, column in wanted.items() if column.levels},
        )
        sources = derived_from(self.spec, self.known.named)
        sources = {name: sources[spelt] for name, spelt in self.asked.items() if spelt in sources}
        return Cohort(table, self.lines[kept], rows, tuple(notes), sources)

    def _inputs(self) -> list[str]:
        """The file's columns that `derive` and `filter` use."""
        needed, made = list[str](), set[str]()
        for name, expression in (*self.spec.derive.items(), ("", self.spec.filter)):
            with located(*(("derive", name) if name else ("filter",))):
                inputs = derived.inputs(expression, self.known) if expression else []
                used = [self.known.spelt(each) for each in inputs]
                needed += [self.header.spelt(each) for each in used if each not in made]
                if name and self.known.spelt(name) not in (" ".join(name.split()), *used):
                    raise InputError(
                        f"this would replace the column {self.known.spelt(name)}, since letter "
                        "case is ignored. Choose another name, or spell it as the file does."
                    )
                made.add(name and self.known.spelt(name))
        return needed

    def _convert(self, name: str, body: Body) -> Column:
        from simstudy.reading.columns import Request, convert
        from simstudy.reading.layout import refuse_sum

        spec, as_read = self.spec, name not in self.made
        request = Request(
            name,
            spec,
            self._codes(name),
            numeric=as_read and name in self.numeric,
            categorical=name in self.categorical,
            date_format=spec.dates.get(self.said["dates"].get(name, "")),
            match_case=spec.match_case.get(self.said["match_case"].get(name, "")),
        )
        column = convert(self.header, body, request)
        if not column.levels:
            refuse_sum(self.header, self.lines, column.values, spec)
        return column

    def _codes(self, name: str) -> tuple[str, ...] | None:
        return self.spec.missing_codes.get(self.said["missing_codes"].get(name, ""))

    def _derive(self, name: str) -> Bools:
        """Add a derived column, and return the rows where it has no value though its inputs do."""
        expression, spelt = self.spec.derive[name], self.known.spelt(name)
        with located("derive", name):
            column = derived.evaluate(expression, self.columns, len(self.lines))
            if column.levels and spelt in self.numeric:
                if not (truths := labels.truths(column.levels)):
                    raise InputError(f"{name} must hold numbers, not labels.")
                column = Column(labels.look_up(column.values, truths))
        unexplained = np.isnan(column.values) & ("NA" not in expression.names)
        for each in derived.inputs(expression, self.known):
            unexplained &= ~np.isnan(self.columns[self.known.spelt(each)].values)
        self.columns[spelt] = column
        return np.asarray(unexplained | np.isinf(column.values))

    def _filter(self, notes: list[str]) -> Bools:
        rows = len(self.lines)
        if self.spec.filter is None:
            return np.ones(rows, bool)
        with located("filter"):
            test = derived.evaluate(self.spec.filter, self.columns, rows)
        kept, failed, missing = test.values == 1, test.values == 0, np.isnan(test.values)
        if test.levels or not (kept | failed | missing).all():
            raise SettingError("a filter must be true or false, as in `age >= 65`.", "filter")
        counts = f"{failed.sum():,} failed it, and {missing.sum():,} lacked a value that it needs"
        if not kept.any():
            raise SettingError(f"the filter keeps no row: {counts}.", "filter")
        notes.append(f"The filter kept {kept.sum():,} of {rows:,} rows: {counts}.")
        return np.asarray(kept)

    def _ask_about_codes(self, name: str, column: Column, kept: Bools) -> None:
        """Stop if a likely code reaches the analysis, or an expression that does not see to it."""
        given = self._codes(name)
        settled = (
            given == ()
            or name in self.categorical
            or (name in self.made and self.columns[name] is column)
        )
        if settled or not (codes := likely_codes(column)):
            return
        direct = name in self.asked.values() and name not in self.made
        reached = np.isin(column.values, codes) & direct
        for made, expression in (*self.spec.derive.items(), ("", self.spec.filter)):
            if expression and name in map(self.known.spelt, derived.inputs(expression, self.known)):
                named = derived.numbers_named(expression, name)
                rows = np.isin(column.values, [code for code in codes if abs(code) not in named])
                if made:
                    rows &= ~np.isnan(self.columns[self.known.spelt(made)].values)
                reached |= rows
                if made and self.known.spelt(made) == name:
                    break  # later expressions see the new values
        if not (reached := reached & kept).any():
            return
        code = column.values[reached.argmax()]
        why = "stands apart from the other values"
        why = f"is labelled '{column.labels[code]}'" if code in column.labels else why
        as_missing = listed(*given or (), *(f"{each:.15g}" for each in codes))
        as_value = ("derive", quoted(in_expression(name))) if given else ("missing_codes", "[]")
        raise UnclearError(
            f"{self._place(reached)}, column '{name}': {code:.15g} {why}, and may be a code for a "
            "missing value.",
            Answer("it is", "missing_codes", as_missing),
            Answer("it is a true value", *as_value),
            column=name,
        )

    def _finished(self, name: str, kept: Bools) -> Column:
        """The kept rows, with a level for each category that they have."""
        column = self.columns[name]
        column = column if kept.all() else replace(column, values=column.values[kept])
        if name in self.categorical or column.levels or (column.coded and name not in self.numeric):
            return labels.as_categories(column, name in self.said["missing_as_category"])
        return column

    def _place(self, rows: Bools) -> str:
        return self.header.place(self.lines[rows.argmax()])
