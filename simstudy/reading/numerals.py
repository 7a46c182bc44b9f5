"""Numbers as people and spreadsheets spell them: 1.234,5, $1,200, (0.5), 12%."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from simstudy.core.settings import DASHES

OTHER_MARK = {".": ",", ",": "."}
_NUMERAL = re.compile(
    r"""(?P<open>\()? (?P<sign>[+-]?) (?P<before>[$£€¥₹]?) \ ? (?P<inner>-?)
        (?P<digits>[.,]?[0-9](?:[0-9.,]|[\ '\u2019][0-9]{3})*) (?:[eE](?P<power>[+-]?[0-9]{1,4}))?
        \ ? (?P<after>[%$£€¥₹]?) (?(open)\))""",
    re.VERBOSE,
)
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other} '\u2019][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
    )
    for mark, other in OTHER_MARK.items()
}


@dataclass(frozen=True)
class Notation:
    """A file's decimal mark, and the marks whose meaning the file has not settled."""

    decimal: str = "."
    doubtful: str = ","


class Numeral(NamedTuple):
    sign: str
    digits: str
    power: int
    unit: str

    def value(self, decimal: str) -> float | None:
        if not _DIGITS[decimal].fullmatch(self.digits):
            return None
        digits = re.sub(f"[^0-9{decimal}]", "", self.digits).replace(",", ".")
        return float(f"{self.sign}{digits}e{self.power}")


def numeral(text: str) -> Numeral | None:
    """The parts of `text`, if it spells a number with either decimal mark."""
    found = _NUMERAL.fullmatch(unicodedata.normalize("NFKC", text).translate(DASHES).strip())
    if not found or not any(pattern.fullmatch(found["digits"]) for pattern in _DIGITS.values()):
        return None
    negative = found["open"] or "-" in (found["sign"], found["inner"])
    unit = found["before"] or found["after"]
    power = int(found["power"] or 0) - 2 * (unit == "%")
    return Numeral("-" if negative else "", found["digits"], power, unit)


def evident_mark(numerals: Iterable[Numeral | None]) -> str | None:
    """The decimal mark that most of the unambiguous numerals use: 0,5 counts and 1,234 does not."""
    votes: Counter[str] = Counter()
    for item in filter(None, numerals):
        marks = [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(item.digits)]
        if len(marks) == 1:
            votes[marks[0]] += 1
    return max(".,", key=votes.__getitem__) if votes else None
