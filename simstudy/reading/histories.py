"""Check each person's periods, and turn a long file into a row for each person."""

from dataclasses import replace

import numpy as np

from simstudy.core.data import Bools, Floats, Ints, Table
from simstudy.core.errors import InputError
from simstudy.periods.timeline import Timeline
from simstudy.reading.cohort import Cohort


def widened(cohort: Cohort, timeline: Timeline, person: str, period: str) -> tuple[Cohort, Ints]:
    """A row for each person, in order of first appearance; and each person's line in each period.

    That line is -1 for a period without a row.
    """
    table, lines = cohort.table, cohort.lines

    def refuse(rows: Bools, problem: str) -> None:
        if rows.any():
            raise InputError(f"{cohort.place(lines[rows.argmax()])}: {problem}")

    refuse(np.isnan(table[person]), f"{person} is missing, so the row belongs to no one.")
    start = 0 if (table[period] == 0).any() else 1
    last = start + timeline.count - 1
    refuse(
        ~np.isin(table[period], np.arange(start, last + 1)),
        f"{period} must be a whole number from {start} to {last}. Raise `periods.count`, or leave "
        "such rows out with `filter`.",
    )
    _, firsts, people = np.unique(table[person], return_index=True, return_inverse=True)
    people, firsts = np.argsort(np.argsort(firsts))[people], np.sort(firsts)
    periods = table[period].astype(np.intp) - start
    is_repeat = np.ones(table.n, dtype=bool)
    is_repeat[np.unique(people * timeline.count + periods, return_index=True)[1]] = False
    refuse(is_repeat, f"this person already has a row for this {period}. Keep one.")

    def by_period(values: Floats | Ints, absent: float) -> Floats:
        wide = np.full((timeline.count, len(firsts)), absent, dtype=float)
        wide[periods, people] = values
        return wide

    columns, levels = dict[str, Floats](), dict(table.levels)
    for name, values in table.columns.items():
        if name in timeline.varying:
            columns |= zip(timeline.columns(name), by_period(values, np.nan), strict=True)
            if name in levels:
                levels |= dict.fromkeys(timeline.columns(name), levels.pop(name))
        elif name != period:
            wide = by_period(values, np.nan)
            columns[name] = wide[np.isnan(wide).argmin(axis=0), np.arange(len(firsts))]
            refuse(
                ~np.isnan(values) & (values != columns[name][people]),
                f"{name} differs from this person's earlier rows. List it in `periods.varying`, "
                "or correct it.",
            )
    note = f"Read {table.n:,} rows as the periods of {len(firsts):,} people."
    of_people = replace(
        cohort,
        table=Table(columns, np.arange(len(firsts)), levels),
        lines=lines[firsts],
        rows_read=len(firsts),
        notes=(*cohort.notes, note),
        origins={},
    )
    return of_people, by_period(lines, -1).astype(np.intp)


def check_histories(cohort: Cohort, timeline: Timeline, lines: Ints, may_lack: bool) -> None:
    """Refuse anyone who lacks a value before their event or censoring, or has one after it.

    `lines` has each person's line in each period. With `may_lack`, a row may have missing values.
    """
    table = cohort.table
    ends, order = timeline.first_one(table, timeline.endings), list(timeline.positions)

    def refuse(rows: Bools, column: str, problem: str) -> None:
        if rows.any():
            row = int(rows.argmax())
            own = lines[: timeline.period_of(column), row]
            line = own[own >= 0][-1] if (own >= 0).any() else lines[:, row].max()
            ending = order[min(ends[row], len(order) - 1)]
            others = f" {rows.sum() - 1:,} more have the same fault." if rows.sum() > 1 else ""
            raise InputError(f"{cohort.place(line)}: {problem.replace('{ending}', ending)}{others}")

    remedy = "If follow-up ended, mark that with a 1 in the column that `censored` names."
    or_drop = "To leave such people out, add `missing: drop`."
    for column in (*timeline.endings, *timeline.columns(timeline.treatment)):
        is_other = ~np.isin(table[column], (0, 1)) & ~np.isnan(table[column])
        refuse(is_other, column, f"{column} must be 0 or 1.")
    for column in (name for name in order if name in table.columns):
        position, number = timeline.position(column), timeline.period_of(column)
        followed, absent = ends >= position, np.isnan(table[column])
        no_row = f"this person has no row for period {number} of {timeline.count}."
        refuse(followed & (lines[number - 1] < 0), column, f"{no_row} {remedy}")
        if not may_lack:
            refuse(followed & absent, column, f"{column} is missing. {remedy} {or_drop}")
        refuse(
            ~followed & ~absent & ~_says_nothing_new(table[column], column, ends, timeline),
            column,
            f"{column} has a value, though follow-up ended at {{ending}}. Leave it empty, or check "
            "the order of `periods.varying`.",
        )


def _says_nothing_new(values: Floats, column: str, ends: Ints, timeline: Timeline) -> Bools:
    """What ended follow-up may stay 1, and the other ending may be 0 in that same period."""
    if column not in timeline.endings:
        return np.zeros(len(ends), dtype=bool)
    period, place = np.divmod(ends, len(timeline.varying))
    own_period, own_place = divmod(timeline.position(column), len(timeline.varying))
    is_other_at_zero = (values == 0) & (period == own_period)
    return np.asarray(np.where(place == own_place, values == 1, is_other_at_zero))
