"""Planning an addition: validation, duplicates and conflicts, before anything is written."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ngramdb.document import (
    Document,
    DocumentRecord,
    check_text,
    is_valid_unicode,
    make_input_error,
)
from ngramdb.errors import ConflictError, InputError
from ngramdb.store import documents, metadata, settings
from ngramdb.store.connection import Database
from ngramdb.store.metadata import Meta
from ngramdb.text.normalization import Normalization, clean_author, clean_name


class PendingDocument(NamedTuple):
    """A validated document that is not stored yet."""

    author: str
    name: str
    digest: str
    text: str
    normalized_text: str
    label: str  # its name in messages
    meta: Meta
    is_reference: bool


class _ExistingDocument(NamedTuple):
    """A document that is stored, or that comes earlier in the batch and so has no `id` yet."""

    author: str
    name: str
    text: str
    meta: Meta
    id: int | None


@dataclass(frozen=True)
class IngestOptions:
    """The options that apply to every document of an addition."""

    replace: bool = False
    meta: Meta = field(default_factory=dict)
    reference: bool = False


@dataclass
class IngestPlan:
    """The writes that an addition needs, and the messages for the user."""

    new_documents: list[PendingDocument] = field(default_factory=list)
    replaced: list[DocumentRecord] = field(default_factory=list)
    updated_metadata: dict[int, Meta] = field(default_factory=dict)  # by stored document id
    references: set[str] = field(default_factory=set)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def plan_ingest(
    db: Database, batch: Sequence[Document], options: IngestOptions, conflict_hint: str
) -> IngestPlan:
    """Return the plan for adding `batch`.

    Raises `ConflictError`, ending with `conflict_hint`, if a different text is already stored
    under the author and name of a document in `batch`.
    """
    normalization = settings.load_normalization(db)
    pending = [_prepare_document(document, normalization, options.meta) for document in batch]
    check_case_conflicts(documents.list_author_names(db), (item.author for item in pending))
    replaced = _find_replaced(db, pending, normalization, options.replace, conflict_hint)
    planner = _Planner(db, options, list(replaced))
    planner.plan_references(pending)
    for document in pending:
        planner.plan_document(document)
    plan = planner.plan
    if options.replace and plan.new_documents and not plan.replaced:
        plan.notes.append("nothing was replaced, as no stored text had one of these names")
    return plan


class _Planner:
    """Builds an `IngestPlan` one document at a time."""

    def __init__(
        self, db: Database, options: IngestOptions, replaced: list[DocumentRecord]
    ) -> None:
        self.plan = IngestPlan(replaced=replaced)
        self._db = db
        self._options = options
        self._replaced_by_key = {(record.author, record.name): record for record in replaced}
        self._existing_by_digest: dict[str, list[_ExistingDocument]] = {}

    def plan_references(self, pending: Sequence[PendingDocument]) -> None:
        """Plan the reference authors. Only `options.reference` changes a stored author's role."""
        authors = {document.author for document in pending}
        stored_authors = set(documents.list_author_names(self._db))
        stored_references = metadata.load_references(self._db)
        if self._options.reference:
            self.plan.references = authors
        else:
            unmarked = {document.author for document in pending if not document.is_reference}
            new_references = authors - stored_authors - unmarked
            # An author whose every text is replaced is inserted again, and must be marked again.
            self.plan.references = new_references | (authors & stored_references)
        for author in sorted((self.plan.references & stored_authors) - stored_references):
            self.plan.notes.append(f"{author} was a candidate, and becomes a reference author")

    def plan_document(self, document: PendingDocument) -> None:
        """Plan to insert `document`, or to skip it if its author already has the text."""
        same_digest = self._find_existing(document.digest)
        duplicate = next((other for other in same_digest if _is_duplicate(document, other)), None)
        if duplicate:
            self.plan.skipped.append(
                f"{document.label}: {document.author} has it as '{duplicate.name}'"
            )
            self._merge_metadata(document, duplicate)
            return
        if same_digest:
            self._report_same_digest(document, same_digest[0])
        self._report_alternative_name(document)
        if replaced := self._replaced_by_key.get((document.author, document.name)):
            document.meta.update(metadata.load_metadata(self._db, replaced.id) | document.meta)
        same_digest.append(
            _ExistingDocument(
                author=document.author,
                name=document.name,
                text=document.text,
                meta=document.meta,
                id=None,
            )
        )
        self.plan.new_documents.append(document)

    def _find_existing(self, digest: str) -> list[_ExistingDocument]:
        """Return the mutable list of the documents with `digest` that the store will contain."""
        if digest not in self._existing_by_digest:
            self._existing_by_digest[digest] = [
                _ExistingDocument(
                    author=record.author,
                    name=record.name,
                    text=documents.load_text(self._db, record),
                    meta=metadata.load_metadata(self._db, record.id),
                    id=record.id,
                )
                for record in sorted(documents.find_by_digest(self._db, digest))
                if not self._is_replaced(record)
            ]
        return self._existing_by_digest[digest]

    def _is_replaced(self, record: DocumentRecord) -> bool:
        return (record.author, record.name) in self._replaced_by_key

    def _merge_metadata(self, document: PendingDocument, duplicate: _ExistingDocument) -> None:
        """Add the metadata of `document` to that of `duplicate`.

        A stored value may be a correction, so only `options.meta` or `options.replace` changes it.
        """
        is_same_record = duplicate.id is not None and duplicate.name == document.name
        can_overwrite = self._options.replace and is_same_record
        for key, value in document.meta.items():
            if key in duplicate.meta and str(duplicate.meta[key]) == str(value):
                continue
            if key not in duplicate.meta or key in self._options.meta or can_overwrite:
                duplicate.meta[key] = value
                if duplicate.id is not None:
                    self.plan.updated_metadata[duplicate.id] = duplicate.meta
            elif is_same_record:
                self.plan.notes.append(
                    f"{document.label}: {key} stays '{duplicate.meta[key]}', not '{value}'"
                )

    def _report_same_digest(self, document: PendingDocument, other: _ExistingDocument) -> None:
        qualifier = ", but for white space," if other.author == document.author else ""
        self.plan.notes.append(
            f"{document.label}: kept, though{qualifier} it is the same text as"
            f" '{other.name}' by {other.author}"
        )

    def _report_alternative_name(self, document: PendingDocument) -> None:
        record = _find_by_alternative_name(self._db, document)
        if record and not self._is_replaced(record):
            self.plan.notes.append(
                f"{document.label}: kept beside '{record.name}' by {document.author};"
                " if that is an earlier version, remove it"
            )


def _is_duplicate(document: PendingDocument, other: _ExistingDocument) -> bool:
    """Return whether two documents with one digest are duplicates.

    Under another name, different whitespace makes a different document.
    """
    if other.author != document.author:
        return False
    if other.name == document.name:
        return True
    normalize = Normalization(keep_whitespace=True)
    return normalize(other.text).strip() == normalize(document.text).strip()


def _find_replaced(
    db: Database,
    pending: Sequence[PendingDocument],
    normalization: Normalization,
    replace: bool,
    conflict_hint: str,
) -> Iterator[DocumentRecord]:
    """Yield the stored documents that `pending` replaces, and raise on a conflict of names."""
    normalize = Normalization(keep_whitespace=normalization.keep_whitespace)

    def is_different(text: str, other_text: str) -> bool:
        return text != other_text and normalize(text) != normalize(other_text)

    first_by_key: dict[tuple[str, str], PendingDocument] = {}
    for document in pending:
        first = first_by_key.setdefault((document.author, document.name), document)
        if is_different(first.text, document.text):
            raise ConflictError(
                f"{first.label} and {document.label} are different texts with one name,"
                f" '{document.name}' by {document.author}; for files, add their common directory"
                " or each with its own `name=`; for a table, make the names differ or ignore them"
                " with `name_column=''`"
            )
        record = documents.find_by_name(db, document.author, document.name)
        if record is None:
            if replace:
                _check_alternative_name(db, document)
        elif replace:
            if first is document and documents.load_text(db, record) != document.text:
                yield record
        elif is_different(documents.load_text(db, record), document.text):
            raise ConflictError(
                f"{document.label}: {document.author} already has a different text named"
                f" '{document.name}'; {conflict_hint}"
            )


def get_alternative_name(author: str, name: str) -> str:
    """Return `name` with the prefix `author/` removed or, if it has none, added.

    Whether a file's name has its author's directory depends on the path that it was added from.
    """
    prefix = f"{author}/"
    return name.removeprefix(prefix) if name.startswith(prefix) else prefix + name


def _find_by_alternative_name(db: Database, document: PendingDocument) -> DocumentRecord | None:
    name = get_alternative_name(document.author, document.name)
    return documents.find_by_name(db, document.author, name)


def _check_alternative_name(db: Database, document: PendingDocument) -> None:
    """Raise if `document` was probably meant to replace the one under its alternative name."""
    record = _find_by_alternative_name(db, document)
    if record and record.digest != document.digest:
        raise ConflictError(
            f"{document.label}: {document.author} has no '{document.name}' to replace, but has"
            f" '{record.name}'; give that as `name=`, or drop `replace=True` to keep both"
        )


def check_case_conflicts(stored_authors: Iterable[str], new_authors: Iterable[str]) -> None:
    """Raise if a name in `new_authors` differs from another author's only in letter case."""
    by_folded_name = {name.casefold(): name for name in stored_authors}
    for name in new_authors:
        other_name = by_folded_name.setdefault(name.casefold(), name)
        if other_name != name:
            raise ConflictError(
                f"the authors '{other_name}' and '{name}' differ only in letter case; spell them"
                " alike if they are one person, or tell them apart if they are two"
            )


def validate_author(name: str | None) -> str:
    """Return an author's `name` as it is stored, or raise if it is blank or invalid."""
    return clean_author(_validate_name(name, "an author"))


def _validate_name(name: str | None, subject: str) -> str:
    if not name or not clean_name(name):
        raise InputError(f"{subject} needs a name")
    if not is_valid_unicode(name):
        raise InputError(f"the name of {subject} is not valid Unicode, got {name!a:.60}")
    return clean_name(name)


def hash_and_normalize(text: str, normalization: Normalization) -> tuple[str, str]:
    """Return the digest of `text`, which is the same under any settings, and its normal form."""
    default_form = Normalization()(text)
    normalized_text = default_form if normalization == Normalization() else normalization(text)
    return _hash_text(default_form), normalized_text


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _prepare_document(
    document: Document, normalization: Normalization, meta_overrides: Meta
) -> PendingDocument:
    """Validate and normalize `document`. One without a name is named after a hash of its text."""
    check_text(document)
    author = validate_author(document.author)
    digest, normalized_text = hash_and_normalize(document.text, normalization)
    if not normalized_text and not Normalization()(document.text):
        raise make_input_error(document, "the text is empty")
    if document.name is not None:
        name = _validate_name(document.name, "a document")
    elif normalization.keep_whitespace:
        name = _hash_text(normalized_text)[:16]
    else:
        name = digest[:16]
    try:
        meta = metadata.drop_blank_values(metadata.clean_metadata(document.meta)) | meta_overrides
    except InputError as error:
        raise make_input_error(document, str(error)) from None
    is_reference = str(meta.pop(metadata.REFERENCE_KEY, "")).lower() in ("true", "yes", "1")
    return PendingDocument(
        author=author,
        name=name,
        digest=digest,
        text=document.text,
        normalized_text=normalized_text,
        label=document.source or name,
        meta=meta,
        is_reference=is_reference,
    )
