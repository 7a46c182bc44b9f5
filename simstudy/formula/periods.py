"""Spell out for one period what is written once for all: `lag(A)` in period 3 is `A2`."""

from dataclasses import dataclass, replace
from functools import lru_cache

from simstudy.formula.expression import Expression
from simstudy.formula.syntax import (
    Call,
    Chain,
    Name,
    Node,
    Number,
    children,
    walk,
    with_children,
    written,
)
from simstudy.formula.terms import Factor, Formula, Term, Terms, expand, in_order

PERIOD = "period"


@dataclass(frozen=True)
class Period:
    """One period, numbered from 1, and the names that have a column in each."""

    number: int
    varying: tuple[str, ...]
    since: tuple[str, ...] = ()
    """Columns that came too late for a formula to name, and are added to it as main terms."""

    def column(self, name: str) -> str:
        return f"{name}{self.number}" if name in self.varying else name

    def tree(self, node: Node) -> Node:
        """`node` in terms of columns alone. Before the first period, all that varies is 0."""
        match node:
            case Name(name) if name in self.varying:
                return Name(self.column(name)) if self.number else Number(0.0)
            case Name(name) if name == PERIOD:
                return Number(float(self.number))
            case Call("lag", (argument,)):
                earlier = replace(self, number=self.number - 1)
                return earlier.tree(argument) if self.number > 1 else Number(0.0)
            case Call("cumsum", (argument,)):
                so_far = [replace(self, number=k + 1).tree(argument) for k in range(self.number)]
                first, *rest = so_far or [Number(0.0)]
                return Chain(("+",) * len(rest), (first, *rest)) if rest else first
        return with_children(node, [self.tree(child) for child in children(node)])

    def expression(self, expression: Expression) -> Expression:
        tree = self.tree(expression.tree)
        return expression if tree == expression.tree else Expression.checked(tree, written(tree))


@lru_cache(maxsize=1024)
def terms_in(
    period: Period, formula: Formula, predictors: tuple[str, ...], treatment: str | None
) -> Terms:
    """The terms of one period's model, with `treatment` among them.

    A factor that is constant in this period drops out, and takes its term with it if it is 0.
    """
    terms = expand(formula, predictors if treatment is None else (treatment, *predictors), None)
    spelt = [replace(each, expression=period.expression(each.expression)) for each in terms.factors]
    kept = []
    for product in terms.products:
        factors = [spelt[index] for index in product]
        term = Term(each for each in factors if each.expression.names)
        if term and not any(map(_is_zero, factors)):
            kept.append(term)
    kept += [Term([Factor(Expression(Name(column)))]) for column in period.since]
    return in_order(list(dict.fromkeys(kept)), treatment)


def looks_back(node: Node) -> bool:
    """Whether it has a function that only `periods` gives a meaning."""
    return any(isinstance(each, Call) and each.function in ("lag", "cumsum") for each in walk(node))


def _is_zero(factor: Factor) -> bool:
    constant = factor.kind == "plain" and not factor.expression.names
    return constant and not factor.expression.evaluate()
