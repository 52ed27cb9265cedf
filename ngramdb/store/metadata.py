"""The metadata of documents, and the set of reference authors.

The functions that queries and `add` call do not use sqlite-utils, which is slow to import.
"""

import datetime
import json
import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real

from ngramdb.document import is_valid_unicode
from ngramdb.errors import DamagedStoreError, InputError
from ngramdb.store.connection import Database
from ngramdb.text.normalization import clean_name

type MetaValue = str | int | float
type Meta = dict[str, MetaValue]

# Outside a store, this key marks the documents of a reference author. It is not stored as metadata.
REFERENCE_KEY = "reference_author"

_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def clean_metadata(meta: Mapping[str, object]) -> dict[str, MetaValue | None]:
    """Return `meta` as it is stored, with None for each value that is missing or blank."""
    if not isinstance(meta, Mapping):
        raise InputError(f"metadata must be a mapping of keys to values, got {meta!a:.60}")
    for key in meta:
        if not (isinstance(key, str) and key.strip() and is_valid_unicode(key)):
            raise InputError(f"a metadata key must be non-blank text, got {key!r}")
    return {clean_name(key): _clean_value(key, value) for key, value in meta.items()}


def drop_blank_values(meta: Mapping[str, MetaValue | None]) -> Meta:
    return {key: value for key, value in meta.items() if value is not None}


def _clean_value(key: str, value: object) -> MetaValue | None:
    if isinstance(value, str) and is_valid_unicode(value):
        return clean_name(value) or None
    if value is None or value != value:  # pandas represents a missing value as NaN or NaT.
        return None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    raise InputError(f"the metadata '{key}' must be text, a number or a date, got {value!a:.60}")


def load_all_metadata(db: Database) -> dict[int, Meta]:
    """Return the metadata of the documents that have any, by document id."""
    return parse_metadata(db, dict(db.connection.execute("SELECT document_id, meta FROM metadata")))


def load_metadata(db: Database, document_id: int) -> Meta:
    meta_json = db.fetch_value("SELECT meta FROM metadata WHERE document_id = ?", document_id)
    return parse_metadata(db, {document_id: meta_json})[document_id] if meta_json else {}


def parse_metadata(db: Database, json_by_id: Mapping[int, str]) -> dict[int, Meta]:
    """Parse the values of `json_by_id`, which were read from `db`."""
    try:
        # Parsing one array is several times faster than parsing each document's object.
        parsed = json.loads(f"[{','.join(json_by_id.values())}]")
        return dict(zip(json_by_id, parsed, strict=True))
    except (ValueError, TypeError) as error:
        raise DamagedStoreError(db.name) from error


def insert_metadata(db: Database, metadata_by_id: Mapping[int, Meta]) -> None:
    """Store the metadata of an addition, none of which is empty, in place of any earlier rows."""
    db.connection.executemany(
        "REPLACE INTO metadata VALUES (?, ?)",
        ((document_id, _encode_json(meta)) for document_id, meta in metadata_by_id.items()),
    )


def update_metadata(db: Database, metadata_by_id: Mapping[int, Meta]) -> None:
    """Replace the metadata of stored documents. A document with none has no row."""
    table = db.utils.table("metadata")
    ids_json = json.dumps(list(metadata_by_id))
    table.delete_where("document_id IN (SELECT value FROM json_each(?))", [ids_json])
    table.insert_all(
        {"document_id": document_id, "meta": _encode_json(meta)}
        for document_id, meta in metadata_by_id.items()
        if meta
    )


def load_references(db: Database) -> set[str]:
    return set(db.fetch_column("SELECT name FROM reference_authors JOIN authors ON id = author_id"))


def add_references(db: Database, authors: Iterable[str]) -> None:
    db.connection.executemany(
        "INSERT OR IGNORE INTO reference_authors SELECT id FROM authors WHERE name = ?",
        ((author,) for author in authors),
    )


def remove_references(db: Database, authors: Iterable[str]) -> None:
    table = db.utils.table("reference_authors")
    for author in authors:
        table.delete_where("author_id IN (SELECT id FROM authors WHERE name = ?)", [author])
