"""The grammar that expressions and formulas share: text in, a small tree out.

It has numbers, names, quoted labels, operators and calls, and so no way to reach Python.
Precedence follows R: `-x^2` is `-(x^2)`, and `a > 0 & b > 0` compares first.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from simstudy.core.errors import InputError
from simstudy.core.settings import DASHES

MOST_CHARACTERS = 100_000
DEEPEST_NESTING = 40


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Label:
    text: str


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Call:
    """A function; or `-`, `!`, `^`, a list `[]`, or a named argument `=`."""

    function: str
    arguments: "tuple[Node, ...]"


@dataclass(frozen=True)
class Chain:
    """Operands joined by operators of equal precedence. It is flat, so long sums are shallow."""

    operators: tuple[str, ...]
    operands: "tuple[Node, ...]"


Node = Number | Label | Name | Call | Chain

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=", "in")
_LEVELS = (("|",), ("&",), COMPARISONS, ("+", "-"), ("*", "/", "%"), (":",))
_LEVEL_OF = {operator: level for level, group in enumerate(_LEVELS) for operator in group}
_SIGN = len(_LEVELS)
_SPELLINGS = {
    "**": "^",
    "&&": "&",
    "and": "&",
    "||": "|",
    "or": "|",
    "not": "!",
    "%%": "%",
    "%in%": "in",
    "in": "in",
    "\N{MULTIPLICATION SIGN}": "*",
    "\N{MIDDLE DOT}": "*",
    "\N{LESS-THAN OR EQUAL TO}": "<=",
    "\N{GREATER-THAN OR EQUAL TO}": ">=",
}
_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+\u2212]?[0-9]+)?)
      | (?P<name>(?:[^\W\d]|\.)[\w.]*)
      | `(?P<quoted>[^`]+)`
      | (?P<label>"[^"]*"|'[^']*'|\u201c[^\u201d]*\u201d|\u2018[^\u2019]*\u2019)
      | (?P<symbol>%in%|\*\*|&&|\|\||%%|[<>=!]=|\S)
    )""",
    re.VERBOSE,
)


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


def parse(text: str) -> Node:
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"this is {len(text):,} characters long, and the limit is {MOST_CHARACTERS:,}. "
            "Split it into computed variables."
        )
    return _Parser(text.strip()).whole()


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Call):
        return node.arguments
    return node.operands if isinstance(node, Chain) else ()


def with_children(node: Node, new: Sequence[Node]) -> Node:
    if isinstance(node, Call):
        return Call(node.function, tuple(new))
    return Chain(node.operators, tuple(new)) if isinstance(node, Chain) else node


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from walk(child)


def substituted(node: Node, trees: Mapping[str, Node]) -> Node:
    """`node` with a tree in place of each of these names."""
    if isinstance(node, Name):
        return trees.get(node.name, node)
    return with_children(node, [substituted(child, trees) for child in children(node)])


def written(node: Node, lowest: int = 0) -> str:
    """Text that parses to `node`, in brackets if it binds more loosely than level `lowest`."""
    match node:
        case Number(value):
            return repr(value).removesuffix(".0").replace("inf", "1e999")
        case Label(text):
            return f'"{text}"' if "'" in text else f"'{text}'"
        case Name(name):
            return name if name.isidentifier() and name not in _SPELLINGS else f"`{name}`"
        case Chain(operators, (first, *rest)):
            level = _LEVEL_OF[operators[0]]
            space = " " if level < _LEVEL_OF["*"] else ""
            text = written(first, level + 1) + "".join(
                f"{space}{operator}{space}{written(operand, level + 1)}"
                for operator, operand in zip(operators, rest, strict=True)
            )
        case Call("!", (operand,)):
            level, text = 0, f"!{written(operand, _SIGN)}"
        case Call("-", (operand,)):
            level, text = _SIGN, f"-{written(operand, _SIGN)}"
        case Call("^", (base, exponent)):
            level, text = _SIGN, f"{written(base, _SIGN + 1)}^{written(exponent, _SIGN)}"
        case _:
            assert isinstance(node, Call)
            items = ", ".join(map(written, node.arguments))
            return f"[{items}]" if node.function == "[]" else f"{node.function}({items})"
    return f"({text})" if level < lowest else text


def _tokens(text: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(text):
        kind = str(found.lastgroup)
        word, position = found[kind], found.start(kind)
        if kind == "quoted":
            yield _Token("name", word, position)
        elif kind == "symbol" or word in _SPELLINGS:
            yield _Token("symbol", _SPELLINGS.get(word, word.translate(DASHES)), position)
        else:
            yield _Token(kind, word, position)
    yield _Token("end", "", len(text))


class _Parser:
    """Precedence climbing over the tokens of one text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = _tokens(text)
        self.next = next(self.tokens)
        self.depth = 0

    def whole(self) -> Node:
        node = self.binary(0)
        if self.next.kind != "end":
            self.refuse("an operator, such as + or *")
        return node

    def binary(self, lowest: int) -> Node:
        node = self.unary()
        while (level := self.level()) >= lowest:
            operators, operands = [], [node]
            while self.level() == level:
                operators.append(self.advance().text)
                operands.append(self.binary(level + 1))
            node = Chain(tuple(operators), tuple(operands))
        return node

    def unary(self) -> Node:
        self.depth += 1
        if self.depth > DEEPEST_NESTING:
            raise InputError(
                f"this nests more than {DEEPEST_NESTING} deep. Split it into computed variables."
            )
        node: Node
        if self.accept("-"):
            node = Call("-", (self.unary(),))
        elif self.accept("+"):
            node = self.unary()
        elif self.accept("!"):
            node = Call("!", (self.binary(_LEVEL_OF["=="]),))
        else:
            node = self.atom()
            if self.accept("^"):
                node = Call("^", (node, self.unary()))
        self.depth -= 1
        return node

    def atom(self) -> Node:
        if self.accept("("):
            node = self.binary(0)
            self.expect(")")
            return node
        if self.accept("["):
            return Call("[]", self.arguments("]"))
        if self.next.kind not in ("number", "label", "name"):
            self.refuse("a number, a name or '('")
        token = self.advance()
        if token.kind == "number":
            return Number(float(token.text.translate(DASHES)))
        if token.kind == "label":
            return Label(token.text[1:-1])
        return Call(token.text, self.arguments(")")) if self.accept("(") else Name(token.text)

    def arguments(self, closing: str) -> tuple[Node, ...]:
        arguments: list[Node] = []
        while not arguments or self.accept(","):
            argument = self.binary(0)
            if isinstance(argument, Name) and argument.name == "df" and self.accept("="):
                argument = Call("=", (Label(argument.name), self.binary(0)))
            arguments.append(argument)
        self.expect(closing)
        return tuple(arguments)

    def level(self) -> int:
        return _LEVEL_OF.get(self.next.text, -1) if self.next.kind == "symbol" else -1

    def advance(self) -> _Token:
        token, self.next = self.next, next(self.tokens)
        return token

    def accept(self, symbol: str) -> bool:
        found = self.next.kind == "symbol" and self.next.text == symbol
        if found:
            self.advance()
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            self.refuse(f"'{symbol}'")

    def refuse(self, expected: str) -> NoReturn:
        found, at = self.next.text, self.next.position
        where = f"after '{self.text[max(0, at - 30) : at].strip()}'" if at else "at the start"
        hint = {
            "=": " Write == to compare.",
            ",": " Decimals take a point, as in 0.5.",
            "[": " Group with round brackets.",
        }.get(found, "")
        if self.next.kind == "name":
            hint = " A name with spaces goes in backticks, as in `Age Band`."
        seen = "the end" if self.next.kind == "end" else f"'{found}'"
        raise InputError(f"expected {expected} {where}, but found {seen}.{hint}")
