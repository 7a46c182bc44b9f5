"""Finding and checking our columns in a table of estimates that other software wrote."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from simstudy.core.data import Floats
from simstudy.core.errors import InputError, unknown
from simstudy.reading.files import numbers
from simstudy.report.segments import Z_95
from simstudy.report.spreadsheet import unprotect
from simstudy.study.results import REPLICATE_COLUMNS

GRID = "grid"
REQUIRED = ("estimator", "estimate", "truth")
OURS = ("scenario", "estimator", *REPLICATE_COLUMNS, "truth", "df")
STATUSES = ("ok", "flagged", "failed")
LIMITS = [
    *(("conf_low", "conf_high"), ("ci_lower", "ci_upper"), ("lower_ci", "upper_ci")),
    *(("lower_cl", "upper_cl"), ("asymp_lcl", "asymp_ucl"), ("lcl", "ucl"), ("lci", "uci")),
    *(("ci_lb", "ci_ub"), ("2_5_%", "97_5_%"), ("lower", "upper"), ("low", "high")),
    *(("lb", "ub"), ("ll", "ul"), ("lwr", "upr"), ("min95", "max95")),
]
"""What other software calls the limits of an interval."""
TAKEN_UNASKED = ("replication", "se")
"""The usual names of other columns are only suggested, since they could mean something else."""
USUAL_NAMES = {
    "estimator": "method methods model approach",
    "estimate": "est theta_hat b beta coef psi effect value",
    "truth": "true true_value true_effect theta target",
    "se": "std_error stderr std_err standard_error",
    "replication": "rep replicate repetition sim simulation iter iteration run dataset idrep",
}


@dataclass(frozen=True, eq=False)
class Source:
    """A table, with its own name for each of our columns that it has."""

    frame: pd.DataFrame
    name: str
    theirs: dict[str, str]

    def place(self, row: int) -> str:
        return f"{self.frame.attrs.get('unit', 'row')} {self.frame.index[row]}"

    def refuse(self, wrong: NDArray[np.bool_], ours: str, problem: str) -> None:
        if wrong.any():
            place = self.place(int(wrong.argmax()))
            raise InputError(f"{self.name}, {place}, column '{self.theirs[ours]}': {problem}")

    def numbers(self, ours: str) -> Floats:
        if ours not in self.theirs:
            return np.full(len(self.frame), np.nan)
        return numbers(self.frame, self.theirs[ours])

    def texts(self, ours: str, default: str = "") -> NDArray[np.object_]:
        if ours not in self.theirs:
            return np.full(len(self.frame), default, dtype=object)
        codes, distinct = pd.factorize(self.frame[self.theirs[ours]])
        return np.array([*map(as_text, distinct), ""], dtype=object)[codes]


def as_text(value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return unprotect(str(int(value) if whole else value).strip())


def find_columns(frame: pd.DataFrame, name: str, renames: Mapping[str, str]) -> Source:
    """Find our columns among theirs.

    A rename to nothing, as in `status=`, means that their column of that name is not ours.
    """
    source = Source(frame, frame.attrs.get("source", name), {})
    given = {plain(ours): theirs for ours, theirs in renames.items()}
    for ours, theirs in given.items():
        if ours not in (*OURS, GRID):
            problem = unknown("column", ours, (*OURS, GRID))
            raise InputError(f"--column {ours}={theirs}: {problem} Ours goes first: ours=theirs.")
        if theirs and ours != GRID:
            source.theirs[ours] = named_column(source, theirs)
    for ours in OURS:
        if ours not in given and (found := _free(source, ours)):
            source.theirs[ours] = _only(source, found)
    for ours in TAKEN_UNASKED:
        if ours not in given | source.theirs and (found := _usual(source, ours)):
            source.theirs[ours] = found[0]
    limits = ("ci_low", "ci_high")
    for ours in (*REQUIRED, *(limits if source.theirs.keys() & limits else ())):
        if ours not in source.theirs:
            _refuse_missing(source, ours)
    _settle_intervals(source, given)
    return source


def _settle_intervals(source: Source, given: Mapping[str, str]) -> None:
    """Find limits under other names. Failing those, `df` goes with the SE."""
    limits = ("ci_low", "ci_high")
    if not {*given, *source.theirs} & set(limits):
        source.theirs.update(zip(limits, _limits(source), strict=False))
    keys = map(plain, given.get(GRID, "").split(","))
    if "df" not in given and (
        "df" in keys or "ci_low" in source.theirs or "se" not in source.theirs
    ):
        source.theirs.pop("df", None)  # it makes no interval, and may be a factor of the design


def _limits(source: Source) -> list[str]:
    """Two columns with the usual names for limits, if most estimates lie between them."""
    for pair in LIMITS:
        found = [header for name in pair for header in _free(source, name)[:1]]
        if len(found) == 2:
            low, high = (numbers(source.frame, header) for header in found)
            estimate = source.numbers("estimate")
            inside = (low <= estimate) & (estimate <= high)
            if inside.sum() > ((estimate < low) | (estimate > high)).sum():
                return found
    return []


def named_column(source: Source, wanted: str) -> str:
    headers = list(map(str, source.frame))
    found = [wanted] if wanted in headers else [h for h in headers if plain(h) == plain(wanted)]
    if not found:
        raise InputError(f"{source.name}: {unknown('column', wanted, headers)}")
    return _only(source, found)


def checked_values(source: Source) -> pd.DataFrame:
    """The columns from `estimate` to `message`, and `truth`. Missing intervals use SE and df."""
    estimate, se, low, high, truth = map(
        source.numbers, ("estimate", "se", "ci_low", "ci_high", "truth")
    )
    status = pd.Series(source.texts("status"), dtype="string").str.lower().replace("", "ok")
    source.refuse(
        ~status.isin(STATUSES).to_numpy(),
        "status",
        f"a status is one of {', '.join(STATUSES)}. To ignore this column, add --column status=",
    )
    used = np.isfinite(estimate) & (status != "failed").to_numpy(dtype=bool)
    source.refuse(used & ~np.isfinite(truth), "truth", "an estimate needs its true value here.")
    source.refuse(used & (se < 0), "se", "an SE cannot be negative. Empty the cell if unknown.")
    source.refuse(used & (low > high), "ci_low", "the lower limit is above the upper one.")
    df = source.numbers("df")
    source.refuse(used & (df <= 0), "df", "degrees of freedom must be above 0.")
    quantile = np.where(np.isfinite(df), stdtrit(df, 0.975), Z_95)
    estimate = np.where(used, estimate, np.nan)
    from_se = np.isnan(low) & np.isnan(high)
    values = {
        "estimate": estimate,
        "se": se,
        "ci_low": np.where(from_se, estimate - quantile * se, low),
        "ci_high": np.where(from_se, estimate + quantile * se, high),
        "status": status.where(used, "failed"),
        "message": source.texts("message"),
        "truth": np.where(np.isfinite(truth), truth, np.nan),
    }
    return pd.DataFrame(values)


def suggestion(source: Source, ours: str) -> str:
    """How to name the column that looks like ours, if there is one."""
    likely = _usual(source, ours)
    return f"If it is '{likely[0]}', add --column {ours}={likely[0]}." if likely else ""


def plain(header: object) -> str:
    return re.sub(r"[\s._-]+", "_", str(header).strip().casefold())


def _free(source: Source, *names: str) -> list[str]:
    headers = map(str, source.frame)
    return [h for h in headers if plain(h) in names and h not in source.theirs.values()]


def _usual(source: Source, ours: str) -> list[str]:
    return _free(source, *USUAL_NAMES.get(ours, "").split())


def _only(source: Source, found: list[str]) -> str:
    if len(found) > 1:
        raise InputError(
            f"{source.name}: the columns '{found[0]}' and '{found[1]}' have the same name. "
            "Rename one, or choose with --column ours=theirs."
        )
    return found[0]


def _refuse_missing(source: Source, ours: str) -> NoReturn:
    if likely := suggestion(source, ours):
        raise InputError(f"{source.name}: there is no column '{ours}'. {likely}")
    free = [str(header) for header in source.frame if header not in source.theirs.values()]
    problem = unknown("column", ours, free) if free else f"there is no column '{ours}'."
    raise InputError(f"{source.name}: {problem} Add it, or name it with --column {ours}=THEIRS.")
