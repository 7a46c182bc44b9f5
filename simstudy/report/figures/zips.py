"""Zip plots (Morris, White and Crowther 2019), which show why intervals miss the truth."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from simstudy.core.data import Floats
from simstudy.report.digits import fixed, significant
from simstudy.report.figures.shown import shown_blocks
from simstudy.report.figures.style import (
    DARK_RED,
    DASHES,
    GREY,
    INK,
    WIDTH,
    Looks,
    Sheet,
    house_style,
)
from simstudy.report.layout import joined, scenario_title
from simstudy.report.measures import Performance
from simstudy.report.replicates import Replicates
from simstudy.report.segments import ratio

CAPTION = (
    "Zip plots, with the coverage below each. Intervals are stacked by how far the truth (the "
    "upright line) lies from the estimate, relative to their width. Dark ones miss it, and should "
    "begin at the dashed line, at {}. A lopsided zip is bias; an even one that opens early is "
    "an SE that is too small."
)
COVERS = "#9cc7e4"
COLUMNS, MOST_INTERVALS = 6, 100
MARGIN, SPACING, ABOVE, HEIGHT, BELOW = 0.45, 0.1, 0.52, 0.95, 0.22


@house_style()
def zip_plots(study: Performance) -> Figure:
    """A row for each scenario. All panels lie in one Axes, since each Axes is slow to draw."""
    manifest = study.manifest
    rows = [
        (block, block.lines[start : start + COLUMNS])
        for block in shown_blocks(manifest)
        for start in range(0, len(block.lines), COLUMNS)
    ]
    step = (WIDTH - MARGIN) / max(3, *(len(lines) for _, lines in rows))
    height = len(rows) * (ABOVE + HEIGHT + BELOW)
    sheet, width = Sheet.of_height(height), step - SPACING
    axes = sheet.axes(0, 0, WIDTH, height)
    axes.set(xlim=(0, WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    for row, (block, lines) in enumerate(rows):
        top = row * (ABOVE + HEIGHT + BELOW) + ABOVE
        stacks = [_stacked(study.replicates, line) for line in lines]
        reach = _reach(stacks)
        title = joined(block.place.heading, scenario_title(manifest, block.scenario))
        sheet.text(0.05, top - 0.4, title, room=WIDTH - 2.2, weight="bold")
        scale = f"Each panel: truth ± {significant(reach)}"
        sheet.text(WIDTH - SPACING, top - 0.4, scale, room=2, ha="right", size=7)
        sheet.text(0.12, top + HEIGHT / 2, "Centile", room=1, ha="center", rotation=90, size=7)
        for centile in (0, 50, 100 * manifest.level):
            level = top + HEIGHT * (1 - centile / 100)
            sheet.text(MARGIN - 0.04, level, f"{centile:.4g}", room=1, ha="right", size=6.5)
        for column, (line, stack) in enumerate(zip(lines, stacks, strict=True)):
            middle = MARGIN + column * step + width / 2
            label: Looks = {"room": step, "lines": 2, "ha": "center", "va": "bottom", "size": 6.5}
            sheet.text(middle, top - 0.03, manifest.lines[line].label, **label)
            coverage = study.column("coverage_pct")[line]
            result = "no intervals" if np.isnan(coverage) else f"{fixed(coverage, 0)}%"
            sheet.text(middle, top + HEIGHT + 0.1, result, room=step, ha="center", size=7)
            scaled = (stack / reach).clip(-1, 1) * width / 2
            _draw_zip(axes, scaled, middle, top, width, manifest.level)
    return sheet.figure


def _stacked(rows: Replicates, line: int) -> Floats:
    """Intervals less the truth, from the best placed to the worst, at evenly spaced centiles."""
    part = rows.lines.rows(line)
    ends = np.column_stack([rows.low[part], rows.high[part]]) - rows.truth[part, None]
    ends = ends[rows.has_interval[part]].clip(-1e150, 1e150)
    distance = ratio(np.abs(ends.sum(axis=1)), ends[:, 1] - ends[:, 0])  # Above 1, it misses.
    count = min(len(ends), MOST_INTERVALS)
    centiles = ((np.arange(count) + 0.5) * len(ends) / max(count, 1)).astype(np.intp)
    return np.asarray(ends[np.argsort(distance, kind="stable")[centiles]])


def _reach(stacks: list[Floats]) -> float:
    sizes = [np.quantile(np.abs(stack), 0.98) for stack in stacks if len(stack)]
    reach = min(max(sizes), 4 * np.median(sizes)) if sizes else 0
    return float(f"{1.1 * reach:.2g}") or 1.0


def _draw_zip(
    axes: Axes, stack: Floats, middle: float, top: float, width: float, level: float
) -> None:
    bottom, left, right = top + HEIGHT, middle - width / 2, middle + width / 2
    levels = np.linspace(bottom, top, len(stack) + 1)
    across = middle + stack[:, [0, 1, 1, 0]]
    upward = np.column_stack([levels[:-1], levels[:-1], levels[1:], levels[1:]])
    bars = np.stack([across, upward], axis=2).round(3)
    colours = np.where((stack[:, 0] > 0) | (stack[:, 1] < 0), DARK_RED, COVERS).tolist()
    axes.add_collection(
        PolyCollection(list(bars), fc=colours, linewidths=0, antialiaseds=False), autolim=False
    )
    nominal = top + (1 - level) * HEIGHT
    guides = [
        [(left, bottom), (right, bottom)],
        [(middle, bottom), (middle, top)],
        [(left, nominal), (right, nominal)],
    ]
    looks: Looks = {"colors": [GREY, INK, INK], "linestyles": ["-", "-", DASHES], "linewidths": 0.5}
    axes.add_collection(LineCollection(guides, **looks), autolim=False)
