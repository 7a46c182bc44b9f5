"""From a data file to a table: its columns chosen, converted, derived and filtered."""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from simstudy.core.data import Bools, Ints, Table
from simstudy.core.errors import InputError, SettingError, located
from simstudy.reading import derived, files, labels
from simstudy.reading.data_file import DataFile
from simstudy.reading.labels import ParsedColumn
from simstudy.reading.missing_codes import likely_codes
from simstudy.reading.origins import Origin, of_rows
from simstudy.reading.remedies import IN_CONFIG, Answer, Remedies, UnclearError, quoted, yaml_list
from simstudy.reading.sheet import DataSheet, Header, key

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
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """If a derived column has missing values: how each that `derive` makes or uses came about."""
    place: Callable[[int], str] = str
    """From one of `lines` to its place in a message."""

    @cached_property
    def digest(self) -> str:
        """A digest of the table, whatever the file's format and its order of columns."""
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


def _open(spec: DataFile, frame: "pd.DataFrame | None", wanted: Collection[str]) -> DataSheet:
    from simstudy.reading import typed

    if frame is not None:
        return typed.open_frame("the DataFrame", frame, spec)
    if spec.file is None:
        raise SettingError("name the data file, as in `file: cohort.csv`.", "file")
    expressions = filter(None, (*spec.derive.values(), spec.filter))
    used = [name for expression in expressions for name in derived.inputs(expression, ())]
    keys = {*map(key, [*wanted, *used])} - {*map(key, spec.derive)}
    return files.open_sheet(spec.file, spec, keys)


def _with_derived(spec: DataFile, header: Header) -> Header:
    made = [name for name in spec.derive if name not in header]
    return Header(header.source, [*header.names, *made], header.unit, header.line)


class _Loader:
    """Reads, derives and filters columns, under the names that `column_names` gives them."""

    def __init__(
        self,
        spec: DataFile,
        sheet: DataSheet,
        names: Collection[str] | None,
        numeric: Collection[str],
    ) -> None:
        self.sheet, self.header = sheet, sheet.header
        self.known = known = _with_derived(spec, sheet.header)
        self.spec, self.made = spec.spelt_as(known), set(map(known.spelt, spec.derive))
        self.asked = {name: known.spelt(name) for name in (known.named if names is None else names)}
        self.direct = set(self.asked.values()) - self.made
        self.numeric = {known.spelt(name) for name in numeric if name in known}
        for name in self.numeric.intersection(self.spec.categorical):
            raise SettingError(f"{name} must hold numbers, not categories.", "categorical")

    def cohort(self) -> Cohort:
        read, notes = self._read()
        self.columns, self.origins = dict(read), dict[str, Origin]()
        undefined = {name: self._derive(name) for name in self.spec.derive}
        kept = self._filter(notes)
        for name, faulty in undefined.items():
            if (faulty & kept).any():
                raise SettingError(
                    f"{name} is infinite or undefined for {self._place(faulty & kept)}. Filter "
                    "out such rows, or give them a value or NA with ifelse().",
                    *("derive", name),
                )
        for name in list(read):
            self._ask_about_codes(name, read.pop(name), kept)
        origins = self._origins_to_keep(kept)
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
        return Cohort(
            table, self.lines[kept], len(kept), tuple(notes), sources, origins, self.header.place
        )

    def _origins_to_keep(self, kept: Bools) -> dict[str, Origin]:
        made, self.origins = self.origins, {}
        asked = {name: made[spelt] for name, spelt in self.asked.items() if spelt in made}
        needed = any(each.inputs and each.missing[kept].any() for each in asked.values())
        return of_rows(asked, np.flatnonzero(kept)) if needed else {}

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
                if name:
                    made.add(self.known.spelt(name))
        return needed

    def _read(self) -> tuple[dict[str, ParsedColumn], list[str]]:
        from simstudy.reading.columns import convert
        from simstudy.reading.layout import refuse_sum

        header, numeric = self.header, self.numeric - self.made
        # With no column to read, one is still needed to count the rows.
        names = sorted({*self._inputs(), *self.direct} or header.named[:1], key=header.position)
        body = self.sheet.read([header.position(name) for name in names])
        self.lines = body.lines
        header.check_size(len(body.lines), len(names))
        if not len(body.lines):
            raise InputError(f"{header.source} has column names but no rows of data.")
        read = {name: convert(header, body, name, self.spec, name in numeric) for name in names}
        for name, column in read.items():
            refuse_sum(header, body.lines, column, self.spec)
            if (infinite := np.isinf(column.values)).any():
                raise InputError(
                    f"{self._place(infinite)}, column '{name}': the value is infinite. Correct "
                    "it, or list it under `missing_codes`."
                )
        return read, [*body.notes, *(note for column in read.values() for note in column.notes)]

    def _derive(self, name: str) -> Bools:
        """Add a derived column, and return the rows where it has no value though its inputs do."""
        expression, spelt = self.spec.derive[name], self.known.spelt(name)
        with located("derive", name):
            column = derived.evaluate(expression, self.columns, len(self.lines))
            if column.levels and spelt in self.numeric:
                if not (truths := labels.truths(column.levels)):
                    raise InputError(f"{name} must hold numbers, not labels.")
                column = ParsedColumn(labels.look_up(column.values, truths))
        unexplained = np.isnan(column.values) & ("NA" not in expression.names)
        inputs = [
            self.origins.setdefault(each, Origin(each, self.columns[each]))
            for each in dict.fromkeys(map(self.known.spelt, derived.inputs(expression, self.known)))
        ]
        for each in inputs:
            unexplained &= ~each.missing
        self.columns[spelt] = column
        self.origins[spelt] = Origin(spelt, column, expression, tuple(inputs))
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

    def _ask_about_codes(self, name: str, column: ParsedColumn, kept: Bools) -> None:
        """Stop and ask if a likely code for a missing value would be used as a number."""
        given = self.spec.missing_codes.get(name)
        meant = name in self.made and self.columns[name] is column  # by `derive: {x: x}`
        settled = given == () or meant or name in self.spec.categorical
        if settled or not (codes := likely_codes(column)):
            return
        reached = np.isin(column.values, codes) & (name in self.direct)
        for made, expression in (*self.spec.derive.items(), ("", self.spec.filter)):
            if expression and name in map(self.known.spelt, derived.inputs(expression, self.known)):
                named = derived.numbers_named(expression, name)
                rows = np.isin(column.values, [code for code in codes if abs(code) not in named])
                if made:
                    rows &= ~np.isnan(self.columns[self.known.spelt(made)].values)
                reached |= rows
                if made and self.known.spelt(made) == name:
                    break  # later expressions see the new values
        if (reached := reached & kept).any():
            code = column.values[reached.argmax()]
            why = (
                f"is labelled '{column.labels[code]}'" if code in column.labels else "stands apart"
            )
            keep = ("derive", quoted(f"`{name}`")) if given else ("missing_codes", "[]")
            raise UnclearError(
                f"{self._place(reached)}, column '{name}': {code:.15g} {why}, and may be a code "
                "for a missing value.",
                Answer(
                    "it is", "missing_codes", yaml_list(*given or (), *map("{:.15g}".format, codes))
                ),
                Answer("it is a true value", *keep),
                column=name,
            )

    def _finished(self, name: str, kept: Bools) -> ParsedColumn:
        """The kept rows, with a level for each category that they have."""
        column = self.columns[name]
        column = column if kept.all() else replace(column, values=column.values[kept])
        coded = name in self.spec.categorical or (column.coded and name not in self.numeric)
        if coded or (column.levels and not kept.all()):
            return labels.as_categories(column, name in self.spec.missing_as_category)
        return column

    def _place(self, rows: Bools) -> str:
        return self.header.place(self.lines[rows.argmax()])
