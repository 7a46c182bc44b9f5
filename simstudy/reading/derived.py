"""Filters and derived columns: expressions on a file's columns, however either spells a label."""

import re
from collections.abc import Container, Mapping
from contextlib import suppress
from datetime import date
from itertools import compress
from typing import Annotated, Any

import numpy as np
from pydantic import ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator

from simstudy.core.data import Table
from simstudy.core.errors import InputError, unknown
from simstudy.core.settings import as_number
from simstudy.formula.expression import Expression, ExpressionSetting, parameters_in, substitute
from simstudy.formula.functions import CONSTANTS
from simstudy.formula.syntax import COMPARISONS, Call, Chain, Label, Name, Node, Number, parse, walk
from simstudy.reading.labels import TRUTH, ParsedColumn, label_key, look_up, matching, truths
from simstudy.reading.sheet import Header, key

_QUOTED_DATE = re.compile(r"""(['"])\d{4}-\d\d-\d\d\1""")
_BARE_DATE = re.compile(r"(?<![\w'\"`])\d{4}-\d\d-\d\d(?![\w'\"`])")
_KEEP_DATES = ("min", "max", "pmin", "pmax", "clip", "ifelse", "floor", "I")
_ANY_DATES = ParsedColumn(np.empty(0), dated=True)


def _allowing_dates(given: Any, check: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    """Validate an expression in which a quoted date stands for a number."""
    if not isinstance(given, str) or not _QUOTED_DATE.search(given):
        return check(given)
    tree = substitute(parse(given), parameters_in(info))
    check(_QUOTED_DATE.sub("0", given))
    return Expression(tree, " ".join(given.split()))


RowExpression = Annotated[ExpressionSetting, WrapValidator(_allowing_dates)]


def inputs(expression: Expression, known: Container[str]) -> list[str]:
    """The columns that `expression` uses. NA is always missing, even beside a column of sodium."""
    return [
        name
        for name in expression.names
        if name not in CONSTANTS or (name != "NA" and key(name) in known)
    ]


def evaluate(
    expression: Expression, columns: Mapping[str, ParsedColumn], rows: int
) -> ParsedColumn:
    """The expression's value in each row. It may spell the columns' names in any letter case."""
    known, given = Header("the table", list(columns)), list(columns.values())
    used = {name: given[known.position(name)] for name in inputs(expression, known)}
    if isinstance(expression.tree, Name) and used:  # a new name for a column of any kind
        return used[expression.tree.name]
    if (bare := _BARE_DATE.search(expression.text)) and any(each.dated for each in used.values()):
        raise InputError(f"{bare[0]} is a subtraction. Put a date in quotes, as in '{bare[0]}'.")
    used = {name: _numbers_if_possible(column) for name, column in used.items()}
    table = Table(
        {name: column.values for name, column in used.items()},
        np.arange(rows),
        {name: column.levels for name, column in used.items() if column.levels},
    )
    values = Expression.checked(_respelt(expression.tree, used, None)).column(table)
    return ParsedColumn(values, dated=_is_date(expression.tree, used))


def numbers_named(expression: Expression, column: str) -> set[float]:
    """The sizes of the numbers that `expression` tests `column` for being equal to."""
    numbers = set[float]()
    for node in walk(expression.tree):
        if isinstance(node, Chain) and node.operators[0] in ("==", "!=", "in"):
            parts = list(walk(node))
            if any(isinstance(part, Name) and key(part.name) == key(column) for part in parts):
                numbers.update(abs(part.value) for part in parts if isinstance(part, Number))
    return numbers


def _numbers_if_possible(column: ParsedColumn) -> ParsedColumn:
    """Turn numbered categories back into their numbers, so that `education >= 3` works."""
    codes = map(as_number, getattr(column.levels, "codes", column.levels))
    numbers = [float(number) for number in codes if number is not None]
    if not column.levels or len(set(numbers)) < len(column.levels):
        return column
    labels = dict(zip(numbers, column.levels, strict=True))
    return ParsedColumn(look_up(column.values, numbers), labels=labels)


def _is_date(node: Node, columns: Mapping[str, ParsedColumn]) -> bool:
    """Whether an expression is a date. A date plus days is one, and a difference is not."""
    match node:
        case Name(name):
            return name in columns and columns[name].dated
        case Call(function, arguments) if function in _KEEP_DATES:
            return any(_is_date(item, columns) for item in arguments)
        case Chain(operators, operands) if set(operators) <= {"+", "-"}:
            signs = [1, *(1 if operator == "+" else -1 for operator in operators)]
            dates = (isinstance(item, Label) or _is_date(item, columns) for item in operands)
            return sum(compress(signs, dates)) == 1
    return False


def _respelt(
    node: Node, columns: Mapping[str, ParsedColumn], compared: ParsedColumn | None
) -> Node:
    """`node` with each label in the terms of the column that it is compared with."""
    match node:
        case Label(text) if compared:
            return _in_terms_of(compared, text)
        case Call("missing", (Name(name),)) if name in columns and columns[name].levels:
            # A comparison with any level is missing exactly where the column is.
            return Call("missing", (Chain(("==",), (Name(name), Label(columns[name].levels[0]))),))
        case Call(function, arguments):
            return Call(function, tuple(_respelt(item, columns, compared) for item in arguments))
        case Chain(operators, operands):
            beside = (columns.get(item.name) for item in operands if isinstance(item, Name))
            compared = next(beside, None)
            dates = [_is_date(item, columns) for item in operands]
            if any(dates):
                compared = _ANY_DATES
                numbers = [item.value for item in operands if isinstance(item, Number)]
                if numbers and operators[0] in COMPARISONS:
                    raise InputError(
                        f"a date is compared with the number {numbers[0]:.15g}. Write a whole "
                        "date in quotes, like '2024-01-31'."
                    )
            if operators[0] in COMPARISONS and any(isinstance(item, Label) for item in operands):
                operands = tuple(  # a quoted date stands for its whole day
                    Call("floor", (item,)) if is_date else item
                    for item, is_date in zip(operands, dates, strict=True)
                )
            return Chain(operators, tuple(_respelt(item, columns, compared) for item in operands))
    return node


def _in_terms_of(column: ParsedColumn, text: str) -> Node:
    word = label_key(text)
    if column.levels:
        found = matching(text, column.levels)
        return Label(column.levels[found[0]] if len(found) == 1 else text)
    if column.dated:
        with suppress(ValueError):
            return Number(float((date.fromisoformat(word) - date(1970, 1, 1)).days))
        raise InputError(f"'{text}' is compared with dates. Write it like '2024-01-31'.")
    if _BARE_DATE.fullmatch(text):
        raise InputError(
            f"'{text}' is compared with numbers, not dates. If a column holds a spreadsheet's "
            "serial numbers, give it the format `excel` under `dates`."
        )
    codes, labels = list(column.labels), list(column.labels.values())
    found = matching(text, labels)
    if not found and word in TRUTH and not word.isdigit():  # 'yes' finds 'true'
        found = [at for at, truth in enumerate(truths(labels)) if truth == TRUTH[word]]
    if len(found) > 1:
        raise InputError(f"'{text}' is the label of several codes. Compare with the codes.")
    number = codes[found[0]] if found else as_number(word)
    if number is None and labels:
        raise InputError(unknown("label", text, labels))
    return Label(text) if number is None else Number(float(number))
