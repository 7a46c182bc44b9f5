"""Tables of performance in the layout of Kreif and others (2016), Tables 3 to 5."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Floats
from simstudy.report.digits import (
    UNDEFINED,
    counted,
    decimals_for,
    fixed,
    never_zero,
    significant,
)
from simstudy.report.glossary import glossary
from simstudy.report.layout import (
    Block,
    blocks,
    headed_rows,
    joined,
    joint_title,
    lines_in,
    lines_of,
    separate_title,
    table_names,
)
from simstudy.report.measures import NEAR_ZERO_IN_MCSES, Performance
from simstudy.report.replicates import truth_varies
from simstudy.report.table import Cells, Heading, Table, columns_of
from simstudy.study.results import Manifest, Truth

PAPER_MEASURES = ("relative_bias_pct", "variance", "rmse", "coverage_pct")
# A variance is a square, so the paper's three decimals serve down to smaller values.
USUAL_VARIANCE_FROM = 0.003
COUNTS = {
    "replications": ("Used", "replicates with an estimate"),
    "coverage_pct_n": ("With CI", "those with an interval, on which coverage rests"),
    "failed": ("Failed", "left out of every measure"),
    "flagged": ("Flagged", "used, but with a warning"),
}


@dataclass(frozen=True, eq=False)
class Part:
    """One study's share of a table."""

    study: Performance
    blocks: list[Block]

    @property
    def lines(self) -> list[int]:
        return lines_of(self.blocks)

    def values(self, column: str) -> Floats:
        return self.study.column(column)[self.lines]


def parts_of(studies: Sequence[Performance], table: str) -> list[Part]:
    parts = (Part(s, blocks(s.manifest, lines_in(s.manifest, table))) for s in studies)
    return [part for part in parts if part.blocks]


def paper_tables(studies: Sequence[Performance], title: str = "") -> list[Table]:
    """The main table, then each separate one, with the studies one below another."""
    manifests = [study.manifest for study in studies]
    title = title or joint_title(manifests)
    return [_paper_table(studies, name, title) for name in table_names(manifests)]


def detail_tables(studies: Sequence[Performance], title: str, names: Sequence[str]) -> list[Table]:
    """These measures, each followed by its Monte Carlo SE."""

    def texts(part: Part, name: str) -> list[str]:
        show = printer(part, name)
        pairs = zip(part.values(name), part.values(f"{name}_mcse"), strict=True)
        return [show(v) + ("" if np.isnan(se) else f" ({significant(se, 2)})") for v, se in pairs]

    measures = glossary(*(study.manifest for study in studies))
    return [
        Table(
            joined(title, separate_title(table), by=": "),
            columns_of("Estimator", *(measures[name].title for name in names)),
            _rows(parts_of(studies, table), names, texts, name_study=len(studies) > 1),
            ("Monte Carlo SEs are in brackets.",),
        )
        for table in table_names(study.manifest for study in studies)
    ]


def printer(part: Part, name: str) -> Callable[[float], str]:
    """How this study prints a measure. All that share the estimate's unit follow the RMSE."""
    if name in COUNTS:
        return lambda count: str(int(count))
    if name == "truth":
        return lambda truth: significant(truth, 4)
    measure = glossary(part.study.manifest)[name]
    decimals = measure.decimals
    if name == "variance":
        decimals = part.study.manifest.variance_decimals
        if decimals is None:
            decimals = decimals_for(part.values(name), usual_from=USUAL_VARIANCE_FROM)
    elif decimals is None:
        decimals = decimals_for(part.values("rmse"))
    show = never_zero if measure.is_size else fixed
    return lambda value: show(value, decimals)


def _paper_table(studies: Sequence[Performance], name: str, title: str) -> Table:
    parts, name_study = parts_of(studies, name), len(studies) > 1
    counts = _counts_needed(parts)
    undefined = any(_lacks_relative_bias(part) for part in parts)
    several_truths = any(len(set(part.values("truth"))) > 1 for part in parts)
    names = ["truth"] * several_truths + ["bias"] * undefined + [*PAPER_MEASURES, *counts]
    measures = glossary(*(study.manifest for study in studies))
    headers = {key: measure.title for key, measure in measures.items()}
    headers |= {"truth": "Truth"} | {key: header for key, (header, _) in COUNTS.items()}

    def texts(part: Part, column: str) -> list[str]:
        return list(map(printer(part, column), part.values(column).tolist()))

    notes = [joined(p.study.manifest.name * name_study, _study_note(p), by=": ") for p in parts]
    if undefined:
        notes.append(f"{UNDEFINED}: relative bias is undefined if the truth cannot be told from 0.")
    notes.append(" ".join(f"{COUNTS[key][0]}: {COUNTS[key][1]}." for key in counts))
    notes.extend(note for part in parts for note in part.study.manifest.notes)
    return Table(
        separate_title(name) or title,
        columns_of("Estimator", *(headers[column] for column in names)),
        _rows(parts, names, texts, name_study=name_study),
        tuple(dict.fromkeys(filter(None, notes))),
    )


def _rows(
    parts: Sequence[Part],
    names: Sequence[str],
    texts: Callable[[Part, str], list[str]],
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


def _lacks_relative_bias(part: Part) -> bool:
    return bool(np.any(part.values("relative_bias_pct_n") < part.values("replications")))


def _counts_needed(parts: Sequence[Part]) -> list[str]:
    """Counts are shown only where they say more than the note's number of replications."""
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


def _study_note(part: Part) -> str:
    made = int((part.values("replications") + part.values("failed")).max())
    return joined(
        *truth_sentences(part.study, part.lines),
        _replications_sentence(part.study.manifest, made),
        _precision_sentence(part),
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
        text += f" (Monte Carlo SE {'up to ' * (len(truths) > 1)}{significant(mcse, 2)})"
    if conditional := [t.conditional for t in truths if t.conditional is not None]:
        text += f"; conditional on the covariates, {_span(conditional, 4)}"
    crude = [(t.crude - t.value, t) for t in truths if t.crude is not None]
    if crude and all(abs(t.value) > NEAR_ZERO_IN_MCSES * t.mcse for _, t in crude):
        text += f"; crude bias {_span([round(100 * bias / t.value) for bias, t in crude], 3)}%"
    elif crude:
        text += f"; crude bias {_span([bias for bias, _ in crude], 3)}"
    return f"{text}."


def _span(values: Sequence[float], digits: int) -> str:
    return " to ".join(dict.fromkeys(significant(end(values), digits) for end in (min, max)))


def _replications_sentence(manifest: Manifest, made: int) -> str:
    planned = counted(max(made, manifest.replications), "replication")
    text = f"{made} of {planned}" if made < manifest.replications else planned
    shard = " (shard {} of {})".format(*manifest.shard) if manifest.shard else ""
    return f"{text}{shard}."


def _precision_sentence(part: Part) -> str:
    words = ("relative bias", "variance", "RMSE", "coverage")
    largest = [np.fmax.reduce(part.values(f"{name}_mcse")) for name in PAPER_MEASURES]
    known = [
        f"{word} {significant(mcse, 2)}"
        for word, mcse in zip(words, largest, strict=True)
        if not np.isnan(mcse)
    ]
    return f"Largest Monte Carlo SEs: {', '.join(known)}." if known else ""
