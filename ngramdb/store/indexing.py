"""Writes that keep the derived data consistent with the documents."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from itertools import groupby
from operator import attrgetter
from unicodedata import ucd_3_2_0, unidata_version

from ngramdb.document import DocumentRecord
from ngramdb.progress import map_in_threads, split_into_batches, track_progress
from ngramdb.store import cache, documents, metadata, ngram_counts, settings
from ngramdb.store.connection import Database
from ngramdb.store.count_rows import TOKEN_INDEXES, CountRows, count_profiles
from ngramdb.store.ingest import IngestPlan, PendingDocument, hash_and_normalize
from ngramdb.store.settings import NgramIndex
from ngramdb.text.normalization import Normalization

_MAX_BATCH_CHARACTERS = 3_000_000
# Updating the index by n-gram costs several times as much for a row as creating it does. So it is
# created again if a write counts at least this fraction of the store's characters.
_MIN_REINDEX_FRACTION = 0.2


def apply_plan(db: Database, plan: IngestPlan) -> None:
    """Write the documents, metadata and reference authors of `plan`, and update the counts."""
    if plan.replaced:
        delete_documents(db, plan.replaced)
    inserted = {_insert_document(db, pending): pending for pending in plan.new_documents}
    new_metadata = {record.id: pending.meta for record, pending in inserted.items() if pending.meta}
    metadata.insert_metadata(db, plan.updated_metadata | new_metadata)
    metadata.add_references(db, plan.references)
    if inserted:
        indexes = list_counted_indexes(db)
        _update_counts(db, inserted, lambda record: inserted[record].normalized_text, indexes)
        cache.invalidate(db)


def delete_documents(db: Database, records: Sequence[DocumentRecord]) -> None:
    """Delete `records` with all that was derived from them, and schedule their erasure."""
    # The counts of an author who loses every document are deleted by cascade.
    remaining = set(documents.list_documents(db)) - set(records)
    remaining_authors = {record.author for record in remaining}
    subtracted = [record for record in records if record.author in remaining_authors]
    if all(_is_intact(db, record) for record in subtracted):
        _update_counts(db, subtracted, _make_text_loader(db), list_counted_indexes(db), sign=-1)
        documents.delete_documents(db, records)
    else:  # The n-grams that were counted for a damaged text are unknown.
        documents.delete_documents(db, records)
        rebuild_derived_data(db)
    db.schedule_vacuum()
    cache.invalidate(db, [record.id for record in records])


def rebuild_derived_data(db: Database, *, accept_changed_texts: bool = False) -> None:
    """Recompute the digests, lengths and counts from the stored texts, and clear the cache.

    A lost text is skipped. Unless `accept_changed_texts` is set, a text that has changed keeps its
    old digest, so that `check` still reports it.
    """
    cache.clear(db)
    documents.delete_orphans(db)
    normalization = settings.load_normalization(db)
    is_other_unicode = settings.load_unicode_version(db) != unidata_version
    for record in documents.list_documents(db):
        if (stored_text := documents.find_text(db, record)) is None:
            continue
        digest, text = hash_and_normalize(stored_text, normalization)
        is_explained = digest == record.digest or (
            is_other_unicode and _has_newer_characters(stored_text)
        )
        if not (is_explained or accept_changed_texts):
            digest = record.digest
        documents.update_digest_and_length(db, record.id, digest, len(text))
    ngram_counts.clear(db)
    build_indexes(db, list_counted_indexes(db))
    settings.record_unicode_version(db)


def list_counted_indexes(db: Database) -> list[NgramIndex]:
    """Return every unit and n that the n-gram table has: the configured ones, and tokens."""
    return [*settings.load_indexes(db), *TOKEN_INDEXES]


def add_indexes(db: Database, indexes: Iterable[NgramIndex]) -> None:
    """Add and build those of `indexes` that the store lacks."""
    new_indexes = sorted(set(indexes).difference(settings.load_indexes(db)))
    settings.add_indexes(db, new_indexes)
    build_indexes(db, new_indexes)


def build_indexes(db: Database, indexes: Sequence[NgramIndex]) -> None:
    """Count the n-grams of every stored document for `indexes`, which have no counts yet."""
    _update_counts(db, documents.list_documents(db), _make_text_loader(db), indexes)


def _insert_document(db: Database, pending: PendingDocument) -> DocumentRecord:
    return documents.insert_document(
        db,
        author=pending.author,
        name=pending.name,
        digest=pending.digest,
        characters=len(pending.normalized_text),
        text=pending.text,
    )


def _make_text_loader(db: Database) -> Callable[[DocumentRecord], str]:
    """Return a function that loads a document's normalized text, which is empty if it is lost."""
    normalize = settings.load_normalization(db)
    return lambda record: normalize(documents.find_text(db, record) or "")


def _is_intact(db: Database, record: DocumentRecord) -> bool:
    text = documents.find_text(db, record)
    return text is not None and hash_and_normalize(text, Normalization())[0] == record.digest


def _has_newer_characters(text: str) -> bool:
    """Return whether `text` has a character that an earlier Python may have seen as unassigned.

    Version 3.2 is the only earlier one that Python has the data of.
    """
    return any(ucd_3_2_0.category(character) == "Cn" for character in set(text))


def _update_counts(
    db: Database,
    records: Iterable[DocumentRecord],
    get_text: Callable[[DocumentRecord], str],
    indexes: Sequence[NgramIndex],
    sign: int = 1,
) -> None:
    """Add the n-grams of `records` to their authors' counts, or subtract them if `sign` is -1."""
    batches = _split_by_author(records)
    if not (indexes and batches):
        return

    def count_batch(job: tuple[str, list[str]]) -> tuple[str, list[tuple[NgramIndex, CountRows]]]:
        author, texts = job
        return author, list(count_profiles(texts, indexes))

    jobs = ((batch[0].author, [get_text(record) for record in batch]) for batch in batches)
    # A second thread counts the next batch while this one writes.
    results = map_in_threads(count_batch, jobs, 1) if len(batches) > 1 else map(count_batch, jobs)
    character_count = sum(record.characters for batch in batches for record in batch)
    is_bulk = character_count >= _MIN_REINDEX_FRACTION * documents.count_characters(db)
    with ngram_counts.defer_gram_index(db) if is_bulk else nullcontext():
        for author, profiles in track_progress(results, "Counting", len(batches)):
            for index, rows in profiles:
                ngram_counts.add_counts(db, author, index, rows, sign)


def _split_by_author(records: Iterable[DocumentRecord]) -> list[list[DocumentRecord]]:
    """Split `records` into batches of bounded size, each by one author."""
    get_author = attrgetter("author")
    return [
        batch
        for _, group in groupby(sorted(records, key=get_author), key=get_author)
        for batch in split_into_batches(group, attrgetter("characters"), _MAX_BATCH_CHARACTERS)
    ]
