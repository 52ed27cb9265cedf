"""A store's settings: its normalization, its indexed n-grams and its version of Unicode.

Queries read these and may add an index, so only `save_normalization` uses sqlite-utils.
"""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from ngramdb.store.connection import Database
from ngramdb.text.normalization import Normalization

type NgramIndex = tuple[str, int]  # a unit and an n

# Formats 1 and 2 indexed this by default. Now the first query that needs it adds it.
ON_DEMAND_INDEX: NgramIndex = ("byte", 6)


@dataclass(frozen=True)
class Settings:
    """How a store normalizes text, and which units and n it keeps counts of."""

    normalisation: Normalization
    indexes: list[NgramIndex]

    @classmethod
    def from_database(cls, db: Database) -> Self:
        return cls(normalisation=load_normalization(db), indexes=load_indexes(db))


def load_normalization(db: Database) -> Normalization:
    return Normalization(**dict.fromkeys(db.fetch_column("SELECT name FROM settings"), True))


def save_normalization(db: Database, normalization: Normalization) -> None:
    rows = [{"name": name} for name in normalization.enabled_options]
    db.utils.table("settings").delete_where().insert_all(rows)


def load_indexes(db: Database) -> list[NgramIndex]:
    return db.connection.execute("SELECT unit, n FROM indexes ORDER BY unit, n").fetchall()


def add_indexes(db: Database, indexes: Iterable[NgramIndex]) -> None:
    db.connection.executemany("INSERT INTO indexes VALUES (?, ?)", indexes)


def drop_indexes(db: Database, indexes: Iterable[NgramIndex]) -> None:
    db.connection.executemany("DELETE FROM indexes WHERE unit = ? AND n = ?", indexes)


def load_unicode_version(db: Database) -> str | None:
    """Return the version of Unicode that the derived data was built with, or None if unknown."""
    version: str | None = db.fetch_value("SELECT version FROM unicode_version")
    return version


def record_unicode_version(db: Database) -> None:
    """Record that the derived data was built with this Python's version of Unicode."""
    db.connection.execute("DELETE FROM unicode_version")
    db.connection.execute("INSERT INTO unicode_version VALUES (?)", (unicodedata.unidata_version,))
