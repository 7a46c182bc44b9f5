"""Whole commands against the first release, in CPU time with all their workers.

The release is taken from git's history, and runs on the same libraries as today's code. Where there
is no history, SIMSTUDY_RELEASE names a folder that holds its source.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.measure import HERE, ONE_THREAD, Cost, command, duration, header, row
from benchmarks.paper import SIX

COMMIT = "3a1ff6b"
LEVELS = 500
NO_SLOWER = 0.9
"""The floor for a feature that has none of its own."""
GRID = f"""
replications: 5
parameters: {{effect: 1, confounding: 1}}
grid:
  effect: {[k / 10 for k in range(20)]}
  confounding: {[k / 10 for k in range(10)]}
generate:
  n: 500
  variables:
    W1: {{distribution: normal, mean: 0, sd: 1}}
    W2: {{distribution: bernoulli, p: 0.4}}
    A: {{distribution: bernoulli, p: expit(confounding*(W1 - W2))}}
    Y: {{distribution: normal, mean: effect*A*(1 + W1/2) + W1 + W2, sd: 1}}
treatment: A
outcome: Y
covariates: [W1, W2]
scenarios:
  main: {{estimators: [regression, iptw, aipw]}}
"""


@dataclass(frozen=True)
class Version:
    """A source tree, and a folder for its kernels and results."""

    source: Path
    folder: Path

    def __call__(self, *arguments: object) -> Cost:
        out = self.folder / "out"
        shutil.rmtree(out, ignore_errors=True)
        saving = () if arguments[0] == "check" else ("--out", out)
        return command(*arguments, *saving, environment=self.environment)

    @property
    def environment(self) -> dict[str, str]:
        return {"PYTHONPATH": str(self.source), "NUMBA_CACHE_DIR": str(self.folder)}


@dataclass(frozen=True)
class Features:
    """A process that runs `features.py` with one version, and the titles of its works."""

    asked: IO[str]
    answered: IO[str]
    titles: list[str]

    def seconds(self, title: str) -> float:
        print(title, file=self.asked, flush=True)
        return float(self.answered.readline())


@contextmanager
def features_of(version: Version) -> Iterator[Features]:
    words = [sys.executable, "-P", str(HERE / "features.py"), str(version.folder)]
    pipe, environment = subprocess.PIPE, ONE_THREAD | version.environment
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, env=environment, text=True) as process:
        titles = process.stdout.readline().strip().split("\t")
        yield Features(process.stdin, process.stdout, titles)


def release_source(folder: Path) -> Path:
    if given := os.environ.get("SIMSTUDY_RELEASE"):
        return Path(shutil.copytree(given, folder, ignore=shutil.ignore_patterns(".*")))
    archive = folder.with_suffix(".zip")
    subprocess.run(["git", "archive", "--output", archive, COMMIT], cwd=HERE.parent, check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def with_levels(file: Path, n: int, missing: float = 0) -> tuple[object, ...]:
    """Write a file with a covariate of many levels. Returns the command that analyses it."""
    rng = np.random.default_rng(1)
    x, site = rng.standard_normal((5, n)), rng.integers(LEVELS, size=n)
    risk = 0.3 * x[:3].sum(axis=0) + rng.normal(0, 0.3, LEVELS)[site]
    a = rng.random(n) < expit(risk)
    frame = pd.DataFrame({f"x{j}": column for j, column in enumerate(x)})
    frame["site"] = np.where(rng.random(n) < missing, "", np.char.add("s", site.astype(str)))
    frame.assign(a=1 * a, y=a + risk + rng.standard_normal(n)).to_csv(file, index=False)
    roles = "--treatment", "a", "--outcome", "y", "--covariates", ",".join(frame)
    return "estimate", file, *roles, "--jobs", 1


def compare(work: str, now: float, then: float, floor: float, memory: str = "") -> None:
    verdict = f"{floor:g}x" + (" **missed**" if then / now < floor else "")
    row(work, duration(now), duration(then), f"{then / now:.2f}x", verdict, memory)


def whole(
    work: str, floor: float, versions: list[Version], *arguments: object, times: int = 1
) -> None:
    """The least of so many `times`, with the versions in turn, since a machine's speed drifts."""
    costs = [[version(*arguments) for version in versions] for _ in range(times)]
    now, then = map(min, zip(*costs, strict=True))
    compare(work, now.cpu, then.cpu, floor, f"{now.megabytes:.0f} MB, {then.megabytes:.0f} MB")


def a_replicate(versions: list[Version], replications: int, *arguments: object) -> list[float]:
    """What each further replicate adds to each version's run, so without starting and the truth."""
    run = "run", *arguments, "--no-figures", "--jobs", 1, "--replications"
    costs = [
        [[version(*run, count).cpu for version in versions] for count in (2, 2 + replications)]
        for _ in range(3)
    ]
    short, long = np.min(costs, axis=0)
    return list((long - short) / replications)


def starting(versions: list[Version], folder: Path) -> None:
    smoke = "run", "dgp3", "--replications", 2, "--jobs", 2
    whole("the first run, compiling included", 1.3, versions, *smoke)
    whole("a smoke run with figures", 1.4, versions, *smoke, times=3)
    whole("`check dgp3`", NO_SLOWER, versions, "check", "dgp3", times=3)
    example = "estimate", "example_analysis", "--jobs", 1
    whole("`estimate example_analysis`", NO_SLOWER, versions, *example, times=3)


def replicates(versions: list[Version], folder: Path) -> None:
    six = "--scenario", "d1", *(word for name in SIX for word in ("--estimator", name))
    for work, floor, replications, arguments in (
        ("a DGP 3 replicate, bootstrap included", 1.4, 40, ["dgp3"]),
        ("a DGP 5 replicate", 1.7, 20, ["dgp5"]),
        ("the six (d1) estimators", 1.5, 3000, ["dgp3", *six]),
    ):
        now, then = a_replicate(versions, replications, *arguments)
        compare(work, now, then, floor)


def grid(versions: list[Version], folder: Path) -> None:
    config = folder / "grid.yaml"
    config.write_text(GRID)
    whole("a grid of 200 cells, 5 replications", 3, versions, "run", config, "--jobs", 1)
    whole("`check` on it", 3, versions, "check", config, "--jobs", 1)


def levels(versions: list[Version], folder: Path) -> None:
    estimating = with_levels(folder / "levels.csv", 200_000)
    whole(f"`estimate` with {LEVELS} levels, 200,000 rows", 10, versions, *estimating, times=3)
    cost = versions[0](*with_levels(folder / "missing.csv", 20_000, 0.1), "--missing", 5)
    work, memory = "imputing that column, 20,000 rows", f"{cost.megabytes:.0f} MB"
    row(work, duration(cost.cpu), "", "", "under 30 s", memory)


def plasmode(versions: list[Version], folder: Path) -> None:
    arguments = "run", "plasmode", "--replications", 2, "--jobs", 1
    whole("`run plasmode`, 2 replications", 1.5, versions, *arguments)


def features(versions: list[Version], folder: Path) -> None:
    with features_of(versions[0]) as today, features_of(versions[1]) as release:
        for title in today.titles:
            times: list[tuple[float, float]] = []
            while len(times) < 3 or np.sum(times[1:]) < 1:  # the first loads and compiles
                times.append((today.seconds(title), release.seconds(title)))
            now, then = np.min(times[1:], axis=0)
            compare(f"in Python: {title}", now, then, NO_SLOWER)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        sources = HERE.parent, release_source(folder / "release")
        versions = [Version(source, folder / str(k)) for k, source in enumerate(sources)]
        for source in sources:  # as installing does
            compileall.compile_dir(source / "simstudy", quiet=1)
        columns = "work", "today", "the release", "ratio", "floor", "largest process"
        header(f"Against the release ({COMMIT}), CPU time", *columns)
        for part in (starting, replicates, grid, levels, plasmode, features):
            part(versions, folder)
