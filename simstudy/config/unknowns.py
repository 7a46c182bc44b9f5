"""Parameters that are written as `{solve: EQUATION}`, and the equations that decide them."""

from collections.abc import Mapping
from dataclasses import dataclass

from simstudy.config.document import Node
from simstudy.config.layers import assign
from simstudy.core.errors import InputError, located
from simstudy.core.settings import Number, Settings, Text
from simstudy.formula import syntax
from simstudy.formula.expression import Expression, substitute
from simstudy.formula.syntax import Call, Chain, Name, children, parse, with_children

TRUTH = "truth"
STATISTICS = ("mean", "sd", "var")


class Unknown(Settings):
    """A parameter whose value is found in each grid cell."""

    solve: Text
    """An equation in `mean()`, `sd()`, `var()` and `truth`, such as `mean(A) == 0.25`."""
    start: Number = 0.5
    """Where the search starts. The study must be possible at this value."""


@dataclass(frozen=True)
class Statistic:
    """One of `STATISTICS`, of an expression of the variables."""

    function: str
    of: Expression


@dataclass(frozen=True)
class Equation:
    """An equation that decides a parameter.

    `difference` is the left side less the right, in `truth` and the names of `statistics`.
    """

    difference: Expression
    statistics: dict[str, Statistic]

    @classmethod
    def parse(cls, text: str, parameters: Mapping[str, float]) -> "Equation":
        tree = parse(text)
        if not isinstance(tree, Chain) or tree.operators != ("==",):
            raise InputError("write one equation, such as mean(A) == 0.25 or truth == -0.05.")
        statistics: dict[str, Statistic] = {}

        def named(node: syntax.Node) -> syntax.Node:
            if not isinstance(node, Call) or node.function not in STATISTICS:
                return with_children(node, [named(child) for child in children(node)])
            if len(node.arguments) != 1:
                raise InputError(f"{node.function}() takes one expression.")
            name = syntax.written(node)
            inner = Expression.checked(substitute(node.arguments[0], parameters))
            statistics[name] = Statistic(node.function, inner)
            return Name(name)

        difference = Expression.checked(substitute(named(Chain(("-",), tree.operands)), parameters))
        try:
            difference.check_names([TRUTH, *statistics], parameters)
        except InputError as error:
            raise InputError(f"{error} A variable belongs inside mean(), sd() or var().") from None
        return cls(difference, statistics)

    @property
    def needs_truth(self) -> bool:
        return TRUTH in self.difference.names


def written_unknowns(document: Node) -> dict[str, Node]:
    parameters = document.entries("parameters")
    return {name: node for name, node in parameters.items() if isinstance(node.value, dict)}


def with_values(document: Node, values: Mapping[str, float]) -> Node:
    """The document with these numbers in place of the parameters' definitions."""
    for name, value in values.items():
        place = document.entries("parameters")[name].place
        document = assign(document, ["parameters", name], Node(repr(float(value)), place))
    return document


def equations_of(
    unknowns: Mapping[str, Unknown], parameters: Mapping[str, float]
) -> list[Equation]:
    equations = []
    for name, unknown in unknowns.items():
        with located("parameters", name, "solve"):
            equations.append(Equation.parse(unknown.solve, parameters))
    return equations
