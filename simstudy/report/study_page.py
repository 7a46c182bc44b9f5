"""The page of a simulation study: its design, as Morris and others set one out, then results."""

from collections.abc import Sequence
from dataclasses import dataclass

from simstudy.report.figures.folder import Picture
from simstudy.report.glossary import ACCURACY, INTERVALS, glossary
from simstudy.report.layout import joint_title, methods_table, places, value_text
from simstudy.report.measures import Performance
from simstudy.report.page import MOST_ROWS, render
from simstudy.report.problems import problem_tables
from simstudy.report.study_tables import detail_tables, truth_sentences
from simstudy.report.table import TextTable
from simstudy.study.results import Manifest


@dataclass(frozen=True)
class StudyDesign:
    manifest: Manifest
    grid: list[str]
    truths: list[str]
    methods: TextTable


def study_page(
    studies: Sequence[Performance],
    tables: Sequence[TextTable],
    published: Sequence[TextTable],
    pictures: Sequence[Picture],
    title: str = "",
) -> str:
    details = []
    if sum(len(study.manifest.lines) for study in studies) <= MOST_ROWS:
        details += detail_tables(studies, "Accuracy", ACCURACY)
        details += detail_tables(studies, "Intervals", INTERVALS)
    return render(
        "study.html",
        title=title or joint_title(study.manifest for study in studies),
        designs=[_design(study) for study in studies],
        measures=glossary(*(study.manifest for study in studies)).values(),
        tables=tables,
        details=details,
        published=published,
        pictures=pictures,
        problems=problem_tables(studies),
    )


def _design(study: Performance) -> StudyDesign:
    manifest = study.manifest
    cells, grid = [dict(place.cell) for place in places(manifest)], []
    for key in dict.fromkeys(key for cell in cells for key in cell):
        values = dict.fromkeys(cell[key] for cell in cells if key in cell)
        grid.append(f"{key} = {', '.join(map(value_text, values))}")
    truths = truth_sentences(study, range(len(manifest.lines)))
    return StudyDesign(manifest, grid, truths, methods_table(manifest))
