"""YAML as people type it, read into a tree that remembers where each value stood.

Scalars stay text. Their settings give them a type, so YAML's own guesses (`no` is false, `010`
is 8, `1e5` is text) never apply.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from simstudy.core.errors import InputError, Location

MOST_BYTES = 2_000_000
MOST_VALUES = 1_100_000
DEEPEST_NESTING = 30

NAMED_BY_USER = frozenset(
    {"parameters", "grid", "variables", "models", "scenarios", "derive", "missing_codes"}
    | {"settings", "search", "where", "coefficients", "dates", "match_case", "regimes"}
)
"""The keys under these are the user's own names. All other keys may be typed in any case."""

PROSE = ("title", "aim", "notes")

_NO_BREAK = "\u00a0\u2007\u202f"
_SPACES = f" \t{_NO_BREAK}"
_LINE_START = re.compile(rf"([{_SPACES}]*)((?:-[{_SPACES}]+)?(?:[\w.]+:[{_SPACES}]+)?)")
_OPENS_BLOCK = re.compile(r"[^#]*[:-]\s+[|>][-+]?\s*(#.*)?")
_CURLY_QUOTED = re.compile(
    "[\u201c\u201e]([^\u201c\u201d]*)[\u201d\u201c]|\u2018([^\u2018]*)\u2019"
)


class _Unquoted(str):
    """A scalar that was typed with no straight quotes around it."""


@dataclass(frozen=True)
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    place: str
    written: str | None = None
    """A file's name as it was typed, where `value` has its folder in front."""

    def plain(self, as_written: bool = False) -> Any:
        if isinstance(self.value, dict):
            return {key: child.plain(as_written) for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain(as_written) for child in self.value]
        return self.written if as_written and self.written else self.value

    def child(self, key: str | int) -> "Node | None":
        if isinstance(self.value, dict):
            return self.value.get(str(key))
        if isinstance(self.value, list) and str(key).isdecimal() and int(key) < len(self.value):
            return self.value[int(key)]
        return None

    def entries(self, *keys: str) -> "dict[str, Node]":
        """The entries of the mapping at these keys, or none if there is no mapping there."""
        found = self.value if isinstance(self.value, dict) else {}
        if not keys:
            return found
        return found[keys[0]].entries(*keys[1:]) if keys[0] in found else {}

    def error(self, location: Location, message: str) -> InputError:
        """An error at the line of `location`, or of as much of it as is written."""
        node = self
        for key in location:
            node = node.child(key) or node
        keys = ".".join(map(str, location))
        return InputError(
            f"{node.place}: {keys}: {message}" if keys else f"{node.place}: {message}"
        )


def is_labelled(key: str, axis: Node) -> bool:
    """Whether a key of the grid has labels with their settings, and not plain values."""
    return (
        "." not in key
        and isinstance(axis.value, dict)
        and all(isinstance(cell.value, dict | None) for cell in axis.value.values())
    )


def parse(
    text: str, source: str, *, lines: bool = True, names: bool = False, prose: bool = False
) -> Node:
    """Parse YAML into a tree, in which each place is named by `source` and, if `lines`, the line.

    With `names`, the top keys are the user's own. With `prose`, so is every character of a value.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    tabbed = re.search(r"(?m)^ *\t[ \t]*[^\s#]", text)
    readings, errors = [], []
    for width in (4, 2, 8) if tabbed else (4,):
        try:
            document = _Reader(_indented_with_spaces(text, width), source, lines).document()
            readings.append(_as_meant(document, names, prose))
        except InputError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    if tabbed and any(reading != readings[0] for reading in readings):
        line = text.count("\n", 0, tabbed.start()) + 1
        raise InputError(
            f"{source}:{line}: tabs and spaces are mixed so that the nesting depends on a tab's "
            "width. Indent with spaces."
        )
    return readings[0]


def _indented_with_spaces(text: str, tab_width: int) -> str:
    """Replace the tabs and no-break spaces in indentation, which YAML refuses, by spaces.

    Only what stands before a value is changed: in a block of text, its first line's indentation.
    """
    lines, opened, margin, parent = [], False, "", 0
    for line in text.split("\n"):
        start = _LINE_START.match(line)
        assert start is not None
        if opened and line.strip():
            opened, margin = False, start[1] if len(start[1]) > parent else ""
        if margin and (line.startswith(margin) or not line.strip()):
            end = len(margin)
        else:
            end, margin = start.end(), ""
            if _OPENS_BLOCK.fullmatch(line):
                opened, parent = True, len(start[1])
        lines.append(re.sub(f"[{_SPACES}]", " ", line[:end].expandtabs(tab_width)) + line[end:])
    return "\n".join(lines)


def _as_meant(node: Node, names: bool, prose: bool, part_of_grid: str = "") -> Node:
    """Tidy a tree: apply merge keys, put our keys in lower case, and read curly quotes as quotes.

    `part_of_grid` says whether the keys are a grid's `axes`, its `labels` or a label's `paths`.
    """
    if isinstance(node.value, list):
        return Node([_as_meant(item, False, prose) for item in node.value], node.place)
    if isinstance(node.value, _Unquoted):
        return Node(str(node.value) if prose else _without_typography(node), node.place)
    if not isinstance(node.value, dict):
        return node
    entries, inherited = dict[str, Node](), dict[str, Node]()
    for typed, child in node.value.items():
        key = typed if names else typed.casefold()
        if key == "<<":
            for merged in child.value if isinstance(child.value, list) else [child]:
                if not isinstance(
                    base := _as_meant(merged, names, False, part_of_grid).value, dict
                ):
                    raise InputError(f"{child.place}: << takes an alias of a mapping.")
                inherited = base | inherited
        elif key in entries:
            raise _set_twice(key, child.place, entries[key])
        else:
            entries[key] = _entry_as_meant(key, child, names, part_of_grid)
    return Node(inherited | entries, node.place)


def _entry_as_meant(key: str, value: Node, is_name: bool, part_of_grid: str) -> Node:
    if part_of_grid == "axes" and is_labelled(key, value):
        return _as_meant(value, True, False, "labels")
    if part_of_grid == "labels":
        return _as_meant(value, True, False, "paths")
    ours = "" if is_name else key
    if part_of_grid == "paths":
        ours = key.rpartition(".")[2].casefold()
    return _as_meant(value, ours in NAMED_BY_USER, ours in PROSE, "axes" if ours == "grid" else "")


def _without_typography(node: Node) -> str:
    text = re.sub(f"[{_NO_BREAK}]", " ", str(node.value)).strip()
    if quoted := _CURLY_QUOTED.fullmatch(text):
        return quoted[1] or quoted[2] or ""
    if re.fullmatch("[\u201c\u201e][^\u201c\u201d]*", text):
        raise InputError(f'{node.place}: type straight quotes (") in place of the curly ones.')
    return text


def _set_twice(key: str, place: str, first: Node) -> InputError:
    return InputError(f"{place}: '{key}' is also set at {first.place}. Keep one.")


class _Reader:
    """Builds nodes from the parser's events, so that it can stop as soon as a limit is passed."""

    def __init__(self, text: str, source: str, lines: bool) -> None:
        self.text, self.source, self.lines = text, source, lines
        self.events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
        self.anchors: dict[str, tuple[Node, int, int]] = {}
        self.count = self.deepest = 0

    def document(self) -> Node:
        try:
            nodes = [
                self.node(next(self.events), 0)
                for event in self.events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.MarkedYAMLError as error:
            raise self.syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            line = self.text.encode()[: error.position].count(b"\n")
            raise InputError(
                f"{self.place(line)}: delete the invisible control character."
            ) from None
        first, *others = [node for node in nodes if node.value is not None] or [
            Node(None, self.source)
        ]
        if others:
            raise InputError(f"{others[0].place}: a second document starts here. Remove the ---.")
        return first

    def node(self, event: Any, depth: int) -> Node:
        place = self.place(event.start_mark.line)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise InputError(f"{place}: no finished anchor &{event.anchor} stands above this.")
            node, size, height = self.anchors[event.anchor]
            self.grow(size, depth + height, place)
            return node
        if event.tag and not re.fullmatch(r"tag:yaml.org,2002:\w+", event.tag):
            raise InputError(f"{place}: tags are not read. Quote a value that starts with '!'.")
        before, deepest_before, self.deepest = self.count, self.deepest, depth
        self.grow(1, depth, place)
        if isinstance(event, yaml.ScalarEvent):
            null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            text = event.value if event.style else _Unquoted(event.value)
            node = Node(None if null else text, place)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(self.items(depth + 1), place)
        else:
            node = Node(self.entries(depth + 1, event.flow_style), place)
        if event.anchor:
            self.anchors[event.anchor] = node, self.count - before, self.deepest - depth
        self.deepest = max(self.deepest, deepest_before)
        return node

    def items(self, depth: int) -> list[Node]:
        items: list[Node] = []
        end = (-1, -1)
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.append(self.node(event, depth))
            touching = (event.start_mark.line, event.start_mark.column - 1) == end
            if touching and re.fullmatch(r"0\d+", str(items[-1].value)):
                raise InputError(
                    f"{items[-1].place}: a comma splits {items[-2].value},{items[-1].value} into "
                    "two values. Write numbers like 1000 or 0.025."
                )
            end = event.end_mark.line, event.end_mark.column
        return items

    def entries(self, depth: int, inline: bool) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            place = self.place(event.start_mark.line)
            if not isinstance(event, yaml.ScalarEvent):
                raise InputError(f"{place}: a key must be a plain name.")
            key = event.value.strip(_NO_BREAK)
            following = next(self.events)
            if inline and getattr(following, "value", None) == "" and not following.style:
                raise InputError(
                    f"{place}: '{event.value}' has no value. Inside {{...}}, put a space after "
                    "each colon, write decimals with a point, and quote a value with commas, as "
                    'in "max(a, b)".'
                )
            if key in entries:
                raise _set_twice(key, place, entries[key])
            entries[key] = Node(self.node(following, depth).value, place)
        return entries

    def grow(self, size: int, depth: int, place: str) -> None:
        self.count, self.deepest = self.count + size, max(self.deepest, depth)
        if self.count > MOST_VALUES:
            raise InputError(
                f"{place}: with aliases expanded, the limit is {MOST_VALUES:,} values."
            )
        if depth > DEEPEST_NESTING:
            raise InputError(f"{place}: settings may nest {DEEPEST_NESTING} deep at most.")

    def place(self, line: int) -> str:
        return f"{self.source}:{line + 1}" if self.lines else self.source

    def syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        block = "block" in (error.context or "")
        mark = error.problem_mark if block else error.context_mark or error.problem_mark
        line = mark.line if mark else 0
        written = self.text.split("\n")
        if "".join(written[line : line + 1]).startswith("```"):
            return InputError(f"{self.place(line)}: delete the ``` lines around the settings.")
        for suspect in range(max(line - 1, 0), min(line + 1, len(written))):
            if re.match(r"\s*(- )?[\w.]+(:\S| ?=)(?!.*: )", written[suspect]):
                return InputError(
                    f"{self.place(suspect)}: write `key: value`, with a colon and a space."
                )
        return InputError(
            f"{self.place(line)}: this is not valid YAML ({error.problem}). Check the indentation, "
            "close each bracket and quote, and put quotes around text with ': ' or a backtick. "
            "Curly quotes will not do there."
        )
