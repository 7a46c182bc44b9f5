"""Write options.md from the settings models. `make docs` runs it; a test checks it."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from simstudy.config.model import Config
from simstudy.config.schema import KINDS, field_docs
from simstudy.core.settings import Settings
from simstudy.estimands.options import EstimandOptions
from simstudy.estimators.base import Estimator
from simstudy.generating.variable import Variable
from simstudy.learners.base import Learner
from simstudy.learners.scikit import ScikitLearner
from simstudy.learners.two_part import TwoPart

PAGE = Path(__file__).with_name("options.md")
BASES = {"distribution": Variable, "learner": Learner, "method": Estimator}
FILLED_IN = {TwoPart: ("off_mass", "distance")}
"""Options whose default depends on others, so that pydantic takes them to be required."""


def parts_of(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from parts_of(argument)


def shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, Learner):
        return value.learner
    if isinstance(value, EstimandOptions):
        return value.name
    return str(getattr(value, "text", value)).replace("True", "true").replace("False", "false")


def table(model: type[Settings], skip: set[str]) -> list[str]:
    rows = []
    for name, field in model.model_fields.items():
        if name in skip:
            continue
        empty = (
            field.default_factory
            or field.default in (None, (), {}, "")
            or (isinstance(field.default, Settings) and not isinstance(field.default, Learner))
        )
        default = "" if empty or field.is_required() else f"`{shown(field.default)}`"
        if field.is_required() and name not in FILLED_IN.get(model, ()):
            default = "required"
        literals = (
            get_args(part) for part in parts_of(field.annotation) if get_origin(part) is Literal
        )
        choices = ", ".join(
            f"`{choice}`"
            for group in literals
            for choice in group
            if choice.isalnum() or "_" in choice
        )
        meaning = f"{choices}. " * bool(choices) + field_docs(model).get(name, "")
        rows.append(f"| `{name}` | {default} | {meaning.strip().replace('|', chr(92) + '|')} |")
    return ["| key | default | meaning |", "|---|---|---|", *rows, ""] if rows else []


def section(title: str, model: type[Settings], skip: set[str]) -> list[str]:
    text = inspect.cleandoc(model.__doc__ or "").replace("*", r"\*")
    return [f"### {title}", "", *([text, ""] if text else []), *table(model, skip)]


def blocks(model: type[Settings], path: str, seen: set[type]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        for part in parts_of(field.annotation):
            nested = isinstance(part, type) and issubclass(part, Settings)
            if nested and part not in seen:
                seen.add(part)
                yield from section(f"`{path}{name}`", part, set())
                yield from blocks(part, f"{path}{name}.", seen)


def page() -> str:
    lines = [
        "# Options",
        "",
        "Every key that a config can hold, from the code (`make docs`). [Configs](configs.md) has",
        "the rules that they share, and [methods](methods.md) the differences from R.",
        "",
        "## The top level",
        "",
        *table(Config, set()),
        *blocks(Config, "", set(BASES.values())),
    ]
    for kind, (registry, own) in KINDS.items():
        common = set(BASES[kind].model_fields)
        lines += [
            f"## {kind.capitalize()}s",
            "",
            f"`{kind}` names one. All take:",
            "",
            *table(BASES[kind], {kind}),
        ]
        named = {f"`{name}`": model for name, model in registry.items()}
        for title, model in (named | ({f"Your own {kind}": own} if own else {})).items():
            tunable = set(ScikitLearner.model_fields) if issubclass(model, ScikitLearner) else set()
            lines += section(title, model, common | tunable | {"code"})
            lines += ["It also takes the [options of tuning](#tuning).", ""] if tunable else []
        if kind == "learner":
            lines += [
                "### Tuning",
                "",
                "See [tuning](tuning.md).",
                "",
                *table(ScikitLearner, common),
            ]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
