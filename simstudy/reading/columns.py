"""One column of cells to floats: as numbers, as days, or as positions among its labels."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.data import Floats, Ints
from simstudy.core.errors import InputError
from simstudy.reading import dates
from simstudy.reading.labels import (
    TRUTH,
    Column,
    categories,
    label_key,
    number_label,
    number_labels,
)
from simstudy.reading.numerals import OTHER_MARK, Notation, Numeral, evident_mark, numeral
from simstudy.reading.remedies import IN_CONFIG, Remedies, in_expression
from simstudy.reading.sheet import Cells, Header, tidy

MOST_LEVELS = 2_000_000
MOST_LEVELS_QUOTED = 30
"""More labels than this may identify people, so no note shows any of them."""
GAPS = ("", "NA", "N/A", "NaN", ".", "#N/A", "NULL", "<NA>", "NaT")

_GAP_KEYS = frozenset(map(label_key, GAPS))
_INFINITY = re.compile(r"[+-]?(inf|infinity|∞)")
_MEASURE = re.compile(r"-?[0-9][0-9.,]* ?([^0-9.,].{0,11})")


@dataclass(frozen=True)
class Request:
    """A column's place in its file, and what the user has said about it."""

    name: str
    header: Header
    lines: Ints
    notation: Notation
    codes: tuple[str, ...] = ()
    numeric: bool = False
    categorical: bool = False
    date_format: str | None = None
    infinite: bool = False
    remedies: Remedies | None = IN_CONFIG  # none where the file has no settings

    def refuse(self, row: int, problem: str) -> NoReturn:
        raise InputError(f"{self.header.place(self.lines[row])}, column '{self.name}': {problem}")


@dataclass(frozen=True)
class _Words:
    """A column's distinct texts other than gaps, and each row's position among them (or -1)."""

    texts: list[str]
    rows: Ints
    notes: tuple[str, ...]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.rows + 1, minlength=len(self.texts) + 1)[1:]

    def mostly(self, flags: Sequence[bool]) -> bool:
        """Whether the flagged texts fill half of the cells, or are most of the distinct ones."""
        counts = self.counts
        return bool(2 * (counts @ flags) >= counts.sum() or 2 * sum(flags) > len(flags))

    def spread(self, values: Sequence[float | None] | Floats) -> Floats:
        return np.append(np.array(values, np.float64), np.nan)[self.rows]

    def first(self, flags: Sequence[bool]) -> tuple[int, str]:
        row = int(np.append(flags, False)[self.rows].argmax())
        return row, self.texts[self.rows[row]][:60]


def convert(cells: Cells, request: Request) -> Column:
    if pa.types.is_dictionary(cells.type):
        categorical = not (request.numeric or request.date_format)
        cells, request = (
            cells.cast(cells.type.value_type),
            replace(request, categorical=categorical),
        )
    if pa.types.is_duration(cells.type):
        return Column(cells.to_numpy() / np.timedelta64(1, "D"))
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        if not (request.categorical or request.date_format):
            return Column(_checked(_floats(cells), request, cells.type.to_pandas_dtype()))
        request = replace(request, notation=Notation(doubtful=""))
    elif pa.types.is_decimal(cells.type):
        request = replace(request, notation=Notation(doubtful=""))
    elif pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        request = replace(request, date_format=dates.ISO)
    try:
        texts = cells.cast(pa.string())
    except pa.ArrowException:
        request.refuse(0, f"cells of type {cells.type} cannot be used. Store numbers or text.")
    if not (request.categorical or request.date_format):
        with suppress(pa.ArrowInvalid):
            return Column(_checked(_plain_numbers(texts, request), request))
    words = _distinct(texts, request)
    column = _interpret(words, request)
    return replace(column, notes=(*words.notes * bool(column.levels), *column.notes))


def _floats(cells: Cells) -> Floats:
    """In numpy's own memory, which unlike pyarrow's goes back to the system when it is freed."""
    chunks = cells.cast(pa.float64(), safe=False).chunks
    return np.concatenate(
        [np.empty(0), *(chunk.to_numpy(zero_copy_only=False) for chunk in chunks)]
    )


def _plain_numbers(texts: Cells, request: Request) -> Floats:
    """Raises ArrowInvalid unless every cell is a bare number or a gap."""
    if "." in request.notation.doubtful or request.notation.decimal == ",":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            raise pa.ArrowInvalid("a point may separate thousands here")
        if request.notation.decimal == ",":
            texts = pc.replace_substring(texts, ",", ".")
    with suppress(pa.ArrowInvalid):
        _floats(texts[:1000])  # a cast that fails is slow, so find out early
        return _floats(texts)
    texts = pc.utf8_trim_whitespace(texts)
    words = [code for code in request.codes if not numeral(code)]
    texts = pc.if_else(pc.is_in(texts, pa.array([*GAPS, *words])), None, texts)
    _floats(texts[:1000])
    return _floats(texts)


def _checked(values: Floats, request: Request, stored: type = np.float64) -> Floats:
    """`values` with gaps for the missing codes, which are rounded as the file rounded them."""
    if codes := [_code_value(code) for code in request.codes]:
        precision = np.float32 if stored is np.float32 else np.float64
        values = np.where(np.isin(values, np.array(codes, precision)), np.nan, values)
    if not request.infinite and (infinite := np.isinf(values)).any():
        request.refuse(
            int(infinite.argmax()),
            "the value is infinite. Correct it, or list it under `missing_codes`.",
        )
    return values


def _code_value(code: str) -> float:
    with suppress(ValueError):
        return float(number_label(code))
    return np.nan


def _distinct(texts: Cells, request: Request) -> _Words:
    encoded = texts.dictionary_encode().combine_chunks()
    if len(encoded.dictionary) > MOST_LEVELS:
        request.refuse(0, f"it has over {MOST_LEVELS:,} different texts. Leave it out.")
    found = [tidy(text) for text in encoded.dictionary.to_pylist()]
    keys = [label_key(text) for text in found]
    codes = {"", *(label_key(number_label(code)) for code in request.codes)}
    coded = [bool(request.codes) and label_key(number_label(text)) in codes for text in found]
    # Among labels, a column's own codes replace the usual ones, so that NA can be Namibia.
    own = (
        request.codes
        and not request.numeric
        and not any(
            numeral(text) or dates.looks_like_date(text)
            for text, code in zip(found, coded, strict=True)
            if not code
        )
    )
    usual = [word in ({""} if own else _GAP_KEYS) for word in keys]
    kept = ~(np.array(coded, bool) | np.array(usual, bool))
    positions = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
    assumed = [
        text for text, gap, code in zip(found, usual, coded, strict=True) if gap > code and text
    ]
    return _Words(
        [text for text, keep in zip(found, kept, strict=True) if keep],
        positions[encoded.indices.fill_null(-1).to_numpy()],
        tuple(f"Took '{text}' in {request.name} as a gap." for text in assumed),
    )


def _interpret(words: _Words, request: Request) -> Column:
    if not words.texts:
        return Column(words.spread([]))
    if request.categorical:
        return _categories(number_labels(words.texts, request.notation.decimal), words, request)
    if request.date_format or words.mostly([dates.looks_like_date(text) for text in words.texts]):
        return _dates(words, request)
    keys = [label_key(text) for text in words.texts]
    if set(keys) <= (TRUTH.keys() if request.numeric else {"true", "false"}):
        return Column(words.spread([TRUTH[word] for word in keys]), yes_or_no=True)
    numerals = [numeral(text) for text in words.texts]
    if request.numeric or words.mostly([bool(item) for item in numerals]) or _measures(keys):
        return _numbers(words, numerals, request)
    return _categories(words.texts, words, request)


def _categories(texts: list[str], words: _Words, request: Request) -> Column:
    """Spellings of one label are joined, with a note, unless that would leave nothing to tell."""
    column = categories(texts, words.rows)
    others = sorted(set(texts) - set(column.levels))
    if others and len(column.levels) == 1:
        row, text = words.first([text == others[0] for text in texts])
        request.refuse(
            row,
            f"'{text}' and '{column.levels[0]}' would count as the column's only label, since "
            "letter case is ignored. Spell them alike if they are the same, or else rename one.",
        )
    if not others:
        return column
    note = f"In {request.name}, joined {len(others):,} spelling(s) to others."
    if len(column.levels) <= MOST_LEVELS_QUOTED:
        level = next(each for each in column.levels if label_key(each) == label_key(others[0]))
        note = f"{note[:-1]}, as '{others[0]}' to '{level}'."
    return replace(column, notes=(note,))


def _measures(keys: list[str]) -> bool:
    """Whether the texts are numbers with one same unit, such as 12 kg."""
    units = Counter(found[1] for found in map(_MEASURE.fullmatch, keys) if found)
    return max(units.values(), default=0) > max(2, len(keys) / 2)


def _numbers(words: _Words, numerals: list[Numeral | None], request: Request) -> Column:
    notation = request.notation
    evident = evident_mark(numerals) if notation.doubtful else None
    mark = evident or notation.decimal
    values = [item.value(mark) if item else None for item in numerals]
    for position, text in enumerate(words.texts):
        if not numerals[position] and _INFINITY.fullmatch(text.casefold()):
            values[position] = float(text.replace("∞", "inf"))
    if None in values:
        _refuse_stray(words, [value is None for value in values], mark, request)
    digits = [item.digits if item else "" for item in numerals]
    doubts = [not evident and any(sign in text for sign in notation.doubtful) for text in digits]
    if any(doubts):
        row, text = words.first(doubts)
        remedy = "Save the file with decimal points and no thousands separators."
        if request.remedies:
            point, comma = (
                request.remedies.setting("decimal", name) for name in ("point", "comma")
            )
            remedy = f"Add {point} or {comma}."
        request.refuse(
            row,
            f"'{text}' is ambiguous: its mark may be a decimal mark or a thousands separator. "
            + remedy,
        )
    notes = _unit_notes(words, [item.unit if item else "" for item in numerals], request)
    if any(OTHER_MARK[mark] in text for text in digits):
        notes.append(f"Took '{OTHER_MARK[mark]}' in {request.name} as a thousands separator.")
    if mark != notation.decimal:
        notes.append(f"Took the comma in {request.name} as the decimal mark.")
    return Column(_checked(words.spread(values), request), notes=tuple(notes))


def _refuse_stray(words: _Words, stray: list[bool], mark: str, request: Request) -> NoReturn:
    row, text = words.first(stray)
    remedies = request.remedies
    if numeral(text):
        remedy = ", or set `decimal`" if remedies else ""
        request.refuse(row, f"'{text}' does not fit the decimal mark '{mark}'. Correct it{remedy}.")
    if remedies and (remedy := _how_to_code(words, request.name, remedies)):
        request.refuse(row, f"'{text}' is not a number. {remedy}")
    remedy = "Write a bare number, or leave the cell empty."
    if remedies:
        codes = remedies.for_column("missing_codes", request.name, *request.codes, text)
        remedy += f" If it marks a gap, add {codes}."
        if not request.numeric:
            listed = remedies.for_column("categorical", request.name)
            remedy += f" If the column holds categories, add {listed}."
    if row == 0 and request.header.line:
        remedy += " If this row holds units or more headings, delete it."
    request.refuse(row, f"'{text}' is not a number. {remedy}")


def _how_to_code(words: _Words, name: str, remedies: Remedies) -> str:
    """Advice for a column that holds labels and no numbers at all, such as dead and alive."""
    labels = categories(words.texts, words.rows)
    if len(labels.levels) < 2 or any(re.search(r"\d", level) for level in labels.levels):
        return ""
    if len(labels.levels) > 2:
        return (
            f"The column holds {len(labels.levels):,} labels. List any that mark a gap under "
            "`missing_codes`, and give the others numbers with `derive`."
        )
    rarer = labels.levels[int(np.nanmean(labels.values) <= 0.5)]
    remedy = remedies.for_column("derive", name, f"{in_expression(name)} == {rarer!r}")
    return (
        f"The column holds two labels, '{labels.levels[0]}' and '{labels.levels[1]}'. Say which "
        f"counts as 1, as in {remedy}."
    )


def _unit_notes(words: _Words, units: list[str], request: Request) -> list[str]:
    unit = next(filter(None, units), "")
    allowed = {unit} if unit == "%" else {unit, ""}
    if any(odd := [other not in allowed for other in units]):
        row, text = words.first(odd)
        request.refuse(row, f"'{text}' is among values in {unit}. Write them all in one unit.")
    return [f"Took the percentages in {request.name} as fractions: 12% is 0.12."] * (unit == "%")


def _dates(words: _Words, request: Request) -> Column:
    pattern = request.date_format
    if pattern is None or pattern == "auto":
        readings = dates.readings(words.texts)
    else:
        readings = {pattern: dates.days(words.texts, pattern)}
    (used, values), *others = readings.items()
    if np.isnan(values).any():
        row, text = words.first(list(np.isnan(values)))
        request.refuse(
            row,
            f"'{text}' is not a date in the format {used}. Correct it, list it under "
            "`missing_codes`, or give the format under `dates` (`excel` for a spreadsheet's "
            "serial numbers). If the column holds no dates, list it under `categorical`.",
        )
    if others or (used != pattern and "%y" in used):
        row, text = words.first(list(values != (others[0][1] if others else np.nan)))
        cause = "the day or the month may come first" if others else "it has no century"
        remedy = "Write dates as 2020-12-31."
        if remedies := request.remedies:
            choices = (remedies.for_column("dates", request.name, each) for each in readings)
            remedy = f"Add {' or '.join(choices)}."
        request.refuse(row, f"the date '{text}' is ambiguous: {cause}. {remedy}")
    note = f"Took {request.name} as dates ({used}), in days since 1970."
    return Column(words.spread(values), dated=True, notes=(note,) * (used != pattern))
