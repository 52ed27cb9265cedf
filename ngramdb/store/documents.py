"""The tables of authors, documents and texts."""

import json
from collections.abc import Iterable

from ngramdb.document import DocumentRecord
from ngramdb.errors import StoreError
from ngramdb.store.connection import Database


def list_documents(db: Database) -> list[DocumentRecord]:
    """Return all documents, in an order that does not depend on when they were added."""
    return _select_records(db, "ORDER BY authors.name, documents.name")


def find_by_name(db: Database, author: str, name: str) -> DocumentRecord | None:
    records = _select_records(db, "WHERE authors.name = ? AND documents.name = ?", author, name)
    return records[0] if records else None


def find_by_digest(db: Database, digest: str) -> list[DocumentRecord]:
    return _select_records(db, "WHERE digest = ?", digest)


def _select_records(db: Database, clause: str, *parameters: str) -> list[DocumentRecord]:
    rows = db.connection.execute(
        "SELECT documents.id, authors.name, documents.name, digest, characters"
        f" FROM authors JOIN documents ON author_id = authors.id {clause}",
        parameters,
    )
    return list(map(DocumentRecord._make, rows))


def list_author_names(db: Database) -> list[str]:
    return db.fetch_column("SELECT name FROM authors ORDER BY name")


def count_characters(db: Database) -> int:
    """Return the total length of the normalized texts."""
    return int(db.fetch_value("SELECT total(characters) FROM documents"))


def load_text(db: Database, document: DocumentRecord) -> str:
    """Return the text of `document` as it was read."""
    text = find_text(db, document)
    if text is None:
        raise StoreError(
            f"{db.name} has lost the text of {document.author}'s '{document.name}';"
            " remove that document, and add it again"
        )
    return text


def find_text(db: Database, document: DocumentRecord) -> str | None:
    """Return the text of `document`, or None if it is missing or is not valid UTF-8."""
    query = "SELECT CAST(text AS BLOB) FROM texts WHERE document_id = ?"
    content: bytes | None = db.fetch_value(query, document.id)
    try:
        return None if content is None else content.decode()
    except UnicodeDecodeError:
        return None


def insert_document(
    db: Database, *, author: str, name: str, digest: str, characters: int, text: str
) -> DocumentRecord:
    """Insert a document with its text, and its author if they are new."""
    db.connection.execute("INSERT OR IGNORE INTO authors (name) VALUES (?)", (author,))
    cursor = db.connection.execute(
        "INSERT INTO documents (author_id, name, digest, characters)"
        " SELECT id, ?, ?, ? FROM authors WHERE name = ?",
        (name, digest, characters, author),
    )
    document_id = cursor.lastrowid or 0
    db.connection.execute("INSERT INTO texts VALUES (?, ?)", (document_id, text))
    return DocumentRecord(
        id=document_id, author=author, name=name, digest=digest, characters=characters
    )


def delete_documents(db: Database, records: Iterable[DocumentRecord]) -> None:
    """Delete `records`, and the authors who are left without documents."""
    ids_json = json.dumps([record.id for record in records])
    db.connection.execute(
        "DELETE FROM documents WHERE id IN (SELECT value FROM json_each(?))", (ids_json,)
    )
    delete_orphans(db)


def delete_orphans(db: Database) -> None:
    """Delete authors without documents, and rows that refer to a missing author or document."""
    db.connection.execute("DELETE FROM authors WHERE id NOT IN (SELECT author_id FROM documents)")
    db.connection.execute(
        "DELETE FROM reference_authors WHERE author_id NOT IN (SELECT id FROM authors)"
    )
    for table in ("texts", "metadata"):
        db.connection.execute(
            f"DELETE FROM {table} WHERE document_id NOT IN (SELECT id FROM documents)"
        )


def rename_author(db: Database, old_name: str, new_name: str) -> None:
    db.connection.execute("UPDATE authors SET name = ? WHERE name = ?", (new_name, old_name))


def update_digest_and_length(db: Database, document_id: int, digest: str, characters: int) -> None:
    db.connection.execute(
        "UPDATE documents SET digest = ?, characters = ? WHERE id = ?",
        (digest, characters, document_id),
    )
