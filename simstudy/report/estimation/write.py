"""An analysis of real data as files, as a page, and as a notebook shows it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from simstudy.core.files import write_text
from simstudy.report.estimation import tables
from simstudy.report.estimation.account import Account
from simstudy.report.estimation.account_tables import account_tables
from simstudy.report.estimation.control_tables import control_tables
from simstudy.report.estimation.diagnostics import diagnostic_tables
from simstudy.report.estimation.findings import Findings
from simstudy.report.estimation.page import estimation_page
from simstudy.report.figures.folder import Drawing, keep_figures
from simstudy.report.latex import latex
from simstudy.report.markdown import markdown
from simstudy.report.page import render
from simstudy.report.spreadsheet import write_csv
from simstudy.report.table import TextTable

ALWAYS = ("estimates", "balance")
OF_SAMPLE = ("flow", "table1", "outcomes")
WHERE_ANY = (
    "followers",
    "weights",
    "learners",
    "interactions",
    "increments",
    "curves",
    "follow_up",
    "negative_controls",
    "calibration",
)
DRAWN_FROM_MANIFEST = {"lines", "scenario_titles", "level", "sample", "synthetic"}
OUTPUT_NAMES = (
    *(f"{name}.csv" for name in (*ALWAYS, *OF_SAMPLE, *WHERE_ANY, "rows")),
    *("tables.md", "tables.tex", "manifest.json", "report.html", "figures"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Estimation(Account):
    """The findings of `estimate`, and the folder that they were written to, if any."""

    folder: Path | None = None

    def __repr__(self) -> str:
        return markdown(_results(self))

    def _repr_html_(self) -> str:
        return render(
            "notebook.html",
            title=self.manifest.title,
            results=_results(self),
            diagnostics=[*account_tables(self), *diagnostic_tables(self)],
        )


def write_estimation(
    findings: Account, out: Path, *, figures: bool = True, rows: bool = False
) -> None:
    """Write the files in `OUTPUT_NAMES` that apply, and remove those that no longer do."""
    manifest = findings.manifest
    for name in (*ALWAYS, *OF_SAMPLE, *WHERE_ANY, "rows"):
        path = out / f"{name}.csv"
        if rows if name == "rows" else name in ALWAYS or len(getattr(findings, name)):
            frame = getattr(findings, name)
            write_csv(frame.assign(cohort="synthetic") if manifest.synthetic else frame, path)
        else:
            path.unlink(missing_ok=True)
    results, diagnostics = _results(findings), diagnostic_tables(findings)
    sample = account_tables(findings)
    write_text(out / "tables.md", markdown([*results, *sample, *diagnostics]))
    write_text(out / "tables.tex", latex([*results, *sample, *diagnostics]))
    recorded = manifest.model_dump(mode="json")
    recorded |= recorded.pop("sample") | {"data_digest": findings.data_digest}
    write_text(out / "manifest.json", json.dumps(recorded, indent=1) + "\n")
    pictures = keep_figures(
        out / "figures",
        _content(findings),
        lambda: _drawings(findings),
        wanted=figures,
        synthetic=manifest.synthetic,
    )
    page = estimation_page(findings, results, sample, diagnostics, pictures)
    write_text(out / "report.html", page)


def _results(findings: Findings) -> list[TextTable]:
    return [*tables.result_tables(findings), *control_tables(findings)]


def _drawings(findings: Findings) -> Iterator[Drawing]:
    from simstudy.report.estimation.figures import drawings  # matplotlib is slow to import.

    return drawings(findings)


def _content(findings: Findings) -> Iterator[bytes]:
    """All that the figures depend on."""
    yield findings.manifest.model_dump_json(include=DRAWN_FROM_MANIFEST).encode()
    for name in (*ALWAYS, "overlap", "interactions", "increments", "negative_controls", "curves"):
        yield repr(getattr(findings, name).to_numpy().tolist()).encode()
