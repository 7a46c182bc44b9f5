"""Numbers as people and spreadsheets spell them: 1.234,5, $1,200, 12%."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from simstudy.core.settings import DASHES
from simstudy.reading.remedies import Answer, UnclearError
from simstudy.reading.sheet import Body, Layout

_OTHER_MARK = {".": ",", ",": "."}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~"))}
_PLAIN = DASHES | _FULL_WIDTH | str.maketrans("\xa0\u2009\u202f\u2019", "\xa0\xa0\xa0'")
_NUMERAL = re.compile(
    r"""(?P<bracket>\()? (?P<sign>[+-]?) (?P<before>[$£€¥₹]?) \s? (?P<inner>-?)
        (?P<digits>[.,]?[0-9](?:[0-9.,]|[\ \xa0'][0-9]{3})*) (?:[eE](?P<power>[+-]?[0-9]{1,4}))?
        \s? (?P<after>[%$£€¥₹]?) (?(bracket)\))""",
    re.VERBOSE,
)
_DIGITS = {
    mark: re.compile(rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other} \xa0'][0-9]{{3}})+)(?:[{mark}]\d*)?")
    for mark, other in _OTHER_MARK.items()
}


class Numeral(NamedTuple):
    text: str
    sign: str  # "(" for brackets
    digits: str
    power: int
    unit: str
    marks: str  # the decimal marks that it could have

    def value(self, decimal: str) -> float:
        digits = re.sub(f"[^0-9{decimal}]", "", self.digits).replace(",", ".")
        return float(f"{self.sign.replace('(', '-')}{digits}e{self.power}")


def numeral(text: str) -> Numeral | None:
    """The parts of `text`, if it spells a number with either decimal mark."""
    if not (found := _NUMERAL.fullmatch(text.translate(_PLAIN).strip())):
        return None
    marks = "".join(mark for mark, form in _DIGITS.items() if form.fullmatch(found["digits"]))
    sign = found["bracket"] or found["inner"] or found["sign"]
    unit = found["before"] or found["after"]
    power = int(found["power"] or 0) - (2 if unit == "%" else 0)
    return Numeral(text, sign, found["digits"], power, unit, marks) if marks else None


def evident_mark(numerals: Iterable[Numeral | None]) -> str | None:
    """The decimal mark that most of the unambiguous numerals use: 0,5 counts and 1,234 does not."""
    votes = Counter(item.marks for item in numerals if item and len(item.marks) == 1)
    return max(".,", key=votes.__getitem__) if votes else None


def values_of(numerals: Sequence[Numeral], layout: Layout, body: Body) -> list[float]:
    """A column's numbers, if the column leaves no doubt about any of them."""
    settled = layout.decimal or body.decimal or evident_mark(numerals)
    mark, unit = settled or ".", next((item.unit for item in numerals if item.unit), "")
    # 12 000 and 1 234,5 are each one number, and 120 100 may be two.
    spaced = layout.thousands or any(re.search(r" 0| .*[.,]", item.digits) for item in numerals)
    point = Answer("the decimal mark is a point", "decimal", "point")
    comma = Answer("it is a comma", "decimal", "comma")
    for item in numerals:
        answers: tuple[Answer, ...] = ()
        if mark not in item.marks:
            problem = f"does not fit the decimal mark '{mark}'. Correct it, or set `decimal`."
        elif not settled and any(each in item.digits for each in body.doubtful):
            problem, answers = "is ambiguous: its mark may separate thousands.", (point, comma)
        elif " " in item.digits and not spaced:
            problem = "may be two numbers. If so, correct it."
            answers = (Answer("spaces separate thousands", "thousands", "space"),)
        elif item.sign == "(" and not layout.brackets and item.unit in ("", "%"):
            problem = "has brackets. If they only mark it out, remove them."
            answers = (Answer("they make it negative", "brackets", "negative"),)
        elif item.unit != unit and (item.unit or unit == "%"):
            problem = f"is among values in {unit}. Write them all in one unit."
        else:
            continue
        raise UnclearError(f"'{item.text}' {problem}", *answers, cell=item.text)
    return [item.value(mark) for item in numerals]
