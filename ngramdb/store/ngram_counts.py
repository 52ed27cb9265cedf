"""The n-gram table: adding to it, reading profiles from it, and joining n-grams with it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Integers
from ngramdb.errors import StoreError
from ngramdb.store.connection import Database
from ngramdb.store.count_rows import UNPACKED_ROWS_SQL, CountRows
from ngramdb.store.settings import NgramIndex
from ngramdb.text.ngrams import NgramCounts

# One statement of a join returns at most this many rows, as about 30 bytes of text each.
_MAX_JOIN_ROWS = 1_000_000

_PROFILE_QUERY = """
    SELECT profiles.id, total FROM profiles JOIN authors ON author_id = authors.id
    WHERE name = ? AND unit = ? AND n = ?
"""
# Without a WHERE clause, SQLite would parse ON CONFLICT as a join's constraint.
_UPSERT_STATEMENT = f"""
    INSERT INTO counts
    SELECT :profile_id, gram, :sign * count, :sign * documents FROM {UNPACKED_ROWS_SQL} WHERE true
    ON CONFLICT (profile_id, gram)
    DO UPDATE SET count = count + excluded.count, documents = documents + excluded.documents
"""
_COMPARISON_QUERY = f"""
    SELECT count(*), total(stored.count = expected.count AND stored.documents IS expected.documents)
    FROM {UNPACKED_ROWS_SQL} AS expected
    CROSS JOIN counts AS stored ON profile_id = :profile_id AND stored.gram = expected.gram
"""
# Parsing concatenated integers is several times as fast as fetching a tuple for each row.
_TOKEN_JOIN_QUERY = """
    SELECT group_concat(key << 32 | profile_id), group_concat(documents << 32 | count)
    FROM json_each(?) CROSS JOIN decoded_counts ON gram = value AND documents > 0
"""
_PROFILE_JOIN_QUERY = f"""
    SELECT row_index, author_index, stored.count * 1.0 / total
    FROM {UNPACKED_ROWS_SQL} AS query
    CROSS JOIN decoded_counts AS stored ON stored.gram IN (query.gram, CAST(query.gram AS TEXT))
        AND stored.documents IS NULL AND stored.count >= (SELECT min(last_count) FROM cutoffs)
    CROSS JOIN cutoffs USING (profile_id)
    WHERE stored.count > last_count OR stored.count = last_count AND query.gram <= last_gram
"""


class TokenProfiles(NamedTuple):
    """The token profiles of all the authors in a store."""

    authors: list[str]
    ids: Integers  # (n_authors, 2): of the 1-grams and of the 2-grams
    totals: Integers  # (n_authors,): the number of tokens


class TokenRows(NamedTuple):
    """The rows of the table that match some token n-grams. Each array has shape (n_rows,)."""

    ngram_range: range  # the indices of the n-grams that were looked up
    ngram_indices: Integers
    profile_ids: Integers
    counts: Integers
    document_counts: Integers


class ProfileComparison(NamedTuple):
    """How a stored profile differs from the rows that it should have."""

    stored_total: int
    stored_row_count: int
    mismatch_count: int  # the n-grams that are missing, extra or miscounted


def add_counts(
    db: Database, author: str, index: NgramIndex, rows: CountRows, sign: int = 1
) -> None:
    """Add `rows` to the profile of `author`, or subtract them if `sign` is -1."""
    db.connection.execute(
        "INSERT INTO profiles (author_id, unit, n, total) SELECT id, ?1, ?2, ?3 FROM authors"
        " WHERE name = ?4 ON CONFLICT (author_id, unit, n) DO UPDATE SET total = total + ?3",
        (*index, sign * int(rows.counts.sum()), author),
    )
    profile_id, _ = _get_profile(db, author, index)
    for parameters in rows.iter_parameters():
        db.connection.execute(
            _UPSERT_STATEMENT, parameters | {"profile_id": profile_id, "sign": sign}
        )
    if sign < 0:
        db.connection.execute(
            "DELETE FROM counts WHERE profile_id = ? AND count <= 0", (profile_id,)
        )


@contextmanager
def defer_gram_index(db: Database) -> Iterator[None]:
    """Drop the index by n-gram, and create it afterwards. On an error the caller must roll back."""
    statement = db.fetch_value("SELECT sql FROM sqlite_master WHERE name = 'counts_by_gram'")
    db.connection.execute("DROP INDEX counts_by_gram")
    yield
    # SQLite sorts on other threads only what exceeds its cache, so a small cache is faster.
    cache_size = db.fetch_value("PRAGMA cache_size")
    db.connection.execute("PRAGMA threads = 2")
    db.connection.execute("PRAGMA cache_size = -3000")
    db.connection.execute(statement)
    db.connection.execute(f"PRAGMA cache_size = {cache_size}")


def clear(db: Database) -> None:
    db.connection.execute("DELETE FROM counts")
    db.connection.execute("DELETE FROM profiles")


def count_rows(db: Database) -> int:
    return int(db.fetch_value("SELECT count(*) FROM counts"))


def compare_profile(
    db: Database, author: str, index: NgramIndex, expected: CountRows
) -> ProfileComparison:
    """Compare the stored profile of `author` with the rows `expected`."""
    profile_id, total = _get_profile(db, author, index)
    row_count = db.fetch_value("SELECT count(*) FROM counts WHERE profile_id = ?", profile_id)
    mismatch_count = row_count + len(expected.counts)
    for parameters in expected.iter_parameters():
        common_count, equal_count = db.connection.execute(
            _COMPARISON_QUERY, parameters | {"profile_id": profile_id}
        ).fetchone()
        mismatch_count -= common_count + int(equal_count)
    return ProfileComparison(
        stored_total=total, stored_row_count=row_count, mismatch_count=mismatch_count
    )


def load_top_ngrams(
    db: Database, author: str, index: NgramIndex, size: int | None, prefix: bytes = b""
) -> NgramCounts:
    """Return the `size` most frequent n-grams of `author` that start with `prefix`, or all."""
    profile_id, total = _get_profile(db, author, index)
    query = "SELECT gram, count FROM counts WHERE profile_id = ? AND gram >= ? AND gram < ?"
    if size is not None:
        query += f" ORDER BY count DESC, gram LIMIT {min(size, total):d}"
    rows = db.connection.execute(query, (profile_id, prefix, prefix + b"\xff"))  # not in UTF-8
    try:
        return NgramCounts.from_dict(dict(rows), total)
    except (ValueError, TypeError) as error:
        raise StoreError(f"the counts in {db.name} are damaged; repair it") from error


def load_token_profiles(db: Database) -> TokenProfiles:
    rows = db.connection.execute(
        "SELECT name, unigrams.id, bigrams.id, unigrams.total FROM authors"
        " CROSS JOIN profiles AS unigrams"
        " ON (unigrams.author_id, unigrams.unit, unigrams.n) = (authors.id, 'token', 1)"
        " CROSS JOIN profiles AS bigrams"
        " ON (bigrams.author_id, bigrams.unit, bigrams.n) = (authors.id, 'token', 2)"
    ).fetchall()
    numbers = np.array([row[1:] for row in rows], np.int64).reshape(-1, 3)
    return TokenProfiles(authors=[row[0] for row in rows], ids=numbers[:, :2], totals=numbers[:, 2])


def join_token_ngrams(db: Database, ngrams: list[str], author_count: int) -> Iterator[TokenRows]:
    """Yield the token rows that match `ngrams`, for consecutive batches of those.

    `author_count` is the number of authors in the store, which bounds the rows of an n-gram.
    """
    batch_size = max(_MAX_JOIN_ROWS // max(author_count, 1), 1)
    for start in range(0, len(ngrams), batch_size):
        batch_json = json.dumps(ngrams[start : start + batch_size], ensure_ascii=False)
        columns = db.connection.execute(_TOKEN_JOIN_QUERY, (batch_json,)).fetchone()
        keys, values = (np.fromstring(column or "", np.int64, sep=",") for column in columns)
        yield TokenRows(
            ngram_range=range(start, min(start + batch_size, len(ngrams))),
            ngram_indices=(keys >> 32) + start,
            profile_ids=keys & 0xFFFFFFFF,
            counts=values & 0xFFFFFFFF,
            document_counts=values >> 32,
        )


def get_profile_lengths(
    db: Database, authors: Sequence[str], index: NgramIndex, size: int
) -> Integers:
    """Return the number of n-grams of each of `authors`, up to `size`."""
    query = "SELECT count(*) FROM (SELECT 1 FROM counts WHERE profile_id = ? LIMIT ?)"
    profile_ids = [_get_profile(db, author, index)[0] for author in authors]
    return np.array([db.fetch_value(query, profile_id, size) for profile_id in profile_ids])


def join_common_ngrams(
    db: Database, authors: Sequence[str], index: NgramIndex, size: int, ngrams: Array
) -> list[tuple[int, int, float]]:
    """Join `ngrams` with the top `size` n-grams of each of `authors`.

    Returns rows of an n-gram's index, an author's index and the relative frequency.
    """
    _build_cutoff_table(db, authors, index, size)
    query_rows = CountRows.from_ngrams(ngrams, counts=np.zeros(len(ngrams), np.int64))
    return [
        row
        for parameters in query_rows.iter_parameters()
        for row in db.connection.execute(_PROFILE_JOIN_QUERY, parameters)
    ]


def _build_cutoff_table(db: Database, authors: Sequence[str], index: NgramIndex, size: int) -> None:
    """Put each author's n-gram of rank `size` in a temporary table, unless it has them already."""
    cache_key = json.dumps([db.get_revision(), authors, index, size])
    db.connection.execute("CREATE TEMP TABLE IF NOT EXISTS cutoffs_for (query TEXT)")
    if db.fetch_value("SELECT query FROM cutoffs_for") == cache_key:
        return
    db.connection.execute("DROP TABLE IF EXISTS temp.cutoffs")
    db.connection.execute(
        "CREATE TEMP TABLE cutoffs (profile_id INTEGER PRIMARY KEY, total INTEGER,"
        " author_index INTEGER, last_count INTEGER, last_gram BLOB)"
    )
    for author_index, author in enumerate(authors):
        profile_id, total = _get_profile(db, author, index)
        cutoff = db.connection.execute(
            "SELECT count, gram FROM counts WHERE profile_id = ?"
            " ORDER BY count DESC, gram LIMIT 1 OFFSET ?",
            (profile_id, size - 1),
        ).fetchone()
        db.connection.execute(
            "REPLACE INTO cutoffs VALUES (?, ?, ?, ?, ?)",
            (profile_id, total, author_index, *(cutoff or (0, b""))),
        )
    db.connection.execute("REPLACE INTO cutoffs_for (rowid, query) VALUES (1, ?)", (cache_key,))


def _get_profile(db: Database, author: str, index: NgramIndex) -> tuple[int, int]:
    """Return the id and the total of a profile, or zeros if it does not exist."""
    row: tuple[int, int] | None = db.connection.execute(_PROFILE_QUERY, (author, *index)).fetchone()
    return row or (0, 0)
