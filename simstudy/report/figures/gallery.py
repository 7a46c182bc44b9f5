"""Which figures the report of a simulation study has."""

from collections.abc import Iterator, Sequence

import numpy as np

from simstudy.report.figures import asmd, boxes, grid, lollipops, overlap, zips
from simstudy.report.figures.folder import Drawing
from simstudy.report.figures.shown import cut_short, file_names, shown_blocks
from simstudy.report.glossary import ACCURACY, INTERVALS
from simstudy.report.layout import grouped, joined, lines_in, lines_of, places, table_names
from simstudy.report.measures import Performance, assess
from simstudy.report.select import with_lines

LOLLIPOPS = {"accuracy": ACCURACY, "intervals": INTERVALS}
GRID_MEASURES = ("bias", "empirical_se", "rmse", "coverage_pct")
MOST_STUDIES, MOST_ESTIMANDS, MOST_GRID_FIGURES = 6, 6, 5


def study_drawings(studies: Sequence[Performance]) -> Iterator[Drawing]:
    drawn = studies[:MOST_STUDIES]
    left_out = cut_short(len(studies), MOST_STUDIES, "studies")
    part = next(filter(None, map(_part_shown, drawn)), "")
    yield Drawing(
        "estimates", joined(boxes.CAPTION, part, by=" ") + left_out, boxes.box_plots(drawn)
    )
    if overlaps := overlap.true_overlaps([study.manifest for study in studies]):
        caption = overlap.CAPTION + cut_short(len(overlaps), overlap.MOST_PANELS, "panels")
        yield Drawing("overlap", caption, overlap.overlap_plots(overlaps))
    names = file_names([study.manifest.name for study in drawn])
    for study, name in zip(drawn, names, strict=True):
        for own in _own_drawings(study):
            if len(studies) == 1:
                yield own
            else:
                caption = f"{study.manifest.title}. {own.caption}"
                yield Drawing(f"{own.name}-{name}", caption, own.figure)


def _own_drawings(study: Performance) -> Iterator[Drawing]:
    yield from asmd.asmd_drawings(study)
    place = places(study.manifest)  # Estimands differ in scale, so must not share an axis.
    estimands = grouped(lines_in(study.manifest), lambda at: place[at].target)
    if len(estimands) < 2:
        yield from _measure_drawings(study)
        return
    drawn = list(estimands)[:MOST_ESTIMANDS]
    rest = cut_short(len(estimands), MOST_ESTIMANDS, "estimands")
    names = file_names([estimand.removeprefix("log ") for estimand in drawn])
    for estimand, name in zip(drawn, names, strict=True):
        for own in _measure_drawings(assess(with_lines(study.results, estimands[estimand]))):
            caption = f"Estimand: {estimand}. {own.caption}{rest}"
            yield Drawing(f"{own.name}-{name}", caption, own.figure)


def _measure_drawings(study: Performance) -> Iterator[Drawing]:
    level = study.manifest.level_pct
    for name, wanted in LOLLIPOPS.items():
        if measures := _defined(study, wanted):
            part = _part_shown(study, all_tables=True)
            caption = joined(f"{name.capitalize()}.", lollipops.CAPTION.format(level), part, by=" ")
            yield Drawing(name, caption, lollipops.lollipop_plots(study, measures))
    if _defined(study, ["coverage_pct"]):
        caption = joined(zips.CAPTION.format(level), _part_shown(study), by=" ")
        yield Drawing("zip", caption, zips.zip_plots(study))
    if measures := _defined(study, GRID_MEASURES):
        scenarios = grid.grid_scenarios(study.manifest)
        drawn = scenarios[:MOST_GRID_FIGURES]
        rest = cut_short(len(scenarios), MOST_GRID_FIGURES, "scenarios")
        for scenario, name in zip(drawn, file_names(drawn), strict=True):
            figure = grid.grid_plot(study, scenario, measures)
            yield Drawing(f"grid-{name}", grid.CAPTION + rest, figure)


def _defined(study: Performance, measures: Sequence[str]) -> list[str]:
    return [name for name in measures if np.isfinite(study.column(name)).any()]


def _part_shown(study: Performance, *, all_tables: bool = False) -> str:
    manifest = study.manifest
    total = len(lines_in(manifest, *table_names([manifest])[: None if all_tables else 1]))
    shown = len(lines_of(shown_blocks(manifest, all_tables=all_tables)))
    return f"There is room for {shown} of the {total} lines." * (shown < total)
