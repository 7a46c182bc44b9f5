"""Each negative control's interval, marked by whether it excludes a ratio of 1."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simstudy.report.estimation.findings import Findings
from simstudy.report.figures.folder import Drawing
from simstudy.report.figures.shown import cut_short, limits, suffixes
from simstudy.report.figures.style import (
    BLUE,
    DARK_RED,
    GUIDE,
    Looks,
    house_style,
    panelled,
)
from simstudy.report.figures.ticks import ratio_ticks
from simstudy.report.layout import by_estimand, capitalised, lines_in, short_names

CAPTION = (
    "Negative controls: each one's estimate and {0} interval, in order of size. Their true ratio "
    "is 1, so about {0} should cover it."
)
MOST_PANELS = 12
HEIGHT = 3.0
KINDS: dict[str, Looks] = {
    "Covers 1": {"color": BLUE, "marker": "o", "markerfacecolor": "white"},
    "Excludes 1": {"color": DARK_RED, "marker": "s"},
}


def drawings(findings: Findings) -> Iterator[Drawing]:
    manifest = findings.manifest
    estimands = by_estimand(manifest, [] if findings.calibration.empty else lines_in(manifest))
    for (estimand, lines), suffix in zip(estimands.items(), suffixes(estimands), strict=True):
        panels = {}
        for at in lines:
            if len(used := findings.controls_of(at).query("used")):
                panels[short_names(manifest, [at], among=lines)[0]] = used
        if panels:
            rest = cut_short(len(panels), MOST_PANELS, "estimators")
            figure = interval_plots(dict(list(panels.items())[:MOST_PANELS]), estimand)
            caption = CAPTION.format(manifest.level_pct) + rest
            yield Drawing(f"negative_controls{suffix}", caption, figure)


@house_style()
def interval_plots(panels: dict[str, pd.DataFrame], estimand: str) -> Figure:
    sheet, width, corners = panelled(len(panels), HEIGHT, below=0.1)
    logs = {
        name: np.log(frame.sort_values("estimate")[["estimate", "ci_low", "ci_high"]].to_numpy())
        for name, frame in panels.items()
    }
    low, high = limits(np.concatenate([each.ravel() for each in logs.values()]), including=[0])
    for (name, values), (left, top) in zip(logs.items(), corners, strict=True):
        axes = sheet.axes(left + 0.15, top + 0.25, width - 0.3, HEIGHT - 0.7)
        covered = _intervals(axes, values)
        title = f"{name}: {covered} of {len(values)} cover 1"
        sheet.text(left + 0.15, top + 0.12, title, room=width - 0.2, weight="bold", size=7)
        axes.set(xlim=(low, high), yticks=[], xlabel=capitalised(estimand))
        ratio_ticks(axes, low, high)
    keys = [Line2D([], [], markersize=3.5, **look) for look in KINDS.values()]
    sheet.figure.legend(keys, KINDS, loc="upper center", ncols=2)
    return sheet.figure


def _intervals(axes: Axes, values: np.ndarray) -> int:
    """Draw the intervals, and return how many cover 1."""
    covers, levels = (values[:, 1] <= 0) & (values[:, 2] >= 0), np.arange(len(values))
    for rows, look in zip((covers, ~covers), KINDS.values(), strict=True):
        axes.hlines(levels[rows], values[rows, 1], values[rows, 2], color=look["color"], lw=0.6)
        axes.plot(values[rows, 0], levels[rows], linestyle="", markersize=2, mew=0.5, **look)
    axes.axvline(0, **GUIDE)
    axes.spines["left"].set_visible(False)
    return int(covers.sum())
