"""Exposure that varies in time: from prescriptions to episodes, and on to start-stop rows."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Bools, Episodes, Floats, Ints
from simstudy.core.errors import InputError


@dataclass(frozen=True, eq=False)
class StartStop:
    """Stretches (start, stop] of follow-up, in each of which exposure is constant."""

    row: Ints
    """Whose stretch it is, as a position among the patients asked for."""
    start: Floats
    stop: Floats
    exposed: Bools
    final: Bools
    """Whether it ends the patient's follow-up, and so holds any event."""


def build_episodes(
    patients: Ints, days: Floats, gap: float = 90, supply: float | None = None, ever: bool = False
) -> Episodes:
    """Join each patient's prescriptions that are less than `gap` days apart.

    Patients are `Table.ids`. Days count from the start of that patient's follow-up, may be
    negative, and may come in any order or twice. An episode ends `supply` days after its last
    prescription: by default `gap`, when a refill could no longer continue it. With `ever`, a
    patient is exposed from the first prescription onward.
    """
    supply = gap if supply is None else supply
    if undated := np.count_nonzero(~np.isfinite(days)):
        raise InputError(f"{undated} of the prescriptions have no day. Date or remove them.")
    if ever:
        gap = supply = math.inf
    order = np.lexsort((days, patients))
    patients, days = patients[order], days[order].astype(float)
    opens = np.ones(len(days), dtype=bool)
    opens[1:] = (patients[1:] != patients[:-1]) | (np.diff(days) >= gap)
    closes = np.roll(opens, -1)
    return Episodes(patients[opens], days[opens], days[closes] + supply)


def start_stop(episodes: Episodes, ids: Ints, time: Floats) -> StartStop:
    """Split each follow-up (0, time] where exposure changes (Therneau and Grambsch 2000, ch. 3).

    An event on the very day that an episode begins counts as unexposed: the prescription may be
    its result. A patient with no prescription is unexposed throughout.

    If some follow-up ends on day 0, every patient also has the stretch (-1, 0], since all are at
    risk on that day. It is exposed if an episode began on or before it, and has not ended.
    """
    first, beyond = (np.searchsorted(episodes.ids, ids, side) for side in ("left", "right"))
    # With k episodes there are 2k + 1 stretches, of which the odd ones are exposed.
    counts = 2 * (beyond - first) + 1
    ends = counts.cumsum()
    row = np.repeat(np.arange(len(ids)), counts)
    step = np.arange(len(row)) - (ends - counts)[row]
    changes = np.append(np.column_stack([episodes.begin, episodes.end]), np.inf)
    stop = changes[2 * first[row] + step].clip(0, time[row])
    stop[ends - 1] = time
    start = np.where(step == 0, 0, np.roll(stop, 1))
    kept = np.flatnonzero(start < stop)
    row, stop = row[kept], stop[kept]
    start, exposed = start[kept], step[kept] & 1 == 1
    if (time == 0).any():
        firsts, everyone = row.searchsorted(np.arange(len(ids))), np.arange(len(ids))
        on_day_0 = np.isin(ids, episodes.ids[(episodes.begin <= 0) & (episodes.end >= 0)])
        row, exposed = np.insert(row, firsts, everyone), np.insert(exposed, firsts, on_day_0)
        start, stop = np.insert(start, firsts, -1), np.insert(stop, firsts, 0)
    return StartStop(row, start, stop, exposed, stop == time[row])
