"""From what `estimate` is told, in Python or the shell, to a validated config."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.api.options import Choices, Overrides
from simstudy.config.document import Node, parse
from simstudy.config.layers import SHORTHANDS
from simstudy.config.load import CellConfig, Change, ConfigSource, as_written, as_yaml, checked
from simstudy.config.requests import Listed, listed, refusals_of, select
from simstudy.core.errors import InputError
from simstudy.estimands.registry import ESTIMANDS
from simstudy.estimators.registry import ESTIMATORS
from simstudy.reading.cohort import column_names
from simstudy.reading.data_file import DataFile
from simstudy.report.layout import ONLY_SCENARIO

if TYPE_CHECKING:
    import pandas as pd

PAPER_ESTIMATORS = ("regression", "iptw", "matching", "wls", "tmle", "bcm")
SURVIVAL_ESTIMATORS = ("crude", "regression", "iptw", "aipw", "matching")
KEY_OF_OPTION = {
    "time": "outcome.time",
    "event": "outcome.event",
    "cause": "outcome.cause",
    "treated": "treatment.treated",
    "reference": "treatment.reference",
    "filter": "data.filter",
    "file": "data.file",
}


@dataclass(frozen=True, eq=False)
class Question:
    """What `estimate` was asked.

    `settings` are laid over the config: its own keys, and those of `KEY_OF_OPTION`.
    """

    config: ConfigSource | None = None
    frame: "pd.DataFrame | None" = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    scenarios: Sequence[str] = ()
    estimators: Sequence[str] = ()
    overrides: Overrides = ()
    in_shell: bool = False

    def about(self, source: str | os.PathLike[str]) -> "Question":
        """Take `source` as the config if it looks like one, and otherwise as the data file."""
        path = Path(source)
        is_config = path.suffix.casefold() in (".yaml", ".yml") or not (
            path.suffix or path.is_file()
        )
        if is_config and self.config is None:
            return replace(self, config=source)
        if "file" in self.settings:
            raise InputError(f"{source} is a data file already. --data goes with a config.")
        return replace(self, settings={**self.settings, "file": os.fspath(source)})

    @property
    def name(self) -> str:
        if self.config is not None and not isinstance(self.config, Mapping):
            return Path(self.config).stem
        return Path(self.settings.get("file", "")).name.partition(".")[0] or "estimate"

    def spelt(self, option: str) -> str:
        """An option as its user writes it."""
        return (
            f"--{'data' if option == 'file' else option.replace('_', '-')}"
            if self.in_shell
            else f"{option}="
        )

    def command(self) -> str:
        """The shell command that asks this, if one did."""
        if not self.in_shell:
            return ""
        settings = dict(self.settings)
        words = ["simstudy", "estimate", str(self.config or settings.pop("file"))]
        for option, value in settings.items():
            words += [self.spelt(option), ",".join(value) if isinstance(value, list) else value]
        repeated = {"scenario": self.scenarios, "estimator": self.estimators, "set": self.overrides}
        for option, values in repeated.items():
            words += [word for value in values for word in (self.spelt(option), value)]
        return shlex.join(map(str, words))


@dataclass(frozen=True, eq=False)
class Resolved:
    source: CellConfig
    entries: list[Listed]
    notes: list[str]
    by_default: bool = False
    """Whether the estimators are the usual ones, of which any that does not apply is left out."""


def resolve(question: Question) -> Resolved:
    name, written = as_written(question.config or {})  # the options may supply what it lacks
    changes = list(_changes(question, written))
    given = {key.partition(".")[0].casefold() for key, _, _ in changes}
    given |= set(written.plain() or ())
    _refuse_studies(written, given)
    method_for_any = _method_for_any(written, changes)
    if question.config is None:
        for role in ("treatment", "outcome") if method_for_any == "iptw" else ("outcome",):
            if role not in given:
                spec = DataFile(file=question.settings.get("file"))
                raise InputError(
                    f"name the {role} with {question.spelt(role)}. {columns_listed(spec, question)}"
                )

    def loaded(*first: Change) -> CellConfig:
        return checked(name, written, [*first, *changes]).cells[0]

    names, notes = question.estimators, list[str]()
    has_scenarios = bool(written.child("scenarios")) or "scenarios" in question.settings
    if has_scenarios:
        source = loaded()
    elif names:
        names = list(dict.fromkeys(name.casefold() for name in names))
        option = "estimator" if question.in_shell else "estimators"
        source = loaded(_one_scenario(names, question.spelt(option)))
    else:
        place = question.spelt("estimand")
        config = loaded(_one_scenario([method_for_any], place)).config
        usable, usual = [], list(SURVIVAL_ESTIMATORS if config.outcome.time else PAPER_ESTIMATORS)
        if any(of_model := [each.kind.is_of_a_model for each in config.estimand]):
            usual = ["coefficient", *(() if all(of_model) else usual)]
        for method in (ESTIMATORS[name](method=name) for name in usual):
            refusals = list(refusals_of(method, config, config.missing).values())
            if all(refusals):
                notes.append(f"Left out, as {refusals[0]}")
            else:
                usable.append(method.method)
        source = loaded(_one_scenario(usable, place))
    entries = select(listed(source.config), question.scenarios, names)
    return Resolved(source, entries, notes, by_default=not (has_scenarios or names))


def _method_for_any(written: Node, changes: Sequence[Change]) -> str:
    """One that has the first estimand, with which the config can be read."""
    given = [parse(text, place).plain() for key, text, place in changes if key == "estimand"]
    asked = given[-1] if given else (written.plain() or {}).get("estimand")
    first = asked[0] if isinstance(asked, list) and asked else asked
    name = first.get("name") if isinstance(first, Mapping) else first
    kind = ESTIMANDS.get(str(name).casefold())
    return "coefficient" if kind and kind.is_of_a_model else "iptw"


def _one_scenario(estimators: Sequence[str], place: str) -> Change:
    return "scenarios", as_yaml({ONLY_SCENARIO: {"estimators": estimators}}), place


def columns_listed(spec: DataFile, question: Question) -> str:
    return f"The columns are: {', '.join(column_names(spec, question.frame))}."


def _changes(question: Question, written: Node) -> Iterator[Change]:
    if question.frame is not None and not written.child("data"):
        yield "data", "{}", "the DataFrame"
    for option in sorted(question.settings, key=lambda option: option in KEY_OF_OPTION):
        value, place = question.settings[option], question.spelt(option)
        if option in SHORTHANDS and not isinstance(value, Mapping):
            value = {SHORTHANDS[option]: value}
        if option == "missing" and str(value).isdecimal():
            value = {"imputations": value}
        if option == "data":
            yield from ((f"data.{key}", as_yaml(each), place) for key, each in value.items())
        else:
            yield KEY_OF_OPTION.get(option, option), as_yaml(value), place
    yield from Choices({}, overrides=question.overrides).changes()


def _refuse_studies(written: Node, given: set[str]) -> None:
    for key, remedy in (
        ("generate", "Run it with `simstudy run`, or put `data` in place of `generate`."),
        ("grid", "List the variations as scenarios, or give each with --set."),
    ):
        if key in given:
            raise written.error((key,), f"this is for simulation studies, not `estimate`. {remedy}")
