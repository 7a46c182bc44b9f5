"""Our measures beside published ones, with each difference in Monte Carlo SEs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd

from simstudy.config.grid import CellValue
from simstudy.report.digits import UNDEFINED, USUAL_DECIMALS, counted, fixed, never_zero
from simstudy.report.glossary import SHARES, Measure, glossary
from simstudy.report.layout import blocks, headed_rows, joined
from simstudy.report.measures import Performance, beside_keys
from simstudy.report.replicates import NO_LINE
from simstudy.report.spreadsheet import NUMBER
from simstudy.report.table import Cells, Heading, TextTable, columns_of
from simstudy.study.results import Manifest

AGREES_WITHIN = 2
PublishedRow = Mapping[str, str]


@dataclass(frozen=True)
class Difference:
    """One of our measures beside its published value. `z` is their difference over `se`."""

    measure: str
    ours: float
    theirs: float
    printed: str
    decimals: int
    se: float

    @property
    def z(self) -> float:
        return (self.ours - self.theirs) / self.se if self.se > 0 else math.nan


def published_frame(study: Performance) -> pd.DataFrame:
    """A row for each published row and line of ours that it matches, or with a note if none."""
    manifest, names = study.manifest, _measures_in([study])
    matches = list(_matches(manifest))
    records = []
    for row, line in matches:
        record: dict[str, object] = {}
        for name in names:
            found = difference(study, row, line, name)
            record[name] = found.ours
            record[f"{name}_published"] = found.theirs
            record[f"{name}_combined_mcse"] = found.se
            record[f"{name}_z"] = found.z
        note = f"no line of ours matches {_name(manifest, row)}" if line == NO_LINE else ""
        records.append(record | {"note": note})
    lines = np.array([line for _, line in matches], dtype=np.intp)
    frame = beside_keys(manifest.lines, pd.DataFrame(records), lines)
    return frame.assign(
        scenario=frame["scenario"].fillna(pd.Series([r.get("scenario") for r, _ in matches])),
        estimator=frame["estimator"].fillna(pd.Series([r.get("estimator") for r, _ in matches])),
    )


def difference(study: Performance, row: PublishedRow, line: int, name: str) -> Difference:
    """Compare one measure with its published value.

    The combined SE is √(ours² + theirs² + step²/12), where step is their last printed digit.

    Their Monte Carlo SE is ours, rescaled to their number of replications. For a share it is the
    binomial one at their own percentage, since ours is 0 when every interval misses.
    """
    printed = row.get(name, "").strip()
    number = _number(printed)
    ours = math.nan if line == NO_LINE else float(study.column(name)[line])
    if number is None:
        return Difference(name, ours, math.nan, printed, USUAL_DECIMALS, math.nan)
    theirs, decimals = float(number), -int(number.as_tuple().exponent)
    if line == NO_LINE or math.isnan(ours):
        return Difference(name, ours, theirs, printed, decimals, math.nan)
    mcse, count = study.column(f"{name}_mcse")[line], study.column(f"{name}_n")[line]
    stated = _number(row.get("replications", ""))
    their_count = float(stated) if stated and stated > 0 else count
    if name in SHARES:
        their_mcse = math.sqrt(max(theirs * (100 - theirs), 0) / their_count)
    else:
        their_mcse = mcse * math.sqrt(count / their_count)
    rounding = float(Decimal(1).scaleb(-decimals)) / math.sqrt(12)
    return Difference(name, ours, theirs, printed, decimals, math.hypot(mcse, their_mcse, rounding))


def published_tables(studies: Sequence[Performance]) -> list[TextTable]:
    """One table for all the studies, or none if they name no published values."""
    cited = [study for study in studies if study.manifest.published]
    if not cited:
        return []
    names, measures = _measures_in(cited), glossary(*(study.manifest for study in cited))
    rows: list[Heading | Cells] = []
    differences: list[list[Difference]] = []
    unmatched: list[str] = []
    for study in cited:
        found: dict[int, list[Difference]] = {}
        for row, line in _matches(study.manifest):
            if line == NO_LINE:
                prefix = study.manifest.name if len(studies) > 1 else ""
                unmatched.append(joined(prefix, _name(study.manifest, row), by=" "))
            else:
                found[line] = [difference(study, row, line, name) for name in names]
        rows += _rows(study.manifest, found, name_study=len(studies) > 1)
        differences += found.values()
    notes = (
        "Each cell is ours / published (z). z is the difference in combined Monte Carlo SEs, "
        "which count both runs and the rounding of the published value.",
        _agreement([measures[name] for name in names], differences),
        f"Published, but not among our lines: {', '.join(unmatched)}." if unmatched else "",
        *(note for study in cited for note in study.manifest.notes),
    )
    columns = columns_of("Estimator", *(measures[name].title for name in names))
    title = "Ours beside the published values"
    return [TextTable(title, columns, tuple(rows), tuple(dict.fromkeys(filter(None, notes))))]


def agreement(studies: Sequence[Performance]) -> str:
    """A sentence on how many published values ours agree with, if any study names some."""
    sizes, unmatched = [], 0
    for study in studies:
        names = _measures_in([study])
        for row, line in _matches(study.manifest):
            sizes += [abs(difference(study, row, line, name).z) for name in names]
            unmatched += line == NO_LINE
    if not any(study.manifest.published for study in studies):
        return ""
    agreeing, compared = (
        sum(z <= AGREES_WITHIN for z in sizes),
        sum(not math.isnan(z) for z in sizes),
    )
    return joined(
        f"{agreeing} of {counted(compared, 'published value')} agree with ours within "
        f"{AGREES_WITHIN} Monte Carlo SEs.",
        f"We have no line for {counted(unmatched, 'published row')}." if unmatched else "",
        by=" ",
    )


def _rows(
    manifest: Manifest, found: Mapping[int, Sequence[Difference]], *, name_study: bool
) -> Sequence[Heading | Cells]:
    measures = glossary(manifest)

    def cells(line: int) -> Cells:
        return tuple(_cell(each, measures[each.measure]) for each in found[line])

    return headed_rows(manifest, blocks(manifest, sorted(found)), cells, name_study=name_study)


def _cell(found: Difference, measure: Measure) -> str:
    if not found.printed:
        return ""
    z = "" if math.isnan(found.z) else f" ({fixed(found.z, 1)})"
    show = never_zero if measure.is_size else fixed
    return f"{show(found.ours, max(found.decimals, 0))} / {found.printed}{z}"


def _agreement(measures: Sequence[Measure], differences: Sequence[Sequence[Difference]]) -> str:
    counts = []
    for index, measure in enumerate(measures):
        sizes = [abs(row[index].z) for row in differences if not math.isnan(row[index].z)]
        share = f"{sum(size <= AGREES_WITHIN for size in sizes)} of {len(sizes)}"
        counts.append(f"{measure.title} {share if sizes else UNDEFINED}")
    return f"Within {counted(AGREES_WITHIN, 'SE')}: {'; '.join(counts)}."


def _measures_in(studies: Sequence[Performance]) -> list[str]:
    rows = [row for study in studies for row in study.manifest.published]
    names = glossary(*(study.manifest for study in studies))
    return [name for name in names if any(row.get(name, "").strip() for row in rows)]


def _matches(manifest: Manifest) -> Iterator[tuple[PublishedRow, int]]:
    """Pair each published row with our lines. A grid key that it leaves out matches any value."""
    grid_keys = manifest.grid_keys
    indexes: dict[tuple[str, ...], dict[tuple[object, ...], list[int]]] = {}
    for row in manifest.published:
        given = tuple(key for key in (*grid_keys, "scenario") if _in(row, key))
        if given not in indexes:
            indexes[given] = _lines_by(manifest, (*given, "estimator"))
        wanted = tuple(_comparable(_in(row, key)) for key in (*given, "estimator"))
        yield from ((row, line) for line in indexes[given].get(wanted, [NO_LINE]))


def _in(row: PublishedRow, key: str) -> str:
    """A published row's value for a key, in any letter case."""
    return row.get(key.casefold(), "").strip()


def _lines_by(manifest: Manifest, keys: Sequence[str]) -> dict[tuple[object, ...], list[int]]:
    found: dict[tuple[object, ...], list[int]] = {}
    for index, line in enumerate(manifest.lines):
        values = {**line.cell, "scenario": line.scenario, "estimator": line.estimator}
        found.setdefault(tuple(_comparable(values.get(key, "")) for key in keys), []).append(index)
    return found


def _comparable(value: CellValue) -> float | str:
    text = str(value).strip()
    return float(text) if NUMBER.fullmatch(text) else text


def _number(text: str) -> Decimal | None:
    plain = text.replace("\N{MINUS SIGN}", "-").removesuffix("%").strip()
    return Decimal(plain) if NUMBER.fullmatch(plain) else None


def _name(manifest: Manifest, row: PublishedRow) -> str:
    cell = " ".join(f"{key} = {_in(row, key)}" for key in manifest.grid_keys if _in(row, key))
    return joined(cell, joined(row.get("scenario", ""), row.get("estimator", ""), by="/"), by=" ")
