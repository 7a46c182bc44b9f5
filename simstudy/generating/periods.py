"""Spell out the variables that are written once and drawn in each period."""

from collections.abc import Mapping
from typing import Any

from simstudy.core.errors import SettingError, located
from simstudy.formula.expression import Expression
from simstudy.formula.periods import Period
from simstudy.formula.syntax import Call, Name, Number, written
from simstudy.generating.copula import Copula
from simstudy.generating.discrete import Bernoulli
from simstudy.generating.generate import MOST_VARIABLES
from simstudy.generating.variable import Computed, Variable
from simstudy.periods.timeline import Timeline


def in_each_period(variables: Mapping[str, Variable], timeline: Timeline) -> dict[str, Variable]:
    """List the variables in the order drawn, with a copy of the varying ones for each period.

    Those below the varying ones are drawn once, as of the last period.
    """
    names = list(variables)
    places = [place for place, name in enumerate(names) if name in timeline.varying]
    _check(names, places, timeline)
    spelt = {name: variables[name] for name in names[: places[0]]}
    for number in range(1, timeline.count + 1):
        period = timeline.period(number)
        for name in timeline.varying:
            with located(name):
                variable = _in_period(variables[name], period)
                if name == timeline.outcome:
                    variable = _lasting(variable, period, name)
            spelt[period.column(name)] = variable
    for name in names[places[-1] + 1 :]:
        with located(name):
            spelt[name] = _in_period(variables[name], timeline.period(timeline.count))
    return spelt


def _check(names: list[str], places: list[int], timeline: Timeline) -> None:
    for name in timeline.varying:
        if name not in names:
            raise SettingError(f"{name} is among the `varying`, so must be drawn here. Add it.")
    for name in names[places[0] : places[-1]]:
        if name not in timeline.varying:
            raise SettingError(
                "this stands among the varying variables. List it in `periods.varying`, or move it "
                "above them or below them.",
                name,
            )
    for name in names:
        if name in timeline.positions and name != timeline.outcome:
            raise SettingError("a period's variable has this name too. Rename one.", name)
    if len(names) + (timeline.count - 1) * len(places) > MOST_VARIABLES:
        raise SettingError(f"a study may have {MOST_VARIABLES:,} variables, over all its periods.")


def _in_period(variable: Variable, period: Period) -> Variable:
    def spelt(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(spelt, value))
        return period.expression(value) if isinstance(value, Expression) else value

    options = {key: spelt(value) for key, value in variable if key in variable.model_fields_set}
    if variable.per:
        options["per"] = period.column(variable.per)
    if copula := variable.correlation:
        options["correlation"] = Copula.of([*map(period.column, copula.names)], copula.matrix)
    return variable.model_copy(update=options)


def _lasting(event: Variable, period: Period, name: str) -> Variable:
    """The event, which stays 1 once it has happened."""
    if not isinstance(event, Bernoulli | Computed):
        raise SettingError("an outcome that varies is an event: draw it as `bernoulli`.")
    if period.number == 1:
        return event
    key = "p" if isinstance(event, Bernoulli) else "value"
    earlier = period.tree(Call("lag", (Name(name),)))
    tree = Call("ifelse", (earlier, Number(1.0), getattr(event, key).tree))
    return event.model_copy(update={key: Expression(tree, written(tree))})
