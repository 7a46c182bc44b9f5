"""Dates as days since 1970. A column has one format, and a guess is never made between two."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from simstudy.core.data import Floats

EXCEL_1970 = 25_569
ISO = "ISO8601"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_LIKE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d\d(?:\d\d)?"
    rf"|\d\d?[-/ ]?{_MONTH}[-/ ]?\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}})(?:[T ]\d\d?:.*)?",
    re.IGNORECASE,
)
_DAYS = [
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *(mark.join(("%d", month, "%Y")) for mark in (" ", "-", "/", "") for month in ("%b", "%B")),
    *(f"{month} %d{comma} %Y" for month in ("%b", "%B") for comma in (",", "")),
]
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_FORMATS = [
    (day + time).replace("%Y", year) for year, day, time in product(("%Y", "%y"), _DAYS, _TIMES)
]


def looks_like_date(text: str) -> bool:
    return bool(_DATE_LIKE.fullmatch(text))


def days(texts: Sequence[str], pattern: str) -> Floats:
    """NaN where a text does not fit the pattern."""
    series = pd.Series(texts, dtype=object)
    if pattern == "excel":
        return np.asarray(pd.to_numeric(series, errors="coerce") - EXCEL_1970, np.float64)
    if pattern == ISO:  # which would take a bare year as its first of January
        series = series.where(series.str.len() >= 8)
    times = pd.to_datetime(series, format=pattern, errors="coerce", utc=True).dt.tz_localize(None)
    return since_1970(times.to_numpy())


def since_1970(times: "np.typing.NDArray[np.datetime64]") -> Floats:
    elapsed = times.astype("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(elapsed / np.timedelta64(1, "D"), np.float64)


def readings(texts: Sequence[str]) -> dict[str, Floats]:
    """The values under each of the formats that fit the most texts, without repeats."""
    example = next(filter(looks_like_date, texts), texts[0])
    patterns = [ISO] if re.match(r"\d{4}", example) else _FORMATS
    fitting = [pattern for pattern in patterns if not np.isnan(days([example], pattern)[0])]
    found = {pattern: days(texts, pattern) for pattern in fitting or [ISO]}
    fewest = min(np.isnan(values).sum() for values in found.values())
    best: dict[bytes, str] = {}
    for pattern, values in found.items():
        if np.isnan(values).sum() == fewest:
            best.setdefault(values.tobytes(), pattern)
    return {pattern: found[pattern] for pattern in best.values()}
