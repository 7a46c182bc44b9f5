"""The commands that write something to start from. They import what they need when called."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simstudy.cli import options as shared
from simstudy.cli.display import say
from simstudy.core.errors import InputError
from simstudy.core.names import split_names


def init(
    name: Annotated[
        str | None,
        Argument(help="A shipped config, or a new name for a starter study.", metavar="[NAME]"),
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Write a plasmode study of this data file.")
    ] = None,
    treatment: Annotated[
        str | None, Option(metavar="COLUMN", help="The file's treatment, with two values.")
    ] = None,
    treated: Annotated[
        str | None, Option(metavar="LABEL", help="Its treated value, unless it is 1, yes or true.")
    ] = None,
    outcome: Annotated[str | None, Option(metavar="COLUMN", help="The file's outcome.")] = None,
    covariates: Annotated[
        list[str] | None,
        Option(metavar="A,B,C", help="Its covariates; * is any text.", show_default="all others"),
    ] = None,
    estimand: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="What you will estimate. Repeatable.", show_default="ate"),
    ] = None,
) -> None:
    """List the shipped configs, or write one here as NAME.yaml to edit."""
    from simstudy.api import init as api

    if data and treatment and outcome:
        from simstudy.api.init_plasmode import init_plasmode

        names = split_names(*covariates or ())
        written = init_plasmode(
            name or "plasmode",
            data,
            treatment,
            outcome,
            treated,
            names,
            estimands=split_names(*estimand or ()),
        )
    elif data or treatment or outcome or treated or covariates or estimand:
        raise InputError("a study of your own file needs --data, --treatment and --outcome.")
    elif name is None:
        titles = api.titles()
        for each, title in titles.items():
            print(f"{each:{max(map(len, titles))}}  {title}")
        say("Write one here with `simstudy init NAME`. Any other name gives a starter study.")
        return
    else:
        written = api.init(name)
    for note in written.notes:
        say(note)
    print(f"Wrote {', '.join(map(str, written.files))}. Run it with: {written.command}")


def synthetic(
    out: shared.RequiredOut,
    rows: Annotated[
        int, Option(parser=shared.count, metavar="N", help="Patients, up to 632201.")
    ] = 50_000,
    covariates: Annotated[int, Option(metavar="N", help="Up to 637.")] = 100,
    negative_controls: Annotated[int, Option(metavar="N", help="Up to 99.")] = 69,
    seed: Annotated[int, Option(metavar="N", help="Each gives another cohort.")] = 1,
    parquet: Annotated[bool, Option("--parquet", help="Write Parquet, not CSV.")] = False,
) -> None:
    """Write the synthetic stand-in cohort and its prescriptions to files."""
    from simstudy.api.synthetic import write_synthetic
    from simstudy.generating.synthetic import LABEL

    sizes = {"rows": rows, "covariates": covariates, "negative_controls": negative_controls}
    paths = write_synthetic(out, as_parquet=parquet, seed=seed, **sizes)
    print(f"Wrote {' and '.join(map(str, paths))}. {LABEL}")
