"""Several values written as one: `X1..X10`, `[0.1, 0.2]`, `rep(0, 5)` and `1:10`.

They are spelt out when the text is read, so nothing that evaluates an expression meets them.
"""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from simstudy.core.errors import InputError
from simstudy.formula.functions import OPERATORS
from simstudy.formula.syntax import Call, Chain, Name, Node, Number, children, walk, with_children

LONGEST = 2000
MOST_NODES = 200_000
_RANGE = re.compile(r"(?P<stem>\S*?)(?P<first>[0-9]{1,9}) ?\.\. ?(?P<last>\w+)")

Parameters = Mapping[str, float]


def names_in(text: str, parameters: Parameters) -> list[str]:
    """Expand a range of names.

    `X1..X3` is X1, X2 and X3, and so is `X1..Xp` where p is 3. Other text is one name.
    """
    if ".." not in text or not (found := _RANGE.fullmatch(text)):
        return [text]
    stem, first = found["stem"], found["first"]
    end = found["last"] if found["last"] in parameters else found["last"].removeprefix(stem)
    last = float(end if end.isdecimal() else parameters.get(end, math.nan))
    if not last.is_integer() or not 0 <= last - int(first) < LONGEST:
        raise InputError(
            f"{text} is no range of names. Count up to a whole number or a parameter, as in "
            f"X1..X10 or X1..Xp, with {LONGEST:,} names at most."
        )
    return [f"{stem}{number:0{len(first)}}" for number in range(int(first), int(last) + 1)]


def elements(node: Node, parameters: Parameters) -> list[Node]:
    """Expand a list into a tree for each value. Operators work value by value, as in R."""
    match node:
        case Name(name):
            return [Name(each) for each in names_in(name, parameters)]
        case Call("sum", _):
            return [node]
        case Call("[]" | "c", items):
            return _joined(items, parameters)
        case Call("rep", (item, times)):
            return _limited(elements(item, parameters) * _count(times, parameters))
        case Chain((":",), (first, last)):
            numbers = range(_count(first, parameters), _count(last, parameters) + 1)
            return [Number(float(number)) for number in numbers]
        case Chain(("in",), (tested, choices)):
            return [Chain(("in",), (each, choices)) for each in elements(tested, parameters)]
        case Number():
            return [node]
    parts = [elements(child, parameters) for child in children(node)]
    if len(lengths := {len(part) for part in parts} - {1}) > 1:
        raise InputError(
            f"a list of {min(lengths)} meets one of {max(lengths)}. Make them the same length."
        )
    return [
        with_children(node, [part[index % len(part)] for part in parts])
        for index in range(max(lengths, default=1))
    ]


def with_sums_spelt_out(node: Node, parameters: Parameters) -> Node:
    """Write out each `sum()`.

    `sum([1, 2]*X1..X2)` becomes `I(1*X1 + 2*X2)`, which is one term in a formula too.
    """
    if not (parts := [with_sums_spelt_out(child, parameters) for child in children(node)]):
        return node
    if not isinstance(node, Call) or node.function != "sum":
        return with_children(node, parts)
    terms = _joined(parts, parameters) or [Number(0.0)]
    total = Chain(("+",) * (len(terms) - 1), tuple(terms)) if len(terms) > 1 else terms[0]
    if any(islice(walk(total), MOST_NODES, None)):
        raise InputError("this sum is too long. Split it into computed variables.")
    return Call("I", (total,))


def _joined(items: Sequence[Node], parameters: Parameters) -> list[Node]:
    values: list[Node] = []
    for item in items:
        values = _limited(values + elements(item, parameters))
    return values


def _limited(values: list[Node]) -> list[Node]:
    if len(values) > LONGEST:
        raise InputError(f"a list may have {LONGEST:,} values at most. Split it.")
    return values


@np.errstate(all="ignore")
def _count(node: Node, parameters: Parameters) -> int:
    value = _constant(node, parameters)
    if not value.is_integer() or not 0 <= value <= LONGEST:
        raise InputError(
            f"rep() and ':' count with whole numbers from 0 to {LONGEST:,}, or with parameters."
        )
    return int(value)


def _constant(node: Node, parameters: Parameters) -> float:
    """The value of arithmetic on numbers and parameters; anything else gives NaN."""
    match node:
        case Number(value):
            return float(value)
        case Name(name):
            return float(parameters.get(name, math.nan))
        case Chain(operators, (first, *rest)) if set(operators) <= set(OPERATORS):
            value = _constant(first, parameters)
            for operator, operand in zip(operators, rest, strict=True):
                value = float(OPERATORS[operator](value, _constant(operand, parameters)))
            return value
    return math.nan
