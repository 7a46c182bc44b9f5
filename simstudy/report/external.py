"""A long table of estimates from other software, as the results of a study."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simstudy.config.grid import CellValue
from simstudy.core.data import Floats
from simstudy.core.errors import InputError
from simstudy.report.external_columns import (
    GRID,
    OURS,
    Source,
    as_text,
    checked_values,
    find_columns,
    named_column,
    plain,
)
from simstudy.report.grid_keys import FEW_VALUES, GridKeys, combination_codes, infer_grid_keys
from simstudy.report.layout import ONLY_SCENARIO
from simstudy.report.segments import Indices
from simstudy.report.spreadsheet import NUMBER
from simstudy.study.results import Line, Manifest, Results, Truth

NAME_THE_GRID = f"--column {GRID}=NAME,NAME"


def results_from_frame(frame: pd.DataFrame, name: str, renames: Mapping[str, str]) -> Results:
    """Read another program's estimates as a study's results.

    `renames` maps our column names to theirs, and `grid` to a comma-separated list of keys.
    """
    source = find_columns(frame.rename(columns=str), name, renames)
    if frame.empty:
        raise InputError(f"{source.name}: there are no rows of estimates below the header.")
    names = {
        "scenario": source.texts("scenario", ONLY_SCENARIO),
        "estimator": source.texts("estimator"),
    }
    for ours, texts in names.items():
        source.refuse(texts == "", ours, f"the cell is empty. Name the {ours} in every row.")
    values, replication = checked_values(source), _replications(source)
    line = combination_codes(*map(_codes, names.values()))
    grid = _grid_keys(source, renames, line, replication)
    grid = _split_by_truth(source, renames, grid, line, values["truth"].to_numpy(), replication)
    cells = {_key_name(key): _cell_values(source.frame[key]) for key in grid.chosen}
    line = combination_codes(line, *map(_codes, cells.values()))
    if replication is None:
        replication = np.array(pd.Series(line).groupby(line).cumcount() + 1, dtype=np.intp)
    _refuse_repeats(source, combination_codes(line, _codes(replication)))
    rows = pd.DataFrame({**cells, **names, "replication": replication}).join(values)
    lines, truths, varies = _lines(source, rows, line, list(cells))
    manifest = Manifest(
        name=name,
        title=name,
        notes=_notes(source, grid),
        replications=int(np.bincount(line).max()),
        lines=lines,
        truths=truths,
    )
    rows = rows.sort_values([*cells, *names, "replication"], ignore_index=True)
    return Results(manifest, rows if varies else rows.drop(columns="truth"))


def _codes(values: "pd.Series[Any] | NDArray[Any]") -> Indices:
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0], dtype=np.intp)


def _replications(source: Source) -> Indices | None:
    """Each row's replication. Labels are numbered in order of first appearance."""
    if "replication" not in source.theirs:
        return None
    texts = source.texts("replication")
    source.refuse(texts == "", "replication", "the cell is empty. Number every row.")
    codes, distinct = pd.factorize(texts)
    if all(text.isdecimal() and len(text) < 19 for text in distinct):
        return np.array([int(text) for text in distinct], dtype=np.intp)[codes]
    return codes + 1


def _grid_keys(
    source: Source, renames: Mapping[str, str], line: Indices, replication: Indices | None
) -> GridKeys:
    for ours, listed in renames.items():
        if plain(ours) == GRID:
            keys = [named_column(source, key.strip()) for key in listed.split(",") if key.strip()]
            return GridKeys(list(dict.fromkeys(keys)), [])
    # A column with one of our names is here only because the user set it aside.
    others = {
        str(header): _codes(column)
        for header, column in source.frame.items()
        if header not in source.theirs.values() and plain(header) not in set(OURS) - {"df"}
    }
    return infer_grid_keys(line, None if replication is None else _codes(replication), others)


def _split_by_truth(
    source: Source,
    renames: Mapping[str, str],
    grid: GridKeys,
    line: Indices,
    truth: Floats,
    replication: Indices | None,
) -> GridKeys:
    """Add a key where rows with different truths are separate designs, and not draws of one.

    They are if they share a replication, or come in blocks or in groups of one size.
    """
    if GRID in map(plain, renames):
        return grid
    line = combination_codes(line, *(_codes(source.frame[key]) for key in grid.chosen))
    known = pd.Series(truth).groupby(line).ffill().groupby(line).bfill()  # a failure may have none
    group = combination_codes(line, _codes(known))
    sizes, lines = np.bincount(group), line.max() + 1
    if len(sizes) == lines or 2 * len(sizes) > len(line):
        return grid
    alike = (
        key
        for key in grid.doubtful
        if (combination_codes(line, _codes(source.frame[key])) == group).all()
    )
    key = next(alike, source.theirs["truth"])
    if replication is not None:
        separate = combination_codes(line, _codes(replication)).max() + 1 < len(line)
    else:
        blocks = np.count_nonzero(np.diff(group[np.argsort(line, kind="stable")])) + 1
        separate = blocks == len(sizes) or sizes.min() == sizes.max()
        if not separate and len(sizes) < FEW_VALUES * lines:
            raise InputError(
                f"{source.name}: an estimator has rows with a few different truths. If each is a "
                f"design of its own, add --column {GRID}={','.join([*grid.chosen, key])}. If the "
                f"truth is drawn in each replicate, add --column {GRID}={','.join(grid.chosen)}"
            )
    if not separate:
        return grid
    return GridKeys([*grid.chosen, key], [each for each in grid.doubtful if each != key])


def _key_name(header: str) -> str:
    return f"grid_{header}" if header in OURS else as_text(header)


def _cell_values(column: "pd.Series[Any]") -> NDArray[Any]:
    """Numbers if every cell is one, and otherwise text."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = ["NA" if pd.isna(value) or value == "" else as_text(value) for value in distinct]
    if all(NUMBER.fullmatch(text) for text in texts):
        return np.asarray(pd.to_numeric(texts))[codes]
    return np.array(texts, dtype=object)[codes]


def _refuse_repeats(source: Source, key: Indices) -> None:
    repeated = pd.Index(key).duplicated()
    if repeated.any():
        second = int(repeated.argmax())
        first = int((key == key[second]).argmax())
        raise InputError(
            f"{source.name}: {source.place(first)} and {source.place(second)} have the same "
            f"scenario, estimator and replication (column '{source.theirs['replication']}'). "
            f"Remove one, or name the columns that tell them apart with {NAME_THE_GRID}."
        )


def _lines(
    source: Source, rows: pd.DataFrame, line: Indices, keys: Sequence[str]
) -> tuple[tuple[Line, ...], dict[str, Truth], bool]:
    """The lines, their truths, and whether the truth varies within any of them."""
    truth = rows["truth"].groupby(line).agg(["min", "max", "mean"])
    source.refuse(truth["min"].isna().to_numpy()[line], "truth", "the true value is missing.")
    constant = truth["min"] == truth["max"]
    heads = rows.iloc[np.unique(line, return_index=True)[1]]
    heads = heads.assign(truth=truth["min"].where(constant, truth["mean"]).to_numpy())
    # Numbers ascend; names keep the file's order.
    ranks = [
        heads[key].to_numpy() if heads[key].dtype.kind in "iuf" else _codes(heads[key])
        for key in (*keys, "scenario", "estimator")
    ]
    lines, truths = [], {}
    for head in heads.iloc[np.lexsort(ranks[::-1])].to_dict("records"):
        cell: dict[str, CellValue] = {key: head[key] for key in keys}
        estimator, truth_key = head["estimator"], repr(head["truth"])
        truths[truth_key] = Truth(value=head["truth"])
        lines.append(
            Line(
                cell=cell,
                scenario=head["scenario"],
                estimator=estimator,
                label=estimator,
                truth_key=truth_key,
            )
        )
    return tuple(lines), truths, not constant.all()


def _notes(source: Source, grid: GridKeys) -> tuple[str, ...]:
    notes = []
    if grid.doubtful:
        notes.append(
            f"Rows are pooled over {', '.join(grid.doubtful)}. To report by the values of "
            f"columns, list them all in {NAME_THE_GRID}."
        )
    if "df" in source.theirs:
        notes.append("Intervals use t on the column 'df'. To ignore that, add --column df=")
    if plain(low := source.theirs.get("ci_low", "ci_low")) != "ci_low":
        notes.append(f"Intervals run from '{low}' to '{source.theirs['ci_high']}'.")
    if not {"se", "ci_low"} & set(source.theirs):
        notes.append("There is no column 'se', so no coverage. Name one with --column se=THEIRS.")
    return tuple(notes)
