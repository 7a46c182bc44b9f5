"""Tables of performance, by default in the layout of Kreif and others (2016), Tables 3 to 5."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.config.tables import Tables
from simstudy.core.data import Floats
from simstudy.report.across import Crossed, crossed
from simstudy.report.digits import (
    UNDEFINED,
    counted,
    decimals_for,
    fixed,
    never_zero,
    significant,
)
from simstudy.report.glossary import (
    NEAR_ZERO_IN_MCSES,
    SHARES,
    TYPE_I_ERROR,
    Measure,
    glossary,
    is_null,
)
from simstudy.report.layout import (
    LineBlock,
    blocks,
    headed_rows,
    joined,
    joint_title,
    lines_in,
    lines_of,
    separate_title,
    table_names,
)
from simstudy.report.measures import Performance
from simstudy.report.replicates import truth_varies
from simstudy.report.table import Cells, Heading, TableColumn, TextTable, columns_of
from simstudy.study.results import Manifest, Truth

PAPER_MEASURES = ("relative_bias_pct", "variance", "rmse", "coverage_pct")
# A variance is a square, so the paper's three decimals serve down to smaller values.
USUAL_VARIANCE_FROM = 0.003
MCSES_IN_BRACKETS = "Monte Carlo SEs are in brackets."
COUNTS = {
    "replications": ("Used", "replicates with an estimate"),
    "coverage_pct_n": ("With CI", "those with an interval, on which coverage rests"),
    "failed": ("Failed", "left out of every measure"),
    "flagged": ("Flagged", "used, but with a warning"),
}


@dataclass(frozen=True, eq=False)
class StudyPart:
    """One study's share of a table."""

    study: Performance
    blocks: list[LineBlock]

    @cached_property
    def lines(self) -> list[int]:
        return lines_of(self.blocks)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return glossary(self.study.manifest)

    def values(self, column: str) -> Floats:
        return self.study.column(column)[self.lines]


def parts_of(studies: Sequence[Performance], table: str) -> list[StudyPart]:
    parts = (StudyPart(s, blocks(s.manifest, lines_in(s.manifest, table))) for s in studies)
    return [part for part in parts if part.blocks]


def paper_tables(studies: Sequence[Performance], title: str = "") -> list[TextTable]:
    """The main table, then each separate one, with the studies one below another."""
    manifests = [study.manifest for study in studies]
    title = title or joint_title(manifests)
    return [_paper_table(studies, name, title) for name in table_names(manifests)]


def detail_tables(
    studies: Sequence[Performance], title: str, names: Sequence[str]
) -> list[TextTable]:
    """These measures, each followed by its Monte Carlo SE."""

    def texts(part: StudyPart, name: str) -> list[str]:
        show = printer(part, name)
        pairs = zip(part.values(name), part.values(f"{name}_mcse"), strict=True)
        return [show(v) + ("" if np.isnan(se) else f" ({significant(se, 2)})") for v, se in pairs]

    measures = glossary(*(study.manifest for study in studies))
    return [
        TextTable(
            joined(title, separate_title(table), by=": "),
            columns_of("Estimator", *(measures[name].title for name in names)),
            _rows(parts_of(studies, table), names, texts, name_study=len(studies) > 1),
            (MCSES_IN_BRACKETS,),
        )
        for table in table_names(study.manifest for study in studies)
    ]


def printer(part: StudyPart, name: str, least_decimals: int = 0) -> Callable[[float], str]:
    """How this study prints a measure."""
    if name in COUNTS:
        return lambda count: str(int(count))
    if name == "truth":
        return lambda truth: significant(truth, 4)
    decimals = max(_decimals(part, name), least_decimals)
    show = never_zero if part.measures[name].is_size else fixed
    return lambda value: show(value, decimals)


def _decimals(part: StudyPart, name: str) -> int:
    """The decimals for a measure. All that share the estimate's unit follow the RMSE."""
    if name in ("variance", "mse"):
        stated = part.study.manifest.variance_decimals
        usual = decimals_for(part.values(name), usual_from=USUAL_VARIANCE_FROM)
        return usual if stated is None else stated
    stated = part.measures[name].decimals
    return decimals_for(part.values("rmse")) if stated is None else stated


class _Slot(NamedTuple):
    """A column of a table. Power has one for the lines under a null, and one for the others."""

    group: str
    measure: str
    null: bool


def _paper_table(studies: Sequence[Performance], name: str, title: str) -> TextTable:
    parts, name_study = parts_of(studies, name), len(studies) > 1
    options = next((s.manifest.tables for s in studies if s.manifest.tables != Tables()), Tables())
    undefined = any(_lacks_relative_bias(part) for part in parts)
    names: list[str] = [*options.columns] or _usual_columns(parts, undefined)
    measures = glossary(*(study.manifest for study in studies))
    headers = {key: measure.title for key, measure in measures.items()}
    headers |= {"truth": "Truth", "power_pct": "Power (%)"}
    headers |= {key: header for key, (header, _) in COUNTS.items()}

    layouts = [crossed(part.study.manifest, part.lines, options.across) for part in parts]
    texts = [_texts(part, rows, names, options) for part, rows in zip(parts, layouts, strict=True)]
    used = dict.fromkeys(slot for own in texts for row in own.values() for slot in row)
    groups = list(dict.fromkeys(slot.group for slot in used))
    slots = sorted(used, key=lambda s: (groups.index(s.group), names.index(s.measure), not s.null))
    rows: list[Heading | Cells] = []
    for layout, own in zip(layouts, texts, strict=True):
        cells = {at: tuple(row.get(slot, "") for slot in slots) for at, row in own.items()}
        shown = blocks(layout.manifest, layout.rows)
        rows += headed_rows(layout.manifest, shown, cells.__getitem__, name_study=name_study)
    columns = (
        TableColumn(TYPE_I_ERROR.title if slot.null else headers[slot.measure], group=slot.group)
        for slot in slots
    )

    notes = [
        joined(part.study.manifest.name if name_study else "", _study_note(part, options), by=": ")
        for part in parts
    ]
    if undefined and "relative_bias_pct" in names:
        notes.append(f"{UNDEFINED}: relative bias is undefined if the truth cannot be told from 0.")
    notes.append(" ".join(f"{COUNTS[key][0]}: {COUNTS[key][1]}." for key in names if key in COUNTS))
    notes.append(_counts_left_out(parts, names))
    notes.extend(note for part in parts for note in part.study.manifest.notes)
    return TextTable(
        separate_title(name) or title,
        (
            TableColumn("" if options.across == "estimator" else "Estimator", numeric=False),
            *columns,
        ),
        tuple(rows),
        tuple(dict.fromkeys(filter(None, notes))),
    )


def _usual_columns(parts: Sequence[StudyPart], with_bias: bool) -> list[str]:
    several_truths = any(len(set(part.values("truth"))) > 1 for part in parts)
    extras = {"truth": several_truths, "bias": with_bias}
    return [*(name for name in extras if extras[name]), *PAPER_MEASURES, *_counts_needed(parts)]


def _texts(
    part: StudyPart, layout: Crossed, names: Sequence[str], options: Tables
) -> dict[int, dict[_Slot, str]]:
    """What each row has in each column."""
    manifest = part.study.manifest
    printed = {
        name: dict(zip(part.lines, _column_texts(part, name, options), strict=True))
        for name in names
    }
    null = {at: is_null(manifest, manifest.lines[at]) for at in part.lines}
    return {
        row: {
            _Slot(group, name, name == "power_pct" and null[at]): printed[name][at]
            for group, at in lines.items()
            for name in names
        }
        for row, lines in layout.rows.items()
    }


def _column_texts(part: StudyPart, name: str, options: Tables) -> list[str]:
    """Format a column. An SE has its measure's decimals, enough for all but the tiniest."""
    values = part.values(name).tolist()
    if name in COUNTS or name == "truth":
        return list(map(printer(part, name), values))
    least = 1 if options.columns and name in SHARES else 0
    if not options.mcse:
        return list(map(printer(part, name, least), values))
    ses = part.values(f"{name}_mcse")
    if (positive := ses[(ses > 0) & np.isfinite(ses)]).size:
        typical, smallest = -np.floor(np.log10([np.median(positive), 2 * positive.min()]))
        least = max(least, int(typical), int(min(smallest, typical + 1)))
    show = printer(part, name, least)
    decimals = max(least, _decimals(part, name))
    return [
        show(value) if math.isnan(se) else f"{show(value)} ({fixed(se, decimals)})"
        for value, se in zip(values, ses.tolist(), strict=True)
    ]


def _counts_left_out(parts: Sequence[StudyPart], names: Sequence[str]) -> str:
    """A sentence on failed or flagged replicates, where the chosen columns do not show them."""

    def most(count: Callable[[StudyPart], Floats]) -> int:
        return int(max(count(part).max() for part in parts))

    counts = {
        "failed": (most(lambda part: part.values("failed")), "failed and are left out"),
        "coverage_pct_n": (
            most(lambda part: part.values("replications") - part.values("coverage_pct_n")),
            "have no interval",
        ),
        "flagged": (most(lambda part: part.values("flagged")), "are used but were flagged"),
    }
    said = [f"up to {n} {words}" for key, (n, words) in counts.items() if n and key not in names]
    return f"Of an estimator's replicates in one cell, {'; '.join(said)}." if said else ""


def _rows(
    parts: Sequence[StudyPart],
    names: Sequence[str],
    texts: Callable[[StudyPart, str], list[str]],
    *,
    name_study: bool,
) -> tuple[Heading | Cells, ...]:
    rows: list[Heading | Cells] = []
    for part in parts:
        columns = [texts(part, name) for name in names]
        cells = dict(zip(part.lines, zip(*columns, strict=True), strict=True))
        manifest = part.study.manifest
        rows += headed_rows(manifest, part.blocks, cells.__getitem__, name_study=name_study)
    return tuple(rows)


def _lacks_relative_bias(part: StudyPart) -> bool:
    return bool(np.any(part.values("relative_bias_pct_n") < part.values("replications")))


def _counts_needed(parts: Sequence[StudyPart]) -> list[str]:
    """The columns of counts that say more than the note's number of replications."""
    used, with_interval, failed, flagged = (
        np.concatenate([part.values(name) for part in parts]) for name in COUNTS
    )
    fewer_intervals = np.any(with_interval < used)
    uneven = any(np.ptp(part.values("replications")) > 0 for part in parts)
    needed = (
        fewer_intervals or uneven or failed.any(),
        fewer_intervals,
        failed.any(),
        flagged.any(),
    )
    return [name for name, need in zip(COUNTS, needed, strict=True) if need]


def _study_note(part: StudyPart, options: Tables) -> str:
    made = int((part.values("replications") + part.values("failed")).max())
    return joined(
        *truth_sentences(part.study, part.lines),
        _replications_sentence(part.study.manifest, made),
        MCSES_IN_BRACKETS if options.mcse else _precision_sentence(part, options.columns),
        by=" ",
    )


def truth_sentences(study: Performance, lines: Iterable[int]) -> list[str]:
    """A sentence for each estimand among these lines."""
    manifest, varies = study.manifest, truth_varies(study.results)
    truths: dict[str, dict[str, Truth]] = {}
    for line in (manifest.lines[index] for index in lines):
        truths.setdefault(line.estimand, {})[line.truth_key] = manifest.truths[line.truth_key]
    return [_truth_sentence(name, list(found.values()), varies) for name, found in truths.items()]


def _truth_sentence(estimand: str, truths: Sequence[Truth], varies: bool) -> str:
    """The true value, or its range over a grid, and the bias of a crude comparison."""
    text = f"{'Mean true' if varies else 'True'} {estimand} {_span([t.value for t in truths], 4)}"
    if mcse := max(truth.mcse for truth in truths):
        up_to = "up to " if len(truths) > 1 else ""
        text += f" (Monte Carlo SE {up_to}{significant(mcse, 2)})"
    if conditional := [t.conditional for t in truths if t.conditional is not None]:
        text += f"; conditional on the covariates, {_span(conditional, 4)}"
    crude = [(t.crude - t.value, t) for t in truths if t.crude is not None]
    if crude and all(abs(t.value) > NEAR_ZERO_IN_MCSES * t.mcse for _, t in crude):
        text += f"; crude bias {_span([round(100 * bias / t.value) for bias, t in crude], 3)}%"
        mcse = max(100 * (t.crude_mcse or 0) / abs(t.value) for _, t in crude)
        text += f" (Monte Carlo SE {mcse:.0f})" if mcse > 1 else ""
    elif crude:
        text += f"; crude bias {_span([bias for bias, _ in crude], 3)}"
        mcse = max(t.crude_mcse or 0 for _, t in crude)
        text += f" (Monte Carlo SE {mcse:.2g})" if mcse else ""
    return f"{text}."


def _span(values: Sequence[float], digits: int) -> str:
    return " to ".join(dict.fromkeys(significant(end(values), digits) for end in (min, max)))


def _replications_sentence(manifest: Manifest, made: int) -> str:
    planned = counted(max(made, manifest.replications), "replication")
    text = f"{made} of {planned}" if made < manifest.replications else planned
    shard = " (shard {} of {})".format(*manifest.shard) if manifest.shard else ""
    return f"{text}{shard}."


def _precision_sentence(part: StudyPart, chosen: Sequence[str]) -> str:
    names = [name for name in chosen or PAPER_MEASURES if name in part.measures]
    words = [part.measures[name].in_a_sentence for name in names]
    largest = [np.fmax.reduce(part.values(f"{name}_mcse")) for name in names]
    known = [
        f"{word} {significant(mcse, 2)}"
        for word, mcse in zip(words, largest, strict=True)
        if not np.isnan(mcse)
    ]
    return f"Largest Monte Carlo SEs: {', '.join(known)}." if known else ""
