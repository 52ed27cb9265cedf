"""The cache of fitted models, which keeps their parameters as named arrays between processes."""

import hashlib
import zlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, serialize_arrays
from ngramdb.store.connection import Database

MAX_FITS = 8
# The capacity for all fits but the newest grows with the amount of stored text.
_CAPACITY_BYTES_PER_CHARACTER = 2
_MIN_CAPACITY_BYTES = 32_000_000
_MAX_FIT_BYTES = 500_000_000  # half of SQLite's limit on one value


class FitScope(NamedTuple):
    """The training data of a fit, as packed int64."""

    documents: bytes  # their ids, or empty for all of the store's
    candidates: bytes  # their indices among the authors of those documents

    @property
    def digest(self) -> str:
        return "-".join(hashlib.sha256(part).hexdigest()[:32] for part in self)


def load_fit(db: Database, key: str, scope: FitScope) -> dict[str, Array]:
    """Return the arrays of the fit cached for `key` and `scope`, or an empty dict."""
    rows = db.connection.execute(
        "SELECT name, fit_arrays.rowid FROM fits JOIN fit_arrays ON fit_id = id"
        " WHERE key = ? AND digest = ? ORDER BY fit_arrays.rowid",
        (key, scope.digest),
    )
    return {name: _read_array(db, row_id) for name, row_id in rows.fetchall()}


def save_fit(db: Database, key: str, scope: FitScope, arrays: Mapping[str, Array]) -> None:
    """Cache `arrays` for `key` and `scope`, evicting older fits, unless they are too large."""
    if sum(np.asarray(array).nbytes for array in arrays.values()) > _MAX_FIT_BYTES:
        return
    db.connection.execute("DELETE FROM fits WHERE key = ? AND digest = ?", (key, scope.digest))
    _evict_fits(db)
    cursor = db.connection.execute(
        "INSERT INTO fits VALUES (NULL, ?, ?, ?, ?)",
        (key, scope.digest, scope.documents, scope.candidates),
    )
    for name, array in arrays.items():
        _write_array(db, cursor.lastrowid or 0, name, array)


def clear(db: Database) -> None:
    db.connection.execute("DELETE FROM fits")


def list_fits(db: Database) -> list[tuple[str, FitScope]]:
    """Return the key and the scope of each cached fit, oldest first."""
    rows = db.connection.execute("SELECT key, documents, candidates FROM fits ORDER BY id")
    return [
        (key, FitScope(documents=documents, candidates=candidates))
        for key, documents, candidates in rows
    ]


def verify_checksums(db: Database) -> bool:
    """Return whether every cached array matches its checksum."""
    rows = db.connection.execute("SELECT checksum, CAST(array AS BLOB) FROM fit_arrays")
    return all(checksum == zlib.crc32(data) for checksum, data in rows)


def _read_array(db: Database, row_id: int) -> Array:
    with db.connection.blobopen("fit_arrays", "array", row_id, readonly=True) as blob:
        return np.lib.format.read_array(blob, allow_pickle=False)


def _write_array(db: Database, fit_id: int, name: str, array: Array) -> None:
    data = serialize_arrays([array])
    cursor = db.connection.execute(
        "INSERT INTO fit_arrays VALUES (?, ?, ?, zeroblob(?))",
        (fit_id, name, zlib.crc32(data), len(data)),
    )
    # Blob I/O saves the two copies that binding or selecting a value would make.
    with db.connection.blobopen("fit_arrays", "array", cursor.lastrowid or 0) as blob:
        blob.write(data)


def _evict_fits(db: Database) -> None:
    """Delete fits until one more can be added.

    Fits to the whole store are used most often, so fits to subsets go first, oldest first.
    """
    fits_by_priority = db.connection.execute(
        "SELECT id, (SELECT total(length(array)) FROM fit_arrays WHERE fit_id = id)"
        " FROM fits ORDER BY length(documents) > 0, id DESC"
    ).fetchall()
    if not fits_by_priority:
        return
    character_count = db.fetch_value("SELECT total(characters) FROM documents")
    free_bytes = max(_CAPACITY_BYTES_PER_CHARACTER * character_count, _MIN_CAPACITY_BYTES)
    free_slots = MAX_FITS - 1
    for fit_id, size in fits_by_priority:
        if free_slots and size <= free_bytes:
            free_bytes -= size
            free_slots -= 1
        else:
            db.connection.execute("DELETE FROM fits WHERE id = ?", (fit_id,))
