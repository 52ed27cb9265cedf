"""The size of a store's shards, and their serialization as table rows.

A row of the `postings` table holds one hash bucket of one feature set. Its first blob has the
n-gram hashes, each with the length of its posting list in the low 16 bits. Its second blob has the
concatenated posting lists. One more row has the shard's summary, as consecutive .npy files.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from ngramdb.arrays import (
    Array,
    Hashes,
    Integers,
    compute_indptr,
    deserialize_arrays,
    mark_run_starts,
    serialize_arrays,
)
from ngramdb.document import DocumentRecord
from ngramdb.index.inverted_index import Postings, Shard
from ngramdb.store import cache
from ngramdb.store.connection import Database
from ngramdb.text.features import FEATURE_SET_IDS
from ngramdb.text.hashing import WINDOW_ID_MASK

# The maximum weight of a shard of several documents. It bounds the memory needed to build a shard,
# and how much of the index a removal discards.
SHARD_CHARACTERS = 8_000_000
# With this minimum a shard has at most 40,000 windows, so window ids fit in 16 bits.
_MIN_DOCUMENT_WEIGHT = 200
_POSTINGS_PER_ROW = 512
_SUMMARY_SET_ID = 255  # the highest that a row id can hold

type DeferWrite = Callable[[Callable[[], None]], None]


def get_shard_weight(document: DocumentRecord) -> int:
    """Return how many characters `document` counts for towards SHARD_CHARACTERS."""
    return max(document.characters, _MIN_DOCUMENT_WEIGHT)


class StoredShard(Shard):
    """A shard whose postings are loaded from the store on demand.

    `documents` has shape (n_documents, 2): each document's id and window count. `defer_write`
    queues a function that writes to the store. Without it, a new summary is not saved.
    """

    def __init__(
        self,
        db: Database,
        shard_id: int,
        documents: Array,
        sizes: Array,
        defer_write: DeferWrite | None,
    ) -> None:
        self._db = db
        self._defer_write = defer_write
        self.id = shard_id
        self.document_ids, window_counts = documents.T
        super().__init__(window_counts, sizes.reshape(len(FEATURE_SET_IDS), -1), ())
        self._loaded_row_counts = [0] * len(FEATURE_SET_IDS)
        self._cached_postings: dict[int, Postings] = {}

    def get_postings(self, set_id: int, hashes: Hashes | None = None) -> Postings:
        """Return a feature set's postings: all, or at least those of the sorted `hashes`.

        Once lookups have cost as much as two full scans, the feature set is cached in memory.
        """
        if set_id in self._cached_postings:
            return self._cached_postings[set_id]
        bucket_bits = _compute_bucket_bits(self, set_id)
        bucket_count = 2**bucket_bits
        if self._loaded_row_counts[set_id] >= 2 * bucket_count:
            postings = self._load_buckets(set_id, np.arange(bucket_count))
            self._cached_postings[set_id] = postings
            return postings
        if hashes is None:
            return self._load_buckets(set_id, np.arange(bucket_count))
        buckets = _compute_buckets(hashes, bucket_bits)
        return self._load_buckets(set_id, buckets[mark_run_starts(buckets)])

    def get_summary(self) -> list[Array]:
        if self._summary:
            return self._summary
        row_ids = np.array([_compute_first_row_id(self.id, _SUMMARY_SET_ID)])
        rows = cache.load_postings(self._db, row_ids)
        return deserialize_arrays(b"".join(row[0] for row in rows))

    def set_summary(self, arrays: list[Array]) -> None:
        super().set_summary(arrays)
        if self._defer_write:
            self._defer_write(partial(_save_summary, self._db, self.id, arrays))

    def _load_buckets(self, set_id: int, buckets: Integers) -> Postings:
        self._loaded_row_counts[set_id] += len(buckets)
        row_ids = _compute_first_row_id(self.id, set_id) + buckets
        rows = cache.load_postings(self._db, row_ids)
        packed_hashes = np.frombuffer(b"".join([row[0] for row in rows]), "<u8")
        windows = np.frombuffer(b"".join([row[1] for row in rows]), "<u2")
        indptr = compute_indptr((packed_hashes & WINDOW_ID_MASK).view(np.int64))
        return Postings(hashes=packed_hashes & ~WINDOW_ID_MASK, indptr=indptr, windows=windows)


def load_stored_shards(db: Database, defer_write: DeferWrite | None = None) -> list[StoredShard]:
    """Return the shards in `db`, without loading their postings."""
    return [StoredShard(db, *row, defer_write) for row in cache.load_shards(db)]


def save_shard(db: Database, document_ids: Integers, shard: Shard) -> None:
    """Write `shard`, which indexes the documents with `document_ids`, to `db`."""
    documents = np.column_stack([document_ids, shard.window_counts])
    shard_id = cache.save_shard(db, documents, shard.sizes)
    for set_id in FEATURE_SET_IDS:
        cache.save_postings(db, _iter_posting_rows(shard, shard_id, set_id))
    if summary := shard.get_summary():
        _save_summary(db, shard_id, summary)


def _save_summary(db: Database, shard_id: int, arrays: list[Array]) -> None:
    row_id = _compute_first_row_id(shard_id, _SUMMARY_SET_ID)
    cache.save_postings(db, [(row_id, bytearray(serialize_arrays(arrays)), bytearray())])


def _iter_posting_rows(
    shard: Shard, shard_id: int, set_id: int
) -> Iterator[tuple[int, bytearray, bytearray]]:
    """Yield the row id, the hash blob and the window blob of each bucket of a feature set."""
    hashes, indptr, windows = shard.get_postings(set_id)
    # Python's sqlite3 binds a bytearray faster than bytes.
    hash_blob = bytearray((hashes | np.diff(indptr).astype(np.uint64)).astype("<u8").data)
    window_blob = bytearray(windows.astype("<u2").data)

    bucket_bits = _compute_bucket_bits(shard, set_id)
    bucket_indptr = _compute_buckets(hashes, bucket_bits).searchsorted(
        np.arange(2**bucket_bits + 1)
    )
    hash_spans = pairwise((8 * bucket_indptr).tolist())
    window_spans = pairwise((2 * indptr[bucket_indptr]).tolist())
    spans = zip(hash_spans, window_spans, strict=True)
    first_row_id = _compute_first_row_id(shard_id, set_id)
    for row_id, ((hash_start, hash_end), (start, end)) in enumerate(spans, first_row_id):
        yield row_id, hash_blob[hash_start:hash_end], window_blob[start:end]


def _compute_bucket_bits(shard: Shard, set_id: int) -> int:
    """Return how many leading bits of a hash select its row.

    N-grams share rows, because one row for each would take longer to write than the fit takes.
    """
    posting_count = int(shard.sizes[set_id].sum())
    return max(1, (posting_count // _POSTINGS_PER_ROW).bit_length())


def _compute_buckets(hashes: Hashes, bucket_bits: int) -> Integers:
    return (hashes >> np.uint64(64 - bucket_bits)).view(np.int64)


def _compute_first_row_id(shard_id: int, set_id: int) -> int:
    return shard_id << 32 | set_id << 24
