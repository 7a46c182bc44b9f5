"""Model formulas in R's notation: from `A*W1 + I(W2^2)` to a list of terms."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from simstudy.core.errors import InputError
from simstudy.formula.expression import Expression, parameters_in, substitute
from simstudy.formula.syntax import Call, Chain, Name, Node, Number, parse, walk

MOST_TERMS = 5000
MOST_SPLINE_DF = 50
EVERY_PREDICTOR = "."


@dataclass(frozen=True)
class Factor:
    """One variable of a term. A plain factor that names a categorical column is categorical."""

    expression: Expression
    kind: Literal["plain", "categorical", "spline"] = "plain"
    df: int = 0

    @cached_property
    def column(self) -> str | None:
        """The column's name, if the factor is no more than that."""
        tree = self.expression.tree
        return tree.name if isinstance(tree, Name) else None


Term = frozenset[Factor]


@dataclass(frozen=True, eq=False)
class Terms:
    """The factors of a model, and each term as positions among them."""

    factors: tuple[Factor, ...]
    products: tuple[tuple[int, ...], ...]

    @cached_property
    def names(self) -> frozenset[str]:
        """The columns that it reads."""
        return frozenset(name for factor in self.factors for name in factor.expression.names)

    @cached_property
    def codings(self) -> tuple[tuple[int, ...], ...]:
        """Each term's factors, as positions in a list of full codings followed by contrasts.

        As in R, a factor loses its reference level only if the rest of the term is in the model.
        """
        present = {(), *self.products}

        def coding(index: int, term: tuple[int, ...]) -> int:
            rest = tuple(other for other in term if other != index)
            return index + len(self.factors) if rest in present else index

        return tuple(tuple(coding(index, term) for index in term) for term in self.products)


@dataclass(frozen=True, eq=False)
class Formula:
    """A parsed model formula, with the name of its left side if it has one."""

    tree: Node
    response: str | None = None
    text: str = field(default="")

    @classmethod
    def parse(cls, text: str, parameters: Mapping[str, float] | None = None) -> "Formula":
        left, _, right = text.rpartition("~")
        response = parse(left) if left.strip() else None
        if response is not None and not isinstance(response, Name):
            raise InputError("only the modelled column may stand before ~, untransformed.")
        tree = substitute(parse(right), parameters or {})
        _terms(tree, ())
        return cls(tree, response.name if response else None, " ".join(right.split()))

    @property
    def names(self) -> tuple[str, ...]:
        found = (node.name for node in walk(self.tree) if isinstance(node, Name))
        return tuple(name for name in dict.fromkeys(found) if name != EVERY_PREDICTOR)


@lru_cache(maxsize=256)
def expand(formula: Formula | None, predictors: tuple[str, ...], treatment: str | None) -> Terms:
    """The model's terms, main effects first. `treatment` leads them unless the formula uses it."""
    everything = predictors if treatment is None else (treatment, *predictors)
    tree = formula.tree if formula else Name(EVERY_PREDICTOR)
    return in_order(_terms(tree, everything), treatment)


def in_order(terms: list[Term], treatment: str | None) -> Terms:
    """The terms with main effects first, led by `treatment` unless they use it otherwise."""
    if treatment is not None:
        used = any(treatment in factor.expression.names for term in terms for factor in term)
        if not used or _named(treatment) in terms:
            terms = _union([_named(treatment)], terms)
    order = dict.fromkeys(factor for term in terms for factor in sorted(term, key=repr))
    position = {factor: index for index, factor in enumerate(order)}
    products = [tuple(sorted(position[factor] for factor in term)) for term in terms]
    return Terms(tuple(order), tuple(sorted(products, key=len)))


def _named(name: str) -> Term:
    return frozenset([Factor(Expression(Name(name)))])


def _union(*groups: Iterable[Term]) -> list[Term]:
    terms = list(dict.fromkeys(term for group in groups for term in group))
    if len(terms) > MOST_TERMS:
        raise _too_many_terms()
    return terms


def _cross(left: Collection[Term], right: Collection[Term]) -> list[Term]:
    if len(left) * len(right) > 20 * MOST_TERMS:
        raise _too_many_terms()
    return _union(first | second for first in left for second in right)


def _too_many_terms() -> InputError:
    return InputError(f"this expands to over {MOST_TERMS:,} terms. Use fewer interactions.")


def _terms(node: Node, predictors: tuple[str, ...]) -> list[Term]:
    match node:
        case Number(1):
            return []
        case Number(0) | Call("-", (Number(1),)):
            raise InputError("every model has an intercept. Remove the 0 or -1.")
        case Name(name):
            return [_named(each) for each in (predictors if name == EVERY_PREDICTOR else [name])]
        case Chain(operators, operands) if set(operators) <= {"+", "-"}:
            return _sum(operators, operands, predictors)
        case Chain(operators, operands) if set(operators) == {":"}:
            parts = (_terms(operand, predictors) for operand in operands if operand != Number(1))
            return [term for term in reduce(_cross, parts, [Term()]) if term]
        case Chain(operators, operands) if set(operators) == {"*"}:
            return reduce(_with_products, (_terms(operand, predictors) for operand in operands))
        case Call("^", (base, Number(order))) if order in range(1, 6) and _is_group(base):
            return reduce(_with_products, [_terms(base, predictors)] * int(order))
    return [frozenset([_factor(node)])]


def _is_group(node: Node) -> bool:
    return node == Name(EVERY_PREDICTOR) or (isinstance(node, Chain) and node.operators[0] in "+-")


def _with_products(left: list[Term], right: list[Term]) -> list[Term]:
    if not left or not right:
        return left or right
    return _union(left, right, _cross(left, right))


def _sum(
    operators: tuple[str, ...], operands: tuple[Node, ...], predictors: tuple[str, ...]
) -> list[Term]:
    terms: dict[Term, None] = {}
    for operator, operand in zip(("+", *operators), operands, strict=True):
        signed = Call("-", (operand,)) if operator == "-" and operand == Number(1) else operand
        for term in _terms(signed, predictors):
            if operator == "+":
                terms[term] = None
            else:
                terms.pop(term, None)
        if len(terms) > MOST_TERMS:
            raise _too_many_terms()
    return list(terms)


def _factor(node: Node) -> Factor:
    if not any(isinstance(part, Name) for part in walk(node)):
        raise InputError(
            "each term needs a column, and a formula lists terms without coefficients. "
            "A parameter's name stands for its number."
        )
    match node:
        case Call("C" | "factor", (argument,)):
            return Factor(Expression.checked(argument), "categorical")
        case Call("ns", (argument, Number(df) | Call("=", (_, Number(df))))) if df in range(
            1, MOST_SPLINE_DF + 1
        ):
            return Factor(Expression.checked(argument), "spline", int(df))
        case Call("ns", _):
            raise InputError(f"write a spline as ns(x, 4), with 1 to {MOST_SPLINE_DF} df.")
        case Call("^", _):
            raise InputError("in a formula, write a power inside I(), as in I(W^2).")
        case Call(function, _) if function not in ("-", "!"):
            return Factor(Expression.checked(node))
    raise InputError(
        "a formula lists terms without coefficients, as in W1 + W1:W2. "
        "Put arithmetic and comparisons inside I(), as in I(W1/2) or I(W1 > 0)."
    )


def _validate(given: Any, info: ValidationInfo) -> Formula:
    if isinstance(given, list | tuple) and all(isinstance(term, str) for term in given):
        given = " + ".join(given) or "1"
    if not isinstance(given, str):
        raise InputError("expected a formula, such as 'W1 + I(W2^2) + W1:W2'.")
    return Formula.parse(given, parameters_in(info))


FormulaSetting = Annotated[
    Formula, PlainValidator(_validate), PlainSerializer(lambda value: repr(value.tree))
]
