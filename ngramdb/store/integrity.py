"""Checking a store's derived data against its texts, and repairing it."""

from collections.abc import Generator, Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from ngramdb.document import DocumentRecord
from ngramdb.progress import map_in_threads, track_progress
from ngramdb.store import documents, indexing, ingest, metadata, ngram_counts, settings
from ngramdb.store.connection import Database
from ngramdb.store.count_rows import CountRows, count_profiles
from ngramdb.store.settings import NgramIndex
from ngramdb.text.normalization import Normalization


class _Recount(NamedTuple):
    """What one author's stored texts imply."""

    author: str
    lost_names: list[str]
    changed_names: list[str]  # the documents whose digest or length differs from their text's
    profiles: list[tuple[NgramIndex, CountRows]]


def repair(db: Database) -> None:
    """Rebuild all derived data and schedule a rewrite of the file, unless the file is corrupt."""
    db.check_file()
    indexing.rebuild_derived_data(db, accept_changed_texts=True)
    db.schedule_vacuum()


def find_inconsistencies(db: Database) -> Iterator[str]:
    """Yield a message for each digest, length or count that does not match the stored texts."""
    db.check_file()
    records = documents.list_documents(db)
    if orphan_ids := metadata.load_all_metadata(db).keys() - {record.id for record in records}:
        yield f"{len(orphan_ids)} rows of metadata belong to no document"
    author_groups = [list(group) for _, group in groupby(records, key=attrgetter("author"))]
    jobs = (
        {record: documents.find_text(db, record) for record in group} for group in author_groups
    )
    recount_author = partial(
        _recount_author,
        normalization=settings.load_normalization(db),
        indexes=indexing.list_counted_indexes(db),
    )
    checked_row_count = 0
    # A second thread counts the next author while this one compares.
    recounts = map_in_threads(recount_author, jobs, 1)
    for recount in track_progress(recounts, "Recounting", len(author_groups)):
        checked_row_count += yield from _check_author(db, recount)
    if orphan_count := ngram_counts.count_rows(db) - checked_row_count:
        yield f"{orphan_count} counts belong to no author's texts"


def _recount_author(
    stored_texts: dict[DocumentRecord, str | None],
    normalization: Normalization,
    indexes: list[NgramIndex],
) -> _Recount:
    texts = []
    changed_names = []
    for record, stored_text in stored_texts.items():
        if stored_text is None:
            continue
        digest, text = ingest.hash_and_normalize(stored_text, normalization)
        texts.append(text)
        if (digest, len(text)) != (record.digest, record.characters):
            changed_names.append(record.name)
    return _Recount(
        author=next(iter(stored_texts)).author,
        lost_names=[record.name for record, text in stored_texts.items() if text is None],
        changed_names=changed_names,
        profiles=list(count_profiles(texts, indexes)),
    )


def _check_author(db: Database, recount: _Recount) -> Generator[str, None, int]:
    """Yield the differences between `recount` and the store, and return the stored row count."""
    author = recount.author
    for name in recount.lost_names:
        yield f"{author}: the text of '{name}' is lost; remove that document, and add it again"
    for name in recount.changed_names:
        yield f"{author}: the text of '{name}' is not the one that was added"
    row_count = 0
    for (unit, n), expected in recount.profiles:
        index_label = f"{unit} {n}-grams"
        comparison = ngram_counts.compare_profile(db, author, (unit, n), expected)
        row_count += comparison.stored_row_count
        expected_total = int(expected.counts.sum())
        if comparison.stored_total != expected_total:
            yield f"{author}: {index_label} total {comparison.stored_total}, not {expected_total}"
        if mismatch_count := comparison.mismatch_count:
            yield f"{author}: {mismatch_count} counts of {index_label} differ from the texts"
    return row_count
