"""How much memory this process may use."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np
import psutil

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
BYTES_IN_A_SLURM_MEGABYTE = 2**20


def usable_memory() -> int:
    """The least of the machine's memory, a container's limit and a SLURM job's, in bytes."""
    return min([int(psutil.virtual_memory().total), *_cgroup_limits(), *_slurm_limits()])


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's control group and of each group above it, in version 1 or 2."""
    for line in _read(OWN_CGROUPS).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            root, file = CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            root, file = CGROUP_ROOT / controllers, "memory.limit_in_bytes"
        else:
            continue
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            if (limit := _read(root / folder / file)).isdecimal():  # no limit is written `max`
                yield int(limit)


def _slurm_limits() -> Iterator[int]:
    """The memory that a SLURM job asked for. Some sites enforce it without control groups."""
    by_cpu = _number_in("SLURM_MEM_PER_CPU") * (_number_in("SLURM_CPUS_ON_NODE") or 1)
    if megabytes := _number_in("SLURM_MEM_PER_NODE") or by_cpu:  # 0 means the whole node
        yield megabytes * BYTES_IN_A_SLURM_MEGABYTE


def _number_in(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


@cache
def reuse_freed_arrays() -> None:
    """Keep freed arrays' memory for the next ones, since fresh pages can cost as much as the work.

    glibc keeps twice the largest block, of up to 32 MiB, that has been freed (see `man mallopt`).
    """
    np.empty(31 * 2**20, np.uint8)
