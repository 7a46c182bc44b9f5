"""The `estimate` command. It imports what it needs when called, so that `--help` is instant."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from simstudy.cli import options as shared
from simstudy.cli.display import say, showing
from simstudy.core.garbage import lasting_imports
from simstudy.core.names import split_names

if TYPE_CHECKING:
    from simstudy.api.estimate import Estimation


def estimate(
    source: Annotated[
        str,
        Argument(
            metavar="CONFIG|DATAFILE",
            help="A YAML file or a shipped config's name; or a CSV, Excel, Stata or Parquet file.",
        ),
    ],
    treatment: Annotated[
        str | None, Option(metavar="COLUMN", help="The treatment: two values, or arms.")
    ] = None,
    treated: Annotated[
        str | None, Option(metavar="LABEL", help="Its treated value, unless it is 1, yes or true.")
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="LABEL", help="The arm that each other is compared with.")
    ] = None,
    outcome: Annotated[str | None, Option(metavar="COLUMN", help="The outcome.")] = None,
    time: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For a time to an event, how long each is followed."),
    ] = None,
    event: Annotated[
        str | None, Option(metavar="COLUMN", help="With --time: 1 for the event, 0 if censored.")
    ] = None,
    cause: Annotated[
        str | None, Option(metavar="CODE", help="With competing events, the one that is studied.")
    ] = None,
    at: Annotated[
        str | None, Option(metavar="T1,T2", help="With --time: when risks are compared.")
    ] = None,
    covariates: Annotated[
        list[str] | None, Option(metavar="A,B,C", help="The columns to adjust for.")
    ] = None,
    estimand: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="ate, att, risk_ratio, rmst, ... Repeatable.", show_default="ate"
        ),
    ] = None,
    population: Annotated[
        str | None,
        Option(metavar="NAME", help="all, treated, controls, overlap or matched."),
    ] = None,
    level: Annotated[
        str | None, Option(metavar="SHARE", help="The confidence level.", show_default="0.95")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="COLUMN", help="Groups of rows that are not independent.")
    ] = None,
    sampling_weights: Annotated[
        str | None, Option(metavar="COLUMN", help="A survey's weights.")
    ] = None,
    sampling_strata: Annotated[
        str | None, Option(metavar="COLUMN", help="A survey's strata.")
    ] = None,
    subgroups: Annotated[
        list[str] | None, Option(metavar="A,B", help="Repeat the analysis for each value of these.")
    ] = None,
    estimators: shared.Estimators = None,
    scenarios: shared.Scenarios = None,
    row_filter: Annotated[
        str | None, Option("--filter", metavar="TEST", help="Keep these rows, as in 'age >= 65'.")
    ] = None,
    missing: Annotated[
        str | None,
        Option(
            metavar="drop|weight|N",
            help="Drop incomplete rows, weight for a missing outcome, or impute N times.",
        ),
    ] = None,
    data: Annotated[
        str | None, Option(metavar="FILE", help="Instead of the config's data file.")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a setting, as in data.categorical=region. Repeatable.",
        ),
    ] = None,
    seed: shared.Seed = None,
    jobs: shared.Jobs = None,
    out: shared.Out = None,
    rows: Annotated[
        bool, Option("--rows", help="Also write each row's score, weight and matched set.")
    ] = False,
    figures: shared.Figures = True,
    quiet: shared.Quiet = False,
) -> None:
    """Estimate a treatment's effect in your own data, with balance checks and a report."""
    with lasting_imports():
        from simstudy.api.estimate import answer
        from simstudy.api.question import Question

    names = split_names(*covariates or ())
    settings = {
        "file": data,
        "treatment": treatment,
        "treated": treated,
        "reference": reference,
        "outcome": outcome,
        "time": time,
        "event": event,
        "cause": cause,
        "at": split_names(at) if at else None,
        "covariates": list(filter(None, names)) or None,
        "estimand": split_names(*estimand or ()) or None,
        "population": population,
        "level": level,
        "cluster": cluster,
        "sampling_weights": sampling_weights,
        "sampling_strata": sampling_strata,
        "subgroups": split_names(*subgroups or ()) or None,
        "filter": row_filter,
        "missing": missing,
        "seed": seed,
    }
    question = Question(
        settings={option: value for option, value in settings.items() if value is not None},
        scenarios=scenarios or (),
        estimators=estimators or (),
        overrides=overrides or (),
        in_shell=True,
    ).about(source)
    with showing(question.name, quiet) as progress:
        estimation = answer(
            question, out or Path("results", question.name), jobs, figures, progress, rows
        )
    raise typer.Exit(_print(estimation, quiet))


def _print(estimation: "Estimation", quiet: bool) -> int:
    """Print the tables and any failures. Returns 1 if an estimator failed."""
    from simstudy.cli.running import console
    from simstudy.report.estimation.control_tables import control_tables
    from simstudy.report.estimation.tables import failure_sentences, headline_tables
    from simstudy.report.terminal import print_table

    for table in (*headline_tables(estimation), *control_tables(estimation)):
        print_table(table, console())
    if not quiet:
        say(f"The results are in {estimation.folder}. Start with its report.html.")
    failures = failure_sentences(estimation)
    for failure in failures:
        say(f"Error: {failure}")
    return int(bool(failures))
