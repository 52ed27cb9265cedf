"""The tables in which queries cache the inverted index and the kernel matrix."""

import json
from collections.abc import Iterable, Sequence

import numpy as np

from ngramdb.arrays import Array, Integers
from ngramdb.store import fits
from ngramdb.store.connection import Database

# Change this with anything that changes a cached value: the feature sets, the windows or a fit.
CACHE_VERSION = "7"


def is_current(db: Database) -> bool:
    """Return whether the cache was written by code of this `CACHE_VERSION`."""
    return bool(db.fetch_value("SELECT version FROM cache_version") == CACHE_VERSION)


def clear(db: Database) -> None:
    """Empty the cache, and mark it as current."""
    for table in ("postings", "shards", "kernel", "cache_version"):
        db.connection.execute(f"DELETE FROM {table}")
    fits.clear(db)
    db.connection.execute("INSERT INTO cache_version VALUES (?)", (CACHE_VERSION,))


def invalidate(db: Database, removed_ids: Sequence[int] = ()) -> None:
    """Delete the fits, and each shard that indexes a document in `removed_ids`."""
    fits.clear(db)
    if not removed_ids:
        return
    if not is_current(db):
        clear(db)
        return
    shard_ids = [
        shard_id
        for shard_id, documents, _ in load_shards(db)
        if np.isin(documents[:, 0], removed_ids).any()
    ]
    delete_shards(db, shard_ids)


def load_shards(db: Database) -> list[tuple[int, Array, Array]]:
    """Return each shard's id, and its `documents` and `sizes` as `save_shard` took them.

    The sizes are flattened.
    """
    rows = db.connection.execute("SELECT id, documents, sizes FROM shards ORDER BY id").fetchall()
    return [
        (shard_id, np.frombuffer(documents, "<i8").reshape(-1, 2), np.frombuffer(sizes, "<i4"))
        for shard_id, documents, sizes in rows
    ]


def delete_shards(db: Database, ids: Iterable[int]) -> None:
    db.connection.executemany("DELETE FROM shards WHERE id = ?", [(shard_id,) for shard_id in ids])


def save_shard(db: Database, documents: Array, sizes: Array) -> int:
    """Insert a shard, and return its id.

    `documents`, of shape (n_documents, 2), holds each document's id and number of windows.
    `sizes`, of shape (n_feature_sets, n_windows), holds each window's number of n-grams.
    """
    cursor = db.connection.execute(
        "INSERT INTO shards (documents, sizes) VALUES (?, ?)",
        (documents.astype("<i8").tobytes(), sizes.astype("<i4").tobytes()),
    )
    return cursor.lastrowid or 0


def load_postings(db: Database, ids: Integers) -> list[tuple[bytes, bytes]]:
    """Return the packed n-grams and windows of each posting block in `ids` that exists."""
    return db.connection.execute(
        "SELECT grams, windows FROM json_each(?) CROSS JOIN postings ON postings.id = value",
        (json.dumps(ids.tolist()),),
    ).fetchall()


def save_postings(db: Database, rows: Iterable[tuple[int, bytearray, bytearray]]) -> None:
    db.connection.executemany("INSERT OR REPLACE INTO postings VALUES (?, ?, ?)", rows)


def load_group_keys(db: Database) -> list[str]:
    """Return the keys of the cached kernel's window groups, in row order."""
    return db.fetch_column("SELECT pool FROM kernel ORDER BY position")


def load_triangle(db: Database, column: str, row_count: int, size: int) -> Array:
    """Return the first `row_count` rows of the lower triangle in `column`.

    `column` is "overlaps" or "inverse". The result is padded with zeros to shape (size, size).
    """
    triangle = np.zeros((size, size), np.float32)
    query = f"SELECT position, {column} FROM kernel WHERE position < ?"
    for row, values in db.connection.execute(query, (row_count,)):
        triangle[row, : row + 1] = np.frombuffer(values, "<f4")
    return triangle


def set_group_keys(db: Database, rows: Iterable[int], key: str) -> None:
    """Replace the key of each of the cached kernel's `rows`."""
    db.connection.executemany(
        "UPDATE kernel SET pool = :key WHERE position = :row AND pool != :key",
        ({"key": key, "row": row} for row in rows),
    )


def save_kernel(db: Database, start_row: int, rows: Iterable[tuple[str, Array, Array]]) -> None:
    """Replace the cached rows from `start_row` on.

    Each of `rows` has a group's key, and its row of the lower triangles of the kernel and of the
    inverse factor.
    """
    db.connection.execute("DELETE FROM kernel WHERE position >= ?", (start_row,))
    db.connection.executemany(
        "INSERT INTO kernel VALUES (?, ?, ?, ?)",
        (
            (row, key, overlaps.astype("<f4").data, inverse.astype("<f4").data)
            for row, (key, overlaps, inverse) in enumerate(rows, start_row)
        ),
    )
