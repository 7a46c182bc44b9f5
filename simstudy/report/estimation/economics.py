"""The cost-effectiveness plane and the acceptability curve."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.core.data import Floats
from simstudy.report.digits import significant
from simstudy.report.estimation.findings import Findings
from simstudy.report.estimation.increments import Increments
from simstudy.report.estimation.tables import labels_of
from simstudy.report.figures.folder import Drawing
from simstudy.report.figures.shown import cut_short, suffixes
from simstudy.report.figures.style import (
    GREY,
    GUIDE,
    ON_PAPER,
    Sheet,
    fitted,
    house_style,
    series_styles,
)
from simstudy.report.figures.ticks import number_ticks
from simstudy.report.layout import grouped, lines_in, places
from simstudy.study.results import Manifest

MOST_SERIES = 18


def drawings(findings: Findings) -> Iterator[Drawing]:
    """The two figures, for each population, subgroup and comparison that has a net benefit."""
    priced, values = findings.priced, findings.increments[list(Increments._fields)].to_numpy()
    place = places(priced)
    targets = grouped(lines_in(priced), lambda at: place[at].target)
    for (target, lines), suffix in zip(targets.items(), suffixes(targets), strict=True):
        series = {
            labels_of(priced, [at], among=lines): Increments(*values[at])
            for at in lines
            if np.isfinite(values[at, 0])
        }
        note = f" Estimand: {target}." if suffix else ""
        for each in _both_figures(findings.manifest, series):
            yield Drawing(each.name + suffix, each.caption + note, each.figure)


def _both_figures(manifest: Manifest, series: Mapping[str, Increments]) -> Iterator[Drawing]:
    if not series:
        return
    cut = cut_short(len(series), MOST_SERIES, "estimators")
    series = dict(list(series.items())[:MOST_SERIES])
    thresholds = sorted(
        {float(line.cell["threshold"]) for line in manifest.lines if "threshold" in line.cell}
    )
    caption = (
        f"Cost-effectiveness plane: each estimate with its {manifest.level_pct} confidence "
        "ellipse. Net benefit is positive below a threshold's dashed line "
        f"({', '.join(map(significant, thresholds))})."
    )
    yield Drawing("plane", caption + cut, plane(series, thresholds, manifest.level))
    caption = (
        "Acceptability curve: the probability that net benefit is positive, by the normal "
        "approximation. Dashed lines mark the thresholds in the tables."
    )
    yield Drawing("acceptability", caption + cut, acceptability(series, thresholds))


def ellipse(effects: Increments, level: float) -> tuple[Floats, Floats]:
    """The contour that holds this share of a bivariate normal, at √(-2 log(1 - level)) SDs."""
    radius = np.sqrt(-2 * np.log1p(-level))
    spread = effects.qaly_se * effects.cost_se
    phase = np.arccos(np.clip(effects.covariance / spread if spread else 0, -1, 1))
    angles = np.linspace(0, 2 * np.pi, 121)
    return (
        effects.qaly + radius * effects.qaly_se * np.cos(angles),
        effects.cost + radius * effects.cost_se * np.cos(angles + phase),
    )


@house_style()
def plane(series: Mapping[str, Increments], thresholds: Sequence[float], level: float) -> Figure:
    sheet, axes = _panel("Incremental QALYs", "Incremental cost")
    for effects, look in zip(series.values(), series_styles(len(series)), strict=True):
        contour = ellipse(effects, level)
        axes.plot(*contour, color=look["color"], linestyle=look["linestyle"], lw=0.7)
        axes.plot(effects.qaly, effects.cost, markersize=4, **look)
    points = axes.lines[1::2]
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    for threshold in thresholds:
        axes.axline((0, 0), slope=threshold, **GUIDE)
        _label_threshold(axes, threshold)
    return _finished(sheet, axes, points, series)


def _label_threshold(axes: Axes, threshold: float) -> None:
    """Along its line, near the end that reaches furthest from the origin."""
    ends = np.array(axes.get_xlim())
    if threshold:
        ends = ends.clip(*np.array(axes.get_ylim()) / threshold)
    end = 0.97 * ends[np.abs(ends).argmax()]
    axes.text(
        *(end, threshold * end, f"{significant(threshold)} per QALY"),
        rotation=np.degrees(np.arctan(threshold)),
        transform_rotates_text=True,
        rotation_mode="anchor",
        ha="right" if end > 0 else "left",
        va="center",
        size=6.5,
        bbox=ON_PAPER,
    )


@house_style()
def acceptability(series: Mapping[str, Increments], thresholds: Sequence[float]) -> Figure:
    sheet, axes = _panel("Threshold: the worth of a QALY", "Probability of being cost-effective")
    grid = np.linspace(0, 2 * max(thresholds) or 1, 201)
    for index, look in enumerate(series_styles(len(series))):
        curve = list(series.values())[index].acceptability(grid)
        axes.plot(grid, curve, markersize=3, markevery=(4 * index, 40), clip_on=False, **look)
    curves = axes.lines[:]
    for threshold in thresholds:
        axes.axvline(threshold, **GUIDE)
    axes.set(xlim=(0, grid[-1]), ylim=(0, 1))
    return _finished(sheet, axes, curves, series)


def _panel(across: str, up: str) -> tuple[Sheet, Axes]:
    sheet = Sheet.of_height(3.8)
    axes = sheet.axes(0.75, 0.15, 4.5, 3.15)
    axes.set(xlabel=across, ylabel=up)
    return sheet, axes


def _finished(
    sheet: Sheet, axes: Axes, handles: Sequence[Artist], series: Mapping[str, Increments]
) -> Figure:
    number_ticks(axes, "x")
    number_ticks(axes, "y")
    names = [fitted(name, 24) for name in series]
    sheet.figure.legend(handles, names, loc="upper left", bbox_to_anchor=sheet.at(5.4, 0.1))
    return sheet.figure
