"""The density of the propensity score in each arm, as in Figure 3 of Kreif and others (2016)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from simstudy.report.figures.style import (
    BLUE,
    DARK_RED,
    DASHES,
    PALE_BLUE,
    TITLE_LINE,
    Looks,
    house_style,
    panel_columns,
    panelled,
    title_lines,
)
from simstudy.report.figures.ticks import number_ticks
from simstudy.report.layout import cell_title, joined, places, told_apart
from simstudy.study.results import Manifest

CAPTION = "Overlap: the density of the true propensity score among controls and among the treated."
AXIS = "True propensity score"
HEIGHT = 1.95
MOST_PANELS = 9


@dataclass(frozen=True)
class Densities:
    """Each arm's density of the true score, in equal bins over [0, 1]."""

    title: str
    controls: Sequence[float]
    treated: Sequence[float]


def true_overlaps(manifests: Sequence[Manifest]) -> list[Densities]:
    """The densities of each study and grid cell, unless they repeat another cell's."""
    found: list[Densities] = []
    for manifest in manifests:
        lines = zip(manifest.lines, places(manifest), strict=True)
        densities = (
            (place.cell, manifest.truths[line.truth_key].g_density) for line, place in lines
        )
        cells: dict[object, Densities] = {}
        for cell, density in told_apart((cell, each) for cell, each in densities if each).items():
            title = joined(manifest.title if len(manifests) > 1 else "", cell_title(cell))
            cells.setdefault(density, Densities(title, *density))
        found += cells.values()
    return found


@house_style()
def overlap_plots(overlaps: Sequence[Densities]) -> Figure:
    overlaps = overlaps[:MOST_PANELS]
    room = panel_columns(len(overlaps))[1] - 0.2
    lines = max(2, title_lines((overlap.title for overlap in overlaps), room, size=7))
    extra = TITLE_LINE * (lines - 2)
    sheet, width, corners = panelled(len(overlaps), HEIGHT + extra)
    title: Looks = {"room": room, "lines": lines, "weight": "bold", "va": "bottom", "size": 7}
    for overlap, (left, top) in zip(overlaps, corners, strict=True):
        sheet.text(left + 0.1, top + extra + 0.28, overlap.title, **title)
        axes = sheet.axes(left + 0.5, top + extra + 0.35, width - 0.65, HEIGHT - 0.8)
        edges = np.linspace(0, 1, len(overlap.controls) + 1)
        middles = np.r_[0, (edges[1:] + edges[:-1]) / 2, 1]
        controls, treated = (np.pad(arm, 1, "edge") for arm in (overlap.controls, overlap.treated))
        axes.fill_between(middles, controls, fc=PALE_BLUE, ec=BLUE, lw=0.8, label="Controls")
        axes.plot(middles, treated, color=DARK_RED, linestyle=DASHES, lw=1.3, label="Treated")
        axes.set(xlim=(0, 1), ylim=(0, None), xlabel=AXIS, ylabel="Density" if left == 0 else "")
        number_ticks(axes, "x")
        number_ticks(axes, "y")
    sheet.figure.legend(*axes.get_legend_handles_labels(), loc="upper center", ncols=2)
    return sheet.figure
