"""Methods in the words of a manuscript."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, ClassVar

from simstudy.core.settings import Method


class Phrased(Method):
    """A method that can say what it is. Without words of its own it gives its name and options."""

    words: ClassVar[str] = ""
    """What follows "estimated by". `{option}` stands for an option. It is not inherited."""
    option_words: ClassVar[Mapping[str, str]] = {}
    """What follows "with" where an option is not at its default, by `option=value` or by `option`.
    `{}` stands for the value. Subclasses add to these."""

    def option_phrase(self, option: str) -> str | None:
        value, known = _text(getattr(self, option)), dict[str, str]()
        for parent in reversed(type(self).__mro__):
            known |= vars(parent).get("option_words", {})
        words = known.get(f"{option}={value}", known.get(option))
        return None if words is None else words.format(value)

    def _phrase(self, name: str, skip: Collection[str]) -> str:
        words = vars(type(self)).get("words") or name
        clauses = []
        for option, field in type(self).model_fields.items():
            value, place = getattr(self, option), f"{{{option}}}"
            if place in words:
                words = words.replace(place, self.option_phrase(option) or _text(value))
            elif option not in skip and value != field.default:
                clauses.append(self.option_phrase(option) or f"{option} = {_text(value)}")
        return f"{words}, with {in_a_list(clauses)}" if clauses else words


def in_a_list(items: Iterable[str]) -> str:
    """Join items as in a sentence: `a, b and c`."""
    *others, last = list(items) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def _text(value: Any) -> str:
    if isinstance(value, tuple | list):
        return in_a_list(map(_text, value))
    if isinstance(value, Mapping):
        return f"({', '.join(f'{key}: {_text(each)}' for key, each in value.items())})"
    if hasattr(value, "phrase"):
        phrase = str(value.phrase())
        return f"({phrase})" if "," in phrase else phrase
    if hasattr(value, "text"):  # a formula, whose dot means little to a reader
        return re.sub(r"(?<![\w.])\.(?![\w.])", "all covariates", value.text)
    return f"{value:.12g}" if isinstance(value, float) else str(value)
