"""Each covariate's balance, one way against another, as Guo and colleagues draw it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.figure import Figure

from simstudy.diagnostics.balance import ACCEPTED_DIFFERENCE
from simstudy.report.diagnostics import diagnosed_lines
from simstudy.report.figures.folder import Drawing
from simstudy.report.figures.shown import cut_short
from simstudy.report.figures.style import (
    BLUE,
    FAINT,
    GUIDE,
    TITLE_LINE,
    WIDTH,
    Looks,
    Sheet,
    house_style,
    title_lines,
)
from simstudy.report.figures.ticks import number_ticks
from simstudy.report.layout import grouped, line_name
from simstudy.report.measures import Performance

MOST_PANELS, COLUMNS = 16, 4
POINTS = (
    "A point is a covariate's absolute standardised mean difference (ASMD), averaged over "
    f"replicates. The dashed lines are at {ACCEPTED_DIFFERENCE}."
)
SHARED = " Estimators with the same balance share a panel."


@dataclass(frozen=True)
class ScatterPanel:
    title: str
    across: Sequence[float]
    up: Sequence[float]


def asmd_drawings(study: Performance) -> Iterator[Drawing]:
    for name, caption, panels, labels in (
        (
            "asmd",
            "Balance before and after matching or weighting.",
            _before_and_after(study),
            ("ASMD before", "ASMD after"),
        ),
        (
            "asmd_scores",
            "Balance after matching on a propensity score, and on the same learner's risk score.",
            _between_scores(study),
            ("After propensity score", "After disease risk score"),
        ),
    ):
        if distinct := _merged(panels):
            caption = f"{caption} {POINTS}" + (SHARED if len(distinct) < len(panels) else "")
            caption += cut_short(len(distinct), MOST_PANELS, "panels")
            yield Drawing(name, caption, scatter_plots(distinct[:MOST_PANELS], *labels))


def _merged(panels: Sequence[ScatterPanel]) -> list[ScatterPanel]:
    """Merge the panels of estimators that have the same weights or matches."""
    alike = grouped(panels, lambda panel: np.round([*panel.across, *panel.up], 10).tobytes())
    return [
        replace(same[0], title=", ".join(panel.title for panel in same)) for same in alike.values()
    ]


def _before_and_after(study: Performance) -> list[ScatterPanel]:
    lines, found = study.manifest.lines, diagnosed_lines(study).items()
    return [
        ScatterPanel(line_name(lines[at]), each.before, each.after)
        for at, each in found
        if each.after
    ]


def _between_scores(study: Performance) -> list[ScatterPanel]:
    lines, found = study.manifest.lines, diagnosed_lines(study).items()
    matched = [(lines[at], each) for at, each in found if each.score and each.after]
    return [
        ScatterPanel(
            f"{line_name(line)} against {other.scenario}/{other.estimator}",
            propensity.after or (),
            risk.after or (),
        )
        for line, propensity in matched
        for other, risk in matched
        if propensity.score == "propensity" != risk.score
        and propensity.learner == risk.learner
        and (line.cell, line.estimand) == (other.cell, other.estimand)
    ]


@house_style()
def scatter_plots(panels: Sequence[ScatterPanel], across: str, up: str) -> Figure:
    """Draw the panels, with one scale on both axes so that the diagonal means no change."""
    side, columns = WIDTH / COLUMNS, min(len(panels), COLUMNS)
    lines = max(2, title_lines((panel.title for panel in panels), side - 0.5, size=7))
    extra = TITLE_LINE * (lines - 2)
    height = side + 0.25 + extra
    sheet = Sheet.of_height(height * math.ceil(len(panels) / columns) + 0.1, side * columns)
    values = np.concatenate([[*panel.across, *panel.up] for panel in panels])
    top = 1.08 * values[np.isfinite(values)].max(initial=ACCEPTED_DIFFERENCE)
    title: Looks = {"room": side - 0.5, "lines": lines, "weight": "bold", "va": "bottom"}
    for index, panel in enumerate(panels):
        left, above = side * (index % columns), height * (index // columns) + extra
        sheet.text(left + 0.5, above + 0.32, panel.title, size=7, **title)
        axes = sheet.axes(left + 0.5, above + 0.38, side - 0.6, side - 0.6)
        axes.plot([0, top], [0, top], color=FAINT, zorder=0)
        for rule in (axes.axhline, axes.axvline):
            rule(ACCEPTED_DIFFERENCE, **GUIDE)
        axes.plot(panel.across, panel.up, "o", color=BLUE, markersize=2.2, alpha=0.7, mew=0)
        axes.set(xlim=(0, top), ylim=(0, top), xlabel=across, ylabel=up if left == 0 else "")
        number_ticks(axes, "x")
        number_ticks(axes, "y")
    return sheet.figure
