"""The config's `generate` block: the settings of a data-generating process."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import groupby
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from simstudy.core.code import CodeSetting
from simstudy.core.errors import InputError, SettingError, located, unknown
from simstudy.core.settings import Count, Method
from simstudy.formula.expression import parameters_in
from simstudy.generating.clusters import Clusters
from simstudy.generating.copula import Copula, Correlation
from simstudy.generating.distributions import AnyVariable
from simstudy.generating.families import family_names, members
from simstudy.generating.sampling import Sample
from simstudy.generating.variable import Variable

MOST_VARIABLES = 2000


class Generate(Method):
    clusters: Clusters | None = None
    """Puts the rows into clusters."""
    n: Annotated[Count, Field(ge=2, default=None, validate_default=True)]
    """The rows in each data set. It is required, unless the clusters' count and size decide it."""
    function: CodeSetting | None = None
    """The user's own `function(rng, n, **parameters)`, whose columns `variables` may use."""
    variables: dict[str, AnyVariable] = Field(default_factory=dict, max_length=MOST_VARIABLES)
    """By name, in the order drawn. A key such as `X1..X10` or `cost, qaly` names several."""
    correlation: Correlation | None = None
    """Correlates variables that are written apart."""
    sample: Sample | None = None
    """Takes a fixed number of rows from each level of a variable."""

    @field_validator("n", mode="before")
    @classmethod
    def _given_or_from_clusters(cls, given: Any, info: ValidationInfo) -> Any:
        if given is None and (clusters := info.data.get("clusters")):
            given = clusters.total()
        if given is None:
            raise InputError("this is required. Add `n: ...`.")
        return given

    @field_validator("variables", mode="wrap")
    @classmethod
    def _families_spelt_out(cls, given: Any, validate: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, Mapping):
            return validate(given)

        def one(key: str, options: Any) -> Variable:
            return validate({key: options})[key]  # type: ignore[no-any-return]

        variables: dict[str, Variable] = {}
        for key, options in given.items():
            with located(key):
                names = family_names(key, parameters_in(info))
                if len(variables) + len(names) > MOST_VARIABLES:
                    raise InputError(f"a study may have {MOST_VARIABLES:,} variables at most.")
                if names == [key] or not isinstance(options, Mapping):
                    found = [one(key, options)] * len(names)
                else:
                    found = members(names, options, parameters_in(info), partial(one, key))
                for name, variable in zip(names, found, strict=True):
                    if name in variables:
                        raise InputError(f"{name} is defined twice. Keep one.")
                    variables[name] = variable
        return variables

    @model_validator(mode="after")
    def _a_possible_design(self) -> Self:
        if self.clusters:
            with located("clusters"):
                self.clusters.count_in(self.n)
        if self.sample and (self.function or self.is_grouped):
            raise SettingError(
                "this picks single rows, so cannot go with `clusters`, `per` or a `function`. "
                "For arms of fixed sizes, use `distribution: allocation`.",
                "sample",
            )
        return self

    @property
    def is_grouped(self) -> bool:
        """Whether rows fall into groups, so that the design depends on `n`."""
        return bool(self.clusters) or any(variable.per for variable in self.variables.values())

    def copulas(self) -> list[Copula]:
        found = [self.correlation.copula] if self.correlation else []
        found += filter(None, (variable.correlation for variable in self.variables.values()))
        return list(dict.fromkeys(found))

    def behind(self, names: Iterable[str]) -> set[str]:
        """These names, and those of every variable and column that they depend on."""
        found = set(names)
        for name, variable in reversed(self.variables.items()):
            if name in found:
                found.update(variable.inputs())
        return found

    def check_names(self, given: Collection[str], parameters: Collection[str]) -> None:
        """Refuse an expression that uses more than `given` columns and the variables above it."""
        known, read = dict.fromkeys(given), set[str]()
        for name, variable in self.variables.items():
            if name in parameters:
                raise SettingError("a parameter has this name too. Rename one.", "variables", name)
            for place, expression in variable.expressions().items():
                with located("variables", name, *place):
                    for later in expression.names:
                        if later in self.variables and later not in known:
                            raise InputError(f"{later} is not drawn yet. Define it above {name}.")
                    expression.check_names(known, parameters)
                read.update(expression.names)
            if name in read:  # the truth redraws variables, and needs what they were drawn from
                problem = f"this would replace the column {name}, which is in use. Rename it."
                raise SettingError(problem, "variables", name)
            known[name] = None
        self._check_extras(known, parameters)
        self._check_copulas()

    def _check_extras(self, known: Collection[str], parameters: Collection[str]) -> None:
        for name, variable in self.variables.items():
            if variable.missing is not None:
                with located("variables", name, "missing"):
                    variable.missing.check_names(known, parameters)
        for name in self.clusters.columns if self.clusters else ():
            if name in self.variables or name in parameters:
                raise SettingError(f"{name} has another meaning already. Rename one.", "clusters")
        if self.sample and self.sample.by not in known:
            raise SettingError(unknown("variable", self.sample.by, known), "sample", "by")

    def _check_copulas(self) -> None:
        names = self.correlation.variables if self.correlation else ()
        for index, name in enumerate(names):
            with located("correlation", "variables", index):
                if name not in self.variables:
                    raise InputError(unknown("variable", name, self.variables))
                if self.variables[name].correlation:
                    raise InputError(f"{name} has a correlation of its own. Keep one.")
                if self.variables[name].per != self.variables[names[0]].per:
                    raise InputError(
                        f"to be correlated, {names[0]} and {name} need the same `per`."
                    )

    def equations(self) -> list[str]:
        """Every distribution with all its parameters. Members of a family share a line."""
        lines = [self.clusters.equation(self.n)] if self.clusters else []
        for _, family in groupby(self.variables, key=lambda name: id(self.variables[name])):
            names = list(family)
            lines.append(self.variables[names[0]].equation(", ".join(names)))
        lines += [line for copula in self.copulas() for line in copula.equations()]
        return lines + ([self.sample.equation(self.n)] if self.sample else [])
