"""Lay one document over another: `extends`, `--set` and the cells of a grid."""

from collections.abc import Sequence

from simstudy.config.document import NAMED_BY_USER, Node
from simstudy.core.errors import InputError, unknown

KIND_KEYS = ("distribution", "value", "learner", "method")
SHORTHANDS = {
    **dict.fromkeys(("data", "published", "prescriptions"), "file"),
    **dict.fromkeys(("treatment", "outcome"), "column"),
}
"""Settings whose value may be bare text, and the key within them that it then stands for."""


def merge(base: Node, over: Node) -> Node:
    """Lay `over` on `base`: mappings merge, anything else replaces, and a null removes.

    A mapping that names another distribution or learner starts afresh. A new key stands before
    the next old one that follows it, so a new variable can feed one that the base defines.
    """
    old, new = base.value, over.value
    if not isinstance(old, dict) or not isinstance(new, dict) or _changes_kind(old, new):
        return over
    before: dict[str, list[str]] = {}
    waiting: list[str] = []
    for key in new:
        if key in old:
            before[key], waiting = waiting, []
        else:
            waiting.append(key)
    merged = {}
    order = [each for kept in old for each in (*before.get(kept, ()), kept)]
    for key in order + waiting:
        if key not in old or key not in new:
            merged[key] = new.get(key) or old[key]
        elif new[key].value is not None:
            merged[key] = merge(old[key], new[key])
    return Node(merged, over.place)


def _changes_kind(old: dict[str, Node], new: dict[str, Node]) -> bool:
    def kind(entries: dict[str, Node]) -> list[object]:
        named = {key: entries[key].value for key in KIND_KEYS if key in entries}
        return [
            key if key == "value" else name.casefold()
            for key, name in named.items()
            if isinstance(name, str)
        ]

    return bool(kind(new)) and bool(kind(old)) and kind(new) != kind(old)


def path_of(key: str, document: Node) -> list[str]:
    """Split a dotted key into a path. `n` and the names of parameters may stand alone."""
    if (document.child("parameters") or Node(None, "")).child(key):
        return ["parameters", key]
    if key.casefold() == "n":
        return ["generate", "n"]
    path, names = [], False
    for part in key.split("."):
        path.append(part if names else part.casefold())
        names = not names and path[-1] in NAMED_BY_USER
    return path


def assign(node: Node, path: Sequence[str], value: Node, parent: str = "") -> Node:
    """`node` with `value` at `path`; a null value removes the key."""
    if not path:
        return value
    if isinstance(node.value, str) and parent in SHORTHANDS:
        node = Node({SHORTHANDS[parent]: node}, node.place)
    key, rest = path[0], path[1:]
    child = node.child(key)
    if isinstance(node.value, list):
        if child is None:
            raise InputError(
                f"{value.place}: {parent} is a list. Number its items 0 to {len(node.value) - 1}."
            )
        items = list(node.value)
        items[int(key)] = assign(child, rest, value, key)
        return Node(items, node.place)
    if isinstance(node.value, str):
        raise InputError(
            f"{value.place}: {parent} is '{node.value}', which has no keys. Set all of it."
        )
    entries = dict(node.value or {})
    if child is None and parent in NAMED_BY_USER and rest:
        raise InputError(f"{value.place}: {unknown(f'name under {parent}', key, entries)}")
    entries[key] = assign(child or Node(None, value.place), rest, value, key)
    if entries[key].value is None:
        del entries[key]
    return Node(entries, node.place)
