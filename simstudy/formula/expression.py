"""Arithmetic on columns, such as `expit(-1 + k*W^2)`."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from simstudy.core.data import Floats, Table
from simstudy.core.errors import InputError, unknown
from simstudy.formula.functions import CONSTANTS, FUNCTIONS, OPERATORS, PREFIX_AND_POWER
from simstudy.formula.syntax import (
    COMPARISONS,
    Call,
    Chain,
    Label,
    Name,
    Node,
    Number,
    parse,
    substituted,
    walk,
)
from simstudy.formula.vectors import with_sums_spelt_out

Compiled = Callable[[Table], Any]
NO_COLUMNS = Table({}, np.arange(1))


@dataclass(frozen=True)
class Expression:
    """A parsed expression in which each parameter has been replaced by its value."""

    tree: Node
    text: str = field(default="", compare=False)

    @classmethod
    def parse(cls, text: str, parameters: Mapping[str, float] | None = None) -> "Expression":
        return cls.checked(substitute(parse(text), parameters or {}), " ".join(text.split()))

    @classmethod
    def checked(cls, tree: Node, text: str = "") -> "Expression":
        _compile(tree)
        return cls(tree, text)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in walk(self.tree) if isinstance(node, Name)))

    def check_names(self, columns: Collection[str], parameters: Collection[str] = ()) -> None:
        for name in self.names:
            if name not in columns and name not in CONSTANTS:
                if ".." in name:
                    raise InputError(f"{name} is several values. Add them up, as in sum({name}).")
                raise InputError(unknown("name", name, [*columns, *parameters]))

    @np.errstate(all="ignore")  # callers check the result and know what to say
    def evaluate(self, table: Table = NO_COLUMNS) -> Floats:
        """A value for each row, or a single one (a 0-d array) where no column is used."""
        return np.asarray(self._compiled(table))

    @cached_property
    def value(self) -> Floats:
        """Its one value, if it uses no column."""
        return self.evaluate()

    def column(self, table: Table) -> Floats:
        values = self.evaluate(table)
        return values if values.ndim else np.full(table.n, values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.tree, self.text)  # without the compiled closures

    @cached_property
    def _compiled(self) -> Compiled:
        return _compile(self.tree)


def substitute(node: Node, parameters: Mapping[str, float]) -> Node:
    """`node` with each sum spelt out, and each parameter replaced by its value."""
    numbers = {name: Number(float(value)) for name, value in parameters.items()}
    return substituted(with_sums_spelt_out(node, parameters), numbers)


def _compile(node: Node) -> Compiled:
    """Turn a syntax tree into a function of a table."""
    match node:
        case Number(value):
            number = np.array(value)  # numpy would make a scalar into an array at every use
            return lambda table: number
        case Name(name):
            return partial(_numbers, name)
        case Label(text):
            raise InputError(f"'{text}' is a label. Compare it, as in region == '{text}'.")
        case Call():
            return _compile_call(node)
        case Chain(operators) if operators[0] in COMPARISONS:
            return _compile_comparisons(node)
        case Chain():
            return _compile_arithmetic(node)


def _numbers(name: str, table: Table) -> Any:
    if name in table.levels and not table.is_numeric(name):
        raise InputError(
            f"{name} is categorical, so it has no arithmetic. "
            f"Compare it, as in {name} == '{table.levels[name][0]}'."
        )
    return table.columns[name] if name in table.columns else CONSTANTS[name]


def _compile_call(call: Call) -> Compiled:
    if call.function in ("[]", "c", "rep"):
        raise InputError("a list belongs after `in` or inside sum(), as in sum([1, 2]*X1..X2).")
    if call.function == "=":
        raise InputError("`df=` belongs in ns().")
    function = PREFIX_AND_POWER.get(call.function) or FUNCTIONS.get(call.function)
    if function is None:
        raise InputError(unknown("function", call.function, [*FUNCTIONS, "sum"]))
    if not function.fewest <= len(call.arguments) <= function.most:
        count = str(function.fewest)
        if function.most > function.fewest:
            count += f" to {function.most}"
        raise InputError(f"{call.function}() takes {count} argument(s), not {len(call.arguments)}.")
    arguments = [_compile(argument) for argument in call.arguments]
    return lambda table: function.apply(*[argument(table) for argument in arguments])


def _compile_arithmetic(chain: Chain) -> Compiled:
    if ":" in chain.operators:
        raise InputError("':' belongs in formulas. Multiply with '*' here.")
    first, *rest = [_compile(operand) for operand in chain.operands]
    steps = list(zip([OPERATORS[operator] for operator in chain.operators], rest, strict=True))

    def evaluate(table: Table) -> Any:
        value = first(table)
        for operation, operand in steps:
            value = operation(value, operand(table))
        return value

    return evaluate


def _compile_comparisons(chain: Chain) -> Compiled:
    """Compile a chain of comparisons: `a < b < c` means `a < b & b < c`."""
    pairs = zip(chain.operands, chain.operators, chain.operands[1:], strict=False)
    if len(chain.operators) > 1 and any(map(_holds_comparison, chain.operands[1:-1])):
        raise InputError("this chain of comparisons is ambiguous. Join them with &.")
    return _joined("&", [_compile_comparison(*pair) for pair in pairs])


def _holds_comparison(node: Node) -> bool:
    return any(isinstance(part, Chain) and part.operators[0] in COMPARISONS for part in walk(node))


def _joined(operator: str, tests: list[Compiled]) -> Compiled:
    return lambda table: reduce(OPERATORS[operator], (test(table) for test in tests))


def _compile_comparison(left: Node, operator: str, right: Node) -> Compiled:
    match left, operator, right:
        case _, "in", Call("[]" | "c", choices):
            return _joined("|", [_compile_comparison(left, "==", choice) for choice in choices])
        case _, "in", _:
            raise InputError("`in` takes a value and a list, as in region in ['north', 'east'].")
        case (Name(name), "==" | "!=", Label() | Number() as value) | (
            Label() as value,
            "==" | "!=",
            Name(name),
        ):
            return lambda table: OPERATORS[operator](*_column_and_code(table, name, value))
    first, second = _compile(left), _compile(right)
    return lambda table: OPERATORS[operator](first(table), second(table))


def _column_and_code(table: Table, name: str, value: Label | Number) -> tuple[Any, float]:
    if name not in table.levels:
        if isinstance(value, Label):
            raise InputError(f"{name} holds numbers. Compare it with a number, without quotes.")
        return _numbers(name, table), value.value
    label = value.text if isinstance(value, Label) else f"{value.value:.15g}"
    if label not in table.levels[name]:
        raise InputError(unknown(f"level of {name}", label, table.levels[name]))
    return table[name], float(table.levels[name].index(label))


def parameters_in(info: ValidationInfo) -> Mapping[str, float]:
    return (info.context or {}).get("parameters", {})  # type: ignore[no-any-return]


def constant(given: Any, parameters: Mapping[str, float]) -> float:
    """The value of a number, or of an expression of parameters."""
    expression = given if isinstance(given, Expression) else _expression(given, parameters)
    expression.check_names((), parameters)
    if not np.isfinite(value := float(expression.evaluate())):
        raise InputError(f"'{expression.text}' is not a finite number.")
    return value


def of_parameters(parameters: Mapping[str, float], text: str) -> float | None:
    """The value of text that is an expression of parameters; None if it is any other text."""
    try:
        names = {node.name for node in walk(parse(text)) if isinstance(node, Name)}
    except InputError:
        return None
    if names.isdisjoint(parameters) or not names <= {*parameters, *CONSTANTS}:
        return None
    return constant(text, parameters)


def _expression(given: Any, parameters: Mapping[str, float]) -> Expression:
    if isinstance(given, bool) or not isinstance(given, str | int | float):
        raise InputError("expected a number or an expression, such as 0.5 or 'expit(W1)'.")
    return Expression.parse(str(given), parameters)


def _validate(given: Any, info: ValidationInfo) -> Expression:
    return _expression(given, parameters_in(info))


def _validate_constant(given: Any, info: ValidationInfo) -> float:
    return constant(given, parameters_in(info))


def _validate_whole(given: Any, info: ValidationInfo) -> int:
    value = constant(given, parameters_in(info))
    if abs(value - round(value)) > 1e-9:
        raise InputError(f"expected a whole number, not {value:g}.")
    return round(value)


ExpressionSetting = Annotated[
    Expression, PlainValidator(_validate), PlainSerializer(lambda value: repr(value.tree))
]
Constant = Annotated[float, PlainValidator(_validate_constant)]
"""A number, which may be written as an expression of parameters."""
WholeConstant = Annotated[int, PlainValidator(_validate_whole)]
