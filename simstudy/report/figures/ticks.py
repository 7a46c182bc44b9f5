"""Round ticks whose labels fit their axis."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from simstudy.report.digits import significant
from simstudy.report.figures.style import CHARACTERS_PER_INCH, DOTS_PER_INCH

MOST_TICKS = 8
OVERHANG = 0.06


def number_ticks(axes: Axes, side: Literal["x", "y"]) -> None:
    """Set as many round ticks as fit, written in full, since an offset is easily missed."""
    axis, (low, high) = (
        (axes.xaxis, axes.get_xlim()) if side == "x" else (axes.yaxis, axes.get_ylim())
    )
    inches = (axes.bbox.width if side == "x" else axes.bbox.height) / DOTS_PER_INCH
    ticks: list[float] = []
    for most in range(MOST_TICKS, 0, -1):
        locator = MaxNLocator(most, steps=[1, 2, 5, 10])
        inside = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
        ticks = [0 if abs(tick) < 1e-9 * (high - low) else tick for tick in inside]
        widths = [(len(_tick_label(tick)) + 1.5) / CHARACTERS_PER_INCH for tick in ticks]
        needed = max(widths, default=0) if side == "x" else 0.22
        if len(ticks) < 3 or inches * (ticks[1] - ticks[0]) / (high - low) >= needed:
            break
    else:
        ticks = [0 if 0 in ticks[1:-1] else ticks[0], ticks[-1]]  # Two at least, to give a scale.
    axis.set_ticks(ticks, [_tick_label(tick) for tick in ticks])
    if side == "x":
        _keep_labels_inside(axes, inches)


def ratio_ticks(axes: Axes, low: float, high: float) -> None:
    """Round ratios, on an axis of their logarithms."""
    ends = np.exp(np.clip([low, high], -300, 300))
    if ends[1] < 5 * ends[0]:
        candidates = MaxNLocator(MOST_TICKS, steps=[1, 2, 5, 10]).tick_values(*ends)
    else:
        multiples = (1, 2, 5) if ends[1] < 500 * ends[0] else (1,)
        candidates = LogLocator(subs=multiples, numticks=MOST_TICKS).tick_values(*ends)
    ratios, room = [1.0], (high - low) / 14
    for ratio in candidates:
        if ends[0] < ratio < ends[1] and np.abs(np.log(ratio) - np.log(ratios)).min() > room:
            ratios.append(ratio)
    axes.set_xticks(np.log(ratios), [significant(ratio) for ratio in ratios])


def _keep_labels_inside(axes: Axes, inches: float) -> None:
    """Align a label near an end of the axis inward, or it would run into the next panel's."""
    low, high = axes.get_xlim()
    for tick, label in zip(axes.get_xticks(), axes.get_xticklabels(), strict=True):
        place = inches * (tick - low) / (high - low)
        if min(place, inches - place) < len(label.get_text()) / CHARACTERS_PER_INCH / 2 - OVERHANG:
            label.set_horizontalalignment("left" if place < inches / 2 else "right")


def _tick_label(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        text = f"{value:.10g}"
    else:
        mantissa, exponent = f"{value:.9e}".split("e")
        text = f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"
    return text.replace("-", "\N{MINUS SIGN}")
