"""A part of a study, to report on its own."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from simstudy.config.grid import CellValue, cell_value
from simstudy.core.errors import InputError, unknown
from simstudy.report.layout import value_text
from simstudy.report.replicates import line_of_each_row
from simstudy.study.results import Results


def select(
    results: Results,
    *,
    scenarios: Collection[str] | None = None,
    estimators: Collection[str] | None = None,
    where: Mapping[str, Collection[object]] | None = None,
) -> Results:
    """The lines with these names, and with any of these values of each key. None keeps all."""
    manifest = results.manifest
    keyed = [
        {**line.cell, "scenario": line.scenario, "estimator": line.estimator}
        for line in manifest.lines
    ]
    wanted: dict[str, set[CellValue]] = {}
    asked = [("scenario", scenarios), ("estimator", estimators), *(where or {}).items()]
    for key, values in ((key, values) for key, values in asked if values):
        known = {_comparable(line[key]): value_text(line[key]) for line in keyed if key in line}
        if not known:
            keys = [*manifest.grid_keys, "scenario", "estimator"]
            raise InputError(f"{manifest.name}: {unknown('key', key, keys)}")
        for value in values:
            if _comparable(value) not in known:
                kind = f"value of {key}" if key in manifest.grid_keys else key
                raise InputError(f"{manifest.name}: {unknown(kind, str(value), known.values())}")
        wanted.setdefault(key, set()).update(map(_comparable, values))

    def fits(row: Mapping[str, object], lacking: bool) -> bool:
        """Whether a row has the wanted values. `lacking` is the answer for a key that it lacks."""
        return all(
            _comparable(row[key]) in values if row.get(key, "") != "" else lacking
            for key, values in wanted.items()
        )

    kept = [index for index, line in enumerate(keyed) if fits(line, lacking=False)]
    if not kept:
        problem = (
            "no line has all those values"
            if where
            else "none of those estimators is in those scenarios"
        )
        raise InputError(f"{manifest.name}: {problem}.")
    published = tuple(
        row
        for row in manifest.published
        if fits({key: row.get(key.casefold(), "") for key in wanted}, lacking=True)
    )
    solutions = tuple(each for each in manifest.solutions if fits(each.cell, lacking=True))
    return with_lines(results, kept, published=published, solutions=solutions)


def _comparable(value: object) -> CellValue:
    return cell_value(str(value).strip())


def _tests_of(tests: pd.DataFrame | None, kept: Sequence[int]) -> pd.DataFrame | None:
    """The tests of interaction that belong to the kept lines, with those lines renumbered."""
    if tests is None or (own := tests[tests["line"].isin(kept)]).empty:
        return None
    position = {old: new for new, old in enumerate(kept)}
    return own.assign(line=own["line"].map(position)).reset_index(drop=True)


def with_lines(results: Results, kept: Sequence[int], **changes: object) -> Results:
    """The lines at these positions, with any further changes to the manifest."""
    manifest = results.manifest
    update = {"lines": tuple(manifest.lines[k] for k in kept), **changes}
    rows = results.replicates[np.isin(line_of_each_row(results), kept)]
    manifest, rows = manifest.model_copy(update=update), rows.reset_index(drop=True)
    return Results(
        manifest,
        rows,
        diagnostics=results.diagnostics,
        interactions=_tests_of(results.interactions, kept),
        mean_risks=results.mean_risks,
    )
