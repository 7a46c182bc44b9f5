"""Kernels run, and are cached where that is safe, whatever the state of the disk."""

import os
import runpy
import sys
import tempfile
import time
from pathlib import Path

import pytest
from numba.core import caching

from simstudy.kernels import jit

SOURCE = """\
from simstudy.kernels.jit import kernel

@kernel()
def double(x):
    return 2 * x
"""


@pytest.fixture
def cache_hits(tmp_path, monkeypatch):
    """Define and call a kernel anew, as another run would. Returns 1 if it was not compiled."""
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.setattr(caching.config, "CACHE_DIR", "")

    def cache_hits():
        double = runpy.run_path(str(tmp_path / "doubling.py"), run_name=__name__)["double"]
        assert double(21) == 42
        return double.stats.cache_hits.total()

    return cache_hits


@pytest.fixture
def private_folder(tmp_path, monkeypatch):
    """Makes all but the temporary folder read-only."""
    if sys.platform == "win32":
        pytest.skip("needs POSIX permissions")
    shared, make = tmp_path / "tmp", os.makedirs
    shared.mkdir(mode=0o755)

    def only_there(path, *arguments, **options):
        if not Path(path).is_relative_to(shared):
            raise PermissionError(path)
        make(path, *arguments, **options)

    monkeypatch.setattr(os, "makedirs", only_there)
    monkeypatch.setattr(tempfile, "tempdir", str(shared))
    return shared / f"simstudy-kernels-{os.getuid()}"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_written_afresh(cache_hits, tmp_path, suffix):
    cache_hits()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:30])
    assert [cache_hits(), cache_hits()] == [0, 1]


def compiling_elsewhere(cache_hits, folder):
    """The kernel's lock, held as by another process, and the index that it has yet to write."""
    fcntl = pytest.importorskip("fcntl")
    cache_hits()
    (index,), (lock,) = folder.rglob("*.nbi"), folder.rglob("*.lock")
    held = lock.open()
    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return held, index.rename(index.with_suffix(".later"))


def test_a_kernel_that_another_process_is_compiling_is_awaited(cache_hits, tmp_path, monkeypatch):
    held, index = compiling_elsewhere(cache_hits, tmp_path)

    def finish(_):
        index.rename(index.with_suffix(".nbi"))
        held.close()

    monkeypatch.setattr(time, "sleep", finish)
    assert cache_hits() == 1


def test_a_suspended_process_is_not_awaited_for_ever(cache_hits, tmp_path, monkeypatch):
    held, _ = compiling_elsewhere(cache_hits, tmp_path)
    monkeypatch.setattr(jit, "LONGEST_WAIT", 0.05)
    with held:
        assert cache_hits() == 0


def test_a_full_disk_fails_no_kernel(cache_hits, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert cache_hits() == 0


def test_a_read_only_install_and_home_compile_once(cache_hits, private_folder):
    assert [cache_hits(), cache_hits()] == [0, 1]
    assert private_folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("flaw", ["open to others", "a link", "replaceable"])
def test_a_folder_that_others_could_fill_is_not_used(cache_hits, private_folder, flaw):
    if flaw == "a link":
        private_folder.symlink_to(private_folder.parent)
    else:
        private_folder.mkdir()
        (private_folder if flaw == "open to others" else private_folder.parent).chmod(0o777)
    cache_hits()
    assert not list(private_folder.parent.rglob("*.nbi"))
