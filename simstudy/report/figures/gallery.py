"""Which figures the report of a simulation study has."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from simstudy.report.figures import asmd, boxes, curves, grid, lollipops, overlap, zips
from simstudy.report.figures.folder import Drawing
from simstudy.report.figures.shown import cut_short, evenly, file_names, pages
from simstudy.report.glossary import ACCURACY, INTERVALS, glossary
from simstudy.report.layout import grouped, joined, lines_in, lines_of, places, table_names
from simstudy.report.measures import Performance, assess
from simstudy.report.select import with_lines

LOLLIPOPS = {"accuracy": ACCURACY, "intervals": INTERVALS}
GRID_MEASURES = ("bias", "empirical_se", "rmse", "coverage_pct")
MOST_STUDIES, MOST_ESTIMANDS, MOST_GRID_FIGURES, MOST_PAGES = 6, 12, 12, 4
PICK = "Pick others with `simstudy report --where`."


def study_drawings(studies: Sequence[Performance]) -> Iterator[Drawing]:
    drawn = studies[:MOST_STUDIES]
    left_out = cut_short(len(studies), MOST_STUDIES, "studies")
    paged = [_paged(study) for study in drawn]
    count = max(len(own) for own, _ in paged)
    for number in range(count):
        on_page = [own[number] for own, _ in paged if number < len(own)]
        lacking = next(filter(None, (lack for _, lack in paged)), "") + left_out
        yield _page("estimates", boxes.CAPTION, boxes.box_plots(on_page), number, count, lacking)
    yield from _overlap_drawings(studies)
    names = file_names([study.manifest.name for study in drawn])
    for study, name in zip(drawn, names, strict=True):
        for own in _own_drawings(study):
            if len(studies) == 1:
                yield own
            else:
                caption = f"{study.manifest.title}. {own.caption}"
                yield replace(own, name=f"{own.name}-{name}", caption=caption)


def _overlap_drawings(studies: Sequence[Performance]) -> Iterator[Drawing]:
    overlaps, size = (
        overlap.true_overlaps([study.manifest for study in studies]),
        overlap.MOST_PANELS,
    )
    lacking = ""
    if len(overlaps) > size * MOST_PAGES:
        lacking = f"{cut_short(len(overlaps), size, 'cells')} {PICK}"
        overlaps = [overlaps[k] for k in evenly(len(overlaps), size)]
    starts = range(0, len(overlaps), size)
    for number, start in enumerate(starts):
        figure = overlap.overlap_plots(overlaps[start : start + size])
        yield _page("overlap", overlap.CAPTION, figure, number, len(starts), lacking)


def _own_drawings(study: Performance) -> Iterator[Drawing]:
    yield from asmd.asmd_drawings(study)
    yield from curves.curve_drawings(study.results)
    estimands = _by_target(study)
    if len(estimands) < 2:
        yield from _measure_drawings(study)
        return
    drawn = list(estimands)[:MOST_ESTIMANDS]
    rest = cut_short(len(estimands), MOST_ESTIMANDS, "estimands")
    names = file_names([estimand.removeprefix("log ") for estimand in drawn])
    for estimand, name in zip(drawn, names, strict=True):
        for own in _measure_drawings(assess(with_lines(study.results, estimands[estimand]))):
            caption = f"Estimand: {estimand}. {own.caption}"
            yield Drawing(f"{own.name}-{name}", caption, own.figure, (own.part + rest).strip())


def _by_target(study: Performance) -> dict[str, list[int]]:
    """Group the lines by estimand, as those differ in scale and must not share an axis."""
    place = places(study.manifest)
    return grouped(lines_in(study.manifest), lambda at: place[at].target)


def _measure_drawings(study: Performance) -> Iterator[Drawing]:
    level = study.manifest.level_pct
    parts, lacking = _paged(study, all_tables=True)
    for name, wanted in LOLLIPOPS.items():
        caption = f"{name.capitalize()}. {lollipops.CAPTION.format(level)}"
        for number, part in enumerate(parts if (measures := _defined(study, wanted)) else ()):
            figure = lollipops.lollipop_plots(part, measures)
            yield _page(name, caption, figure, number, len(parts), lacking)
    if _defined(study, ["coverage_pct"]):
        parts, lacking = _paged(study)
        for number, part in enumerate(parts):
            figure = zips.zip_plots(part)
            yield _page("zip", zips.CAPTION.format(level), figure, number, len(parts), lacking)
    yield from _grid_drawings(study)


def _grid_drawings(study: Performance) -> Iterator[Drawing]:
    known = glossary(study.manifest)
    chosen = [name for name in study.manifest.tables.columns if name in known]
    measures = _defined(study, chosen) or _defined(study, GRID_MEASURES)
    scenarios = grid.grid_scenarios(study.manifest) if measures else []
    drawn = scenarios[:MOST_GRID_FIGURES]
    lacking = cut_short(len(scenarios), MOST_GRID_FIGURES, "scenarios")
    caption = grid.CAPTION
    if not _paged(study)[0]:
        caption += " For box, lollipop and zip plots, pick cells with `simstudy report --where`."
    for scenario, name in zip(drawn, file_names(drawn), strict=True):
        count = grid.page_count(study.manifest, scenario)
        for number in range(count):
            figure = grid.grid_plot(study, scenario, measures, number)
            yield _page(f"grid-{name}", caption, figure, number, count, lacking)


def _paged(study: Performance, *, all_tables: bool = False) -> tuple[list[Performance], str]:
    """The study in parts that each fit a figure, and a sentence on any lines that are in none.

    A grid that would take too many pages has none, if its nested loop plots show all of it.
    """
    found = [lines_of(page) for page in pages(study.manifest, all_tables=all_tables)]
    if len(found) == 1:
        return [study], ""
    if len(found) > MOST_PAGES and _is_all_in_grid_plots(study):
        return [], ""
    parts = [assess(with_lines(study.results, sorted(lines))) for lines in found[:MOST_PAGES]]
    shown, total = sum(map(len, found[:MOST_PAGES])), sum(map(len, found))
    return parts, f"There is room for {shown} of the {total} lines. {PICK}" if shown < total else ""


def _is_all_in_grid_plots(study: Performance) -> bool:
    manifest = study.manifest
    main = lines_in(manifest, table_names([manifest])[0])
    scenarios = grid.grid_scenarios(manifest)[:MOST_GRID_FIGURES]
    return len(_by_target(study)) <= MOST_ESTIMANDS and all(
        manifest.lines[at].scenario in scenarios for at in main
    )


def _page(
    name: str, caption: str, figure: Figure, number: int, count: int, lacking: str
) -> Drawing:
    page = f"Page {number + 1} of {count}." if count > 1 else ""
    name = f"{name}-page{number + 1}" if number else name
    return Drawing(name, caption, figure, joined(page, lacking.strip(), by=" "))


def _defined(study: Performance, measures: Sequence[str]) -> list[str]:
    return [name for name in measures if np.isfinite(study.column(name)).any()]
