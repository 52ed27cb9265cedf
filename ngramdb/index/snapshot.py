"""One revision of a store, and all the state that has been derived from it."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from ngramdb.arrays import Array, Integers
from ngramdb.document import DocumentRecord
from ngramdb.index.inverted_index import InvertedIndex, Shard
from ngramdb.index.kernel_cache import KernelCache
from ngramdb.index.shards import (
    SHARD_CHARACTERS,
    StoredShard,
    get_shard_weight,
    load_stored_shards,
    save_shard,
)
from ngramdb.index.work_cache import WorkCache
from ngramdb.progress import split_into_batches, track_progress
from ngramdb.store import cache, documents, fits, metadata, settings
from ngramdb.store.connection import Database
from ngramdb.store.fits import FitScope
from ngramdb.store.metadata import Meta
from ngramdb.store.settings import NgramIndex
from ngramdb.text.symbols import SymbolSequence, Tokenizer
lazy from ngramdb.store import indexing

# After a failed save, the next attempt waits this many times as long as the failed one took, so
# that queries on a busy store do not each pay for an attempt.
_SAVE_BACKOFF_FACTOR = 20


class Snapshot:
    """A view that is valid until the store's revision changes. Use it inside a transaction.

    With `use_cache=False` everything is derived from the texts again. With `use_fits=False` only
    the fits are.
    """

    def __init__(self, db: Database, use_cache: bool = True, use_fits: bool = True) -> None:
        self.db = db
        self.revision = db.get_revision()
        self.normalize = settings.load_normalization(db)
        self.indexes = settings.load_indexes(db)
        self.has_cache = use_cache and cache.is_current(db)
        self.has_fits = self.has_cache and use_fits
        self.work_cache = WorkCache()
        self._texts: dict[int, str] = {}
        self._symbol_sequences: dict[Tokenizer, SymbolSequence] = {}
        self._pending_writes: list[Callable[[], None]] = []
        self._pending_fits: dict[tuple[str, FitScope], dict[str, Array]] = {}
        self._requested_indexes: set[NgramIndex] = set()
        self._next_save_time = 0.0
        self.kernel_cache = KernelCache(
            db, use_stored_rows=self.has_cache, defer_write=self._pending_writes.append
        )

    @cached_property
    def documents(self) -> list[DocumentRecord]:
        """All documents, grouped by author."""
        return documents.list_documents(self.db)

    @cached_property
    def meta(self) -> dict[int, Meta]:
        """The metadata by document id."""
        return metadata.load_all_metadata(self.db)

    @cached_property
    def references(self) -> set[str]:
        """The names of the reference authors."""
        return metadata.load_references(self.db)

    @cached_property
    def index(self) -> InvertedIndex:
        """The inverted index over all documents."""
        return InvertedIndex(self._load_or_build_shards())

    def get_text(self, document: DocumentRecord) -> str:
        """Return the normalized text of `document`."""
        if document.id not in self._texts:
            self._texts[document.id] = self.normalize(documents.load_text(self.db, document))
        return self._texts[document.id]

    def get_symbol_sequence(self, tokenizer: Tokenizer) -> SymbolSequence:
        """Return all documents as encoded by `tokenizer`."""
        if tokenizer not in self._symbol_sequences:
            texts = [self.get_text(document) for document in self.documents]
            self._symbol_sequences[tokenizer] = tokenizer.encode(texts)
        return self._symbol_sequences[tokenizer]

    def load_or_fit(
        self, key: str, scope: FitScope, fit: Callable[[], dict[str, Array]]
    ) -> dict[str, Array]:
        """Return the arrays cached for `key` and `scope`, or call `fit` and queue its result."""
        if (key, scope) in self._pending_fits:
            return self._pending_fits[key, scope]
        if self.has_fits and (stored_arrays := fits.load_fit(self.db, key, scope)):
            return stored_arrays
        arrays = fit()
        self._pending_fits[key, scope] = arrays
        if len(self._pending_fits) > fits.MAX_FITS:
            del self._pending_fits[next(iter(self._pending_fits))]
        return arrays

    def request_index(self, ngram_index: NgramIndex) -> None:
        """Queue the counting of `ngram_index` into the n-gram table, unless the table has it."""
        if ngram_index not in self.indexes and ngram_index not in self._requested_indexes:
            self._requested_indexes.add(ngram_index)
            self._pending_writes.append(partial(indexing.add_indexes, self.db, [ngram_index]))

    def save(self) -> None:
        """Write the derived state to the store unless it is busy. This ends the transaction."""
        if not (self._pending_writes or self._pending_fits):
            return
        start_time = time.monotonic()
        if start_time < self._next_save_time:
            return
        if self.db.try_commit(self._write_pending):
            self._pending_writes.clear()
            self._pending_fits.clear()
            self.has_fits = True
            self.indexes = sorted({*self.indexes, *self._requested_indexes})
        else:
            elapsed = time.monotonic() - start_time
            self._next_save_time = start_time + _SAVE_BACKOFF_FACTOR * elapsed

    def _write_pending(self) -> None:
        if not cache.is_current(self.db):
            cache.clear(self.db)
        for write in self._pending_writes:
            write()
        for (key, scope), arrays in self._pending_fits.items():
            fits.save_fit(self.db, key, scope, arrays)

    def _load_or_build_shards(self) -> list[tuple[Integers, Shard]]:
        """Return shards that cover all documents, each with its document ids."""
        stored_shards = (
            load_stored_shards(self.db, self._pending_writes.append) if self.has_cache else []
        )
        indexed_ids = _collect_document_ids(stored_shards)
        if len(indexed_ids) == len(self.documents):
            return [(shard.document_ids, shard) for shard in stored_shards]

        merged_shards = self._select_shards_to_merge(stored_shards, indexed_ids)
        indexed_ids -= _collect_document_ids(merged_shards)
        new_shards = self._build_shards(
            [document for document in self.documents if document.id not in indexed_ids]
        )
        merged_shard_ids = [shard.id for shard in merged_shards]
        self._pending_writes.append(partial(cache.delete_shards, self.db, merged_shard_ids))
        for document_ids, shard in new_shards:
            self._pending_writes.append(partial(save_shard, self.db, document_ids, shard))
        return [
            (shard.document_ids, shard) for shard in stored_shards if shard not in merged_shards
        ] + new_shards

    def _select_shards_to_merge(
        self, stored_shards: Sequence[StoredShard], indexed_ids: set[int]
    ) -> list[StoredShard]:
        """Return the small shards to rebuild together with the documents not in `indexed_ids`.

        Merging keeps shards few, and indexes each document only a logarithmic number of times.
        """
        weights = {document.id: get_shard_weight(document) for document in self.documents}
        pending_weight = sum(weights[document_id] for document_id in weights.keys() - indexed_ids)
        merged_shards = []
        for shard in sorted(stored_shards, key=lambda shard: int(shard.sizes.sum())):
            shard_weight = sum(weights[document_id] for document_id in shard.document_ids.tolist())
            if shard_weight <= min(3 * pending_weight, SHARD_CHARACTERS / 2):
                merged_shards.append(shard)
                pending_weight += shard_weight
        return merged_shards

    def _build_shards(self, records: Sequence[DocumentRecord]) -> list[tuple[Integers, Shard]]:
        batches = split_into_batches(records, get_shard_weight, SHARD_CHARACTERS)
        shards = []
        for batch in track_progress(batches, "Indexing", len(batches)):
            document_ids = np.array([document.id for document in batch], np.int64)
            texts = [self.get_text(document) for document in batch]
            shards.append((document_ids, Shard.from_texts(texts)))
        return shards


def _collect_document_ids(shards: Sequence[StoredShard]) -> set[int]:
    return {document_id for shard in shards for document_id in shard.document_ids.tolist()}
