"""The one detector of text that is shared word for word, and the one definition of a copy.

- A *shared passage* is ten or more words whose shingles (word 5-grams) all occur in other
  documents, or the words that open or close a text as a greeting or a signature.
- A text is a *copy* if one document contains half of its shingles, or if shared passages are half
  of its characters and one document contains a passage's worth of them.
- *Boilerplate*, such as a disclaimer, is what several other documents contain. It does not make a
  copy of a text that has words of its own besides.
- A *habit*, such as a programmer's template, is a shared passage of whose shingles a tenth or more
  recur in one author's documents and in nobody else's.
"""

from collections.abc import Iterator, Sequence
from itertools import batched, chain
from typing import NamedTuple, Self

import numpy as np

from ngramdb.arrays import (
    Array,
    Hashes,
    Integers,
    compute_indptr,
    gather_slices,
    mark_run_starts,
    match_sorted,
    rank_descending,
)
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.reference_collection import (
    InMemoryCollection,
    Occurrences,
    ReferenceCollection,
    ShingledTexts,
    StoredCollection,
)
from ngramdb.text.features import SHINGLES

MIN_COPY_SHARE = 0.5
_MIN_COPY_SHINGLES = 10  # fewer may be a stock phrase
_MIN_PASSAGE_SHINGLES = 6  # they span ten words
_MIN_PASSAGE_CHARACTERS = 25  # where each character is a word, ten are only a phrase
# Besides the text itself. Of the 465 pairs of revised articles in C50, 450 still count as copies.
_MIN_BOILERPLATE_DOCUMENTS = 2
_MIN_ORIGINAL_SHARE = 0.05  # a short mail under a long disclaimer has more words of its own
# A template consists mostly of common idioms, while a quotation has hardly a recurring shingle.
_MIN_HABIT_SHARE = 0.1
# A text is compared with about this many of the documents that contain a frequent shingle.
# Otherwise thousands of duplicates would take quadratic time.
_MAX_CANDIDATES = 16
_SHINGLE_BATCH_SIZE = 1_500_000  # looking up one takes 60 bytes

type Span = tuple[int, int]


class Copy(NamedTuple):
    """The documents that a text copies, as indices into the reference collection."""

    source: int  # the one that contains most of the text
    duplicates: Integers  # the source, and each that has half of the text or lies half within it


class TextReuseDetector:
    """What `queries` share with the documents of `collection`.

    If the queries are themselves in the collection, `self_indices` gives the index of each there,
    and a query is compared only with the other documents.
    """

    def __init__(
        self,
        collection: ReferenceCollection,
        queries: ShingledTexts,
        self_indices: Integers | None = None,
    ) -> None:
        self._collection = collection
        self._self_indices = self_indices
        self._texts, shingles, boundary_ngrams = queries
        self._hashes = shingles.hashes
        text_indices = np.arange(len(self._texts) + 1, dtype=np.int32)
        self._indptr = shingles.text_indices.searchsorted(text_indices)

        batches = np.array_split(self._hashes, 1 + len(self._hashes) // _SHINGLE_BATCH_SIZE)
        self._document_frequencies, is_habit = map(
            np.concatenate, zip(*map(self._count_documents, batches), strict=True)
        )
        passages, firsts, ends = _find_passages(shingles, self._document_frequencies > 0)
        habit_rows = np.flatnonzero(is_habit)
        habit_counts = habit_rows.searchsorted(ends) - habit_rows.searchsorted(firsts)
        is_habit_passage = habit_counts >= _MIN_HABIT_SHARE * (ends - firsts)
        hashes, inverse = np.unique(boundary_ngrams.hashes, return_inverse=True)
        is_signature = np.zeros(len(hashes), bool)
        is_signature[collection.find_signatures(hashes)] = True
        signatures = boundary_ngrams.select(is_signature[inverse])
        self._spans = _merge_spans([passages, signatures])
        self._habit_spans = _merge_spans([passages.select(is_habit_passage)])
        self._spans_without_habits = (
            _merge_spans([passages.select(~is_habit_passage), signatures])
            if self._habit_spans
            else self._spans
        )

    @classmethod
    def from_training_set(cls, training_set: TrainingSet, texts: Sequence[str]) -> Self:
        return cls(StoredCollection(training_set), ShingledTexts.from_texts(texts))

    @classmethod
    def from_reference_texts(cls, reference_texts: Sequence[str], texts: Sequence[str]) -> Self:
        collection = InMemoryCollection(ShingledTexts.from_texts(reference_texts))
        return cls(collection, ShingledTexts.from_texts(texts))

    @classmethod
    def from_collection(cls, texts: ShingledTexts) -> Self:
        """Compare each of `texts` with all the others."""
        collection = InMemoryCollection(texts, repeated_only=True)
        return cls(collection, texts, self_indices=np.arange(len(texts.texts)))

    def get_habits(self, index: int) -> list[str]:
        return [self._texts[index][start:end] for start, end in self._habit_spans.get(index, [])]

    def get_shared_spans(self, index: int, *, keep_habits: bool = False) -> list[Span]:
        """Return the sorted, disjoint spans of a query's shared passages.

        With `keep_habits`, here and in the next two methods, a habit does not count as shared.
        """
        return (self._spans_without_habits if keep_habits else self._spans).get(index, [])

    def mask_shared_passages(
        self, index: int, *, allow_empty: bool = False, keep_habits: bool = False
    ) -> str:
        """Return a query with spaces in place of its shared passages, so that offsets hold.

        A query that would have no word left is returned whole, unless `allow_empty` is set.
        """
        text = self._texts[index]
        masked_text = mask_spans(text, self.get_shared_spans(index, keep_habits=keep_habits))
        return masked_text if allow_empty or any(map(str.isalnum, masked_text)) else text

    def is_mostly_shared(self, index: int, *, keep_habits: bool = False) -> bool:
        spans = self.get_shared_spans(index, keep_habits=keep_habits)
        shared_length = sum(end - start for start, end in spans)
        return shared_length >= MIN_COPY_SHARE * len(self._texts[index]) > 0

    def find_copies(self) -> list[Copy | None]:
        """Return what each query copies, or None for one that is no copy."""
        copies: list[Copy | None] = [None] * len(self._texts)
        indices = self._find_possible_copies()
        for index, overlap in zip(indices, self._iter_overlaps(indices), strict=True):
            size, documents, counts = overlap
            is_duplicate = _are_duplicates(counts, size, self._collection.shingle_counts[documents])
            is_source = is_duplicate & (counts >= MIN_COPY_SHARE * size)
            if self.is_mostly_shared(index, keep_habits=True):
                is_source |= counts >= _MIN_PASSAGE_SHINGLES
            if is_source.any():
                source = int(documents[(counts * is_source).argmax()])
                copies[index] = Copy(source, documents[is_duplicate | (documents == source)])
        return copies

    def _count_documents(self, hashes: Hashes) -> tuple[Array, Array]:
        """Return how many other documents contain each shingle, and whether it is a habit.

        The counts stop at the boilerplate threshold.
        """
        rows = self._collection.find_possible_shingles(hashes)
        distinct_hashes, inverse = np.unique(hashes[rows], return_inverse=True)
        hash_indices, documents = self._collection.find_postings(SHINGLES, distinct_hashes)
        counts = np.bincount(hash_indices, minlength=len(distinct_hashes))
        if self._self_indices is not None:
            counts -= 1
        frequencies = np.zeros(len(hashes), np.int8)
        frequencies[rows] = counts.clip(0, _MIN_BOILERPLATE_DOCUMENTS).astype(np.int8)[inverse]
        has_one_author = self._collection.has_one_author(hash_indices, documents, len(counts))
        is_habit = np.zeros(len(hashes), bool)
        is_habit[rows] = (has_one_author & (counts >= _MIN_BOILERPLATE_DOCUMENTS))[inverse]
        return frequencies, is_habit

    def _find_possible_copies(self) -> list[int]:
        """Return the queries of which half is shared, unless that is only boilerplate."""
        frequencies = self._document_frequencies
        sizes = np.diff(self._indptr)
        shared_counts = self._sum_by_text(frequencies > 0)
        boilerplate_counts = self._sum_by_text(frequencies >= _MIN_BOILERPLATE_DOCUMENTS)
        is_possible = shared_counts >= np.maximum(MIN_COPY_SHARE * sizes, 1)
        is_possible[[index for index in self._spans if self.is_mostly_shared(index)]] = True

        original_counts = sizes - shared_counts
        is_original_beside_boilerplate = (
            (boilerplate_counts > shared_counts - boilerplate_counts)
            & (original_counts > shared_counts - boilerplate_counts)
            & (original_counts >= _MIN_ORIGINAL_SHARE * sizes)
        )
        is_possible &= (shared_counts > 0) & ~is_original_beside_boilerplate
        return list(np.flatnonzero(is_possible).tolist())

    def _sum_by_text(self, mask: Array) -> Integers:
        return np.diff(np.flatnonzero(mask).searchsorted(self._indptr))

    def _iter_overlaps(self, indices: Sequence[int]) -> Iterator[tuple[int, Integers, Integers]]:
        """Yield a query's number of distinct shingles, the documents with any, and their counts."""
        if not indices:
            return
        hashes_by_text = [
            _sort_distinct(self._hashes[self._indptr[index] : self._indptr[index + 1]])
            for index in indices
        ]
        all_hashes = _sort_distinct(np.concatenate(hashes_by_text))
        postings = _PostingLists.from_collection(self._collection, all_hashes)
        for index, hashes in zip(indices, hashes_by_text, strict=True):
            documents, counts = postings.count_matches(all_hashes.searchsorted(hashes))
            if self._self_indices is not None:
                is_other = documents != self._self_indices[index]
                documents = documents[is_other]
                counts = counts[is_other]
            yield len(hashes), documents, counts


class _PostingLists(NamedTuple):
    """The documents that contain each of some shingles."""

    keys: Integers  # sorted; each is a shingle's index << 32 | a document's index
    indptr: Integers

    @classmethod
    def from_collection(cls, collection: ReferenceCollection, hashes: Hashes) -> Self:
        hash_indices, documents = collection.find_postings(SHINGLES, hashes)
        keys = np.sort(hash_indices << 32 | documents)
        return cls(keys, compute_indptr(np.bincount(hash_indices, minlength=len(hashes))))

    def count_matches(self, rows: Integers) -> tuple[Integers, Integers]:
        """Return the documents that contain the shingles `rows`, and how many each contains.

        The counts are exact. Of the documents with a frequent shingle, only the likeliest sources
        are listed: those with most of the rare shingles, and the first of each long posting list.
        """
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        is_rare = lengths <= _MAX_CANDIDATES
        documents, counts = self._count_documents(starts[is_rare], lengths[is_rare])
        if is_rare.all():
            return documents, counts
        frequent_starts = starts[~is_rare]
        first_documents, first_counts = self._count_documents(
            frequent_starts, np.full(len(frequent_starts), _MAX_CANDIDATES)
        )
        candidates = np.union1d(
            documents[rank_descending(counts)[:_MAX_CANDIDATES]],
            first_documents[rank_descending(first_counts)[:_MAX_CANDIDATES]],
        )
        matches, _ = match_sorted((rows[~is_rare, None] << 32 | candidates).ravel(), self.keys)
        total_counts = np.bincount(matches % len(candidates), minlength=len(candidates))
        candidate_indices, document_indices = match_sorted(candidates, documents)
        total_counts[candidate_indices] += counts[document_indices]
        return candidates, total_counts

    def _count_documents(self, starts: Integers, lengths: Integers) -> tuple[Integers, Integers]:
        return np.unique(gather_slices(self.keys, starts, lengths) & 0xFFFFFFFF, return_counts=True)


def mask_repeated_passages(text: str) -> str:
    """Return `text` with spaces in place of the passages that occur earlier in it too."""
    shingles = ShingledTexts.from_texts([text]).shingles
    _, first_indices = np.unique(shingles.hashes, return_index=True)
    is_repeated = np.ones(len(shingles.hashes), bool)
    is_repeated[first_indices] = False
    passages, _, _ = _find_passages(shingles, is_repeated)
    return mask_spans(text, _merge_spans([passages]).get(0, []))


def mask_spans(text: str, spans: Sequence[Span]) -> str:
    """Return `text` with spaces in place of the sorted, disjoint `spans`."""
    parts: list[str] = []
    offset = 0
    for start, end in spans:
        parts += text[offset:start], " " * (end - start)
        offset = end
    return "".join([*parts, text[offset:]])


def split_around_spans(text: str, spans: Sequence[Span]) -> list[str]:
    """Return the non-empty parts of `text` outside the sorted, disjoint `spans`."""
    offsets = [0, *chain.from_iterable(spans), len(text)]
    return [text[start:end] for start, end in batched(offsets, 2, strict=True) if start < end]


def _find_passages(
    shingles: Occurrences, is_shared: Array
) -> tuple[Occurrences, Integers, Integers]:
    """Return the runs of shared shingles that are long enough, each with its first one's hash.

    Also return where each starts and ends in `shingles`.
    """
    firsts = np.flatnonzero(mark_run_starts(shingles.text_indices) | mark_run_starts(is_shared))
    lengths = np.diff(firsts, append=len(is_shared))
    is_long = is_shared[firsts] & (lengths >= _MIN_PASSAGE_SHINGLES)
    firsts = firsts[is_long]
    ends = firsts + lengths[is_long]
    runs = shingles.select(firsts)._replace(ends=shingles.ends[ends - 1])
    is_passage = runs.ends - runs.starts >= _MIN_PASSAGE_CHARACTERS
    return runs.select(is_passage), firsts[is_passage], ends[is_passage]


def _merge_spans(parts: Sequence[Occurrences]) -> dict[int, list[Span]]:
    """Return the union of the spans in `parts`, by the index of their text."""
    rows = np.hstack([[part.text_indices, part.starts, part.ends] for part in parts]).T
    spans_by_text: dict[int, list[Span]] = {}
    for text_index, start, end in sorted(rows.tolist()):
        spans = spans_by_text.setdefault(text_index, [])
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], end)
        else:
            spans.append((start, end))
    return spans_by_text


def _are_duplicates(shared_counts: Array, size: int, other_sizes: Array) -> Array:
    """Return whether a text and each other one share half of the shingles of the smaller.

    They must also share more than a stock phrase, or else half of the larger's shingles too.
    """
    min_counts = np.maximum(
        MIN_COPY_SHARE * np.minimum(size, other_sizes),
        np.minimum(MIN_COPY_SHARE * np.maximum(size, other_sizes), _MIN_COPY_SHINGLES),
    )
    return np.asarray(shared_counts >= min_counts)


def _sort_distinct(hashes: Hashes) -> Hashes:
    hashes = np.sort(hashes)
    return hashes[mark_run_starts(hashes)]
