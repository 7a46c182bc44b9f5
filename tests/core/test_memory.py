"""The memory that a container or a batch job allows."""

import psutil
import pytest

from simstudy.core import memory

MB = 2**20


@pytest.fixture
def usable(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    for variable in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"):
        monkeypatch.delenv(variable, raising=False)

    def usable(files, **variables):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        return memory.usable_memory()

    return usable


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/", "memory.max": 64 * MB},
        {"own": "0::/job/step", "job/memory.max": 64 * MB, "job/step/memory.max": "max"},
        {"own": "4:memory:/docker/1\n3:cpu:/\n0::/", "memory/memory.limit_in_bytes": 64 * MB},
    ],
    ids=["a container", "a parent group", "version 1"],
)
def test_a_control_groups_limit(usable, files):
    assert usable(files) == 64 * MB


def test_slurms_limit(usable):
    assert usable({}, SLURM_MEM_PER_CPU=30, SLURM_CPUS_ON_NODE=4) == 120 * MB
    assert usable({}, SLURM_MEM_PER_NODE=100) == 100 * MB


def test_without_a_limit_it_is_the_machines(usable):
    unlimited = {"own": "4:memory:/", "memory/memory.limit_in_bytes": 2**63 - 4096}
    assert usable(unlimited, SLURM_MEM_PER_NODE=0) == psutil.virtual_memory().total
