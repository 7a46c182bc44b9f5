"""Lollipop plots: each line's measures, with their Monte Carlo intervals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.core.data import Floats
from simstudy.report.digits import significant
from simstudy.report.figures.shown import limits, shown_blocks
from simstudy.report.figures.style import (
    BLUE,
    GUIDE,
    INK,
    ON_PAPER,
    PALE_BLUE,
    WIDTH,
    Looks,
    Sheet,
    house_style,
)
from simstudy.report.figures.ticks import number_ticks
from simstudy.report.glossary import glossary
from simstudy.report.layout import headed_rows, lines_of
from simstudy.report.measures import Performance
from simstudy.report.segments import Z_95

CAPTION = (
    "Each stick starts at 0, or at {} for coverage. The pale bar is the measure's 95% Monte Carlo "
    "interval. A value beyond the axis is written out."
)
ROW, ABOVE, BELOW, LABELS, SPACING = 0.15, 0.45, 0.3, 1.85, 0.16


@house_style()
def lollipop_plots(study: Performance, measures: Sequence[str]) -> Figure:
    """A panel for each of these columns of the summary, and a row for each line."""
    manifest, known = study.manifest, glossary(study.manifest)
    parts = shown_blocks(manifest, all_tables=True)
    rows = headed_rows(manifest, parts, lambda _: ())
    sheet = Sheet.of_height(ABOVE + ROW * len(rows) + BELOW)
    levels = sheet.label_rows(rows, ABOVE, ROW, LABELS - 0.17, size=7)
    lines, step = lines_of(parts), (WIDTH - LABELS) / len(measures)
    for column, name in enumerate(measures):
        left, width = LABELS + column * step, step - SPACING
        title: Looks = {"lines": 3, "ha": "center", "va": "bottom", "size": 7}
        sheet.text(left + width / 2, ABOVE - 0.05, known[name].title, room=width, **title)
        axes = sheet.axes(left, ABOVE, width, ROW * len(rows))
        axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
        values, mcses = study.column(name)[lines], study.column(f"{name}_mcse")[lines]
        _draw(axes, levels, values, Z_95 * mcses, known[name].ideal)
    return sheet.figure


def _draw(axes: Axes, levels: Floats, values: Floats, margins: Floats, ideal: float) -> None:
    margins = np.nan_to_num(margins, posinf=0)
    typical = np.minimum(margins, np.median(margins))  # One vague measure must not set the scale.
    low, high = limits(np.r_[values - typical, values + typical], including=[ideal])
    axes.set_xlim(low, high)
    axes.spines["left"].set_visible(False)
    number_ticks(axes, "x")
    axes.axvline(ideal, **GUIDE)
    ends = np.clip([values - margins, values + margins], low, high)
    axes.hlines(levels, *ends, color=PALE_BLUE, linewidth=5, zorder=1)
    axes.hlines(levels, ideal, values.clip(low, high), color=BLUE, linewidth=0.7)
    beyond = (values < low) | (values > high)
    axes.plot(values[~beyond], levels[~beyond], "o", color=INK, markersize=2.5)
    for value, level in zip(values[beyond], levels[beyond], strict=True):
        text = f"◂{significant(value)}" if value < low else f"{significant(value)}▸"
        side = "left" if value < low else "right"
        axes.text(
            np.clip(value, low, high), level, text, ha=side, va="center", size=6, bbox=ON_PAPER
        )
