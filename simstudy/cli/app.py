"""The commands. Each imports what it needs when called, so that `--help` is instant."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from simstudy.cli import initialising
from simstudy.cli import options as shared
from simstudy.cli.display import say, showing
from simstudy.cli.estimating import estimate
from simstudy.core.containment import contained
from simstudy.core.errors import InputError, RunError, depends_on_machine, reason_for
from simstudy.core.garbage import lasting_imports
from simstudy.core.stopping import exit_when_stopped

app = typer.Typer(
    help="Simulation studies of causal estimators, from a YAML file.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"simstudy {version('simstudy')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    configs: Annotated[
        list[str], Argument(metavar="CONFIG...", help="YAML files, or shipped configs' names.")
    ],
    replications: shared.Replications = None,
    jobs: shared.Jobs = None,
    seed: shared.Seed = None,
    scenarios: shared.Scenarios = None,
    estimators: shared.Estimators = None,
    overrides: shared.Overrides = None,
    out: shared.Out = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Only the Ith of N parts, from 1.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    figures: shared.Figures = True,
    quiet: shared.Quiet = False,
) -> None:
    """Run studies and print their tables. The same command resumes or extends them."""
    with lasting_imports():
        from simstudy.api.options import Choices, as_shard
        from simstudy.cli.running import run_studies
        from simstudy.study.runner import Execution

    studies = [
        Choices(config, replications, seed, scenarios or (), estimators or (), overrides or ())
        for config in configs
    ]
    execution = Execution(jobs, scheduler, as_shard(shard), isolate_code=True)
    raise typer.Exit(run_studies(studies, execution, out, figures, quiet))


@app.command()
@contained()
def check(
    config: shared.Config,
    replications: shared.Replications = None,
    jobs: shared.Jobs = None,
    overrides: shared.Overrides = None,
    run_code: Annotated[
        bool, Option("--run-code", help="Run any Python code that the config names.")
    ] = False,
) -> None:
    """Validate a config. Show its truth, arm sizes and overlap, and forecast its run time."""
    with lasting_imports():
        from simstudy.api.options import Choices
        from simstudy.cli.checking import check_config

    check_config(Choices(config, replications, overrides=overrides or ()), jobs, run_code)


@app.command()
@contained()
def sample(
    config: shared.Config,
    replication: shared.Replication = 1,
    seed: shared.Seed = None,
    overrides: shared.Overrides = None,
) -> None:
    """Write one replicate's data as CSV to standard output."""
    from simstudy.api.options import Choices
    from simstudy.cli.checking import print_sample

    print_sample(Choices(config, seed=seed, overrides=overrides or ()), replication)


@app.command()
@contained()
def replay(
    config: shared.Config,
    replication: shared.Replication = 1,
    seed: shared.Seed = None,
    scenarios: shared.Scenarios = None,
    estimators: shared.Estimators = None,
    overrides: shared.Overrides = None,
) -> None:
    """Compute one replicate again and print its rows, with the traceback of any failure."""
    from simstudy.api.options import Choices
    from simstudy.cli.checking import print_replay

    choices = Choices(config, None, seed, scenarios or (), estimators or (), overrides or ())
    raise typer.Exit(print_replay(choices, replication))


@app.command()
def merge(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="The shards' folders.")],
    out: shared.RequiredOut,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Write tables even if replicates are missing.")
    ] = False,
    figures: shared.Figures = True,
    quiet: shared.Quiet = False,
) -> None:
    """Join the shards of one study."""
    from simstudy.api import studies
    from simstudy.cli.running import print_studies

    with showing(out.name, quiet) as progress:
        study = studies.merge(
            folders, out, figures=figures, allow_missing=allow_missing, progress=progress
        )
    raise typer.Exit(print_studies([study], quiet))


@app.command()
def report(
    sources: Annotated[
        list[Path], Argument(metavar="SOURCE...", help="Result folders, or long CSVs of estimates.")
    ],
    out: shared.RequiredOut,
    title: Annotated[
        str, Option(metavar="TEXT", help="The title of the page and of its main table.")
    ] = "",
    renamed: Annotated[
        list[str] | None,
        Option(
            "--column", metavar="OURS=THEIRS", help="A CSV's own name for a column. Repeatable."
        ),
    ] = None,
    scenarios: shared.Scenarios = None,
    estimators: shared.Estimators = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Only the grid cells with this value. Repeatable."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option("--columns", metavar="A,B", help="The tables' measures, as summary.csv names them."),
    ] = None,
    across: Annotated[
        str | None, Option(metavar="KEY", help="Set this key's values side by side; or none.")
    ] = None,
    mcse: Annotated[
        bool | None, Option("--mcse/--no-mcse", help="Print each measure's Monte Carlo SE.")
    ] = None,
    figures: shared.Figures = True,
    quiet: shared.Quiet = False,
) -> None:
    """Make tables, figures and the page from finished results, fitting nothing."""
    from simstudy.api import reports
    from simstudy.cli.running import console
    from simstudy.report.terminal import print_tables

    renames = {}
    for pair in renamed or ():
        ours, equals, theirs = pair.partition("=")
        if not equals:
            raise InputError(f"--column {pair}: write ours=theirs, as in --column estimate=beta.")
        renames[ours.strip()] = theirs.strip()
    values: dict[str, list[str]] = {}
    for pair in where or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--where {pair}: write key=value, as in --where n=500.")
        values.setdefault(key.strip(), []).append(value)
    with showing(out.name, quiet) as progress:
        studies = reports.report(
            sources,
            out,
            title=title,
            renames=renames,
            scenarios=scenarios or (),
            estimators=estimators or (),
            where=values,
            columns=columns or (),
            across=across,
            mcse=mcse,
            figures=figures,
            progress=progress,
        )
        progress.note(f"The report is in {out}.")
    print_tables(studies, console(), title)


app.command()(contained()(estimate))
app.command()(initialising.init)
app.command()(initialising.synthetic)


@app.command()
def schema() -> None:
    """Print the JSON Schema of configs, for an editor to complete and check them."""
    import json

    from simstudy.config.schema import config_schema

    print(json.dumps(config_schema(), indent=1))


def main() -> None:
    exit_when_stopped()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or loading it starts a busy thread on every CPU
    atexit.register(gc.freeze)  # or leaving would first search all the libraries for garbage
    # Searching the oldest objects, which are nearly all libraries and settings, finds nothing.
    gc.set_threshold(*gc.get_threshold()[:2], 500)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a redirected one on Windows lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="simstudy")
        finally:
            _flush_results()
    except (InputError, RunError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Exception as error:
        if not depends_on_machine(error):
            raise
        say(f"Error: {reason_for(error)}. Any results that were stored or written are safe.")
        sys.exit(1)


def _flush_results() -> None:
    """Find out now whether standard output took them. Python would find out as it exits."""
    try:
        print(end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or it would try again
        if not isinstance(error, BrokenPipeError):  # as after `| head`
            raise RunError(
                f"standard output cannot be written ({error.strerror}). "
                "Any results that were stored or written are safe."
            ) from None
