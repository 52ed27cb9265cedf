"""The documents in which shared passages are looked up: a store's, or some texts in memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ngramdb.arrays import (
    Array,
    Hashes,
    Integers,
    gather_slices,
    mark_run_starts,
    match_sorted,
)
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.inverted_index import locate_ngrams
from ngramdb.progress import split_into_batches, track_progress
from ngramdb.text.features import BOUNDARY_NGRAMS, FEATURE_SETS, SHINGLES
from ngramdb.text.sampling import count_windows

# A greeting or signature opens or closes this many of one author's documents, and this share of
# them. A rarer one hardly moves a score, and in a message of a few words it is most of the style.
_MIN_SIGNATURE_COUNT = 2
_MIN_SIGNATURE_SHARE = 0.1
# These bound the temporary arrays.
_CHARACTER_BATCH_SIZE = 1_000_000
_KEY_BATCH_SIZE = 1_500_000
_PREFIX_TABLE_EXTRA_BITS = 3  # at most one in 2**3 absent shingles then has a prefix in the table
# In memory, the low bits of a key are a text's index. The other 42 are its hash's high bits.
_TEXT_INDEX_MASK = np.uint64(2**22 - 1)


class Occurrences(NamedTuple):
    """Hashed n-grams, each with the index of its text and its character span there."""

    hashes: Hashes
    text_indices: Array
    starts: Array
    ends: Array

    def select(self, rows: Array) -> Occurrences:
        return Occurrences(*(column[rows] for column in self))

    def compact_in_place(self, mask: Array) -> Occurrences:
        """Return `select(mask)` as views of these arrays, which it overwrites."""
        count = np.count_nonzero(mask)
        for column in self:
            column[:count] = column[mask]
        return Occurrences(*(column[:count] for column in self))


_OCCURRENCE_DTYPES = (np.uint64, np.int32, np.int32, np.int32)


class ShingledTexts(NamedTuple):
    """Texts with their shingles (word 5-grams), in text order, and their first and last words."""

    texts: Sequence[str]
    shingles: Occurrences
    boundary_ngrams: Occurrences

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> Self:
        feature_sets = [FEATURE_SETS[SHINGLES], FEATURE_SETS[BOUNDARY_NGRAMS]]
        # A buffer grows in place, whereas concatenating the batches would double the peak memory.
        buffers_by_set = [[bytearray() for _ in _OCCURRENCE_DTYPES] for _ in feature_sets]
        batches = split_into_batches(
            range(len(texts)), lambda i: len(texts[i]), _CHARACTER_BATCH_SIZE
        )
        for batch in track_progress(batches, "Searching", len(batches)):
            batch_texts = [texts[index] for index in batch]
            window_counts = [count_windows(len(text)) for text in batch_texts]
            window_to_text = np.repeat(np.array(batch, np.int32), window_counts)
            located = locate_ngrams(batch_texts, feature_sets)
            for buffers, (ngrams, windows) in zip(buffers_by_set, located, strict=True):
                text_indices = window_to_text[windows]
                columns: list[Array] = [ngrams.hashes, text_indices, ngrams.starts, ngrams.ends]
                for buffer, column, dtype in zip(buffers, columns, _OCCURRENCE_DTYPES, strict=True):
                    buffer.extend(column.astype(dtype, copy=False).data)
        shingles, boundary_ngrams = (
            Occurrences(*map(np.frombuffer, buffers, _OCCURRENCE_DTYPES, strict=True))
            for buffers in buffers_by_set
        )
        return cls(texts, shingles, boundary_ngrams)

    def exclude_texts(self, is_excluded: Array) -> ShingledTexts:
        """Return the same texts at the same indices, without the n-grams of the excluded ones.

        The result reuses the arrays of this object, which is no longer valid.
        """
        return ShingledTexts(
            self.texts,
            self.shingles.compact_in_place(~is_excluded[self.shingles.text_indices]),
            self.boundary_ngrams.compact_in_place(~is_excluded[self.boundary_ngrams.text_indices]),
        )


class ReferenceCollection(ABC):
    shingle_counts: Array  # (n_documents,): the number of distinct shingles

    @abstractmethod
    def find_postings(self, set_id: int, hashes: Hashes) -> tuple[Integers, Integers]:
        """Return the index of a hash and of a document, for each that contains one of `hashes`.

        `hashes` are sorted and distinct n-grams of the feature set `set_id`.
        """

    @abstractmethod
    def find_signatures(self, hashes: Hashes) -> Integers:
        """Return the indices of the boundary n-grams that are greetings, signatures or footers."""

    def has_one_author(self, hash_indices: Integers, documents: Integers, size: int) -> Array:
        """Return whether the postings of each of `size` hashes are known to be by one author."""
        return np.zeros(size, bool)

    def find_possible_shingles(self, hashes: Hashes) -> Integers:
        """Return the indices of the unsorted `hashes` that a fast test cannot prove absent."""
        return np.arange(len(hashes))


class StoredCollection(ReferenceCollection):
    """The documents of a training set, looked up in the store's inverted index."""

    def __init__(self, training_set: TrainingSet) -> None:
        self._index = training_set.index
        self._labels = training_set.labels
        self.shingle_counts = self._index.sizes[SHINGLES, training_set.first_windows]
        self._window_to_document = np.full(self._index.indptr[-1], len(self._labels))
        self._window_to_document[training_set.first_windows] = np.arange(len(self._labels))

    def find_postings(self, set_id: int, hashes: Hashes) -> tuple[Integers, Integers]:
        document_count = len(self._labels)
        hash_parts = []
        document_parts = []
        active_shards = self._index.iter_active_shards(self._window_to_document, document_count)
        for shard, window_to_document in active_shards:
            stored_hashes, indptr, windows = shard.get_postings(set_id, hashes)
            hash_indices, rows = match_sorted(hashes, stored_hashes)
            lengths = indptr[rows + 1] - indptr[rows]
            documents = window_to_document[gather_slices(windows, indptr[rows], lengths)]
            is_selected = documents < document_count
            hash_parts.append(np.repeat(hash_indices, lengths)[is_selected])
            document_parts.append(documents[is_selected])
        return np.concatenate(hash_parts), np.concatenate(document_parts)

    def find_signatures(self, hashes: Hashes) -> Integers:
        hash_indices, documents = self.find_postings(BOUNDARY_NGRAMS, hashes)
        document_counts = np.bincount(self._labels)
        keys = hash_indices * len(document_counts) + self._labels[documents]
        keys, counts = np.unique(keys, return_counts=True)
        hash_indices, authors = np.divmod(keys, len(document_counts))
        min_counts = np.maximum(_MIN_SIGNATURE_COUNT, _MIN_SIGNATURE_SHARE * document_counts)
        return np.asarray(hash_indices[counts >= min_counts[authors]])

    def has_one_author(self, hash_indices: Integers, documents: Integers, size: int) -> Array:
        authors = self._labels[documents]
        any_authors = np.zeros(size, np.int64)
        any_authors[hash_indices] = authors
        mask = np.ones(size, bool)
        mask[hash_indices[authors != any_authors[hash_indices]]] = False
        return mask

    def find_repeated_shingles(self) -> tuple[Integers, Integers]:
        """Return `find_postings` of the shingles that several of the store's documents contain."""
        postings = [shard.get_postings(SHINGLES) for _, shard in self._index.shards]
        all_hashes = np.concatenate([part.hashes for part in postings])
        all_hashes.sort()
        across_shards = all_hashes[~mark_run_starts(all_hashes)]
        within_shards = (part.hashes[np.diff(part.indptr) > 1] for part in postings)
        hashes = np.sort(np.concatenate([across_shards, *within_shards]))
        return self.find_postings(SHINGLES, hashes[mark_run_starts(hashes)])


class InMemoryCollection(ReferenceCollection):
    """Texts without authors. Any opening or closing words of theirs count as a signature.

    With `repeated_only`, it has only the n-grams of two or more texts, so that those texts can be
    compared with each other.
    """

    def __init__(self, texts: ShingledTexts, *, repeated_only: bool = False) -> None:
        self.shingle_counts = np.zeros(len(texts.texts), np.int64)
        self._keys: dict[int, Hashes] = {}
        occurrences_by_set = {SHINGLES: texts.shingles, BOUNDARY_NGRAMS: texts.boundary_ngrams}
        for set_id, occurrences in occurrences_by_set.items():
            parts = []
            for keys in _iter_sorted_keys(occurrences):
                if set_id == SHINGLES:
                    text_indices = (keys & _TEXT_INDEX_MASK).view(np.int64)
                    self.shingle_counts += np.bincount(text_indices, minlength=len(texts.texts))
                parts.append(_select_repeated_keys(keys) if repeated_only else keys)
            self._keys[set_id] = np.concatenate(parts)

        prefix_bits = len(self._keys[SHINGLES]).bit_length() + _PREFIX_TABLE_EXTRA_BITS
        self._prefix_shift = np.uint64(64 - prefix_bits)
        self._has_prefix = np.zeros(2**prefix_bits, bool)
        self._has_prefix[(self._keys[SHINGLES] >> self._prefix_shift).view(np.int64)] = True

    def find_possible_shingles(self, hashes: Hashes) -> Integers:
        return np.flatnonzero(self._has_prefix.take((hashes >> self._prefix_shift).view(np.int64)))

    def find_postings(self, set_id: int, hashes: Hashes) -> tuple[Integers, Integers]:
        keys = self._keys[set_id]
        starts = keys.searchsorted(hashes & ~_TEXT_INDEX_MASK)
        ends = keys.searchsorted(hashes | _TEXT_INDEX_MASK, "right")
        lengths = ends - starts
        documents = (gather_slices(keys, starts, lengths) & _TEXT_INDEX_MASK).view(np.int64)
        return np.repeat(np.arange(len(hashes)), lengths), documents

    def find_signatures(self, hashes: Hashes) -> Integers:
        return self.find_postings(BOUNDARY_NGRAMS, hashes)[0]


def _iter_sorted_keys(occurrences: Occurrences) -> Iterator[Hashes]:
    """Yield the sorted, distinct keys of a hash and a text index, for each range of hashes."""
    hashes = occurrences.hashes
    range_count = 1 + len(hashes) // _KEY_BATCH_SIZE
    bounds = [2**32 * index // range_count << 32 for index in range(range_count + 1)]
    for low, high in pairwise(bounds):
        rows = np.flatnonzero((hashes >= low) & (hashes <= high - 1))
        keys = hashes.take(rows)
        keys &= ~_TEXT_INDEX_MASK
        keys |= occurrences.text_indices.take(rows).view(np.uint32)
        keys.sort()
        yield keys[mark_run_starts(keys)]


def _select_repeated_keys(keys: Hashes) -> Hashes:
    """Return those of the sorted `keys` whose hash is also in another key."""
    is_first = mark_run_starts(keys & ~_TEXT_INDEX_MASK)
    return keys[~(is_first & np.roll(is_first, -1))]
