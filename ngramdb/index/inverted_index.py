"""An inverted index: for each hashed n-gram, the posting list of the windows that contain it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import (
    Array,
    Hashes,
    Integers,
    compute_indptr,
    concatenate_ranges,
    find_run_indptr,
    gather_slices,
    mark_run_starts,
)
from ngramdb.progress import map_in_threads, split_into_batches, track_progress
from ngramdb.text.features import BUCKET_BITS, FEATURE_SETS, FeatureSet
from ngramdb.text.hashing import WINDOW_ID_MASK, HashedNgrams, TokenizedBatch
from ngramdb.text.sampling import compute_window_spans, count_windows

MAX_WINDOWS_PER_SHARD = int(WINDOW_ID_MASK)  # window ids and posting list lengths have 16 bits

# Text is hashed about this much at a time, which keeps the arrays in the processor's cache.
_PIECE_WINDOWS = 24
_BATCH_CHARACTERS = 125_000
_BUCKET_SHIFT = np.uint64(64 - BUCKET_BITS)


class Postings(NamedTuple):
    """The posting lists of one feature set.

    The n-gram `hashes[i]` occurs in `windows[indptr[i] : indptr[i + 1]]`.
    """

    hashes: Hashes
    indptr: Integers
    windows: Array  # uint16

    @classmethod
    def from_keys(cls, keys: Hashes) -> Postings:
        """Build from sorted `keys`, each a hash with a window id in its low bits, in place."""
        windows = keys.astype(np.uint16)
        keys &= ~WINDOW_ID_MASK
        indptr = find_run_indptr(keys)
        return cls(hashes=keys[indptr[:-1]], indptr=indptr, windows=windows)


class Shard:
    """The postings of some texts, whose windows are numbered consecutively from 0."""

    def __init__(self, window_counts: Integers, sizes: Array, postings: Sequence[Postings]) -> None:
        self.window_counts = window_counts  # (n_texts,)
        self.sizes = sizes  # (n_feature_sets, n_windows): the number of distinct n-grams
        self._postings = postings
        self._summary: list[Array] = []

    @classmethod
    def from_texts(
        cls, texts: Sequence[str], feature_sets: Sequence[FeatureSet] = FEATURE_SETS
    ) -> Shard:
        window_counts = np.array([count_windows(len(text)) for text in texts], np.int64)
        window_count = int(window_counts.sum())
        if window_count > MAX_WINDOWS_PER_SHARD:
            raise OverflowError(
                f"a shard has at most {MAX_WINDOWS_PER_SHARD:,} windows, got {window_count:,}"
            )
        batches = _batch_pieces(texts)
        is_split = len(batches) > 1
        keys_by_batch = map_in_threads(
            partial(_compute_keys, feature_sets), track_progress(batches, "Indexing", len(batches))
        )
        keys_by_set = [list(parts) for parts in zip(*keys_by_batch, strict=True)]

        def build_postings(set_id: int) -> tuple[Postings, Array]:
            keys = np.concatenate(keys_by_set[set_id])
            keys_by_set[set_id].clear()
            if is_split:
                keys.sort()
            if feature_sets[set_id].is_document_level and window_counts.max() > _PIECE_WINDOWS:
                keys = keys[mark_run_starts(keys)]  # the pieces of one text can share an n-gram
            postings = Postings.from_keys(keys)
            del keys
            return postings, np.bincount(postings.windows, minlength=window_count)

        results = (map_in_threads if is_split else map)(build_postings, range(len(feature_sets)))
        postings, sizes = zip(*results, strict=True)
        return cls(window_counts, np.array(sizes, np.int32), postings)

    def get_postings(self, set_id: int, hashes: Hashes | None = None) -> Postings:
        """Return all postings of a feature set, or at least those of the sorted `hashes`."""
        return self._postings[set_id]

    def get_summary(self) -> list[Array]:
        """Return the arrays last passed to `set_summary`, or an empty list."""
        return self._summary

    def set_summary(self, arrays: list[Array]) -> None:
        """Cache `arrays`, which are derived from the postings, for as long as the shard exists."""
        self._summary = arrays

    @property
    def first_windows(self) -> Integers:
        """Each text's first window, which also holds the text's document-level n-grams."""
        return compute_indptr(self.window_counts)[:-1]


class InvertedIndex:
    """Shards, each with the ids of its documents. Windows are numbered through all shards."""

    def __init__(self, shards: list[tuple[Integers, Shard]]) -> None:
        self.shards = shards
        self.indptr = compute_indptr([shard.sizes.shape[1] for _, shard in shards])

    @property
    def sizes(self) -> Array:
        return np.hstack([shard.sizes for _, shard in self.shards])

    def get_first_windows(self, document_ids: Integers) -> Integers:
        indexed_ids = np.concatenate([ids for ids, _ in self.shards])
        window_counts = np.concatenate([shard.window_counts for _, shard in self.shards])
        order = np.argsort(indexed_ids)
        indices = order[indexed_ids.searchsorted(document_ids, sorter=order)]
        return compute_indptr(window_counts)[indices]

    def iter_active_shards(
        self, window_to_row: Integers, row_count: int
    ) -> Iterator[tuple[Shard, Integers]]:
        """Yield each shard that has a window in a row below `row_count`, with its windows' rows."""
        rows_by_shard = np.split(window_to_row, self.indptr[1:-1])
        for (_, shard), rows in zip(self.shards, rows_by_shard, strict=True):
            if rows.min() < row_count:
                yield shard, rows


class NgramOccurrences(NamedTuple):
    """N-grams with their offsets in their own texts, and the window that each belongs to."""

    ngrams: HashedNgrams
    windows: Integers


def locate_ngrams(
    texts: Sequence[str], feature_sets: Sequence[FeatureSet]
) -> list[NgramOccurrences]:
    """Return every occurrence of an n-gram in `texts`, for each of `feature_sets`.

    Where a feature set has one kind of n-gram, its occurrences are in the order of the texts.
    """
    batches = _batch_pieces(texts)
    columns_by_batch = map_in_threads(
        partial(_locate_in_batch, feature_sets), track_progress(batches, "Searching", len(batches))
    )
    columns_by_set = map(_concatenate_columns, zip(*columns_by_batch, strict=True))
    return [
        NgramOccurrences(HashedNgrams(*columns), windows) for *columns, windows in columns_by_set
    ]


def hash_to_buckets(hashes: Hashes) -> Integers:
    return (hashes >> _BUCKET_SHIFT).view(np.int64)


class _Piece(NamedTuple):
    """A short text, or a slice of a long one that contains whole windows."""

    text: str
    offset: int  # in the whole text
    first_window: int  # of the whole text
    windows: list[tuple[int, int, int]]  # id, start and end in the whole text


def _split_into_pieces(texts: Sequence[str]) -> Iterator[_Piece]:
    first_window = 0
    for text in texts:
        spans = enumerate(compute_window_spans(len(text)), first_window)
        windows = [(window_id, start, end) for window_id, (start, end) in spans]
        end = 0
        for index in range(0, len(windows), _PIECE_WINDOWS):
            piece_windows = windows[index : index + _PIECE_WINDOWS]
            start = min(piece_windows[0][1], end)
            end = piece_windows[-1][2]
            yield _Piece(text[start:end], start, first_window, piece_windows)
        first_window += len(windows)


def _batch_pieces(texts: Sequence[str]) -> list[list[_Piece]]:
    pieces = _split_into_pieces(texts)
    return split_into_batches(pieces, lambda piece: len(piece.text), _BATCH_CHARACTERS)


class _Spans(NamedTuple):
    """Spans of a `TokenizedBatch`. An offset there minus `shifts` is one in the span's own text."""

    window_ids: Integers
    starts: Integers
    ends: Integers
    shifts: Integers


class _PieceBatch:
    """Pieces that are tokenized and hashed together."""

    def __init__(self, pieces: list[_Piece]) -> None:
        self._tokens = tokens = TokenizedBatch([piece.text for piece in pieces])
        shifts: Integers = tokens.starts - np.array([piece.offset for piece in pieces], np.int64)
        first_windows = np.array([piece.first_window for piece in pieces])
        self._pieces = _Spans(first_windows, tokens.starts, tokens.ends, shifts)
        window_ids, starts, ends = np.array([span for piece in pieces for span in piece.windows]).T
        shifts = np.repeat(shifts, [len(piece.windows) for piece in pieces])
        self._windows = _Spans(window_ids, starts + shifts, ends + shifts, shifts)

    def iter_ngrams(
        self, feature_set: FeatureSet
    ) -> Iterator[tuple[HashedNgrams, Integers, Integers, _Spans]]:
        """Yield n-grams, the index of the first inside each span, their count, and the spans."""
        spans = self._pieces if feature_set.is_document_level else self._windows
        for ngrams in feature_set.extract(self._tokens):
            firsts = ngrams.starts.searchsorted(spans.starts)
            counts = np.maximum(ngrams.ends.searchsorted(spans.ends, "right") - firsts, 0)
            yield ngrams, firsts, counts, spans


def _locate_in_batch(
    feature_sets: Sequence[FeatureSet], pieces: list[_Piece]
) -> list[tuple[Array, ...]]:
    """Return the columns hash, start, end and window id for each of `feature_sets`."""
    batch = _PieceBatch(pieces)
    columns_by_set = []
    for feature_set in feature_sets:
        parts = []
        for (hashes, starts, ends), firsts, counts, spans in batch.iter_ngrams(feature_set):
            rows = concatenate_ranges(firsts, counts)
            shifts = np.repeat(spans.shifts, counts)
            window_ids = np.repeat(spans.window_ids, counts)
            parts.append((hashes[rows], starts[rows] - shifts, ends[rows] - shifts, window_ids))
        columns_by_set.append(_concatenate_columns(parts))
    return columns_by_set


def _concatenate_columns(parts: Sequence[tuple[Array, ...]]) -> tuple[Array, ...]:
    return parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))


def _compute_keys(feature_sets: Sequence[FeatureSet], pieces: list[_Piece]) -> list[Hashes]:
    """Return the sorted, distinct keys of a hash and a window id for each of `feature_sets`."""
    batch = _PieceBatch(pieces)
    keys_by_set = []
    for feature_set in feature_sets:
        parts = []
        for ngrams, firsts, counts, spans in batch.iter_ngrams(feature_set):
            hashes = gather_slices(ngrams.hashes, firsts, counts)
            part = np.repeat(spans.window_ids.astype(np.uint64), counts)
            part |= hashes >> _BUCKET_SHIFT << _BUCKET_SHIFT if feature_set.is_counted else hashes
            parts.append(part)
        keys = np.concatenate(parts) if len(parts) > 1 else parts[0]
        keys.sort()
        keys = _encode_log_counts(keys) if feature_set.is_counted else keys[mark_run_starts(keys)]
        keys_by_set.append(keys)
    return keys_by_set


def _encode_log_counts(keys: Hashes) -> Hashes:
    """Replace each run of `count` equal keys by floor(log₂ count) + 1 distinct keys."""
    indptr = find_run_indptr(keys)
    _, level_counts = np.frexp(np.diff(indptr))
    levels = concatenate_ranges(np.zeros(len(level_counts), np.int64), level_counts)
    keys = np.repeat(keys[indptr[:-1]], level_counts)
    keys |= levels.astype(np.uint64) << np.uint64(16)
    keys.sort()
    return keys
