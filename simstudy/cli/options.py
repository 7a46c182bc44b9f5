"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

MOST_DIGITS = 100


def whole_number(given: str | int) -> int:
    """An option's number, written in any way that a config allows, such as `1e4`."""
    if isinstance(given, int):  # a default
        return given
    from simstudy.core.settings import as_number

    number = as_number(given)
    if number is None or number.adjusted() > MOST_DIGITS or number != int(number):
        raise BadParameter(f"expected a whole number, such as 1000 or 1e3, not '{given}'.")
    return int(number)


def count(given: str | int) -> int:
    if (number := whole_number(given)) < 1:
        raise BadParameter(f"give 1 or more, not {given}.")
    return number


Config = Annotated[str, Argument(metavar="CONFIG", help="A YAML file, or a shipped config's name.")]
Replications = Annotated[
    int | None, Option(parser=whole_number, metavar="N", help="Instead of the config's number.")
]
Replication = Annotated[
    int, Option(parser=count, metavar="K", help="The replicate's number, from 1.")
]
Seed = Annotated[
    int | None, Option(parser=whole_number, metavar="N", help="Instead of the config's seed.")
]
Scenarios = Annotated[
    list[str] | None, Option("--scenario", metavar="NAME", help="Only this scenario. Repeatable.")
]
Estimators = Annotated[
    list[str] | None, Option("--estimator", metavar="NAME", help="Only this estimator. Repeatable.")
]
Overrides = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Change a setting, as in generate.n=500. Repeatable."
    ),
]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs", "-j", parser=count, metavar="N", help="Workers.", show_default="every usable CPU"
    ),
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The output folder.", show_default="results/<name>")
]
RequiredOut = Annotated[Path, Option(metavar="DIR", help="The output folder.")]
Figures = Annotated[bool, Option(help="Draw the figures.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="No progress or notes.")]
