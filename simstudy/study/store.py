"""The checkpoint of a result folder: every row ever computed there, by key and replication."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from simstudy.core.errors import InputError, RunError
from simstudy.study.results import Manifest, Truth

FILE_NAME = "run.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"sims")
SECONDS_TO_WAIT_FOR_A_LOCK = 600

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS results (
    key TEXT NOT NULL, replication INTEGER NOT NULL,
    estimate REAL, se REAL, ci_low REAL, ci_high REAL,
    status TEXT NOT NULL, message TEXT NOT NULL, details TEXT, transient INTEGER NOT NULL,
    PRIMARY KEY (key, replication)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS records (
    kind TEXT NOT NULL, key TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (kind, key)
);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_ADD = """
INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (key, replication) DO UPDATE SET
    estimate = excluded.estimate, se = excluded.se, ci_low = excluded.ci_low,
    ci_high = excluded.ci_high, status = excluded.status, message = excluded.message,
    details = excluded.details, transient = excluded.transient
WHERE transient
"""


class Store:
    """Rows are only added. One that failed for a passing reason gives way to a later attempt."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, rows: Iterable[Sequence[object]]) -> None:
        """Rows laid out as `replicate.Row`, in one transaction."""
        with self.locked():
            self._connection.executemany(_ADD, rows)

    def finished(self, key: str, up_to: int) -> list[int]:
        query = (
            "SELECT replication FROM results WHERE key = ? AND replication <= ? AND NOT transient"
        )
        return [replication for (replication,) in self._connection.execute(query, (key, up_to))]

    def rows(self, key: str, up_to: int, columns: Sequence[str] = ("*",)) -> list[tuple[Any, ...]]:
        query = f"SELECT {', '.join(columns)} FROM results WHERE key = ? AND replication <= ?"
        return self._connection.execute(f"{query} ORDER BY replication", (key, up_to)).fetchall()

    def manifest(self) -> Manifest | None:
        """That of the latest run to start here."""
        text = self._record("manifest", "")
        return None if text is None else Manifest.model_validate_json(text)

    def truth(self, key: str) -> Truth | None:
        text = self._record("truth", key)
        return None if text is None else Truth.model_validate_json(text)

    def definition(self, key: str) -> dict[str, Any]:
        return dict(json.loads(self._record("definition", key) or "{}"))

    def describe(self, manifest: Manifest, definitions: Mapping[str, Any]) -> None:
        """Record what is being run, so that the store alone is enough to report or merge it."""
        records = [
            ("manifest", "", manifest.model_dump_json()),
            *(("truth", key, truth.model_dump_json()) for key, truth in manifest.truths.items()),
            *(("definition", key, json.dumps(content)) for key, content in definitions.items()),
        ]
        with self.locked():
            self._connection.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", records)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """A transaction during which no other run can write to this folder."""
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def _record(self, kind: str, key: str) -> str | None:
        query = "SELECT json FROM records WHERE kind = ? AND key = ?"
        found = self._connection.execute(query, (kind, key)).fetchone()
        return None if found is None else str(found[0])


@contextmanager
def open_store(folder: Path, *, create: bool = False) -> Iterator[Store]:
    path = folder / FILE_NAME
    if not create and not path.is_file():
        raise InputError(f"{folder}: there is no {FILE_NAME} here. Name a folder that a run wrote.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=SECONDS_TO_WAIT_FOR_A_LOCK, isolation_level=None)
        with closing(connection):
            _prepare(connection, path)
            yield Store(connection)
    except (sqlite3.OperationalError, OSError) as error:
        raise RunError(
            f"{folder}: reading or writing failed ({error}). Check the disk's space and "
            "permissions. Stored replicates are safe, and the same command resumes from them."
        ) from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise
        raise InputError(f"{path}: {error}. Move it away, or choose another --out.") from None


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:
        connection.executescript(_SCHEMA)
    elif application != APPLICATION_ID:
        raise InputError(f"{path}: simstudy did not write this database. Choose another --out.")
    elif version > FORMAT_VERSION:
        raise InputError(
            f"{path}: a newer simstudy wrote this (format {version}). Upgrade to open it."
        )
