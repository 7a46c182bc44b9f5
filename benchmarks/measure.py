"""Timing, running R, and printing, for every benchmark."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

HERE = Path(__file__).parent
LEAST_SECONDS = 2
ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
LAUNCHER = """
import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if done.returncode:
    sys.exit(done.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
"""A small process in between, since a child's peak memory starts at its parent's."""


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def cpu_seconds(work: Callable[[], object], times: int = 5) -> float:
    """The mean on one thread, after a first call that loads and compiles.

    Brief work is repeated more often, since a shared machine's speed varies from second to second.
    """
    work()
    with threadpool_limits(1):
        started, calls = time.process_time(), 0
        while calls < times or time.process_time() - started < LEAST_SECONDS:
            work()
            calls += 1
        return (time.process_time() - started) / calls


def command(*arguments: object, environment: dict[str, str] | None = None) -> Cost:
    """Run simstudy as a user does. CPU time includes its workers, and memory is the largest's."""
    started = time.perf_counter()
    words = [sys.executable, "-P", "-m", "simstudy", *map(str, arguments)]
    cpu, max_rss = subprocess.check_output(
        [sys.executable, "-S", "-c", LAUNCHER, *words], env=os.environ | (environment or {})
    ).split()
    return Cost(float(cpu), time.perf_counter() - started, megabytes(int(max_rss)))


def megabytes(max_rss: int) -> float:
    return max_rss / (1e6 if sys.platform == "darwin" else 1e3)


def run_r(script: str, packages: str, *arguments: object) -> list[list[str]]:
    """The script's comma-separated output; nothing, with a word why, if R or a package is absent.

    The environment variable RSCRIPT names R's executable where it is not on the path.
    """
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if rscript is None:
        print(f"R is not installed, so these are skipped: {packages}.")
        return []
    ask = "cat(setdiff(commandArgs(TRUE), rownames(installed.packages())))"
    if absent := subprocess.check_output([rscript, "-e", ask, *packages.split()], text=True):
        print(f"Not installed in R, so skipped: {absent}.")
        return []
    words = [rscript, str(HERE / script), *map(str, arguments)]
    output = subprocess.run(
        words, env=ONE_THREAD, capture_output=True, text=True, check=True
    ).stdout
    return [line.split(",") for line in output.splitlines()]


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


COMPARISON = ("work", "simstudy", "peer", "its time", "ratio", "floor")


def compared(work: str, ours: float, peer: str, theirs: float | None, floor: float) -> None:
    if theirs is None:
        row(work, duration(ours), peer, "skipped", "", f"{floor:g}x")
        return
    ratio = theirs / ours
    verdict = f"{floor:g}x" + (" **missed**" if ratio < floor else "")
    row(work, duration(ours), peer, duration(theirs), f"{ratio:.{ratio < 10:d}f}x", verdict)
