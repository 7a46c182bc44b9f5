"""Writing the report of one study, or of several together, into a folder."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from simstudy.core.files import write_text
from simstudy.report.comparisons import compare
from simstudy.report.diagnostics import balance_frame, diagnosed_lines, diagnostic_tables
from simstudy.report.figures.folder import Drawing, keep_figures
from simstudy.report.interactions import interaction_frame, rejection_table
from simstudy.report.latex import latex
from simstudy.report.markdown import markdown
from simstudy.report.measures import Performance, assess, summary_of
from simstudy.report.published import published_frame, published_tables
from simstudy.report.solutions import solution_tables
from simstudy.report.spreadsheet import write_csv
from simstudy.report.study_page import study_page
from simstudy.report.study_tables import paper_tables
from simstudy.study.results import Results

REPORT_NAMES = (
    "summary.csv",
    "comparisons.csv",
    "published_comparison.csv",
    "asmd.csv",
    "interactions.csv",
    "tables.md",
    "tables.tex",
    "report.html",
    "figures",
)
DRAWN_FROM_MANIFEST = {"name", "title", "scenario_titles", "lines", "truths", "synthetic", "tables"}


def write_report(
    studies: Sequence[Results], out: Path, *, figures: bool = True, title: str = ""
) -> None:
    """Write the files in `REPORT_NAMES` that apply, and remove those of them that no longer do."""
    assessed = [assess(results) for results in studies]
    tested = [study for study in assessed if study.results.interactions is not None]
    for name, frame_of, having in (
        ("summary.csv", summary_of, assessed),
        ("comparisons.csv", compare, assessed),
        (
            "published_comparison.csv",
            published_frame,
            [s for s in assessed if s.manifest.published],
        ),
        ("asmd.csv", balance_frame, [s for s in assessed if diagnosed_lines(s)]),
        ("interactions.csv", _interactions, tested),
    ):
        if having:
            write_csv(_stacked(frame_of, having, assessed), out / name)
        else:
            (out / name).unlink(missing_ok=True)
    solved = solution_tables([study.manifest for study in assessed])
    tables = [
        *paper_tables(assessed, title),
        *solved,
        *map(rejection_table, tested),
        *diagnostic_tables(assessed),
    ]
    published = published_tables(assessed)
    write_text(out / "tables.md", markdown([*tables, *published]))
    write_text(out / "tables.tex", latex(tables))
    pictures = keep_figures(
        out / "figures",
        _content(assessed),
        lambda: _drawings(assessed),
        wanted=figures,
        synthetic=any(study.manifest.synthetic for study in assessed),
    )
    write_text(out / "report.html", study_page(assessed, tables, published, pictures, title))


def _interactions(study: Performance) -> pd.DataFrame:
    assert study.results.interactions is not None
    return interaction_frame(study.manifest, study.results.interactions)


def _stacked(
    frame_of: Callable[[Performance], pd.DataFrame],
    studies: Sequence[Performance],
    among: Sequence[Performance],
) -> pd.DataFrame:
    frames = [frame_of(study) for study in studies]
    if len(among) == 1:
        return frames[0]
    named = [frame.assign(study=s.manifest.name) for frame, s in zip(frames, studies, strict=True)]
    keys = [key for frame in frames for key in frame.columns[: list(frame).index("scenario")]]
    stacked = pd.concat(named, ignore_index=True)
    return stacked[list(dict.fromkeys(["study", *keys, *stacked.columns]))]


def _drawings(studies: Sequence[Performance]) -> Iterator[Drawing]:
    from simstudy.report.figures.gallery import study_drawings  # matplotlib is slow to import.

    return study_drawings(studies)


def _content(studies: Sequence[Performance]) -> Iterator[bytes]:
    """All that the figures depend on."""
    for study in studies:
        rows = study.replicates
        yield study.manifest.model_dump_json(include=DRAWN_FROM_MANIFEST).encode()
        yield from (each.model_dump_json().encode() for each in diagnosed_lines(study).values())
        for values in (rows.lines.bounds, rows.estimate, rows.se, rows.low, rows.high, rows.truth):
            yield values.tobytes()
