"""The figures of an analysis of real data."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simstudy.diagnostics.balance import ACCEPTED_DIFFERENCE
from simstudy.report.estimation import control_figure, curve_figure, economics, overlap_figure
from simstudy.report.estimation.diagnostics import differences
from simstudy.report.estimation.findings import Findings
from simstudy.report.estimation.subgroups import in_whole_sample, subgroup_rows
from simstudy.report.estimation.tables import FLAGGED, estimate_cells, question
from simstudy.report.figures.folder import Drawing
from simstudy.report.figures.shown import cut_short, limits, suffixes
from simstudy.report.figures.style import (
    BLUE,
    CHARACTERS_PER_INCH,
    FAINT,
    GUIDE,
    INK,
    WIDTH,
    Looks,
    Sheet,
    fitted,
    house_style,
    series_styles,
)
from simstudy.report.figures.ticks import number_ticks, ratio_ticks
from simstudy.report.layout import (
    blocks,
    by_estimand,
    headed_rows,
    joined,
    lines_in,
    lines_of,
    with_labels,
)
from simstudy.report.table import Heading, TableRows

ROW, BELOW = 0.17, 0.45
MOST_LINES, MOST_COVARIATES, MOST_WEIGHTINGS = 100, 80, 6
LEGEND_CHARACTERS, MARKER_CHARACTERS = 115, 9
"""The room across a legend, and that which each entry's marker and spacing take."""
ACCEPTED_PCT = 100 * ACCEPTED_DIFFERENCE


def drawings(findings: Findings) -> Iterator[Drawing]:
    manifest = findings.manifest
    estimands = by_estimand(manifest, lines_in(manifest))
    for lines, suffix in zip(estimands.values(), suffixes(estimands), strict=True):
        whole = [at for at in lines if in_whole_sample(manifest.lines[at])]
        each = f"each estimate with its {manifest.level_pct} confidence interval."
        if findings.estimates["estimate"].iloc[whole[:MOST_LINES]].notna().any():
            parts = blocks(manifest, whole[:MOST_LINES])
            rows = headed_rows(manifest, parts, lambda _: (), estimand_in_title=True)
            caption = f"Forest plot: {each}" + cut_short(len(whole), MOST_LINES, "estimates")
            yield Drawing(f"forest{suffix}", caption, forest_plot(findings, lines_of(parts), rows))
            if len(whole) < len(lines):
                shown, rows = subgroup_rows(findings, lines, MOST_LINES)
                caption = f"Subgroups: {each} p is from the test of interaction."
                caption += cut_short(len(lines), len(shown), "estimates")
                yield Drawing(f"subgroups{suffix}", caption, forest_plot(findings, shown, rows))
    yield from curve_figure.drawings(findings)
    covariates, columns = differences(findings, whole_sample=True).shape
    if covariates:
        caption = (
            "Love plot: the size of each covariate's standardised mean difference, before and "
            f"after each weighting or matching. The dashed line is at {ACCEPTED_PCT:g}%."
            + cut_short(covariates, MOST_COVARIATES, "covariates, the least balanced,")
            + cut_short(columns - 1, MOST_WEIGHTINGS, "weightings")
        )
        yield Drawing("love", caption, love_plot(findings))
    scores = {
        with_labels(manifest, str(name)): arms
        for name, arms in findings.overlap.groupby("score", sort=False)
    }
    if scores:
        most = overlap_figure.MOST_SCORES
        caption = overlap_figure.CAPTION + cut_short(len(scores), most, "scores")
        figure = overlap_figure.overlap_plot(dict(islice(scores.items(), most)))
        yield Drawing("overlap", caption, figure)
    yield from economics.drawings(findings)
    yield from control_figure.drawings(findings)


@house_style()
def forest_plot(findings: Findings, lines: list[int], rows: TableRows) -> Figure:
    """Draw each line's estimate and interval.

    `rows` label the lines, which must be of one estimand, since they share an axis.
    """
    manifest, first = findings.manifest, findings.manifest.lines[lines[0]]
    cells, top = estimate_cells(findings, lines), 0.25
    sheet = Sheet.of_height(top + ROW * len(rows) + BELOW)
    right: Looks = {"ha": "right", "room": 2.3}
    sheet.text(WIDTH - 0.05, top / 2, f"Estimate ({manifest.level_pct} CI)", weight="bold", **right)
    longest = max(len(row[0]) for row in rows if not isinstance(row, Heading))
    labels = min(max((longest + 1) / CHARACTERS_PER_INCH, 1.6), 2.6)
    levels = sheet.label_rows(rows, top, ROW, room=labels)
    for level, (value, _, interval, note) in zip(levels, map(cells, lines), strict=True):
        numbers = f"{value} ({interval})" if interval else value
        text = joined(FLAGGED if note.startswith(FLAGGED) else "", numbers, by=": ")
        sheet.text(
            WIDTH - 0.05, top + ROW * (level + 0.5), text.replace("-", "\N{MINUS SIGN}"), **right
        )
    axes = sheet.axes(labels + 0.25, top, WIDTH - labels - 2.6, ROW * len(rows))
    values = findings.estimates[["estimate", "ci_low", "ci_high"]].to_numpy()[lines]
    if first.is_ratio:
        with np.errstate(divide="ignore"):
            values = np.log(values)
    null = [0.0] if first.is_contrast else []
    low, high = limits(values.ravel(), including=null)
    axes.set(xlim=(low, high), ylim=(len(rows) - 0.5, -0.5), yticks=[])
    scale = ", on a log scale" if first.is_ratio else ""
    axes.set_xlabel(fitted(question(manifest, first.estimand) + scale, 110))
    axes.spines["left"].set_visible(False)
    for at in null:
        axes.axvline(at, **GUIDE)
    axes.hlines(levels, *values[:, 1:].T.clip(low, high), color=BLUE, linewidth=1.2)
    axes.plot(values[:, 0], levels, "s", color=INK, markersize=3.5)
    if first.is_ratio:
        ratio_ticks(axes, low, high)
    else:
        number_ticks(axes, "x")
    return sheet.figure


@house_style()
def love_plot(findings: Findings) -> Figure:
    sizes = differences(findings, whole_sample=True).abs().iloc[:, : MOST_WEIGHTINGS + 1]
    sizes = least_balanced(sizes)
    labels = min(0.25 + max(map(len, sizes.index)) / CHARACTERS_PER_INCH, 2.8)
    names = [fitted(str(name), LEGEND_CHARACTERS - MARKER_CHARACTERS) for name in sizes]
    abreast = LEGEND_CHARACTERS // (max(map(len, names)) + MARKER_CHARACTERS)
    top = 0.15 + ROW * math.ceil(len(names) / abreast)
    sheet = Sheet.of_height(top + ROW * len(sizes) + BELOW)
    axes = sheet.axes(labels, top, WIDTH - labels - 0.2, ROW * len(sizes))
    for index, name in enumerate(sizes.index):
        sheet.text(labels - 0.08, top + ROW * (index + 0.5), name, room=labels - 0.1, ha="right")
    values, levels = sizes.to_numpy(), np.arange(len(sizes))
    widest = 1.05 * values[np.isfinite(values)].max(initial=ACCEPTED_PCT)
    axes.hlines(levels, 0, widest, color=FAINT, linewidth=0.5, zorder=0)
    axes.axvline(ACCEPTED_PCT, **GUIDE)
    points: list[Line2D] = []
    for column, look in zip(values.T, series_styles(sizes.shape[1]), strict=True):
        look |= {"linestyle": "", "markersize": 4, "fillstyle": "none" if points else "full"}
        points += axes.plot(column.clip(max=widest), levels, clip_on=False, **look)
    axes.set(xlim=(0, widest), ylim=(len(sizes) - 0.5, -0.5), yticks=[])
    axes.set_xlabel("Absolute standardised mean difference (%)")
    number_ticks(axes, "x")
    sheet.figure.legend(points, names, loc="upper center", ncols=abreast)
    return sheet.figure


def least_balanced(sizes: pd.DataFrame) -> pd.DataFrame:
    """The rows to draw, from the worst before adjustment. Those worst after it are chosen first."""
    before, after = sizes.iloc[:, 0], sizes.iloc[:, 1:].max(axis=1)
    rank_before, rank_after = (each.rank(ascending=False).to_numpy() for each in (before, after))
    chosen = np.argsort(np.fmin(2 * rank_before, rank_after), kind="stable")[:MOST_COVARIATES]
    return sizes.iloc[chosen[np.argsort(rank_before[chosen], kind="stable")]]
