"""Box plots of the estimates, as in Figure 4 of Kreif and others (2016)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from simstudy.core.data import Floats
from simstudy.report.figures.shown import evenly, limits, shown_blocks
from simstudy.report.figures.style import (
    DARK_RED,
    DASHES,
    GREY,
    INK,
    PALE_BLUE,
    TITLE_LINE,
    WIDTH,
    Looks,
    Sheet,
    house_style,
    title_lines,
    wrapped,
)
from simstudy.report.figures.ticks import number_ticks
from simstudy.report.layout import joined, scenario_title
from simstudy.report.measures import Performance
from simstudy.report.replicates import truth_varies

CAPTION = (
    "The estimates. Boxes span the quartiles, whiskers reach up to 1.5 box lengths further, and "
    "the dashed line is the truth. A number at the edge counts estimates beyond the axis."
)
ROW, ABOVE, BELOW, LABELS = 0.25, 0.42, 0.48, 1.35
MOST_OUTLIERS = 40


@dataclass(frozen=True, eq=False)
class Box:
    label: str
    truth: float
    ordered: Floats

    @property
    def quartiles(self) -> Floats:
        return np.quantile(self.ordered, [0.25, 0.5, 0.75])

    @property
    def whiskers(self) -> Floats:
        first, _, third = self.quartiles
        reach = 1.5 * (third - first)
        start = np.searchsorted(self.ordered, first - reach)
        return self.ordered[[start, np.searchsorted(self.ordered, third + reach, "right") - 1]]


@dataclass(frozen=True)
class BoxPanel:
    heading: str
    title: str
    axis: str
    boxes: list[Box]
    span: tuple[float, float]


@house_style()
def box_plots(studies: Sequence[Performance]) -> Figure:
    """A panel for each scenario, two abreast. Those of one study and place share a scale."""
    groups = [group for study in studies for group in _groups(study, len(studies) > 1)]
    if all(len(group) == 1 for group in groups):
        groups = [[panel for group in groups for panel in group]]
    rows = [group[k : k + 2] for group in groups for k in range(0, len(group), 2)]
    width = WIDTH / max(map(len, rows))
    lines = [title_lines((panel.heading for panel in row), width - 0.15) for row in rows]
    title_extras = [
        TITLE_LINE * max(wrapped(panel.title, width - 0.15, 2).count("\n") for panel in row)
        for row in rows
    ]
    plots = [ROW * max(len(panel.boxes) for panel in row) for row in rows]
    extras = TITLE_LINE * (np.array(lines) - 1) + title_extras
    bottoms = np.cumsum(extras + plots + ABOVE + BELOW)
    sheet = Sheet.of_height(bottoms[-1])
    for row, count, extra, height, bottom in zip(
        rows, lines, title_extras, plots, bottoms, strict=True
    ):
        top = bottom - BELOW - height - ABOVE
        heading: Looks = {"room": width - 0.15, "lines": count, "weight": "bold", "va": "bottom"}
        for column, panel in enumerate(row):
            left = column * width + 0.05
            sheet.text(left, top + 0.2 - extra, panel.heading, **heading)
            sheet.text(
                left, top + 0.3 - extra / 2, panel.title, room=width - 0.15, lines=2, style="italic"
            )
            _draw_panel(sheet, panel, column * width, top, width, height)
    return sheet.figure


def _groups(study: Performance, name_study: bool) -> list[list[BoxPanel]]:
    manifest, rows, varies = study.manifest, study.replicates, truth_varies(study.results)

    def box(line: int) -> Box:
        values = (rows.error if varies else rows.estimate)[rows.lines.rows(line)]
        truth = 0.0 if varies else study.column("truth")[line]
        return Box(manifest.lines[line].label, truth, np.sort(values[~np.isnan(values)]))

    groups = []
    for place, members in groupby(shown_blocks(manifest), lambda block: block.place):
        boxes = {block: [box(line) for line in block.lines] for block in members}
        span = _span([box for found in boxes.values() for box in found])
        heading = joined(manifest.title if name_study else "", place.heading)
        axis = f"Estimated {place.estimand}" + (" minus truth" if varies else "")
        panels = []
        for block, found in boxes.items():
            title = scenario_title(manifest, block.scenario)
            panels.append(BoxPanel(heading, title, axis, found, span))
        groups.append(panels)
    return groups


def _span(boxes: Sequence[Box]) -> tuple[float, float]:
    whiskers = np.array([box.whiskers for box in boxes if len(box.ordered)])
    return limits(whiskers.ravel(), including=[box.truth for box in boxes], pad=0.15)


def _draw_panel(
    sheet: Sheet, panel: BoxPanel, left: float, top: float, width: float, height: float
) -> None:
    count, room = len(panel.boxes), width - 0.15
    axes = sheet.axes(left + LABELS + 0.1, top + ABOVE, room - LABELS - 0.1, height)
    axes.set(xlim=panel.span, ylim=(count - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    number_ticks(axes, "x")
    middle, bottom = left + (room + LABELS + 0.1) / 2, top + ABOVE + height
    label: Looks = {"room": room - LABELS, "lines": 2, "ha": "center", "va": "top", "size": 7}
    sheet.text(middle, bottom + 0.22, panel.axis, **label)
    for row, box in enumerate(panel.boxes):
        level = top + ABOVE + height * (row + 0.5) / count
        sheet.text(left + LABELS + 0.05, level, box.label, room=LABELS, lines=2, ha="right", size=7)
        if not len(box.ordered):
            sheet.text(middle, level, "no estimates", room=1, ha="center", color=GREY)
    _draw_boxes(axes, {row: box for row, box in enumerate(panel.boxes) if len(box.ordered)})
    truths = np.repeat([box.truth for box in panel.boxes], 2)
    levels = np.add.outer(np.arange(count), [-0.5, 0.5]).ravel()
    axes.plot(truths, levels, color=DARK_RED, linestyle=DASHES, linewidth=0.9, zorder=4)


def _draw_boxes(axes: Axes, boxes: dict[int, Box]) -> None:
    if not boxes:
        return
    rows, (low, high) = np.array(list(boxes)), axes.get_xlim()
    whiskers = np.array([box.whiskers for box in boxes.values()])
    quartiles = np.array([box.quartiles for box in boxes.values()]).clip(
        2 * low - high, 2 * high - low
    )
    axes.hlines(rows, *whiskers.clip(low, high).T, color=INK, linewidth=0.6, zorder=1)
    corners = [
        [(first, row - 0.3), (third, row - 0.3), (third, row + 0.3), (first, row + 0.3)]
        for row, (first, _, third) in zip(rows, quartiles, strict=True)
    ]
    axes.add_collection(PolyCollection(corners, fc=PALE_BLUE, ec=INK, linewidths=0.6, zorder=2))
    axes.vlines(quartiles[:, 1], rows - 0.3, rows + 0.3, color=INK, linewidth=1.3, zorder=3)
    dots: list[tuple[float, int]] = []
    for (row, box), (start, stop) in zip(boxes.items(), whiskers, strict=True):
        visible = box.ordered[(box.ordered >= low) & (box.ordered <= high)]
        outliers = visible[(visible < start) | (visible > stop)]
        dots += [(value, row) for value in outliers[evenly(len(outliers), MOST_OUTLIERS)]]
        if below := np.count_nonzero(box.ordered < low):
            axes.text(low, row - 0.08, f"◂{below}", size=5.5, va="bottom")
        if above := np.count_nonzero(box.ordered > high):
            axes.text(high, row - 0.08, f"{above}▸", size=5.5, va="bottom", ha="right")
    axes.plot(*np.reshape(dots, (-1, 2)).T, ".", color=GREY, markersize=3, markeredgewidth=0)
