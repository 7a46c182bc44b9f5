"""Run the named benchmarks, or all but the largest, and print their tables as Markdown."""

import platform
import sys
from importlib import import_module

from simstudy.core.threads import worker_count

USUAL = (
    *("release", "paper", "workers", "growth", "library_learners", "other_peers"),
    *("doubly_robust", "matching_and_cox", "weighting", "designs", "survival"),
)

if __name__ == "__main__":
    print(f"Python {platform.python_version()}, {platform.machine()}, {worker_count()} CPUs")
    names, sys.argv[1:] = sys.argv[1:], []
    for name in names or USUAL:
        import_module(f"benchmarks.{name}").main()
