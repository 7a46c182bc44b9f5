"""Each arm's propensity scores, on scales that show a few rows beside thousands."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from scipy.special import expit, logit

from simstudy.core.data import TWO_ARMS
from simstudy.report.figures.style import (
    BLUE,
    DARK_RED,
    PALE_BLUE,
    WIDTH,
    Sheet,
    fitted,
    house_style,
)
from simstudy.report.layout import capitalised

CAPTION = (
    "Overlap: how many rows of each arm have each estimated propensity score. The score is on the "
    "logit scale and the counts on the square-root scale, so that thin tails show. Dashed lines "
    "bound the range that both arms share."
)
MOST_SCORES = 6
TITLE, ARM, BETWEEN, BELOW, LEFT = 0.3, 0.95, 0.12, 0.35, 0.85
TAILS = [1e-12, 1e-9, 1e-6, 1e-4, 0.001, 0.01, 0.05, 0.1]
TICKS = np.array([*TAILS, 0.25, 0.5, 0.75, *(1 - each for each in reversed(TAILS[2:]))])


@house_style()
def overlap_plot(scores: dict[str, pd.DataFrame]) -> Figure:
    """Draw a histogram for each arm and score, from the rows of `Findings.overlap`."""
    heights = [TITLE + len(arms) * (ARM + BETWEEN) + BELOW for arms in scores.values()]
    sheet = Sheet.of_height(sum(heights))
    for (title, arms), top in zip(scores.items(), np.cumsum([0, *heights]), strict=False):
        sheet.text(0.1, top + TITLE / 2, title, room=WIDTH - 0.2, weight="bold")
        edges = arms["edges"].iloc[0]
        shared = logit([arms["lowest"].max(), arms["highest"].min()]).clip(edges[0], edges[-1])
        for index, arm in enumerate(arms.to_dict("records")):
            axes = sheet.axes(LEFT, top + TITLE + index * (ARM + BETWEEN), WIDTH - LEFT - 0.3, ARM)
            _histogram(axes, arm["arm"], arm["counts"], edges)
            for limit in shared if shared[0] <= shared[1] else ():
                axes.axvline(limit, color=DARK_RED, linestyle="--", linewidth=0.7)
            axes.tick_params(labelbottom=index == len(arms) - 1)
        axes.set_xlabel(fitted(_score_label(*arms["arm"]), 110))
    return sheet.figure


def _score_label(compared: str, reference: str) -> str:
    if (reference, compared) == TWO_ARMS:
        return "Estimated propensity score"
    return f"Estimated chance of {compared}, given {compared} or {reference}"


def _histogram(axes: Axes, arm: str, counts: np.ndarray, edges: np.ndarray) -> None:
    axes.stairs(np.sqrt(counts), edges, fill=True, facecolor=PALE_BLUE, edgecolor=BLUE, lw=0.8)
    steps = [float(f"{share * counts.max():.1g}") for share in (0.04, 0.3, 0.9)]
    axes.set_yticks(np.sqrt([0, *(step for step in steps if step >= 1)]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda root, _: f"{root**2:,.0f}"))
    ticks = TICKS[(edges[0] <= logit(TICKS)) & (logit(TICKS) <= edges[-1])]
    if np.ptp(edges) > 12:
        ticks = ticks[~np.isin(ticks, [0.05, 0.25, 0.75, 0.95])]
    if len(ticks) < 3:
        low, high = expit(edges[[0, -1]])
        ticks = np.array([p for p in MaxNLocator(6).tick_values(low, high) if low <= p <= high])
    axes.set_xticks(logit(ticks), [f"{tick:.7g}" for tick in ticks])
    axes.set(xlim=edges[[0, -1]], ylabel=f"{capitalised(arm)}\n(rows)")
