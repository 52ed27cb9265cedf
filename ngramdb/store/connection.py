"""The connection to a store's file: transactions, locking and error translation.

The file keeps SQLite's rollback journal. WAL would leave files beside the store, could not be
read in a read-only directory, and would retain removed texts.
"""

import itertools
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import quote

lazy import sqlite_utils

from ngramdb.errors import DamagedStoreError, MissingStoreError, StoreError
from ngramdb.progress import log_warning, show_elapsed_time

MIN_SQLITE_VERSION = (3, 24, 0)  # the first with INSERT ... ON CONFLICT DO UPDATE
LOCK_TIMEOUT_SECONDS = 3600
# Another program may keep a transaction open for days, and a removal must not seem done meanwhile.
_CHECKPOINT_TIMEOUT_SECONDS = 5
_WARNING_DELAY_SECONDS = 0.5
_MAX_RETRY_DELAY_SECONDS = 0.05
# Short overlapping queries would starve a writer. So one attempt in this many waits inside SQLite,
# which blocks new readers until the running ones have finished.
_BLOCKING_ATTEMPT_INTERVAL = 40
_BUSY_TIMEOUT_MILLISECONDS = 200

_ERROR_MESSAGES = {
    sqlite3.SQLITE_NOTADB: "is not an ngramdb store",
    sqlite3.SQLITE_FULL: "is unchanged: the disk is full",
    sqlite3.SQLITE_READONLY: "or its directory is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened or written: check its directory and permissions",
    sqlite3.SQLITE_BUSY: "is still locked by another process",
    sqlite3.SQLITE_IOERR: "could not be read or written: is the disk full?",
}


class _FileStatus(NamedTuple):
    """The file system's record of a file. SQLite does not notice that a file has been replaced."""

    file_id: tuple[int, int]  # device and inode
    modified_ns: int
    size: int


def is_nonempty_file(path: str | os.PathLike[str]) -> bool:
    """Return whether `path` is a file with content. An interrupted creation leaves an empty one."""
    return Path(path).is_file() and Path(path).stat().st_size > 0


def to_sqlite_uri(path: PurePath) -> str:
    """Return the URI of the absolute `path`. SQLite takes no host, so a UNC server is in the path.

    `Path.as_uri` would import urllib.request, which adds 20 ms to every command.
    """
    quoted_path = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{quoted_path}" if quoted_path.startswith("/") else f"file:///{quoted_path}"


class Database:
    """A connection to whichever file is at `path`. With a `path` of None, the store is in memory.

    Statements run on `connection`. That is the file's connection, except inside `use_memory_copy`.
    """

    def __init__(self, path: str | os.PathLike[str] | None, create: bool) -> None:
        self.name = "the store" if path is None else os.fspath(path)
        self._change_count = 0
        self._is_closed = False
        self._memory_copy: sqlite3.Connection | None = None
        self._copied_data_version = 0
        _check_sqlite_version()
        if "\0" in self.name:
            raise StoreError(f"a store's path cannot contain a null character, got {self.name!r}")
        with self._translate_file_errors():
            self._path = None if path is None else Path(path).absolute()
            self._file_connection = self._connect(create)
        self.connection = self._file_connection

    def close(self) -> None:
        with self._translate_sqlite_errors():
            self._file_connection.close()
            self.discard_memory_copy()
        self._is_closed = True

    @property
    def in_transaction(self) -> bool:
        if self._is_closed:
            raise StoreError(f"{self.name} has been closed")
        return self.connection.in_transaction

    @property
    def utils(self) -> sqlite_utils.Database:
        """The sqlite-utils interface to `connection`.

        Inside a transaction it uses savepoints, and never commits. Importing it takes about as
        long as importing numpy, so queries and `add` do not use it.
        """
        return sqlite_utils.Database(
            self.connection, recursive_triggers=False, execute_plugins=False
        )

    def fetch_value(self, query: str, *parameters: object) -> Any:
        """Return the first column of the first row of `query`, or None if it has no rows."""
        row = self.connection.execute(query, parameters).fetchone()
        return None if row is None else row[0]

    def fetch_column(self, query: str, *parameters: object) -> list[Any]:
        """Return the first column of every row of `query`."""
        return [row[0] for row in self.connection.execute(query, parameters)]

    def get_revision(self) -> tuple[int, int]:
        """Return a value that changes whenever this connection or another writes to the store."""
        return self._change_count, self._read_data_version()

    def check_file(self) -> None:
        """Raise `DamagedStoreError` if the file fails SQLite's integrity check."""
        if self._file_connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise DamagedStoreError(self.name)

    # Transactions

    @contextmanager
    def read_transaction(self) -> Iterator[None]:
        """Hold one consistent snapshot of the file."""
        with self._run_transaction("BEGIN", "SELECT count(*) FROM sqlite_master"):
            yield

    @contextmanager
    def write_transaction(self) -> Iterator[None]:
        """Wait for an exclusive lock, then change the file atomically."""
        if self.in_transaction:
            raise StoreError(f"{self.name} cannot be changed from inside another call")
        with self._run_transaction("BEGIN EXCLUSIVE"):
            self._change_count += 1
            with show_elapsed_time("Writing"):
                yield
                self.connection.commit()

    def try_commit(self, write: Callable[[], None]) -> bool:
        """End a read transaction with an optional `write`, and return whether it was committed.

        It is not if the file is locked, is read-only or has changed since the transaction began,
        or if the transaction reads an in-memory copy.
        """
        if self.connection is self._memory_copy:
            return False
        revision = self.get_revision()
        try:
            self.connection.commit()
            self.connection.execute("BEGIN EXCLUSIVE")
            if self.get_revision() != revision:
                return False
            with show_elapsed_time("Saving"):
                write()
                self.connection.commit()
        except sqlite3.OperationalError, sqlite3.DataError:  # busy, read-only, full or too big
            self.connection.rollback()
            return False
        self._record_file_status()
        return True

    @contextmanager
    def _run_transaction(self, *begin_statements: str) -> Iterator[None]:
        if self.in_transaction:
            yield
            return
        with self._translate_file_errors():
            self._begin_transaction(begin_statements)
        with self._translate_sqlite_errors(), _commit_or_roll_back(self.connection):
            self.connection.execute("PRAGMA cache_size = -16000")  # in KiB
            yield

    def _begin_transaction(self, statements: tuple[str, ...]) -> None:
        for attempt in self._iter_attempts(LOCK_TIMEOUT_SECONDS):
            self.connection.rollback()  # This also raises in a thread that is not the connection's.
            self._reconnect_if_changed()
            try:
                if all(self._try_execute(sql, attempt) is not None for sql in statements):
                    return
            except BaseException:
                self.connection.rollback()
                raise
        self.connection.rollback()
        raise StoreError(f"{self.name} {_ERROR_MESSAGES[sqlite3.SQLITE_BUSY]}")

    # The in-memory copy

    def has_current_memory_copy(self) -> bool:
        """Return whether there is an in-memory copy of the file in its present state."""
        return (
            self._memory_copy is not None and self._copied_data_version == self._read_data_version()
        )

    @contextmanager
    def use_memory_copy(self, prepare: Callable[[], None]) -> Iterator[None]:
        """Point `connection` at an in-memory copy of the file, inside a read transaction.

        The copy is made, and `prepare` is run on it, once for each state of the file.
        """
        if self._memory_copy is None or not self.has_current_memory_copy():
            self.discard_memory_copy()
            self._memory_copy = self._create_memory_copy(prepare)
            self._copied_data_version = self._read_data_version()
        with self._redirect_to(self._memory_copy):
            yield

    def discard_memory_copy(self) -> None:
        if self._memory_copy is not None:
            self._memory_copy.close()
            self._memory_copy = None

    def _create_memory_copy(self, prepare: Callable[[], None]) -> sqlite3.Connection:
        memory_copy = _open_connection(":memory:")
        try:
            self._file_connection.backup(memory_copy)
            with self._redirect_to(memory_copy), show_elapsed_time("Upgrading"):
                prepare()
        except BaseException:
            memory_copy.close()
            raise
        return memory_copy

    @contextmanager
    def _redirect_to(self, memory_copy: sqlite3.Connection) -> Iterator[None]:
        try:
            self.connection = memory_copy
            with _commit_or_roll_back(memory_copy):
                memory_copy.execute("BEGIN")
                yield
        finally:
            self.connection = self._file_connection

    # Secure erasure

    def schedule_vacuum(self) -> None:
        """Have the file rewritten after this write or, if that is interrupted, by the next one.

        secure_delete alone misses the copies that rows leave behind when they move to another page.
        """
        self.connection.execute("INSERT INTO scrubs_due DEFAULT VALUES")

    def vacuum_if_scheduled(self) -> None:
        with self.read_transaction():
            last_request_id = self.fetch_value("SELECT max(id) FROM scrubs_due")
        if last_request_id is None:
            return
        try:
            with self._translate_sqlite_errors(), show_elapsed_time("Erasing"):
                self._execute_with_retry("VACUUM")
                self._truncate_wal()
            with self.write_transaction():
                self.connection.execute("DELETE FROM scrubs_due WHERE id <= ?", (last_request_id,))
        except StoreError as error:
            raise StoreError(
                f"{self.name} could not be rewritten, so removed text is not yet erased from it"
                f" ({error.__cause__ or error}); the next change to it will try again"
            ) from error

    def _truncate_wal(self) -> None:
        """Checkpoint the log, which retains old pages if another program has switched WAL on."""
        for _ in self._iter_attempts(_CHECKPOINT_TIMEOUT_SECONDS):
            is_blocked, *_ = self._execute_with_retry("PRAGMA wal_checkpoint(TRUNCATE)")[0]
            if not is_blocked:
                return
        raise StoreError("another program is reading it in WAL mode; close that")

    # Tracking the file

    def _connect(self, create: bool) -> sqlite3.Connection:
        if self._path and self._path.is_dir():
            raise StoreError(f"{self.name} is a directory, not a store; the store comes first")
        if self._path and not create and not is_nonempty_file(self._path):
            raise MissingStoreError(self.name)
        status = self._read_file_status()
        mode = "rwc" if create else "rw"  # "rw" falls back to reading a write-protected file.
        uri = f"{to_sqlite_uri(self._path)}?mode={mode}" if self._path else ":memory:"
        connection = _open_connection(uri)
        self._file_status = status or self._read_file_status()
        return connection

    def _reconnect_if_changed(self) -> None:
        """Connect again if anything but this connection has changed or replaced the file."""
        status = self._read_file_status()
        if status == self._file_status:
            return
        old_connection = self._file_connection
        # A store that is being created is an empty file until its first write.
        self._file_connection = self._connect(create=status is not None)
        self.connection = self._file_connection
        old_connection.close()
        self.discard_memory_copy()
        self._change_count += 1

    def _read_file_status(self) -> _FileStatus | None:
        if not (self._path and self._path.exists()):
            return None
        stat = self._path.stat()
        return _FileStatus(
            file_id=(stat.st_dev, stat.st_ino), modified_ns=stat.st_mtime_ns, size=stat.st_size
        )

    def _record_file_status(self) -> None:
        """Record the status after a write by this connection, unless the file has been replaced."""
        with self._translate_file_errors():
            status = self._read_file_status()
        if status and self._file_status and status.file_id == self._file_status.file_id:
            self._file_status = status

    def _read_data_version(self) -> int:
        return int(self._file_connection.execute("PRAGMA data_version").fetchone()[0])

    # Waiting for locks

    def _execute_with_retry(self, statement: str) -> list[Any]:
        for attempt in self._iter_attempts(LOCK_TIMEOUT_SECONDS):
            if (rows := self._try_execute(statement, attempt)) is not None:
                return rows
        raise StoreError(f"{self.name} {_ERROR_MESSAGES[sqlite3.SQLITE_BUSY]}")

    def _try_execute(self, statement: str, attempt: int) -> list[Any] | None:
        """Return the rows of `statement`, or None if the file is locked."""
        try:
            if attempt % _BLOCKING_ATTEMPT_INTERVAL == 0:
                self.connection.execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_MILLISECONDS}")
            return self.connection.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            if _get_result_code(error) != sqlite3.SQLITE_BUSY:
                raise
            return None
        finally:
            self.connection.execute("PRAGMA busy_timeout = 0")

    def _iter_attempts(self, timeout: float) -> Iterator[int]:
        """Yield attempt numbers from 1, with a growing delay, until `timeout` seconds pass."""
        start_time = time.monotonic()
        has_warned = False
        attempts = itertools.count(1)
        while (elapsed := time.monotonic() - start_time) <= timeout:
            if elapsed > _WARNING_DELAY_SECONDS and not has_warned:
                log_warning(f"Waiting for another process to finish with {self.name!r}...")
                has_warned = True
            yield next(attempts)
            time.sleep(min(0.001 + elapsed / 4, _MAX_RETRY_DELAY_SECONDS))

    # Errors

    @contextmanager
    def _translate_sqlite_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = _get_result_code(error)
            # Python reports invalid UTF-8 without a result code, and quotes the text at length.
            if code == sqlite3.SQLITE_CORRUPT or "Could not decode" in str(error):
                raise DamagedStoreError(self.name) from error
            cause = _ERROR_MESSAGES.get(code, f"cannot be used: {error}")
            raise StoreError(f"{self.name} {cause}") from error

    @contextmanager
    def _translate_file_errors(self) -> Iterator[None]:
        """Translate `OSError` too. One raised in a transaction's body is not about the store."""
        try:
            with self._translate_sqlite_errors():
                yield
        except OSError as error:
            raise StoreError(f"{self.name} cannot be opened: {error.strerror}") from error


def _open_connection(uri: str) -> sqlite3.Connection:
    # `Database` does all the waiting, because a writer that waits inside SQLite blocks new readers.
    # sqlite-utils rejects `autocommit=True`, so `isolation_level` turns implicit transactions off.
    connection = sqlite3.connect(uri, timeout=0, isolation_level=None, uri=True)
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
    return connection


@contextmanager
def _commit_or_roll_back(connection: sqlite3.Connection) -> Iterator[None]:
    try:
        yield
        connection.commit()
    finally:
        connection.rollback()


def _check_sqlite_version() -> None:
    version = ".".join(map(str, MIN_SQLITE_VERSION))
    requirement = f"ngramdb needs SQLite {version} or later with JSON functions"
    if sqlite3.sqlite_version_info < MIN_SQLITE_VERSION:
        raise StoreError(f"{requirement}, and this Python has {sqlite3.sqlite_version}")
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute("SELECT json(1)")
    except sqlite3.OperationalError as error:  # The JSON functions were optional before 3.38.
        raise StoreError(f"{requirement}, and this Python's was built without them") from error


def _get_result_code(error: sqlite3.Error) -> int:
    """Return SQLite's primary result code, or 0 for an error that Python raised itself."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
