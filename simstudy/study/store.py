"""The checkpoint of a result folder: every row ever computed there, by key and replication."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from simstudy.core.errors import InputError, RunError, blames_machine
from simstudy.core.progress import Progress
from simstudy.study.results import Manifest, Truth

FILE_NAME = "run.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"sims")
SECONDS_TO_WAIT_FOR_A_LOCK = 600
SECONDS_TO_WAIT_IN_SILENCE = 2
SECONDS_A_TRY = 0.2
"""SQLite heeds no Ctrl-C while it waits for a lock, so the wait is made of short tries."""

Record = TypeVar("Record")

_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS results (
    key TEXT NOT NULL, replication INTEGER NOT NULL,
    estimate REAL, se REAL, ci_low REAL, ci_high REAL,
    status TEXT NOT NULL, message TEXT NOT NULL, details TEXT, transient INTEGER NOT NULL,
    PRIMARY KEY (key, replication)
) WITHOUT ROWID""",
    """CREATE TABLE IF NOT EXISTS records (
    kind TEXT NOT NULL, key TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (kind, key)
)""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
# The message also finds the rows whose estimator carried on after the machine had failed it.
_TO_TRY_AGAIN = "(transient OR (status != 'ok' AND blames_machine(message)))"
_ADD = f"""
INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (key, replication) DO UPDATE SET
    estimate = excluded.estimate, se = excluded.se, ci_low = excluded.ci_low,
    ci_high = excluded.ci_high, status = excluded.status, message = excluded.message,
    details = excluded.details, transient = excluded.transient
WHERE {_TO_TRY_AGAIN}
"""


class Store:
    """A folder's database. A row is replaced only if a fault of the machine spoilt it."""

    def __init__(self, connection: sqlite3.Connection, path: Path, progress: Progress) -> None:
        self._connection, self._path, self._progress = connection, path, progress
        connection.create_function("blames_machine", 1, blames_machine, deterministic=True)
        self._check()

    def add(self, rows: Iterable[Sequence[object]]) -> None:
        """Add rows, laid out as `replicate.Row`, in one transaction."""
        with self.locked():
            self._connection.executemany(_ADD, rows)

    def finished(self, key: str, up_to: int) -> list[int]:
        query = "SELECT replication FROM results WHERE key = ? AND replication <= ?"
        rows = self._execute(f"{query} AND NOT {_TO_TRY_AGAIN}", key, up_to)
        return [replication for (replication,) in rows]

    def rows(self, key: str, up_to: int, columns: Sequence[str] = ("*",)) -> list[tuple[Any, ...]]:
        query = f"SELECT {', '.join(columns)} FROM results WHERE key = ? AND replication <= ?"
        return self._execute(f"{query} ORDER BY replication", key, up_to)

    def manifest(self) -> Manifest | None:
        """The manifest of the latest run to start here."""
        return self._record("manifest", "", Manifest.model_validate_json)

    def truth(self, key: str) -> Truth | None:
        return self._record("truth", key, Truth.model_validate_json)

    def definition(self, key: str) -> dict[str, Any]:
        return self._record("definition", key, json.loads) or {}

    def add_truth(self, key: str, truth: Truth) -> None:
        self._add_records([("truth", key, truth.model_dump_json())])

    def describe(self, manifest: Manifest, definitions: Mapping[str, Any]) -> None:
        """Record what is being run, so that the store alone is enough to report or merge it."""
        self._add_records(
            [
                ("manifest", "", manifest.model_dump_json()),
                *(("truth", key, each.model_dump_json()) for key, each in manifest.truths.items()),
                *(("definition", key, json.dumps(each)) for key, each in definitions.items()),
            ]
        )

    def locked(self) -> AbstractContextManager[None]:
        """A transaction during which no other run can write to this folder."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._connection:  # which rolls back after an error
            self._execute(begin)
            yield
            self._execute("COMMIT")

    def _execute(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """Run a statement, waiting while another program has the store locked."""
        started, said = time.monotonic(), False
        while (waited := time.monotonic() - started) < SECONDS_TO_WAIT_FOR_A_LOCK:
            if waited > SECONDS_TO_WAIT_IN_SILENCE and not said:
                self._progress.stage(f"waiting for another run or program to unlock {self._path}")
                said = True
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY:
                    raise
        raise RunError(
            f"{self._path} stayed locked for {SECONDS_TO_WAIT_FOR_A_LOCK // 60} minutes. Close the "
            "program that has it open, and run the same command again."
        )

    def _add_records(self, records: Sequence[tuple[str, str, str]]) -> None:
        with self.locked():
            self._connection.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", records)

    def _record(self, kind: str, key: str, parse: Callable[[str], Record]) -> Record | None:
        found = self._execute("SELECT json FROM records WHERE kind = ? AND key = ?", kind, key)
        try:
            return parse(found[0][0]) if found else None
        except ValueError:
            raise _damaged(self._path, f"its {kind} cannot be read") from None

    def _check(self) -> None:
        """Give a new store its tables. Refuse one that is not ours, is newer or is damaged."""
        path = self._path
        with self._transaction("BEGIN"):  # so that no other run changes the file's size meanwhile
            [(application, version, tables, size)] = self._execute(
                "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master), "
                "page_count * page_size "
                "FROM pragma_application_id, pragma_user_version, pragma_page_count, "
                "pragma_page_size"
            )
            if tables and application != APPLICATION_ID:
                raise InputError(
                    f"{path}: simstudy did not write this database. Choose another --out."
                )
            if tables and version > FORMAT_VERSION:
                raise InputError(
                    f"{path}: a newer simstudy wrote this (format {version}). Upgrade to open it."
                )
            if path.stat().st_size < size:  # SQLite would read the lost bytes as zeros
                raise _damaged(path, "it has been cut short")
            if self._execute("PRAGMA quick_check(1)") != [("ok",)]:
                raise _damaged(path, "it fails SQLite's check")
        if not tables:
            with self.locked():
                for statement in _SCHEMA:
                    self._execute(statement)


@contextmanager
def open_store(
    folder: Path, *, create: bool = False, progress: Progress | None = None
) -> Iterator[Store]:
    path = folder / FILE_NAME
    if not create and not path.is_file():
        raise InputError(f"{folder}: there is no {FILE_NAME} here. Name a folder that a run wrote.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=SECONDS_A_TRY, isolation_level=None)
        with closing(connection):
            yield Store(connection, path, progress or Progress())
    except (sqlite3.OperationalError, OSError) as error:
        raise RunError(
            f"{folder}: reading or writing failed ({error}). Check the disk's space and "
            "permissions. Stored replicates are safe, and the same command resumes from them."
        ) from error
    except sqlite3.DatabaseError as error:
        if _code(error) not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise
        raise _damaged(path, str(error)) from None


def _code(error: sqlite3.Error) -> int:
    """SQLite's primary result code, or 0 for an error that Python's own module raised."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _damaged(path: Path, why: str) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a store: {why}. If it is a copy, copy it again. "
        "Otherwise move it away, or choose another --out, to compute the results afresh."
    )
