"""Mathematics between dollar signs in a label, such as `$\\hat\\beta_1$`.

It is parsed and written out afresh, so only the commands listed here ever reach LaTeX. Anything
else stays text.
"""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
RELATIONS = "leq geq neq approx infty surd sum in sim propto mid perp partial"
COMMANDS = {
    **dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", GREEK.split(), strict=True)),
    **dict(zip("≤≥≠≈∞√∑∈∼∝∣⊥∂", RELATIONS.split(), strict=True)),  # noqa: RUF001
}
"""The LaTeX command for each character."""
SYMBOLS = {
    **{f"\\{command}": character for character, command in COMMANDS.items()},
    r"\le": "≤",
    r"\ge": "≥",
    r"\ne": "≠",
    r"\pm": "±",
    r"\to": "→",
    r"\cdot": "·",
    r"\times": "\N{MULTIPLICATION SIGN}",
    r"\varepsilon": "ε",
    r"\varphi": "φ",
    r"\ldots": "…",
    r"\log": "log",
    r"\exp": "exp",
    r"\min": "min",
    r"\max": "max",
    r"\Pr": "Pr",
    r"\%": "%",
    r"\,": " ",
}
WITH_ARGUMENTS = {
    r"\hat": "{}\N{COMBINING CIRCUMFLEX ACCENT}",
    r"\bar": "{}\N{COMBINING MACRON}",
    r"\tilde": "{}\N{COMBINING TILDE}",
    r"\sqrt": "√({})",
    r"\frac": "({})/({})",
    **dict.fromkeys((r"\mathrm", r"\mathit", r"\mathbf"), "{}"),
}
SCRIPTS = {
    "_": dict(zip("0123456789+-=()", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎", strict=True)),
    "^": dict(zip("0123456789+-=()*", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾*", strict=True)),
}
LONGEST = 200
# As in Pandoc, so that `$5 to $10` is no formula.
_SPAN = re.compile(rf"(?<![\w$\\])\$(?=\S)([^$]{{1,{LONGEST}}})(?<=\S)\$(?![\d$])")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|.")
_ORDINARY = re.compile(r"[A-Za-z0-9+\-*/=<>()\[\]|,.;:!]")


class Mathematics(NamedTuple):
    latex: str
    plain: str


class _NotMathematicsError(Exception):
    pass


def pieces(text: str) -> Iterator[str | Mathematics]:
    """The text and the formulas within it, in order."""
    end = 0
    for span in _SPAN.finditer(text):
        try:
            formula = _sequence(deque(_TOKEN.findall(span[1])), closed=False)
        except _NotMathematicsError:
            continue
        yield from (text[end : span.start()], formula)
        end = span.end()
    yield text[end:]


def readable(text: str) -> str:
    """The text with each formula in ordinary characters, for every format but LaTeX."""
    if "$" not in text:
        return text
    return "".join(each if isinstance(each, str) else each.plain for each in pieces(text))


def _sequence(tokens: deque[str], closed: bool) -> Mathematics:
    latex, plain, scripts = "", "", set[str]()
    while tokens and tokens[0] != "}":
        if tokens[0] == " ":
            plain += tokens.popleft()
        elif (mark := tokens[0]) in SCRIPTS:
            if mark in scripts:
                raise _NotMathematicsError
            scripts.add(tokens.popleft())
            script = _atom(tokens)
            latex += f"{mark}{{{script.latex}}}"
            small = [SCRIPTS[mark].get(character, "") for character in script.plain]
            plain += "".join(small) if all(small) else mark + script.plain
        else:
            atom, scripts = _atom(tokens), set()
            latex, plain = latex + atom.latex, plain + atom.plain
    if closed != bool(tokens):
        raise _NotMathematicsError
    return Mathematics(latex, unicodedata.normalize("NFC", plain))


def _atom(tokens: deque[str]) -> Mathematics:
    while tokens and tokens[0] == " ":
        tokens.popleft()
    token = tokens.popleft() if tokens else ""
    token = f"\\{COMMANDS[token]}" if token in COMMANDS else token
    if token == "{":
        inner = _sequence(tokens, closed=True)
        tokens.popleft()
        return Mathematics(f"{{{inner.latex}}}", inner.plain)
    if token in SYMBOLS:
        return Mathematics(f"{token} ", SYMBOLS[token])
    if template := WITH_ARGUMENTS.get(token):
        arguments = [_atom(tokens) for _ in range(template.count("{}"))]
        latex = "".join(f"{{{each.latex}}}" for each in arguments)
        return Mathematics(
            f"{{{token}{latex}}}", template.format(*(each.plain for each in arguments))
        )
    if _ORDINARY.fullmatch(token):
        return Mathematics(token, token)
    raise _NotMathematicsError
