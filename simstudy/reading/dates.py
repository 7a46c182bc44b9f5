"""Dates as days since 1970. A column has one format, and a guess is never made between two."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from simstudy.core.data import Floats
from simstudy.reading.remedies import Answer, UnclearError, excerpt, quoted

EXCEL_1970 = 25_569
"""A spreadsheet's serial number for 1 January 1970."""
ISO = "ISO8601"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_LIKE = re.compile(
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


def read_dates(texts: Sequence[str], given: str) -> tuple[Floats, str]:
    """The days, and their format: the one `given`, or for `auto` the only one that fits."""
    patterns = [given]
    if given == "auto":
        example = next(filter(DATE_LIKE.fullmatch, texts), texts[0])
        patterns = [] if re.match(r"\d{4}", example) else _FORMATS
        patterns = [each for each in patterns if not np.isnan(_days([example], each)[0])] or [ISO]
    found = {pattern: _days(texts, pattern) for pattern in patterns}
    used = min(found, key=lambda pattern: np.isnan(found[pattern]).sum())
    if np.isnan(days := found[used]).any():
        text = texts[int(np.isnan(days).argmax())]
        raise UnclearError(
            f"{excerpt(text)} is not a date in the format {used}. Correct it, list it under "
            "`missing_codes`, or give the format under `dates` (`excel` for a spreadsheet's "
            "serial numbers). If the column holds no dates, list it under `categorical`.",
            cell=text,
        )
    rivals = [each for each, other in found.items() if np.abs(other - days).max() > 0]
    formats, text, doubt = [used, *rivals], texts[0], "the day or the month may come first"
    if "%y" in used and " from " not in used:
        formats = [f"{each} from {year}" for each in formats for year in (1900, 2000)]
        doubt = "it has no century. After `from`, give the earliest year that a date could have"
    elif rivals:
        text = texts[(found[rivals[0]] != days).argmax()]
    else:
        return days, used
    answers = (Answer(f"it is {_shown(text, each)}", "dates", quoted(each)) for each in formats)
    raise UnclearError(f"the date '{text}' is ambiguous: {doubt}.", *answers, cell=text)


def _shown(text: str, pattern: str) -> str:
    return str(np.nan_to_num(np.floor(_days([text], pattern))).astype("datetime64[D]")[0])


def _days(texts: Sequence[str], given: str) -> Floats:
    """NaN where a text does not fit. With `from 1930`, two-digit years are 1930 to 2029."""
    series, (pattern, _, earliest) = pd.Series(texts, dtype=object), given.partition(" from ")
    if pattern == "excel":
        return np.asarray(pd.to_numeric(series, errors="coerce") - EXCEL_1970, np.float64)
    if pattern == ISO:  # which would take a bare year as its first of January
        series = series.where(series.str.len() >= len("YYYYMMDD"))
    parsed = pd.to_datetime(series, format=pattern, errors="coerce", utc=True).dt.tz_localize(None)
    times = parsed.to_numpy("datetime64[us]")
    if earliest:
        centuries = -((parsed.dt.year.to_numpy(np.float64) - int(earliest)) // 100)
        months = times.astype("datetime64[M]")
        times = months + (12 * 100 * centuries).astype("timedelta64[M]") + (times - months)
    return np.asarray((times - np.datetime64(0, "us")) / np.timedelta64(1, "D"), np.float64)
