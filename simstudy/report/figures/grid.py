"""Measures across a grid, as a nested loop plot (Rücker and Schwarzer 2014)."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.config.grid import CellValue
from simstudy.core.data import Floats
from simstudy.report.figures.shown import limits
from simstudy.report.figures.style import (
    CHARACTERS_PER_INCH,
    FAINT,
    GREY,
    GUIDE,
    WIDTH,
    Looks,
    Sheet,
    fitted,
    house_style,
    series_styles,
)
from simstudy.report.figures.ticks import number_ticks
from simstudy.report.glossary import SHARES, Measure, glossary
from simstudy.report.layout import (
    GridValues,
    blocks,
    grouped,
    joined,
    lines_in,
    places,
    scenario_title,
    table_names,
    value_text,
)
from simstudy.report.measures import Performance
from simstudy.report.segments import Z_95
from simstudy.report.table import one_line
from simstudy.study.results import Manifest

MOST_MARKED_CELLS, MOST_SERIES = 24, 12
HANDLE = 0.65
"""The room that an entry of the legend takes besides its text."""
CAPTION = (
    "Measures across the grid, whose values are below the panels. Where there is room, bars are "
    "95% Monte Carlo intervals. A value far from the rest is left outside its panel."
)
LEFT, RIGHT, TITLE, PANEL, SPACING, KEY_ROW, LEGEND_ROW = 0.95, 0.1, 0.25, 1.25, 0.15, 0.22, 0.17


def grid_scenarios(manifest: Manifest) -> list[str]:
    """The scenarios that were run in more than one grid cell."""
    parts = blocks(manifest, lines_in(manifest, table_names([manifest])[0]))
    by_scenario = grouped(parts, lambda block: block.scenario)
    return [name for name, own in by_scenario.items() if len({b.place.cell for b in own}) > 1]


def page_count(manifest: Manifest, scenario: str) -> int:
    return math.ceil(len(_series(manifest, scenario)) / MOST_SERIES)


def _series(manifest: Manifest, scenario: str) -> list[dict[GridValues, int]]:
    """For each estimator, its line in each cell."""
    place, series = places(manifest), dict[str, dict[GridValues, int]]()
    for index in lines_in(manifest, table_names([manifest])[0]):
        if (line := manifest.lines[index]).scenario == scenario:
            series.setdefault(line.estimator, {})[place[index].cell] = index
    return list(series.values())


@house_style()
def grid_plot(study: Performance, scenario: str, measures: Sequence[str], page: int = 0) -> Figure:
    """Draw a panel for each measure, with a series for each estimator, for one estimand.

    Lines join the values of the last key, if those are numbers in order.
    """
    manifest = study.manifest
    place, known = places(manifest), glossary(manifest)
    drawn = _series(manifest, scenario)[page * MOST_SERIES :][:MOST_SERIES]
    cells = list(dict.fromkeys(cell for lines in drawn for cell in lines))
    keys = [
        key
        for key in dict.fromkeys(key for cell in cells for key, _ in cell)
        if len({dict(c).get(key) for c in cells}) > 1
    ]
    lines = np.array([[found.get(cell, -1) for cell in cells] for found in drawn])
    outer = [[dict(cell).get(key) for key in keys[:-1]] for cell in cells]
    breaks = [k for k in range(1, len(cells)) if outer[k] != outer[k - 1]]
    linked = _in_order([dict(cell).get(keys[-1], "") for cell in cells] if keys else [])
    constant = tuple((key, value) for key, value in cells[0] if key not in keys)
    heading = joined(
        place[max(lines[:, 0])]._replace(cell=constant).heading, scenario_title(manifest, scenario)
    )
    labels = [fitted(manifest.lines[max(found.values())].label, 32) for found in drawn]
    entry = HANDLE + max(map(len, labels)) / CHARACTERS_PER_INCH
    abreast = max(int((WIDTH - LEFT) / entry), 1)
    above = TITLE if heading else 0.05
    top = above + LEGEND_ROW * math.ceil(len(drawn) / abreast) + SPACING
    sheet = Sheet.of_height(top + len(measures) * (PANEL + SPACING) + KEY_ROW * len(keys) + 0.05)
    sheet.text(0.05, 0.14, heading, room=WIDTH - 0.1, weight="bold")
    for name in measures:
        axes = sheet.axes(LEFT, top, WIDTH - LEFT - RIGHT, PANEL)
        values, mcses = (np.append(study.column(c), np.nan)[lines] for c in (name, f"{name}_mcse"))
        ends = values + np.multiply.outer([-Z_95, Z_95], np.nan_to_num(mcses, posinf=0))
        ends = ends.clip(0, 100) if name in SHARES else ends
        _draw(axes, values, ends, breaks, known[name], linked=linked)
        title: Looks = {"room": PANEL + SPACING, "ha": "center", "rotation": 90}
        sheet.text(0.3, top + PANEL / 2, known[name].title, **title)
        top += PANEL + SPACING
    for row, key in enumerate(reversed(keys)):
        _draw_key(sheet, key, cells, top - SPACING / 2 + row * KEY_ROW)
    corner: Looks = {
        "loc": "upper left",
        "bbox_to_anchor": sheet.at(LEFT, above),
        "borderaxespad": 0,
    }
    sheet.figure.legend(axes.lines[: len(drawn)], labels, ncols=abreast, handlelength=3, **corner)
    return sheet.figure


def _in_order(values: Sequence[CellValue]) -> bool:
    """Whether these are rising or falling numbers, so that a line between them means something."""
    distinct = list(dict.fromkeys(values))
    numbers = sorted(value for value in distinct if not isinstance(value, str))
    return distinct in (numbers, numbers[::-1])


def _span(values: Floats, ends: Floats, ideal: float) -> tuple[float, float]:
    """Room for the bars of all values but the wild ones."""
    low, high = limits(values.ravel(), including=[ideal])
    tame = (values >= low) & (values <= high)
    return limits(ends[:, tame].ravel(), including=[ideal, *values[tame]], pad=0.08)


def _draw(
    axes: Axes, values: Floats, ends: Floats, breaks: list[int], measure: Measure, *, linked: bool
) -> None:
    count, cells = values.shape
    roomy = cells <= MOST_MARKED_CELLS
    low, high = _span(values, ends if roomy else values[np.newaxis], measure.ideal)
    low = 0 if measure.is_size else low
    values = values.clip(low - 100 * (high - low), high + 100 * (high - low))
    marks: Looks = {"markersize": 3.5, "linewidth": 0.9 if roomy else 0.6}
    if not linked:
        marks |= {"linestyle": "none", "markersize": 3.5 if roomy else 2}
    elif not roomy:
        marks["markevery"] = cells // MOST_MARKED_CELLS + 1
    dodge = 0.45 if roomy else 0
    for index, style in enumerate(series_styles(count)):
        # Series are set a little apart, so that equal values do not hide each other.
        across = np.arange(cells) + dodge * (index - (count - 1) / 2) / count
        broken = [np.insert(part, breaks, np.nan) for part in (across, values[index])]
        axes.plot(*broken, **style | marks)
        if roomy:
            bars = ends[:, index].clip(low, high)
            axes.vlines(across, *bars, color=style["color"], linewidth=0.6)
    if not measure.is_size:
        axes.axhline(measure.ideal, **GUIDE, zorder=0)
    if len(breaks) <= MOST_MARKED_CELLS:
        axes.vlines(np.subtract(breaks, 0.5), low, high, color=FAINT, linewidth=0.6, zorder=0)
    axes.set(xlim=(-0.5, cells - 0.5), ylim=(low, high), xticks=[])
    number_ticks(axes, "y")


def _draw_key(sheet: Sheet, key: str, cells: Sequence[GridValues], top: float) -> None:
    """The key's value under each run of cells or, where those would not fit, a staircase."""
    texts = [one_line(value_text(dict(cell).get(key, ""))) for cell in cells]
    runs = [(text, len(list(members))) for text, members in groupby(texts)]
    width, middle = WIDTH - LEFT - RIGHT, top + KEY_ROW / 2
    step = width / len(cells)
    axes = sheet.axes(LEFT, top, width, KEY_ROW)
    axes.set_axis_off()
    axes.set(xlim=(0, len(cells)), ylim=(-0.15, 1.15))
    if all(min(len(text), 12) + 1 <= size * step * CHARACTERS_PER_INCH for text, size in runs):
        edges = np.cumsum([0, *(size for _, size in runs)])
        inset = 0.03 / step
        axes.hlines([1] * len(runs), edges[:-1] + inset, edges[1:] - inset, color=GREY, lw=0.5)
        for (text, size), start in zip(runs, edges, strict=False):
            centre = LEFT + (start + size / 2) * step
            sheet.text(centre, middle + 0.01, text, room=size * step, ha="center", size=7)
        sheet.text(LEFT - 0.08, middle, key, room=LEFT - 0.1, ha="right", size=7)
        return
    ranks = {text: rank for rank, text in enumerate(dict.fromkeys(texts))}
    heights = [ranks[text] / (len(ranks) - 1) for text in texts]
    axes.stairs(heights, baseline=None, color=GREY, linewidth=0.6)
    label = f"{key}: {texts[0]} to {list(ranks)[-1]}"
    sheet.text(LEFT - 0.08, middle, label, room=LEFT - 0.1, lines=2, ha="right", size=6.5)
