"""Opening a store, and transactions in which it is up to date.

A store is up to date if it has the current format, and its derived data was built with this
Python's version of Unicode. Other modules never see one that is not, except as a merge's source.
"""

import functools
import os
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy import sqlite_utils

from ngramdb.errors import MissingStoreError, StoreError
from ngramdb.store import settings
from ngramdb.store.connection import Database
lazy from ngramdb.store import indexing

APPLICATION_ID = 0x6E676462  # "ngdb"
FORMAT_VERSION = 3


def open_store(path: str | os.PathLike[str] | None, create: bool) -> Database:
    """Open or create a store. An outdated one is upgraded, unless it is read-only or in use."""
    db = Database(path, create)
    try:
        with db.read_transaction():
            must_create = create and _read_format_version(db) == 0
            if not must_create and not _is_up_to_date(db):
                db.try_commit(lambda: _upgrade(db))
        if must_create:
            with db.write_transaction():
                _upgrade(db)
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def read_transaction(db: Database) -> Iterator[Database]:
    """Hold one consistent, up-to-date snapshot of a store. Calls may be nested.

    An outdated file is upgraded if it is writable and free. Otherwise an in-memory copy of it is.
    """
    if db.in_transaction:
        yield db
        return
    with db.read_transaction():
        if _is_up_to_date(db):
            db.discard_memory_copy()
            yield db
            return
        if not db.has_current_memory_copy():
            db.try_commit(lambda: _upgrade(db))
    # `try_commit` releases the lock, so another process may have changed the file since.
    with db.read_transaction():
        if _is_up_to_date(db):
            yield db
        else:
            with db.use_memory_copy(lambda: _upgrade(db)):
                yield db


@contextmanager
def write_transaction(db: Database) -> Iterator[Database]:
    """Upgrade and change a store's file in one transaction, then erase any removed text."""
    if not db.in_transaction:
        with db.read_transaction():
            check_format(db)
        db.vacuum_if_scheduled()
    with db.write_transaction():
        _upgrade(db)
        yield db
    db.discard_memory_copy()
    db.vacuum_if_scheduled()


def check_format(db: Database) -> int:
    """Return the file's format version, or raise unless it is a store of a supported format."""
    version = _read_format_version(db)
    if version == 0:
        raise MissingStoreError(db.name)
    return version


@functools.cache
def load_migration_scripts() -> dict[str, str]:
    """Return the SQL of each migration by name. The one at index i upgrades format i to i + 1."""
    package = Path(__file__).parent.parent
    # The schema directory is inside the package in a wheel, and beside it in a checkout.
    paths = sorted(package.glob("schema/*.sql")) or sorted(package.parent.glob("schema/*.sql"))
    return {path.stem: path.read_text("utf-8") for path in paths}


def _read_format_version(db: Database) -> int:
    """Return the file's format version, or 0 if the file is blank."""
    application_id = db.fetch_value("PRAGMA application_id")
    version = int(db.fetch_value("PRAGMA user_version"))
    if not (application_id or version or db.fetch_value("SELECT count(*) FROM sqlite_master")):
        return 0
    if application_id != APPLICATION_ID:
        raise StoreError(f"{db.name} is not an ngramdb store")
    if version > FORMAT_VERSION:
        raise StoreError(f"{db.name} is from a newer version of ngramdb; upgrade to open it")
    return version


def _is_up_to_date(db: Database) -> bool:
    return (
        check_format(db) == FORMAT_VERSION
        and settings.load_unicode_version(db) == unicodedata.unidata_version
    )


def _upgrade(db: Database) -> None:
    """Bring a blank or outdated store up to date, inside the caller's transaction."""
    version = _read_format_version(db)
    if version < FORMAT_VERSION:
        # These come first so that a read-only file fails before sqlite-utils is imported.
        db.connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if version == 0:
            _create_schema(db)
            settings.drop_indexes(db, [settings.ON_DEMAND_INDEX])
        else:
            _migrate_schema(db, version)
    if not _is_up_to_date(db):
        indexing.rebuild_derived_data(db)


def _create_schema(db: Database) -> None:
    """Run every migration on a blank file, without importing sqlite-utils."""
    # `executescript` would commit the transaction, so the statements run one at a time.
    for script in load_migration_scripts().values():
        statement = ""
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                db.connection.execute(statement)
                statement = ""


def _migrate_schema(db: Database, version: int) -> None:
    """Run the migrations that follow format `version`."""
    migrations = sqlite_utils.Migrations("ngramdb")
    for name, script in list(load_migration_scripts().items())[version:]:

        @migrations(name=name)
        def run_script(utils: sqlite_utils.Database, script: str = script) -> None:
            utils.executescript(script)

    migrations.apply(db.utils)
