"""One column of cells to floats: as numbers, as days, or as positions among its labels."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.data import Floats, Ints
from simstudy.reading import dates, labels
from simstudy.reading.data_file import DataFile
from simstudy.reading.labels import GENOTYPE, MISSING, ParsedColumn, label_key, number_label
from simstudy.reading.numerals import numeral, values_of
from simstudy.reading.remedies import Answer, UnclearError, excerpt, quoted, yaml_list
from simstudy.reading.sheet import Body, Cells, Header, key, tidy

MOST_TEXTS = 2_000_000
"""Each different text is interpreted in Python, so more would take minutes."""
FEW_LEVELS = 30
"""More labels than this are no scale, and may identify people, so no note shows any of them."""
LEVELS_OF_ANY_SCALE = 6
"""So many grades may be a scale even in a few rows. More must each have two rows, on average."""
FEWEST_WITH_UNIT = 3
"""With fewer texts that end alike, as 1a and 2a do, the ending is not taken for a unit."""
TRIED_FIRST = 100
"""A cast that fails is slow, so it is tried on this many cells before all of them."""
MOST_ANSWERS = 5

_MEASURE = re.compile(r"-?[0-9][0-9.,]* ?([^0-9.,].{0,11})")
_GRADE = re.compile(r"\d+(?:\.\d+ | ?)(?:\+|[^\W\d]+\d?|(?:[-\u2013]|to )\d+|or \w+)|\d+")
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
_PERHAPS_MISSING = ("?", "*", "-", "--", "missing", "na", "null")


def convert(header: Header, body: Body, name: str, spec: DataFile, numeric: bool) -> ParsedColumn:
    """Convert one column. Its cells are taken out of `body`, so that they can be freed."""
    position = header.position(name)
    cells = body.columns.pop(position)
    try:
        column = _Converter(name, spec, body, numeric).column(cells, body.labels.get(position, {}))
    except UnclearError as error:
        texts = enumerate(cells.cast(pa.string()).fill_null("").to_pylist() if error.cell else ())
        line = body.lines[next((at for at, text in texts if tidy(text) == error.cell), 0)]
        problem, answers = f"{header.place(line)}, column '{name}': {error.problem}", error.answers
        if header.line and any(each.key == "missing_codes" for each in answers):
            skipped = str([*(spec.skip_rows or ()), int(line)])
            answers += (Answer("the row is not data", "skip_rows", skipped),)
        raise UnclearError(problem, *answers, column=name) from None
    pa.default_memory_pool().release_unused()
    return column


def _floats(cells: Cells) -> Floats:
    """The cells as floats, in numpy's memory, which unlike pyarrow's is returned when freed."""
    cells[:TRIED_FIRST].cast(pa.float64(), safe=False)
    chunks = cells.cast(pa.float64(), safe=False).chunks
    return np.concatenate([np.empty(0), *(each.to_numpy(zero_copy_only=False) for each in chunks)])


class _Converter:
    def __init__(self, name: str, spec: DataFile, body: Body, numeric: bool) -> None:
        self.name, self.spec, self.body, self.numeric = name, spec, body, numeric
        self.codes, self.date_format = spec.missing_codes.get(name, ()), spec.dates.get(name)
        self.categorical, self.decimal = name in spec.categorical, spec.decimal or body.decimal

    def column(self, cells: Cells, named: dict[float, str]) -> ParsedColumn:
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
            self.categorical = not (self.numeric or self.date_format)
        kind, as_stored = cells.type, bool(named) or not (self.categorical or self.date_format)
        if pa.types.is_nested(kind) or pa.types.is_binary(kind):
            raise UnclearError(f"cells of type {kind} cannot be used. Store numbers or text.")
        if pa.types.is_duration(kind):
            column = ParsedColumn(cells.to_numpy() / np.timedelta64(1, "D"))
        elif as_stored and (kind == pa.float32() or pa.types.is_decimal(kind)):
            column = ParsedColumn(_floats(cells.cast(pa.string())))  # as typed: 5.7, not 5.6999998
        elif as_stored and (pa.types.is_floating(kind) or pa.types.is_integer(kind)):
            column = ParsedColumn(_floats(cells))
        else:
            if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
                self.date_format = dates.ISO
            column = self._from_texts(cells.cast(pa.string()))
        if column.levels or column.dated:
            return column
        numbers = pd.to_numeric(list(map(number_label, self.codes)), errors="coerce").tolist()
        numbers += [code for code in named if key(named[code]) in map(key, self.codes)]
        if numbers:
            column.values[np.isin(column.values, numbers)] = np.nan
        coded = named and np.isin(column.values[~np.isnan(column.values)], list(named)).all()
        return replace(column, labels=named or column.labels, coded=bool(coded))

    def _from_texts(self, texts: Cells) -> ParsedColumn:
        if not (self.categorical or self.date_format):
            with suppress(pa.ArrowInvalid):
                self._bare_numbers(texts[:TRIED_FIRST])
                return ParsedColumn(self._bare_numbers(texts))
        encoded = texts.dictionary_encode().combine_chunks()
        if len(encoded.dictionary) > MOST_TEXTS:
            raise UnclearError(f"it has over {MOST_TEXTS:,} different texts. Leave it out.")
        found = [tidy(text) for text in encoded.dictionary.to_pylist()]
        given, usual = self._missing(found)
        words = [text for text in dict.fromkeys(found) if text not in given and text not in usual]
        position = {word: at for at, word in enumerate(words)}
        positions = np.array([*(position.get(text, -1) for text in found), -1])
        rows = positions[encoded.indices.fill_null(-1).to_numpy()]
        column = self._interpret(words, rows) if words else ParsedColumn(np.full(len(rows), np.nan))
        noted = [text for text in sorted(usual) if text and (column.levels or "#" in text)]
        notes = (f"Took '{text}' in {self.name} as a missing value." for text in noted)
        return replace(column, notes=(*notes, *column.notes))

    def _bare_numbers(self, texts: Cells) -> Floats:
        """Read plain numbers. Raises ArrowInvalid if any cell is neither that nor missing."""
        if self.decimal == "," or (not self.decimal and "." in self.body.doubtful):
            if pc.any(pc.match_substring(texts, ".")).as_py():
                raise pa.ArrowInvalid("a point may separate thousands here")
            texts = pc.replace_substring(texts, ",", ".") if self.decimal else texts
        if not self.codes:
            with suppress(pa.ArrowInvalid):
                return _floats(texts)
        texts = pc.utf8_trim_whitespace(texts)
        return _floats(pc.if_else(pc.is_in(texts, pa.array([*MISSING, *self.codes])), None, texts))

    def _missing(self, texts: list[str]) -> tuple[set[str], set[str]]:
        """The texts that the user lists as missing, and those that usually are.

        Among labels, Na is a label, and a column's own list replaces the usual: NA can be Namibia.
        """
        exact = self.spec.match_case.get(self.name) or any(map(GENOTYPE.fullmatch, self.codes))
        spelling = str if exact else label_key
        codes = {spelling(number_label(code)) for code in self.codes}
        given = {text for text in texts if codes and spelling(number_label(text)) in codes}
        others, usual = set(texts) - given, {*MISSING, *_SPREADSHEET_ERRORS}
        if self.numeric or any(numeral(text) or dates.DATE_LIKE.fullmatch(text) for text in others):
            keys = set(map(str.casefold, usual))
            return given, {text for text in others if text.casefold() in keys}
        return given, others & ({""} if self.name in self.spec.missing_codes else usual)

    def _interpret(self, texts: list[str], rows: Ints) -> ParsedColumn:
        """Read texts as categories, dates or numbers. `rows` has positions in `texts`, or -1."""
        counts = np.bincount(rows + 1, minlength=len(texts) + 1)[1:]

        def mostly(found: Sequence[object]) -> bool:
            """Whether it holds for most of the rows, or for most of the different texts."""
            flags = np.array(list(map(bool, found)))
            return bool(counts[flags].sum() >= counts.sum() / 2 or flags.mean() > 0.5)

        if self.categorical:
            return self._categories(labels.number_labels(texts, self.decimal or "."), rows)
        if self.date_format or mostly(list(map(dates.DATE_LIKE.fullmatch, texts))):
            days, used = dates.read_dates(texts, self.date_format or "auto")
            notes = () if used == self.date_format else (f"Took {self.name} as dates ({used}).",)
            return ParsedColumn(np.append(days, np.nan)[rows], dated=True, notes=notes)
        truths = labels.truths(texts)
        if truths and (self.numeric or set(map(label_key, texts)) <= {"true", "false"}):
            return ParsedColumn(np.append(truths, np.nan)[rows], labels={1: "true", 0: "false"})
        numerals = [numeral(text) for text in texts]
        units = Counter(found[1] for found in map(_MEASURE.fullmatch, texts) if found)
        with_unit = max(units.values(), default=0)  # such as 12 kg
        measures = with_unit >= FEWEST_WITH_UNIT and with_unit > len(texts) / 2
        few = len(texts) <= min(FEW_LEVELS, max(counts.sum() / 2, LEVELS_OF_ANY_SCALE))
        graded = few and not all(numerals) and all(map(_GRADE.fullmatch, texts))  # as 1, 2a, 3+
        if not self.numeric and (graded or not (measures or mostly(numerals))):
            return self._categories(texts, rows)
        if None in numerals:
            raise self._not_a_number(texts[numerals.index(None)], texts)
        values = values_of(list(filter(None, numerals)), self.spec, self.body)
        notes = (f"Took percentages in {self.name} as fractions.",) if "%" in texts[0] else ()
        return ParsedColumn(np.append(values, np.nan)[rows], notes=notes)

    def _categories(self, texts: list[str], rows: Ints) -> ParsedColumn:
        column, name = (
            labels.categories(texts, rows, self.spec.match_case.get(self.name)),
            self.name,
        )
        notes = [
            f"Took '{level}' in {name} as a category. If it is missing, list it in missing_codes."
            for level in column.levels
            if level.casefold() in _PERHAPS_MISSING and "+" not in column.levels and not self.codes
        ]
        if others := sorted(set(texts) - set(column.levels)):
            example = f", such as '{others[0]}'" if len(column.levels) <= FEW_LEVELS else ""
            notes.append(f"In {name}, joined {len(others):,} spelling(s) to others{example}.")
        return replace(column, notes=tuple(notes))

    def _not_a_number(self, text: str, texts: list[str]) -> UnclearError:
        problem = f"{excerpt(text)} is not a number."
        words = {label_key(each): each for each in reversed(texts)}.values()
        answers = [Answer("it means missing", "missing_codes", yaml_list(*self.codes, text))]
        if self.numeric and len(words) > 1 and not re.search(r"\d", "".join(words)):  # dead, alive
            problem += f" The column holds {len(words):,} labels. Give them numbers with `derive`."
            tests = {
                word: quoted(f"`{self.name}` == {word!r}") for word in list(words)[:MOST_ANSWERS]
            }
            answers = [
                Answer(f"only '{word}' counts as 1", "derive", tests[word]) for word in tests
            ]
        if not self.numeric:
            answers.append(
                Answer("the column holds categories", "categorical", yaml_list(self.name))
            )
        return UnclearError(problem, *answers, cell=text)
