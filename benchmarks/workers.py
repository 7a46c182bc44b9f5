"""Long runs: what a second worker gains, and what dispatching, storing and resuming cost."""

import tempfile
from pathlib import Path

from benchmarks.measure import command, duration, header, row

CHEAP = ("--scenario", "d1", "--estimator", "regression", "--estimator", "iptw")


def main() -> None:
    header("Long runs of DGP 3", "work", "workers", "wall time", "CPU time", "largest process")
    with tempfile.TemporaryDirectory() as folder:

        def run(work: str, name: str, replications: int, jobs: int, *options: str) -> bytes:
            out = Path(folder, name)
            sizes = "--replications", replications, "--jobs", jobs
            cost = command("run", "dgp3", *sizes, "--no-figures", "--out", out, *options)
            times = duration(cost.wall), duration(cost.cpu)
            row(f"{replications:,} {work}", jobs, *times, f"{cost.megabytes:.0f} MB")
            return (out / "replicates.csv").read_bytes()

        one, two = (run("replications", f"by{jobs}", 250, jobs) for jobs in (1, 2))
        assert one == two, "the number of workers changed the results"
        run("finished replications, again", "by2", 250, 2)
        for count in (10_000, 100_000):
            run("replications of two cheap estimators", f"cheap{count}", count, 2, *CHEAP)
