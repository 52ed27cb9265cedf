"""Merging the documents of other stores into one."""

import dataclasses
import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field

from ngramdb.document import Document
from ngramdb.errors import ConflictError, DamagedStoreError, StoreError
from ngramdb.store import documents, indexing, ingest, listings, migrations, settings
from ngramdb.store.connection import Database
from ngramdb.store.editing import Added
from ngramdb.store.settings import NgramIndex
from ngramdb.text.normalization import Normalization


@dataclass
class MergeSources:
    """The documents and settings of the stores to merge."""

    documents: list[Document] = field(default_factory=list)
    digests: set[str] = field(default_factory=set)
    store_names: dict[Normalization, str] = field(default_factory=dict)  # by their normalization
    indexes: set[NgramIndex] = field(default_factory=set)


def read_stores(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> MergeSources:
    """Read the stores at `paths` without changing them.

    A source is not upgraded, even in memory, because that would fail on damaged counts. The tables
    read here are alike in every format.
    """
    sources = MergeSources()
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        try:
            with closing(Database(path, create=False)) as db, db.read_transaction():
                _read_store(db, sources)
        except DamagedStoreError as error:
            raise StoreError(
                f"{os.fspath(path)} is too damaged for its texts to be read;"
                " restore a backup, or add the original files to a new store"
            ) from error
    return sources


def _read_store(db: Database, sources: MergeSources) -> None:
    migrations.check_format(db)
    records = documents.list_documents(db)
    sources.store_names[settings.load_normalization(db)] = db.name
    sources.indexes.update(settings.load_indexes(db))
    sources.digests.update(record.digest for record in records)
    sources.documents.extend(
        dataclasses.replace(document, source=f"{db.name}: {document.name}")
        for document in listings.export_documents(db, records)
    )


def merge_stores(db: Database, sources: MergeSources, dry_run: bool) -> Added:
    """Add the documents and the indexes of `sources` to `db`."""
    normalization = _resolve_normalization(db, sources)
    if not dry_run:
        settings.save_normalization(db, normalization)
    conflict_hint = "remove one of the two, then merge again"
    plan = ingest.plan_ingest(db, sources.documents, ingest.IngestOptions(), conflict_hint)
    # A damaged text may still be readable, and then only its digest shows the damage.
    plan.notes.extend(
        f"{document.label}: kept, though {document.author}'s text has changed since it was added"
        for document in plan.new_documents
        if document.digest not in sources.digests
    )
    if not dry_run:
        indexing.add_indexes(db, sources.indexes)
        indexing.apply_plan(db, plan)
    return Added.from_plan(plan)


def _resolve_normalization(db: Database, sources: MergeSources) -> Normalization:
    """Return the normalization that all the stores share. A blank `db` adopts that of `sources`."""
    target_normalization = settings.load_normalization(db)
    store_names = sources.store_names
    if target_normalization.enabled_options or documents.list_documents(db):
        store_names = {target_normalization: db.name} | store_names
    if len(store_names) > 1:
        differences = "; ".join(
            f"{name} has {', '.join(normalization.enabled_options) or 'none'}"
            for normalization, name in store_names.items()
        )
        raise ConflictError(f"the stores' settings differ ({differences}); configure them alike")
    return next(iter(store_names), target_normalization)
