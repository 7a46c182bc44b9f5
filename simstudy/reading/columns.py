"""One column of cells to floats: as numbers, as days, or as positions among its labels."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.data import Floats, Ints
from simstudy.core.settings import as_number
from simstudy.reading import dates, labels
from simstudy.reading.labels import MISSING, SPREADSHEET_ERRORS, Column, label_key, number_label
from simstudy.reading.numerals import numeral, values_of
from simstudy.reading.remedies import Answer, UnclearError, in_expression, listed, quoted
from simstudy.reading.sheet import Body, Cells, Header, Layout, tidy

MOST_LEVELS = 2_000_000
FEW_LEVELS = 30
"""More labels than this are no scale, and may identify people, so no note shows any of them."""

_MEASURE = re.compile(r"-?[0-9][0-9.,]* ?([^0-9.,].{0,11})")
_GRADE = re.compile(r"\d+(?:\.\d+ | ?)(?:\+|[^\W\d]+\d?|(?:[-\u2013]|to )\d+|or \w+)|\d+")
_PERHAPS_MISSING = ("?", "*", "-", "--", "missing", "na", "null")


@dataclass(frozen=True)
class Request:
    """What the user has said about a column. `codes` is None where nothing was said of them."""

    name: str
    layout: Layout = field(default_factory=Layout)
    codes: tuple[str, ...] | None = None
    numeric: bool = False
    categorical: bool = False
    date_format: str | None = None
    match_case: bool | None = None
    infinite: bool = False


def convert(header: Header, body: Body, request: Request) -> Column:
    """Takes the column's cells out of `body`, so that they can be freed."""
    position = header.position(request.name)
    cells, named = body.columns.pop(position), body.labels.get(position, {})
    if pa.types.is_dictionary(cells.type):
        categorical = not (request.numeric or request.date_format)
        cells, request = (
            cells.cast(cells.type.value_type),
            replace(request, categorical=categorical),
        )
    row = 0
    try:
        column = _of_stored_type(cells, request, bool(named)) or _of_texts(cells, request, body)
        if not column.levels:
            column = _with_codes(column, request, named)
        if not request.infinite and np.isinf(column.values).any():
            row = int(np.isinf(column.values).argmax())
            raise UnclearError("the value is infinite. Correct it, or list it as missing.")
    except UnclearError as error:
        if error.cell:
            texts = enumerate(cells.cast(pa.string()).fill_null("").to_pylist())
            row = next((at for at, text in texts if tidy(text) == error.cell), 0)
        problem = f"{header.place(body.lines[row])}, column '{request.name}': {error.problem}"
        answers = list(error.answers)
        if row == 0 and header.line and any(each.key == "missing_codes" for each in answers):
            skipped = [*(request.layout.skip_rows or ()), int(body.lines[0])]
            answers.append(Answer("the row holds units or headings", "skip_rows", str(skipped)))
        raise UnclearError(problem, *answers, column=request.name) from None
    pa.default_memory_pool().release_unused()
    return column


def _of_stored_type(cells: Cells, request: Request, labelled: bool) -> Column | None:
    """None for texts, and for numbers that are to be read as labels or dates."""
    if pa.types.is_duration(cells.type):
        return Column(cells.to_numpy() / np.timedelta64(1, "D"))
    if request.categorical and not labelled:
        return None
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        days = dates.since_1970(cells.to_numpy())
        days[np.isin(days, dates.days_of(request.codes or (), dates.ISO))] = np.nan
        return Column(days, dated=True)
    if cells.type == pa.float32() or pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())  # the digits that were typed: 5.7, not 5.6999998
    elif not (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
        return None
    return None if request.date_format else Column(_floats(cells))


def _floats(cells: Cells) -> Floats:
    """In numpy's own memory, which unlike pyarrow's goes back to the system when it is freed."""
    chunks = cells.cast(pa.float64(), safe=False).chunks
    return np.concatenate([np.empty(0), *(each.to_numpy(zero_copy_only=False) for each in chunks)])


def _with_codes(column: Column, request: Request, named: Mapping[float, str]) -> Column:
    """Missing codes, by number or by label, become NaN. Labels for all the rest make categories."""
    values, codes = column.values, []
    for code in request.codes or ():
        codes += [list(named)[at] for at in labels.matching(code, list(named.values()))]
        with suppress(ValueError):
            codes.append(float(number_label(code)))
    if codes and not column.dated:
        values = np.where(np.isin(values, codes), np.nan, values)
    if not named:
        return replace(column, values=values)
    coded = request.categorical or np.isin(values[~np.isnan(values)], list(named)).all()
    return replace(column, values=values, labels=named, coded=bool(coded))


def _of_texts(cells: Cells, request: Request, body: Body) -> Column:
    try:
        texts = cells.cast(pa.string())
    except pa.ArrowException:
        raise UnclearError(f"cells of type {cells.type} cannot be used.") from None
    decimal = request.layout.decimal or body.decimal
    if not (request.categorical or request.date_format):
        with suppress(pa.ArrowInvalid):
            return Column(_bare_numbers(texts, decimal, body.doubtful, request.codes or ()))
    encoded = texts.dictionary_encode().combine_chunks()
    if len(encoded.dictionary) > MOST_LEVELS:
        raise UnclearError(f"it has over {MOST_LEVELS:,} different texts. Leave it out.")
    found = [tidy(text) for text in encoded.dictionary.to_pylist()]
    kept, assumed = _present(found, request)
    words = [text for text, keep in zip(found, kept, strict=True) if keep]
    positions = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.intp)
    rows = positions[encoded.indices.fill_null(-1).to_numpy()]
    column = _interpret(words, rows, request, body) if words else Column(np.full(len(rows), np.nan))
    noted = [text for text in assumed if column.levels or text in SPREADSHEET_ERRORS]
    notes = (f"Took '{text}' in {request.name} as a missing value." for text in noted)
    return replace(column, notes=(*notes, *column.notes))


def _bare_numbers(texts: Cells, decimal: str | None, doubtful: str, codes: Sequence[str]) -> Floats:
    """Raises ArrowInvalid unless each cell is missing, or is digits with the decimal mark."""
    if decimal == "," or (not decimal and "." in doubtful):
        if pc.any(pc.match_substring(texts, ".")).as_py():
            raise pa.ArrowInvalid("a point may separate thousands here")
        texts = pc.replace_substring(texts, ",", ".") if decimal else texts
    with suppress(pa.ArrowInvalid):
        _floats(texts[:1000])  # a cast that fails is slow, so find out early
        return _floats(texts)
    texts = pc.utf8_trim_whitespace(texts)
    texts = pc.if_else(pc.is_in(texts, pa.array([*MISSING, *codes])), None, texts)
    _floats(texts[:1000])
    return _floats(texts)


def _present(texts: list[str], request: Request) -> tuple[list[bool], list[str]]:
    """Whether each text is a value, and those that are missing though the user did not say so.

    Among labels, Na is a label, and the column's own codes replace the usual: NA can be Namibia.
    """
    spelt = [number_label(text) for text in texts] if request.codes else []
    coded = {
        at for code in request.codes or () for at in labels.matching(number_label(code), spelt)
    }
    others = {text for at, text in enumerate(texts) if at not in coded}
    usual = {*MISSING, *SPREADSHEET_ERRORS}
    if request.numeric or any(numeral(text) or dates.DATE_LIKE.fullmatch(text) for text in others):
        keys = set(map(str.casefold, usual))
        usual = {text for text in others if text.casefold() in keys}
    elif request.codes is not None:
        usual = {"", *SPREADSHEET_ERRORS}
    values = others - usual
    return [text in values for text in texts], sorted(others & usual - {""})


def _interpret(texts: list[str], rows: Ints, request: Request, body: Body) -> Column:
    """`rows` has positions in `texts`, or -1 for a missing value."""
    counts = np.bincount(rows + 1, minlength=len(texts) + 1)[1:]

    def mostly(found: Sequence[object]) -> bool:
        flags = np.array(list(map(bool, found)))
        return bool(2 * counts[flags].sum() >= counts.sum() or flags.mean() > 0.5)

    def spread(values: Sequence[float] | Floats) -> Floats:
        return np.append(values, np.nan)[rows]

    if request.categorical:
        return _categories(texts, rows, request, request.layout.decimal or body.decimal or ".")
    if request.date_format or mostly(list(map(dates.DATE_LIKE.fullmatch, texts))):
        days, used = dates.read_dates(texts, request.date_format or "auto")
        note = f"Took {request.name} as dates ({used}), in days since 1970."
        return Column(
            spread(days), dated=True, notes=() if used == request.date_format else (note,)
        )
    truths = labels.truths(texts)
    if truths and (request.numeric or set(map(label_key, texts)) <= {"true", "false"}):
        return Column(spread(truths), labels={1: "true", 0: "false"})
    numerals = [numeral(text) for text in texts]
    units = Counter(found[1] for found in map(_MEASURE.fullmatch, texts) if found)
    measures = max(units.values(), default=0) > max(2, len(texts) / 2)  # such as 12 kg
    few = len(texts) <= min(
        FEW_LEVELS, max(counts.sum() / 2, 0 if measures and " " in texts[0] else 6)
    )
    graded = few and not all(numerals) and all(map(_GRADE.fullmatch, texts))  # such as 1, 2a, 3+
    if not request.numeric and (graded or not (measures or mostly(numerals))):
        return _categories(texts, rows, request)
    infinite = {
        at: text for at, text in enumerate(texts) if re.fullmatch(r"(?i)[+-]?inf(inity)?", text)
    }
    for at, text in enumerate(texts):
        if not numerals[at] and at not in infinite:
            raise _not_a_number(text, texts, request)
    finite, mark = values_of([each for each in numerals if each], request.layout, body)
    values = np.array([-np.inf if text.startswith("-") else np.inf for text in texts])
    values[list(map(bool, numerals))] = finite
    notes = [f"Took the comma in {request.name} as the decimal mark."] if mark == "," else []
    if "%" in texts[0]:
        notes.append(f"Took the percentages in {request.name} as fractions: 12% is 0.12.")
    return Column(spread(values), notes=tuple(notes))


def _categories(texts: list[str], rows: Ints, request: Request, decimal: str = "") -> Column:
    """With `decimal`, 1 and 1.0 are one label, unless they are codes where 250.1 is not 250.10."""
    if decimal:
        numbers = [number_label(text, decimal) for text in texts]
        pointed = [label for text, label in zip(texts, numbers, strict=True) if decimal in text]
        are_codes = len(set(pointed)) < len(pointed) and any("." in label for label in pointed)
        texts = texts if are_codes else numbers
    column, name = labels.categories(texts, rows, request.match_case), request.name
    notes = [
        f"Took '{level}' in {name} as a category. If it is missing, list it under missing_codes."
        for level in column.levels
        if level.casefold() in _PERHAPS_MISSING and "+" not in column.levels and not request.codes
    ]
    if others := sorted(set(texts) - set(column.levels)):
        example = f", such as '{others[0]}'" if len(column.levels) <= FEW_LEVELS else ""
        notes.append(f"In {name}, joined {len(others):,} spelling(s) to others{example}.")
    return replace(column, notes=tuple(notes))


def _not_a_number(text: str, texts: list[str], request: Request) -> UnclearError:
    problem, name = f"'{text[:60]}' is not a number.", request.name
    words = {label_key(each): each for each in reversed(texts)}
    if len(words) == 2 and not any(map(as_number, words)) and "0" not in words:  # dead and alive
        test = f"{in_expression(name)} =="
        answers = [
            Answer(f"'{w}' counts as 1", "derive", quoted(f"{test} {w!r}")) for w in words.values()
        ]
    elif len(words) > 2 and not re.search(r"\d", "".join(words)):
        problem += f" The column holds {len(words):,} labels. Give them numbers with `derive`."
        answers = []
    else:
        answers = [Answer("it means missing", "missing_codes", listed(*request.codes or (), text))]
    if not request.numeric:
        answers.append(Answer("the column holds categories", "categorical", listed(name)))
    return UnclearError(problem, *answers, cell=text)
