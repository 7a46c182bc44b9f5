"""Each arm's risk over time, with its band and the numbers at risk."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from simstudy.report.estimation.findings import Findings
from simstudy.report.estimation.follow_up import Curve
from simstudy.report.estimation.subgroups import in_whole_sample
from simstudy.report.estimation.tables import with_arm_label
from simstudy.report.figures.folder import Drawing
from simstudy.report.figures.shown import cut_short
from simstudy.report.figures.style import GREY, Looks, fitted, house_style, panelled, series_styles
from simstudy.report.figures.ticks import number_ticks
from simstudy.report.layout import grouped
from simstudy.study.results import Manifest

MOST_PANELS = 12
LEFT, TOP, PLOT, AXIS, ROW = 0.7, 0.3, 1.5, 0.5, 0.13
DIGIT = 0.058
"""The width of one among the numbers at risk."""


def drawings(findings: Findings) -> Iterator[Drawing]:
    if panels := list(grouped(findings.risk_curves, lambda curve: curve.line).values()):
        panels.sort(key=lambda curves: not in_whole_sample(findings.manifest.lines[curves[0].line]))
        caption = (
            f"Curves: each arm's risk of the event by each time, with pointwise "
            f"{findings.manifest.level_pct} confidence bands. The numbers at risk are unweighted, "
            "and leave out any rows that were trimmed or not matched."
        )
        caption += cut_short(len(panels), MOST_PANELS, "panels")
        yield Drawing("curves", caption, curve_plots(findings.manifest, panels[:MOST_PANELS]))


@house_style()
def curve_plots(manifest: Manifest, panels: Sequence[Sequence[Curve]]) -> Figure:
    every = [curve for panel in panels for curve in panel]
    height = TOP + PLOT + AXIS + ROW * (max(map(len, panels)) + 0.5)
    sheet, width, corners = panelled(len(panels), height)
    end = max(curve.time[-1] for curve in every)
    highest = max(np.fmax(curve.ci_high, curve.risk).max() for curve in every)
    looks, handles, room = series_styles(len(every[0].data.arm_names)), {}, width - LEFT - 0.2
    small: Looks = {"size": 6.5, "room": LEFT - 0.2}
    for curves, (left, top) in zip(panels, corners, strict=True):
        title, data = curves[0].title, curves[0].data
        sheet.text(left + 0.1, top + 0.15, title, room=width - 0.2, lines=2, weight="bold", size=7)
        axes = sheet.axes(left + LEFT, top + TOP, room, PLOT)
        axes.set(xlim=(0, end), ylim=(0, min(1.05 * highest, 1) or 1), ylabel="Risk")
        axes.set_xlabel(fitted(data.time or "Period", 30), labelpad=2)
        number_ticks(axes, "x")
        number_ticks(axes, "y")
        if data.time is None:
            axes.set_xticks(np.arange(0, end + 1, math.ceil(end / 8)))
        ticks = np.array([tick for tick in axes.get_xticks() if 0 <= tick <= end])
        widest = DIGIT * (len(str(data.n)) + 1.5)
        ticks = ticks[:: math.ceil(widest * (len(ticks) - 1) / room) or 1]
        level = top + TOP + PLOT + AXIS - 0.05
        sheet.text(left + 0.05, level - ROW / 2, "At risk", color=GREY, **small)
        for row, curve in enumerate(curves):
            look: Looks = looks[curve.arm] | {"marker": ""}
            name = data.arm_names[curve.arm]
            time, risk, low, high = (
                np.append(0, each) for each in (curve.time, curve.risk, curve.ci_low, curve.ci_high)
            )
            # A curve that has every event's time is a staircase. One that has only some is joined.
            complete = (
                data.time
                and np.isin(data.times[(data.y > 0) & (data.times <= time[-1])], time).all()
            )
            shade: Looks = {"color": look["color"], "alpha": 0.15, "linewidth": 0}
            axes.fill_between(time, low, high, step="post" if complete else None, **shade)
            style = "steps-post" if complete else "default"
            (handles[name],) = axes.plot(time, risk, drawstyle=style, **look)
            down = level + ROW * (row + 0.5)
            sheet.text(left + 0.05, down, name, color=look["color"], **small)
            for tick, count in zip(ticks, curve.at_risk(ticks), strict=True):
                across = left + LEFT + room * tick / end
                sheet.text(across, down, f"{count:.0f}", ha="center", color=look["color"], **small)
    longest = 23 if len(panels) == 1 else 32
    names = [fitted(with_arm_label(manifest, name), longest) for name in handles]
    sheet.figure.legend(handles.values(), names, loc="upper center", ncols=len(names))
    return sheet.figure
