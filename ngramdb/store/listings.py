"""Listings and exports of a store's authors and documents."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ngramdb.document import Document, DocumentRecord
from ngramdb.errors import NotFoundError, make_not_found_error
from ngramdb.store import documents, metadata
from ngramdb.store.connection import Database
from ngramdb.store.filters import DocumentFilter, Where
from ngramdb.store.metadata import REFERENCE_KEY, Meta
from ngramdb.text.normalization import clean_author

_AUTHOR_TOTALS_QUERY = """
    SELECT authors.name AS author, count(*) AS documents, sum(characters) AS characters,
        authors.id IN (SELECT author_id FROM reference_authors) AS reference
    FROM authors JOIN documents ON author_id = authors.id
    WHERE :ids IS NULL OR documents.id IN (SELECT value FROM json_each(:ids))
    GROUP BY authors.name ORDER BY authors.name
"""


@dataclass(frozen=True)
class AuthorInfo:
    """An author, with their numbers of documents and characters."""

    author: str
    documents: int
    characters: int
    reference: bool


@dataclass(frozen=True)
class DocumentInfo:
    """A document with its metadata, and without its text."""

    name: str
    author: str
    characters: int
    meta: Meta = field(hash=False)


def list_authors(db: Database, where: Where) -> list[AuthorInfo]:
    """Return the totals of each author's documents that match `where`, in name order."""
    ids_json = None
    if where is not None:
        ids_json = json.dumps([record.id for record in select_documents(db, None, where)])
    return [
        AuthorInfo(
            author=row["author"],
            documents=row["documents"],
            characters=row["characters"],
            reference=bool(row["reference"]),
        )
        for row in db.utils.query(_AUTHOR_TOTALS_QUERY, {"ids": ids_json})
    ]


def describe_documents(db: Database, records: Iterable[DocumentRecord]) -> list[DocumentInfo]:
    metadata_by_id = metadata.load_all_metadata(db)
    return [
        DocumentInfo(
            name=record.name,
            author=record.author,
            characters=record.characters,
            meta=metadata_by_id.get(record.id, {}),
        )
        for record in records
    ]


def export_documents(db: Database, records: Iterable[DocumentRecord]) -> list[Document]:
    """Return `records` as they were read, with all that adding them to another store needs.

    This reads a store of any format, because sqlite-utils treats a missing table as empty.
    """
    utils = db.utils
    json_by_id = {row["document_id"]: row["meta"] for row in utils.table("metadata").rows}
    metadata_by_id = metadata.parse_metadata(db, json_by_id)
    author_names = {row["id"]: row["name"] for row in utils.table("authors").rows}
    references = {
        author_names.get(row["author_id"]) for row in utils.table("reference_authors").rows
    }
    exported = []
    for record in records:
        meta = metadata_by_id.get(record.id, {})
        if record.author in references:
            meta = meta | {REFERENCE_KEY: "true"}
        text = documents.load_text(db, record)
        exported.append(Document(text=text, author=record.author, name=record.name, meta=meta))
    return exported


def select_documents(db: Database, author: str | None, where: Where) -> list[DocumentRecord]:
    """Return the documents that match `where`, by `author` or, if that is None, by anyone."""
    records = documents.list_documents(db)
    document_filter = DocumentFilter.from_kwargs(where=where)
    if author is not None:
        [name] = resolve_authors(db, [author])
        records = [record for record in records if record.author == name]
    if not document_filter.where:
        return records
    return document_filter.filter_documents(records, metadata.load_all_metadata(db))


def resolve_authors(db: Database, names: Sequence[str]) -> list[str]:
    """Return `names` as the store spells them, or raise if one is not a stored author's."""
    stored_authors = dict.fromkeys(documents.list_author_names(db))
    if not stored_authors:
        raise NotFoundError(f"{db.name} is empty; add some texts first")
    for name in names:
        if clean_author(name) not in stored_authors:
            raise make_not_found_error("author", name, stored_authors)
    return list(map(clean_author, names))
