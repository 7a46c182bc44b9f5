"""Negative controls as further requests, which share the main outcome's fits and matched sets."""

from collections.abc import Sequence
from dataclasses import replace

from simstudy.analysis.analyse import Result
from simstudy.config.requests import Request
from simstudy.core.data import Data, Table
from simstudy.estimands.outcome import Outcome


def control_requests(request: Request, controls: Sequence[Outcome]) -> list[Request]:
    return [replace(request, estimand=replace(request.estimand, outcome=each)) for each in controls]


def with_controls(data: Data, cohort: Table, controls: Sequence[Outcome]) -> Data:
    """Add the negative controls' columns to completed data.

    They are added last, so that they do not affect which rows are dropped or what is imputed.
    """
    rows = slice(None) if data.n == cohort.n else data.ids  # a slice copies nothing
    columns = {name: cohort[name][rows] for control in controls for name in control.columns}
    return replace(data, columns=columns | dict(data.columns))


def by_control(results: Sequence[Result], controls: Sequence[Outcome]) -> list[dict[str, Result]]:
    """Split the results of `control_requests` into a dict, by control, for each request."""
    names = [control.main for control in controls]
    starts = range(0, len(results), len(names) or 1)
    return [dict(zip(names, results[at : at + len(names)], strict=True)) for at in starts]
