"""The operations that change a store. Each runs inside its caller's transaction."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ngramdb.document import Document, DocumentRecord
from ngramdb.errors import ConflictError, NotFoundError, OptionError, make_not_found_error
from ngramdb.store import cache, documents, indexing, ingest, listings, metadata, settings
from ngramdb.store.connection import Database
from ngramdb.store.filters import Where
from ngramdb.store.ingest import IngestOptions, IngestPlan
from ngramdb.store.settings import NgramIndex, Settings
from ngramdb.text.ngrams import check_unit_and_n
from ngramdb.text.normalization import clean_name


@dataclass(frozen=True)
class Added:
    """The result of an addition. `skipped` and `notes` hold a line for each text concerned.

    `updated` is the number of stored documents whose metadata changed.
    """

    documents: int
    authors: int
    replaced: int
    skipped: list[str]
    notes: list[str]
    updated: int

    @classmethod
    def from_plan(cls, plan: IngestPlan) -> Self:
        return cls(
            documents=len(plan.new_documents),
            authors=len({document.author for document in plan.new_documents}),
            replaced=len(plan.replaced),
            skipped=plan.skipped,
            notes=plan.notes,
            updated=len(plan.updated_metadata),
        )


def apply_labels(batch: list[Document], author: str | None, name: str | None) -> list[Document]:
    """Return `batch` with `author` and `name` overriding the documents' own, unless None."""
    if name is not None and len(batch) != 1:
        raise OptionError(f"`name=` names one text, and {len(batch)} were given")
    if author is not None:
        batch = [dataclasses.replace(document, author=author) for document in batch]
    return batch if name is None else [dataclasses.replace(batch[0], name=name)]


def add_documents(
    db: Database, batch: Sequence[Document], options: IngestOptions, dry_run: bool
) -> Added:
    conflict_hint = "use `replace=True` to overwrite it, or `name=` to keep both"
    plan = ingest.plan_ingest(db, batch, options, conflict_hint)
    if not dry_run:
        indexing.apply_plan(db, plan)
    return Added.from_plan(plan)


def remove_documents(db: Database, names: str | Iterable[str] | None, author: str | None) -> int:
    """Remove the documents with `names`, or else all those by `author`, and return their number."""
    if names is None and author is None:
        raise OptionError("name the documents to remove, or give `author=`")
    records = _resolve_documents(db, names, author, where=None)
    indexing.delete_documents(db, records)
    return len(records)


def rename_author(db: Database, old: str, new: str, join: bool) -> list[str]:
    """Rename the author `old` to `new`, and return a line for each duplicate that `join` drops."""
    new_name = ingest.validate_author(new)
    [old_name] = listings.resolve_authors(db, [old])
    other_authors = [author for author in documents.list_author_names(db) if author != old_name]
    ingest.check_case_conflicts(other_authors, [new_name])
    if new_name not in other_authors:
        documents.rename_author(db, old_name, new_name)
        cache.invalidate(db)
        return []
    if not join:
        raise ConflictError(f"there is already an author '{new_name}'; `join=True` joins the two")
    return _join_authors(db, old_name, new_name)


def _join_authors(db: Database, source_author: str, target_author: str) -> list[str]:
    records = listings.select_documents(db, source_author, where=None)
    batch = apply_labels(listings.export_documents(db, records), target_author, name=None)
    indexing.delete_documents(db, records)
    conflict_hint = "remove one of the two, or add it again with another `name=`"
    plan = ingest.plan_ingest(db, batch, IngestOptions(), conflict_hint)
    indexing.apply_plan(db, plan)
    return plan.skipped


def set_meta(
    db: Database,
    values: Mapping[str, object],
    names: str | Iterable[str] | None,
    author: str | None,
    where: Where,
) -> int:
    """Set `values` in the selected documents' metadata, and return how many documents changed."""
    changes = metadata.clean_metadata(values)
    if not changes:
        raise OptionError("no metadata was given to set or unset")
    if names is None and author is None and not where:
        raise OptionError("name the documents, or choose them with `author=` or `where=`")
    if metadata.REFERENCE_KEY in changes:
        raise OptionError(f"'{metadata.REFERENCE_KEY}' belongs to authors, and is not metadata")
    stored_metadata = metadata.load_all_metadata(db)
    updated_metadata = {}
    has_removed_key = False
    for record in _resolve_documents(db, names, author, where):
        old_meta = stored_metadata.get(record.id, {})
        new_meta = metadata.drop_blank_values({**old_meta, **changes})
        if new_meta != old_meta:
            updated_metadata[record.id] = new_meta
        if old_meta.keys() - new_meta.keys():
            has_removed_key = True
    metadata.update_metadata(db, updated_metadata)
    if has_removed_key:
        db.schedule_vacuum()
    return len(updated_metadata)


def set_reference(db: Database, authors: str | Iterable[str], reference: bool) -> None:
    """Make `authors` reference authors or, if `reference` is False, candidates."""
    names = listings.resolve_authors(db, [authors] if isinstance(authors, str) else list(authors))
    if reference:
        metadata.add_references(db, names)
    else:
        metadata.remove_references(db, names)


def configure(
    db: Database,
    added_indexes: set[NgramIndex],
    dropped_indexes: set[NgramIndex],
    switches: Mapping[str, bool],
) -> Settings:
    """Change the indexes and the normalization options in `switches`, and update the counts."""
    old_settings = Settings.from_database(db)
    options = vars(old_settings.normalisation)
    for unit, n in added_indexes | dropped_indexes:
        check_unit_and_n(unit, n)
    for name in switches.keys() - options:
        raise make_not_found_error("setting", name, options)
    # Whether a store has the on-demand index depends on its queries, so dropping it never fails.
    for unit, n in dropped_indexes.difference(old_settings.indexes, [settings.ON_DEMAND_INDEX]):
        raise NotFoundError(f"{unit}:{n} is not indexed")
    new_indexes = sorted(added_indexes.difference(old_settings.indexes))
    normalization = dataclasses.replace(old_settings.normalisation, **switches)
    settings.drop_indexes(db, dropped_indexes - added_indexes)
    settings.add_indexes(db, new_indexes)
    settings.save_normalization(db, normalization)
    if normalization != old_settings.normalisation:
        indexing.rebuild_derived_data(db)
    else:
        indexing.build_indexes(db, new_indexes)
    return Settings.from_database(db)


def _resolve_documents(
    db: Database, names: str | Iterable[str] | None, author: str | None, where: Where
) -> list[DocumentRecord]:
    """Return the documents that match all of `names`, `author` and `where` that are given."""
    records = listings.select_documents(db, author, where)
    if names is None:
        return records
    records_by_name: dict[str, list[DocumentRecord]] = {}
    for record in records:
        records_by_name.setdefault(record.name, []).append(record)
    selected = set()
    for name in map(clean_name, [names] if isinstance(names, str) else names):
        matches = records_by_name.get(name)
        if not matches and author is not None:
            matches = records_by_name.get(ingest.get_alternative_name(records[0].author, name))
        if not matches:
            raise make_not_found_error("document", name, records_by_name)
        if len(matches) > 1:
            authors = ", ".join(record.author for record in matches[:5])
            raise OptionError(f"several authors have a '{name}' ({authors}); choose with `author=`")
        selected.add(matches[0])
    return sorted(selected)
