"""Solve a cell's unknown parameters, on the same random numbers at every trial value."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from simstudy.config.load import CellConfig
from simstudy.config.unknowns import TRUTH, Equation, Statistic
from simstudy.core.data import Floats, Table
from simstudy.core.errors import InputError, SettingError, located
from simstudy.core.seeds import digest
from simstudy.core.threads import one_thread
from simstudy.formula.syntax import Name
from simstudy.generating.draw import Draw
from simstudy.generating.process import Process
from simstudy.generating.roots import Residuals, System, roots
from simstudy.study import truth
from simstudy.study.results import Solution

REVISION = 1
ROUGH_ROWS = 50_000
DIGITS, NEGLIGIBLE = 7, 1e-10
"""A solution is rounded, so that every machine finds the same one."""

WithSe = tuple[float, float]
"""A value and its Monte Carlo SE."""


@dataclass(frozen=True)
class Problem:
    """The equations for one cell's unknown parameters.

    `build` gives a cell's process, and the target that `truth` stands for in it.
    """

    cell: CellConfig
    build: Callable[[CellConfig], tuple[Process, truth.TruthTarget]]

    @property
    def key(self) -> str:
        """A key shared by cells with the same solution, such as those that differ only in n."""
        process, target = self.build(self.cell)
        equations = self.cell.equations
        # A parameter may enter by a product with an unknown that starts at 0, and leave no trace.
        moved = {name: each.start * 1.01 + 1e-6 for name, each in self.cell.unknowns.items()}
        return digest(
            [
                *(REVISION, process.content(), process.fixed_size, self._rows),
                self.build(self.cell.with_parameters(moved))[0].content(),
                {name: each.start for name, each in self.cell.unknowns.items()},
                [repr((each.difference.tree, each.statistics)) for each in equations],
                target.key if any(each.needs_truth for each in equations) else None,
            ]
        )

    def solve(self) -> dict[str, float]:
        start = {name: each.start for name, each in self.cell.unknowns.items()}
        rough_rows = min(ROUGH_ROWS, self._rows)
        with one_thread():
            self._residuals(start, rough_rows)  # any error here is the config's, and not a trial's
            rough, fine = self._system(rough_rows), self._system(self._rows)
            found = roots(rough, fine, list(start.values()), math.sqrt(self._rows / rough_rows))
        if found is None:
            raise SettingError(self._no_solution(), "parameters", next(iter(start)), "solve")
        rounded = (float(f"{x:.{DIGITS}g}") if abs(x) > NEGLIGIBLE else 0.0 for x in found)
        return dict(zip(start, rounded, strict=True))

    @property
    def _rows(self) -> int:
        return self.cell.config.truth.draws or truth.MOST_ROWS

    def _system(self, rows: int) -> System:
        @cache
        def at(*values: float) -> Residuals:
            try:
                return self._residuals(dict(zip(self.cell.unknowns, values, strict=True)), rows)
            except InputError:  # such as a rate below 0
                return Residuals(*np.full((2, len(values)), math.nan))

        return lambda values: at(*values.tolist())

    def _residuals(self, values: Mapping[str, float], rows: int) -> Residuals:
        cell = self.cell.with_parameters(values)
        process, target = self.build(cell)
        equations, known = cell.equations, {}
        for name, equation in zip(cell.unknowns, equations, strict=True):
            with located("parameters", name, "solve"):
                for statistic in equation.statistics.values():
                    columns = [*process.given, *process.generate.variables]
                    statistic.of.check_names(columns, cell.config.parameters)
        if statistics := {key: each for one in equations for key, each in one.statistics.items()}:
            known = _statistics(statistics, process, rows)
        if any(equation.needs_truth for equation in equations):
            known[TRUTH] = _truth(target, rows)
        return Residuals(*np.array([_difference(each, known) for each in equations]).T)

    def _no_solution(self) -> str:
        unknowns = self.cell.unknowns
        wanted = " and ".join(each.solve for each in unknowns.values())
        return (
            f"no value of {' and '.join(unknowns)} was found that gives {wanted}. Check that this "
            "can be reached, and that each parameter moves its own equation. If so, give a "
            "`start` near the answer."
        )


def solution_of(cell: CellConfig, key: str, values: Mapping[str, float]) -> Solution:
    equations = {name: each.solve for name, each in cell.unknowns.items()}
    return Solution(key=key, cell=cell.data_values, equations=equations, values=dict(values))


def with_solution(cell: CellConfig, values: Mapping[str, float]) -> CellConfig:
    """The cell with its solved parameters in place.

    A truth that was solved for is then computed on the same rows, so comes out as asked.
    """
    solved = cell.with_parameters(values)
    options = solved.config.truth
    if options.draws or not any(equation.needs_truth for equation in solved.equations):
        return solved
    options = options.model_copy(update={"draws": truth.MOST_ROWS})
    return replace(solved, config=solved.config.model_copy(update={"truth": options}))


def _truth(target: truth.TruthTarget, rows: int) -> WithSe:
    (found,) = truth.compute(
        [replace(target, options=target.options.model_copy(update={"draws": rows}))]
    )
    if not target.estimand.is_ratio:
        return found.value, found.mcse
    return math.exp(found.value), math.exp(found.value) * found.mcse


def _statistics(wanted: Mapping[str, Statistic], process: Process, rows: int) -> dict[str, WithSe]:
    process = process.with_only(name for each in wanted.values() for name in each.of.names)
    size = truth.rows_a_draw(process, rows)
    parts: dict[str, list[Floats]] = {key: [] for key in wanted}
    for number in range(math.ceil(rows / size)):
        draw = truth.numbered_draw(process, number, size)
        for key, statistic in wanted.items():
            parts[key].append(_values(statistic, draw))
    return {key: _summary(wanted[key].function, np.concatenate(parts[key])) for key in wanted}


def _values(statistic: Statistic, draw: Draw) -> Floats:
    """The values in each row behind a statistic.

    For a variable's mean these are its expectations, which are smooth in the parameters.
    """
    tree = statistic.of.tree
    if (
        statistic.function == "mean"
        and isinstance(tree, Name)
        and tree.name not in draw.table.levels
    ):
        return draw.mean_of(tree.name)
    return statistic.of.column(draw.table).astype(float)


@np.errstate(all="ignore")
def _summary(function: str, values: Floats) -> WithSe:
    terms = values if function == "mean" else (values - values.mean()) ** 2
    value, se = terms.mean(), terms.std() / math.sqrt(len(terms))
    if function == "sd":
        value, se = np.sqrt(value), np.nan_to_num(se / (2 * np.sqrt(value)))
    return float(value), float(se)


def _difference(equation: Equation, known: Mapping[str, WithSe]) -> WithSe:
    """An equation's left side less its right, with an SE by the delta method."""
    values, ses = np.array(list(known.values())).reshape(-1, 2).T
    moved = values[:, None] + np.column_stack([0 * ses, np.diag(ses)])
    table = Table(dict(zip(known, moved, strict=True)), np.arange(len(known) + 1))
    value, *others = equation.difference.column(table)
    return float(value), math.hypot(*(other - value for other in others))
