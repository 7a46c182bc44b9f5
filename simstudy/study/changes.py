"""Say what a run can reuse, and what an edit makes it compute again."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from simstudy.study.plan import Plan
from simstudy.study.replicate import Block
from simstudy.study.results import Line
from simstudy.study.store import Store

MOST_NAMED = 6


def what_changed(plan: Plan, blocks: Sequence[Block], store: Store) -> Iterator[str]:
    """Sentences that say what differs from this folder's latest run, and what is recomputed."""
    previous = store.manifest()
    if previous is None:
        return
    before = {_identity(line): line.key for line in previous.lines}
    to_compute = {key for block in blocks for key in block.keys}
    by_cause: dict[str, list[str]] = defaultdict(list)
    for line in plan.lines:
        old = before.get(_identity(line), line.key)
        if old != line.key and line.key in to_compute:
            new = json.loads(json.dumps(plan.definitions[line.key]))
            by_cause[", ".join(changed_keys(store.definition(old), new))].append(
                f"{line.scenario}/{line.estimator}"
            )
    for cause, names in by_cause.items():
        yield (
            f"Changed since the last run here: {cause}. "
            f"Recomputing {some_of(names)}; the old rows stay stored."
        )


def changed_keys(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """The dotted keys whose values differ."""
    for key in {**old, **new}:
        first, second = old.get(key), new.get(key)
        if first != second and isinstance(first, dict) and isinstance(second, dict):
            yield from changed_keys(first, second, f"{prefix}{key}.")
        elif first != second:
            yield f"{prefix}{key}"


def some_of(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _identity(line: Line) -> tuple[object, ...]:
    return tuple(sorted(line.cell.items())), line.scenario, line.estimator
