"""The roles that columns take on through `derive`."""

from collections.abc import Iterable, Sequence

from simstudy.config.model import Config
from simstudy.core.errors import SettingError
from simstudy.reading import derived
from simstudy.reading.cohort import derived_from
from simstudy.reading.sheet import Header


def relatives(config: Config, columns: Sequence[str], names: Iterable[str]) -> list[str]:
    """The other columns that `names` are derived from, and all that are derived from either."""
    if config.data is None or not config.data.derive:
        return []
    known, sources = Header("the table", columns), derived_from(config.data, columns)
    own = {known.spelt(name) for name in names if name in known}
    roots = {root for name in own for root in sources.get(name, [name])}
    return [
        name
        for name in columns
        if name not in own and roots.intersection(sources.get(name, [name]))
    ]


def check_outcome_is_free(config: Config, columns: Sequence[str]) -> None:
    """Refuse covariates from which `derive` computes the outcome: no effect would be left."""
    if config.data is None:
        return
    known = Header("the table", columns)
    named = {known.spelt(name) for name in config.covariates if name in known}
    fixed_by = {name: [name] for name in named}
    for name, expression in config.data.derive.items():
        inputs = [known.spelt(each) for each in derived.inputs(expression, known) if each in known]
        if (name := known.spelt(name)) not in named:
            covariates = [fixed_by.get(each, []) for each in inputs]
            found = [covariate for each in covariates for covariate in each]
            fixed_by[name] = list(dict.fromkeys(found)) if all(covariates) else []
    drawn = config.generate.variables if config.generate else ()
    for outcome in config.outcome.columns:
        name = known.spelt(outcome) if outcome in known and outcome not in drawn else ""
        if name not in named and (found := fixed_by.get(name, [])):
            raise SettingError(
                f"`derive` computes the outcome {outcome} from {' and '.join(found)} alone, so "
                "adjusting would leave no effect. Remove what was measured after treatment.",
                "covariates",
            )
