"""Questions about a file, each with a setting to paste for every answer."""

import json
import shlex
from dataclasses import dataclass
from typing import NamedTuple

from simstudy.core.errors import InputError

BY_COLUMN = ("missing_codes", "dates", "derive", "match_case")
LONGEST_EXCERPT = 60


class Answer(NamedTuple):
    """One answer to a question.

    If `case` is so, the setting `key` should have `value`, which is YAML.
    """

    case: str
    key: str
    value: str


@dataclass(frozen=True)
class Remedies:
    """Where this file's settings go: a config's `block`, or `--set` for those without a config."""

    block: str = "data"
    as_options: bool = False

    def setting(self, key: str, value: str, column: str = "") -> str:
        if key in BY_COLUMN and self.as_options and quoted(column) == column:
            key = f"{key}.{column}"  # so that other columns' entries stay
        elif key in BY_COLUMN:
            value = f"{{{quoted(column)}: {value}}}"
        if self.as_options:
            return f"--set {shlex.quote(f'{self.block}.{key}={value}')}"
        return f"`{self.block}: {{{key}: {value}}}`"


IN_CONFIG = Remedies()


class UnclearError(InputError):
    """The file can be read in more than one way. `cell` is a text that shows it."""

    def __init__(self, problem: str, *answers: Answer, cell: str = "", column: str = "") -> None:
        self.problem, self.answers, self.cell, self.column = problem, answers, cell, column
        super().__init__(self.asked(IN_CONFIG))

    def asked(self, remedies: Remedies) -> str:
        return self.problem + "".join(
            f"\n  If {case}, add {remedies.setting(key, value, self.column)}"
            for case, key, value in self.answers
        )


def quoted(text: str) -> str:
    """Quote text for YAML, if a comma, colon or the like would otherwise end it."""
    plain = text.isidentifier() and text.casefold() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)


def excerpt(text: str) -> str:
    """The start of a cell's text, for a message."""
    return f"'{text[:LONGEST_EXCERPT]}'"


def yaml_list(*texts: str) -> str:
    return f"[{', '.join(map(quoted, texts))}]"
