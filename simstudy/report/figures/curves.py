"""In a study of a time to an event, the mean estimated curves against the true ones."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from simstudy.report.figures.folder import Drawing
from simstudy.report.figures.shown import cut_short
from simstudy.report.figures.style import Looks, house_style, panelled, series_styles
from simstudy.report.figures.ticks import number_ticks
from simstudy.report.layout import cell_title, grouped, joined, lines_in, scenario_title
from simstudy.study.results import Line, Manifest, Results

CAPTION = (
    "Curves: each arm's true risk (lines), and its mean estimate over the replicates (points), at "
    "the times in `at`."
)
ARMS = ("Reference arm", "Other arm")
MOST_PANELS, HEIGHT = 12, 2.15


def curve_drawings(results: Results) -> Iterator[Drawing]:
    manifest, panels = results.manifest, dict[Hashable, tuple[str, list[Line]]]()
    lines = [manifest.lines[at] for at in lines_in(manifest)]
    of_risks = [line for line in lines if line.key in results.mean_risks]
    for title, own in grouped(of_risks, lambda line: _title(manifest, line, ("at",))).items():
        own.sort(key=lambda line: line.cell["at"])
        # A difference and a ratio of the same risks need one panel.
        risks = (tuple(results.mean_risks[line.key]) for line in own)
        if len(own) > 1:
            panels.setdefault((_title(manifest, own[0], ("at", "estimand")), *risks), (title, own))
    if panels:
        caption = CAPTION + cut_short(len(panels), MOST_PANELS, "panels")
        yield Drawing("curves", caption, curve_plots(results, [*panels.values()][:MOST_PANELS]))


def _title(manifest: Manifest, line: Line, without: Sequence[str]) -> str:
    cell = cell_title(item for item in line.cell.items() if item[0] not in without)
    return joined(line.label, scenario_title(manifest, line.scenario), cell)


@house_style()
def curve_plots(results: Results, panels: Sequence[tuple[str, list[Line]]]) -> Figure:
    manifest = results.manifest
    sheet, width, corners = panelled(len(panels), HEIGHT)
    title: Looks = {"room": width - 0.2, "lines": 2, "weight": "bold", "size": 7}
    for (text, lines), (left, top) in zip(panels, corners, strict=True):
        times = [float(line.cell["at"]) for line in lines]
        true = np.array([manifest.truths[line.truth_key].risks for line in lines], dtype=float)
        estimated = np.array([results.mean_risks[line.key] for line in lines])
        sheet.text(left + 0.1, top + 0.17, text, **title)
        axes = sheet.axes(left + 0.55, top + 0.35, width - 0.7, HEIGHT - 0.8)
        for arm, (name, look) in enumerate(zip(ARMS, series_styles(2), strict=True)):
            curve: Looks = look | {"marker": ""}
            points: Looks = look | {"linestyle": "", "markersize": 4}
            axes.plot([0, *times], [0, *true[:, arm]], label=f"{name}: true", **curve)
            axes.plot(times, estimated[:, arm], label="estimated", fillstyle="none", **points)
        axes.set(xlim=(0, None), ylim=(0, None), xlabel="Time", ylabel="Risk")
        number_ticks(axes, "x")
        number_ticks(axes, "y")
    sheet.figure.legend(*axes.get_legend_handles_labels(), loc="upper center", ncols=4)
    return sheet.figure
