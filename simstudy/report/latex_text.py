"""Any text as LaTeX source that pdflatex prints as written, but for its mathematics."""

import re
import unicodedata

from simstudy.report.mathematics import COMMANDS, pieces
from simstudy.report.table import without_controls

SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # At the start of a row, these would be read as options of the line break before it.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "\N{MINUS SIGN}": "$-$",
}
# What LaTeX reads from UTF-8 by itself under the T1 encoding.
NATIVE = re.compile(
    r"(?![ĦħĸĿŀŉŦŧ])[ -~\xa0-\u017e\u0218-\u021b\u2013\u2014\u2018-\u201a“”„†‡•…‰€™←→]"
)
MINUS = re.compile(r"(?<![\w)\]%-])-(?=\.?\d|inf\b)")
"""A hyphen that is the sign of a number."""
LIGATURE = re.compile(r"([-,'])(?=\1)")


def escape(text: str) -> str:
    parts = pieces(without_controls(text))
    return "".join(_text(part) if isinstance(part, str) else f"${part.latex}$" for part in parts)


def _text(text: str) -> str:
    composed = MINUS.sub("\N{MINUS SIGN}", unicodedata.normalize("NFC", text))
    return LIGATURE.sub(r"\1{}", "".join(map(_character, composed)))


def _character(character: str) -> str:
    if character in SPECIAL:
        return SPECIAL[character]
    if NATIVE.match(character):
        return character
    if character in COMMANDS:
        return f"$\\{COMMANDS[character]}$"
    plain = unicodedata.normalize("NFKD", character)
    if plain == character:
        # pdflatex has no font for it. Its code point at least keeps names distinct.
        return f"{{[}}U+{ord(character):04X}{{]}}"
    letters = "".join(_character(part) for part in plain if not unicodedata.combining(part))
    for tag, command in (("<sub>", "textsubscript"), ("<super>", "textsuperscript")):
        if unicodedata.decomposition(character).startswith(tag):
            return f"\\{command}{{{letters}}}"
    return letters
