"""Run every shipped config briefly, through the command that users would."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator

from simstudy.config.load import read
from simstudy.config.shipped import LITERATURE, shipped

NEEDS_A_DOWNLOAD = {"hip_case_study", "lindner", "nhefs", "rhc"}
SMALL_COHORT = ["data.synthetic.rows=20000", "data.synthetic.covariates=100"]
SMALLER = {
    "plasmode": [*SMALL_COHORT, "n=4000"],
    "negative_controls": SMALL_COHORT,
    "plasmode_full_search": [
        *SMALL_COHORT,
        "n=4000",
        *(f"models.{name}.{key}=2" for name in ("mlp", "xgboost") for key in ("draws", "folds")),
    ],
}


def commands() -> Iterator[tuple[str, list[str]]]:
    """What each command covers, and its words. The studies from the literature share one."""
    literature = [name for name, path in shipped().items() if path.parent == LITERATURE]
    for name, path in shipped().items():
        if name in NEEDS_A_DOWNLOAD:
            print(f"{name}: skipped, as its data must be downloaded")
        elif name not in literature:
            is_study = read(path, (), []).child("generate")
            words = ["run", name, "--replications", "2"] if is_study else ["estimate", name]
            changes = SMALLER.get(name, ())
            yield name, [*words, *(word for change in changes for word in ("--set", change))]
    brief = ["--replications", "2", "--set", "truth.draws=20000", "--no-figures", "--jobs", "1"]
    yield ", ".join(literature), ["run", *literature, *brief]


def main() -> int:
    failures = 0
    for name, words in commands():
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "simstudy", *words, "--out", out, "--quiet"]
            ran = subprocess.run(command, capture_output=True, text=True)
        print(f"{name}: exit {ran.returncode} {ran.stderr}".strip(), flush=True)
        failures += bool(ran.returncode or not ran.stdout)
    return failures


if __name__ == "__main__":
    sys.exit(main())
