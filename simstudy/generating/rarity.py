"""Whether a process may hold something too rare for a draw to have shown."""

from collections.abc import Iterator

import numpy as np

from simstudy.core.data import Floats, Table
from simstudy.core.errors import InputError
from simstudy.formula.expression import Expression
from simstudy.formula.syntax import Chain, Name, Node, Number, children
from simstudy.generating.draw import Draw

FEWEST_ROWS, ROWS_EXAMINED = 30, 15_000


def may_hide_rare_rows(draw: Draw) -> bool:
    """Whether any level, or any part of any expression, rests on few of the rows or on none.

    A rare subgroup shows as such a part, however it is written: `S`, `W > 4`, `S1*S2` or
    `expit(50*(W - 4))`. So does a heavy tail.
    """
    table = draw.table.take(np.arange(min(draw.table.n, ROWS_EXAMINED)))
    for name, labels in table.levels.items():
        if np.bincount(table[name].astype(np.intp), minlength=len(labels)).min() < FEWEST_ROWS:
            return True
    trees = (each.tree for v in draw.variables.values() for each in v.expressions().values())
    parts = {part for tree in trees for part in _parts(tree, table)}
    try:
        return any(_rows_behind(Expression(part).column(table)) < FEWEST_ROWS for part in parts)
    except (InputError, KeyError):  # it has no meaning outside its expression, so nothing is known
        return True


def _parts(node: Node, table: Table) -> Iterator[Node]:
    """The parts of an expression that should vary between rows, unless multiplied by 0."""
    if _is_zero(node):
        return
    within = [part for child in children(node) for part in _parts(child, table)]
    yield from within
    if isinstance(node, Name):
        varies = node.name in table.columns and node.name not in table.levels
    else:
        names = (each.name for each in children(node) if isinstance(each, Name))
        varies = bool(within) or any(name in table.levels for name in names)
    if varies:
        yield node


def _is_zero(node: Node) -> bool:
    if not isinstance(node, Chain):
        return node == Number(0)
    zeros, operators = map(_is_zero, node.operands), set(node.operators)
    return any(zeros) if operators == {"*"} else operators <= {"+", "-"} and all(zeros)


@np.errstate(all="ignore")
def _rows_behind(values: Floats) -> float:
    """(Σd²)²/Σd⁴ of the deviations d: about the number of rows that bear most of the variance."""
    squares = np.square(values - values.mean())
    squares /= squares.max()
    return float(np.nan_to_num(squares.sum() ** 2 / squares.dot(squares)))
