"""Settings for a message to suggest, written so that they can be pasted."""

import json
import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Remedies:
    """Where this file's settings go: a config's `block`, or `--set` for those without a config."""

    block: str = "data"
    as_options: bool = False

    def setting(self, key: str, value: str) -> str:
        if self.as_options:
            return f"--set {shlex.quote(f'{self.block}.{key}={value}')}"
        return f"`{self.block}: {{{key}: {value}}}`"

    def for_column(self, key: str, column: str, *values: str) -> str:
        """The setting `key`, which lists `column` or gives it `values`."""
        if not values:
            return self.setting(key, f"[{quoted(column)}]")
        given = quoted(values[0]) if len(values) == 1 else f"[{', '.join(map(quoted, values))}]"
        if self.as_options and quoted(column) == column:  # so that other columns' entries stay
            return self.setting(f"{key}.{column}", given)
        return self.setting(key, f"{{{quoted(column)}: {given}}}")


IN_CONFIG = Remedies()


def quoted(text: str) -> str:
    """As YAML, in which a comma or a colon would otherwise end it."""
    plain = text.isidentifier() and text.casefold() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)


def in_expression(column: str) -> str:
    return column if column.isidentifier() else f"`{column}`"
