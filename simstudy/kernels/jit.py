"""The one decorator that compiles kernels."""

import os
import stat
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

from simstudy.core.garbage import collector_paused

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE_ERRORS = (OSError, EOFError, UnpicklingError)
LONGEST_WAIT = 60
"""Seconds to wait for another process's compiling, in case that process has been suspended."""


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile with numba on first use, cached on disk where any folder is writable.

    Kernels release the GIL, so that a worker can still notice a dead parent or a time limit.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def compile_lazily(function: Function) -> Function:
        compiled = numba.njit(**options)(function)
        with suppress(RuntimeError, OSError):  # no folder will do, so each run compiles
            compiled._cache = _cache_for(function)  # what `cache=True` sets, with our class
            compiled.compile = partial(_compile_in_turn, compiled.compile, compiled._cache)
        return cast(Function, compiled)

    return compile_lazily


def _compile_in_turn(compile: Callable[[Any], Any], cache: "_SharedCache", signature: Any) -> Any:
    # numba's own lock comes first, or two threads could each hold what the other waits for.
    with global_compiler_lock, cache.turn, collector_paused():
        return compile(signature)


class _SharedCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, except that a process waits for a kernel that another is compiling, and that
    a full disk or a damaged file costs only the time to compile.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.turn = ExitStack()
        self._lock_file = Path(self.cache_path, f"{function.__module__}.{function.__name__}.lock")

    def load_overload(self, *arguments: Any) -> Any:
        if (found := self._load(*arguments)) is None:
            with suppress(OSError):  # without a lock, each process compiles for itself
                self._await_turn()
            found = self._load(*arguments)
        return found

    def _await_turn(self) -> None:
        if sys.platform == "win32":
            return
        import fcntl

        file = self.turn.enter_context(self._lock_file.open("a"))  # closing it ends the turn
        deadline = time.monotonic() + LONGEST_WAIT
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.02)

    def _load(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except _CACHE_ERRORS:
            self._empty()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except _CACHE_ERRORS:
            self._empty()  # or its index could point at an earlier version's code

    def _empty(self) -> None:
        with suppress(OSError):
            self.flush()


def _cache_for(function: Callable[..., Any]) -> _SharedCache:
    try:
        return _SharedCache(function)
    except RuntimeError:  # a read-only install and a read-only home
        config: Any = numba.config
        chosen, config.CACHE_DIR = config.CACHE_DIR, str(_private_temporary_folder())
        try:
            return _SharedCache(function)
        finally:
            config.CACHE_DIR = chosen


def _private_temporary_folder() -> Path:
    """A lasting folder that only this user can write to, since what is cached there is run."""
    shared = Path(tempfile.gettempdir())
    if not hasattr(os, "getuid"):  # on Windows, each user has their own temporary folder
        return shared / "simstudy-kernels"
    folder = shared / f"simstudy-kernels-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    own, above = folder.lstat(), shared.stat().st_mode
    others_write = stat.S_IWGRP | stat.S_IWOTH
    private = stat.S_ISDIR(own.st_mode) and not own.st_mode & others_write
    others_can_replace_it = above & others_write and not above & stat.S_ISVTX
    if own.st_uid != os.getuid() or not private or others_can_replace_it:
        raise PermissionError(f"other users could write to {folder}")
    return folder
