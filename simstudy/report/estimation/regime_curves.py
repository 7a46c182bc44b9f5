"""Each regime's risk by the end of each period in `at`."""

from collections.abc import Sequence

import numpy as np

from simstudy.analysis.analyse import Result
from simstudy.config.requests import Listed
from simstudy.core.data import Data
from simstudy.inference.intervals import quantile
from simstudy.report.estimation.follow_up import Curve, curve_title
from simstudy.study.results import Manifest


def regime_curves(
    results: Sequence[Result],
    entries: Sequence[Listed],
    samples: Sequence[Sequence[Data]],
    manifest: Manifest,
) -> list[Curve]:
    """Curves from the means behind the contrasts. Each period is estimated apart, so may dip."""
    first_lines: dict[object, int] = {}
    points: dict[tuple[int, int], dict[float, tuple[float, float]]] = {}
    for position, (entry, result) in enumerate(zip(entries, results, strict=True)):
        estimand, found = entry.request.estimand, result.pooled
        if estimand.at and found and found.means and "mean_ses" in found.details:
            line = first_lines.setdefault((entry.scenario, entry.name, estimand.subgroup), position)
            by_arm = zip(estimand.arms, found.means, found.details["mean_ses"], strict=True)
            for arm, risk, se in by_arm:
                points.setdefault((line, arm), {})[estimand.at] = risk, se
    curves = []
    for (line, arm), own in points.items():
        time, risk, se = np.array([(at, *own[at]) for at in sorted(own)]).T
        reach = quantile(manifest.level) * se
        title = curve_title(entries[line], manifest.lines[line], manifest)
        limits = (risk - reach).clip(0, 1), (risk + reach).clip(0, 1)
        curves.append(Curve(line, title, "all", samples[line][0], arm, time, risk, se, *limits))
    return curves
